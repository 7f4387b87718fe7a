"""Some training rows, which a fitted estimator keeps in memory to compute evidence when asked."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats, Indices
from ...preparation.features import Feature
from ...preparation.targets import Classes
from ...program import Program
from ..front import Candidate
from ..model import Model
from . import importances
from .evidence import Evidence, Scores, Spread
from .intervals import FEWEST_ERRORS, Bins, fit_spread
from .scores import Rows, Scorer, Yardsticks
from .terms import Terms

_IMPORTANCE_ROWS = 2000
#: The most columns that are tried as a cause of wider errors, first those that the model reads.
_WIDENING_COLUMNS = 200
#: With so many rows, a formula's few constants leave its residuals like errors on new rows.
_RESIDUALS, _RESIDUALS_PER_CONSTANT = 200, 40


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
    _binned: dict[bool, dict[int, Bins]] = field(default_factory=dict)
    _yardsticks: dict[tuple[Feature, ...], Yardsticks] = field(default_factory=dict)

    def evidence(self, terms: Terms, candidate: Candidate) -> Evidence:
        """Return what the rows say about a candidate, which has those terms."""
        model, first = terms.model, self.rows.take(np.arange(len(self.folds))[:_IMPORTANCE_ROWS])
        measured = importances.measure(terms, first.matrix, first.weights, len(first.y))
        outputs = next((outputs for own, outputs in self.outputs if own is candidate.program), None)
        if model.laws:
            return Evidence(
                measured, self._scores_of_formula(model, candidate), self._residuals(model)
            )
        if outputs is None or len(outputs) < FEWEST_ERRORS:
            return Evidence(measured)
        held, results = self._held, model.result.decode(outputs)
        scores = self.scorer.scores(held, results, self._validated(model))
        if isinstance(model.target, Classes):
            return Evidence(measured, scores)
        bins = self._bins(model, held)
        spreads = tuple(fit_spread(*pair, bins) for pair in zip(results.T, held.y.T, strict=True))
        return Evidence(measured, scores, spreads)

    def _scores_of_formula(self, model: Model, candidate: Candidate) -> Scores | None:
        """Return the score that its own search validated, beside the yardsticks'."""
        held = self._held
        if candidate.validation_score is None or len(held.y) < FEWEST_ERRORS:
            return None
        yardsticks = self._validated(model)
        others = self.scorer.scores(held, yardsticks.constant, yardsticks).measures
        if "R²" not in others:
            return None
        return Scores(len(held.y), {"R²": (candidate.validation_score, *others["R²"][1:])})

    def _residuals(self, model: Model) -> tuple[Spread, ...]:
        """Return the spreads of a formula's residuals, if they say more than its noise model."""
        rows, laws = self.rows, model.laws
        needed = max(_RESIDUALS, _RESIDUALS_PER_CONSTANT * max(len(law.constants) for law in laws))
        if len(rows.y) < needed or any(law.noise in ("none", "given") for law in laws):
            return ()
        bins, results = self._bins(model, rows), model.run(rows.matrix)
        return tuple(
            fit_spread(predicted, actual, bins, law.noise_levels(predicted))
            for law, predicted, actual in zip(laws, results.T, rows.y.T, strict=True)
        )

    @cached_property
    def _held(self) -> Rows:
        return self.rows.take(np.flatnonzero(self.folds >= 0))

    def _bins(self, model: Model, rows: Rows) -> list[Bins]:
        """Return the bins of the held-out rows, or of all, in the columns that may widen errors."""
        columns, known = model.inputs.columns, self._binned.setdefault(rows is self.rows, {})
        tried = sorted(range(len(columns)), key=lambda at: at not in model.columns_read)
        for at in set(tried[:_WIDENING_COLUMNS]) - known.keys():
            known[at] = Bins.of(
                at, rows.matrix[:, at].astype(float), columns[at].kind == "category"
            )
        return [known[at] for at in tried[:_WIDENING_COLUMNS]]

    def _validated(self, model: Model) -> Yardsticks:
        """Return the yardsticks' predictions for the held-out rows, from the same splits."""
        features = model.inputs.features
        if features not in self._yardsticks:
            self._yardsticks[features] = self._validate(features)
        return self._yardsticks[features]

    def _validate(self, features: tuple[Feature, ...]) -> Yardsticks:
        folds = self.folds[self.folds >= 0]
        parts = [
            self.scorer.yardsticks(
                self.rows.take(np.flatnonzero(self.folds != fold)),
                self._held.matrix[folds == fold],
                features,
            )
            for fold in np.unique(folds)
        ]
        order = np.argsort(np.argsort(folds, kind="stable"))

        def joined(blocks: list[Any]) -> Floats:
            return np.concatenate(blocks)[order]

        linear = [part.linear for part in parts]
        is_known = all(one is not None for one in linear)
        return Yardsticks(joined(linear) if is_known else None, joined([p.constant for p in parts]))
