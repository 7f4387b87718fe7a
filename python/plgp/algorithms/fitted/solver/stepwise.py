"""Stepwise regression: the terms that repay their prices, without shrinkage."""

import numpy as np

from ...._support.arrays import Floats, Mask

#: A term is left out if the chosen ones lack under this share of it.
_LEAST_NOVELTY = 1e-5


def best_subset(
    system: Floats, moments: Floats, prices: Floats, present: Mask, most: float
) -> Mask:
    """Return up to `most` terms: by steps from those that are present, or from none.

    From none, one good term can replace several that each seem needed beside the others.
    """
    found = (
        _stepwise(system, moments, prices, start, most) for start in (present, present & False)
    )
    return max(found, key=lambda one: one[0])[1]


def _stepwise(
    system: Floats, moments: Floats, prices: Floats, start: Mask, most: float
) -> tuple[float, Mask]:
    """Return the gain in loss less the prices, and the terms. It uses the sweep operator."""
    count, total = len(system), 0.0
    table, chosen = np.hstack([system, moments]), np.zeros(count, bool)
    least, waiting = _LEAST_NOVELTY * system.diagonal(), np.flatnonzero(start).tolist()
    for _ in range(4 * count):
        pivots = table.diagonal()
        gains = np.square(table[:, count:]).sum(axis=1) / (2 * np.abs(pivots)) - prices
        may_join = (pivots > least) & (chosen.sum() + 1 <= most)
        gains = np.where(chosen, -gains, np.where(may_join, gains, -np.inf))
        if not (waiting or gains.max() > 0):
            break
        at = waiting.pop() if waiting else int(gains.argmax())
        if gains[at] > -np.inf:
            _sweep(table, at, -1 if chosen[at] else 1)
            total, chosen[at] = total + float(gains[at]), not chosen[at]
    return total, chosen


def _sweep(table: Floats, at: int, sign: int) -> None:
    pivot, row, column = table[at, at], table[at].copy(), table[:, at].copy()
    table -= np.outer(column, row / pivot)
    table[at], table[:, at] = sign * row / pivot, sign * column / pivot
    table[at, at] = -1 / pivot
