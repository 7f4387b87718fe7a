"""Pareto selection, which favours programs that no smaller one beats."""

import numpy as np

from ... import _core
from ..._support.arrays import Floats, Indices
from .by_fitness import by_rank


def pareto(
    fitness: Floats, count: int, rng: np.random.Generator, *, sizes: Indices, tournament_size: int
) -> Indices:
    """Hold NSGA-II's tournaments: the earlier front wins, and then the less crowded place on it."""
    standings = _core.variation.pareto_standings(fitness, sizes)
    return by_rank(standings[None], tournament_size, rng.random((1, 2, count)))[0]
