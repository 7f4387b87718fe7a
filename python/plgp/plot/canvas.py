"""What the pictures share: their axes, colours and the handling of users' text."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from .._support.extras import require
from ..model.explaining.link import Link, extra_digits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Colour-blind readers can tell these apart.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a8f98"
#: Factors within this range of logarithms are marked at even steps.
_NARROW_LOGS, _LARGEST_LOG = 1.7, 600


def prepare(ax: Axes | None, title: str) -> Axes:
    """Return those axes, or new ones, with a title and a light frame."""
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    ax.set_title(title, loc="left", fontweight="bold")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, width: int = 40) -> str:
    """Return a user's text on one short line, such that matplotlib does not typeset it."""
    line = "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))
    return (line if len(line) <= width else line[: width - 1] + "…").replace("$", r"\$")


def dated(ax: Axes, seconds: Floats) -> NDArray[np.datetime64]:
    """Return times for the x axis, which gets short dates."""
    dates = require("matplotlib.dates", "plot")
    ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    return (seconds * 1e6).astype("datetime64[us]")


def effect_label(link: Link, output: int | None) -> str:
    """Return what a change in one of a model's sums, or in any, means."""
    name = "a class" if output is None else literal(link.names[output], 18)
    if link.kind == "value":
        return f"Change in {name}"
    of = {"log": "", "odds": "odds of ", "score": "weight of "}[link.kind]
    return f"Factor on {of}{name}"


def effect_axis(axis: Axis, link: Link, are_totals: bool = False) -> None:
    """Mark an axis of sums with amounts, or with round factors if they multiply."""
    low, high = sorted(axis.get_view_interval())
    ticker = require("matplotlib.ticker", "plot")
    if link.multiplies and max(-low, high) < _LARGEST_LOG:
        if high - low < _NARROW_LOGS:
            factors = ticker.MaxNLocator(5).tick_values(np.exp(low), np.exp(high))
        else:
            steps = (1, 2, 5) if high - low < 4 else (1, 3) if high - low < 6 else (1,)
            factors = ticker.LogLocator(subs=steps, numticks=6).tick_values(
                np.exp(low), np.exp(high)
            )
        logs = np.log(factors[factors > 0]).round(12)
        axis.set_ticks(logs[(low <= logs) & (logs <= high)])
    else:
        axis.set_major_locator(ticker.MaxNLocator(4 if axis is axis.axes.xaxis else 6))
    write = link.total if are_totals else link.effect
    digits = 3 + extra_digits(high, high - low) * (not link.multiplies)
    axis.set_major_formatter(lambda x, _: write(x * (abs(x) > 1e-9 * (high - low)), digits))
