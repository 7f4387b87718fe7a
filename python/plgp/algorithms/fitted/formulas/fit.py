"""A weighted sum of terms on some rows, and the steps that improve its numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from ...._support.arrays import Floats, Indices, Mask
from ....program.instructions import LARGEST
from .rows import Array, Rows, Slope
from .stepwise import Stepwise
from .terms import Constants, Term, distinct

_CONSTANT = np.array([[1.0, 1.0, 0.0, 1.0]])  # the summary of the bias column


@dataclass(frozen=True, eq=False)
class Sum:
    """A weighted sum. Column 0 is the bias, and each other is a term, standardised."""

    terms: list[Term]
    summary: Floats  # per column: lowest, highest, mean and deviation, before standardising
    weights: Floats  # columns × outputs
    ridge: float

    def plain_weights(self) -> Floats:
        """Return the bias, and then the weights of the terms as they are computed."""
        weights = self.weights / self.summary[:, 3:]
        weights[0] -= self.summary[1:, 2] @ weights[1:]
        return weights

    def on(self, rows: Rows) -> "Fit":
        """Return the same model on other rows, with each term clipped to its range."""
        values = rows.run(self.terms)[0]
        limits = self.summary[1:, :2].astype(np.float32)
        np.clip(values, limits[:, :1], limits[:, 1:], out=values)
        columns = np.ones((len(values) + 1, len(rows)), rows.weights.dtype)
        _standardise(values, self.summary[1:], columns[1:])
        return Fit(self.terms, self.summary, self.weights, self.ridge, rows, columns)

    def refitted_on(self, rows: Rows) -> "Fit":
        """Return the same terms fitted to other rows."""
        fit = Fit.of(rows, self.terms, self.ridge)
        if len(fit.terms) == len(self.terms):
            plain = self.plain_weights()
            start = plain * fit.summary[:, 3:]
            start[0] += fit.summary[1:, 2] @ plain[1:]
            fit = replace(fit, weights=start)
        return fit.refitted(steps=20)


@dataclass(frozen=True, eq=False)
class Fit(Sum):
    """A sum together with its columns on some rows."""

    rows: Rows
    columns: Array  # columns × rows
    used_hessian: Floats | None = None  # the one that `refitted` worked with

    def detached(self) -> Sum:
        """Return the sum alone, which takes little memory."""
        return Sum(self.terms, self.summary, self.weights, self.ridge)

    @classmethod
    def of(cls, rows: Rows, terms: Sequence[Term], ridge: float) -> "Fit":
        """Return those of the terms that vary and stay finite, with weights of 0."""
        ones = np.ones((1, len(rows)), rows.weights.dtype)
        return cls([], _CONSTANT, np.zeros((1, rows.outputs)), ridge, rows, ones).extended(terms)

    def extended(self, terms: Sequence[Term]) -> "Fit":
        """Return the fit with more terms, as for `of`."""
        values, summary = self.rows.run(terms)
        largest = np.abs(summary[:, :2]).max(axis=1)
        usable = (largest < LARGEST / 4) & (summary[:, 3] > np.maximum(2e-6 * largest, 1e-36))
        if not usable.all():
            values, summary = values[usable], summary[usable]
        columns = np.empty((len(self.columns) + len(values), len(self.rows)), self.columns.dtype)
        columns[: len(self.columns)] = self.columns
        _standardise(values, summary, columns[len(self.columns) :])
        return replace(
            self,
            terms=self.terms + [term for term, use in zip(terms, usable, strict=True) if use],
            columns=columns,
            summary=np.concatenate([self.summary, summary]),
            weights=np.concatenate([self.weights, np.zeros((len(values), self.rows.outputs))]),
        )

    def subset(self, chosen: Mask, weights: Floats) -> "Fit":
        """Return the fit of some columns, the bias among them."""
        terms = [term for term, use in zip(self.terms, chosen[1:], strict=True) if use]
        return Fit(
            terms, self.summary[chosen], weights, self.ridge, self.rows, self.columns[chosen]
        )

    def scores(self) -> Array:
        """Return the outputs on the rows: outputs × rows."""
        return self.weights.T.astype(self.columns.dtype) @ self.columns

    @cached_property
    def slope(self) -> Slope:
        """The loss and its derivatives."""
        return self.rows.slope(self.scores())

    @property
    def mean_loss(self) -> float:
        """The loss per unit of weight, without the ridge."""
        return self.slope.loss / self.rows.total_weight

    @property
    def penalised_loss(self) -> float:
        """What fitting lowers."""
        return self.slope.loss + self.ridge * float(np.sum(self.weights[1:] ** 2)) / 2

    def hessian(self, curvature: Array | None = None) -> Floats:
        """Return the curvature of the penalised loss in the weights of one output."""
        if curvature is None:
            curvature = self.slope.curvature if self.rows.loss != "squared" else self.rows.weights
        gram = self.rows.gram(self.columns, curvature)
        # The share of the diagonal covers the rounding of the products.
        margin = 8 * float(np.finfo(self.columns.dtype).eps)
        np.fill_diagonal(gram, gram.diagonal() * (1 + margin) + self._ridges[:, 0])
        return gram

    @property
    def _ridges(self) -> Floats:
        return np.where(np.arange(len(self.weights)) > 0, self.ridge, 0)[:, None]

    def descent(self) -> Floats:
        """Return minus the gradient of the penalised loss in the weights."""
        return -self.rows.products(self.columns, self.slope.gradient) - self._ridges * self.weights

    def refitted(self, hessian: Floats | None = None, steps: int = 8) -> "Fit":
        """Return the fit with better weights: the best ones, if the loss is squared."""
        hessian = self.hessian() if hessian is None else hessian
        if self.rows.loss == "squared":
            weights = self.weights + np.linalg.solve(hessian, self.descent())
            return replace(self, weights=weights, used_hessian=hessian)
        # L-BFGS in coordinates where the hessian is the identity, and Newton's step has length 1.
        whiten = solve_triangular(np.linalg.cholesky(hessian), np.eye(len(hessian)), lower=True)
        whiten *= np.linalg.norm(whiten @ self.descent()) + 1e-12

        def weights_at(point: Floats) -> Floats:
            return self.weights + whiten.T @ point.reshape(self.weights.shape)

        def objective(point: Floats) -> tuple[float, Floats]:
            weights = weights_at(point)
            loss, gradient = self._loss_and_gradient(weights)
            penalty = self._ridges * weights
            return loss + np.vdot(penalty, weights) / 2, (whiten @ (gradient + penalty)).ravel()

        options = {"maxiter": steps, "maxfun": steps + 4, "ftol": 1e-4, "maxls": 6}
        start = np.zeros(self.weights.size)
        result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        return replace(self, weights=weights_at(result.x), used_hessian=hessian)

    def _loss_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        transposed = weights.T.astype(self.columns.dtype)

        def of_part(part: slice) -> Array:
            columns = self.columns[:, part]
            loss, gradient, _ = self.rows.slope(transposed @ columns, part)
            return np.concatenate([(columns @ gradient.T).ravel(), [loss]])

        total = self.rows.total(of_part)
        return float(total[-1]), total[:-1].reshape(weights.shape)

    def tuned(self, steps: int, free: Indices | None = None, enough: float = 0.01) -> "Fit":
        """Return the fit after Levenberg-Marquardt steps on its constants, or on some of them.

        It stops once a step removes less than the share `enough` of the loss.
        """
        fit, damping = self, 1e-3
        for _ in range(steps):
            constants = Constants(fit.terms)
            chosen = np.arange(len(constants.values)) if free is None else free
            if not len(chosen):
                break
            before = fit.penalised_loss
            hessian, descent = fit._constant_system(constants, chosen)
            scale = np.sqrt(np.maximum(hessian.diagonal(), 1e-300))
            hessian /= np.outer(scale, scale)
            for _ in range(3):
                values = constants.values.copy()
                damped = hessian + damping * np.eye(len(chosen))
                values[chosen] += np.nan_to_num(np.linalg.solve(damped, descent / scale) / scale)
                trial = Fit.of(fit.rows, constants.replaced(values), fit.ridge)
                if len(trial.terms) == len(fit.terms):
                    trial = replace(trial, weights=fit.weights).refitted(steps=3)
                    if trial.penalised_loss < before:
                        fit, damping = trial, max(damping / 30, 1e-9)
                        break
                damping *= 30
            if fit.penalised_loss >= before * (1 - enough):
                break
        return fit

    def _constant_system(self, constants: Constants, chosen: Indices) -> tuple[Floats, Floats]:
        """Return the curvature and descent in some constants, given that the weights follow."""
        old, owners = constants.values[chosen], constants.owners[chosen] + 1
        new = np.where(np.abs(old) < 1e-30, 1e-3, old * (1 - 1e-3)).astype(np.float32)
        nudged = [constants.term_with(*pair) for pair in zip(chosen, new, strict=True)]
        summary, count = self.summary[owners], len(self.columns)
        values = self.rows.run(nudged)[0]
        reach = 10 * summary[:, 3:]  # a nudge across a pole says nothing of the slope
        np.clip(values, summary[:, :1] - reach, summary[:, 1:2] + reach, out=values)
        columns = np.concatenate([self.columns, np.empty_like(values, self.columns.dtype)])
        _standardise(values, summary, columns[count:])
        columns[count:] -= self.columns[owners]
        wide = replace(self, columns=columns, weights=np.zeros((len(columns), 1)))
        gram = wide.hessian(self.slope.curvature)
        gram[count:, count:] -= self.ridge * np.eye(len(chosen))
        moments = np.concatenate(
            [self.descent(), -self.rows.products(columns[count:], self.slope.gradient)]
        )
        stepwise = Stepwise(gram, moments, count)
        weights = self.weights[owners] / (new - old)[:, None]
        hessian = stepwise.table[count:, count:] * (weights @ weights.T)
        floor = 1e-9 * gram.diagonal()[count:] * (weights**2).sum(axis=1)
        np.fill_diagonal(hessian, np.maximum(hessian.diagonal(), 0) + floor)
        return hessian, (stepwise.unexplained * weights).sum(axis=1)


def mean_of(sums: Sequence[Sum]) -> Sum:
    """Return the mean of sums that were fitted to the same rows. Shared terms appear once."""
    terms = distinct(term for one in sums for term in one.terms)
    position = {term.tobytes(): index for index, term in enumerate(terms, 1)}
    summary = np.empty((len(terms) + 1, 4))
    weights = np.zeros((len(summary), sums[0].weights.shape[1]))
    for one in sums:
        columns = [0, *(position[term.tobytes()] for term in one.terms)]
        summary[columns] = one.summary
        np.add.at(weights, columns, one.weights / len(sums))
    return Sum(terms, summary, weights, sums[0].ridge)


def _standardise(values: Array, summary: Floats, out: Array) -> None:
    np.subtract(values, summary[:, 2:3].astype(out.dtype), out=out)
    out *= (1 / summary[:, 3:]).astype(out.dtype)
