"""Credit assignment: the fitness of factors, from that of the blueprints that use them."""

import numpy as np

from ..._support.arrays import Floats, Indices
from ..selection import ranking

#: How many of a factor's best blueprints each rule averages. None is all of them.
CREDIT_RULES = {"mean": None, "best5": 5, "best": 1}


def factor_fitness(blueprints: Indices, fitness: Floats, members: int, rule: str) -> Floats:
    """Return slots × members. A factor that no blueprint uses gets the mean of all blueprints."""
    slots = blueprints.shape[1]
    fitness = np.clip(fitness, -1e290, 1e290)  # a custom loss may be infinite, of either sign
    counted = CREDIT_RULES[rule]
    order = slice(None) if counted == 1 else ranking(fitness)
    factors = (blueprints[order] + members * np.arange(slots)).ravel()
    shares = fitness[order].repeat(slots)
    if counted == 1:
        best = np.full(slots * members, np.inf)
        np.minimum.at(best, factors, shares)
        return np.where(best < np.inf, best, fitness.mean()).reshape(slots, members)
    if counted is not None:
        kept = _earlier_uses(factors) < counted
        factors, shares = factors[kept], shares[kept]
    uses = np.bincount(factors, minlength=slots * members)
    means = np.bincount(factors, shares, slots * members) / np.maximum(uses, 1)
    return np.where(uses > 0, means, fitness.mean()).reshape(slots, members)


def _earlier_uses(factors: Indices) -> Indices:
    """Return, for each entry, how many equal entries come before it."""
    order = np.argsort(factors, kind="stable")
    grouped = factors[order]
    earlier = np.empty_like(factors)
    earlier[order] = np.arange(len(factors)) - grouped.searchsorted(grouped)
    return earlier
