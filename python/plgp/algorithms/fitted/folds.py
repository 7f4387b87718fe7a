"""Which rows are held out from which model."""

import math
from functools import cached_property

import numpy as np

from ... import _core
from ..._support.arrays import Floats, Indices
from ..._support.splitting import fold_numbers
from ...evolution.search import Quality, Solution, r_squared
from ...preparation.measured import Measured
from ...problem import Classification, Problem
from ...program import Program
from . import tuning
from .solver.losses import Array, Loss
from .solver.rows import Assessment, Block, Rows
from .tables.columns import TableColumns

#: All the rows, and the two sides of each split.
Sides = tuple[Rows, list[tuple[Rows, Rows]]]


class Folds:
    """A problem's rows, split so that copies and groups stay together.

    Attributes
    ----------
    rows : ndarray of int
        The rows that count. Only a time limit leaves out any that have weight.
    splits : list of (ndarray, ndarray)
        The rows to fit and to validate on. There are none if the problem has validation rows.
    y : ndarray, shape (outputs, rows of the problem)
        The targets, each divided by its entry of `units`, or the indices of the classes.
    validated : int
        How many independent rows or groups are validated on.
    """

    def __init__(
        self,
        problem: Problem,
        measured: Measured,
        loss: Loss,
        most_rows: float,
        rng: np.random.Generator,
        first_rows: int | None = None,
    ) -> None:
        self.problem, self.classifies = problem, isinstance(problem, Classification)
        self.loss, self.weights = loss, _around_one(problem.sample_weight)
        self.units = np.ones(problem.outputs)
        if problem.outputs > 1 and loss._is_scale_free:  # so that each target counts alike
            spreads = measured.y.std(axis=0)
            self.units = np.where(
                spreads > 0, spreads, np.abs(measured.y[0]) + (measured.y[0] == 0)
            )
        self.y = self._targets(measured.y)
        self.rows = self._usable(first_rows or problem.rows, most_rows, rng)
        self.count = len(self.rows)
        self.splits: list[tuple[Indices, Indices]] = []
        if problem.validation is not None:
            self.validated = problem.validation.rows
        else:
            self._split(measured, rng)

    def _targets(self, y: Array) -> Array:
        return scaled_targets(y, self.units)

    def _usable(self, count: int, most: float, rng: np.random.Generator) -> Indices:
        rows = np.arange(count)
        if self.weights is not None:
            rows = rows[self.weights[:count] > 1e-30]
        return rows[rng.random(len(rows)) < most / len(rows)] if len(rows) > most else rows

    def _fold_count(self, independent: int) -> int:
        rows = min(len(self.rows), independent * 20)
        return max(tuning.FOLDS, rows // tuning.MOST_VALIDATION_ROWS)

    def _split(self, measured: Measured, rng: np.random.Generator) -> None:
        rows = self.rows
        groups = measured.groups_of(rows)
        independent = len(rows) if groups is None else int(np.count_nonzero(np.bincount(groups)))
        count = self._fold_count(independent)
        strata = self.y[0, rows] if self.classifies else None
        numbers = fold_numbers(len(rows), count, rng, strata=strata, groups=groups)
        telling = min(independent, self._telling_rows())
        turns = math.ceil(tuning.ENOUGH_VALIDATION_ROWS * count / max(telling, 1))
        if not self.classifies:
            turns = min(turns, math.ceil(tuning.AMPLE_VALIDATION_ROWS * count / independent))
        turns = min(turns, tuning.FOLDS - (independent > tuning.FEW_ROWS))
        masks = [numbers == turn for turn in range(turns)]
        self.splits = [(rows[~held], rows[held]) for held in masks if 0 < held.sum() < len(rows)]
        self.validated = max(
            sum(len(held) for _, held in self.splits) * independent // len(rows), 1
        )

    def _telling_rows(self) -> float:
        """Return how many ordinary rows would say as much, where a few rows decide the loss."""
        y = self.y[:, self.rows]
        if self.classifies:
            return tuning.RARE_ROW_WORTH * float(len(self.rows) - np.bincount(y[0]).max())
        if not self.loss._is_quadratic:
            return len(self.rows)
        squares = ((y - y.mean(axis=1, keepdims=True)) / (np.ptp(y, axis=1)[:, None] + 1e-300)) ** 2
        return tuning.RARE_ROW_WORTH * float(squares.sum() ** 2 / ((squares**2).sum() + 1e-300))

    def sides(self, columns: TableColumns, workers: _core.Workers) -> Sides:
        """Return all the rows, and those to fit and to validate on for each split."""
        everything, pairs = self._blocks(columns)
        return Rows(everything, workers), [(Rows(a, workers), Rows(b, workers)) for a, b in pairs]

    def _blocks(self, columns: TableColumns) -> tuple[list[Block], list[tuple[list[Block], ...]]]:
        def blocks(rows: Indices) -> list[Block]:
            return columns.blocks(self.problem, rows, self.y, self.weights)

        pairs: list[tuple[list[Block], ...]]
        pairs = [(blocks(fitted), blocks(held)) for fitted, held in self.splits]
        if len(pairs) == 1:
            return pairs[0][0] + pairs[0][1], pairs
        everything, given = blocks(self.rows), self.problem.validation
        if given is not None:
            y, weights = self._targets(given.y), _around_one(given.sample_weight)
            pairs = [(everything, columns.blocks(given, np.arange(given.rows), y, weights))]
        return everything, pairs or [(everything, everything)]

    def targets(self, rows: Indices | None = None) -> tuple[Array, Floats | None]:
        """Return the targets and weights of some rows, or of all that count."""
        rows = self.rows if rows is None else rows
        return self.y[:, rows], None if self.weights is None else self.weights[rows]

    def problems(self) -> tuple[Problem, Problem]:
        """Return the problem, and the same on the rows that are validated on."""
        problem = self.problem
        if not self.splits:
            return problem, problem.validation or problem
        X, y, weights = problem._rows()
        rows = self._held_rows
        return problem, problem.on(X[rows], y[rows], None if weights is None else weights[rows])

    @property
    def _held_rows(self) -> Indices:
        return np.concatenate([held for _, held in self.splits]) if self.splits else self.rows

    @cached_property
    def _training_variances(self) -> Floats:
        return _variance(*self.targets())

    @cached_property
    def _variances(self) -> tuple[Floats, Floats]:
        """Of each target, on all the rows and on those that are validated on."""
        validation = self.targets(self._held_rows)
        if (given := self.problem.validation) is not None:
            validation = self._targets(given.y), given.sample_weight
        return self._training_variances, _variance(*validation)

    def solution(self, program: Program, training: Assessment, validation: Assessment) -> Solution:
        """Return a program with its fitness and scores, from sums over its rows."""
        fitnesses, scores = [], []
        for side, sums in enumerate((training, validation)):
            errors = sums.errors / sums.weight
            if self.classifies:
                fitnesses.append(float(errors[0]))
                scores.append(1 - fitnesses[-1])
                continue
            squared = float(np.mean(errors * self.units**2))
            fitnesses.append(squared if self.loss._is_quadratic else sums.mean_loss)
            scores.append(r_squared(errors, self._variances[side]))
        if not self.splits and self.problem.validation is None:  # too few rows to hold any out
            quality = Quality(scores[0], math.nan, math.nan)
        else:
            loss = validation.mean_loss if self.classifies else fitnesses[1]
            quality = Quality(scores[0], scores[1], loss)
        return Solution(program, fitnesses[0], fitnesses[1], quality=quality)


def scaled_targets(y: Array, units: Floats) -> Array:
    """Return outputs × rows: targets over their units, or the indices of classes."""
    return y[None] if y.ndim == 1 else (y / units).T


def _variance(y: Array, weights: Floats | None) -> Floats:
    centred = y - np.average(y, axis=1, weights=weights, keepdims=True)
    return np.average(centred**2, axis=1, weights=weights) * (np.ptp(y, axis=1) > 0)


def _around_one(weights: Floats | None) -> Floats | None:
    return None if weights is None else weights / weights[weights > 0].mean()
