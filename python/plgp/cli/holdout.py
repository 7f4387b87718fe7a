"""Sets rows aside, and scores a model on them beside a trivial baseline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from .._support.arrays import Mask
from .._support.splitting import copy_groups, held_out_rows

#: With fewer rows, none are held out.
FEWEST_ROWS = 10


def rows_to_test_on(
    X: Any, y: pd.Series, share: float, seed: int, by_class: bool, groups: Any = None
) -> Mask:
    """Choose that share of the rows at random, keeping copies and `groups` on one side."""
    if not share or len(y) < FEWEST_ROWS:
        return np.zeros(len(y), bool)
    values = y.factorize(sort=True)[0] if by_class else y.to_numpy(float)
    groups = copy_groups(X, values, groups)
    count = len(y) if groups is None else groups.max() + 1
    return held_out_rows(
        len(y),
        max(share, 2 / count),  # R² needs two rows
        np.random.default_rng(seed),
        strata=values if by_class else None,
        groups=groups,
    )


@dataclass(frozen=True)
class Assessment:
    """A model's scores on some rows.

    Attributes
    ----------
    scores : dict of str to (float, float)
        For each measure, the model's value and the baseline's. The first is the main one.
    baseline : str
        What the baseline always predicts.
    rows : int
        How many rows were scored.
    held_out : bool
        Whether the model had not seen them.
    """

    scores: dict[str, tuple[float, float]]
    baseline: str
    rows: int
    held_out: bool

    def headline(self) -> str:
        """Return the main score, in a few words."""
        measure, (score, _) = next(iter(self.scores.items()))
        return f"{'test' if self.held_out else 'training'} {measure} {_number(score)}"

    def lines(self) -> list[str]:
        """Return every score beside the baseline's."""
        kind, rows = ("Test", "held-out rows") if self.held_out else ("Training", "rows")
        first, *others = (
            f"{kind} {measure}: {_number(score)} (baseline {_number(trivial)})"
            for measure, (score, trivial) in self.scores.items()
        )
        basis = f"Scored on {self.rows:,} {rows}. The baseline always predicts {self.baseline}."
        return [first, *others, basis]


def _number(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 10 else f"{value:.5g}"


def assess(model: Any, X: Any, y: pd.Series, y_train: pd.Series, held_out: bool) -> Assessment:
    """Score a fitted estimator, and the constant that suits its training targets best."""
    actual, predicted = y.to_numpy(), model.predict(X)
    if is_classifier(model):
        commonest = y_train.mode().tolist()[0]
        accuracy = float(np.mean(predicted == actual)), float(np.mean(actual == commonest))
        baseline = f"the commonest class, {commonest!r}"
        return Assessment({"accuracy": accuracy}, baseline, len(y), held_out)
    unit = float(y_train.abs().max()) or 1  # so that squares stay within float64
    actual, predicted, known = actual / unit, predicted / unit, y_train.to_numpy() / unit
    share = {"quantile": model.quantile, "absolute": 0.5}.get(model.loss)
    constant = float(known.mean() if share is None else np.quantile(known, share))
    errors = actual - predicted, actual - constant
    scores = {}
    if share is not None:  # R² would judge it by a mean that it does not aim at
        measure, weight = (
            ("quantile loss", 1) if model.loss == "quantile" else ("absolute error", 2)
        )
        ours, trivial = (float(np.mean(each * (share - (each < 0)))) for each in errors)
        scores[measure] = weight * unit * ours, weight * unit * trivial
    if model.loss == "quantile":
        ours, trivial = (float(np.mean(each <= 0)) for each in errors)
        scores["share of targets under the prediction"] = ours, trivial
    else:
        ours, trivial = (float(np.mean(each**2)) for each in errors)
        variance = float(actual.var())
        r2, trivial_r2 = (1 - x / variance if variance else float(x == 0) for x in (ours, trivial))
        scores |= {"R²": (r2, trivial_r2), "RMS error": (unit * ours**0.5, unit * trivial**0.5)}
    what = {None: "mean", 0.5: "median"}.get(share, f"{share} quantile")
    return Assessment(scores, f"the {what}, {constant * unit:.5g}", len(y), held_out)
