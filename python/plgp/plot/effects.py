"""Pictures of what columns do to a model's predictions, in the user's units."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.arrays import Floats
from .._support.checks import check_choice
from .._support.extras import require
from ..model.explaining.axes import date_text, topic_of
from ..model.explaining.link import extra_digits, figure, percentage
from ..preparation.features import Calendar
from . import dependence
from .canvas import BLUE, GREY, dated, effect_axis, effect_label, literal, prepare
from .dependence import Scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

_MOST_BARS = _MOST_CATEGORIES = 12
_MOST_CURVES = 4
_PLACES, _CELLS = 40, 20
_BARS, _MOST_THIN_BARS = 25, 80
_BAND = 0.1, 0.9


def importances(model: PLGPEstimator, ax: Axes | None = None) -> Axes:
    """Draw the leading columns' shares of the variation, as `feature_importances_` has them.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted or loaded.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
    """
    shares, columns = model.feature_importances_, model.model_.inputs.columns
    read = np.count_nonzero(shares)
    order = np.argsort(-shares, kind="stable")[: min(read, _MOST_BARS)]
    ax = prepare(ax, "Which columns matter")
    bars = ax.barh(range(len(order)), shares[order], color=BLUE)
    ax.bar_label(bars, list(map(percentage, shares[order])), padding=3, fontsize=9)
    ax.set_yticks(range(len(order)), [literal(columns[at].name, 24) for at in order], fontsize=9)
    shown = f" ({len(order)} of {read:,})" if len(order) < read else ""
    ax.set(xlabel=f"Share of the variation{shown}", xticks=[], xlim=(0, 1.2 * shares.max() or 1))
    ax.set_ylim(max(len(order), 5) - 0.4, -0.6)
    ax.spines["bottom"].set_visible(False)
    return ax


def effect(
    model: PLGPEstimator,
    X: Any,
    column: str | int,
    ax: Axes | None = None,
    *,
    output: Any = None,
    part: str | None = None,
) -> Axes:
    """Draw how predictions change with one column, over the spread of its values.

    Each of some rows gets each value in turn. The line is their mean change, and the band holds
    four fifths of them: it is wide where the effect depends on other columns.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted or loaded.
    X : DataFrame or array-like
        Typical rows.
    column : str or int
        Its name or position.
    ax : Axes, optional
        Where to draw.
    output : str or label, optional
        One of several targets or classes. The default is the first target, or the four classes that
        change most.
    part : "weekday", "season" or "hour", optional
        For a column of times, a part of the date that the model reads, instead of its trend.

    Returns
    -------
    Axes
    """
    explanation, position = model._explained(), dependence.position_of(model, column)
    link, heading = explanation.terms.link, explanation.model.inputs.columns[position]
    matrix = dependence.some_rows(model, X)
    whole, values = explanation.model, matrix[:, position].astype(float)
    if part is not None:
        check_choice(
            f"the part of {heading.name!r}", part, list(filter(None, parts_of(model, position)))
        )
    aspect = part or next(iter(parts_of(model, position)), "")
    if heading.kind == "category":
        scan = dependence.scan_categories(values, heading.categories, _MOST_CATEGORIES)
    elif aspect:
        read = [one for one in whole.features.values() if topic_of(one) == (position, aspect)]
        scan, values = dependence.scan_aspect(values, [f for f in read if isinstance(f, Calendar)])
    else:
        scan = dependence.scan_numbers(values, _PLACES, is_dense=True)
    if any(parts_of(model, position)):  # the other aspects of each row's date stay as they are
        whole, position = dependence.with_own_column(whole, (position, aspect)), matrix.shape[1]
    moves = dependence.changes(whole, matrix, position, scan)
    moves, if_missing = moves[:, :-1], moves[:, -1].mean(axis=0)
    outputs = _outputs(model, moves.mean(axis=0), output)
    name = literal(heading.name, 28)
    ax = prepare(ax, f"{name}: {aspect or 'trend'}" if heading.kind == "time" else name)
    colours = [f"C{at}" for at in outputs] if outputs[1:] else [BLUE]  # a class keeps its colour
    ax.set_prop_cycle(color=list(map(require("matplotlib.colors", "plot").to_hex, colours)))
    if scan.labels:
        _draw_levels(ax, scan, moves[:, :, outputs], is_ranked=not aspect)
    else:
        if gaps := np.isnan(values).mean():
            for at, colour in zip(outputs, colours, strict=True):
                ax.axhline(if_missing[at], color=colour, linestyle=":")
        _draw_curves(ax, scan, moves[:, :, outputs], values, heading.kind == "time" and not aspect)
        name = {"season": "Day of the year", "hour": "Hour"}.get(aspect, name)
        unit = ", in seconds" * (heading.kind == "duration")
        ax.set_xlabel(name + unit + f" (dotted: the {percentage(gaps)} missing)" * bool(gaps))
    if len(outputs) > 1:
        names = [literal(link.names[at], 12) for at in outputs]
        ax.legend(ax.lines[-len(names) :], names, fontsize=8, ncols=2, framealpha=0.7)
    (ax.axvline if scan.labels else ax.axhline)(0, color=GREY, linewidth=0.8, zorder=0)
    axis = ax.xaxis if scan.labels else ax.yaxis
    effect_axis(axis, link)
    axis.set_label_text(effect_label(link, outputs[0] if len(outputs) == 1 else None))
    return ax


def parts_of(model: PLGPEstimator, position: int) -> list[str]:
    """Return the aspects of a column that the model reads. Its own value is "", and comes first."""
    topics = map(topic_of, model.model_.features.values())
    return sorted({aspect for column, aspect in topics if column == position})


def _outputs(model: PLGPEstimator, moves: Floats, output: Any) -> list[int]:
    """Return the sums to draw, the one that moves most first."""
    explanation = model._explained()
    if output is not None or explanation.terms.link.kind != "score":
        return explanation.outputs(moves[:1], output).tolist()
    return np.argsort(-np.ptp(moves, axis=0), kind="stable")[:_MOST_CURVES].tolist()


def _draw_levels(ax: Axes, scan: Scan, moves: Floats, is_ranked: bool) -> None:
    means, rows = moves.mean(axis=0), np.arange(len(scan.places))
    order = np.argsort(-means[:, 0], kind="stable") if is_ranked else rows
    ax.plot(means[order], rows, "o", ms=5)
    if means.shape[1] == 1:
        low, high = np.quantile(moves[:, order, 0], _BAND, axis=0)
        ax.hlines(rows, low, high, BLUE, alpha=0.25, lw=5)
    labels = [f"{literal(scan.labels[at], 18)} ({percentage(scan.shares[at])})" for at in order]
    ax.set_yticks(rows, labels, fontsize=8)
    ax.set_ylim(len(rows) - 0.4, -0.6)


def _draw_curves(ax: Axes, scan: Scan, moves: Floats, values: Floats, is_time: bool) -> None:
    x, means = scan.places, moves.mean(axis=0)
    marker = "o" if len(x) <= _MOST_CATEGORIES else ""
    places = dated(ax, x) if is_time else x
    ax.plot(places, means, marker=marker, ms=4)
    if means.shape[1] == 1:
        band = np.quantile(moves[:, :, 0], _BAND, axis=0)
        ax.fill_between(places, *band, color=BLUE, alpha=0.15, linewidth=0)
    # The spread of the data stands on the bottom, in a strip of its own.
    distinct, heights = np.unique(values[(x[0] <= values) & (values <= x[-1])], return_counts=True)
    centres, width = distinct, np.diff(distinct).min(initial=np.ptp(x) / _BARS or 1)
    if len(distinct) > _MOST_THIN_BARS or np.ptp(x) > _MOST_THIN_BARS * width:
        heights, edges = np.histogram(distinct, _BARS, weights=heights)
        centres, width = edges[:-1] / 2 + edges[1:] / 2, edges[1] - edges[0]
    ends = (centres[:, None] + np.array([-0.45, -0.45, 0.45, 0.45]) * width).ravel()
    tops = (heights[:, None] * [0, 1, 1, 0]).ravel() * 0.13 / heights.max(initial=1)
    ends, strip = dated(ax, ends) if is_time else ends, ax.get_xaxis_transform()
    low, high = ax.get_ylim()
    ax.fill_between(ends, tops, transform=strip, color=GREY, alpha=0.5, linewidth=0)
    ax.set_ylim(low - 0.15 * (high - low), high)
    if not is_time:
        ax.locator_params(axis="x", nbins=5, integer=bool((x % 1 == 0).all()))
        ax.ticklabel_format(axis="x", useOffset=False)


def pair(
    model: PLGPEstimator,
    X: Any,
    first: str | int,
    second: str | int,
    ax: Axes | None = None,
    *,
    output: Any = None,
) -> Axes:
    """Draw a heat map of how predictions change with two columns together.

    A cell shows the mean change of some rows that are given its values. It is grey if none of `X`
    has such values.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted or loaded.
    X : DataFrame or array-like
        Typical rows.
    first, second : str or int
        The names or positions of the columns along the bottom and up the side.
    ax : Axes, optional
        Where to draw.
    output : str or label, optional
        One of several targets or classes. The default is the first target, or the class that
        changes most.

    Returns
    -------
    Axes
    """
    explanation, matrix = model._explained(), dependence.some_rows(model, X)
    positions = [dependence.position_of(model, column) for column in (first, second)]
    if positions[0] == positions[1]:
        raise ValueError("a pair needs two different columns")
    link, headings = explanation.terms.link, [model.model_.inputs.columns[at] for at in positions]
    across, up = scans = [
        dependence.scan_categories(values, heading.categories, 10)
        if heading.kind == "category"
        else dependence.scan_numbers(values, _CELLS)
        for heading, values in zip(headings, matrix.T[positions].astype(float), strict=True)
    ]
    grids = np.meshgrid(across.values, up.values)
    given = {at: grid.ravel() for at, grid in zip(positions, grids, strict=True)}
    means = dependence.responses(explanation.model, matrix, given).mean(axis=0)
    counts = np.zeros(np.add(grids[0].shape, 1))
    np.add.at(counts, (up.owners, across.owners), 1)
    counts = counts[:-1, :-1].ravel() if counts[:-1, :-1].any() else np.ones(len(means))
    moves = means - counts @ means / counts.sum()
    shown = _outputs(model, moves[counts > 0], output)[0]
    cells = np.ma.masked_where(counts == 0, moves[:, shown]).reshape(grids[0].shape)

    ax = prepare(ax, " with ".join(literal(heading.name, 17) for heading in headings))
    largest = np.abs(cells).max() or 1
    mesh = ax.pcolormesh(cells, cmap="RdBu", vmin=-largest, vmax=largest)
    ax.set_facecolor("#d4d4d4")
    bar = ax.figure.colorbar(mesh, ax=ax, label=effect_label(link, shown))
    effect_axis(bar.ax.yaxis, link)
    for axis, scan, heading in zip((ax.xaxis, ax.yaxis), scans, headings, strict=True):
        ticks = np.arange(0, len(scan.places), 1 if scan.labels else -(-len(scan.places) // 4))
        labels = [literal(label, 14) for label in scan.labels] or [
            date_text(x)[:10] if heading.kind == "time" else _short(x, np.ptp(scan.places))
            for x in scan.places[ticks]
        ]
        axis.set_ticks(ticks + 0.5, labels, fontsize=8)
        axis.set_label_text(literal(heading.name, 28))
    if across.labels or headings[0].kind == "time":
        require("matplotlib.artist", "plot").setp(ax.get_xticklabels(), rotation=45, ha="right")
    return ax


def _short(value: float, spread: float) -> str:
    return figure(value, 2 + extra_digits(value, spread / 10)).replace(",", "")
