"""Lines with confidence bands, for comparisons and claims."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from ..plot.canvas import literal
from .statistics import mean_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLES = ("-", "--", ":", "-.")


def panels(figure: Figure, titles: Sequence[str], columns: int = 3) -> list[Axes]:
    """Divide a figure into titled axes, and size it to suit."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure.set_size_inches(0.8 + 4.2 * columns, 0.4 + 3.4 * rows)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(literal(title, width=60))
    return axes


def band(samples: Mapping[int, ArrayLike]) -> pd.DataFrame:
    """Return the mean and 95% interval of the sample at each value of a setting."""
    intervals = list(map(mean_interval, samples.values()))
    return pd.DataFrame(intervals, list(samples), ["mean", "low", "high"])


def label_values(axes: Axes, setting: str, lines: Mapping[str, pd.DataFrame]) -> None:
    """Put a setting on a logarithmic x axis, with a tick at each value that was measured."""
    values = sorted({value for line in lines.values() for value in line.index})
    axes.set(xscale="log", xlabel=setting)
    axes.set_xticks(values, list(map(str, values)))
    axes.minorticks_off()


def draw_bands(
    axes: Axes, lines: Mapping[str, pd.DataFrame], levels: Mapping[str, float] = {}, **style: Any
) -> None:
    """Draw each frame's ``mean`` against its index, with a band from ``low`` to ``high``.

    Each of `levels` is a dashed line right across.
    """
    handles, labels = axes.get_legend_handles_labels()
    for place, level in enumerate(levels.values(), len(lines)):
        handles.append(axes.axhline(level, color=f"C{place}", linestyle="--"))
    for place, line in enumerate(lines.values()):
        color, dashes = f"C{place}", _STYLES[place // 10 % len(_STYLES)]
        handles += axes.plot(line.index, line["mean"], color=color, linestyle=dashes, **style)
        axes.fill_between(line.index, line["low"], line["high"], color=color, alpha=0.2, lw=0)
    # Given outright, because Matplotlib would hide a label that starts with an underscore.
    axes.legend(
        handles, [literal(name, width=60) for name in (*labels, *levels, *lines)], fontsize="small"
    )
    axes.grid(alpha=0.3)
