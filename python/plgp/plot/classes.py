"""Pictures of how well a classifier's probabilities rank rows, and whether they can be believed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn import metrics

from .._support.arrays import Floats, Indices, Mask
from ..preparation.targets import Classes
from .canvas import BLUE, GREY, literal, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

_MOST_CURVES, _MOST_POINTS = 5, 500
_MOST_BINS, _ROWS_PER_BIN = 10, 30
_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}


def roc(model: PLGPEstimator, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the share of a class that is found against the share of the rest taken for it.

    Of two classes it shows the rarer, and of more the five that are told apart worst.

    Parameters
    ----------
    model : PLGPClassifier
        Fitted or loaded.
    X, y
        Rows and their labels, best some that the model has not seen.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
    """
    classes = _against_the_rest(model, X, y)
    ax = prepare(ax, "ROC curve")
    for name, is_own, chances in classes:
        false, true, _ = metrics.roc_curve(is_own, chances)
        ax.plot(*_thinned(false, true), label=f"{name}: AUC {metrics.auc(false, true):.3f}")
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    return _with_legend(ax, len(classes), "lower right")


def precision_recall(model: PLGPEstimator, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the share of the rows taken for a class that belong to it, against the share found.

    Parameters
    ----------
    model, X, y, ax
        As for `roc`, which shows the same classes.

    Returns
    -------
    Axes
    """
    classes = _against_the_rest(model, X, y)
    ax = prepare(ax, "Precision against recall")
    for name, is_own, chances in classes:
        precision, recall, _ = metrics.precision_recall_curve(is_own, chances)
        label = f"{name}: average {metrics.average_precision_score(is_own, chances):.3f}"
        # The last point is a convention, and stands for no threshold.
        ax.plot(*_thinned(recall[:-1], precision[:-1]), drawstyle="steps-post", label=label)
    if len(classes) == 1:
        ax.axhline(classes[0][1].mean(), **_GUIDE)
    ax.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.03), xlim=(-0.03, 1.03))
    return _with_legend(ax, len(classes), "best")


def calibration(model: PLGPEstimator, X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw how often a class occurs against the probability that it was given, with 95% intervals.

    Of two classes it shows the rarer, and of more each row's predicted one.

    Parameters
    ----------
    model, X, y, ax
        As for `roc`.

    Returns
    -------
    Axes
    """
    target, actual, chances = _probabilities(model, X, y)
    is_pair = len(target.names) == 2
    shown = np.full(len(actual), _rarer(actual)) if is_pair else chances.argmax(axis=1)
    given, occurs = chances[np.arange(len(actual)), shown], actual == shown
    count = np.clip(len(given) // _ROWS_PER_BIN, 1, _MOST_BINS)
    bins = np.unique(np.quantile(given, np.arange(count) / count)).searchsorted(given, "right")
    points = []
    for rows in (bins == number for number in np.unique(bins)):
        ends = binomtest(int(occurs[rows].sum()), int(rows.sum())).proportion_ci(method="wilson")
        points.append((given[rows].mean(), occurs[rows].mean(), *ends))
    predicted, observed, low, high = np.transpose(points)
    ax = prepare(ax, "Calibration")
    ax.plot(predicted, observed, "o", color=BLUE, ms=5)
    ax.vlines(predicted, low, high, BLUE, alpha=0.5)
    ends = min(predicted.min(), low.min()), max(predicted.max(), high.max())
    ax.plot(ends, ends, **_GUIDE)
    name = literal(target.names[shown[0]], 18) if is_pair else "the predicted class"
    ax.set(xlabel=f"Probability given to {name}", ylabel="Share of rows that are that class")
    return ax


def _probabilities(model: PLGPEstimator, X: Any, y: ArrayLike) -> tuple[Classes, Indices, Floats]:
    target = model.model_.target
    if not isinstance(target, Classes):
        raise TypeError("this picture needs a classifier")
    rows = model._rows(X, y)
    return target, rows.y, target.probabilities(model.model_.run(rows.matrix))


def _rarer(actual: Indices) -> int:
    return int((actual == 1).sum() <= (actual == 0).sum())


def _against_the_rest(model: PLGPEstimator, X: Any, y: ArrayLike) -> list[tuple[str, Mask, Floats]]:
    """Return the name of each class to draw, which rows have it, and the chance each was given."""
    target, actual, chances = _probabilities(model, X, y)
    if not len(present := np.unique(actual[actual >= 0])) > 1:
        raise ValueError("this picture needs rows of at least two of the model's classes")
    means = [chances[actual == k, k].mean() for k in present]
    hardest = np.sort(present[np.argsort(means, kind="stable")[:_MOST_CURVES]])
    shown = [_rarer(actual)] if len(target.names) == 2 else hardest
    return [(literal(target.names[k], 16), actual == k, chances[:, k]) for k in shown]


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
    return x[kept], y[kept]


def _with_legend(ax: Axes, count: int, place: Any) -> Axes:
    lines = ax.lines[:count]  # by hand, since matplotlib hides a label that starts with _
    ax.legend(
        lines, [str(line.get_label()) for line in lines], loc=place, fontsize=9, frameon=False
    )
    return ax
