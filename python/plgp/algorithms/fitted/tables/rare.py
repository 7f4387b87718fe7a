"""Proposes rules that hold for very few rows, which the knots of histograms are too coarse for.

Such a rule is a box around the rows that are fitted worst, found by peeling as in PRIM.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...._support.arrays import Floats, Indices, Mask, Singles
from ....program.pieces import Piece, Shape
from .. import tuning
from ..solver.rows import Sample
from .columns import TableColumns
from .terms import Term

#: A smaller table has too few rows for a rule that histograms would miss.
FEWEST_ROWS = 100_000
#: The share of the curvature whose rows count as wild, and the most that a rule may cover.
_WILD_SHARE, _WIDEST_RULE = 2e-4, 0.01
#: What a condition must add to the log-likelihood of where the wild rows are.
_LEAST_NATS = 12.0
#: About this many wild rows, and this many others, choose a condition.
_MOST_WILD, _MOST_OTHERS = 2048, 2048


class _Condition(NamedTuple):
    nats: float
    piece: Piece


def rare_rules(columns: TableColumns, sample: Sample, rng: np.random.Generator) -> Iterator[Term]:
    """Yield any rule for the rows whose scores are far too high, or else by chance far too low."""
    gradient = sample.gradient[rng.integers(len(sample.gradient))]
    steps = (gradient if rng.random() < 0.5 else -gradient) / (sample.curvature + 1e-30)
    masses = sample.curvature / sample.curvature.sum(dtype=float)
    box = _Peeling(columns, sample.columns.values, masses, _wild(steps, masses))
    pieces = box.pieces()
    is_rare = pieces and masses[box.inside(pieces)].sum() < _WIDEST_RULE
    if is_rare and (term := columns.term(pieces)):
        yield term


def _wild(steps: Singles, masses: Floats) -> Mask:
    """Return the rows with the largest steps. Among classes, many may share the largest."""
    count = min(_MOST_WILD, len(steps) - 1)
    worst = np.argpartition(-steps, count)[: count + 1]
    worst = worst[np.argsort(-steps[worst], kind="stable")]
    least = steps[worst[min(int(np.cumsum(masses[worst]).searchsorted(_WILD_SHARE)), count)]]
    return (steps >= 0.999 * least) & (steps > 0)


class _Peeling:
    """Finds a few conditions that many wild rows meet, and few others."""

    def __init__(self, columns: TableColumns, values: Singles, masses: Floats, wild: Mask) -> None:
        self.columns, self.values, self.masses, self.wild = columns, values, masses, wild

    def pieces(self) -> list[Piece]:
        """Add conditions while they pay, and then choose each again given the others."""
        pieces: list[Piece] = []
        while len(pieces) < tuning.MOST_PIECES and (best := self._best(pieces)):
            pieces.append(best.piece)
        for _ in range(len(pieces) * (len(pieces) > 1)):
            del pieces[0]
            if best := self._best(pieces):
                pieces.append(best.piece)
        return pieces

    def inside(self, pieces: list[Piece]) -> Mask:
        """Return the rows that meet the conditions."""
        tests = {Shape.ABOVE: np.greater, Shape.BELOW: np.less, Shape.EQUAL: np.equal}
        inside = np.ones(len(self.wild), bool)
        for piece in pieces:
            inside &= tests[piece.shape](self.values[piece.feature], np.float32(piece.low))
        return inside

    def _best(self, pieces: list[Piece]) -> _Condition | None:
        inside = self.inside(pieces)
        wild = _spaced(np.flatnonzero(inside & self.wild), _MOST_WILD)
        every = _spaced(np.flatnonzero(inside), _MOST_OTHERS)
        if len(wild) < 2 or not (total := self.masses[every].sum()) > 0:
            return None
        found = []
        for column in self.columns.searched.tolist():
            own = self.values[column]
            search = _best_level if self.columns.levels[column] else _best_step
            found.append(search(column, own[wild], own[every], self.masses[every] / total))
        best = max(found, key=lambda one: one.nats)
        return best if best.nats > _LEAST_NATS else None


def _spaced(rows: Indices, most: int) -> Indices:
    return rows[:: len(rows) // most + 1]


def _nats(counts: Floats, total: int, shares: Floats, rows: int) -> Floats:
    """Return the evidence that more of the wild rows lie in some regions than their shares."""
    shares, rates = (shares + 1 / rows) / (1 + 2 / rows), (counts / total).clip(1e-9, 1 - 1e-9)
    gains = rates * np.log(rates / shares) + (1 - rates) * np.log((1 - rates) / (1 - shares))
    return np.where(rates > shares, total * gains, 0)


def _best_level(column: int, wild: Singles, every: Singles, masses: Floats) -> _Condition:
    counts = np.bincount(wild.astype(np.intp))
    shares = np.bincount(every.astype(np.intp), masses, len(counts))[: len(counts)].astype(float)
    nats = _nats(counts.astype(float), len(wild), shares, len(every))
    return _Condition(nats.max(), Piece(column, Shape.EQUAL, float(nats.argmax())))


def _best_step(column: int, wild: Singles, every: Singles, masses: Floats) -> _Condition:
    order, wild = every.argsort(), np.sort(wild)
    every, below = every[order], np.r_[0, np.cumsum(masses[order])]
    counts = np.r_[wild.searchsorted(wild, "right"), len(wild) - wild.searchsorted(wild)]
    shares = np.r_[below[every.searchsorted(wild, "right")], 1 - below[every.searchsorted(wild)]]
    nats = _nats(counts, len(wild), shares, len(every))
    is_above, at = divmod(int(nats.argmax()), len(wild))
    sign, edge = 1 - 2 * is_above, float(wild[at])
    # The step lies a little past the last wild row: about as far as those are apart.
    spacing = abs(edge - float(wild[-is_above])) / counts[nats.argmax()]
    gaps = sign * (every.astype(float) - edge)
    gap = gaps[gaps > 0].min(initial=abs(edge) + 1)
    margin = gap if edge.is_integer() or not spacing else min(gap, 2 * spacing)
    knot = round(edge + sign * margin / 2, 1 - int(np.floor(np.log10(margin))))
    return _Condition(nats.max(), Piece(column, Shape.ABOVE if is_above else Shape.BELOW, knot))
