"""Splits a problem's rows into those to fit and those to validate on, and scales them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ... import _core
from ..._support.arrays import Floats, Indices
from ...evolution.search import Solution
from ...problem import Classification, Problem
from ...program import Program
from ...program.instructions import LARGEST
from .formulas.fit import Fit, Sum
from .formulas.polish import Formula
from .formulas.rows import Rows
from .formulas.terms import weighted_program

#: More rows than these would cost more time than they could repay in so small a model.
_MOST_ROWS = 120_000
_MOST_CELLS = 40_000_000
_MOST_VALIDATION_ROWS = 12_000
_MOST_FORMULA_ROWS = 2_000


class Holdout:
    """A problem's rows, as the search uses them.

    Attributes
    ----------
    fitting, validation : Rows
        Standardised features and targets.
    """

    def __init__(
        self,
        problem: Problem,
        initial: Program | None,
        most_rows: float,
        rng: np.random.Generator,
        workers: _core.Workers,
    ) -> None:
        self.problem, self.workers = problem, workers
        self.classifies = isinstance(problem, Classification)
        weights = problem.sample_weight
        usable = np.arange(problem.rows) if weights is None else np.flatnonzero(weights > 1e-30)
        most = min(most_rows, _MOST_ROWS, _MOST_CELLS / (problem.features + problem.outputs))
        self.order = self._mixed(usable, rng)[: int(max(most, 2000, 10 * problem.outputs))]
        self._measure(self.order[:4096], initial)
        count = 0 if len(self.order) < 10 else min(len(self.order) // 5, _MOST_VALIDATION_ROWS)
        self.holds_out = problem.validation is None and count > 0
        self.fitted = self.order[: len(self.order) - count * self.holds_out]
        self._judged = problem, self.order[-count:]
        if problem.validation is not None:
            self._judged = problem.validation, np.arange(problem.validation.rows)
        self.fitting = self._scaled(problem, self.fitted)
        self.validation = self._scaled(*self._judged)

    def _mixed(self, rows: Indices, rng: np.random.Generator) -> Indices:
        """Shuffle so that every stretch has its share of each class, and the first rows all."""
        rows = rng.permutation(rows)
        if not self.classifies:
            return rows
        rows = rows[np.argsort(self.problem.y[rows].astype(np.uint16), kind="stable")]
        labels = self.problem.y[rows]
        counts = np.bincount(labels)
        ranks = np.arange(len(rows)) - (counts.cumsum() - counts)[labels]
        return rows[np.argsort(ranks / counts[labels], kind="stable")]

    def _measure(self, rows: Indices, initial: Program | None) -> None:
        X = self.problem.X[np.sort(rows)].astype(float)
        # Outliers must not squeeze the other values together, unless only they vary.
        calm = np.clip(X, *np.quantile(X, [0.002, 0.998], axis=0, method="nearest"))
        deviations = np.where(calm.std(axis=0) > 0, calm.std(axis=0), X.std(axis=0))
        self.shifts = calm.mean(axis=0).astype(np.float32)
        self.scales = (1 / np.where(deviations > 1e-37, deviations, 1)).astype(np.float32)
        for index, (shift, scale) in initial.scaling.items() if initial else ():
            if index < len(self.shifts):
                self.shifts[index], self.scales[index] = shift, scale
        self.target_shifts, self.target_scales = np.zeros(1), np.ones(1)
        if not self.classifies:
            y = self.problem.y[self.order].astype(float)
            self.target_shifts = y.mean(axis=0)
            self.target_scales = np.where(y.std(axis=0) > 0, y.std(axis=0), 1)

    @staticmethod
    def _weights(problem: Problem, rows: Indices) -> Floats:
        return np.ones(len(rows)) if problem.sample_weight is None else problem.sample_weight[rows]

    def _rows(self, problem: Problem, rows: Indices, dtype: Any) -> Rows:
        weights = self._weights(problem, rows)
        loss: Any = "softmax" if self.classifies else problem.loss
        y = problem.y[rows] if self.classifies else problem.y[rows].T.astype(float)
        weights = (weights / weights.mean()).astype(dtype)
        return Rows(problem.X[rows], y, weights, loss, problem.outputs, self.workers)

    @np.errstate(over="ignore")
    def _scaled(self, problem: Problem, indices: Indices) -> Rows:
        rows = self._rows(problem, indices, np.float32)
        X, y = rows.X, rows.y
        X -= self.shifts
        X *= self.scales
        np.clip(X, -LARGEST, LARGEST, out=X)
        if not self.classifies:
            y = (y - self.target_shifts[:, None]) / self.target_scales[:, None]
            y = np.clip(y, -1e12, 1e12).astype(np.float32, order="C")
        return replace(rows, y=y)

    def everything(self) -> Rows:
        """Return the standardised training rows, the held-out ones included."""
        return self._scaled(self.problem, self.order)

    def unscaled(self, rows: Indices) -> Rows:
        """Return the first of some training rows as they are, for formulas."""
        return replace(self._rows(self.problem, rows[:_MOST_FORMULA_ROWS], float), loss="squared")

    def program(self, fit: Sum) -> Program:
        """Return the program of a fit to standardised rows."""
        weights = fit.plain_weights() * self.target_scales
        weights[0] += self.target_shifts
        if self.classifies:  # softmax ignores a common shift, so one weight of each term can be 0
            smallest = np.abs(weights).argmin(axis=1) * (weights.shape[1] > 2)
            weights -= weights[np.arange(len(weights)), smallest, None]
        scaling = dict(enumerate(zip(self.shifts.tolist(), self.scales.tolist(), strict=True)))
        return weighted_program(fit.terms, weights, fit.summary[1:, :2], scaling)

    def fitness(self, fit: Fit) -> float:
        """Return the problem's own loss, for a fit to standardised rows."""
        scores = fit.scores()
        if self.classifies:
            losses = scores.argmax(axis=0) != fit.rows.y
        else:
            errors = np.abs(scores - fit.rows.y) * self.target_scales[:, None]
            losses = (errors ** (2 if fit.rows.loss == "squared" else 1)).mean(axis=0)
        return float(np.average(losses, weights=fit.rows.weights))

    @cached_property
    def _all_unscaled(self) -> Rows:
        return self._rows(self.problem, self.order, float)

    @cached_property
    def _formula_problems(self) -> list[Problem]:
        parts = (self.problem, self.fitted[:_MOST_FORMULA_ROWS]), self._judged
        return [
            problem.on(problem.X[rows], problem.y[rows], self._weights(problem, rows))
            for problem, rows in parts
        ]

    def formula_solution(self, formula: Formula) -> Solution:
        """Return a formula's program, and the problem's own loss for it."""
        ranges = None if formula.extrapolates else self._all_unscaled.run(formula.terms)[1][:, :2]
        program = weighted_program(formula.terms, formula.weights[:, None], ranges, {})
        fitting, validation = (float(rows.fitness(program)[0]) for rows in self._formula_problems)
        return Solution(program, fitting, validation, formula.extrapolates)
