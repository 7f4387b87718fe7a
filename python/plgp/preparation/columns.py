"""Reads a user's table as numbers: times become seconds, and categories become codes."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from .._support.arrays import Floats
from .._support.warning import warn_caller
from . import kinds
from .kinds import DURATIONS, FEW_CATEGORIES, NUMERIC, TIMES, Kind

#: A DataFrame, or an array of numbers with two dimensions.
Table = Any
#: A column's name, kind and categories.
Heading = tuple[str, Kind, tuple[str, ...]]

#: The code of a category that training did not have. A missing value is NaN.
UNSEEN = -1

_GUESSED_FROM = 10_000
_CONVERTERS = {
    "number": "pandas.to_numeric",
    "time": "pandas.to_datetime",
    "duration": "pandas.to_timedelta",
}


@dataclass(frozen=True)
class Column:
    """A column of the training table.

    Attributes
    ----------
    name : str
        Its name, or ``x0``, ``x1``, ... if the table had none.
    kind : "number", "time", "duration" or "category"
        Booleans are numbers. A duration is read in seconds, and a time in those since 1970 in UTC.
    categories : tuple of str
        The categories, sorted. The position of each is its code.
    quantiles : tuple of float or None
        Evenly spaced training values, with None for a missing one.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    quantiles: tuple[float | None, ...] = (0.0,)

    def __post_init__(self) -> None:
        if not self.quantiles:
            raise ValueError(f"column {self.name!r} has no quantiles")

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def _padded_codes(self) -> dict[str, str]:
        codes = filter(re.compile(r"0\d+").fullmatch, self.categories)
        return {code.lstrip("0") or "0": code for code in codes}

    def _refuse_lost_zeros(self, texts: list[str]) -> None:
        for text in texts:
            if text in self._padded_codes and text not in self._codes:
                raise ValueError(
                    f"column {self.name!r} has the number {text}, but training had the text "
                    f"{self._padded_codes[text]!r}: read it as text, as with dtype=str"
                )

    def read(self, values: pd.Series) -> Floats:
        """Return the column's values as numbers."""
        if self.kind != "category":
            return read_numbers(values, f"column {self.name!r}", self.kind)
        positions, texts = _distinct_texts(values, self.name)
        if self._padded_codes and infer_dtype(values, skipna=True) in NUMERIC:
            self._refuse_lost_zeros(texts)
        return self.codes_of(texts)[positions]

    def codes_of(self, texts: list[str]) -> Floats:
        """Return the code of each text, and lastly that of a missing value."""
        return np.array([*(self._codes.get(text, UNSEEN) for text in texts), np.nan])


def as_table(X: Any) -> Table:
    """Return `X` as a DataFrame, or as an array if it holds only numbers."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has no {'columns' if len(X) else 'rows'}: its shape is {X.shape}")
        return X
    from sklearn.utils import check_array  # slow to import

    if np.ma.is_masked(X):
        X = X.astype(float).filled(np.nan)
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if array.dtype.kind in "biuf":
        return array
    # NumPy writes the numbers of a list as text if it has any text.
    return pd.DataFrame(np.array(X, object) if isinstance(X, list | tuple) else array)


def column_names(table: Table) -> list[str] | None:
    """Return the names as distinct strings, or None if the columns are only numbered."""
    if not isinstance(table, pd.DataFrame):
        return None
    labels = table.columns.tolist()
    if labels == list(range(len(labels))):
        return None
    names: dict[str, None] = {}
    for position, label in enumerate(labels):
        name = str(label)
        while name in names:
            name += f".{position}"
        names[name] = None
    return list(names)


def find_columns(table: Table) -> tuple[list[Heading], NDArray[Any]]:
    """Decide what each column of a training table holds, and return the table as numbers."""
    given = column_names(table)
    names = given or [f"x{index}" for index in range(table.shape[1])]
    if (matrix := _finite_numbers(table)) is not None:
        return [(name, "number", ()) for name in names], matrix
    headings, matrix = [], np.empty(table.shape, order="F")
    for index, (_, values) in enumerate(pd.DataFrame(table, copy=False).items()):
        column, matrix[:, index] = _find_column(names[index], values, from_array=given is None)
        headings.append((column.name, column.kind, column.categories))
    return headings, matrix


def _find_column(name: str, values: pd.Series, from_array: bool) -> tuple[Column, Floats]:
    column = Column(name, kinds.declared_kind(values))
    if column.kind != "category":
        return column, column.read(values)
    positions, texts = _distinct_texts(values, name)
    # An array has one type, so beside text its numbers are text too.
    if not texts or (from_array and infer_dtype(values, skipna=True) == "string"):
        guess = kinds.guessed_kind(name, kinds.as_cells(texts[:_GUESSED_FROM]))
        for column in (Column(name, guess), Column(name)) if guess != "category" else ():
            with suppress(ValueError):  # `predict` reads only plain numbers and ISO dates
                return column, column.read(values)
    counts = np.bincount(positions + 1)[1:]
    if kind := kinds.mistaken_kind(name, texts, int(counts.sum())):
        warn_caller(
            f"column {name!r} is read as categories, because it holds text, but its values look "
            f"like {kind}s, such as {texts[0]!r}. If so, convert it with {_CONVERTERS[kind]}.",
        )
    kept = texts
    if kinds.is_identifier(len(texts), int(counts.sum()), is_declared=True):
        kept = []
    elif len(texts) > FEW_CATEGORIES:  # nothing can be learnt from a value that occurs once
        kept = [texts[position] for position in np.flatnonzero(counts > 1)]
    column = Column(name, "category", tuple(sorted(set(kept))))
    return column, column.codes_of(texts)[positions]


def _distinct_texts(values: pd.Series, name: str) -> tuple[NDArray[np.intp], list[str]]:
    """Return each row's position among the distinct values (-1 if missing), and their texts."""
    try:
        positions, distinct = pd.factorize(values)
    except TypeError as error:
        raise TypeError(
            f"column {name!r}: each value of the argument must be a string or a number ({error})"
        ) from None
    return positions, [category_text(value) for value in distinct.tolist()]


def category_text(value: object) -> str:
    """Return the text by which a category is known. 3 and 3.0 are the same one."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def read_numbers(values: pd.Series, what: str, kind: Kind = "number") -> Floats:
    """Return values as float64, with NaN for the missing ones. `what` names them in errors."""
    content = infer_dtype(values, skipna=True)
    try:
        if content in DURATIONS:  # the first model files call them times
            values = pd.to_timedelta(values) / pd.Timedelta(seconds=1)
        elif kind != "number" and (content in NUMERIC or content == "mixed-integer"):
            if values.notna().any():
                raise TypeError("it holds numbers, which have no unit")
            values = pd.Series(np.nan, values.index)
        elif kind == "time":
            if content == "period":
                values = pd.Series(pd.PeriodIndex(values).start_time)
            times = pd.to_datetime(values, utc=True, format="ISO8601").dt.tz_localize(None)
            values = pd.Series(times.to_numpy("datetime64[us]").view(np.int64) / 1e6)
            values = values.mask(times.isna().to_numpy())
        elif content in TIMES | {"complex"}:
            raise TypeError(f"it holds {content} values")
        elif values.dtype.kind == "O":
            values = values.astype(object).where(values.notna(), np.nan)
        numbers = values.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        cause = str(error).splitlines()[0]
        wanted = "real numbers" if kind == "number" else f"{kind}s"
        raise ValueError(f"{what} must hold {wanted}: {cause}") from None
    if np.isinf(numbers).any():
        raise ValueError(f"{what} has an infinite value, at row {np.isinf(numbers).argmax()}")
    return numbers


def _finite_numbers(table: Table) -> NDArray[Any] | None:
    """Return the table as one array, if it has only plain numbers and none is infinite."""
    if isinstance(table, pd.DataFrame):
        dtypes = set(table.dtypes.tolist())
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        table = table.to_numpy(np.result_type(*dtypes))
    return None if table.dtype.kind == "f" and np.isinf(table).any() else table


def read_columns(table: Table, columns: Sequence[Column], wanted: Collection[int]) -> NDArray[Any]:
    """Return the table as numbers. All numbers are checked, but only `wanted` columns are set."""
    wants_codes = any(columns[index].kind == "category" for index in wanted)
    has_times = any(column.kind in ("time", "duration") for column in columns)
    if not (wants_codes or has_times) and (matrix := _finite_numbers(table)) is not None:
        return matrix
    matrix = np.zeros(table.shape, order="F")  # columns that are never written take no memory
    for index, (_, values) in enumerate(pd.DataFrame(table, copy=False).items()):
        if index in wanted:
            matrix[:, index] = columns[index].read(values)
        elif columns[index].kind != "category":
            columns[index].read(values)
    return matrix
