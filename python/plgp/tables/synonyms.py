"""Joins the spellings of one category or label, such as Yes and YES, or 1 and 1.0."""

import re

import numpy as np
import pandas as pd

from .cells import Note, quote
from .values import Column

_POINT_ZERO = re.compile(r"(-?\d+)\.0+")


def unified(column: Column, note: Note) -> pd.Categorical:
    """Return a column's text, with each value in its commonest spelling."""
    text = column.text
    spellings: dict[str, list[str]] = {}
    for spelling in text.categories.tolist():
        whole = _POINT_ZERO.fullmatch(spelling)
        spellings.setdefault(whole[1] if whole else spelling.casefold(), []).append(spelling)
    groups = [group for group in spellings.values() if len(group) > 1]
    if not groups:
        return text
    if odd := next(filter(_case_may_matter, groups), None):
        note(f"column {quote(column.name)}: {quote(odd[0])} and {quote(odd[1])} are kept apart")
        return text
    counts = text.value_counts().to_dict()
    joined: dict[str, str] = {}
    for group in groups:
        group.sort(key=lambda spelling: (-counts[spelling], len(spelling)))
        joined |= dict.fromkeys(group, group[0])
    note(f"column {quote(column.name)}: read {quote(groups[0][1])} as {quote(groups[0][0])}")
    values = [joined.get(spelling, spelling) for spelling in text.categories.tolist()]
    return pd.Categorical(np.array([*values, None], object))[text.codes]


def _case_may_matter(spellings: list[str]) -> bool:
    """Whether they could be codes, as the letters A and a or the genotypes AaBb and aabb are."""
    word = spellings[0].casefold()
    if word == word.upper():
        return False
    styles = word.upper(), word.title(), word.capitalize(), spellings[0].lower()
    return (len(word) < 3 and word not in ("no", "ok")) or not set(spellings) <= set(styles)
