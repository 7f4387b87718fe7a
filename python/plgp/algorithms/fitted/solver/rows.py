"""The rows of a fit. All that the solver and the search know of them is a sum over their blocks.

Terms are evaluated anew for each block, so memory does not grow as terms × rows.
"""

import copyreg
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .... import _core
from ...._core.tables import Basis, Columns
from ...._support.arrays import Floats, Singles
from .losses import Array, Loss

#: Fixed, so that the number of threads does not change a sum.
BLOCK_ROWS = 4096
_BLOCKS_AT_ONCE = 32
#: A small table keeps the values of its terms between passes, if they are no more than this.
_KEPT_VALUES = 2**23

copyreg.pickle(Columns, lambda columns: (Columns, (columns.values.T,)))


class Block:
    """Some rows, and the derivatives of their loss under the latest model."""

    def __init__(self, columns: Columns, y: Array, weights: Singles | None) -> None:
        self.columns, self.y, self.weights = columns, y, weights
        self.scores: Array = np.empty(0)
        # Both include the rows' weights. Each is in a unit that keeps it within float32.
        self.gradient = self.curvature = np.empty(0, np.float32)
        self.gradient_unit = self.curvature_unit = 1.0
        self._kept: tuple[Basis, Singles] | None = None

    def __len__(self) -> int:
        return self.y.shape[1]

    def values(self, basis: Basis, room: float = 0) -> Singles:
        """Return terms × rows, and keep them for the next call if there is room."""
        if self._kept and self._kept[0] is basis:
            return self._kept[1]
        values = basis.evaluate(self.columns, None)[0]
        self._kept = (basis, values) if values.size <= room else None
        return values

    def scores_of(self, values: Singles, weights: Floats) -> Array:
        """Return outputs × rows. The first term is the constant."""
        if self.y.dtype.kind != "f":
            return weights.T.astype(np.float32) @ values
        scaled, unit = _as_singles(weights[1:].T)
        return weights[0][:, None] + (scaled @ values[1:]).astype(float) * unit

    def weighted(self, values: Array) -> Array:
        """Return values times the weights of their rows."""
        return values if self.weights is None else values * self.weights


class Moments(NamedTuple):
    """The loss around the latest model, as a quadratic in the weights of some terms."""

    gradient: Floats  # terms × outputs
    gram: Floats  # the products of the later terms with all, weighted by curvature
    #: Each term's first and second moments, weighted by the squared gradient.
    noise: Floats


class Assessment(NamedTuple):
    """Sums over rows, which say how well a model does. They add up over folds."""

    weight: float
    loss: float
    errors: Floats  # for each output, squared; or the weight of the rows classified wrongly

    def __add__(self, other: Any) -> "Assessment":
        return Assessment(*(a + b for a, b in zip(self, other, strict=True)))

    @property
    def mean_loss(self) -> float:
        """The loss per unit of weight."""
        return self.loss / self.weight


class Sample(NamedTuple):
    """Rows that stand for all, each weighted to make up for its chance of being drawn."""

    columns: Columns
    gradient: Singles  # outputs × rows
    curvature: Singles
    #: What a squared gradient over a curvature must be multiplied by, to be in the loss's units.
    unit: float
    curvature_unit: float

    def thinned(self, count: int, rng: np.random.Generator) -> "Sample":
        """Return about `count` of the rows, and more of those that are fitted badly."""
        if len(self.curvature) <= count:
            return self
        values, gradient, curvature = _core.tables.draw(
            self.columns, self.gradient, self.curvature, count, rng.random()
        )
        return self._replace(columns=Columns(values.T), gradient=gradient, curvature=curvature)


class Rows:
    """Blocks of rows, which follow one model at a time."""

    def __init__(
        self, blocks: Sequence[Block], workers: _core.Workers, keeps_values: bool = True
    ) -> None:
        self._room = keeps_values * _KEPT_VALUES / len(blocks)
        self.blocks = [Block(block.columns, block.y, block.weights) for block in blocks]
        self.workers = workers
        self.count = sum(map(len, blocks))
        self.has_quantities = blocks[0].y.dtype.kind == "f"

    def total(self, function: Callable[[Block], Sequence[Any]]) -> list[Any]:
        """Return the sum over the blocks of each of a function's results, on every thread."""
        totals: list[Any] = []
        for first in range(0, len(self.blocks), _BLOCKS_AT_ONCE):
            for parts in self._map(function, self.blocks[first : first + _BLOCKS_AT_ONCE]):
                totals = [a + b for a, b in zip(totals, parts, strict=True)] if totals else parts
        return totals

    def _map(self, function: Callable[[Block], Any], blocks: Sequence[Block]) -> list[Any]:
        results = [None] * len(blocks)

        def run(index: int) -> None:
            with np.errstate(all="ignore"):  # each thread has its own setting
                results[index] = function(blocks[index])

        _core.tables.for_each(len(blocks), 1e3 * self.count, run, self.workers)
        return results

    def follow(
        self, loss: Loss, basis: Basis, weights: Floats, with_gradient: bool = False
    ) -> tuple[float, Floats]:
        """Take on a model. Return its summed loss, and if asked the gradient in its weights."""

        def of_block(block: Block) -> tuple[float, Any]:
            values = block.values(basis, with_gradient * self._room)
            block.scores = block.scores_of(values, weights)
            value, gradient, curvature = map(
                block.weighted, loss._derivatives(block.y, block.scores)
            )
            block.gradient, block.gradient_unit = _as_singles(gradient)
            block.curvature, block.curvature_unit = _as_singles(curvature)
            return value.sum(dtype=float), _products(values, block) if with_gradient else 0

        value, gradient = self.total(of_block)
        return float(value), gradient

    def adapted(self, loss: Loss) -> Loss:
        """Return the loss, with any setting that follows the residuals brought up to date."""
        return loss._adapted(self.blocks[0].y, self.blocks[0].scores)

    def kurtosis(self) -> float:
        """Return that of the gradients of some of the rows, which is 3 for normal noise."""
        squares = np.square(self.blocks[0].gradient[0], dtype=float)
        return float(len(squares) * (squares @ squares) / (squares.sum() ** 2 + 1e-300))

    def total_curvature(self) -> float:
        """Return the sum of the rows' curvatures."""
        return float(self.total(lambda b: [b.curvature.sum(dtype=float) * b.curvature_unit])[0])

    def gradient_products(self) -> Floats:
        """Return the products of the outputs' gradients with each other."""
        return self.total(lambda b: [_products(b.gradient, b) * b.gradient_unit])[0]

    def moments(self, basis: Basis, known: int, with_noise: bool) -> Moments:
        """Return the moments of terms. The products among the first `known` are not needed."""

        def of_block(block: Block) -> tuple[Any, ...]:
            squared = block.gradient[0] ** 2 if with_noise else None
            values, squares = basis.evaluate(block.columns, squared)
            gradient, noise = _products(values, block), np.zeros((2, 1))
            if squared is not None:
                noise = np.array([values @ squared, squares], float) * block.gradient_unit**2
            if known:
                gram = (values[known:] * block.curvature) @ values.T
            else:  # NumPy sees the symmetry, and does half the work
                values *= np.sqrt(block.curvature)
                gram = values @ values.T
            return gradient, np.multiply(gram, block.curvature_unit, dtype=float), noise

        return Moments(*self.total(of_block))

    def level_sums(
        self, parents: Basis, tables: Sequence[tuple[int, int]], directions: Floats
    ) -> Floats:
        """Return the gradient and curvature of each level of each (column, levels), in two rows."""

        def of_block(block: Block) -> tuple[Floats]:
            gradients = block.gradient
            if len(gradients) > 1:
                gradients = directions.astype(np.float32) @ gradients
            sums = parents.level_sums(block.columns, tables, gradients, block.curvature)
            return (sums * [[block.gradient_unit], [block.curvature_unit]],)

        return self.total(of_block)[0]

    def assess(self, loss: Loss, model: tuple[Basis, Floats] | None = None) -> Assessment:
        """Return how well some terms and weights do on the rows, or else the latest model."""

        def of_block(block: Block) -> tuple[Any, ...]:
            scores = block.scores_of(block.values(model[0]), model[1]) if model else block.scores
            value, errors = map(block.weighted, loss._assessed(block.y, scores))
            weight = len(block) if block.weights is None else block.weights.sum(dtype=float)
            return float(weight), float(value.sum(dtype=float)), errors.sum(axis=1, dtype=float)

        return Assessment(*self.total(of_block))

    def scores(self, basis: Basis, weights: Floats) -> Array:
        """Return a model's outputs × rows."""
        parts = self._map(lambda block: block.scores_of(block.values(basis), weights), self.blocks)
        return np.concatenate(parts, axis=1)

    def sample(self, count: float, rng: np.random.Generator) -> Sample:
        """Return all the rows, or about `count` with more of those that are fitted badly."""
        share, offset = count / self.count, rng.random()
        gradient_unit = max(block.gradient_unit for block in self.blocks)
        curvature_unit = max(block.curvature_unit for block in self.blocks)

        def of_block(block: Block) -> tuple[Singles, Singles, Singles]:
            values, gradient, curvature = block.columns.values, block.gradient, block.curvature
            if share < 1:
                values, gradient, curvature = _core.tables.draw(
                    block.columns, gradient, curvature, share * len(block), offset
                )
            gradient = gradient * np.float32(block.gradient_unit / gradient_unit)
            return values, gradient, curvature * np.float32(block.curvature_unit / curvature_unit)

        values, gradients, curvatures = zip(*self._map(of_block, self.blocks), strict=True)
        columns = Columns(np.concatenate(values, axis=1).T) if share < 1 else self._whole(values)
        gradient, curvature = np.concatenate(gradients, axis=1), np.concatenate(curvatures)
        unit = gradient_unit**2 / curvature_unit
        return Sample(columns, gradient, curvature, unit, curvature_unit)

    def _whole(self, values: Sequence[Singles]) -> Columns:
        if len(values) == 1:
            return self.blocks[0].columns
        if not hasattr(self, "_joined"):
            self._joined = Columns(np.concatenate(values, axis=1).T)
        return self._joined


def _as_singles(values: Array) -> tuple[Singles, float]:
    """Return values as float32 of at most 1 in size, and their unit."""
    unit = float(max(values.max(initial=0), -values.min(initial=0))) or 1e-100
    if values.dtype == np.float32 and 1e-3 < unit <= 1:
        return values, 1.0
    return np.divide(values, unit, dtype=float).astype(np.float32), unit


def _products(values: Singles, block: Block) -> Floats:
    return np.multiply(values @ block.gradient.T, block.gradient_unit, dtype=float)
