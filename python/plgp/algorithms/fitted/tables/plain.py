"""Proposes plain terms: parts of the model's terms, each times the best piece of a column."""

from collections.abc import Iterator

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices, Singles
from ....program.pieces import Piece, Shape
from .. import tuning
from ..solver.rows import Sample
from .columns import TableColumns
from .terms import Term, WeightedSum, reversed_piece

Pieces = tuple[Piece, ...]
_SHAPES = list(Shape)


class PlainProposals:
    """The histograms of one round.

    Attributes
    ----------
    strengths : ndarray, shape (parents, columns)
        How far the best product would pass a penalty of 1.
    """

    def __init__(
        self,
        columns: TableColumns,
        model: WeightedSum,
        importances: Floats,
        sample: Sample,
        prior: float,
        rng: np.random.Generator,
        workers: _core.Workers,
    ) -> None:
        self.columns, self.sample, self.rng = columns, sample, rng
        curvature = sample.curvature
        share = curvature / curvature.sum()
        self.gradient = sample.gradient - sample.gradient.sum(axis=1, keepdims=True) * share
        sizes = np.abs(self.gradient).sum(axis=0, dtype=float)
        # Knots crowd where the model is wrong, but cover all the rows.
        chances = np.cumsum(sizes / (sizes.sum() + 1e-300) + share)
        places = (np.arange(tuning.GUIDE_ROWS) + rng.random()) * (chances[-1] / tuning.GUIDE_ROWS)
        self.guides = chances.searchsorted(places).clip(max=len(chances) - 1)
        self.lines = self._line_strengths(prior / sample.curvature_unit)
        self.searched = self._some_columns(model)
        self.parents = self._parents(model, importances)
        self.directions, gradients, followed = self._gradients(sizes)
        self.found = _core.tables.Basis([Term(pieces).native for pieces in self.parents]).propose(
            sample.columns,
            gradients,
            followed,
            curvature,
            columns.description[self.searched],
            self.guides,
            tuning.KNOTS,
            [max(cost, tuning.LEAST_PRODUCT_COST) ** -2 for cost in columns.costs],
            prior / sample.curvature_unit,
            4 * float(curvature.mean()),
            int(rng.integers(2**63)),
            workers,
        )
        depths = tuning.PIECE_COST ** np.array([[len(pieces)] for pieces in self.parents])
        gains = np.nan_to_num(self.found[..., 3:], posinf=0).clip(0).astype(float) * sample.unit
        self.strengths = np.sqrt(gains[..., 0]) / depths
        self.table_strengths = np.sqrt(gains[..., 1]) / depths
        self.table_strengths /= np.where(depths > 1, tuning.LEAST_PRODUCT_COST, tuning.TABLE_COST)

    def _line_strengths(self, prior: float) -> Floats:
        """Return the strength of a line in each column. Alone, a line pays less than histograms ask."""
        columns, values = self.columns, self.sample.columns.values
        strengths = np.zeros(len(columns))
        numbers = columns.searched[columns.levels[columns.searched] == 0]
        spreads = columns.variances[numbers] * self.sample.curvature.sum(dtype=float)
        spreads += prior * (columns.high - columns.low)[numbers] ** 2
        gains = ((values @ self.gradient.T)[numbers].astype(float) ** 2).sum(axis=1) / spreads
        strengths[numbers] = np.sqrt(np.nan_to_num(gains, posinf=0) * self.sample.unit)
        return strengths / columns.costs[0]

    def _some_columns(self, model: WeightedSum) -> Indices:
        """Return the columns to search, with a bias to those that the model needs."""
        searched = self.columns.searched
        if len(searched) <= tuning.MOST_COLUMNS:
            return searched
        values = self.sample.columns.values
        errors = np.abs(self.gradient).sum(axis=0)
        rows = slice(None, None, len(errors) // 1024 + 1)
        # A column that matters only in a product still goes with large errors at its extremes.
        distances = np.abs(values[:, rows] - values[:, rows].mean(axis=1, keepdims=True))
        spread = np.abs(distances @ (errors[rows] - errors[rows].mean())) / distances.std(axis=1)
        used = [piece.feature for term in model.terms for piece in term.pieces]
        priority = self.rng.random(len(self.columns)) + 0.5 * (self.columns.levels > 0)
        priority[used] += 0.5
        for merit in self.lines, np.nan_to_num(spread, posinf=0):
            priority[np.argsort(-merit, kind="stable")[: tuning.MOST_COLUMNS // 6]] += 1
        return np.sort(searched[np.argsort(-priority[searched])[: tuning.MOST_COLUMNS]])

    def _parents(self, model: WeightedSum, importances: Floats) -> list[Pieces]:
        count = tuning.PARENT_GROUPS * _core.tables.PARENTS
        constants = 2 if len(self.gradient) == 1 else count // 4
        chances = np.sqrt(importances) * [not term.evolved for term in model.terms]
        picks = (np.cumsum(chances) / (chances.sum() + 1e-300)).searchsorted(
            self.rng.random(count * 2)
        )
        parents: dict[Pieces, None] = {}
        for pick, draws in zip(
            picks.tolist(), self.rng.random((count * 2, 5)).tolist(), strict=True
        ):
            if len(parents) + constants == count:
                break
            if draws[0] < tuning.RANDOM_PARENTS or pick == len(model.terms):
                pieces = [self._random_piece(*draws[1:4])]
            else:
                pieces = self._part_of(model.terms[pick], *draws[1:])
            if pieces:
                parents[tuple(sorted(pieces))] = None
        return [*[()] * constants, *parents]

    def _random_piece(self, place: float, row: float, kind: float) -> Piece:
        column = int(self.searched[int(place * len(self.searched))])
        value = float(self.sample.columns.values[column, self.guides[int(row * len(self.guides))]])
        if self.columns.levels[column]:
            return Piece(column, Shape.EQUAL, value)
        line = self.columns.plainest(column)
        if line.is_ramp and line.high - line.low < tuning.KNOTS and value.is_integer() and kind < 0.6:
            return Piece(column, Shape.EQUAL, value)
        return line if int(kind * 100) % 2 else reversed_piece(line)

    def _part_of(self, term: Term, shortens: float, reverses: float, *places: float) -> list[Piece]:
        pieces = list(term.pieces)
        if term.table:
            level = self.sample.columns.values[term.table.column, self.rng.choice(self.guides)]
            pieces.append(Piece(term.table.column, Shape.EQUAL, float(level)))
        is_full = len(pieces) == tuning.MOST_PIECES
        if is_full or (len(pieces) > 1 and shortens < tuning.SHORTENED_PARENTS):
            del pieces[int(places[0] * len(pieces))]
        if reverses < (tuning.REVERSED_PARENTS if len(pieces) > 1 else 0.5):
            at = int(places[1] * len(pieces))
            pieces[at] = reversed_piece(pieces[at])
        return pieces

    def _gradients(self, sizes: Floats) -> tuple[Floats, Singles, list[int]]:
        """Return each parent's mix of the outputs, some gradients, and which each follows."""
        count = len(self.parents)
        if len(self.gradient) == 1:
            limit = np.sort(sizes[:: len(sizes) // 4096 + 1])
            limit = np.float32(limit[int(tuning.CLIPPED_QUANTILE * (len(limit) - 1))])
            clipped = self.gradient.clip(-limit, limit)
            clipped -= self.sample.curvature * (clipped.sum() / self.sample.curvature.sum())
            return np.ones((count, 1)), np.r_[self.gradient, clipped], [i % 2 for i in range(count)]
        # A row's own gradient contrasts the classes that it is torn between.
        rows = np.cumsum(sizes).searchsorted(self.rng.random(count) * sizes.sum() * 0.999999)
        directions = self.gradient[:, rows].T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-30
        return directions.astype(float), directions @ self.gradient, list(range(count))

    def products(self, penalty: float) -> Iterator[Term | None]:
        """Yield the products that might pass a penalty, the most promising first."""
        for parent, column in _ranked(self.strengths, penalty):
            shape, low, high = self.found[parent, column, :3].tolist()
            if shape >= Shape.ABOVE or 1e-37 < high - low < 3.4e38:
                piece = Piece(int(self.searched[column]), _SHAPES[int(shape)], low, high)
                yield self.columns.term(_simplified(self.parents[parent], piece))

    def strong_lines(self, penalty: float, count: int) -> Iterator[Term | None]:
        """Yield up to that many lines that might pass a penalty."""
        for column in np.argsort(-self.lines, kind="stable")[:count].tolist():
            if self.lines[column] > penalty:
                yield self.columns.term([self.columns.plainest(column)])

    def tables(self, penalty: float) -> Iterator[tuple[Pieces, int, Floats]]:
        """Yield the parent, column and mix of outputs of each table that might pass a penalty."""
        for parent, column in _ranked(self.table_strengths, penalty):
            index = int(self.searched[column])
            if all(piece.feature != index for piece in self.parents[parent]):
                yield self.parents[parent], index, self.directions[parent]


def _ranked(strengths: Floats, penalty: float) -> Iterator[tuple[int, int]]:
    """Yield the places of the strengths over a penalty, with a bias to variety."""
    ranks = sum(np.argsort(np.argsort(-strengths, axis), axis) for axis in (0, 1))
    merits = np.where(strengths > penalty, strengths * tuning.CROWDING**ranks, 0).ravel()
    for place in np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)].tolist():
        yield divmod(place, strengths.shape[1])


def _simplified(parent: Pieces, piece: Piece) -> list[Piece]:
    """Return a product without a condition that its new piece makes idle, or that idles that."""
    for old in parent:
        if old.feature == piece.feature and Shape.EQUAL in (old.shape, piece.shape):
            kept = old if old.shape == Shape.EQUAL else piece
        elif old[:2] == piece[:2] and old.shape in (Shape.ABOVE, Shape.BELOW):
            kept = max(old, piece) if old.shape == Shape.ABOVE else min(old, piece)
        else:
            continue
        return [kept if other is old else other for other in parent]
    return [*parent, piece]
