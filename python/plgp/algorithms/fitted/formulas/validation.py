"""Scores formulas on the rows that table models are scored on."""

from collections.abc import Sequence

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices
from ....evolution.search import Solution
from ....program import Program
from ..folds import Folds
from ..solver.rows import Assessment
from . import tuning
from .estimation import refit
from .expression import Sum
from .table import NumericTable


class Validator:
    """Holds the rows of each fold."""

    def __init__(self, table: NumericTable, folds: Folds) -> None:
        self.table, self.folds = table, folds
        self.held = [(held, table.features_of(held)) for _, held in folds.splits]

    def solution(self, program: Program, formulas: Sequence[tuple[Sum, str]]) -> Solution:
        """Return a program with its scores. Each fold refits the constants of any `formulas`."""
        table, folds = self.table, self.folds
        training = self._assess(program(table.features), table.rows)
        sums = []
        for held, features in self.held:
            predictions = program(features)
            for target, (formula, noise) in enumerate(formulas):
                self._predict_unseen(formula, noise, target, held, predictions[:, target])
            sums.append(self._assess(predictions, held))
        if (given := folds.problem.validation) is not None:
            y = given.y.astype(np.float64)
            sums = [self._sums(program(given.X), y, given.sample_weight)]
        return folds.solution(program, training, sum(sums[1:], sums[0]) if sums else training)

    def _predict_unseen(
        self, formula: Sum, noise: str, target: int, held: Indices, predictions: Floats
    ) -> None:
        """Overwrite held-out rows' predictions with those of constants that never saw them."""
        rows, data = self.table.rows, self.table.everything[target]
        is_held = np.isin(rows, held, assume_unique=True)
        if is_held.all() or not is_held.any():
            return
        fitted = refit(formula, noise, data, tuning.FOLD_STEPS, np.flatnonzero(~is_held)).formula
        values = _core.formulas.values(fitted, data.X[is_held])
        places = np.searchsorted(held, rows[is_held])
        # Where those constants leave the formula undefined, it has predicted nothing.
        predictions[places] = np.where(np.isfinite(values), values, data.y.mean())

    def _assess(self, predictions: Floats, rows: Indices) -> Assessment:
        measured, weights = self.table.measured, self.folds.weights
        encoded = measured.encoded(predictions)
        return self._sums(encoded, measured.y[rows], None if weights is None else weights[rows])

    def _sums(self, predictions: Floats, y: Floats, weights: Floats | None) -> Assessment:
        units, loss = self.folds.units, self.folds.loss
        weights = np.ones(len(y)) if weights is None else weights
        predictions, y = (predictions / units).T, (y / units).T
        scores = np.log(predictions.clip(1e-300)) if loss.link == "log" else predictions
        total = float(loss.value(y, scores).sum(axis=0) @ weights)
        return Assessment(float(weights.sum()), total, (predictions - y) ** 2 @ weights)
