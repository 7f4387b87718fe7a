"""Tells the spellings of one category or label, such as Yes and YES, or 7 and 007."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ..preparation.spelling import MISSING
from .cells import quote, tidy
from .values import Column


def unified(column: Column) -> pd.Categorical:
    """Return a column's text with each value in its commonest spelling, unless it is declared."""
    text = column.text
    spellings: dict[str, list[str]] = {}
    for spelling in text.categories.tolist():
        whole = re.fullmatch(r"(-?\d+)\.0+", spelling)
        spellings.setdefault(whole[1] if whole else spelling.casefold(), []).append(spelling)
    groups = [group for group in spellings.values() if len(group) > 1]
    if not groups or column.source.is_declared:
        return text
    if odd := next(filter(_case_may_matter, groups), None):
        column.say(f"{quote(odd[0])} and {quote(odd[1])} are kept apart")
        return text
    counts = text.value_counts().to_dict()
    groups = [sorted(group, key=lambda each: (-counts[each], len(each))) for group in groups]
    joined = {spelling: group[0] for group in groups for spelling in group}
    column.say(f"read {quote(groups[0][1])} as {quote(groups[0][0])}")
    values = [joined.get(spelling, spelling) for spelling in text.categories.tolist()]
    return pd.Categorical(np.array([*values, None], object))[text.codes]


def _case_may_matter(spellings: list[str]) -> bool:
    """Whether they could be codes, as the letters A and a or the genotypes AaBb and aabb are."""
    word = spellings[0].casefold()
    styles = word.upper(), word.title(), word.capitalize(), spellings[0].lower()
    is_short = len(word) < 3 and word not in ("no", "ok")
    return word != word.upper() and (is_short or not set(spellings) <= set(styles))


class KnownCategories:
    """Finds a cell's category, though a spreadsheet changed true to TRUE or 007 to 7."""

    def __init__(self, categories: Sequence[str]) -> None:
        self.exact = {tidy(category): category for category in categories}
        self.exact |= {category: category for category in categories}
        similar: dict[object, list[str]] = {}
        for category in categories:
            similar.setdefault(self._key(tidy(category)), []).append(category)
        self.similar = {key: found[0] for key, found in similar.items() if len(found) == 1}

    @staticmethod
    def _key(text: str) -> object:
        for parse in int, float:  # int first, as long codes differ past a float's digits
            with suppress(ValueError):
                return parse(text)
        return text.casefold()

    def read(self, column: Column) -> pd.Categorical:
        """Return each cell's category. A cell that has none keeps its text."""
        typed, rows = column.distinct()
        values = np.array(list(map(self._match, typed)), object)
        unseen = np.array([value is not None and value not in self.exact for value in values])[rows]
        if unseen.any() and self.exact:
            column.say(f"{column.cite(unseen)} is new to the model")
        return pd.Categorical(values)[rows]

    def _match(self, typed: str | None) -> str | None:
        if typed is None or typed in self.exact:
            return typed and self.exact[typed]
        text = tidy(typed)
        if text in MISSING:
            return self.exact.get(text) if text else None
        return self.exact.get(text) or self.similar.get(self._key(text), text)
