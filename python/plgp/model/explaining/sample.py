"""Some training rows, which a fitted estimator keeps in memory to compute evidence when asked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats, Indices
from ...preparation.targets import Classes
from ...program import Program
from ..front import Candidate
from . import importances
from .evidence import Evidence, Scores
from .intervals import FEWEST_ERRORS, Bins, fit_spread
from .scores import Rows, Scorer, Yardsticks
from .terms import Terms

_IMPORTANCE_ROWS = 2000
#: The most columns that are tried as a cause of wider errors, first those that the model reads.
_WIDENING_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in random order.

    Attributes
    ----------
    folds : ndarray of int
        The split that held out each row, or -1 for a row that is not among the held-out ones.
    outputs : list of (Program, ndarray)
        For each program that has them, its outputs for the held-out rows, as it was without them.
    """

    scorer: Scorer
    rows: Rows
    folds: Indices
    outputs: list[tuple[Program, NDArray[Any]]]

    def evidence(self, terms: Terms, candidate: Candidate) -> Evidence:
        """Return what the rows say about a candidate, which has those terms."""
        model, first = terms.model, self.rows.take(np.arange(len(self.folds))[:_IMPORTANCE_ROWS])
        measured = importances.measure(terms, first.matrix, first.weights, len(first.y))
        outputs = next((outputs for own, outputs in self.outputs if own is candidate.program), None)
        if len(self._held.y) < FEWEST_ERRORS:
            return Evidence(measured)
        if outputs is None:
            is_scored = model.laws and candidate.validation_score is not None
            return Evidence(measured, self._of_formula(candidate) if is_scored else None)
        held, results = self._held, model.result.decode(outputs)
        scores = self.scorer.scores(held, results, self._validated)
        if isinstance(model.target, Classes):
            return Evidence(measured, scores)
        order = sorted(
            range(len(model.inputs.columns)), key=lambda at: at not in model.columns_read
        )
        bins = list(map(self._bins, order[:_WIDENING_COLUMNS]))
        spreads = tuple(fit_spread(*pair, bins) for pair in zip(results.T, held.y.T, strict=True))
        return Evidence(measured, scores, spreads)

    def _of_formula(self, candidate: Candidate) -> Scores | None:
        """Return the scores of a formula, which its search has validated in its own way."""
        measures = self.scorer.scores(
            self._held, self._validated.constant, self._validated
        ).measures
        if "R²" not in measures:
            return None
        return Scores(len(self._held.y), {"R²": (candidate.validation_score, *measures["R²"][1:])})

    @cached_property
    def _held(self) -> Rows:
        return self.rows.take(np.flatnonzero(self.folds >= 0))

    @cached_property
    def _binned(self) -> dict[int, Bins]:
        return {}

    def _bins(self, column: int) -> Bins:
        if column not in self._binned:
            values = self._held.matrix[:, column].astype(float)
            self._binned[column] = Bins.of(
                column, values, self.scorer.columns[column].kind == "category"
            )
        return self._binned[column]

    @cached_property
    def _validated(self) -> Yardsticks:
        """The yardsticks' predictions for the held-out rows, from the same splits."""
        folds = self.folds[self.folds >= 0]
        parts = [
            self.scorer.yardsticks(
                self.rows.take(np.flatnonzero(self.folds != fold)), self._held.matrix[folds == fold]
            )
            for fold in np.unique(folds)
        ]
        order = np.argsort(np.argsort(folds, kind="stable"))

        def joined(blocks: list[Any]) -> Floats:
            return np.concatenate(blocks)[order]

        linear = [part.linear for part in parts]
        is_known = all(one is not None for one in linear)
        return Yardsticks(joined(linear) if is_known else None, joined([p.constant for p in parts]))
