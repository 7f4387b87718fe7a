"""Pictures of a regression on its data: the curve with its band, and the residuals."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._support.checks import check_probability
from ..model import laws
from ..preparation.targets import Classes
from .canvas import BLUE, GREY, dated, literal, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

_MOST_POINTS, _PLACES, _MOST_RIVALS = 2000, 300, 3
#: Positive values get a logarithmic axis if they span this ratio, and are not spread evenly.
_WIDE_RATIO = 100
_COVERAGE = 0.95
#: How dark a band is, without and with the noise of a new measurement.
_SHADES = {False: 0.25, True: 0.1}


def formula(
    model: PLGPEstimator,
    X: Any,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    coverage: float = _COVERAGE,
    output: str | None = None,
) -> Axes:
    """Draw a formula of one column through its points, with its bands and its rivals.

    The dark band is where the true curve lies, and the light one where a new measurement would.

    Parameters
    ----------
    model : PLGPRegressor
        One whose model is a formula that reads one column. For others, see `effect`.
    X, y
        Rows and their targets.
    ax : Axes, optional
        Where to draw.
    coverage : float
        The probability of each band.
    output : str, optional
        One of several targets. The default is the first.

    Returns
    -------
    Axes
    """
    check_probability("coverage", coverage)
    if (column := only_column(model)) is None:
        raise ValueError("this picture needs a formula of one column; plot.effect draws any model")
    front, whole = model._fitted_front(), model.model_
    matrix, actual, at = _points(model, X, y, output)
    x, heading = matrix[:, column], whole.inputs.columns[column]
    is_log = _is_wide(x) and heading.kind != "time"
    grid = np.repeat(matrix[:1], _PLACES, axis=0).astype(float)
    grid[:, column] = (np.geomspace if is_log else np.linspace)(np.nanmin(x), np.nanmax(x), _PLACES)
    ax = prepare(ax, "The formula on its data")
    x, places = (dated(ax, one) if heading.kind == "time" else one for one in (x, grid[:, column]))
    ax.plot(x, actual, "o", color="black", ms=3.5 if len(x) < 200 else 1.5, zorder=3, label="data")
    curve = whole.run(grid)[:, at]
    ax.plot(places, curve, color=BLUE, label="formula")
    if is_log:
        ax.set_xscale("log")
    ax.set(yscale="log" if _is_wide(actual) and curve.min() > 0 else "linear")
    ax.margins(y=0.1)
    ax.set_ylim(ax.get_ylim())  # bands and rivals must not squeeze the data
    for noise, alpha in _SHADES.items():
        low, high = laws.interval(whole, grid, coverage, noise)[:, at].T
        if whole.laws[at].noise != "none":
            label = f"{coverage:.0%} for {'new points' if noise else 'the curve'}"
            ax.fill_between(places, low, high, color=BLUE, alpha=alpha, linewidth=0, label=label)
    rivals = [(number, front.select(number).model) for number in front.rivals]
    rivals = [pair for pair in rivals if pair[1].columns_read <= {column}][:_MOST_RIVALS]
    for colour, (number, rival) in enumerate(rivals, 1):
        with warnings.catch_warnings(action="ignore"):  # of rows that the user never gave
            values = rival.run(grid)[:, at]
        ax.plot(places, values, "--", color=f"C{colour}", lw=1, label=f"rival {number}")
    ax.set(xlabel=literal(heading.name), ylabel=literal(whole.target.names[at], 30))
    ax.legend(frameon=False, fontsize=8)
    return ax


def residuals(
    model: PLGPEstimator, X: Any, y: ArrayLike, ax: Axes | None = None, *, output: str | None = None
) -> Axes:
    """Draw actual less predicted values: against a formula's one column, or else the prediction.

    The first has the formula's 95% bands, and is in percent if its noise is relative.

    Parameters
    ----------
    model : PLGPRegressor
        Fitted or loaded.
    X, y, ax, output
        As for `formula`.

    Returns
    -------
    Axes
    """
    matrix, actual, at = _points(model, X, y, output)
    whole, column = model.model_, only_column(model)
    predicted, name = whole.run(matrix)[:, at], literal(whole.target.names[at], 22)
    units, label = np.ones(len(actual)), "Actual − predicted"
    if whole.laws and whole.laws[at].noise == "relative" and predicted.all():
        units, label = np.abs(predicted) / 100, f"{label}, in %"
    ax = prepare(ax, "Residuals")
    x, along = predicted, f"Predicted {name}"
    if column is not None and whole.inputs.columns[column].kind != "time":
        x, along = matrix[:, column], literal(whole.inputs.columns[column].name)
    is_few = len(x) < 200
    ax.plot(
        x,
        (actual - predicted) / units,
        "o",
        color=BLUE,
        ms=4 if is_few else 2.5,
        mew=0,
        alpha=1 if is_few else 0.5,
    )
    ax.axhline(0, color=GREY, linewidth=1)
    if column is not None:
        order = np.argsort(x)
        for noise, alpha in _SHADES.items():
            ends = laws.interval(whole, matrix, _COVERAGE, noise)[:, at].T - predicted
            ax.fill_between(x[order], *(ends / units)[:, order], color=BLUE, alpha=alpha, lw=0)
    ax.set(xlabel=along, ylabel=label)
    if _is_wide(x):
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", nbins=4)
    return ax


def only_column(model: PLGPEstimator) -> int | None:
    """Return the position of the column that a formula reads, if it reads one of numbers."""
    whole = model.model_
    if not whole.laws or len(whole.columns_read) != 1:
        return None
    (column,) = whole.columns_read
    return None if whole.inputs.columns[column].kind == "category" else column


def _points(model: PLGPEstimator, X: Any, y: ArrayLike, output: str | None) -> tuple[Any, Any, int]:
    """Return a sample of the rows, the values of one target there, and its position."""
    if isinstance(model.model_.target, Classes):
        raise TypeError("this picture needs a regressor")
    rows = model._rows(X, y)
    matrix, actual, _ = rows.take(np.random.default_rng(0).permutation(len(rows.y))[:_MOST_POINTS])
    at = int(model._explained().outputs(actual[:1], output)[0])
    return matrix, actual[:, at], at


def _is_wide(values: Any) -> bool:
    known = values[~np.isnan(values)]
    is_wide = len(known) and 0 < _WIDE_RATIO * known.min() < known.max()
    return bool(is_wide and np.median(known) < known.max() / 8)
