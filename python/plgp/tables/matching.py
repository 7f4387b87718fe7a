"""Reads new rows for a fitted model, a block at a time, as its training rows were read."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._support.arrays import Mask
from .._support.files import StrPath
from ..preparation.columns import Column as Trained
from ..preparation.spelling import is_number
from .categories import KnownCategories
from .cells import Block, FileOptions, Note, Request, listed, loose, note_rows, quote, tidy
from .header import find_columns, matching_columns
from .rows import total_rows, wordy_rows
from .sources import open_source
from .values import Column


def read_batches(
    path: StrPath,
    columns: Sequence[Trained],
    note: Note,
    *,
    needed: Collection[int] | None = None,
    copied: Sequence[str] = (),
    options: FileOptions | None = None,
    whole_percentages: bool = False,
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
    needed : collection of int, optional
        The positions of the columns that are to be read, if not all. The others come as missing
        values, and a file with a header need not have them.
    copied : sequence of str
        Columns that are also wanted as they were typed.
    options : FileOptions, optional
        The layout, and how numbers and dates are spelled.
    whole_percentages : bool
        Whether the model was trained on 45% read as 45.

    Yields
    ------
    features, copies : DataFrame
    """
    names, options = [column.name for column in columns], options or FileOptions()
    read = set(names if needed is None else (names[at] for at in needed))
    known = {column.name: KnownCategories(column.categories) for column in columns}
    noted: set[str] = set()
    has_gaps = False
    with open_source(path, Request([*names, *copied], options, note)) as source:
        source.style = source.style._replace(whole_percentages=whole_percentages)
        present = _present(columns, read if options.header else set(names), source.names)
        positions = find_columns([column.name for column in present], source.names, names)
        copied_at = find_columns(copied, source.names)
        for number, block in enumerate(source.blocks):
            found = [
                _as_in_training(Column.of(source, block, position), column, noted)
                for column, position in zip(present, positions, strict=True)
            ]
            cells, lines = block
            if (rows := _not_data(found, present, block, number == 0)).any():
                note_rows(source, lines[rows], "row", "of units, names or totals")
                found = [column.filter(~rows) for column in found]
                cells, lines = cells.filter(~rows), lines[~rows]
            pairs = (pair for pair in zip(found, present, strict=True) if pair[1].name in read)
            features = {new.name: _read(new, old.kind, known[old.name]) for new, old in pairs}
            X = pd.DataFrame(features, pd.RangeIndex(len(lines)), copy=False)
            if not has_gaps and (gaps := X.isna().to_numpy()).any():
                has_gaps, row = True, gaps.any(axis=1).argmax()
                note(
                    f"{source.unit} {lines[row]} is the first with missing values, in "
                    f"{listed(X.columns[gaps[row]], 6)}; such rows still get a prediction"
                )
            copies = {
                at: cells[each].cast("string").to_numpy() for at, each in enumerate(copied_at)
            }
            X = X.reindex(columns=names)
            yield X, pd.DataFrame(copies, X.index).set_axis(copied, axis=1)


def _present(columns: Sequence[Trained], needed: set[str], header: Sequence[str]) -> list[Trained]:
    """Return the needed columns, and others that a file has: they help to tell a row of totals."""
    matches = matching_columns([column.name for column in columns], header)
    pairs = zip(columns, matches, strict=True)
    return [one for one, found in pairs if one.name in needed or len(found) == 1] or list(columns)


def _as_in_training(found: Column, column: Trained, noted: set[str]) -> Column:
    def note(text: str) -> None:
        noted.add(column.name)
        if is_first:
            found.note(text)

    is_first = column.name not in noted
    usual = [value for value in column.quantiles if value is not None]
    return replace(found, name=column.name, usual=usual, note=note)


def _not_data(found: list[Column], columns: Sequence[Trained], block: Block, is_top: bool) -> Mask:
    """Find a row of units, a respelled header or a total. Any other must get its prediction."""
    first = Column.of(found[0].source, block, 0)
    if first.source.is_declared:
        return np.zeros(len(block.lines), bool)
    pairs = list(zip(found, columns, strict=True))
    numeric = [cells for cells, column in pairs if column.kind == "number"]
    rows = wordy_rows(numeric, len(block.lines))
    is_plain = any(each.name == first.name and not each.numbers.strays.any() for each in numeric)
    totals = total_rows([] if is_plain else [first], numeric, len(rows))
    if is_top and not any(each.filled[0] and str(each.cells[0]).strip(" -") for each in found):
        tops = (cells[:2].cast("string").fill_null("").to_pylist() for cells in block.cells)
        rows[0] = any(top[0] and not is_number(top[0]) and is_number(top[-1]) for top in tops)
    for row in np.flatnonzero(rows | totals).tolist():
        typed = [(str(cells.cells[row].as_py() or ""), column) for cells, column in pairs]
        is_known = any(tidy(text) in column.categories for text, column in typed)
        is_header = all(loose(text) == loose(column.name) for text, column in typed)
        rows[row] = is_header or (not is_known and (totals[row] or (is_top and row == 0)))
    return rows


def _read(column: Column, kind: str, known: KnownCategories) -> Any:
    if kind != "number":
        return known.read(column) if kind == "category" else column.as_times(kind)
    values, strays = column.as_numbers(), column.numbers.strays
    if strays.sum() > max(10, 0.9 * len(values)):
        name = quote(column.name)
        raise ValueError(f"column {name} held numbers in training, but has {column.cite(strays)}")
    return values
