"""Blueprint Search: a particle swarm looks for good blueprints afresh in each generation."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._support.arrays import Floats, Indices
from .._support.checks import check_choice, check_integer, check_memory, check_number
from ..evolution.search import Context, Search
from .coevolution.ordering import ORDERINGS, order_factors
from .coevolution.subpopulations import CooperativeAlgorithm, CooperativeSearch, Lineage
from .coevolution.swarm import Motion, Swarm
from .selection import ranking

SMALLEST_SWARM = 5


@dataclass(frozen=True, kw_only=True)
class BSPLGP(CooperativeAlgorithm):
    """BS PLGP: ordered subpopulations span a grid of blueprints, which particle swarms search.

    It also takes the settings of `plgp.algorithms.linear.LinearAlgorithm`,
    `plgp.algorithms.plgp.FactoredAlgorithm` and
    `plgp.algorithms.coevolution.subpopulations.CooperativeAlgorithm`.

    Parameters
    ----------
    population : int
        The number of particles, over all swarms.
    swarms : int, optional
        How many groups they form. The default is one per slot, if that leaves five in each.
    swarm_slots : int or "all"
        How many slots each swarm searches. It takes the others from the best blueprint so far.
    iterations : int
        How often the particles move in each generation.
    ordering : "hamming" or "shuffled"
        With "hamming", neighbours differ in few fields of their instructions. The other is a
        control.
    inertia, personal_pull, group_pull : float
        ω, φp and φg in ``v = ω v + φp rp (p - x) + φg rg (g - x)``.
    max_speed : float
        The longest step, as a share of the subpopulation.
    """

    as_published: ClassVar[dict[str, Any]] = CooperativeAlgorithm.as_published | {
        "swarms": 25,
        "swarm_slots": "all",
        "iterations": 10,
        "ordering": "hamming",
        "inertia": -0.3,
        "personal_pull": 0.5,
        "group_pull": 0.1,
        "max_speed": 0.2,
    }

    population: int = 100
    swarms: int | None = None
    swarm_slots: int | str = 1
    iterations: int = 8
    ordering: str = "hamming"
    inertia: float = 0.9
    personal_pull: float = 0.5
    group_pull: float = 1.0
    max_speed: float = 0.2
    initial_density: float = 0.02
    tournament_size: int = 15
    crossover_rate: float = 0.1
    longest_run: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.swarms is not None and check_integer("swarms", self.swarms) > self.population:
            raise ValueError(
                f"swarms is {self.swarms}, but population gives only {self.population} particles"
            )
        if isinstance(self.swarm_slots, str):
            check_choice("swarm_slots, if not a number,", self.swarm_slots, ("all",))
        elif check_integer("swarm_slots", self.swarm_slots) > self.factors:
            raise ValueError(f"swarm_slots is {self.swarm_slots}, but factors is {self.factors}")
        check_integer("iterations", self.iterations, 1, 1_000_000)
        check_choice("ordering", self.ordering, ORDERINGS)
        check_number("inertia", self.inertia, -100, 100)
        check_number("personal_pull", self.personal_pull, -100, 100)
        check_number("group_pull", self.group_pull, -100, 100)
        if check_number("max_speed", self.max_speed, 0, 1) == 0:
            raise ValueError("max_speed must be over 0, or no particle would move")

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        return BlueprintSearch(self, context)


class BlueprintSearch(CooperativeSearch):
    """A generation's blueprints are all those that its particles visited, the latest first."""

    settings: BSPLGP

    def __init__(self, settings: BSPLGP, context: Context) -> None:
        slots, visits = settings.factors, settings.population * (int(settings.iterations) + 1)
        check_memory(f"a search of {visits:,} blueprints", visits * (200 + 48.0 * slots))
        super().__init__(settings, context)
        self.swarms = int(
            settings.swarms or min(slots, max(settings.population // SMALLEST_SWARM, 1))
        )
        self.dimensions = slots if settings.swarm_slots == "all" else int(settings.swarm_slots)
        self.motion = Motion(
            settings.inertia, settings.personal_pull, settings.group_pull, settings.max_speed
        )

    def explore(self, generation: int, lineage: Lineage | None) -> tuple[Indices, Floats]:
        """Order the subpopulations, and let the swarms fly."""
        settings, members = self.settings, self.settings.subpopulation
        grid = order_factors(settings.ordering, self.factors, self.context, generation)
        rng = np.random.default_rng(self.context.key(generation, "swarm"))
        if lineage is None:
            starts = self.blueprints
        elif settings.keep_best:
            starts = lineage.moved_to[self.slots, self.best_blueprint()][None]
        else:
            starts = (rng.random((1, settings.factors)) * members).astype(np.int64)
        self.scorer.load(self.factors, self.names, self.fitness)
        visited, scores = [starts], [self.scorer(starts)]
        best, best_fitness = starts[scores[0].argmin()], scores[0].min()

        swarm = Swarm(settings.population, self.dimensions, self.swarms, self.motion, rng)
        axes = self._deal_slots(rng)[swarm.group]
        # Flat positions, which are quicker to index by than pairs.
        searched = np.arange(settings.population)[:, None] * settings.factors + axes
        grid_rows = axes * members
        if settings.keep_best:  # one particle of each swarm starts on the best blueprint
            place = (grid == best[:, None]).argmax(axis=1)
            swarm.position[: self.swarms] = (place[axes[: self.swarms]] + 0.5) / members
        for iteration in range(settings.iterations + 1):
            if iteration:
                swarm.move()
            self.context.workers.check()
            cells = np.minimum(swarm.position * members, members - 1).astype(np.int64)
            blueprints = best[None].repeat(settings.population, axis=0)
            blueprints.put(searched, grid.take(grid_rows + cells))
            fitness = self.scorer(blueprints)
            # The other slots improve as the search goes on, so only gains over them compare.
            gains = self.dimensions < settings.factors and np.isfinite(best_fitness)
            swarm.tell(fitness - best_fitness if gains else fitness)
            visited.append(blueprints)
            scores.append(fitness)
            if fitness[leader := fitness.argmin()] <= best_fitness:
                best, best_fitness = blueprints[leader], fitness[leader]
        return np.concatenate(visited[::-1]), np.concatenate(scores[::-1])

    def _deal_slots(self, rng: np.random.Generator) -> Indices:
        """Return swarms × dimensions: the slots that each searches, as evenly spread as can be."""
        deck = ranking(rng.random(len(self.slots)))
        return np.resize(deck, (self.swarms, self.dimensions))
