"""Finds rows below the header that hold no data: nothing, units, or the header again."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from ..arrays import Mask
from .cells import Block, Note, Source, counted
from .spelling import MISSING, is_number
from .values import Column


def without_empty_rows(source: Source, note: Note) -> Iterator[Block]:
    """Yield the blocks without the rows that have only spaces."""
    count, first, last_kept = 0, 0, 0
    for cells, lines in source.blocks:
        empty = np.arange(len(lines))
        for position, column in enumerate(cells.columns[: len(source.names)]):
            candidates = column.take(empty) if position else column
            empty = empty[pc.utf8_is_space(candidates).fill_null(True).to_numpy()]
            if not len(empty):
                break
        else:
            count, first = count + len(empty), first or int(lines[empty[0]])
            cells, lines = Block(cells, lines).without(empty)
        if len(lines):
            last_kept = lines[-1]
            yield Block(cells, lines)
    if 0 < first < last_kept:  # those at the end shift no row
        note(f"skipped {counted(count, 'empty row')}, from {source.unit} {first}")


def without_header_again(source: Source, note: Note) -> Iterator[Block]:
    """Yield the blocks without the header, which joined files and printed pages repeat."""
    named = [(position, name) for position, name in enumerate(source.names) if name not in MISSING]
    # A row of data could equal a header that has only numbers, or only one name.
    is_distinct = len(named) > 1 and not all(is_number(name) for _, name in named)
    count, first = 0, 0
    for cells, lines in source.blocks:
        again = np.arange(len(lines) if is_distinct else 0)
        for position, name in named:
            if len(again):
                candidates = (
                    cells[position].take(again) if len(again) < len(lines) else cells[position]
                )
                same = pc.equal(pc.ascii_trim_whitespace(candidates), name)
                again = again[same.fill_null(False).to_numpy()]
        if len(again):
            count, first = count + len(again), first or int(lines[again[0]])
            cells, lines = Block(cells, lines).without(again)
        if len(lines):
            yield Block(cells, lines)
    if count:
        note(f"skipped {counted(count, 'repeat')} of the header, from {source.unit} {first}")


def wordy_rows(numeric: Sequence[Column], rows: int) -> Mask:
    """Return the rows that have no number in those columns, but words in at least two."""
    strays = [column.numbers.strays for column in numeric if column.numbers.strays.any()]
    if len(strays) < 2:
        return np.zeros(rows, bool)
    wordy: Mask = np.sum(strays, axis=0) >= 2
    for column in numeric:
        wordy &= np.isnan(column.numbers.values)
    return wordy


def note_headings(headings: Mask, column: Column, note: Note) -> None:
    """Say which rows are left out, if any."""
    if headings.any():
        note(
            f"left out {counted(int(headings.sum()), 'row')} with words in place of all numbers, "
            f"from {column.place(int(headings.argmax()))}"
        )
