"""What a selection function may ask for, besides fitness."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ... import _core
from ..._support.arrays import Floats, Indices, Singles
from ..._support.checks import check_memory
from ...evolution.search import Context
from ...problem import _LOSS_BLOCK

Compiled = tuple[_core.Program, ...]

OF_PROGRAMS = ("errors", "sizes")
OFFERS = (*OF_PROGRAMS, "weights", "tournament_size", "workers")


class Offers:
    """Has an attribute for each of `OFFERS`, which is worked out only if it is read."""

    def __init__(
        self, context: Context, tournament_size: int, compiled: Callable[[], Compiled]
    ) -> None:
        self._context, self._compile = context, compiled
        self.tournament_size, self.workers = tournament_size, context.workers

    @cached_property
    def _programs(self) -> Compiled:
        return self._compile()

    @property
    def sizes(self) -> Indices:
        """Each program's number of live instructions."""
        return np.array([program.instructions for program in self._programs], np.int64)

    @property
    def weights(self) -> Floats:
        """Each training row's weight."""
        problem = self._context.problem
        return (
            np.ones(problem.rows) if problem.sample_weight is None else problem.sample_weight.copy()
        )

    @property
    def errors(self) -> Singles:
        """The loss of each program on each training row, unweighted and never NaN."""
        problem, programs = self._context.problem, self._programs
        shape = len(programs), problem.rows
        what = f"selecting by the errors of {shape[0]:,} programs on {shape[1]:,} rows"
        check_memory(what, 4 * shape[0] * shape[1])
        if not callable(problem.loss):
            return _core.variation.errors_by_row(programs, problem.data, self.workers)
        errors = np.empty(shape, np.float32)
        step = max(_LOSS_BLOCK // (len(programs) * problem.outputs), 1)
        for first in range(0, problem.rows, step):
            block = slice(first, first + step)
            outputs = _core.predict(programs, problem.X[block], self.workers)
            with np.errstate(all="ignore"):  # programs that blow up are expected
                errors[:, block] = problem.loss(outputs, problem.y[block])
        return np.fmin(errors, np.inf, out=errors)
