"""The cost model of the factor cache, in the units of `plgp.algorithms.costs`."""

from ..problem import Problem
from . import costs
from .bs import BSPLGP
from .coevolution.subpopulations import CooperativeAlgorithm


def factor_speedup(algorithm: CooperativeAlgorithm, problem: Problem) -> float:
    """Return how many times faster the factor cache scores blueprints than no cache.

    Factors are taken to be full-grown. Breeding, ordering and the swarm are left out.
    """
    slots, members = algorithm.factors, algorithm.subpopulation
    length, outputs = algorithm.running_length(problem), problem.outputs
    columns, scoring = min(length, outputs), costs.scoring_cost(outputs)
    blueprints, summed = algorithm.population, slots
    if isinstance(algorithm, BSPLGP):
        blueprints *= algorithm.iterations + 1
        if not isinstance(algorithm.swarm_slots, str):
            summed = min(2 * algorithm.swarm_slots, slots)
    children = slots * min((members - algorithm.elites(members)) / blueprints, 1)
    changed = costs.changed_share(outputs)
    run_share = changed if algorithm.remove_dead_code else 1
    child = run_share * length + changed * (1 + costs.COLUMN_COST) * columns
    cached = children * child + summed * columns * costs.ADDITION_COST + scoring
    return (slots * costs.factor_cost(length, outputs) + scoring) / cached
