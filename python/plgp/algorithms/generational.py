"""The generational loop of LGP and PLGP."""

import numpy as np

from .. import _core
from .._support.arrays import Code, Floats, Indices
from ..evolution.search import Context, Scores, Search
from ..program import Program
from .linear import LinearAlgorithm
from .scoring import CodeScorer
from .selection import ranking, select
from .variation import Breeder


class GenerationalSearch(Search):
    """Select, breed, and score what changed."""

    saved = ("code", "fitness")

    def __init__(
        self,
        settings: LinearAlgorithm,
        context: Context,
        code: Code,
        *,
        fixed: tuple[float, float] | None,
        cache: str,
        trace_points: int = 0,
    ) -> None:
        self.settings, self.context = settings, context
        self.breed = Breeder(settings, context)
        self.code = code
        self.fitness: Floats = np.empty(0)  # empty until `code` is scored
        self.scorer = CodeScorer(settings, context, fixed, cache, trace_points)

    def step(self, generation: int) -> Scores:
        """Make and score a generation."""
        if not self.fitness.size:
            return self._score(self.code, self.code[:0], np.empty(0, np.int64))
        settings, context, size = self.settings, self.context, len(self.code)
        elites = ranking(self.fitness)[: settings.elites(size)]
        count = 2 * (size - len(elites))
        scheme = settings.selection, settings.tournament_size
        parents, donors = select(
            *scheme, self.fitness, count, context, generation, compiled=self._compiled
        ).reshape(2, -1)
        # Elites come last, so that an equally fit child displaces them and programs can drift.
        parent_of = np.concatenate([parents, elites])
        children = self.breed(self.code, parent_of, donors, generation)
        return self._score(children, self.code, parent_of)

    def _compiled(self, run: int) -> tuple[_core.Program, ...]:
        outputs = self.context.problem.outputs
        return tuple(_core.compile_population(self.code, outputs, self.scorer.fixed, True))

    def _score(self, children: Code, parents: Code, parent_of: Indices) -> Scores:
        problem, workers = self.context.problem, self.context.workers
        changed = _core.cache.changed(
            children, parents, parent_of, problem.outputs, self.scorer.live_only, workers
        )
        fitness = self.fitness[parent_of] if len(parents) else np.empty(len(children))
        fitness[changed], instructions = self.scorer.children(children, parents, parent_of, changed)
        self.code, self.fitness = children, fitness
        return Scores(fitness, len(changed), instructions)

    def program(self, run: int, individual: int) -> Program:
        """Return a member of the latest generation."""
        outputs = self.context.problem.outputs
        return Program.from_code(self.code[individual], outputs, self.scorer.fixed)
