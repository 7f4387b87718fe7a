"""Orders each subpopulation so that neighbours are alike."""

from ... import _core
from ..._support.arrays import Code, Indices
from ...evolution.search import Context
from ..selection import ranking

ORDERINGS = ("hamming", "shuffled")


def order_factors(ordering: str, factors: Code, context: Context, generation: int) -> Indices:
    """Return slots × members: the members of each slot, in the order of the search space."""
    if ordering == "shuffled":
        slots, members = factors.shape[:2]
        draws = context.uniform(generation, "ordering", slots * members)
        return ranking(draws.reshape(slots, members))
    return _core.coevolution.nearest_neighbour_tours(factors, context.workers)
