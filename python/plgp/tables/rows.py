"""Finds rows below the header that hold no data: nothing, the header again, units or totals."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from .._support.arrays import Indices, Mask
from ..preparation.spelling import MISSING, is_number, matches
from .cells import Block, Source, loose, note_rows
from .values import Column

_TOTAL = r"(?i)^\W*(grand |sub.?)?(tota+l[es]?|summ?e?|gesamt|合計|合计|итого)(\W|$)| total\W*$"
_STATISTIC = r"(?i)^\W*((grand )?totals?|sum|mean|average|avg|median|st\.? ?d(ev)?|sd)\W*$"
#: A total may differ from its sum by this share, since the cells may have been rounded.
_ROUNDING = 0.005


def without_filler(blocks: Iterator[Block], source: Source) -> Iterator[Block]:
    """Drop empty rows, and the header where joined files and printed pages repeat it."""
    blank = dict.fromkeys(range(len(source.names)), "")
    named = {at: name for at, name in enumerate(source.names) if name not in MISSING}
    # A row of data could equal a header that has only numbers, or only one name.
    can_tell = len(named) > 1 and not all(map(is_number, named.values()))
    empty, again, last_kept = list[int](), list[int](), 0
    for block in blocks:
        kept = np.ones(len(block.lines), bool)
        for lines, texts in [(empty, blank), (again, named)][: 1 + can_tell]:
            kept[rows := _rows_like(block, texts)] = False
            lines += block.lines[rows].tolist()
        if kept.any():
            last_kept = block.lines[kept][-1]
            yield block if kept.all() else Block(block.cells.filter(kept), block.lines[kept])
    note_rows(source, [line for line in empty if line < last_kept], "empty row")
    note_rows(source, again, "repeat", "of the header")


def _rows_like(block: Block, texts: dict[int, str]) -> Indices:
    """Return the rows that have those texts in those columns. The first rules out nearly all."""
    rows = np.arange(len(block.lines))
    for position, text in texts.items():
        if not len(rows):
            break
        cells = block.cells[position]
        cells = (cells.take(rows) if len(rows) < len(cells) else cells).cast("string")
        same = pc.equal(pc.ascii_trim_whitespace(cells), text) if text else pc.utf8_is_space(cells)
        rows = rows[same.fill_null(not text).to_numpy()]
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


def refuse_second_table(headings: Mask, target: Column) -> None:
    """Refuse a row of words that heads other columns than the header did."""
    names = set(map(loose, target.source.names))
    for row in (np.flatnonzero(headings[2:]) + 2).tolist():
        cell, units = loose(str(target.cells[row])), loose(str(target.cells[0]))
        follows_gap = target.lines[row] > target.lines[row - 1] + 1
        if cell not in (loose(target.name), units) and (follows_gap or cell in names):
            raise ValueError(f"another table seems to start with {target.cite(row)}; remove it")


@np.errstate(over="ignore", invalid="ignore")
def total_rows(labels: Sequence[Column], numeric: Sequence[Column], rows: int) -> Mask:
    """Return the rows that are called a total, and add up most columns or a section of them."""
    totals: Mask = np.any([np.zeros(rows, bool), *(each.has(_TOTAL) for each in labels)], axis=0)
    at = np.flatnonzero(totals)
    votes = np.zeros(len(at))
    for values in (column.numbers.values for column in numeric if len(at)):
        running = np.nancumsum(np.where(totals, 0, values))
        sums = np.array([running[at], np.diff(running[at], prepend=0), running[0 * at - 1]])
        agrees = (np.isclose(values[at], sums, _ROUNDING, 0) & (sums != 0)).any(axis=0)
        votes += np.where(agrees, 1, -np.isfinite(values[at]).astype(int))
    totals[at] = votes > 0
    return totals


@np.errstate(over="ignore", invalid="ignore")
def summary_rows(labels: Sequence[Column], numeric: Sequence[Column], target: Column) -> Mask:
    """Return the rows of a whole table that are totals, or that close it with a statistic."""
    found = total_rows(labels, numeric, len(target.lines))
    for label in labels:  # a name that also occurs higher up is a category, as "Average" may be
        if matches(label.cells[-4:].cast("string"), _STATISTIC).any():
            rows = np.flatnonzero(label.has(_STATISTIC) & ~found)
            is_closing = len(rows) and rows[0] >= len(found) - len(rows) - 3 > 2
            found[rows] = is_closing and len(pc.unique(label.cells.take(rows))) == len(rows)
    if target.kind == "number":  # a last row needs no name if it dwarfs the rest and is their sum
        rows = np.flatnonzero(~found & ~np.isnan(target.numbers.values))
        values = target.numbers.values[rows]
        if len(rows) > 3 and abs(values[-1]) > 2.5 * np.abs(values[:-1]).max():
            found[rows[-1]] = np.isclose(values[-1], values[:-1].sum(), _ROUNDING, 0)
    return found
