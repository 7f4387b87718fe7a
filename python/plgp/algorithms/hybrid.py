"""Hybrid PLGP: cooperative coevolution at first, and PLGP from a changeover on."""

from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from .._support.checks import check_choice, check_integer
from ..evolution.search import Context, Scores, Search, State
from ..program import Program
from .cc import CCPLGP, CCSearch
from .coevolution.scoring import assemble
from .generational import GenerationalSearch
from .plgp import PLGP


@dataclass(frozen=True, kw_only=True)
class HybridPLGP(CCPLGP):
    """Hybrid PLGP: runs `CCPLGP`, assembles its blueprints into programs, and goes on as `PLGP`.

    It takes all the settings of `CCPLGP`. Those that `PLGP` has too apply to both stages, unless
    there is a twin below.

    Parameters
    ----------
    changeover : int or "auto"
        The last generation of coevolution. With "auto", that is when it stalls.
    patience : int
        How many generations without a better program make a stall.
    plgp_elitism, plgp_tournament_size, plgp_crossover_rate, plgp_whole_factor_rate
        The second stage's values of those settings. The defaults are those of `PLGP`.
    cache : "auto", "none", "factor", "basic" or "difference"
        A cache that suits only one stage leaves the other on "auto".
    """

    caches: ClassVar[tuple[str, ...]] = tuple(dict.fromkeys(CCPLGP.caches + PLGP.caches))

    changeover: int | str = 50
    patience: int = 5
    plgp_elitism: float = PLGP.elitism
    plgp_tournament_size: int = PLGP.tournament_size
    plgp_crossover_rate: float = PLGP.crossover_rate
    plgp_whole_factor_rate: float = PLGP.whole_factor_rate

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.changeover, str):
            check_choice("changeover, if not a generation,", self.changeover, ("auto",))
        else:
            check_integer("changeover", self.changeover, 0, 2**62)
        check_integer("patience", self.patience)
        try:
            self.second_stage()
        except (TypeError, ValueError) as error:  # the shared settings have passed, so it is a twin
            raise type(error)(f"plgp_{error}") from None

    def second_stage(self) -> PLGP:
        """Return the algorithm that runs after the changeover."""
        names = [field.name for field in fields(PLGP)]
        settings = {name: getattr(self, f"plgp_{name}", getattr(self, name)) for name in names}
        settings["cache"] = self.cache if self.cache in PLGP.caches else "auto"
        return PLGP(**settings)

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        return HybridSearch(self, context)


class HybridSearch(Search):
    """Hands each step to the search of the current stage.

    Attributes
    ----------
    champion, record, improved_at
        The best program of the first stage, its fitness, and the generation that found it.
    """

    saved = ("champion", "record", "improved_at")

    def __init__(self, settings: HybridPLGP, context: Context) -> None:
        self.settings, self.context = settings, context
        first = CCSearch(settings, context)
        self.stage: CCSearch | GenerationalSearch = first
        self.champion = assemble(first.factors, first.blueprints[0])
        self.record, self.improved_at = np.inf, 0

    def step(self, generation: int) -> Scores:
        """Make and score a generation."""
        if isinstance(self.stage, CCSearch) and self._is_due(generation):
            self.stage = self._change_over(self.stage)
        scores = self.stage.step(generation)
        if isinstance(self.stage, CCSearch) and scores.fitness.min() < self.record:
            self.champion = assemble(self.stage.factors, self.stage.best_blueprint())
            self.record, self.improved_at = scores.fitness.min(), generation
        return scores

    def _is_due(self, generation: int) -> bool:
        if isinstance(self.settings.changeover, str):
            return generation > self.improved_at + self.settings.patience
        return generation > self.settings.changeover

    def _change_over(self, first: CCSearch) -> GenerationalSearch:
        code, fitness = assemble(first.factors, first.blueprints), first.fitness.copy()
        if self.record < fitness.min():  # without keep_best, coevolution can lose its best
            worst = fitness.argmax()
            code[worst], fitness[worst] = self.champion, self.record
        second = self.settings.second_stage().start_from(self.context, code)
        second.fitness = fitness
        return second

    def program(self, run: int, individual: int) -> Program:
        """Return a member of the latest generation."""
        return self.stage.program(run, individual)

    def state(self) -> State:
        """Return all that a checkpoint must store."""
        return super().state() | self.stage.state()

    def restore(self, state: State) -> None:
        """Continue from a `state`, of either stage."""
        super().restore(state)
        if "code" in state:
            self.stage = self.settings.second_stage().start_from(self.context, state["code"])
        self.stage.restore(state)
