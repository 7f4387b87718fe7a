"""Proposes plain terms: parts of the model's terms, each times the best piece of a column."""

from collections.abc import Iterator

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices, Singles
from ....program.pieces import Piece, Shape
from .. import tuning
from ..solver.rows import Sample
from .columns import TableColumns
from .parents import Pieces, choose_parents
from .terms import Term, WeightedSum, native_product

_SHAPES = list(Shape)
#: About this many rows are enough to find a quantile.
_QUANTILE_ROWS = 8192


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
        self.guides = _guide_rows(sizes, share, rng)
        self.lines = self._line_strengths(prior / sample.curvature_unit)
        self.searched = self._some_columns(model)
        examples = sample.columns.values[:, self.guides]
        self.parents, self.revisions = choose_parents(
            columns, model, importances, self.searched, examples, rng
        )
        gradients, followed = self._gradients(model, sizes, share, workers)
        parents = self.parents + [revision.parent for revision in self.revisions]
        self.found = _core.tables.Basis([native_product(pieces) for pieces in parents]).propose(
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
        gains = (
            np.nan_to_num(self.found[: len(depths), :, 3:], posinf=0).clip(0).astype(float)
            * sample.unit
        )
        self.strengths = np.sqrt(gains[..., 0]) / depths
        self.table_strengths = np.sqrt(gains[..., 1]) / depths
        self.table_strengths /= np.where(depths > 1, tuning.LEAST_PRODUCT_COST, tuning.TABLE_COST)

    def _line_strengths(self, prior: float) -> Floats:
        """Return the strength of a line in each column, which alone pays less than a piece."""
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

    def _gradients(
        self, model: WeightedSum, sizes: Floats, share: Singles, workers: _core.Workers
    ) -> tuple[Singles, list[int]]:
        """Return some gradients, and which one each parent and each revision follows."""
        count, revised = len(self.parents), len(self.revisions)
        is_single = len(self.gradient) == 1
        shared = 2 if is_single else count
        gradients = np.empty((shared + revised, len(sizes)), np.float32)
        if is_single:
            self.directions = np.ones((count, 1))
            limits = np.sort(sizes[:: len(sizes) // _QUANTILE_ROWS + 1])
            limit = np.float32(limits[int(tuning.CLIPPED_QUANTILE * (len(limits) - 1))])
            gradients[0], gradients[1] = self.gradient[0], self.gradient[0].clip(-limit, limit)
            gradients[1] -= share * gradients[1].sum()
        else:  # a row's own gradient contrasts the classes that it is torn between
            totals = np.cumsum(sizes)
            directions = self.gradient[
                :, totals.searchsorted(self.rng.random(count) * totals[-1])
            ].T
            directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-30
            self.directions, gradients[:count] = (
                directions.astype(float),
                directions @ self.gradient,
            )

        def revise(index: int) -> None:
            terms = self.revisions[index].terms
            weights = model.weights[terms[0] + 1]
            with np.errstate(all="ignore"):  # each thread has its own setting
                direction = (weights / np.linalg.norm(weights)).astype(np.float32)
                np.dot(
                    direction, model.gradient_without(terms, centred), out=gradients[shared + index]
                )

        centred = self.sample._replace(gradient=self.gradient)
        _core.tables.for_each(revised, 100.0 * len(sizes), revise, workers)
        return gradients, [*(i % shared for i in range(count)), *range(shared, shared + revised)]

    def products(self, penalty: float, floor: float) -> Iterator[Term | None]:
        """Yield the terms that might pass a penalty, or as products a floor, the best first."""
        for parent, column in _ranked(self._over(self.strengths, penalty, floor)):
            yield self._product(self.parents[parent], self.found[parent], column)

    def revised(self) -> Iterator[Term | None]:
        """Yield some of the model's terms with a piece moved, and with it replaced."""
        for revision, found in zip(self.revisions, self.found[len(self.parents) :], strict=True):
            moved = np.flatnonzero(self.searched == revision.column).tolist()
            for column in [*moved, int(found[:, 3].argmax())]:
                yield self._product(revision.parent, found, column)

    def _product(self, parent: Pieces, found: Singles, column: int) -> Term | None:
        shape, low, high, gain, _ = found[column].tolist()
        if not gain > 0 or (shape <= Shape.FALLING and not 1e-37 < high - low < 3.4e38):
            return None
        piece = Piece(int(self.searched[column]), _SHAPES[int(shape)], low, high)
        return self.columns.term(_simplified(parent, piece))

    def _over(self, strengths: Floats, penalty: float, floor: float) -> Floats:
        return strengths / [[max(penalty, floor) if pieces else penalty] for pieces in self.parents]

    def strong_lines(self, penalty: float, count: int) -> Iterator[Term | None]:
        """Yield up to that many lines that might pass a penalty."""
        for column in np.argsort(-self.lines, kind="stable")[:count].tolist():
            if self.lines[column] > penalty:
                yield self.columns.term([self.columns.plainest(column)])

    def tables(self, penalty: float, floor: float) -> Iterator[tuple[Pieces, int, Floats]]:
        """Yield the parent, column and mix of outputs of each table that might pay, likewise."""
        for parent, column in _ranked(self._over(self.table_strengths, penalty, floor)):
            index = int(self.searched[column])
            if all(piece.feature != index for piece in self.parents[parent]):
                yield self.parents[parent], index, self.directions[parent]


def _guide_rows(sizes: Floats, share: Singles, rng: np.random.Generator) -> Indices:
    """Return rows at whose values to cut. They crowd where the model is wrong, but cover all."""
    chances = np.cumsum(sizes / (sizes.sum() + 1e-300) + share)
    places = (np.arange(tuning.GUIDE_ROWS) + rng.random()) * (chances[-1] / tuning.GUIDE_ROWS)
    return chances.searchsorted(places).clip(max=len(chances) - 1)


def _ranked(strengths: Floats) -> Iterator[tuple[int, int]]:
    """Yield the places of the strengths over 1, with a bias to variety."""
    ranks = sum(np.argsort(np.argsort(-strengths, axis), axis) for axis in (0, 1))
    merits = np.where(strengths > 1, strengths * tuning.CROWDING**ranks, 0).ravel()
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
