"""Turns a column of cells into numbers, times or text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._support.arrays import Floats, Indices, Mask
from ..preparation import dates, kinds, spelling
from ..preparation.columns import category_text
from ..preparation.spelling import MISSING, Cells, Numbers, matches
from .cells import Block, Note, Source, counted, loose, quote, tidy

#: A long column is judged by runs of rows from all over it.
_RUNS, _RUN_ROWS = 100, 100
_GLANCE = 1000


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column, which can be read in any of those ways."""

    name: str
    cells: pa.ChunkedArray
    lines: Indices
    source: Source
    note: Note
    usual: Sequence[float] = ()  # some of its values in training

    @classmethod
    def of(cls, source: Source, block: Block, at: int) -> "Column":
        """Return one column of a block."""
        return cls(source.names[at], block.cells[at], block.lines, source, source.request.note)

    def say(self, text: str) -> None:
        """Note something about the column."""
        self.note(f"column {quote(self.name)}: {text}")

    def filter(self, rows: Mask) -> "Column":
        """Return the same column with only those rows."""
        return replace(self, cells=self.cells.filter(rows), lines=self.lines[rows])

    def cite(self, rows: Mask | int) -> str:
        """Name a cell, or the first of several, for a message."""
        row = rows if isinstance(rows, int) else int(rows.argmax())
        return f"{quote(self.cells[row].as_py())} on {self.source.unit} {self.lines[row]}"

    @cached_property
    def filled(self) -> Mask:
        """The rows in which it is not empty."""
        return self.cells.is_valid().to_numpy()

    @cached_property
    def sample(self) -> Cells:
        """Its cells or, if they are many, some from all over it."""
        is_sparse = 2 * self.cells.null_count > len(self.cells)
        cells = self.cells.drop_null() if is_sparse else self.cells
        if len(cells) <= 2 * _RUNS * _RUN_ROWS:
            return cells
        starts = _RUN_ROWS * np.random.default_rng(0).choice(len(cells) // _RUN_ROWS, _RUNS, False)
        return pa.concat_arrays([run for at in starts for run in cells.slice(at, _RUN_ROWS).chunks])

    @cached_property
    def kind(self) -> kinds.Kind:
        """What it holds."""
        if self.source.is_declared:
            return kinds.declared_kind(self.sample.to_pandas())
        return kinds.guessed_kind(self.name, self.sample.cast(pa.string()))

    @cached_property
    def is_identifier(self) -> bool:
        """Whether nearly every row has its own text."""
        distinct = len(pc.unique(filled := self.sample.drop_null()))
        # A sample has few repeats even where the whole column has many, so only none settles it.
        if not distinct == len(filled) > 1000:
            distinct, filled = len(self.text.categories), self.text.dropna()
        return kinds.is_identifier(distinct, len(filled), self.source.is_declared)

    def has(self, pattern: str) -> Mask:
        """Return the rows in which a regular expression is found."""
        if len(pc.unique(self.cells[:_GLANCE])) > _GLANCE / 2:
            return matches(self.cells.cast(pa.string()), pattern)
        return matches(self._coded.dictionary.cast(pa.string()), pattern)[self._coded.indices]

    @cached_property
    def _coded(self) -> pa.DictionaryArray:
        return spelling.encode(self.cells)

    def distinct(self) -> tuple[list[str | None], Indices]:
        """Return the distinct cells as they were typed, and each row's position among them."""
        cells = self._coded.dictionary.to_pylist()
        if not pa.types.is_string(self.cells.type):
            cells = [None if pd.isna(cell) else category_text(cell) for cell in cells]
        return cells, self._coded.indices.to_numpy()

    @cached_property
    def text(self) -> pd.Categorical:
        """The cells as sorted categories. Unless declared, they are tidied and may be missing."""
        typed, rows = self.distinct()
        if not self.source.is_declared:
            tidied = (tidy(text or "") for text in typed)
            typed = [None if text in MISSING else text for text in tidied]
        return pd.Categorical(np.array(typed, object))[rows]

    @cached_property
    def numbers(self) -> Numbers:
        """The cells as finite numbers or NaN."""
        if pa.types.is_temporal(self.cells.type):
            return Numbers(np.full(len(self.lines), np.nan), self.filled)
        if pa.types.is_string(self.cells.type):
            found = spelling.styled_numbers(self.cells, self.source.style, self.usual)
        else:
            values = self.cells.cast(pa.float64(), safe=False).to_numpy()
            found = Numbers(values, np.zeros(len(values), bool))
        if (infinite := np.isinf(found.values)).any():
            values = np.where(infinite, np.nan, found.values)
            return found._replace(values=values, strays=found.strays | infinite)
        return found

    def as_numbers(self, fate: str = "read as missing") -> Floats:
        """Return the numbers, and note any cell that was not a plain one."""
        values, strays, row = self.numbers
        if row is not None:
            is_share = "%" in self.cite(row) and not self.source.style.whole_percentages
            if is_share and (bare := (np.abs(values) > 1) & ~self.has("%")).any():
                both = f"{self.cite(row)} is a percentage, but {self.cite(bare)} has no %"
                raise ValueError(f"column {quote(self.name)}: {both}; give it to both or neither")
            advice = "" if is_share else "; --decimal sets the decimal mark"
            self.say(f"read {self.cite(row)} as {values[row]:.15g}{advice}")
        self._note_strays(strays, "finite number", fate)
        return values

    def _note_strays(self, strays: Mask, noun: str, fate: str = "read as missing") -> None:
        if strays.any():
            count = counted(int(strays.sum()), "such cell")
            self.say(f"{self.cite(strays)} is not a {noun} ({count}, {fate})")

    def as_times(self, kind: str) -> Any:
        """Return dates or durations."""
        if pa.types.is_temporal(self.cells.type):
            return self.cells.to_pandas().array
        cells = self.cells.cast(pa.string())
        times = self._dates(cells) if kind == "time" else dates.durations(cells)
        unread = pc.utf8_trim_whitespace(cells.filter(strays := times.isna())).fill_null("")
        strays[strays] = ~np.asarray(pc.is_in(unread, spelling.BLANKS))
        noun = "date like 2024-12-31" if kind == "time" else "duration like 01:30:00 or 90s"
        if strays.sum() > times.notna().sum():
            raise ValueError(f"column {quote(self.name)} needs a {noun}, not {self.cite(strays)}")
        self._note_strays(strays, noun)
        return times.array

    def _dates(self, cells: Cells) -> pd.DatetimeIndex:
        options, shown = self.source.request.options, self.source.date_orders
        readings = dates.date_readings(cells, options.date_order or shown.get(self.name))
        (order, times), *rivals = readings.items()
        if rivals:
            cell = self.cite((times != rivals[0][1]) & times.notna())
            raise ValueError(
                f"column {quote(self.name)}: the order of day and month cannot be told in {cell}; "
                f"say --date-order {order} or --date-order {rivals[0][0]}"
            )
        shown[self.name] = order or ""
        if times.isna().all() and (is_day := np.abs(days := self.numbers.values) < 1e5).any():
            is_named = loose(self.name) in map(loose, options.dates)
            if is_named or kinds.are_serial_dates(self.name, days):
                times = dates.serial_dates(np.where(is_day, days, np.nan))
                self.say(f"read {self.cite(is_day)} as {times[is_day.argmax()]}")
        return times
