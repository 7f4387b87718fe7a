"""The one evolution loop, for single runs and for runs in lockstep."""

import math
import secrets
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._support.arrays import Mask
from .._support.checks import check_integer, check_number, make_workers
from .._support.files import StrPath
from ..problem import Problem
from ..program import Program
from .checkpoint import Checkpoint
from .run import Ledger, Progress, Run
from .search import Algorithm, Context

#: Gets the progress after each generation. Returning True stops the run.
Callback = Callable[[Progress], object]

#: After this many generations with no new program, a run will not reach its limit of evaluations.
_STALL = 10_000


def evolve(
    algorithm: Algorithm,
    problem: Problem,
    generations: int | None = 200,
    seed: int | None = 0,
    n_jobs: int | None = 1,
    time_limit: float | None = None,
    **options: Any,
) -> Run:
    """Run an algorithm on a problem, until the first limit is reached.

    Ctrl-C ends the run and returns it, with the best program so far.

    Parameters
    ----------
    algorithm : Algorithm
        Its settings, such as ``PLGP(factors=20)``.
    problem : Classification or Regression
        The data and the loss.
    generations : int or None
        How many generations follow the first population. None lifts this limit.
    seed : int or None
        Fixes the result, whatever the cache, threads and CPU. None draws one; see ``run.seed``.
    n_jobs : int
        The number of threads, or -1 for every core.
    time_limit : float, optional
        Seconds.
    **options
        `evaluations`, `target`, `initial`, `callbacks`, `progress` and `checkpoint`, as for
        `evolve_many`.

    Returns
    -------
    Run
    """
    seeds = [secrets.randbits(63) if seed is None else seed]
    return evolve_many(algorithm, problem, seeds, generations, n_jobs, time_limit, **options)[0]


def evolve_many(
    algorithm: Algorithm,
    problem: Problem,
    seeds: Iterable[int],
    generations: int | None = 200,
    n_jobs: int | None = 1,
    time_limit: float | None = None,
    *,
    evaluations: int | None = None,
    target: float | None = None,
    initial: Program | Iterable[Program] = (),
    callbacks: Callback | Iterable[Callback] = (),
    progress: bool | None = None,
    checkpoint: StrPath | None = None,
) -> list[Run]:
    """Make one independent run per seed. Each equals what `evolve` gives for that seed.

    Algorithms that can do so advance their runs in lockstep, and these share one clock. After
    Ctrl-C, the runs that had started are returned.

    Parameters
    ----------
    algorithm, problem, generations, n_jobs, time_limit
        As for `evolve`.
    seeds : iterable of int
        One per run.
    evaluations : int, optional
        Stop after the generation in which this many programs have been scored.
    target : float, optional
        Stop once the training fitness is this low.
    initial : Program or iterable of Program
        Programs to put in the first population.
    callbacks : callable or iterable of callable
        Each gets a `Progress` after each generation, and may return True to stop that run.
    progress : bool, optional
        Whether to show a progress bar. By default, terminals and notebooks get one.
    checkpoint : path, optional
        For one seed only. The run is saved there as it goes, and resumed if the file exists.

    Returns
    -------
    list of Run
    """
    if not isinstance(algorithm, Algorithm):
        raise TypeError(f"algorithm must be an instance such as plgp.PLGP(), not {algorithm!r}")
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be a Classification or Regression, not {type(problem)}")
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be an iterable such as range(30), not {seeds!r}")
    all_seeds = np.array([check_integer("seed", seed, 0, 2**64 - 1) for seed in seeds], np.uint64)
    if checkpoint is not None and len(all_seeds) != 1:
        raise ValueError("a checkpoint holds one run, so it needs exactly one seed")
    listeners = (callbacks,) if callable(callbacks) else tuple(callbacks)
    limits = _Limits(generations, time_limit, evaluations, target, listeners)
    if limits == _Limits() and not algorithm.ends_by_itself:
        raise ValueError("the run would never end: give generations, time_limit or another limit")
    programs = (initial,) if isinstance(initial, Program) else tuple(initial)
    problem.fitness(programs)  # refuses programs that do not suit the problem
    workers = make_workers(n_jobs)

    runs: list[Run] = []
    batch = algorithm.lockstep_runs(problem)
    batches = math.ceil(len(all_seeds) / batch)
    with closing(_Bar(progress, generations and generations * batches)) as bar:
        for first in range(0, len(all_seeds), batch):
            started = time.perf_counter()
            workers.set_time_limit(math.inf)
            context = Context(
                problem, all_seeds[first : first + batch], workers, programs, time_limit
            )
            try:
                ledger = Ledger(algorithm.start(context))
            except KeyboardInterrupt:
                if runs:
                    break
                raise
            saver = None if checkpoint is None else Checkpoint(checkpoint, algorithm, context)
            finished = ledger.close(_run_batch(ledger, limits, saver, bar, started))
            runs += finished
            if any(run.stopped == "interrupt" for run in finished):
                break
    return runs


@dataclass(frozen=True)
class _Limits:
    generations: int | None = None
    seconds: float | None = None
    evaluations: int | None = None
    target: float | None = None
    callbacks: tuple[Callback, ...] = ()

    def __post_init__(self) -> None:
        if self.generations is not None:
            check_integer("generations", self.generations, 0, 2**62)
        if self.seconds is not None:
            check_number("time_limit", self.seconds)
        if self.evaluations is not None:
            check_integer("evaluations", self.evaluations, 1, 2**62)
        if self.target is not None:
            check_number("target", self.target, -math.inf)
        if not all(map(callable, self.callbacks)):
            raise TypeError("callbacks must be functions that take a Progress")

    def reached(self, ledger: Ledger) -> dict[int, str]:
        """Return the reason for each run that must stop. Of several, the last one set counts."""
        latest, reasons = ledger.latest, {}
        if self.generations is not None and latest[0, 0] >= self.generations:
            reasons = dict.fromkeys(range(len(latest)), "generations")
        if self.evaluations is not None:
            if self.generations is None and self.seconds is None:
                reasons |= _where(ledger.scored_nothing_for(_STALL), "stalled")
            reasons |= _where(latest[:, 4] >= self.evaluations, "evaluations")
        if self.target is not None:
            reasons |= _where(latest[:, 1] <= self.target, "target")
        if ledger.finished is not False:
            reasons |= _where(np.broadcast_to(ledger.finished, len(latest)), "finished")
        return reasons

    def call_back(self, ledger: Ledger) -> dict[int, str]:
        """Return the runs that a callback stops."""
        answers = [
            (run, callback(ledger.progress(run)))
            for callback in self.callbacks
            for run in range(len(ledger.going))
        ]
        return {run: "callback" for run, answer in answers if answer is True or answer is np.True_}


def _where(runs: Mask, reason: str) -> dict[int, str]:
    return dict.fromkeys(runs.nonzero()[0].tolist(), reason)


class _Bar:
    """A progress bar on standard error, or in a notebook."""

    def __init__(self, wanted: bool | None, total: int | None) -> None:
        self.bar = None
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if wanted or (wanted is None and watched):
            from tqdm import tqdm

            self.bar = tqdm(total=total, unit=" generations", delay=0 if wanted else 0.5)

    def update(self, ledger: Ledger) -> None:
        if self.bar is not None:
            self.bar.set_postfix_str(f"best fitness {ledger.latest[:, 1].min():.4g}", refresh=False)
            self.bar.update(int(ledger.latest[0, 0] > 0))

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def _run_batch(
    ledger: Ledger, limits: _Limits, saver: Checkpoint | None, bar: _Bar, started: float
) -> str:
    """Advance a search until all its runs stop. Returns the reason that applies to the rest."""
    search, workers = ledger.search, ledger.search.context.workers
    if saver:
        saver.resume(ledger)
    started -= ledger.latest[0, 6]
    reasons = limits.reached(ledger) if ledger.rows else {}
    if limits.seconds is not None:
        workers.set_time_limit(limits.seconds - (time.perf_counter() - started))
    try:
        while len(reasons) < len(ledger.going):
            if reasons:
                ledger.stop(reasons)
            workers.check()
            generation = len(ledger.rows)
            scores = search.step(generation)
            ledger.record(generation, scores, time.perf_counter() - started)
            if saver:
                saver.update(ledger)
            bar.update(ledger)
            reasons = limits.call_back(ledger) | limits.reached(ledger)
    except _core.OutOfTime:
        return "time"
    except KeyboardInterrupt:
        return "interrupt"
    finally:
        workers.set_time_limit(math.inf)
        if saver:
            with suppress(KeyboardInterrupt):  # the run is over, and must be returned
                saver.save(ledger)
    ledger.stop(reasons)
    return ""
