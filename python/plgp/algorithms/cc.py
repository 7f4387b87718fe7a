"""Cooperative coevolution of factors and blueprints, in the style of SANE."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._support.arrays import Floats, Indices, Mask
from .._support.checks import check_integer, check_number
from ..evolution.search import Context, Search
from .coevolution.subpopulations import CooperativeAlgorithm, CooperativeSearch, Lineage
from .selection import ranking, select


@dataclass(frozen=True, kw_only=True)
class CCPLGP(CooperativeAlgorithm):
    """CC PLGP: subpopulations of factors evolve beside a population of blueprints that join them.

    It also takes the settings of `plgp.algorithms.linear.LinearAlgorithm`,
    `plgp.algorithms.plgp.FactoredAlgorithm` and
    `plgp.algorithms.coevolution.subpopulations.CooperativeAlgorithm`.

    Parameters
    ----------
    blueprint_elitism : float
        The share of the blueprints that is copied.
    blueprint_tournament_size : int
        Entrants per tournament among blueprints.
    blueprint_crossover_rate : float
        The share of the other blueprints that take each slot from either of two parents.
    blueprint_mutation_rate : float
        The share of those other blueprints that then redraw one slot.
    follow_offspring : float
        The chance that a redrawn pointer moves to a child of the factor it named, if that has one.
        Otherwise it moves to any member of the slot.
    """

    as_published: ClassVar[dict[str, Any]] = CooperativeAlgorithm.as_published | {
        "blueprint_elitism": 0.3,
        "blueprint_tournament_size": 5,
        "blueprint_crossover_rate": 0.5,
        "blueprint_mutation_rate": 0.5,
        "follow_offspring": 0.0,
    }

    blueprint_elitism: float = 0.1
    blueprint_tournament_size: int = 5
    blueprint_crossover_rate: float = 1.0
    blueprint_mutation_rate: float = 1.0
    follow_offspring: float = 0.5
    elitism: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if check_number("blueprint_elitism", self.blueprint_elitism, 0, 1) == 1:
            raise ValueError("blueprint_elitism must be under 1, or no blueprint would be bred")
        check_integer("blueprint_tournament_size", self.blueprint_tournament_size, 1, 10_000)
        for name in ("blueprint_crossover_rate", "blueprint_mutation_rate", "follow_offspring"):
            check_number(name, getattr(self, name), 0, 1)

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        return CCSearch(self, context)


class CCSearch(CooperativeSearch):
    """Blueprints are a population of their own, which evolves."""

    settings: CCPLGP

    def __init__(self, settings: CCPLGP, context: Context) -> None:
        super().__init__(settings, context)
        seeded, size = len(context.initial), settings.population
        context.check_room(size)
        draws = context.uniform(0, "blueprints", (size - seeded) * settings.factors)
        random = (draws * settings.subpopulation).astype(np.int64).reshape(-1, settings.factors)
        self.blueprints = np.concatenate([self.blueprints[:seeded], random])

    def explore(self, generation: int, lineage: Lineage | None) -> tuple[Indices, Floats]:
        """Breed the blueprints, and score them."""
        blueprints = self.blueprints if lineage is None else self._breed(generation, lineage)
        self.scorer.load(self.factors, self.names, self.fitness)
        return blueprints, self.scorer(blueprints)

    def _breed(self, generation: int, lineage: Lineage) -> Indices:
        settings, context = self.settings, self.context
        size, slots = self.blueprints.shape
        kept = min(max(round(settings.blueprint_elitism * size), settings.keep_best), size - 1)
        count = size - kept
        first, second = select(
            settings.selection,
            settings.blueprint_tournament_size,
            self.fitness,
            2 * count,
            context,
            generation,
            "blueprint selection",
        ).reshape(2, -1)
        rng = np.random.default_rng(context.key(generation, "blueprint variation"))
        crosses = rng.random((count, 1)) < settings.blueprint_crossover_rate
        from_second = crosses & (rng.random((count, slots)) < 0.5)
        children = np.where(from_second, self.blueprints[second], self.blueprints[first])
        # Elites come last, so that an equally fit child displaces them and blueprints can drift.
        old = np.concatenate([children, self.blueprints[ranking(self.fitness)[:kept]]])

        new = lineage.moved_to[self.slots, old]
        mutants = (rng.random(count) < settings.blueprint_mutation_rate).nonzero()[0]
        new[mutants, (rng.random(len(mutants)) * slots).astype(np.int64)] = -1
        rows, columns = (new < 0).nonzero()
        draws = rng.random((2, len(rows)))
        follows = draws[0] < settings.follow_offspring
        new[rows, columns] = redraw(lineage, columns, old[rows, columns], follows, draws[1])
        return new


def redraw(
    lineage: Lineage, slots: Indices, named: Indices, follows: Mask, draws: Floats
) -> Indices:
    """Return new members for pointers that `named` old ones, given a uniform draw for each.

    A pointer that `follows` gets a child of its factor, if there is one. The others get any member.
    """
    members, children = lineage.moved_to.shape[1], lineage.parents.shape[1]
    parents = (lineage.parents + members * np.arange(len(lineage.parents))[:, None]).ravel()
    by_parent = np.argsort(parents, kind="stable")
    family_sizes = np.bincount(parents, minlength=lineage.moved_to.size)
    factors = slots * members + named
    sizes, ends = family_sizes[factors], family_sizes.cumsum()[factors]
    child = by_parent[ends - 1 - (draws * sizes).astype(np.int64)] % children
    return np.where(follows & (sizes > 0), child, (draws * members).astype(np.int64))
