"""Orders each subpopulation so that neighbours are alike."""

import numpy as np

from ... import _core
from ..._support.arrays import Code, Indices, Singles
from ...evolution.search import Context
from ..selection import ranking

ORDERINGS = ("hamming", "shuffled")


def order_factors(ordering: str, factors: Code, context: Context, generation: int) -> Indices:
    """Return slots × members: the members of each slot, in the order of the search space."""
    if ordering == "shuffled":
        slots, members = factors.shape[:2]
        draws = context.uniform(generation, "ordering", slots * members)
        return ranking(draws.reshape(slots, members))
    return nearest_neighbour_tours(_core.coevolution.hamming_distances(factors, context.workers))


def nearest_neighbour_tours(distances: Singles) -> Indices:
    """Start each slot at member 0, and keep going to the nearest new member, the first on ties."""
    slots, members = np.arange(len(distances)), distances.shape[1]
    tours = np.zeros((members, len(slots)), np.int64)
    visited = np.zeros((len(slots), members), np.float32)
    rows, starts = distances.reshape(-1, members), members * slots
    for step in range(1, members):
        here = starts + tours[step - 1]
        visited.put(here, np.inf)
        tours[step] = (rows.take(here, axis=0) + visited).argmin(axis=1)
    return tours.T
