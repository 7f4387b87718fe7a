"""How long runs take to converge: generations, and Koza's computational effort."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from .._support.arrays import Floats
from .._support.checks import check_integer, check_probability, real_array
from ..evolution.run import Run
from .statistics import mean_interval

#: The values of ``run.stopped`` that count as success.
CONVERGED = ("finished", "target")
_RANKS = 16  # how many lengths of run the upper end of the effort's interval tries


class Estimate(NamedTuple):
    """A value, and the ends of its confidence interval."""

    value: float
    low: float
    high: float


class Convergence(NamedTuple):
    """What `convergence` returns.

    Attributes
    ----------
    generations : ndarray
        How many generations each run took to converge, or infinity if it did not.
    capped : float
        The share of runs that stopped without converging.
    mean : Estimate
        The mean generations. A capped run counts as far as it got, so with any this is a floor.
    median : float
        The median generations. It is infinite unless most runs converged.
    effort : Estimate
        See `koza_effort`.
    """

    generations: Floats
    capped: float
    mean: Estimate
    median: float
    effort: Estimate


def convergence(runs: Iterable[Run], population: int, confidence: float = 0.95) -> Convergence:
    """Summarise runs that stop when they succeed: by CGP's `tolerance`, or at a `target`.

    Parameters
    ----------
    runs : iterable of Run
        As `evolve_many` returns them.
    population : int
        Individuals per generation.
    confidence : float
        The level of the intervals. The mean's is Student's.

    Returns
    -------
    Convergence
    """
    listed = list(runs)
    lengths = np.array([run.generations for run in listed], float)
    generations = np.where([run.stopped in CONVERGED for run in listed], lengths, np.inf)
    effort = koza_effort(generations, population, confidence=confidence)
    return Convergence(
        generations,
        capped=float(np.isinf(generations).mean()),
        mean=Estimate(*map(float, mean_interval(lengths, confidence))),
        median=float(np.median(generations)),
        effort=effort,
    )


def koza_effort(
    generations: ArrayLike, population: int, probability: float = 0.99, confidence: float = 0.95
) -> Estimate:
    """Return how many individuals must be processed to succeed, with the best length of run.

    That is the least, over generations i, of population × (i + 1) × the number of runs needed for
    one to succeed by generation i. With no success, it is infinite.

    The interval carries exact (Clopper-Pearson) bounds on the share of successes through the same
    formula. It allows for i being chosen from the same runs, so it errs on the wide side.

    Parameters
    ----------
    generations : array-like
        The generation in which each run succeeded, from 0, or infinity if it did not.
    population : int
        Individuals per generation.
    probability : float
        How sure the success must be.
    confidence : float
        The level of the interval.

    Returns
    -------
    Estimate
    """
    check_integer("population", population)
    check_probability("probability", probability)
    check_probability("confidence", confidence)
    ends = real_array("generations", generations).astype(np.float64)
    if ends.ndim != 1 or not ends.size or not (ends >= 0).all():
        raise ValueError("expected one or more runs, each with a generation from 0, or infinity")
    ends, runs, tail = np.sort(ends), len(ends), (1 - confidence) / 2

    def least(steps: Floats, success: Floats) -> float:
        return float((population * (steps + 1) * _runs_needed(success, probability)).min())

    steps = np.union1d(ends, 0)
    successes = ends.searchsorted(steps, "right")
    most_success = np.ones(len(steps))  # by the last step, every run has ended
    most_success[:-1] = stats.beta.isf(tail, successes[:-1] + 1, runs - successes[:-1])
    # Picking the best generation flatters it, so the upper end must hold at all that it tries.
    ranks = np.unique(np.ceil(runs * np.linspace(0, 1, _RANKS + 1)[1:] ** 2).astype(np.int64))
    least_success = stats.beta.ppf(tail / len(ranks), ranks, runs + 1 - ranks)
    return Estimate(
        least(steps, successes / runs),
        least(steps, most_success),
        least(ends[ranks - 1], least_success),
    )


@np.errstate(divide="ignore")  # no success needs infinitely many runs, and certain success one
def _runs_needed(success: Floats, probability: float) -> Floats:
    runs = np.abs(math.log1p(-probability) / np.log1p(-success))
    return np.maximum(np.ceil(runs.round(9)), 1)  # rounding must not turn 2 runs into 3
