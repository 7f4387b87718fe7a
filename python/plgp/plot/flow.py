"""A picture of a program's data flow."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from .._support.checks import check_integer
from .._support.extras import require
from ..model import Model
from ..program import Program
from .canvas import GREY, literal, prepare
from .layout import Box, FactorLayout, arrange

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

# Lengths are in points, at full size.
_FONT, _LETTER = 9, 5.5  # the width of a letter in a monospaced font
_ROW, _HEIGHT, _GAP, _PADDING, _MARGIN = 21, 15, 20, 8, 56
_LONGEST_LABEL = 28
_FILLS = {"input": "#dbeafe", "step": "white", "output": "#dcfce7", "more": "#eeeeee"}


def graph(
    model: PLGPEstimator | Program,
    factors: Iterable[int] | None = None,
    ax: Axes | None = None,
    *,
    resize: bool = False,
) -> Axes:
    """Draw how each factor computes its result, from inputs on the left to outputs on the right.

    The lines into a step are its operands, from top to bottom.
    It draws as many factors as fit in about 30 rows, up to 12 steps deep, with rounded constants.
    ``model.export("dot")`` gives the whole graph.

    Parameters
    ----------
    model : PLGPClassifier, PLGPRegressor or Program
        Fitted or loaded.
    factors : iterable of int, optional
        Which to draw, numbered from 1. By default, they are taken in order.
    ax : Axes, optional
        Where to draw. The text shrinks to fit.
    resize : bool
        Whether to fit the figure of `ax` to the graph, as a new figure is.

    Returns
    -------
    Axes
    """
    whole = Model.of(model) if isinstance(model, Program) else model.model_
    count = len(whole.program.factors)
    numbers = range(1, count + 1) if factors is None else factors
    indices = [check_integer("each factor", number, 1, count) - 1 for number in numbers]
    layouts = arrange(replace(whole, program=whole.program.live()), indices)
    shown = f" ({len(layouts)} of {count:,} factors)" if len(layouts) < count else ""
    resize = resize or ax is None
    ax = prepare(ax, f"Data flow{shown}")
    ax.set_axis_off()

    columns = {index: _column_edges(layout) for index, layout in layouts.items()}
    width = max([250, *(_MARGIN + edges[-1] for edges in columns.values())])
    height = _ROW * max(sum(layout.rows + 0.5 for layout in layouts.values()), 1)
    figure = ax.figure.figure  # the whole figure, even from a subfigure
    if resize:
        figure.set_size_inches((width + 8) / 72, (height + 28) / 72)
    room = np.array(ax.bbox.size) * 72 / figure.dpi
    scale = 1.0 if resize else min(room[0] / width, room[1] / height, 1.3)
    ax.set(xlim=(-width, 4), ylim=(height, 0))
    top = 0.0
    for index, layout in layouts.items():
        ax.axhline(top, color=GREY, linewidth=0.4)
        name, size = f"factor {index + 1}", _FONT * scale
        ax.text(-width, top + 0.75 * _ROW, name, color="#59636e", fontsize=size, va="center")
        _draw_factor(ax, layout, columns[index], top + 0.75 * _ROW, size)
        top += _ROW * (layout.rows + 0.5)
    return ax


def _width(box: Box) -> float:
    return _LETTER * len(literal(box.label, _LONGEST_LABEL)) + _PADDING


def _column_edges(layout: FactorLayout) -> list[float]:
    """Return how far from the right each column ends."""
    widths = np.zeros(1 + max(box.depth for box in layout.boxes))
    for box in layout.boxes:
        widths[box.depth] = max(widths[box.depth], _width(box))
    return [0, *(widths + _GAP).cumsum().tolist()]


def _draw_factor(
    ax: Axes, layout: FactorLayout, edges: list[float], top: float, size: float
) -> None:
    patches, path = require("matplotlib.patches", "plot"), require("matplotlib.path", "plot").Path
    for box in layout.boxes:
        right, level = -edges[box.depth], top + _ROW * box.row
        left = right - _width(box)
        frame = (left, level - _HEIGHT / 2), right - left, _HEIGHT, "round,pad=0,rounding_size=3"
        ax.add_artist(
            patches.FancyBboxPatch(*frame, fc=_FILLS[box.kind], ec=GREY, lw=0.7, zorder=2)
        )
        label = literal(box.label, _LONGEST_LABEL)
        ax.text(
            (left + right) / 2,
            level,
            label,
            size=size,
            family="monospace",
            ha="center",
            va="center",
        )
        for place, (source, row) in enumerate(box.reads):
            start = -edges[source.depth], top + _ROW * source.row
            end = left, level + ((place + 0.5) / len(box.reads) - 0.5) * _HEIGHT
            stops = [start, end]
            if source.depth > box.depth + 1:  # change rows only between columns
                lane = top + _ROW * row
                stops[1:1] = (start[0] + _GAP, lane), (-edges[box.depth + 1], lane)
            curve = [start]
            for (x0, y0), (x1, y1) in pairwise(stops):
                bend = x0 + min(x1 - x0, _GAP) / 2
                curve += (bend, y0), (bend, y1), (x1, y1)
            line = path(curve, [path.MOVETO, *[path.CURVE4] * (len(curve) - 1)])
            ax.add_artist(patches.PathPatch(line, fc="none", ec=GREY, lw=0.8, zorder=1))
