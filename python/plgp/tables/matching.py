"""Reads new rows for a fitted model, a block at a time, as its training rows were read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._support.arrays import Mask
from .._support.files import StrPath
from .cells import FileOptions, Note, find_columns, listed, loose, quote, tidy
from .headings import note_headings, wordy_rows
from .sources import open_source
from .spelling import MISSING, is_number
from .values import Column

if TYPE_CHECKING:
    from ..preparation.columns import Column as TrainingColumn


def read_batches(
    path: StrPath,
    columns: Sequence[TrainingColumn],
    note: Note,
    *,
    copied: Sequence[str] = (),
    options: FileOptions | None = None,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield a file's rows in order, in batches of bounded size.

    Parameters
    ----------
    path : path
        As for `read_table`.
    columns : sequence of Column
        Those of a model, ``estimator.model_.inputs.columns``. They are found by name.
    note : callable
        Gets a sentence about what was not read at face value, for one batch of each column.
    copied : sequence of str
        Columns that are also wanted as they were typed.
    options : FileOptions, optional
        The encoding, decimal mark and sheet.

    Yields
    ------
    features, copies : DataFrame
    """
    options = options or FileOptions()
    readers = {column.name: _reader(column) for column in columns}
    noted: set[str] = set()
    has_gaps = False
    with open_source(path, [*readers, *copied], options, note) as source:
        positions = find_columns(list(readers), source.names)
        copied_at = find_columns(copied, source.names)
        for number, block in enumerate(source.blocks):
            cells, lines = block
            found = [
                _as_in_training(Column.of(source, block, position, options.decimal), column)
                for column, position in zip(columns, positions, strict=True)
            ]
            if (headings := _headings(found, columns, is_first=number == 0)).any():
                note_headings(headings, found[0], note)
                found = [column.filter(~headings) for column in found]
                cells, lines = cells.filter(~headings), lines[~headings]
            features = {}
            for (name, read), column in zip(readers.items(), found, strict=True):
                notes: list[str] = []
                features[name] = read(column, notes.append)
                if notes and name not in noted:
                    noted.add(name)
                    note("; ".join(notes))
            X = pd.DataFrame(features, copy=False)
            if not has_gaps and (gaps := X.isna().to_numpy()).any():
                has_gaps, row = True, gaps.any(axis=1).argmax()
                note(
                    f"{source.unit} {lines[row]} is the first with missing values, in "
                    f"{listed(X.columns[gaps[row]], 6)}; such rows still get a prediction"
                )
            copies = {
                at: cells[position].cast("string").to_numpy()
                for at, position in enumerate(copied_at)
            }
            yield X, pd.DataFrame(copies, X.index).set_axis(copied, axis=1)


def _as_in_training(found: Column, column: TrainingColumn) -> Column:
    usual = [value for value in column.quantiles if value is not None]
    return replace(found, name=column.name, usual=usual)


def _headings(found: list[Column], columns: Sequence[TrainingColumn], is_first: bool) -> Mask:
    """Find a row of units, or a respelled header. Any other row must get its prediction."""
    pairs = list(zip(found, columns, strict=True))
    numeric = [cells for cells, column in pairs if column.kind == "number"]
    headings = wordy_rows(numeric, len(found[0].lines))
    for row in np.flatnonzero(headings).tolist():
        typed = [(str(cells.cells[row].as_py() or ""), column) for cells, column in pairs]
        is_units = is_first and row == 0 and not any(tidy(t) in c.categories for t, c in typed)
        headings[row] = is_units or all(loose(t) == loose(c.name) for t, c in typed)
    return headings


def _reader(column: TrainingColumn) -> Callable[[Column, Note], Any]:
    if column.kind == "category":
        return _Categories(column.categories).read
    return {"number": _read_numbers, "time": _read_dates, "duration": _read_durations}[column.kind]


def _read_dates(column: Column, note: Note) -> Any:
    def parse(texts: list[str]) -> Any:  # of bare numbers, only those like 20241231 are dates
        whole = [None if is_number(text) and len(text) != 8 else text for text in texts]
        return pd.to_datetime(whole, errors="coerce", utc=True, format="ISO8601")

    return _read_times(column, parse, "dates like 2024-12-31")


def _read_durations(column: Column, note: Note) -> Any:
    def parse(texts: list[str]) -> Any:  # a bare number could count seconds or days
        return pd.to_timedelta([None if is_number(t) else t for t in texts], errors="coerce")

    return _read_times(column, parse, "durations like 01:30:00 or 90s")


def _read_times(column: Column, parse: Callable[[list[str]], Any], form: str) -> Any:
    codes = column.text.codes
    times = parse(column.text.categories.tolist()).array.take(codes, allow_fill=True)
    if (unread := times.isna() & (codes >= 0)).any():
        raise ValueError(f"column {quote(column.name)} needs {form}, not {column.cite(unread)}")
    return times


def _read_numbers(column: Column, note: Note) -> Any:
    values = column.as_numbers(note)
    strays = column.numbers.strays & np.isnan(values)
    if strays.sum() > max(10, 0.9 * len(values)):
        raise ValueError(
            f"column {quote(column.name)} held numbers in training, but has {column.cite(strays)}"
        )
    return values


class _Categories:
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

    def read(self, column: Column, note: Note) -> pd.Categorical:
        """Return each cell's category. A cell that has none keeps its text."""
        typed, rows = column.distinct()
        values = np.array(list(map(self._match, typed)), object)
        unseen = np.array([value is not None and value not in self.exact for value in values])[rows]
        if unseen.any():
            note(f"column {quote(column.name)}: {column.cite(unseen)} is new to the model")
        return pd.Categorical(values)[rows]

    def _match(self, typed: str) -> str | None:
        text = tidy(typed)
        known = self.exact.get(typed) or self.exact.get(text)
        if text in MISSING:
            return known if text else None
        return known or self.similar.get(self._key(text), text)
