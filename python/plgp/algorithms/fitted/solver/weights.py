"""Fits the weights of terms under a penalty, and drops the terms that do not pay.

Weights are terms × outputs. The first term is the constant, which has no penalty.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices, Mask
from .. import tuning
from .stepwise import best_subset

#: A share of the Gram matrix's diagonal that covers the rounding of its float32 products.
_ROUNDING = 1e-6
_SMALL_TRIANGLE = 32


class Penalty(NamedTuple):
    """What each term but the constant pays."""

    lasso: Floats  # times the length of its weights
    ridge: Floats  # times half their squared length
    price: Floats  # for being in the model at all
    signs: Floats  # 1 or -1 if its weights may not have the other sign, else 0
    sizes: Floats

    def of(self, terms: Mask | Indices) -> "Penalty":
        """Return the penalty of some of the terms."""
        return Penalty(*(field[terms] for field in self))

    def at(self, weights: Floats) -> tuple[float, Floats]:
        """Return the lasso and ridge penalties of those weights, and their gradient."""
        lengths = np.linalg.norm(weights[1:], axis=1)
        gradient = np.zeros_like(weights)
        gradient[1:] = weights[1:] * (self.lasso / (lengths + 1e-300) + self.ridge)[:, None]
        return float(lengths @ (self.lasso + self.ridge * lengths / 2)), gradient


class Limits(NamedTuple):
    """The most that a model may have."""

    terms: float
    size: float


def centred(gram: Floats) -> tuple[Floats, Floats]:
    """Return the Gram matrix of the terms less their means, and those means."""
    means = gram[0, 1:] / gram[0, 0]
    products = gram[1:, 1:] - np.outer(gram[0, 1:], means)
    products.flat[:: len(means) + 1] += _ROUNDING * gram.diagonal()[1:] + 1e-12 * gram[0, 0]
    return products, means


def inverse_root(matrix: Floats) -> Floats | None:
    """Return the inverse of a matrix's lower Cholesky factor, if it has one."""
    try:
        return _lower_inverse(np.asarray(np.linalg.cholesky(matrix), float))
    except np.linalg.LinAlgError:
        return None


def _lower_inverse(lower: Floats) -> Floats:
    """Invert in place, by halves. NumPy knows no triangles, and SciPy is slow to import."""
    if len(lower) <= _SMALL_TRIANGLE:
        lower[:] = np.linalg.inv(lower.T).T  # an upper triangle needs no pivoting
        return lower
    half = len(lower) // 2
    first, last = _lower_inverse(lower[:half, :half]), _lower_inverse(lower[half:, half:])
    lower[half:, :half] = last @ (lower[half:, :half] @ -first)
    return lower


def inverse_of(matrix: Floats) -> Floats:
    """Return the inverse of a positive definite matrix, or of one near it if rounding spoilt it."""
    for damping in 0, 1e-5, 1e-3, 1e-1:
        damped = matrix + np.diag(damping * matrix.diagonal()) if damping else matrix
        if (root := inverse_root(damped)) is not None:
            return root.T @ root
    return np.diag(1 / np.abs(matrix.diagonal()))


def newton_step(
    gram: Floats,
    gradient: Floats,
    weights: Floats,
    penalty: Penalty,
    limits: Limits,
    coupling: Floats | None = None,
    is_stepwise: bool = False,
) -> Floats:
    """Return the best weights if the loss were quadratic. Terms that leave have weights of 0.

    `coupling` holds any entries of the ridge that lie off its diagonal. `is_stepwise` chooses terms
    by their prices alone, in place of the lasso.
    """
    system, means = centred(gram)
    moments = system @ weights[1:] - gradient[1:] + np.outer(means, gradient[0])
    system.flat[:: len(means) + 1] += penalty.ridge
    if coupling is not None:
        system += coupling
    start = weights[1:]
    if is_stepwise and coupling is None:
        present = np.count_nonzero(start, axis=1) > 0
        chosen = best_subset(system, moments, penalty.price, present, limits.terms)
        penalty = penalty._replace(lasso=np.where(chosen, 0, np.inf))
        start = start * chosen[:, None]
    new = _descend(system, moments, penalty, start)
    kept = np.flatnonzero(new.any(axis=1))
    system, moments, own = system[np.ix_(kept, kept)], moments[kept], penalty.of(kept)
    inverse = inverse_of(system)
    fitted = _toward_exact(system, inverse, moments, own, new[kept])
    pruned = _core.tables.eliminate(inverse, fitted, own.price, own.sizes, *limits)
    closed = own._replace(lasso=np.where(pruned.any(axis=1), own.lasso, np.inf))
    new[kept] = _descend(system, moments, closed, pruned)
    bias = weights[0] - gradient[0] / gram[0, 0] - means @ (new - weights[1:])
    return np.concatenate([[bias], new])


def _descend(system: Floats, moments: Floats, penalty: Penalty, start: Floats) -> Floats:
    sweeps = max(tuning.SWEEPS // moments.shape[1], tuning.FEWEST_SWEEPS)
    lasso, signs = penalty.lasso, penalty.signs
    return _core.tables.descend(system, moments, lasso, signs, start, sweeps, tuning.TOLERANCE)


def _toward_exact(
    system: Floats, inverse: Floats, moments: Floats, penalty: Penalty, weights: Floats
) -> Floats:
    """Solve with each term's direction held, as coordinate descent crawls among like terms."""
    directions = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    exact = inverse @ (moments - penalty.lasso[:, None] * directions)

    def objective(trial: Floats) -> float:
        lasso = penalty.lasso @ np.linalg.norm(trial, axis=1)
        return float(np.vdot(trial, system @ trial / 2 - moments) + lasso)

    return min((weights + share * (exact - weights) for share in (0, 0.3, 1)), key=objective)


def refined(
    follow: Callable[[Floats], tuple[float, Floats]],
    gram: Floats,
    weights: Floats,
    start: tuple[float, Floats],
    penalty: Penalty,
    steps: int,
    settled: float = tuning.SETTLED,
) -> tuple[Floats, float]:
    """Return the weights after steps of L-BFGS on the true loss, and that loss.

    `follow` gives the loss and its gradient, and `start` is what it gave for these weights. Its
    last call is for the weights returned. The Gram matrix is the first guess at the curvature.
    The steps end once one gains less than the `settled` share of the loss.
    """
    lengths = np.linalg.norm(weights[1:], axis=1) + 1e-300
    # A length is curved across its direction, so only with several outputs.
    stiffness = penalty.ridge + (weights.shape[1] > 1) * penalty.lasso / lengths
    inverse = inverse_of(gram + np.diag(_ROUNDING * gram.diagonal() + np.r_[0, stiffness]))

    def objective(point: Floats, loss: float, gradient: Floats) -> tuple[float, Floats]:
        value, slope = penalty.at(point)
        return loss + value, gradient + slope

    loss, (value, slope) = start[0], objective(weights, *start)
    history: list[tuple[Floats, Floats]] = []
    length, is_current = 1.0, True
    for _ in range(steps):
        trial = weights - length * _quasi_newton(slope, history, inverse)
        trial[1:][trial[1:] * penalty.signs[:, None] < 0] = 0
        result = follow(trial)
        trial_value, trial_slope = objective(trial, *result)
        if np.vdot(trial - weights, trial_slope - slope) > 0:
            history.append((trial - weights, trial_slope - slope))
        if not (is_current := trial_value < value):
            length /= 2
            continue
        gain = value - trial_value
        weights, loss, value, slope, length = trial, result[0], trial_value, trial_slope, 1.0
        if gain < settled * value:
            break
    if not is_current:
        follow(weights)
    return weights, loss


def _quasi_newton(slope: Floats, history: list[tuple[Floats, Floats]], inverse: Floats) -> Floats:
    shares = []
    for step, change in reversed(history):
        shares.append(np.vdot(step, slope) / np.vdot(step, change))
        slope = slope - shares[-1] * change
    direction = inverse @ slope
    if history:
        step, change = history[-1]
        direction *= np.vdot(step, change) / np.vdot(change, inverse @ change)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction
