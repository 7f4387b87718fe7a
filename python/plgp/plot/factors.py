"""A picture of what each factor adds to a program's outputs."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.arrays import Floats
from .._support.extras import require
from ..program import Program
from .canvas import BLUE, literal, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..estimators.base import PLGPEstimator

_MOST_ROWS = 2000
_MOST_BARS = 15


def contributions(model: PLGPEstimator, X: Any, ax: Axes | None = None) -> Axes:
    """Draw how much each factor moves the outputs, with the columns that it reads.

    A factor's contribution is how far what it adds lies from its median, on average over up to
    2,000 rows, as a share of the total. For a classifier, what it adds to all classes alike does
    not count. Factors are numbered from 1, in the order of the text. The largest 15 are shown.

    Parameters
    ----------
    model : PLGPClassifier or PLGPRegressor
        Fitted or loaded.
    X : DataFrame or array-like
        Typical rows.
    ax : Axes, optional
        Where to draw.

    Returns
    -------
    Axes
    """
    shares = factor_shares(model, X)
    order = np.argsort(-shares, kind="stable")[:_MOST_BARS].tolist()
    labels = []
    for index in order:
        read = _alone(model.program_, index).features
        positions = dict.fromkeys(model.model_.features[feature].column for feature in read)
        names = [model.model_.inputs.columns[at].name for at in positions] or ["constant"]
        count = max(sum(length <= 28 for length in accumulate(len(name) + 2 for name in names)), 1)
        more = f" +{len(names) - count}" if count < len(names) else ""
        labels.append(f"{index + 1}: {literal(', '.join(names[:count]), 28)}{more}")
    ax = prepare(ax, "Contribution of each factor")
    bars = ax.barh(range(len(order)), shares[order], color=BLUE)
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=9)
    ax.set_yticks(range(len(order)), labels, fontsize=9)
    ax.xaxis.set_major_formatter(require("matplotlib.ticker", "plot").PercentFormatter(1))
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    shown = f" (top {len(order)} of {len(shares):,})" if len(order) < len(shares) else ""
    ax.set(
        xlabel=f"Share of the spread{shown}",
        xlim=(0, 1.2 * shares.max() or 1),
        ylim=(max(len(order), 5) - 0.4, -0.6),
    )
    return ax


def factor_shares(model: PLGPEstimator, X: Any) -> Floats:
    """Return the contribution of each factor, as `contributions` defines it."""
    table = model._table_like_training(X)
    features = model.model_.prepare(table[:: -(-len(table) // _MOST_ROWS)])
    spreads = np.zeros(len(model.program_.factors))
    for index in range(len(spreads)):
        added = _alone(model.program_, index)(features).astype(float)
        if hasattr(model, "classes_"):
            added -= added.mean(axis=1, keepdims=True)
        spreads[index] = np.abs(added - np.median(added, axis=0)).mean()
    return spreads / (spreads.sum() or 1)


def _alone(program: Program, index: int) -> Program:
    return replace(program, factors=[program.factors[index]], bias=None, transform=None)
