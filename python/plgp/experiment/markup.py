"""Tables as Markdown and LaTeX, and the wording of figures in them."""

import math
import re
from collections.abc import Callable

import pandas as pd
from numpy.typing import ArrayLike

from ..export.escapes import LATEX
from .statistics import mean_interval

_LATEX = LATEX | {
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "²": "$^2$",
}


def interval_text(mean: float, high: float, decimals: int = 3) -> str:
    """Return a mean and the half-width of its interval, as in ``0.771 ± 0.012``."""
    if math.isnan(mean):
        return ""
    style = ".3g" if abs(mean) >= 1e6 else f".{decimals}f"
    return f"{mean:{style}}" if math.isnan(high) else f"{mean:{style}} ± {high - mean:{style}}"


def mean_text(values: ArrayLike, decimals: int = 3) -> str:
    """Return the mean of a sample, with its 95% interval."""
    mean, _, high = mean_interval(values)
    return interval_text(mean, high, decimals)


def p_text(p: float) -> str:
    """Return a p-value as papers print it."""
    return "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _as_text(table: pd.DataFrame, escape: Callable[[str], str]) -> pd.DataFrame:
    """Escape the cells and headings. pandas leaves Markdown as it is, and LaTeX's <, > and |."""

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return "" if math.isnan(cell) else f"{cell:.4g}"
        return escape(" ".join(str(cell).split()))

    return table.map(text).rename(columns=text)


def escape_markdown(text: str) -> str:
    """Return text that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]|&~$]|<(?! )", r"\\\g<0>", text)


def markdown(table: pd.DataFrame) -> str:
    """Return a table in Markdown, without its index, and aligned so that it reads as plain text."""
    text = _as_text(table, escape_markdown)
    return text.to_markdown(index=False, tablefmt="github", disable_numparse=True) + "\n"


def latex(table: pd.DataFrame) -> str:
    """Return a table as a ``tabular`` that needs no package, without its index."""
    text = _as_text(table, lambda cell: cell.translate(str.maketrans(_LATEX)))
    rules = [{"selector": f"{at}rule", "props": ":hline;"} for at in ("top", "mid", "bottom")]
    return text.style.hide().set_table_styles(rules).to_latex()
