"""The part of a table that formulas can read: its numeric columns, unrounded and unscaled."""

import math
from functools import cached_property

import numpy as np

from ...._support.arrays import Floats, Indices
from ....preparation.features import Number
from ....preparation.measured import Measured
from ....problem import Problem
from ....program import Program
from ....program.formula import Tree, Variable
from ..folds import Folds
from . import tuning
from .observations import Observations
from .template import Template


class NumericTable:
    """The rows and columns for a search.

    Attributes
    ----------
    columns : list of int
        The columns that formulas may read.
    inputs : list of Tree
        The search's features: those columns, and any arguments that a template makes of them.
    screening_nats : float
        What it takes to say that one column of a wide table is among those kept.
    """

    def __init__(
        self,
        measured: Measured,
        folds: Folds,
        noise: str,
        template: Template | None,
        rng: np.random.Generator,
    ) -> None:
        self.measured, self.folds, self.noise, self.template = measured, folds, noise, template
        rows = folds.rows
        if len(rows) > tuning.MOST_REFITTED_ROWS:
            rows = rows[np.sort(rng.choice(len(rows), tuning.MOST_REFITTED_ROWS, replace=False))]
        sampled = rows[rng.choice(len(rows), min(len(rows), tuning.MOST_ROWS), replace=False)]
        self.screening_nats = 0.0
        self.columns = self._template_columns(template) if template else self._screened(sampled)
        self.inputs: list[Tree] = template.inputs if template else list(map(Variable, self.columns))
        self._pool, self._sampled = rows, self._complete(sampled)
        if template and len(self._sampled) < max(len(template.constants), 1):
            raise ValueError(
                f"the template has {len(template.constants)} constants, "
                f"but there are only {len(self._sampled)} complete rows"
            )

    def _template_columns(self, template: Template) -> list[int]:
        for column in (self.measured.inputs.columns[index] for index in template.columns):
            if column.kind == "category":
                raise ValueError(f"the template reads {column.name!r}, which is not a number")
        return template.columns

    def _screened(self, rows: Indices) -> list[int]:
        """Return the numeric columns that vary and are nearly complete; of many, the best."""
        columns = self.measured.inputs.columns
        usable = np.flatnonzero([column.kind != "category" for column in columns])
        rows = rows[: tuning.SCREENING_ROWS] if len(usable) > tuning.MOST_FEATURES else rows
        X = self.measured.matrix[np.ix_(rows, usable)]
        is_useful = np.fmin.reduce(X) < np.fmax.reduce(X)
        is_useful &= np.isnan(X).mean(axis=0) <= tuning.MOST_MISSING
        usable, X = usable[is_useful], X[:, is_useful]
        if len(usable) > tuning.MOST_FEATURES:
            ranks = self.measured.y[rows].argsort(axis=0).argsort(axis=0) - (len(rows) - 1) / 2
            centred = np.nan_to_num(X - np.nanmean(X, axis=0))
            strengths = np.abs(ranks.T @ centred).max(axis=0) / np.linalg.norm(centred, axis=0)
            self.screening_nats = math.log(len(usable) / tuning.MOST_FEATURES)
            usable = np.sort(usable[np.argsort(-strengths, kind="stable")[: tuning.MOST_FEATURES]])
        return usable.tolist()

    def _cells(self, rows: Indices) -> Floats:
        return self.measured.matrix[np.ix_(rows, np.array(self.columns, np.intp))]

    def _complete(self, rows: Indices) -> Indices:
        return rows[np.isfinite(self._cells(rows)).all(axis=1)]

    @cached_property
    def rows(self) -> Indices:
        """The rows that constants are fitted to. They have a value in each of the columns."""
        return self._complete(self._pool)

    @cached_property
    def is_continuous(self) -> bool:
        """Whether the table is a few complete columns of finely measured numbers."""
        if not len(self.measured.inputs.columns) == len(self.columns) <= tuning.CONTINUOUS_COLUMNS:
            return False
        cells = np.sort(self._cells(self._sampled[: tuning.SCREENING_ROWS]), axis=0)
        counts = np.count_nonzero(np.diff(cells, axis=0), axis=0)
        return bool(np.median(counts) >= tuning.CONTINUOUS_SHARE * len(cells))

    def features_of(self, rows: Indices, columns: list[int] | None = None) -> Floats:
        """Return what a formula's program reads. Other columns than its own, or those, are zero."""
        columns = columns or self.columns
        features = np.zeros((len(rows), columns[-1] + 1), order="F")
        for index in columns:
            number, values = self.measured.inputs.features[index], self.measured.matrix[rows, index]
            assert isinstance(number, Number)
            features[:, index] = np.where(np.isfinite(values), values, number.fill)
        return features

    @cached_property
    def features(self) -> Floats:
        """The features of `rows`."""
        return self.features_of(self.rows)

    def observations(self, rows: Indices, copies: Floats | float = 1.0) -> list[Observations]:
        """Return those rows, for each target."""
        measured, weights = self.measured, self.folds.weights
        X = self._cells(rows).astype(np.float64)
        if self.template and len(self.inputs) > len(self.columns):
            X = self.template.read(self.features_of(rows))
            if not np.isfinite(X).all():
                raise ValueError("an argument of the template's function is undefined on some rows")
        precision = np.sqrt(copies * (np.ones(len(rows)) if weights is None else weights[rows]))
        if measured.sigma is not None:
            precision = np.sqrt(copies) / measured.sigma[rows]
        targets = measured.decoded(measured.y[rows]).T
        return [
            Observations(X, y, precision, self._noises(index)) for index, y in enumerate(targets)
        ]

    def _noises(self, target: int) -> tuple[str, ...]:
        if self.measured.sigma is not None:
            return ("given",)
        has_zero = not self._targets[:, target].all()
        if self.noise == "relative" and has_zero:
            raise ValueError("noise='relative' needs a target that is never 0")
        if self.noise == "auto":
            return ("constant",) if has_zero else ("constant", "relative")
        return (self.noise,)

    @cached_property
    def _targets(self) -> Floats:
        return self.measured.decoded(self.measured.y[self._pool])

    @cached_property
    def _distinct(self) -> tuple[Indices, Floats]:
        """The sampled rows without their copies, which are no evidence, and their counts."""
        rows = self._sampled
        cells = np.c_[self._cells(rows), self.measured.y[rows]]
        keys = np.ascontiguousarray(cells, np.float64).view(np.uint64)
        hashes = (keys ^ keys >> np.uint64(31)) @ np.random.default_rng(0).integers(
            2**63, size=keys.shape[1], dtype=np.uint64
        )
        _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
        order = first.argsort()
        return (
            (rows, np.ones(len(rows)))
            if self.template
            else (rows[first[order]], counts[order].astype(float))
        )

    def searched(self) -> list[Observations]:
        """Return the rows to search on for each target, if any formula is possible."""
        if not self.columns or (len(self._distinct[0]) < tuning.FEWEST_ROWS and not self.template):
            return []
        return self.observations(*self._distinct)

    def searched_features(self, columns: list[int]) -> Floats:
        """Return the features of those columns, for the rows that are searched on."""
        return self.features_of(self._distinct[0], columns)

    @cached_property
    def everything(self) -> list[Observations]:
        """All of `rows`, for each target."""
        return self.observations(self.rows)

    def predictions_on_searched(self, program: Program, problem: Problem) -> Floats:
        """Return any model's predictions for the rows that are searched on."""
        rows = self._distinct[0]
        if program.as_written:
            return program(self.features_of(rows))
        return self.measured.decoded(program(problem.X[rows]).astype(np.float64))
