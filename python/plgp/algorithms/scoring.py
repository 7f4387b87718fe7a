"""Scores populations of code: in the core, or by a loss that is written in Python."""

import numpy as np

from .. import _core
from .._support.arrays import Code, Floats, Indices
from ..evolution.search import Context
from .linear import LinearAlgorithm


class CodeScorer:
    """Gives the fitness of programs, and how many instructions were run for them."""

    def __init__(
        self,
        settings: LinearAlgorithm,
        context: Context,
        fixed: tuple[float, float] | None,
        cache: str = "none",
        trace_points: int = 0,
    ) -> None:
        self.problem, self.workers = context.problem, context.workers
        self.fixed, self.live_only = fixed, bool(settings.remove_dead_code)
        self.native = _core.cache.Scorer(
            cache,
            self.problem.data,
            fixed,
            self.live_only,
            int(settings.cache_memory),
            settings.register_count(self.problem),
            trace_points,
        )

    def children(
        self, code: Code, parents: Code, parent_of: Indices, pending: Indices
    ) -> tuple[Floats, int]:
        """Score the pending children. Their parents must be the last code that was given."""
        problem, workers = self.problem, self.workers
        if not callable(problem.loss):
            return self.native.score(code, parents, parent_of, pending, workers)
        programs = _core.compile_population(
            code[pending], problem.outputs, self.fixed, self.live_only
        )
        instructions = sum(program.instructions for program in programs)
        return problem.score(tuple(programs), workers), instructions

    def afresh(self, code: Code) -> tuple[Floats, int]:
        """Score programs that have no parents."""
        everyone = np.arange(len(code))
        return self.children(code, code[:0], everyone[:0], everyone)
