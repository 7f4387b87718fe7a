"""Finds rows below the header that hold no data: nothing, units, or the header again."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._support.arrays import Indices, Mask
from .cells import Block, Note, Source, counted
from .spelling import MISSING, is_number
from .values import Column


def without_empty_rows(source: Source, note: Note) -> Iterator[Block]:
    """Yield the blocks without the rows that have only spaces."""
    count, first, last_kept = 0, 0, 0
    for block in source.blocks:
        if len(empty := _rows_where(block, range(len(source.names)), _is_blank)):
            count, first = count + len(empty), first or int(block.lines[empty[0]])
            block = block.without(empty)
        if len(block.lines):
            last_kept = block.lines[-1]
            yield block
    if 0 < first < last_kept:  # those at the end shift no row
        note(f"skipped {counted(count, 'empty row')}, from {source.unit} {first}")


def without_header_again(source: Source, note: Note) -> Iterator[Block]:
    """Yield the blocks without the header, which joined files and printed pages repeat."""
    named = {at: name for at, name in enumerate(source.names) if name not in MISSING}
    # A row of data could equal a header that has only numbers, or only one name.
    if len(named) < 2 or all(map(is_number, named.values())):
        yield from source.blocks
        return

    def is_name(cells: pa.ChunkedArray, position: int) -> pa.ChunkedArray:
        return pc.equal(pc.ascii_trim_whitespace(cells), named[position]).fill_null(False)

    count, first = 0, 0
    for block in source.blocks:
        if len(again := _rows_where(block, named, is_name)):
            count, first = count + len(again), first or int(block.lines[again[0]])
            block = block.without(again)
        if len(block.lines):
            yield block
    if count:
        note(f"skipped {counted(count, 'repeat')} of the header, from {source.unit} {first}")


def _is_blank(cells: pa.ChunkedArray, position: int) -> pa.ChunkedArray:
    return pc.utf8_is_space(cells).fill_null(True)


def _rows_where(
    block: Block, positions: Iterable[int], test: Callable[[pa.ChunkedArray, int], pa.ChunkedArray]
) -> Indices:
    """Return the rows that pass a test in all those columns. The first rules out nearly all."""
    rows = np.arange(len(block.lines))
    for position in positions:
        if not len(rows):
            break
        cells = block.cells[position]
        candidates = cells.take(rows) if len(rows) < len(cells) else cells
        rows = rows[test(candidates, position).to_numpy()]
    return rows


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
