"""Ridge and logistic regression, as yardsticks.

scikit-learn's would take longer to import than a small table takes to fit.
"""

import numpy as np

from ..._support.arrays import Floats, Indices
from ...algorithms.fitted.solver.losses import Softmax
from ...algorithms.fitted.solver.weights import Penalty, refined
from ...preparation.targets import softmax

_MOST_STEPS, _SETTLED = 100, 1e-4


class Components:
    """The principal components of weighted rows, and of some rows to predict.

    A ridge penalty is the same on them as on the features, and there are no more than rows.
    """

    def __init__(self, rows: Floats, weights: Floats, others: Floats) -> None:
        means, roots = np.average(rows, axis=0, weights=weights), np.sqrt(weights)[:, None]
        scaled, is_tall = (rows - means) * roots, rows.shape[0] > rows.shape[1]
        squares, axes = np.linalg.eigh(scaled.T @ scaled if is_tall else scaled @ scaled.T)
        is_real = squares > 1e-10 * max(squares[-1], 1)
        self.weights, self.squares, axes = weights, squares[is_real], axes[:, is_real]
        axes = axes if is_tall else scaled.T @ axes / np.sqrt(self.squares)
        self.rows, self.others = (rows - means) @ axes, (others - means) @ axes

    def ridge(self, y: Floats, shrinkages: Floats) -> tuple[Floats, Floats]:
        """Predict both sets of rows, with the shrinkage that does best when each is left out."""
        weights, mean = self.weights, np.average(y, axis=0, weights=self.weights)
        moments, squared = self.rows.T @ (weights[:, None] * (y - mean)), self.rows**2

        def slopes(shrinkage: float) -> Floats:
            return moments / (self.squares + shrinkage)[:, None]

        def left_out_error(shrinkage: float) -> float:
            leverages = weights * (squared @ (1 / (self.squares + shrinkage)) + 1 / weights.sum())
            errors = np.square(y - mean - self.rows @ slopes(shrinkage)).sum(axis=1)
            return float(weights @ (errors / np.maximum(1 - leverages, 1e-12) ** 2))

        best = slopes(min(shrinkages, key=left_out_error))
        return mean + self.rows @ best, mean + self.others @ best


class Logistic:
    """Logistic regression on components. Each fit starts from the one before."""

    def __init__(self, components: Components, y: Indices, classes: int) -> None:
        self.components, self.classes = components, classes
        self.seen, self.y = np.unique(y, return_inverse=True)
        self.loss, self.design = Softmax(len(self.seen)), np.insert(components.rows, 0, 1, axis=1)
        bias = self.loss._start(self.y[None], components.weights)
        self.slopes = np.r_[[bias], np.zeros((len(components.squares), len(bias)))]

    def chances(self, shrinkage: float) -> Floats:
        """Fit, and return each class's chance for the rows to predict."""
        if len(self.seen) > 1:
            self._fit(shrinkage)
        scores = self.slopes[0] + self.components.others @ self.slopes[1:]
        found = np.zeros((len(scores), self.classes))
        found[:, self.seen] = softmax(np.insert(scores, 0, 0, 1) if len(self.seen) == 2 else scores)
        return found

    def _fit(self, shrinkage: float) -> None:
        weights, y = self.components.weights, self.y[None]

        def follow(slopes: Floats) -> tuple[float, Floats]:
            value, gradient, _ = self.loss._derivatives(y, slopes.T @ self.design.T)
            return float(value @ weights), ((gradient * weights) @ self.design).T

        curvatures = self.loss._derivatives(y, self.slopes.T @ self.design.T).curvature
        gram = np.diag((weights * curvatures) @ self.design**2)
        zeros, start = np.zeros(len(gram) - 1), follow(self.slopes)
        penalty = Penalty(zeros, zeros + shrinkage, zeros, zeros, zeros)
        self.slopes = refined(follow, gram, self.slopes, start, penalty, _MOST_STEPS, _SETTLED)[0]
