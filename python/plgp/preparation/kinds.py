"""Decides what a column holds, for the estimators and the command line alike.

A DataFrame or a Parquet file declares its types, so its text is categories. In a text file, a
workbook or an array of text, the kind is guessed from the cells.
"""

import re
from decimal import Decimal
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from .._support.arrays import Floats
from .dates import date_readings
from .spelling import Cells, matches, plain_numbers, spelled_numbers

Kind = Literal["number", "time", "duration", "category"]

#: A column with more categories than this is summarised, and not spread over a feature for each.
FEW_CATEGORIES = 16
#: Numbers with at most this many values may be codes or classes.
FEW_NUMBERS = 20
#: What pandas calls the contents of a column of each kind.
NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
TIMES = {"datetime64", "datetime", "date", "period"}
DURATIONS = {"timedelta64", "timedelta"}

#: How many cells show whether text is dates, or only looks like something else.
_GLANCE = 256
#: With fewer rows, a guessed column may differ in each without being an identifier.
_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|no|nr|num|number|row|record|serial|sample|case)\.?$"
    r"|^id[\W_]|^#$|^unnamed: 0$|^__index_level_)|[a-z](Id|ID)$"
)
_DATE_NAME = re.compile(
    r"(?i:(?<![a-z])(?<!to.)(date(time)?|datum)(?![a-z])|^(day|month)$)|[a-z](?<!To)Date$"
)
#: The years 1954 to 2064, in a spreadsheet's count of days.
_SERIAL_DAYS = 20_000, 60_000
_YEAR, _MONTH = r"(19|20)\d\d", "(0[1-9]|1[0-2])"
_DATE_IN_DIGITS = re.compile(rf"{_YEAR}{_MONTH}(0[1-9]|[12]\d|3[01])?|{_MONTH}\.{_YEAR}")
_NUMBER_OR_DATE_START = re.compile(r"(?i)\W*\d|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec")
_DURATION = r"^\s*(-?\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?\s*$"
_WITH_UNIT = r"^\s*([-+]?\d[\d.,]* ?[^\d\s.,]{1,8}|[A-Za-z]{1,3} \d+[.,]\d+)\s*$"


def declared_kind(values: pd.Series) -> Kind:
    """Return the kind that the type of some values declares."""
    content = infer_dtype(values, skipna=True)
    if content in TIMES | DURATIONS:
        return "time" if content in TIMES else "duration"
    if content.startswith("mixed"):  # pandas does not group Decimals with other numbers
        types = set(map(type, values.dropna()))
        return "number" if all(issubclass(each, Real | Decimal) for each in types) else "category"
    return "number" if content in NUMERIC | {"complex"} else "category"


def guessed_kind(name: str, cells: Cells) -> Kind:
    """Return the kind that a sample of text cells spells, but for a few stray words."""
    values, words = plain_numbers(cells), 0
    if values is None:
        values = plain_numbers(pc.replace_substring(cells, ",", "."))
    if values is None:
        values, strays, _ = spelled_numbers(cells, ".,")
        words = int(strays.sum())
    found = values[~np.isnan(values)]
    are_many = words > 1 + len(found) / 10 and len(pd.unique(found)) <= FEW_NUMBERS
    if words and (words >= len(found) or are_many):
        return _kind_of_words(pc.unique(cells).drop_null()[:_GLANCE])
    if not len(found):
        return "number"
    first = cells[int(np.isnan(values).argmin())].as_py()
    if _DATE_IN_DIGITS.fullmatch(first.strip()) and len(pd.unique(found)) > 2:
        texts = cells.filter(~np.isnan(values)).to_pylist()
        if all(_DATE_IN_DIGITS.fullmatch(text.strip()) for text in texts):
            return "time"
    if are_serial_dates(name, found):
        return "time"
    has_codes = are_whole(found) and matches(pc.unique(cells), r"^ *0\d+ *$").any()
    return "category" if has_codes else "number"


def _kind_of_words(distinct: Cells) -> Kind:
    needed = max(len(distinct) * 0.9 - 2, len(distinct) / 2)
    if matches(distinct, r"\d").sum() <= needed:
        return "category"
    if matches(distinct, _DURATION).sum() > needed:
        return "duration"
    most = max(times.notna().sum() for times in date_readings(distinct).values())
    return "time" if most > needed else "category"


def are_whole(values: Floats) -> bool:
    """Return whether no number has a fraction."""
    return not any((np.floor(part) < part).any() for part in (values[:64], values))


def are_serial_dates(name: str, values: Floats) -> bool:
    """Return whether a column is named as a date, and counts days as a spreadsheet does."""
    low, high = _SERIAL_DAYS
    return bool(_DATE_NAME.search(name)) and not ((values < low) | (values > high)).any()


def is_identifier(distinct: int, filled: int, is_declared: bool) -> bool:
    """Return whether so many of a column's categories differ that nothing can be learnt."""
    fewest = FEW_CATEGORIES + 1 if is_declared else _FEWEST_IDENTIFIERS
    return distinct >= max(fewest, 0.9 * filled)


def numbers_the_rows(name: str, values: Floats) -> bool:
    """Return whether a column has distinct whole numbers, under a name like "id"."""
    if len(values) < _FEWEST_IDENTIFIERS or not _IDENTIFIER_NAME.search(name):
        return False
    return are_whole(values) and len(pd.unique(values)) == len(values)


def has_units(cells: Cells) -> bool:
    """Return whether a sample of text cells is many different numbers with a unit, like 3 kg."""
    distinct = pc.unique(filled := cells.drop_null())
    are_many = len(distinct) > max(FEW_NUMBERS, len(filled) / 10)
    return are_many and bool(matches(distinct[:_GLANCE], _WITH_UNIT).mean() > 0.9)


def mistaken_kind(name: str, categories: list[str], filled: int) -> Kind | None:
    """Return what declared categories seem to be instead, if anything. Digits may be codes."""
    glance = categories[:_GLANCE]
    are_codes = all(map(str.isdigit, glance)) and not is_identifier(len(categories), filled, True)
    are_words = sum(not _NUMBER_OR_DATE_START.match(text) for text in glance) > len(glance) / 2
    if len(categories) <= FEW_CATEGORIES or are_codes or are_words:
        return None
    kind = guessed_kind(name, as_cells(glance))
    return None if kind == "category" else kind


def as_cells(texts: list[str]) -> Cells:
    """Return text as Arrow holds it."""
    return pa.array([text.encode(errors="replace") for text in texts], pa.string())


def task_of_numbers(values: Floats) -> tuple[str, str]:
    """Return the task that a numeric target suggests, and why."""
    if len(np.unique(values[: 4 * _GLANCE])) > _GLANCE + 1:  # which saves sorting a long column
        return "regression", "has many different numbers"
    counts = np.unique_counts(values[~np.isnan(values)]).counts
    if len(counts) == 2:
        return "classification", "has two values"
    # Numbered classes, such as the letters of an alphabet, are about equally common.
    even = FEW_NUMBERS < len(counts) <= 30 and counts.min() >= max(FEW_NUMBERS, counts.max() / 2)
    if are_whole(values) and (even or len(counts) <= min(FEW_NUMBERS, counts.sum() / 3)):
        return "classification", "has only a few whole numbers"
    return "regression", f"has {len(counts):,} different numbers"
