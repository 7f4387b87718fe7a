"""Pictures of a search: its progress, and the sizes that it found."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._support.checks import check_choice
from ..evolution.run import Run
from .canvas import BLUE, GREY, ORANGE, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator


def convergence(run: Run | PLGPEstimator, x: str = "generation", ax: Axes | None = None) -> Axes:
    """Draw the fitness of each generation's best program, on training and validation rows.

    Parameters
    ----------
    run : Run or estimator
        What `evolve` returned, or an estimator after `fit`. A loaded one has no history.
    x : "generation", "evaluations", "instructions" or "seconds"
        The measure of effort.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
    """
    check_choice("x", x, ("generation", "evaluations", "instructions", "seconds"))
    found = getattr(run, "run_", run)
    if not isinstance(found, Run):
        raise ValueError(
            "convergence needs a run, or an estimator after fit: files hold no history"
        )
    history = found.history.replace(np.inf, np.nan)
    ax = prepare(ax, "Convergence")
    for column, label, colour in ("best", "training", BLUE), ("validation", "validation", ORANGE):
        known = history[history[column].notna()]
        if len(known):
            marker = "." if len(known) < 30 else ""
            ax.plot(known[x], known[column], marker=marker, color=colour, label=label)
    losses = history[["best", "validation"]]
    if 0 < 30 * losses.min(axis=None) < losses.max(axis=None):
        ax.set_yscale("log")
    if x == "generation":
        ax.locator_params(axis="x", integer=True)
    measure = "Error rate" if hasattr(run, "classes_") else "Loss"
    ax.set(xlabel=x.capitalize(), ylabel=f"{measure} of the best program")
    return _with_legend(ax)


def front(model: PLGPEstimator, ax: Axes | None = None) -> Axes:
    """Draw the score of the best program at each size, and ring the one in use.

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
    table = model.front_
    ax = prepare(ax, "Size against score")
    for rows, colour in ("training", BLUE), ("validation", ORANGE):
        if (scores := table[f"{rows}_score"]).notna().any():
            ax.plot(table["size"], scores, ".-", color=colour, label=rows)
    chosen = table[table["chosen"]]
    score = chosen["validation_score"].fillna(chosen["training_score"])
    ax.plot(chosen["size"], score, "o", ms=13, mfc="none", mec="black", label="in use")
    if len(table) > 2 and table["size"].max() > 100:
        ax.set_xscale("symlog", linthresh=10, linscale=0.5)  # a constant has size 0
        ax.xaxis.set_major_formatter("{x:g}")
    else:
        ax.set_xlim(0, 1.1 * table["size"].max() + 1)
        ax.locator_params(axis="x", integer=True)
    ax.ticklabel_format(axis="y", useOffset=False)
    measure = "Accuracy" if hasattr(model, "classes_") else "R²"
    ax.set(xlabel="Size (instructions plus weights)", ylabel=measure)
    return _with_legend(ax)


def _with_legend(ax: Axes) -> Axes:
    ax.grid(color=GREY, alpha=0.25)
    if ax.lines:
        ax.legend()
    return ax
