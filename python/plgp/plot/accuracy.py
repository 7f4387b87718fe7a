"""Pictures of predictions against the truth."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import ConfusionMatrixDisplay, PredictionErrorDisplay

from .._support.extras import require
from .canvas import GREY, literal, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators import PLGPClassifier, PLGPRegressor

_MOST_POINTS = 5000
_MOST_CLASSES = 30


def predictions(
    model: PLGPClassifier | PLGPRegressor, X: Any, y: ArrayLike, ax: Axes | None = None
) -> Axes:
    """Draw a classifier's confusion matrix, or a regressor's predictions against actual values.

    Of more than 30 classes, the rarest are merged. Of more than 5,000 points, a sample is drawn.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted or loaded.
    X, y
        Rows and their targets, best some that the model has not seen.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
    """
    predicted, actual = model.predict(X), np.asarray(y)
    if actual.size != predicted.size:
        raise ValueError(f"y has the shape {actual.shape}, but predictions have {predicted.shape}")
    if hasattr(model, "classes_"):
        return _confusion(actual.ravel(), predicted, ax)
    names, rows = model.model_.target.names, len(predicted)
    return _scatter(actual.astype(float).reshape(rows, -1), predicted.reshape(rows, -1), names, ax)


def _scatter(
    actual: NDArray[Any], predicted: NDArray[Any], names: list[str], ax: Axes | None
) -> Axes:
    ax = prepare(ax, "Predicted against actual")
    rows = np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS]
    dots = {"s": 18 if len(rows) < 500 else 7, "alpha": 0.6, "linewidths": 0}
    for at in range(len(names)):  # swapped, so that the actual values run along the bottom
        PredictionErrorDisplay(y_true=predicted[rows, at], y_pred=actual[rows, at]).plot(
            ax,
            kind="actual_vs_predicted",
            scatter_kwargs=dots | {"color": f"C{at}"},
            line_kwargs={"color": GREY, "linewidth": 1},
        )
    for axis in ax.xaxis, ax.yaxis:  # round ticks, over every target
        axis.set_major_locator(require("matplotlib.ticker", "plot").MaxNLocator(4))
    name = f" {literal(names[0])}" if len(names) == 1 else ""
    sample = f" ({len(rows):,} of {len(actual):,} rows)" if len(rows) < len(actual) else ""
    ax.set(xlabel=f"Actual{name}{sample}", ylabel=f"Predicted{name}")
    if len(names) > 1:
        ax.legend(ax.collections, list(map(literal, names)), frameon=False)
    return ax


def _confusion(actual: NDArray[Any], predicted: NDArray[Any], ax: Axes | None) -> Axes:
    labels = pd.Series(np.concatenate([actual, predicted]), dtype=object)
    others = []
    if (count := labels.nunique()) > _MOST_CLASSES:
        labels = labels.where(labels.isin(labels.value_counts().index[: _MOST_CLASSES - 1]))
        others = [f"{count - labels.nunique():,} others"]
    codes, classes = pd.factorize(labels, sort=True)  # the others get -1, and so come last
    names = [literal(label, 16) for label in classes] + others
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, tuple(np.split(codes, 2)), 1)
    ax = prepare(ax, "Confusion matrix")
    ConfusionMatrixDisplay(counts, display_labels=names).plot(
        ax=ax,
        cmap="Blues",
        colorbar=False,
        values_format="d",
        xticks_rotation=90 if len(names) * max(map(len, names)) > 40 else 0,
        text_kw={"fontsize": min(10, 120 / len(names))},
    )
    ax.tick_params(labelsize=min(10, 200 / len(names)))
    return ax
