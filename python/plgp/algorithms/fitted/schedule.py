"""The schedule of a fit: which search takes the next round, and which model is chosen."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ..._support.blas import one_blas_thread
from ..._support.serial import from_json, to_json
from ...evolution.search import Context, Scores, Search, Solution, State
from ...preparation.measured import Measured
from ...program import Program
from . import tuning
from .folds import Folds
from .solver.losses import loss_of
from .tables.search import History, TableSearch

if TYPE_CHECKING:
    from . import FittedPLGP


class FittedSearch(Search):
    """One run of `FittedPLGP`."""

    def __init__(self, settings: "FittedPLGP", context: Context) -> None:
        self.context, problem = context, context.problem
        limit = math.inf if context.time_limit is None else context.time_limit
        self.deadline = time.perf_counter() + limit
        measured, loss = Measured.of(problem), loss_of(problem)
        # A short run must get well past its first round.
        per_row = tuning.SECONDS_PER_VALUE * (problem.features + 32) * (problem.outputs + 8)
        most_rows = max(limit / per_row, tuning.FEWEST_TIMED_ROWS)
        rng = np.random.default_rng(context.key(0, "folds"))
        with _quiet_algebra():
            self.folds = Folds(problem, measured, loss, most_rows, rng)
            self.tables = TableSearch(settings, context, measured, self.folds, loss)
        self.held: list[Solution] = []  # the models of a checkpoint from an earlier search
        self._latest_round = 0.0

    def step(self, generation: int) -> Scores:
        """Make one round."""
        started, before = time.perf_counter(), self.tables.counts()
        if started + tuning.FINAL_ROUNDS * self._latest_round > self.deadline:
            self.context.workers.set_time_limit(0)
            self.context.workers.check()
        rng = np.random.default_rng(self.context.key(generation, "round"))
        with _quiet_algebra():
            self.tables.advance(rng)
            chosen = self._choice(self.tables.leader())
        self._latest_round = time.perf_counter() - started
        evaluations, instructions = (self.tables.counts() - before).tolist()
        fitness = np.array([chosen.fitness])
        return Scores(fitness, evaluations + 1, instructions, self.tables.is_over, chosen)

    def _choice(self, table_model: Solution) -> Solution:
        return min([table_model, *self.held], key=lambda one: one.validation)

    def program(self, run: int, individual: int) -> Program:
        """Return the best model so far."""
        return self._choice(self.tables.leader()).program

    def conclude(self, best: Solution) -> tuple[Solution, tuple[Solution, ...]]:
        """Refit the chosen model with the held-out rows too, and return it with the front."""
        with _quiet_algebra():
            best, *others = self.tables.conclude(np.random.default_rng(self.context.key(0, "end")))
        others += [best, *self.held]
        best = self._choice(best)
        if not best.features:
            threads = self.context.workers.threads
            best = best._replace(
                fitness=float(self.context.problem.fitness(best.program, threads)[0])
            )
        return best, _front(best, others)

    def state(self) -> State:
        """Return all that a checkpoint must store."""
        return {
            "tables": _as_bytes(self.tables.history),
            "held_programs": _as_bytes([str(one.program) for one in self.held]),
            "held_extrapolates": np.array([one.extrapolates for one in self.held], bool),
        }

    def restore(self, state: State) -> None:
        """Continue from a `state`. One from an earlier search has only its programs."""
        programs = list(map(Program.parse, from_json(state["held_programs"].tobytes())))
        scores = (rows.fitness(programs).tolist() for rows in self.folds.problems())
        self.held = list(map(Solution, programs, *scores, state["held_extrapolates"].tolist()))
        if "tables" in state:
            with _quiet_algebra():
                self.tables.resume(from_json(state["tables"].tobytes(), History))


def _front(best: Solution, others: list[Solution]) -> tuple[Solution, ...]:
    """Return the best, and each other model that validates better than all that are no larger."""

    def loss(one: Solution) -> float:
        return one.quality.validation_loss if one.quality and has_losses else one.validation

    has_losses, front = all(one.quality for one in others), [best]
    for other in sorted(others, key=lambda one: (one.program.size, loss(one))):
        rivals = [rival for rival in front if rival.program.size <= other.program.size]
        if other.program.size != best.program.size and all(loss(other) < loss(r) for r in rivals):
            front.append(other)
    return tuple(sorted(front, key=lambda solution: solution.program.size))


def _as_bytes(value: object) -> np.ndarray:
    return np.frombuffer(to_json(value), np.uint8)


@contextmanager
def _quiet_algebra() -> Iterator[None]:
    with one_blas_thread(), np.errstate(all="ignore"):  # candidates that blow up are expected
        yield
