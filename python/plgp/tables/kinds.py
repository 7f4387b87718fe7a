"""Tells what a column holds: numbers, categories, labels, or nothing to learn from."""

import re

import numpy as np
import pandas as pd

from .._support.arrays import Floats
from .cells import Note, quote
from .synonyms import unified
from .values import Column

#: Whole numbers with at most this many values are taken for classes.
FEW = 20

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|no|nr|num|number|row|record|serial|sample|case)\.?$"
    r"|^id[\W_]|^#$|^unnamed: 0$|^__index_level_)|[a-z](Id|ID)$"
)
_DATE = r"(\d{1,4}([-/.]\d\d?[-/.]|[- ][A-Za-z]{3,9}[- ])\d{1,4}|\w{3,9} \d\d?, \d{4})([ T]\d.*)?"
_QUANTITY = r"[-+]?\d[\d.,]* ?[^\d\s.,]{1,8}|[A-Za-z]{1,3} \d+[.,]\d+"


def holds_numbers(column: Column) -> bool:
    """Whether a column is numeric, but for a few stray words."""
    if column.is_plainly_text:
        return False
    values, strays, _ = column.numbers
    words = int(strays.sum())
    if words:
        found = values[~np.isnan(values)]
        if words >= len(found) or (words > 1 + len(found) / 10 and len(pd.unique(found)) <= FEW):
            return False
    return not column.is_zero_padded


def _mostly(column: Column, pattern: str) -> bool:
    sample = column.text.categories[:1000].tolist()
    return sum(bool(re.fullmatch(pattern, text)) for text in sample) > 0.9 * len(sample)


def read_feature(column: Column, note: Note) -> Floats | pd.Categorical | None:
    """Return a column's numbers or categories, or None if a model should not see it."""
    name = quote(column.name)
    if holds_numbers(column):
        values = column.numbers.values
        if np.isnan(values).all():
            note(f"left out column {name}: it has no values")
            return None
        if len(values) >= 10 and column.is_whole:
            if _IDENTIFIER.search(column.name) and len(pd.unique(values)) == len(values):
                note(f"left out column {name}: it looks like a row identifier; --numeric keeps it")
                return None
            if (np.diff(values) == 1).all():
                note(f"column {name} counts the rows; if it is an identifier, --ignore it")
        return column.as_numbers(note)
    if reason := _not_categories(column):
        note(f"left out column {name}: {reason}; --categorical keeps it")
        return None
    _note_mixture(column, "categories", note)
    return unified(column, note)


def _not_categories(column: Column) -> str | None:
    """Say why a text column is no set of categories, if it is none."""
    sample = column.sample
    filled, distinct = sample.text.codes >= 0, len(sample.text.categories)
    if _mostly(sample, _DATE):
        return f"it holds dates, such as {sample.cite(filled)}"
    if distinct > max(FEW, filled.sum() / 10) and _mostly(sample, _QUANTITY):
        return f"its numbers have a unit or other text, such as {sample.cite(filled)}"
    # A sample has few repeats even where the whole column has many, so only none settles it.
    text = (sample if distinct == filled.sum() > 1000 else column).text
    if len(text.categories) >= max(10, 0.9 * (text.codes >= 0).sum()):
        return "nearly every row has its own value, like an identifier"
    return None


def _note_mixture(column: Column, kind: str, note: Note) -> None:
    if column.is_plainly_text:
        return
    values, strays, _ = column.numbers
    if 0 < strays.sum() <= np.isfinite(values).sum():
        note(
            f"column {quote(column.name)} mixes numbers with text, such as "
            f"{column.cite(strays)}, so its values are {kind}"
        )


def infer_task(column: Column) -> tuple[str, str]:
    """Return the task that a target suggests, and why."""
    if not holds_numbers(column):
        if reason := _not_categories(column):
            raise ValueError(
                f"the target {quote(column.name)} is neither numbers nor classes: {reason}; "
                "correct it, or set --task"
            )
        return "classification", "holds labels"
    return task_of_numbers(column.numbers.values, column.is_whole)


def task_of_numbers(values: Floats, is_whole: bool) -> tuple[str, str]:
    """Return the task that a numeric target suggests, and why."""
    counts = np.unique_counts(values[~np.isnan(values)]).counts
    if len(counts) == 2:
        return "classification", "has two values"
    # Numbered classes, such as the letters of an alphabet, are about equally common.
    even = FEW < len(counts) <= 30 and counts.min() >= max(FEW, counts.max() / 2)
    if is_whole and (even or len(counts) <= min(FEW, counts.sum() / 3)):
        return "classification", "has only a few whole numbers"
    return "regression", f"has {len(counts):,} different numbers"


def read_labels(column: Column, note: Note) -> pd.Categorical:
    """Return a target's labels. They are integers if that is how they were typed."""
    _note_mixture(column, "labels", note)
    labels = unified(column, note)
    if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", label) for label in labels.categories):
        return labels.rename_categories(labels.categories.astype(np.int64))
    return labels
