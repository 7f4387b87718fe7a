"""One run of one algorithm on one split: the unit that is handed out, stored and resumed."""

import time
import traceback
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._support.blas import one_blas_thread
from ..estimators.results import best_of
from ..evolution.loop import evolve
from ..evolution.run import Progress
from ..evolution.search import Algorithm, Solution
from .baseline import Baseline
from .data import Data, Split

#: What a finished trial leaves, in the types of JSON. A baseline leaves no program or history.
Record = dict[str, Any]


class Failure(NamedTuple):
    """Why a trial did not finish. It is text, because not every exception can be pickled."""

    error: str
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """Describe an exception."""
        return cls(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))


@dataclass(frozen=True)
class Trial:
    """All that a run depends on, apart from the data."""

    algorithm: Algorithm | Baseline
    seed: int
    standardize: bool
    validation: bool = False
    generations: int | None = None
    evaluations: int | None = None
    time_limit: float | None = None

    def attempt(self, data: Data) -> Record | Failure:
        """Run on one thread, and return an error as a value so that other trials go on."""
        try:
            with one_blas_thread():
                return self._run(data)
        except Exception as error:
            return Failure.of(error)

    def _run(self, data: Data) -> Record:
        if isinstance(self.algorithm, Baseline):
            return self.algorithm.run(data, self.seed, self.standardize)
        split = Split(
            data, self.seed, self.standardize, self.validation, self.algorithm.reads_tables
        )
        leaders: list[Solution] = []  # scored after the run, so that its clock is not charged
        leader_at: list[int] = []

        def note(progress: Progress) -> None:
            if progress._solution and (not leaders or progress.best is not leaders[-1].program):
                leaders.append(progress._solution)
            leader_at.append(len(leaders) - 1)

        started = time.perf_counter()
        run = evolve(
            self.algorithm,
            split.problem,
            self.generations,
            self.seed,
            time_limit=self.time_limit,
            evaluations=self.evaluations,
            callbacks=note,
            progress=False,
        )
        seconds = time.perf_counter() - started
        if run.stopped == "interrupt":
            raise KeyboardInterrupt
        train, test = split.model_scores(best_of(run)).tolist()
        curves = split.scores(leaders)[np.array(leader_at, int)]
        curves[-1:] = train, test
        history = {str(name): column.tolist() for name, column in run.history.items()}
        return {
            "train": train,
            "test": test,
            "size": run.best.size,
            "seconds": seconds,
            "program": str(run.best),
            "history": history | {"train": curves[:, 0].tolist(), "test": curves[:, 1].tolist()},
        }
