"""Turns a column of cells into numbers, or into text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Floats, Indices, Mask
from .cells import Note, Source, counted, quote, tidy

#: Cells that stand for a missing value.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
#: Among numbers these do too, though they can be labels or categories.
_BLANKS = pa.array([*MISSING, "None", "none", "na", "-"])
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " '’\u00a0\u202f"
_SYMBOL = r"\p{Sc} ?|[ \x{a0}]?[\p{Sc}%]$"
_SAMPLE = 256
_SAMPLED_ROWS = 10_000


def _number_pattern(mark: str) -> str:
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[mark]}{_SPACERS}][0-9]{{3}})+"
    return f"^[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


def likely_decimal(cells: Sequence[str], separator: str) -> str:
    """Return the decimal mark that fits most of a file's first cells."""
    sample = [cell.strip() for cell in cells[: 16 * _SAMPLE]]
    points, commas = (
        sum(map(bool, map(re.compile(_number_pattern(m)).match, sample))) for m in ".,"
    )
    if points == commas:  # 1,234 could be either, and semicolons are there to free the comma
        return "," if separator == ";" and any("," in cell for cell in sample) else "."
    return "." if points > commas else ","


class Numbers(NamedTuple):
    """A column read as numbers.

    Attributes
    ----------
    values : ndarray
        Each is finite, or NaN.
    strays : ndarray of bool
        The cells that are neither a finite number nor missing.
    respelled : int or None
        The first cell whose number has thousands marks or a symbol, or could have had.
    """

    values: Floats
    strays: Mask
    respelled: int | None = None


class Column:
    """The cells of one column, which can be read either way."""

    def __init__(
        self, name: str, cells: pa.ChunkedArray, lines: Indices, source: Source, decimal: str | None
    ) -> None:
        self.name, self.cells, self.lines = name, cells, lines
        self._source, self._decimal = source, decimal

    def filter(self, rows: Mask) -> "Column":
        """Return the same column with only those rows."""
        cells = self.cells.filter(rows)
        return Column(self.name, cells, self.lines[rows], self._source, self._decimal)

    @cached_property
    def sample(self) -> "Column":
        """The column itself or, if it is long, some rows from all over it."""
        count = len(self.lines)
        if count <= 2 * _SAMPLED_ROWS:
            return self
        rows = np.zeros(count, bool)
        rows[np.random.default_rng(0).choice(count, _SAMPLED_ROWS, replace=False)] = True
        return self.filter(rows)

    @cached_property
    def is_whole(self) -> bool:
        """Whether none of its numbers has a fraction."""
        values = self.numbers.values  # the first few settle most columns
        return not any((np.floor(part) < part).any() for part in (values[:64], values))

    @cached_property
    def is_zero_padded(self) -> bool:
        """Whether it has codes such as 007, which are not quantities."""
        if not pa.types.is_string(self.cells.type) or not self.is_whole:
            return False
        distinct = pc.unique(self.sample.cells)
        return bool(pc.match_substring_regex(distinct, r"^ *0\d+ *$").true_count)

    @cached_property
    def is_plainly_text(self) -> bool:
        """Whether a glance shows that it is not numeric, which saves trying all of a long one."""
        if _plain_numbers(self.cells[:_SAMPLE], self._source.decimal):
            return False
        values, strays, _ = self.sample.numbers
        return bool(strays.sum() > 100 + 2 * np.isfinite(values).sum())

    def cite(self, rows: Mask | int) -> str:
        """Name a cell, or the first of several, for a message."""
        row = rows if isinstance(rows, int) else int(rows.argmax())
        return f"{quote(self.cells[row].as_py())} on {self.place(row)}"

    def place(self, row: int) -> str:
        """Name a row's place in the file."""
        return f"{self._source.unit} {self.lines[row]}"

    @cached_property
    def _coded(self) -> pa.DictionaryArray:
        return _encode(self.cells).combine_chunks()

    @cached_property
    def text(self) -> pd.Categorical:
        """The cells without outer spaces. The categories are sorted."""
        typed = self._coded.dictionary.cast(pa.string()).fill_null("").to_pylist()
        tidied = [None if text in MISSING else text for text in map(tidy, typed)]
        return pd.Categorical(np.array(tidied, object))[self._coded.indices.to_numpy()]

    @cached_property
    def numbers(self) -> Numbers:
        """The cells as numbers."""
        mark = self._decimal or self._source.decimal
        marks = mark if self._decimal else mark + _OTHER_MARK[mark]
        found = _plain_numbers(self.cells, mark) or _spelled_numbers(self._coded, marks)
        values, strays, respelled = found
        infinite = np.isinf(values)
        if infinite.any():
            values, strays = np.where(infinite, np.nan, values), strays | infinite
        return Numbers(values, strays, respelled)

    @cached_property
    def truths(self) -> Floats | None:
        """The cells as 1 and 0, if they all say true or false."""
        if len(self.sample.text.categories) > 6:
            return None
        words = [text.lower() for text in self.text.categories]
        if not words or not set(words) <= {"true", "false"}:
            return None
        return np.array([*(word == "true" for word in words), np.nan])[self.text.codes]

    def as_numbers(self, note: Note, fate: str = "read as missing") -> Floats:
        """Return the numbers, and note any cell that was not a plain one."""
        values, strays, respelled = self.numbers
        if strays.any() and np.isnan(values).all() and self.truths is not None:
            return self.truths
        if respelled is not None:
            note(
                f"column {quote(self.name)}: read {self.cite(respelled)} as "
                f"{values[respelled]:.15g}; --decimal sets the decimal mark"
            )
        if strays.any():
            note(
                f"column {quote(self.name)}: {self.cite(strays)} is not a finite number "
                f"({counted(int(strays.sum()), 'such cell')}, {fate})"
            )
        return values


def _plain_numbers(cells: pa.ChunkedArray, mark: str) -> Numbers | None:
    """Read a column of plain numbers, missing values and rare strays. This is the fast path."""
    strays = np.zeros(len(cells), bool)
    if not pa.types.is_string(cells.type):
        return Numbers(cells.cast(pa.float64(), safe=False).to_numpy(), strays)
    values, first = np.empty(len(cells)), 0
    for chunk in cells.chunks:
        rows = slice(first, first := first + len(chunk))
        if (plain := _cast(_swap_marks(chunk) if mark == "," else chunk)) is not None:
            values[rows] = plain.to_numpy(zero_copy_only=False)
            continue
        values[rows], strays[rows], respelled = _spelled_numbers(_encode(chunk), mark)
        if respelled is not None or strays[rows].mean() > 0.01:
            return None
    return Numbers(values, strays)


def _encode(cells: Any) -> Any:
    return pc.dictionary_encode(cells, "encode")


def _swap_marks(cells: pa.Array) -> pa.Array:
    *layout, text = cells.buffers()
    codes = np.frombuffer(text or b"", np.uint8)
    is_mark = ((codes == ord(".")) | (codes == ord(","))).view(np.uint8)
    swapped = pa.py_buffer(codes ^ is_mark * (ord(".") ^ ord(",")))
    return pa.Array.from_buffers(cells.type, len(cells), [*layout, swapped], offset=cells.offset)


def _cast(cells: pa.Array) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        cells[:_SAMPLE].cast(pa.float64())  # Arrow is slow to fail on many cells
        return cells.cast(pa.float64())
    for trim in False, True:
        cells = pc.ascii_trim_whitespace(cells) if trim else cells
        with suppress(pa.ArrowInvalid):
            return pc.if_else(pc.is_in(cells, _BLANKS), None, cells).cast(pa.float64())
    return None


def _spelled_numbers(coded: pa.DictionaryArray, marks: str) -> Numbers:
    """Read what numbers a column has, with the first of the decimal marks that fits most."""
    typed = pc.utf8_trim_whitespace(coded.dictionary).fill_null("")
    # Only these, since the same normal form would turn 10² into 102.
    is_full_width = pc.match_substring_regex(typed, "^[＋-９]+$")
    typed = pc.if_else(is_full_width, pc.utf8_normalize(typed, "NFKC"), typed)
    rows = coded.indices.to_numpy()
    bare = pc.replace_substring(pc.replace_substring_regex(typed, _SYMBOL, ""), "−", "-")
    fits = {mark: pc.match_substring_regex(bare, _number_pattern(mark)) for mark in marks}
    mark = max(fits, key=lambda mark: fits[mark].true_count)
    digits = pc.if_else(fits[mark], bare, None)
    digits = pc.replace_substring_regex(digits, f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
    values = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    known = pc.or_(fits[mark], pc.is_in(typed, _BLANKS))
    changed = pc.not_equal(digits, typed) if mark == marks[0] else pc.match_substring(digits, mark)
    respelled = np.asarray(changed.fill_null(False))[rows]
    return Numbers(
        values.to_numpy(zero_copy_only=False)[rows],
        ~np.asarray(known)[rows],
        int(respelled.argmax()) if respelled.any() else None,
    )
