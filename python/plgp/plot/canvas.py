"""What the pictures share: their axes, colours and the handling of users' text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._support.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Colour-blind readers can tell these apart.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a8f98"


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
