"""Finds formulas that are one function written in two ways, as a*x/(x + b) and c*x/(1 + d*x)."""

from collections.abc import Sequence

import numpy as np

from .... import _core
from ...._support.arrays import Floats
from . import tuning
from .expression import Sum
from .observations import Observations
from .target_search import Candidate

#: One formula takes on another if it comes within this share of its range at every point.
_SAME = 1e-7


def without_twins(candidates: Sequence[Candidate], data: Observations) -> list[Candidate]:
    """Return the candidates, less each that other constants would turn into an earlier one.

    Twins' own values differ a little, since they may have been fitted under different noises.
    """
    between = data.surroundings(np.random.default_rng(0))[0]  # few rows would not tell curves apart
    points = np.concatenate([data.X[: tuning.SURROUNDING_POINTS], between])
    kept: list[Candidate] = []
    for one in candidates:
        pairs = ((one.formula, other.formula) for other in kept)
        if not any(_takes_on(a, b, points) and _takes_on(b, a, points) for a, b in pairs):
            kept.append(one)
    return kept


def _takes_on(formula: Sum, other: Sum, points: Floats) -> bool:
    """Return whether some constants give a formula the values of another."""
    wanted = _core.formulas.values(other, points)
    if not (is_defined := np.isfinite(wanted)).any():
        return False
    points, wanted = points[is_defined], wanted[is_defined]
    weights = np.full(len(wanted), 1 / (np.ptp(wanted) or abs(wanted[0]) or 1))
    sample = _core.formulas.Sample(points, wanted, weights)
    values = _core.formulas.fit(formula, sample, tuning.FINAL_STEPS)[1]
    return bool((weights * np.abs(values - wanted) < _SAME).all())
