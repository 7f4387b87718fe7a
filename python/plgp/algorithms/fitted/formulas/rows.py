"""Rows that a model is fitted on or judged by, and the loss over them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .... import _core
from ...._support.arrays import Floats, Indices, Singles
from .terms import Term

Array = NDArray[Any]

_CHUNK = 2048  # rows; fixed, so that the number of threads does not change a sum


class Slope(NamedTuple):
    """A loss and its derivatives by the scores. Each includes the rows' weights."""

    loss: float  # summed
    gradient: Array  # outputs × rows
    curvature: Array  # one per row, which all outputs share


@dataclass(frozen=True, eq=False)
class Rows:
    """Features, targets and weights. Scores and columns have the rows on their last axis."""

    X: Singles
    y: Array  # class indices, or targets × rows
    weights: Array  # its type is that of the arithmetic
    loss: Literal["softmax", "squared", "absolute"]
    outputs: int
    workers: _core.Workers

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def _features(self) -> _core.fitted.Features:
        return _core.fitted.Features(self.X)

    @cached_property
    def total_weight(self) -> float:
        """The sum of the weights."""
        return float(self.weights.sum(dtype=float))

    def subset(self, rows: Indices) -> "Rows":
        """Return some of the rows."""
        return replace(self, X=self.X[rows], y=self.y[..., rows], weights=self.weights[rows])

    def run(self, terms: Sequence[Term]) -> tuple[Singles, Floats]:
        """Return each term's values, and its lowest, highest, mean and standard deviation."""
        return self._features.run(terms, self.workers)

    def slope(self, scores: Array, part: slice = slice(None)) -> Slope:
        """Return the loss of the scores of some rows, which it may overwrite."""
        weights, y = self.weights[part], self.y[..., part]
        if self.loss != "softmax":
            errors = np.subtract(scores, y, out=scores)
            if self.loss == "absolute":  # a smoothed |error|, as reweighted least squares
                spread = np.sqrt((errors * errors).sum(axis=0) + 1e-4)
                return Slope(float(weights @ spread), errors * (weights / spread), weights / spread)
            gradient = errors * weights
            return Slope(float(np.vdot(gradient, errors)) / 2, gradient, weights)
        own = y, np.arange(len(y))
        scores -= scores.max(axis=0)
        np.maximum(scores, -30, out=scores)  # keeps the chances clear of slow subnormals
        own_scores, chances = scores[own], np.exp(scores, out=scores)
        totals = chances.sum(axis=0)
        chances /= totals
        doubt = 1 - np.einsum("kn,kn->n", chances, chances)
        chances[own] -= 1
        # A row that is confidently wrong has little curvature, yet must not be stepped past.
        curvature = np.maximum(doubt, -0.25 * chances[own]) * weights / (self.outputs - 1)
        chances *= weights
        return Slope(float(weights @ (np.log(totals) - own_scores)), chances, curvature + 1e-12)

    def total(self, function: Callable[[slice], Array]) -> Floats:
        """Return the sum of a function over chunks of rows, in float64 and on every thread."""
        parts = [slice(first, first + _CHUNK) for first in range(0, len(self), _CHUNK)]
        threads = min(self.workers.threads, len(parts) // 2)
        if threads < 2:
            return self._add(map(function, parts))
        pool = ThreadPoolExecutor(threads)
        try:
            return self._add(pool.map(function, parts))
        finally:
            pool.shutdown(cancel_futures=True)

    def _add(self, parts: Any) -> Floats:
        total = next(parts).astype(float)
        for part in parts:
            self.workers.check()
            total += part
        return total

    def gram(self, columns: Array, curvature: Array) -> Floats:
        """Return the columns' products with each other, weighted by row."""
        roots = np.sqrt(curvature)

        def of_part(part: slice) -> Array:
            scaled = columns[:, part] * roots[part]
            return scaled @ scaled.T

        return self.total(of_part)

    def products(self, columns: Array, gradient: Array) -> Floats:
        """Return the columns' products with the gradient: columns × outputs."""
        return self.total(lambda part: columns[:, part] @ gradient[:, part].T)
