"""What a run leaves behind, and the ledger that collects it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._support.arrays import Floats, Indices, Mask
from ..program import Program
from .search import Scores, Search, Solution, State

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("generation", "best", "mean", "validation", "evaluations", "instructions", "seconds")
_COUNTS = ("generation", "evaluations", "instructions")


@dataclass(frozen=True)
class Progress:
    """What a callback gets after each generation.

    Attributes
    ----------
    seed : int
        Which run this is.
    generation : int
        Generation 0 is the first population.
    best : Program
        The best program so far.
    fitness, validation : float
        Its training and validation fitness. Without validation rows, the second is NaN.
    evaluations : int
        How many programs have been scored.
    seconds : float
        The time so far.
    """

    seed: int
    generation: int
    best: Program
    fitness: float
    validation: float
    evaluations: int
    seconds: float
    _solution: Solution | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Run:
    """The result of `evolve`.

    Attributes
    ----------
    best : Program
        The best program of any generation: on validation rows if there are any, else on training
        rows.
    fitness, validation : float
        Its training and validation fitness. Without validation rows, the second is NaN.
    extrapolates : bool
        Whether it is a formula that held outside the range it was fitted on.
    front : tuple of Solution
        The best program found at each size, smallest first, with `best` among them. Algorithms
        that do not vary the size give only that one.
    seed : int
        The seed that repeats the run.
    stopped : str
        Why it ended: "generations", "evaluations", "time", "target", "callback", "interrupt",
        "finished" for the algorithm's own rule, or "stalled" if only new programs could have ended
        it, and 10,000 generations made none.
    """

    best: Program
    fitness: float
    validation: float
    extrapolates: bool
    front: tuple[Solution, ...] = field(repr=False)
    seed: int
    stopped: str
    _table: Floats = field(repr=False, compare=False)

    @property
    def generations(self) -> int:
        """How many generations followed the first population."""
        return max(len(self._table) - 1, 0)

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row per generation, from 0.

        ``best`` and ``mean`` are that generation's training fitness, and ``validation`` is that of
        its best program. ``evaluations`` (programs scored), ``instructions`` (each run over all
        rows) and ``seconds`` are running totals.
        """
        import pandas as pd  # slow to import

        columns = zip(COLUMNS, self._table.T, strict=True)
        return pd.DataFrame(
            {
                name: column.astype(np.int64) if name in _COUNTS else column
                for name, column in columns
            }
        )


class Ledger:
    """The history and the best program of each run of a search."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.seeds = search.context.seeds.tolist()
        runs = len(self.seeds)
        self.going: Indices = np.arange(runs)  # the search's runs, as positions in `seeds`
        self.latest = np.zeros((runs, len(COLUMNS)))  # for the runs that are going
        self.rows: list[tuple[Indices, Floats]] = []
        self.best: dict[int, Solution] = {}
        self.to_beat = np.full(runs, np.nan)  # for the runs that are going
        self.finished: bool | Mask = False  # by the algorithm's own rule
        self.stopped: dict[int, str] = {}

    def record(self, generation: int, scores: Scores, seconds: float) -> None:
        """Add a generation."""
        fitness = scores.fitness.reshape(len(self.going), -1)
        row = self.latest.copy()
        row[:, 0], row[:, 3], row[:, 6] = generation, np.nan, seconds
        row[:, 1] = fitness.min(axis=1)
        row[:, 2] = fitness.sum(axis=1) / fitness.shape[1]
        row[:, 4] += scores.evaluations
        row[:, 5] += scores.instructions
        if scores.chosen is None:
            self._offer_champions(fitness, row)
        else:
            self.best[0], row[0, 3] = scores.chosen, scores.chosen.validation
        self.latest, self.finished = row, scores.finished
        self.rows.append((self.going, row))

    def _offer_champions(self, fitness: Floats, row: Floats) -> None:
        validates = self.search.context.problem.validation is not None
        # A comparison with NaN is false, so the first generation always counts as better.
        for run in (validates | ~(row[:, 1] >= self.to_beat)).nonzero()[0].tolist():
            program = self.search.program(run, int(fitness[run].argmin()))
            row[run, 3] = self._offer(run, program, float(row[run, 1]))

    def _offer(self, run: int, program: Program, fitness: float) -> float:
        """Keep the program if it is the best so far, and return its validation fitness."""
        rows = self.search.context.problem.validation
        validation = np.nan if rows is None else float(rows.fitness(program)[0])
        merit, position = fitness if rows is None else validation, int(self.going[run])
        wins_tie = merit == self.to_beat[run] and fitness < self.best[position].fitness
        if wins_tie or not merit >= self.to_beat[run]:
            self.best[position] = Solution(program, fitness, validation)
            self.to_beat[run] = merit
        return validation

    def scored_nothing_for(self, generations: int) -> Mask:
        """Return which of the runs that are going have made no new program for that long."""
        if len(self.rows) <= generations:
            return np.zeros(len(self.going), bool)
        going, row = self.rows[-1 - generations]
        return row[going.searchsorted(self.going), 4] == self.latest[:, 4]

    def progress(self, run: int) -> Progress:
        """Describe one of the runs that are going."""
        position, row = int(self.going[run]), self.latest[run]
        best, counts = self.best[position], (int(row[4]), float(row[6]))
        return Progress(self.seeds[position], int(row[0]), *best[:3], *counts, best)

    def stop(self, reasons: dict[int, str]) -> None:
        """End some of the runs that are going."""
        self.stopped |= {int(self.going[run]): reason for run, reason in reasons.items()}
        if len(reasons) < len(self.going):
            kept = np.ones(len(self.going), bool)
            kept[list(reasons)] = False
            self.search.keep(kept)
            self.going, self.latest = self.going[kept], self.latest[kept]
            self.to_beat = self.to_beat[kept]

    def close(self, reason: str) -> list[Run]:
        """End the remaining runs for that reason, and return every run."""
        for run, position in enumerate(self.going.tolist()):
            if position not in self.best:  # stopped before one generation was scored
                program = self.search.program(run, 0)
                self._offer(run, program, float(self.search.context.problem.fitness(program)[0]))
        runs = []
        for position, (seed, table) in enumerate(zip(self.seeds, self._tables(), strict=True)):
            best, stopped = self.best[position], self.stopped.get(position, reason)
            front: tuple[Solution, ...] = (best,)
            try:
                best, front = self.search.conclude(best)
            except KeyboardInterrupt:
                stopped = "interrupt"
            runs.append(Run(*best[:4], front, seed, stopped, table))
        return runs

    def _tables(self) -> list[Floats]:
        owners = np.concatenate([self.going[:0], *(going for going, _ in self.rows)])
        table = np.concatenate([self.latest[:0], *(row for _, row in self.rows)])
        ends = np.bincount(owners, minlength=len(self.seeds)).cumsum()
        return np.split(table[np.argsort(owners, kind="stable")], ends[:-1])

    def state(self) -> State:
        """Return what a checkpoint stores of a single run."""
        program, fitness, *_ = self.best[0]
        text = np.frombuffer(str(program).encode(), np.uint8)
        return {
            "history": self._tables()[0],
            "program": text,
            "fitness": np.array(fitness),
            "finished": np.array(self.finished),
        }

    def restore(self, state: State) -> None:
        """Continue from a `state`."""
        self.rows = [(self.going, row[None]) for row in state["history"]]
        self.latest, self.finished = self.rows[-1][1], state["finished"]
        self._offer(0, Program.parse(state["program"].tobytes().decode()), float(state["fitness"]))
