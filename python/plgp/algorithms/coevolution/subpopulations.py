"""What CC PLGP and Blueprint Search share: a subpopulation of factors for each slot."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ... import _core
from ..._support.arrays import Code, Floats, Indices
from ..._support.checks import check_choice, check_flag, check_integer, check_memory, check_number
from ...evolution.search import Context, Scores, Search
from ...program import Program
from ...program.instructions import parse_instruction
from ..plgp import FactoredAlgorithm
from ..selection import needs_programs, ranking, select
from ..variation import Breeder
from .credit import CREDIT_RULES, factor_fitness
from .scoring import BlueprintScorer, Names, assemble

MAX_SUBPOPULATION = 10_000


@dataclass(frozen=True, kw_only=True)
class CooperativeAlgorithm(FactoredAlgorithm):
    """Settings of the algorithms that evolve factors apart, and join them by blueprints.

    The settings for selection, elitism and variation that it inherits apply to the factors of each
    subpopulation. `population` is the number of blueprints.

    Parameters
    ----------
    subpopulation : int
        Factors per slot.
    credit : "best", "best5" or "mean"
        A factor's fitness is that of its best blueprint, the mean of its best five, or of all.
    keep_best : bool
        Whether the best blueprint and its factors always pass to the next generation.
    initial_density : float
        The share of the first factors' instructions that are random. The others are blank, which
        leaves evolution less noise to undo.
    cache : "auto", "none" or "factor"
        With "factor", which "auto" picks, a factor runs once and its outputs are stored.
    """

    caches: ClassVar[tuple[str, ...]] = ("auto", "none", "factor")
    #: The settings of the published variant.
    as_published: ClassVar[dict[str, Any]] = {
        "population": 500,
        "subpopulation": 50,
        "credit": "mean",
        "keep_best": False,
        "initial_density": 1.0,
        "elitism": 0.3,
        "tournament_size": 5,
        "crossover_rate": 0.5,
        "longest_run": 5,
    }

    subpopulation: int = 50
    credit: str = "best"
    keep_best: bool = True
    initial_density: float = 0.4
    elitism: float = 0.3
    whole_factor_rate: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("subpopulation", self.subpopulation, 2, MAX_SUBPOPULATION)
        if needs_programs(self.selection):
            raise ValueError(
                f"{type(self).__name__} selects factors, which have no errors or sizes of a whole "
                f"program: use LGP, PLGP or CGP with the selection {self.selection!r}"
            )
        check_choice("credit", self.credit, CREDIT_RULES)
        check_flag("keep_best", self.keep_best)
        check_number("initial_density", self.initial_density, 0, 1)
        vars(self).update(subpopulation=int(self.subpopulation), population=int(self.population))

    @classmethod
    def published(cls, **settings: Any) -> Self:
        """Return the published variant of the algorithm.

        Parameters
        ----------
        **settings
            Any others, such as `factors` and `length`. They override the published ones.
        """
        return cls(**cls.as_published | settings)

    def first_subpopulations(self, context: Context) -> Code:
        """Return slots × members × length. Member i of every slot comes from initial program i."""
        programs = self.first_population(context, self.subpopulation, self.factors)
        random = programs[len(context.initial) :]
        draws = context.uniform(0, "blanks", random.size // 4).reshape(random.shape[:3])
        # A blank writes to a register past the last, which nothing reads.
        unread = min(self.register_count(context.problem), _core.MAX_REGISTERS - 1)
        random[draws >= self.initial_density] = parse_instruction(f"r{unread} = 0")
        return np.ascontiguousarray(programs.swapaxes(0, 1))


class Lineage(NamedTuple):
    """Where the members of new subpopulations came from. Children come first, then elites.

    Attributes
    ----------
    parents : ndarray, shape (slots, children)
        The old member that each child was bred from.
    moved_to : ndarray, shape (slots, members)
        Each old member's new place, or -1 if it was replaced.
    """

    parents: Indices
    moved_to: Indices


class CooperativeSearch(Search):
    """Each generation: credit the factors, breed them, and score blueprints of the new ones."""

    saved = ("factors", "blueprints", "fitness", "names")

    def __init__(self, settings: CooperativeAlgorithm, context: Context) -> None:
        self.settings, self.context = settings, context
        self.slots = np.arange(settings.factors)
        check_memory(
            f"{settings.population:,} blueprints of {settings.factors:,} factors",
            settings.population * settings.factors * (64 + 16.0 * settings.length),
        )
        self.factors = settings.first_subpopulations(context)
        seeded = np.arange(max(len(context.initial), 1))
        self.blueprints: Indices = seeded[:, None].repeat(settings.factors, axis=1)
        self.fitness: Floats = np.empty(0)  # empty until the blueprints are scored
        self.names: Names = np.empty(0, np.uint64)
        self.breed = Breeder(settings, context)
        self.scorer = BlueprintScorer(settings, context, self.factors)

    @abstractmethod
    def explore(self, generation: int, lineage: Lineage | None) -> tuple[Indices, Floats]:
        """Return blueprints of the new factors, and their fitness. At first there is no lineage."""

    def step(self, generation: int) -> Scores:
        """Make and score a generation."""
        lineage = self.breed_factors(generation) if self.fitness.size else None
        self.blueprints, self.fitness = self.explore(generation, lineage)
        self.names = self.scorer.names(self.blueprints)
        return Scores(self.fitness, self.scorer.evaluations, round(self.scorer.instructions))

    def program(self, run: int, individual: int) -> Program:
        """Return the program of one of the latest blueprints."""
        code = assemble(self.factors, self.blueprints[individual])
        return Program.from_code(code, self.context.problem.outputs, self.scorer.fixed)

    def best_blueprint(self) -> Indices:
        """Return the best of the latest blueprints."""
        return self.blueprints[self.fitness.argmin()]

    def breed_factors(self, generation: int) -> Lineage:
        """Replace each subpopulation with children of its members, and its elites."""
        settings, context = self.settings, self.context
        slots, members = self.factors.shape[:2]
        credit = factor_fitness(self.blueprints, self.fitness, members, settings.credit)
        if settings.keep_best:
            credit[self.slots, self.best_blueprint()] = np.nextafter(credit.min(axis=1), -np.inf)
        elites = ranking(credit)[:, : max(settings.elites(members), settings.keep_best)]
        children = members - elites.shape[1]
        chosen = select(
            settings.selection, settings.tournament_size, credit, 2 * children, context, generation
        )
        parents = chosen[:, :children]

        # All the subpopulations are bred at once, as programs of one factor.
        starts = members * self.slots[:, None]
        donors = (chosen[:, children:] + starts).ravel()
        if settings.crossover == "free":
            donors = donors[ranking(context.uniform(generation, "donors", donors.size)[0])]
        shape = self.factors.shape[2:]
        bred = self.breed(
            self.factors.reshape(-1, 1, *shape), (parents + starts).ravel(), donors, generation
        )
        kept = self.factors[self.slots[:, None], elites]
        self.factors = np.concatenate([bred.reshape(slots, children, *shape), kept], axis=1)
        moved_to = np.full((slots, members), -1)
        moved_to[self.slots[:, None], elites] = np.arange(children, members)
        return Lineage(parents, moved_to)
