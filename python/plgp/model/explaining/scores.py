"""Scores a model's predictions, beside those of a linear model and of a constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats, Indices, Mask
from ..._support.blas import one_blas_thread
from ...evolution.search import r_squared
from ...preparation.columns import Column
from ...preparation.features import Calendar, Feature
from ...preparation.targets import Classes, Target
from .evidence import Scores, short
from .linear import Components, Logistic

_MOST_LEVELS = 32
#: A linear model is only a yardstick, so it is not fitted if rows × features × outputs pass this.
_MOST_LINEAR_WORK = 2 * 10**8
#: Accuracy hides a rare class, so it comes last if one class has more than this share of the rows.
_LOPSIDED = 0.9
_FEWEST_ROWS = 4
_SHRINKAGES, _CLASS_SHRINKAGES = np.geomspace(0.1, 1e4, 5), (100.0, 10.0, 1.0, 0.1)


class Rows(NamedTuple):
    """Columns as numbers, with the index of each row's class or with a column for each target."""

    matrix: NDArray[Any]
    y: NDArray[Any]
    weights: Floats | None = None

    def take(self, rows: Indices) -> "Rows":
        """Return some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Rows(self.matrix[rows], self.y[rows], weights)


class Yardsticks(NamedTuple):
    """What a linear model and a constant predict for some rows: targets, or each class's chance."""

    linear: Floats | None
    constant: Floats


@dataclass(frozen=True)
class Scorer:
    """Scores the predictions of a target. A regression aims at its mean, or at a `quantile`."""

    columns: Sequence[Column]
    target: Target
    quantile: float | None = None

    def yardsticks(
        self, training: Rows, matrix: NDArray[Any], features: Sequence[Feature]
    ) -> Yardsticks:
        """Fit a linear model and a constant to the training rows, and predict the matrix.

        The linear model gets the parts of the calendar that are among a model's `features`.
        """
        _, y, weights = training
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        design = _design(self.columns, features, training.matrix, matrix)
        outputs = len(self.target.names)
        seen, unseen, linear = design[: len(y)], design[len(y) :], None
        is_fitted = design.size * outputs <= _MOST_LINEAR_WORK and len(y) >= _FEWEST_ROWS
        with one_blas_thread(), np.errstate(all="ignore"):
            if isinstance(self.target, Classes):
                constant = np.bincount(y, weights, outputs) / weights.sum()
                linear = _logistic(Rows(seen, y, weights), unseen, outputs) if is_fitted else None
                return Yardsticks(linear, np.tile(constant, (len(matrix), 1)))
            unit = np.abs(y).max() or 1  # so that squares stay within float64
            if is_fitted:
                fitted, predicted = Components(seen, weights, unseen).ridge(y / unit, _SHRINKAGES)
                linear = unit * (predicted + self._centre(y / unit - fitted, weights))
            return Yardsticks(
                linear, np.tile(unit * self._centre(y / unit, weights), (len(matrix), 1))
            )

    def _centre(self, y: Floats, weights: Floats) -> Floats:
        if self.quantile is None:
            return np.average(y, axis=0, weights=weights)
        return np.quantile(y, self.quantile, axis=0, weights=weights, method="inverted_cdf")

    def scores(self, rows: Rows, results: Floats, others: Yardsticks | None) -> Scores:
        """Return each measure of the results of `Model.run`, and of the yardsticks."""
        measure = partial(_number_measures, quantile=self.quantile)
        if isinstance(self.target, Classes):
            measure, results = partial(_class_measures), self.target.probabilities(results)
        own, *rivals = (
            {} if guesses is None else measure(rows.y, guesses, rows.weights)
            for guesses in (results, *(others or (None, None)))
        )
        if "AUC" in rivals[1]:
            rivals[1]["AUC"] = 0.5  # it differs a little between folds, which ranks nothing

        def kept(measures: dict[str, float], name: str) -> float | None:
            return short(measures[name], 7) if np.isfinite(measures.get(name, np.nan)) else None

        linear, constant = rivals
        found = {name: (kept(own, name), kept(linear, name), kept(constant, name)) for name in own}
        return Scores(len(rows.y), found)


def _logistic(training: Rows, design: Floats, classes: int) -> Floats:
    """Return the chances by logistic regression, whose shrinkage falls while held-out rows gain."""

    def regression(rows: Rows, others: Floats) -> Logistic:
        assert rows.weights is not None
        return Logistic(Components(rows.matrix, rows.weights, others), rows.y, classes)

    is_held = np.arange(len(training.y)) % 4 == 0
    fitted, held = (training.take(np.flatnonzero(side)) for side in (~is_held, is_held))
    model, least, best = regression(fitted, held.matrix), np.inf, 1.0
    for shrinkage in _CLASS_SHRINKAGES:
        if (loss := _log_loss(held.y, model.chances(shrinkage), held.weights)) > least:
            break
        least, best = loss, shrinkage
    return regression(training, design).chances(best)


def _log_loss(y: Indices, chances: Floats, weights: Floats | None) -> float:
    right = np.where(y < 0, 0, chances[np.arange(len(y)), y])
    return float(-np.average(np.log(right.clip(1e-15)), weights=weights))


@np.errstate(all="ignore")
def _design(
    columns: Sequence[Column],
    features: Sequence[Feature],
    training: NDArray[Any],
    others: NDArray[Any],
) -> Floats:
    """Return both sets of rows with numbers standardised, and common categories as indicators.

    Weekdays, months and hours count as categories.
    """
    matrix, count = np.concatenate([training, others], dtype=float), len(training)
    is_coded = np.array([column.kind == "category" for column in columns])
    is_missing, numbers = np.isnan(matrix), matrix[:, ~is_coded]
    parts = [is_missing[:, is_missing[:count].any(axis=0)]]
    numbers /= np.fmax.reduce(np.abs(numbers[:count]))
    seen = np.ma.masked_invalid(numbers[:count])
    numbers = numbers.clip(*(end.filled(0) for end in (seen.min(axis=0), seen.max(axis=0))))
    scaled = (numbers - seen.mean(axis=0).filled(0)) / seen.std(axis=0).filled(0)
    parts.append(np.nan_to_num(scaled, posinf=0, neginf=0))
    calendars = (one for one in features if isinstance(one, Calendar) and one.part != "day_of_year")
    dates = [np.floor(one(matrix[:, one.column])) for one in dict.fromkeys(calendars)]
    for values in (*matrix.T[is_coded], *dates):
        codes, counts = np.unique(values[:count][values[:count] >= 0], return_counts=True)
        parts.append(values[:, None] == codes[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    return np.hstack([*parts, np.ones((len(matrix), 1))])


def _area_under_roc(is_own: Mask, chances: Floats, weights: Floats | None) -> float:
    """Return how often a row of the class outranks another. scikit-learn's is too slow here."""
    ranks, counts = np.unique(chances, return_inverse=True)[1], 1.0 if weights is None else weights
    own, others = (np.bincount(ranks, counts * side) for side in (is_own, ~is_own))
    return float(own @ (others.cumsum() - others / 2) / (own.sum() * others.sum()))


def _class_measures(y: Indices, chances: Floats, weights: Floats | None) -> dict[str, float]:
    """A label that training did not have is -1. Of many classes, AUC is the mean of each one's."""
    present = [k for k in np.unique(y[y >= 0]).tolist() if (y != k).any()]
    present = present[-1:] if chances.shape[1] == 2 else present[:: 1 + len(present) // 30]
    areas = [_area_under_roc(y == k, chances[:, k], weights) for k in present]
    accuracy = {"accuracy": np.average(chances.argmax(axis=1) == y, weights=weights)}
    others = {"AUC": float(np.mean(areas))} if areas else {}
    others["log loss"] = _log_loss(y, chances, weights)
    is_lopsided = np.bincount(y + 1).max() > _LOPSIDED * len(y)
    return others | accuracy if is_lopsided else accuracy | others


@np.errstate(all="ignore")
def _number_measures(
    y: Floats, predicted: Floats, weights: Floats | None, quantile: float | None
) -> dict[str, float]:
    """Of several targets, there is only the mean of those measures that have no unit."""
    unit = np.maximum(np.abs(y).max(axis=0), 1e-300)  # so that squares stay within float64
    y, errors = y / unit, (y / unit - predicted / unit).clip(-1e100, 1e100)
    mean = partial(np.average, axis=0, weights=weights)
    variances = mean((y - mean(y)) ** 2) * (np.ptp(y, axis=0) > 0)
    with_unit = {"RMS error": np.sqrt(mean(errors**2)), "absolute error": mean(np.abs(errors))}
    plain = {"R²": r_squared(mean(errors**2), variances)}
    if quantile not in (None, 0.5):  # R² would judge it by a mean that it does not aim at
        with_unit = {"quantile loss": mean(errors * (quantile - (errors < 0)))}
        plain = {"share of targets under the prediction": float(mean(errors <= 0).mean())}
    sized = {name: float(unit[0] * own[0]) for name, own in with_unit.items() if len(unit) == 1}
    return plain | sized if quantile is None else dict(reversed(sized.items())) | plain
