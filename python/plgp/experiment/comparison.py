"""Runs several algorithms on the same splits and seeds."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeAlias

from sklearn.base import BaseEstimator
from tqdm import tqdm

from .._support.checks import check_flag, check_integer, check_number
from .._support.files import StrPath
from ..estimators.training import choose_algorithm, generation_limit
from ..evolution.identity import describe
from ..evolution.search import Algorithm
from ..preparation.columns import as_table
from .baseline import Baseline
from .data import Data
from .dispatch import dispatch
from .results import Comparison
from .store import Store
from .trial import Failure, Record, Trial

MAX_RUNS = 100_000

Contender: TypeAlias = Algorithm | str | BaseEstimator


def compare(
    algorithms: Mapping[str, Contender] | Iterable[Contender],
    X: Any,
    y: Any,
    runs: int = 30,
    generations: int | None = None,
    n_jobs: int | None = None,
    *,
    evaluations: int | None = None,
    time_limit: float | None = None,
    task: str | None = None,
    test_size: float = 0.3,
    validation: bool = False,
    standardize: bool = True,
    seed: int = 0,
    folder: StrPath | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Run each algorithm many times, on the same splits and seeds.

    A run that fails is reported with a warning and in ``result.failures``, and the others go on.

    Parameters
    ----------
    algorithms : mapping of str to Algorithm or estimator
        Each under the name that results give it. A list is named by class, and a short name such
        as ``"lgp"`` stands for that algorithm's defaults. A scikit-learn estimator is a
        baseline: it is fitted once on each run's training rows, and the budget does not apply.
    X : DataFrame or array-like, shape (rows, columns)
        Any table that the estimators take. It is prepared from each run's training rows.
    y : array-like
        Labels, or one or more numeric targets.
    runs : int
        Runs per algorithm. Run ``i`` has the seed ``seed + i``, for its split and its search.
    generations, evaluations, time_limit : optional
        The budget of each run, which ends at the first limit reached. With none, it is 200
        generations, unless the algorithm ends by itself.
    n_jobs : int, optional
        How many runs go on at once, each on one thread; -1 is one per core. By default
        ``joblib.parallel_config`` decides. Its Dask backend uses the whole cluster.
    task : "classification" or "regression", optional
        By default, labels and a few distinct whole numbers mean classification.
    test_size : float
        The share of rows that each run is tested on.
    validation : bool
        Whether a fifth of the training rows is held out to choose each run's best program.
    standardize : bool
        Whether to scale the features and targets, for algorithms that do not do so themselves.
    seed : int
        The seed of run 0.
    folder : path, optional
        Each finished run is stored there, and is not run again for the same data and settings.
    progress : bool, optional
        Whether to show a progress bar. By default, terminals get one.

    Returns
    -------
    Comparison

    Raises
    ------
    RuntimeError
        If every run fails.
    """
    named = _named(algorithms)
    runs = check_integer("runs", runs, 1, MAX_RUNS)
    seed = check_integer("seed", seed, 0, 2**32 - runs)
    check_flag("validation", validation)
    check_flag("standardize", standardize)
    if generations is not None:
        generations = check_integer("generations", generations, 0, 2**62)
    if evaluations is not None:
        evaluations = check_integer("evaluations", evaluations, 1, 2**62)
    if time_limit is not None:
        time_limit = check_number("time_limit", time_limit)
    if n_jobs is not None and check_integer("n_jobs", n_jobs, -1024) == 0:
        raise ValueError("n_jobs must not be 0: give a number of workers, or -1 for every core")
    data = Data.read(X, y, task, test_size)
    baselines = {name: item for name, item in named.items() if isinstance(item, Baseline)}
    for name, baseline in baselines.items():
        baseline.check_task(name, data.task)
    if any(baseline.prepares for baseline in baselines.values()):
        data = replace(data, given=as_table(X))

    def trial(algorithm: Algorithm | Baseline, run: int) -> Trial:
        if isinstance(algorithm, Baseline):
            return Trial(algorithm, seed + run, standardize)
        scaled = standardize and not algorithm.standardizes
        limit = generation_limit(algorithm, generations, evaluations, time_limit)
        return Trial(algorithm, seed + run, scaled, validation, limit, evaluations, time_limit)

    trials = {
        (name, run): trial(algorithm, run)
        for run in range(runs)  # outermost, so that a busy spell slows all algorithms alike
        for name, algorithm in named.items()
    }
    outcomes, reused = _complete(list(trials.values()), data, Store(folder), n_jobs, progress)
    by_label = dict(zip(trials, outcomes, strict=True))
    ordered = {(name, run): by_label[name, run] for name in named for run in range(runs)}
    _report_failures(ordered)
    _report_unequal_budgets(ordered, evaluations)
    return Comparison(data.task, ordered, reused)


def _named(
    algorithms: Mapping[str, Contender] | Iterable[Contender],
) -> dict[str, Algorithm | Baseline]:
    if isinstance(algorithms, str | BaseEstimator) or not isinstance(algorithms, Iterable):
        raise TypeError(
            f'algorithms must be a dict such as {{"plgp": plgp.PLGP()}}, not {algorithms!r}'
        )
    if isinstance(algorithms, Mapping):
        pairs = [(str(name), given) for name, given in algorithms.items()]
    else:
        pairs = [(a if isinstance(a, str) else type(a).__name__, a) for a in algorithms]
    named = {
        name: Baseline(given) if hasattr(given, "predict") else choose_algorithm(given)
        for name, given in pairs
    }
    if not named:
        raise ValueError("algorithms is empty: give at least one")
    if len(named) < len(pairs):
        raise ValueError("two algorithms have the same name: give a dict with a name for each")
    return named


def _complete(
    trials: list[Trial], data: Data, store: Store, n_jobs: int | None, progress: bool | None
) -> tuple[list[Record | Failure], int]:
    """Return the outcome of each trial, and how many were stored already."""
    identities = _identities(trials, data) if store.folder else [{}] * len(trials)
    outcomes = [store.load(identity) for identity in identities]
    missing = {key: trial for key, trial in enumerate(trials) if outcomes[key] is None}
    reused = len(trials) - len(missing)
    hidden = None if progress is None else not progress
    with (
        tqdm(total=len(trials), initial=reused, unit=" runs", disable=hidden, leave=False) as bar,
        closing(dispatch(missing, data, n_jobs)) as arrivals,
    ):
        for key, outcome in arrivals:
            outcomes[key] = outcome
            if not isinstance(outcome, Failure):
                store.save(identities[key], outcome)
            bar.update()
    return outcomes, reused


def _identities(trials: list[Trial], data: Data) -> list[dict[str, str]]:
    """Return all that each result depends on. Caches count too, since its time is part of it."""
    algorithms = {id(trial.algorithm): trial.algorithm for trial in trials}
    texts = {
        key: describe(item.depends_on(data) if isinstance(item, Baseline) else item)
        for key, item in algorithms.items()
    }
    common = {"data": data.digest(), "task": data.task}
    return [
        {name: repr(value) for name, value in vars(trial).items() if name != "algorithm"}
        | {"algorithm": texts[id(trial.algorithm)], **common}
        for trial in trials
    ]


def _report_unequal_budgets(
    outcomes: Mapping[tuple[str, int], Record | Failure], evaluations: int | None
) -> None:
    for (name, run), outcome in outcomes.items():
        if isinstance(outcome, Failure) or "history" not in outcome:
            continue
        spent = outcome["history"]["evaluations"]
        if not spent:
            fault = "ran out of time before it had scored its first population"
        elif evaluations and spent[-1] > 2 * evaluations:
            fault = f"made {spent[-1]:,} evaluations, since a generation cannot be cut short"
        else:
            continue
        message = f"the budget is too small to compare by: run {run} of {name!r} {fault}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return


def _report_failures(outcomes: Mapping[tuple[str, int], Record | Failure]) -> None:
    failed = [(label, item) for label, item in outcomes.items() if isinstance(item, Failure)]
    if not failed:
        return
    (name, run), failure = failed[0]
    first = f"run {run} of {name!r} raised {failure.error}"
    if len(failed) == len(outcomes):
        error = RuntimeError(f"every run failed: {first}")
        error.add_note(failure.traceback)
        raise error
    warnings.warn(
        f"{len(failed)} of {len(outcomes)} runs failed, and are left out: {first}",
        RuntimeWarning,
        stacklevel=3,
    )
