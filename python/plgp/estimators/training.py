"""Runs an algorithm on prepared rows, on an estimator's behalf."""

import numbers
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._support.arrays import Floats, Indices, Mask, Singles
from .._support.checks import check_integer
from .._support.splitting import copy_groups, held_out_rows
from ..algorithms.fitted.solver.losses import Loss
from ..algorithms.registry import make_algorithm
from ..evolution.search import Algorithm
from ..preparation.columns import Table
from ..preparation.inputs import Inputs, fit_inputs, table_inputs
from ..preparation.measured import Measured
from ..preparation.outcomes import fit_quantities, signals
from ..preparation.targets import Classes, Quantities, Target
from ..problem import Classification, Problem, Regression

_DEFAULT_GENERATIONS = 200
_VALIDATION_SHARE = 0.2
#: The search gets this share of a time limit, even if preparing the table took more than the rest.
_SEARCH_SHARE = 0.5
#: With fewer rows, those held out would be missed, and too few to choose by.
_FEWEST_ROWS_TO_SPLIT = 100


class Task(NamedTuple):
    """A target, ready for an algorithm."""

    target: Target
    encoded: NDArray[Any]  # what programs should give for each row
    weights: Floats | None
    problem: Callable[..., Problem]
    groups: Indices | None = None  # of rows that must stay on one side of every split
    sigma: Floats | None = None  # each row's error bar
    held_out: Mask | None = None  # the rows that only validate, unless the algorithm splits them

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
        loss: str | Loss = "squared",
    ) -> Self:
        """Return the task of predicting those values."""
        counted = values if weights is None else values[weights > 0]
        target = fit_quantities(names, counted, standardize, earlier)
        if isinstance(loss, Loss):
            loss.check(counted)
            # A shift would change what a log link means, and a unit what the user's own loss does.
            kept: dict[str, Any] = {"shift": 0.0} if loss.link == "log" else {}
            kept = kept if loss._is_scale_free else {"shift": 0.0, "unit": 1.0}
            target = replace(target, items=tuple(replace(item, **kept) for item in target.items))
        encoded = target.encode(values.reshape(len(values), -1))
        return cls(target, encoded, weights, partial(Regression, loss=loss))

    def subset(self, rows: Mask) -> Self:
        """Return the task on some of its rows."""
        parts: list[Any] = [item[rows] if isinstance(item, np.ndarray) else item for item in self]
        return type(self)(*parts)

    def pose(self, features: Singles) -> Problem:
        """Return the problem, with the rows that are held out as its validation rows."""
        held = self.held_out
        if held is None or not held.any():
            return self.problem(features, self.encoded, sample_weight=self.weights)

        def part(rows: Mask) -> tuple[Any, ...]:
            task = self.subset(rows)
            return features.T.compress(rows, axis=1).T, task.encoded, task.weights

        X, y, sample_weight = part(~held)
        return self.problem(X, y, sample_weight=sample_weight, validation=part(held))

    def split(self, features: Singles, seed: int | None) -> Self:
        """Return the task with some rows held out, given a seed and enough rows."""
        if seed is None or len(features) < _FEWEST_ROWS_TO_SPLIT:
            return self
        held = held_out_rows(
            len(features),
            _VALIDATION_SHARE,
            np.random.default_rng(seed),
            strata=self.encoded if isinstance(self.target, Classes) else None,
            groups=copy_groups(features, self.encoded, self.groups),
        )
        return self._replace(held_out=held)


def prepare_run(
    table: Table,
    task: Task,
    standardize: bool,
    split_seed: int | None,
    earlier: Inputs | None = None,
    reads_tables: bool = False,
) -> tuple[Inputs, Task, Problem]:
    """Turn training rows into a problem, for the estimators and for `compare`.

    An algorithm that `reads_tables` gets the table too, and bounds its own predictions.
    """
    if task.weights is not None and not task.weights.all():
        kept = task.weights > 0  # the others must not shape the preparation
        table, task = table[kept], task.subset(kept)
    if reads_tables:
        inputs, features, matrix = table_inputs(table, earlier)
        if isinstance(task.target, Quantities):
            items = tuple(item.unclipped() for item in task.target.items)
            task = task._replace(target=replace(task.target, items=items))
        problem = task.pose(features)
        problem.measured = Measured(
            inputs, matrix, task.encoded, task.groups, task.target, task.sigma
        )
        return inputs, task, problem
    inputs, features = fit_inputs(
        table, signals(task.target, task.encoded), task.weights, standardize, earlier, task.groups
    )
    task = task.split(features, split_seed)
    return inputs, task, task.pose(features)


def check_rows(targets: int, rows: int) -> None:
    """Refuse a target that does not have a value for each row."""
    if targets != rows:
        raise ValueError(f"X has {rows} rows, but y has {targets}")


def read_groups(groups: ArrayLike, rows: int) -> Indices:
    """Return a number for each row's label. A row whose label is missing is a group of its own."""
    labels = np.asarray(groups)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"groups must have the shape {(rows,)}, not {labels.shape}")
    numbers = pd.factorize(labels.ravel())[0]
    if numbers.min() == numbers.max() == 0 and rows > 1:
        raise ValueError("groups has only one label, so no rows could be held out for validation")
    return np.where(numbers < 0, rows + np.arange(rows), numbers)


def read_sigma(sigma: ArrayLike, rows: int) -> Floats:
    """Return an error bar for each row, from one for each or one for all."""
    try:
        values = np.asarray(sigma, float)
    except (TypeError, ValueError):
        raise ValueError("sigma must be numbers") from None
    if values.shape not in ((), (rows,), (rows, 1)):
        raise ValueError(
            f"sigma must be one number or have the shape {(rows,)}, not {values.shape}"
        )
    if not (np.isfinite(values) & (values > 0)).all():
        raise ValueError("sigma must be positive and finite in every row")
    return np.broadcast_to(values.ravel(), rows).copy()


def choose_algorithm(given: Algorithm | str | None, **settings: Any) -> Algorithm:
    """Return the algorithm that an estimator's parameters describe. None changes no setting."""
    algorithm = make_algorithm(given or "fitted") if isinstance(given, str | None) else given
    if not isinstance(algorithm, Algorithm):
        raise TypeError(
            f"algorithm must be a name or an instance such as plgp.PLGP(), not {given!r}"
        )
    settings = {name: value for name, value in settings.items() if value is not None}
    for name in settings:
        if not hasattr(algorithm, name):
            raise ValueError(f"{name} is for FittedPLGP, and not for {type(algorithm).__name__}")
    return replace(algorithm, **settings) if settings else algorithm


def choose_seed(random_state: Any) -> int:
    """Return an integer as it is, and draw from anything else."""
    if isinstance(random_state, numbers.Integral):
        return check_integer("random_state", random_state, 0, 2**64 - 1)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    from sklearn.utils import check_random_state  # slow to import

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
        time_limit = max(time_limit - (time.perf_counter() - started), _SEARCH_SHARE * time_limit)
    return {
        "generations": generation_limit(algorithm, generations, time_limit),
        "time_limit": time_limit,
    }
