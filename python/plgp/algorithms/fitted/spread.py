"""The folds of a table that lies in partitions, of which a problem has only a sample.

The sample is split as any table is, and its held-out rows validate. Models are fitted to all the
rows of the partitions, but for those and their copies and groups.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._support.arrays import Floats, Indices
from ..._support.partitions import Partitions
from ..._support.splitting import ALWAYS_TRAINING, row_hashes
from ..._support.ties import Keys, Ties
from ...preparation.measured import Measured
from ...problem import Problem
from . import tuning
from .folds import Folds, Sides, scaled_targets
from .solver.losses import Loss
from .solver.rows import BLOCK_ROWS, Rows
from .solver.spread import Share, SpreadRows, summed
from .tables.columns import TableColumns


class Posed(NamedTuple):
    """Some rows of a partitioned table, prepared."""

    problem: Problem  # with its `measured`
    weights: Floats | None  # on one scale for all the partitions
    places: Indices
    groups: Any

    def keys(self) -> Keys:
        """Return what ties each row to others."""
        measured = self.problem.measured
        return Keys(self.places, row_hashes(measured.matrix, measured.y), self.groups)


@dataclass(frozen=True)
class Spread:
    """The table of which a problem is a sample. An estimator leaves it in ``problem.spread``."""

    parts: Partitions
    pose: Callable[[Any], Posed | None]  # prepares a partition, if it has rows
    count: int
    #: How many of the problem's rows are a fair sample. The others only show ranges and categories.
    sampled: int
    places: Indices  # of the problem's rows
    groups: Any


class _Layout(NamedTuple):
    """How a partition's rows become blocks."""

    pose: Callable[[Any], Posed | None]
    ties: Ties
    units: Floats
    mean_weight: float
    kept_share: float
    seed: int


class SpreadFolds(Folds):
    """The folds of a problem that has a `spread`."""

    def __init__(
        self,
        problem: Problem,
        measured: Measured,
        loss: Loss,
        most_rows: float,
        rng: np.random.Generator,
    ) -> None:
        spread: Spread = problem.spread
        super().__init__(problem, measured, loss, most_rows, rng, spread.sampled)
        folds = np.full(problem.rows, ALWAYS_TRAINING)
        for fold, (_, held) in enumerate(self.splits):
            folds[held] = fold
        keys = Posed(problem, None, spread.places, spread.groups).keys()
        keys = Keys(*(None if own is None else own[self.rows] for own in keys))
        weights = problem.sample_weight
        layout = _Layout(
            spread.pose,
            Ties(keys, folds[self.rows]),
            self.units,
            1.0 if weights is None else float(weights.mean()),
            most_rows * spread.parts.width / spread.count,
            int(rng.integers(2**63)),
        )
        self.shares = spread.parts.replaced(partial(_share, layout))
        self._centre = self.y[:, self.rows].mean(axis=1, keepdims=True)
        census = partial(_census, len(self.splits), self._centre)
        self._counts, *self._moments = self.shares.total(census, summed)
        self.count = int(self._counts.sum())

    def _fold_count(self, independent: int) -> int:
        """Hold out up to half of the sample, to validate on as many rows as memory would."""
        spread = self.problem.spread
        if spread.groups is not None:  # a group takes all its rows with it
            return tuning.FOLDS
        wanted = min(spread.count / tuning.FOLDS, tuning.MOST_VALIDATION_ROWS)
        return max(round(spread.sampled / wanted), 2)

    def sides(self, columns: TableColumns, workers: _core.Workers) -> Sides:
        """Return all the rows, and those to fit and to validate on for each split."""

        def at_hand(rows: Indices) -> Rows:
            return Rows(columns.blocks(self.problem, rows, self.y, self.weights), workers)

        def without(fold: int | None) -> Rows:
            typical = at_hand(self.rows[:: -(-len(self.rows) // BLOCK_ROWS)])
            count = self.count - (0 if fold is None else int(self._counts[fold]))
            return SpreadRows(self.shares, fold, count, typical, self.loss)

        pairs = [(without(fold), at_hand(held)) for fold, (_, held) in enumerate(self.splits)]
        return without(None), pairs or [(without(None), at_hand(self.rows))]

    @cached_property
    def _training_variances(self) -> Floats:
        weight, first, second = self._moments
        return (second / weight - (first / weight) ** 2) * (np.ptp(self.y, axis=1) > 0)


def _share(layout: _Layout, number: int, part: Any) -> Share:
    if (posed := layout.pose(part)) is None:
        return Share({})
    problem, measured = posed.problem, posed.problem.measured
    is_kept = np.random.default_rng([layout.seed, number]).random(problem.rows) < layout.kept_share
    weights = None if posed.weights is None else posed.weights / layout.mean_weight
    if weights is not None:
        is_kept &= weights > 1e-30
    folds, y = layout.ties.folds_of(posed.keys()), scaled_targets(measured.y, layout.units)
    columns = TableColumns(problem, measured, np.zeros(len(measured.inputs.columns)), None)
    return Share(
        {
            fold: columns.blocks(problem, rows, y, weights)
            for fold in range(ALWAYS_TRAINING, folds.max() + 1)
            if len(rows := np.flatnonzero(is_kept & (folds == fold)))
        }
    )


def _census(splits: int, centre: Floats, _: int, share: Share) -> list[Any]:
    """Return the rows of each fold, with those in none last, and the moments of the targets."""
    counts, moments = np.zeros(splits + 1, np.int64), np.zeros((3, len(centre)))
    for fold, blocks in share.folds.items():
        for block in blocks:
            counts[fold] += len(block)
            moments += [block.weighted((block.y - centre) ** n).sum(axis=1) for n in range(3)]
    return [counts, *moments]
