"""The data of an experiment, and its split into training and test rows for each run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from .._support.arrays import Floats, Indices, Singles
from .._support.checks import check_choice, check_number
from .._support.splitting import copy_groups, held_out_rows
from ..estimators.results import model_of
from ..estimators.training import Task, check_rows, prepare_run
from ..evolution.search import Solution
from ..preparation.columns import Table, as_table, find_columns, read_columns
from ..preparation.features import Encoder, Number
from ..preparation.kinds import task_of_numbers
from ..preparation.outcomes import read_classes, read_quantities
from ..preparation.targets import Classes, Target
from ..program import Program

#: What `train` and `test` measure in each task.
SCORES = {"classification": "accuracy", "regression": "R²"}


@dataclass(frozen=True, eq=False)
class Data:
    """A checked table, with class indices or with values (rows × targets)."""

    table: Table
    kinds: str  # of its columns
    y: NDArray[Any]
    classes: Classes | None
    test_size: float
    groups: Indices | None  # of copies
    given: Table | None = None  # the table with its names and types, if a baseline needs that

    @classmethod
    def read(cls, X: Any, y: Any, task: str | None, test_size: float) -> Self:
        """Refuse now what would make every run fail."""
        if y is None:
            raise ValueError("y is None, but a comparison needs a target")
        table = as_table(X)
        headings, numbers = find_columns(table)
        kinds = " ".join(kind for _, kind, _ in headings)
        if "category" not in kinds:
            table = np.ascontiguousarray(numbers)  # far quicker to send and to split
        task = _infer_task(y) if task is None else task
        check_choice("task", task, SCORES)
        classes, values = read_classes(y) if task == "classification" else (None, _values(y))
        check_rows(len(values), len(table))
        if classes and len(classes.labels) < 2:
            raise ValueError("y has only one class, and classification needs at least two")
        test_size = check_number("test_size", test_size, 0, 1)
        data = cls(table, kinds, values, classes, test_size, copy_groups(numbers, values))
        tested = round(test_size * len(values))
        if min(tested, len(values) - tested, *map(len, data.split(0))) < 2:
            raise ValueError(
                f"a test_size of {test_size} leaves fewer than 2 of the {len(table)} rows "
                "for training or for testing"
            )
        return data

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return "classification" if self.classes else "regression"

    def digest(self) -> str:
        """Return text that changes with any value, type or split, but not with names or layout."""
        frame = pd.DataFrame(self.table, copy=False)
        rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
        types = " ".join(map(str, frame.dtypes))
        return joblib.hash((rows, self.kinds, types, np.ascontiguousarray(self.y), self.test_size))

    def split(self, seed: int) -> tuple[Indices, Indices]:
        """Return the training and test rows."""
        # Another stream than that of the validation rows, which are drawn from the training rows.
        rng, strata = np.random.default_rng([seed, 1]), self.y if self.classes else None
        held = held_out_rows(len(self.y), self.test_size, rng, strata=strata, groups=self.groups)
        return np.flatnonzero(~held), np.flatnonzero(held)


def r_squared(y: Floats, predicted: Floats) -> float:
    """Return R², averaged over the targets, at any scale."""
    unit = np.where(y.any(axis=0), np.abs(y).max(axis=0), 1)  # so that squares fit float64
    return r2_score(y / unit, predicted / unit)


def _values(y: Any) -> Floats:
    _, values = read_quantities(y)
    return values[:, None] if values.ndim == 1 else values


def _infer_task(y: Any) -> str:
    frame = pd.DataFrame(y.to_pandas() if hasattr(y, "to_pandas") else y).infer_objects()
    if frame.shape[1] != 1:
        return "regression"
    if frame.dtypes.iloc[0].kind not in "iuf":
        return "classification"
    values = _values(frame)
    return task_of_numbers(values)[0]


class Split:
    """One run's rows, prepared as the estimators do it: from the training rows alone."""

    def __init__(
        self,
        data: Data,
        seed: int,
        standardize: bool,
        validation: bool = False,
        reads_tables: bool = False,
    ) -> None:
        parts = data.split(seed)
        self._tables = [data.table.take(rows, axis=0) for rows in parts]
        self._truths = [data.y[rows] for rows in parts]
        y = self._truths[0]
        if data.classes:
            task = Task.of_classes(data.classes, y, None)
        else:
            task = Task.of_quantities(["y"] * y.shape[1], y, None, standardize)
        self._inputs, self._task, self.problem = prepare_run(
            self._tables[0], task, standardize, seed if validation else None, None, reads_tables
        )

    def features(self, clipped: bool = True) -> list[Singles]:
        """Return the features of the training rows, and of the test rows."""
        columns, made = self._inputs.columns, self._inputs.features
        encoder = Encoder(
            [f if clipped or not isinstance(f, Number) else f.unclipped() for f in made]
        )
        return [encoder(read_columns(t, columns, range(len(columns)))) for t in self._tables]

    def scores(self, solutions: Sequence[Solution]) -> Floats:
        """Return the training and test score of each solution, with the shape (solutions, 2)."""
        if any(one.features or one.extrapolates for one in solutions):
            return np.array(list(map(self.model_scores, solutions)))
        return self._scores([one.program for one in solutions], self.features(), self._task.target)

    def model_scores(self, solution: Solution) -> Floats:
        """Return the same for one, with its own features and clipping."""
        model = model_of(solution, self._inputs, self._task.target)
        return self._scores([model.program], list(map(model.prepare, self._tables)), model.result)[
            0
        ]

    def _scores(self, programs: Sequence[Program], parts: list[Singles], target: Target) -> Floats:
        def score(X: Singles, y: NDArray[Any]) -> Floats:
            if isinstance(target, Classes):
                return 1 - self._task.problem(X, y).fitness(programs)
            return np.array([r_squared(y, target.decode(program(X))) for program in programs])

        return np.stack(list(map(score, parts, self._truths)), axis=1)
