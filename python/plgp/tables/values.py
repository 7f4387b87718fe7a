"""Turns a column of cells into numbers, or into text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._support.arrays import Floats, Indices, Mask
from . import spelling
from .cells import Block, Note, Source, counted, quote, tidy
from .spelling import MISSING, OTHER_MARK, Numbers

_SAMPLED_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column, which can be read either way."""

    name: str
    cells: pa.ChunkedArray
    stored: pa.ChunkedArray | None  # those that a workbook holds as numbers
    lines: Indices
    source: Source
    decimal: str | None  # as the user gave it
    usual: Sequence[float] = ()  # some of its values in training

    @classmethod
    def of(cls, source: Source, block: Block, position: int, decimal: str | None) -> "Column":
        """Return one column of a block."""
        (cells, lines), width = block, len(source.names)
        stored = cells[width + position] if cells.num_columns > width else None
        return cls(source.names[position], cells[position], stored, lines, source, decimal)

    def filter(self, rows: Mask) -> "Column":
        """Return the same column with only those rows."""
        stored = None if self.stored is None else self.stored.filter(rows)
        return replace(self, cells=self.cells.filter(rows), stored=stored, lines=self.lines[rows])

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
        if spelling.plain_numbers(self.cells[: spelling.GLANCE], self.source.decimal):
            return False
        values, strays, _ = self.sample.numbers
        return bool(strays.sum() > 100 + 2 * np.isfinite(values).sum())

    def cite(self, rows: Mask | int) -> str:
        """Name a cell, or the first of several, for a message."""
        row = rows if isinstance(rows, int) else int(rows.argmax())
        return f"{quote(self.cells[row].as_py())} on {self.place(row)}"

    def place(self, row: int) -> str:
        """Name a row's place in the file."""
        return f"{self.source.unit} {self.lines[row]}"

    @cached_property
    def _coded(self) -> pa.DictionaryArray:
        return spelling.encode(self.cells).combine_chunks()

    def distinct(self) -> tuple[list[str], Indices]:
        """Return the distinct cells as they were typed, and each row's position among them."""
        typed = self._coded.dictionary.cast(pa.string()).fill_null("").to_pylist()
        return typed, self._coded.indices.to_numpy()

    @cached_property
    def text(self) -> pd.Categorical:
        """The cells without outer spaces. The categories are sorted."""
        typed, rows = self.distinct()
        tidied = [None if text in MISSING else text for text in map(tidy, typed)]
        return pd.Categorical(np.array(tidied, object))[rows]

    @cached_property
    def numbers(self) -> Numbers:
        """The cells as numbers."""
        if self.stored is not None:
            texts = pc.if_else(self.stored.is_valid(), None, self.cells)
            found, stored = replace(self, cells=texts, stored=None).numbers, self.stored.to_numpy()
            return found._replace(values=np.where(np.isnan(stored), found.values, stored))
        if self.decimal or not pa.types.is_string(self.cells.type):
            return self._numbers_with(self.decimal or ".")
        mark = self.source.decimal
        if doubt := spelling.doubtful_mark(self.cells, self.source.doubtful_marks):
            return self._likelier_numbers(doubt[0])._replace(respelled=doubt[1])
        return self._numbers_with(mark + OTHER_MARK[mark])

    def _numbers_with(self, marks: str) -> Numbers:
        values, strays, respelled = spelling.plain_numbers(
            self.cells, marks[0]
        ) or spelling.spelled_numbers(self._coded, marks)
        infinite = np.isinf(values)
        if infinite.any():
            values, strays = np.where(infinite, np.nan, values), strays | infinite
        return Numbers(values, strays, respelled)

    def _likelier_numbers(self, seen: str) -> Numbers:
        """Read cells such as 1.234 with the file's decimal mark, unless that is plainly wrong."""
        mark = OTHER_MARK[seen] if spelling.looks_grouped(self.cells) else self.source.decimal
        readings = [self._numbers_with(mark), self._numbers_with(OTHER_MARK[mark])]
        return max(readings, key=lambda reading: _count_like(reading.values, self.usual))

    def as_numbers(self, note: Note, fate: str = "read as missing") -> Floats:
        """Return the numbers, and note any cell that was not a plain one."""
        values, strays, respelled = self.numbers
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


def _count_like(values: Floats, usual: Sequence[float]) -> int:
    """Count the values that are within the range of the usual ones, and whole if those are."""
    if not usual:
        return 0
    is_like = (values >= min(usual)) & (values <= max(usual))
    if all(value % 1 == 0 for value in usual):
        is_like &= values % 1 == 0
    return int(is_like.sum())
