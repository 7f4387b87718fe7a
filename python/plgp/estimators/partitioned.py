"""Fits tables that lie in partitions, such as Dask's."""

import copy
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from .._support.arrays import Floats, Indices
from .._support.extras import require
from .._support.partitions import Partitions, is_dask
from ..algorithms.fitted import tuning
from ..algorithms.fitted.spread import Posed, Spread
from ..preparation.columns import read_columns, read_numbers
from ..preparation.features import Encoder
from ..preparation.inputs import Inputs
from ..preparation.measured import Measured
from ..preparation.outcomes import read_classes, read_quantities
from ..preparation.survey import Part, Survey, sample, survey, with_witnesses
from ..preparation.targets import Classes, Target
from ..problem import Problem
from . import training

if TYPE_CHECKING:
    from ..model.front import Front
    from .learners import Callbacks, Learner, Learnt

#: The caller holds a sample of this many rows, which is enough to hold out as many as in memory.
SAMPLE_ROWS = 2 * tuning.MOST_VALIDATION_ROWS
#: A wide table's sample has about this many cells, but no less than this share of those rows.
_SAMPLE_CELLS, _LEAST_SHARE = 2**24, 0.025


class _Weighting(NamedTuple):
    """Gives rows of any partition their weights, on one scale."""

    by_class: tuple[Any, Floats] | None  # the labels, and the weight of each
    least_sigma: float
    most: float = 1.0

    def __call__(self, part: Part) -> Floats | None:
        if part.sigma is not None:
            return (self.least_sigma / read_numbers(part.sigma, "sigma")) ** 2
        factors = []
        if part.sample_weight is not None:
            factors.append(read_numbers(part.sample_weight, "sample_weight"))
        if self.by_class is not None:
            labels, weights = self.by_class
            factors.append(weights[_class_indices(labels, part)])
        return np.prod(factors, axis=0) / self.most if factors else None


@dataclass(frozen=True)
class Remainder:
    """What a fit of a sample needs in order to be a fit of its whole table."""

    parts: Partitions
    count: int
    table: Part  # the sample, and then the witnesses
    sampled: int
    weighting: _Weighting
    started: float

    def attach(self, inputs: Inputs, task: training.Task, problem: Problem) -> None:
        """Tell the problem that was made of `table` where the other rows are."""
        table, weights, weighting = self.table, self.weighting(self.table), self.weighting
        kept = np.arange(table.rows) if weights is None else np.flatnonzero(weights > 0)
        if weights is not None:
            weighting = weighting._replace(most=weights.max())
        problem.spread = Spread(
            self.parts,
            partial(_posed, inputs, task.target, task.problem, weighting),
            self.count,
            int(kept.searchsorted(self.sampled)),
            table.X.index.to_numpy()[kept],
            None if table.groups is None else table.groups.to_numpy()[kept],
        )


def _class_indices(labels: Any, part: Part) -> Indices:
    return pd.Index(labels).get_indexer(np.asarray(part.y).ravel())


def _posed(
    inputs: Inputs, target: Target, pose: Callable[..., Problem], weighting: _Weighting, part: Part
) -> Posed | None:
    if not part.rows:
        return None
    matrix = read_columns(part.X, inputs.columns, range(len(inputs.columns)))
    y: Any
    if isinstance(target, Classes):
        y = _class_indices(target.labels, part)
    else:
        y = target.encode(read_quantities(part.y)[1].reshape(part.rows, -1))
    problem = pose(Encoder(inputs.features)(matrix), y)
    problem.measured = Measured(inputs, matrix, y)
    return Posed(problem, weighting(part), part.X.index.to_numpy(), part.groups)


def fit_partitioned(
    learner: "Learner", given: Part, callbacks: "Callbacks", earlier: "Front | None"
) -> "Learnt":
    """Fit Dask collections, or with `Partitions` of `Part` as X, those."""
    started, classifies = time.perf_counter(), learner._classifies
    seed = training.choose_seed(learner.random_state)
    common_sigma = given.sigma if np.isscalar(given.sigma) else None
    with ExitStack() as cleanup:
        parts = given.X
        if not isinstance(parts, Partitions):
            parts = _from_dask(
                given if common_sigma is None else given._replace(sigma=None), cleanup
            )
        found = survey(parts, classifies)
        if not found.count:
            raise ValueError("X has no rows" + " with weight" * (given.sample_weight is not None))
        width = max(found.witnesses.X.shape[1], 1)
        size = np.clip(_SAMPLE_CELLS / width, _LEAST_SHARE * SAMPLE_ROWS, SAMPLE_ROWS)
        algorithm = training.choose_algorithm(learner.algorithm)
        if found.count > size and not algorithm.reads_tables:
            raise ValueError(
                f"{type(algorithm).__name__} needs its rows in memory, and only FittedPLGP fits "
                "them in partitions: call compute() on X and y, or on a sample"
            )
        table = sample(parts, size / found.count, seed)
        weights, rest = table.sample_weight, None
        if found.count > size:
            sampled, table = table.rows, with_witnesses(table, found.witnesses)
            weighting = _weighting(learner, table, found)
            if weighting.by_class:  # from all the rows, so the sample's must not be weighed again
                learner = copy.copy(learner)
                learner.class_weight = None  # type: ignore[attr-defined]
            weights = weighting(table) if table.sigma is None else None
            rest = Remainder(parts, found.count, table, sampled, weighting, started)
        sigma = table.sigma if common_sigma is None else common_sigma
        table = table._replace(sample_weight=weights, sigma=sigma)
        return learner._learn_at_hand(table, callbacks, earlier, rest)


def _weighting(learner: Any, table: Part, found: Survey) -> _Weighting:
    least = 1.0 if table.sigma is None else training.read_sigma(table.sigma, table.rows).min()
    if found.class_totals is None or learner.class_weight is None:
        return _Weighting(None, least)
    labels = read_classes(table.y)[0].labels
    by_class = learner._class_weights(labels, found.class_totals.reindex(labels).to_numpy())
    return _Weighting((labels, by_class), least)


def _from_dask(given: Part, cleanup: ExitStack) -> Partitions:
    require("distributed", "dask")
    from .._support.cluster import partitions_of

    if given.y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    return partitions_of(delayed_parts(given), cleanup)


def delayed_parts(given: Part) -> list[Any]:
    """Return a delayed `Part` for each partition of some Dask collections."""
    import dask

    columns: list[list[Any]] = []
    for name, field in given._asdict().items():
        if field is None:
            columns.append([None] * len(columns[0]))
            continue
        if not is_dask(field):
            raise TypeError(f"X is a Dask collection, so {name} must be one, partitioned alike")
        columns.append(delayed_rows(field, like=given.X))
        if len(columns[-1]) != len(columns[0]):
            raise ValueError(
                f"X has {len(columns[0])} partitions, but {name} has {len(columns[-1])}: "
                "they must be partitioned alike"
            )
    part = dask.delayed(_part, pure=False)
    rows = enumerate(zip(*columns, strict=True))
    return [part(number, *fields) for number, fields in rows]


def _part(number: int, *fields: Any) -> Part:
    return Part.of(number, fields)


def delayed_rows(collection: Any, like: Any) -> list[Any]:
    """Return a collection's runs of whole rows."""
    if hasattr(collection, "chunks"):
        chunks = dict.fromkeys(range(1, collection.ndim), -1)
        if hasattr(like, "chunks") and collection.shape[0] == like.shape[0]:  # NaN if unknown
            chunks[0] = like.chunks[0]
        return list(collection.rechunk(chunks).to_delayed(optimize_graph=False).ravel())
    # Optimised apart, X and y would each get their own shuffle, and so their own order.
    return collection.to_delayed(optimize_graph=False)
