"""Finishes a formula: simple numbers where the data allow, and a test of extrapolation."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ...._support.arrays import Floats, Mask
from .fit import Fit
from .rows import Rows
from .terms import Constants, Term, TooLargeError, tidy, weighted_program

_SIGNIFICANT = 12.0  # a rise in the chi-square that chance would hardly give
_FRACTIONS = sorted({Fraction(p, q) for q in (1, 2, 3, 4, 5, 6, 8) for p in range(13)})
_WITH_PI = [ratio * math.pi**power for power in (1, -1) for ratio in (1, 2, 1 / 2, 4, 1 / 4, 4 / 3)]
_SIMPLE = np.array([*map(float, _FRACTIONS), *_WITH_PI])
_UGLINESS = np.array([f.numerator + 2 * f.denominator for f in _FRACTIONS] + [30] * len(_WITH_PI))


def rounding_error(rows: Rows) -> float:
    """Return the mean squared error that float32 alone may cause."""
    return 1e-13 * float(np.average(rows.y[0] ** 2, weights=rows.weights)) + 1e-300


def exact_error(rows: Rows) -> float:
    """Return the mean squared error under which a fit counts as exact."""
    return 1e-10 * variance(rows) + rounding_error(rows)


def variance(rows: Rows) -> float:
    """Return the variance of the target."""
    centred = rows.y[0] - np.average(rows.y[0], weights=rows.weights)
    return float(np.average(centred**2, weights=rows.weights))


@dataclass(frozen=True, eq=False)
class Formula:
    """A bias plus weighted terms, in the data's own units."""

    terms: list[Term]
    weights: Floats  # the bias first
    error: float  # mean squared
    free_numbers: int  # those that are not simple
    extrapolates: bool  # if not, each term is clipped to its range

    @property
    def size(self) -> int:
        """The size of its program."""
        return sum(len(term) + 1 for term in self.terms)


class _Numbers:
    """Least squares over all of a formula's numbers: its bias, weights and constants."""

    def __init__(self, terms: list[Term], rows: Rows) -> None:
        self.constants, self.rows, self.split = Constants(terms), rows, len(terms) + 1
        self.roots = np.sqrt(rows.weights / rows.total_weight)

    def columns(self, numbers: Floats) -> Floats:
        values = self.rows.run(self.constants.replaced(numbers[self.split :]))[0]
        return np.concatenate([np.ones((1, len(self.rows))), values]) * self.roots

    def residuals(self, numbers: Floats) -> Floats:
        return self.rows.y[0] * self.roots - numbers[: self.split] @ self.columns(numbers)

    def error(self, numbers: Floats) -> float:
        return float(np.sum(self.residuals(numbers) ** 2))

    def jacobian(self, numbers: Floats, free: Mask) -> Floats:
        columns = self.columns(numbers)
        slopes = list(columns[free[: self.split]])
        for index in np.flatnonzero(free[self.split :]) + self.split:
            nudged = numbers.copy()
            nudged[index] = numbers[index] * (1 - 1e-3) or 1e-3
            change = numbers[: self.split] @ (self.columns(nudged) - columns)
            slopes.append(change / (nudged[index] - numbers[index]))
        return np.array(slopes).reshape(-1, len(self.rows))

    def covariance(self, numbers: Floats, free: Mask) -> tuple[Floats, Floats]:
        """Return the inverse of the normal matrix, and the Gauss-Newton step."""
        jacobian = self.jacobian(numbers, free)
        scales = 1 / (np.linalg.norm(jacobian, axis=1) + 1e-100)
        jacobian *= scales[:, None]
        inverse = np.linalg.inv(jacobian @ jacobian.T + 1e-11 * np.eye(len(scales)))
        step = scales * (inverse @ (jacobian @ self.residuals(numbers)))
        return inverse * np.outer(scales, scales), step

    def refined(self, numbers: Floats, free: Mask) -> tuple[Floats, float]:
        """Return the numbers after Gauss-Newton steps on the free ones, and their error."""
        error = self.error(numbers)
        for _ in range(6 * bool(free.any())):
            trial = numbers.copy()
            trial[free] += self.covariance(numbers, free)[1]
            if not np.isfinite(trial).all() or not (trial_error := self.error(trial)) < error:
                break
            numbers, error, gain = trial, trial_error, 1 - trial_error / error
            if gain < 1e-3:
                break
        return numbers, error


def polished(terms: list[Term], weights: Floats, rows: Rows) -> Formula:
    """Refit a formula to the rows, and make each number simple if that is within its error."""
    fitter = _Numbers(terms, rows)
    numbers = np.concatenate([weights, fitter.constants.values])
    free = np.ones(len(numbers), bool)
    numbers, error = fitter.refined(numbers, free)
    allowance = _SIGNIFICANT * error / len(rows) + rounding_error(rows)
    # With noise, one of the many ratios to pi would often fit by chance.
    simple = _SIMPLE if error <= exact_error(rows) else _SIMPLE[: len(_FRACTIONS)]
    tried = np.zeros((len(numbers), len(simple)), bool)
    while free.any() and tried.sum() < 3 * len(numbers):
        spread = fitter.covariance(numbers, free)[0]
        rises = np.full(tried.shape, np.inf)
        gaps = np.abs(numbers[free])[:, None] - simple
        rises[free] = gaps**2 / spread.diagonal()[:, None] / allowance
        ranks = np.where((rises < 1) & ~tried, _UGLINESS[: len(simple)] + 4 * rises, np.inf)
        index, choice = np.unravel_index(ranks.argmin(), ranks.shape)
        if ranks[index, choice] == np.inf:
            break
        tried[index, choice] = True
        trial, rest = numbers.copy(), free & (np.arange(len(free)) != index)
        trial[index] = math.copysign(simple[choice], numbers[index]) + 0.0
        trial, trial_error = fitter.refined(trial, rest)
        if trial_error <= error + allowance:
            numbers, error, free = trial, trial_error, rest

    weights, terms = numbers[: fitter.split], fitter.constants.replaced(numbers[fitter.split :])
    with suppress(TooLargeError):
        terms = [tidy(term) for term in terms]
    kept = [term for term, weight in zip(terms, weights[1:], strict=True) if weight]
    precise = error <= 3e-3 * variance(rows) and len(rows) >= 10 + 2 * sum(map(len, kept))
    weights = np.array([weights[0], *weights[1:][weights[1:] != 0]])
    extrapolates = precise and bool(_extrapolates(kept, weights, rows))
    return Formula(kept, weights, error, int(free.sum()), extrapolates)


def _extrapolates(terms: list[Term], weights: Floats, rows: Rows) -> bool:
    """Refit on the inner rows, and see whether the outermost fifth stays at the noise level."""
    X = rows.X[:, weighted_program(terms, weights[:, None], None, {}).features].astype(float)
    offsets = np.abs(X - (X.min(axis=0) + X.max(axis=0)) / 2)
    reach = (offsets / (offsets.max(axis=0) + 1e-300)).max(axis=1, initial=0)
    inner, outer = np.split(np.argsort(reach, kind="stable"), [len(rows) * 4 // 5])
    # Simple numbers are refitted too, since the outer rows had a say in choosing them.
    fit = Fit.of(rows.subset(inner), terms, 0).refitted().tuned(8)
    numbers = np.concatenate([fit.plain_weights()[:, 0], Constants(fit.terms).values])
    error = _Numbers(fit.terms, rows.subset(outer)).error(numbers)
    return error <= 2 * (2 * fit.mean_loss) + 10 * exact_error(rows)
