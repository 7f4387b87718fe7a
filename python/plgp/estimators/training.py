"""Runs an algorithm on prepared rows, on an estimator's behalf."""

import dataclasses
import math
import numbers
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from .._support.arrays import Floats, Indices, Mask, Singles
from .._support.checks import check_integer
from .._support.splitting import copy_groups, held_out_rows
from ..algorithms.registry import make_algorithm
from ..evolution.run import Run
from ..evolution.search import Algorithm
from ..model.front import Candidate
from ..preparation.columns import Table
from ..preparation.inputs import Inputs, fit_inputs
from ..preparation.outcomes import fit_quantities, signals
from ..preparation.targets import Classes, Quantities, Target
from ..problem import Classification, Problem, Regression

_DEFAULT_GENERATIONS = 200
_VALIDATION_SHARE = 0.2
#: With fewer rows, those held out would be missed, and too few to choose by.
_FEWEST_ROWS_TO_SPLIT = 100


class Task(NamedTuple):
    """A target, ready for an algorithm."""

    target: Target
    encoded: NDArray[Any]  # what programs should give for each row
    weights: Floats | None
    problem: Callable[..., Problem]
    groups: Indices | None = None  # of rows that must stay on one side of every split

    @classmethod
    def of_classes(cls, classes: Classes, indices: Indices, weights: Floats | None) -> Self:
        """Return the task of predicting each row's index into those classes."""
        problem = partial(Classification, classes=np.arange(len(classes.labels)))
        return cls(classes, indices, weights, problem)

    @classmethod
    def of_quantities(
        cls,
        names: list[str],
        values: Floats,
        weights: Floats | None,
        standardize: bool,
        earlier: Quantities | None = None,
    ) -> Self:
        """Return the task of predicting those values."""
        counted = values if weights is None else values[weights > 0]
        target = fit_quantities(names, counted, standardize, earlier)
        return cls(target, target.encode(values.reshape(len(values), -1)), weights, Regression)

    def subset(self, rows: Mask) -> Self:
        """Return the task on some of its rows."""
        parts: list[Any] = [item[rows] if isinstance(item, np.ndarray) else item for item in self]
        return type(self)(*parts)

    def pose(self, features: Singles, split_seed: int | None) -> Problem:
        """Return the problem. Given a seed and enough rows, some are held out for validation."""
        held = self._validation_rows(features, split_seed)
        if not held.any():
            return self.problem(features, self.encoded, sample_weight=self.weights)

        def part(rows: Mask) -> tuple[Any, ...]:
            task = self.subset(rows)
            return features.T.compress(rows, axis=1).T, task.encoded, task.weights

        X, y, sample_weight = part(~held)
        return self.problem(X, y, sample_weight=sample_weight, validation=part(held))

    def _validation_rows(self, features: Singles, seed: int | None) -> Mask:
        if seed is None or len(features) < _FEWEST_ROWS_TO_SPLIT:
            return np.zeros(len(features), bool)
        return held_out_rows(
            len(features),
            _VALIDATION_SHARE,
            np.random.default_rng(seed),
            strata=self.encoded if isinstance(self.target, Classes) else None,
            groups=copy_groups(features, self.encoded, self.groups),
        )


def prepare_run(
    table: Table,
    task: Task,
    standardize: bool,
    split_seed: int | None,
    earlier: Inputs | None = None,
) -> tuple[Inputs, Task, Problem]:
    """Turn training rows into a problem, for the estimators and for `compare`."""
    if task.weights is not None and not task.weights.all():
        kept = task.weights > 0  # the others must not shape the preparation
        table, task = table[kept], task.subset(kept)
    inputs, features = fit_inputs(
        table, signals(task.target, task.encoded), task.weights, standardize, earlier, task.groups
    )
    return inputs, task, task.pose(features, split_seed)


def check_rows(targets: int, rows: int) -> None:
    """Refuse a target that does not have a value for each row."""
    if targets != rows:
        raise ValueError(f"X has {rows} rows, but y has {targets}")


def choose_algorithm(given: Algorithm | str | None, max_size: int | None) -> Algorithm:
    """Return the algorithm that an estimator's parameters describe."""
    algorithm = make_algorithm(given or "fitted") if isinstance(given, str | None) else given
    if not isinstance(algorithm, Algorithm):
        raise TypeError(
            f"algorithm must be a name or an instance such as plgp.PLGP(), not {given!r}"
        )
    if max_size is None:
        return algorithm
    if not hasattr(algorithm, "max_size"):
        raise ValueError(
            f"max_size is for FittedPLGP; the size of {type(algorithm).__name__}'s programs "
            "is bounded by its own settings"
        )
    return dataclasses.replace(algorithm, max_size=max_size)  # type: ignore[call-arg]


def choose_seed(random_state: Any) -> int:
    """Return an integer as it is, and draw from anything else."""
    if isinstance(random_state, numbers.Integral):
        return check_integer("random_state", random_state, 0, 2**64 - 1)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def generation_limit(algorithm: Algorithm, given: int | None, *others: float | None) -> int | None:
    """Return the limit that was given, or a default if no other limit would end the run."""
    is_limited = algorithm.ends_by_itself or any(limit is not None for limit in (given, *others))
    return given if is_limited else _DEFAULT_GENERATIONS


def limits(
    algorithm: Algorithm, generations: int | None, time_limit: float | None, started: float
) -> dict[str, Any]:
    """Return the limits for `evolve`. The time since `started` has been used up."""
    if time_limit is not None:
        time_limit = max(time_limit - (time.perf_counter() - started), 0)
    return {
        "generations": generation_limit(algorithm, generations, time_limit),
        "time_limit": time_limit,
    }


def candidates_of(run: Run, baseline: float) -> tuple[tuple[Candidate, ...], int]:
    """Return a run's front and the position of its best. A loss of `baseline` scores 0."""

    def score(loss: float) -> float | None:
        value = 1 - float(loss) / baseline if baseline > 0 else float(loss == 0)
        return value if math.isfinite(value) and math.isfinite(loss) else None

    candidates = tuple(
        Candidate(program, score(fitness), score(validation), bool(extrapolates))
        for program, fitness, validation, extrapolates in run.front
    )
    programs = [candidate.program for candidate in candidates]
    same_size = (at for at, program in enumerate(programs) if program.size == run.best.size)
    return candidates, next(at for at in same_size if programs[at] == run.best)
