"""A picture of why one row gets its prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.checks import check_integer
from ..model.explaining.link import extra_digits, percentage
from ..preparation.targets import Classes
from .canvas import BLUE, GREY, ORANGE, effect_axis, literal, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

_MOST_STEPS = 7


def waterfall(
    model: PLGPEstimator, X: Any, row: int = 0, ax: Axes | None = None, *, output: Any = None
) -> Axes:
    """Draw how the entries of the model's scorecard lead from its start to one row's prediction.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted or loaded.
    X : DataFrame or array-like
        Rows.
    row : int
        The position of the one to explain.
    ax : Axes, optional
        Where to draw.
    output : str or label, optional
        One of several targets or classes. The default is the first target, or the predicted class.

    Returns
    -------
    Axes
    """
    explanation, table = model._explained(), model._table_like_training(X)
    row = check_integer("row", row, -len(table), len(table) - 1) % len(table)
    link, matrix = explanation.terms.link, explanation.model.read(table[row : row + 1])
    results = explanation.model.run(matrix)
    reasons = explanation.reasons(matrix, results, output)
    start, total, effects = reasons.starts[0], reasons.totals[0], reasons.effects[:, 0]
    count = np.count_nonzero(effects)
    leading = np.argsort(-np.abs(effects), kind="stable")[: min(count, _MOST_STEPS)]
    entries = explanation.scorecard.entries
    steps = [(explanation.facts(entries[at], matrix[:1])[0], effects[at]) for at in leading]
    if count > len(leading):
        steps.append((f"{count - len(leading):,} others", effects.sum() - effects[leading].sum()))
    rest = total - start - effects.sum()
    if abs(rest) > 1e-4 * (abs(start) + np.abs(effects).sum()):
        steps.append(("the model's limits", rest))
    ends = np.cumsum([start, *(amount for _, amount in steps)])

    ax = prepare(ax, f"Why row {row:,} gets its prediction")
    places, amounts = np.arange(1, len(ends)), np.diff(ends)
    ax.barh(
        places + 0.02,
        amounts,
        0.3,
        ends[:-1],
        color=np.where(amounts > 0, BLUE, ORANGE),
        align="edge",
    )
    ax.vlines(ends, np.arange(len(ends)) + 0.2, np.arange(len(ends)) + 1.2, GREY, lw=0.7, zorder=0)
    ax.plot([start, total], [0.2, len(ends) + 0.2], "o", color="black", ms=5)
    digits = 3 + extra_digits(total, np.ptp(ends)) * (not link.multiplies)
    outcome = link.outcome(total, digits)
    if link.kind == "score" and isinstance(link.target, Classes):
        chance = link.target.probabilities(results)[0, reasons.outputs[0]]
        outcome += f" (a chance of {percentage(chance)})"
    labels = [
        ("start", link.outcome(start, digits)),
        *((facts, link.effect(amount)) for facts, amount in steps),
        ("prediction", outcome),
    ]
    paper = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0}
    text: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "size": 8, "bbox": paper}
    for place, (facts, amount) in enumerate(labels):  # above the bars, which leaves them the width
        ax.text(0, place - 0.12, literal(facts, 60), **text)
        ax.text(1, place - 0.12, amount, ha="right", weight="bold", **text)
    ax.use_sticky_edges = False
    ax.margins(x=0.04)
    ax.set(yticks=[], ylim=(max(len(ends), 5) + 0.6, -0.7))
    ax.set_xlabel(literal(link.subject(reasons.outputs[0]), 50))
    ax.spines["left"].set_visible(False)
    effect_axis(ax.xaxis, link, are_totals=True)
    return ax
