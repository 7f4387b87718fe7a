"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._support.extras import require
from .cells import HEAD_ROWS, Block, Note, Source, find_header, listed, quote, tidy

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_BLOCK_ROWS = 2**14


def open_workbook(path: Path, wanted: Collection[str], sheet: str | None, note: Note) -> Source:
    """Find the sheet and the header of a workbook."""
    calamine = require("python_calamine", "files")
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            titles = book.sheet_names
            if sheet is not None and sheet not in titles:
                raise ValueError(f"no sheet is named {quote(sheet)}; there are {listed(titles)}")
            sheets = (
                book.get_sheet_by_name(title, load_merged_cells=False)
                for title in (titles if sheet is None else [sheet])
            )
            chosen, header = _choose(sheets, wanted)
    except calamine.CalamineError as error:
        raise ValueError(f"this is not a readable workbook: {error}") from None
    if sheet is None and len(titles) > 1:
        note(f"read the sheet {quote(chosen.name)}; --sheet chooses another")
    rows = chosen.iter_rows()
    *above, names = _as_text(islice(rows, header + 1))
    if any(map(any, above)):
        note(f"skipped what is above the header in row {header + 1}")
    return Source(list(map(tidy, names)), _blocks(rows, header + 2))


def _choose(sheets: Iterator[Any], wanted: Collection[str]) -> tuple[Any, int]:
    """Return the first sheet that has the most wanted names, and the position of its header."""
    best, most = None, -1
    for sheet in sheets:
        if sheet.height:
            header, found = find_header(_as_text(islice(sheet.iter_rows(), HEAD_ROWS)), wanted)
            if found > most:
                best, most = (sheet, header), found
            if found == len(wanted):
                break
    if best is None:
        raise ValueError("the sheet is empty")
    return best


def _as_text(rows: Iterable[list[Any]]) -> list[list[str]]:
    return [list(map(_as_typed, row)) for row in rows]


def _as_typed(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _blocks(rows: Iterator[list[Any]], first: int) -> Iterator[Block]:
    while block := list(islice(rows, _BLOCK_ROWS)):
        texts, numbers = [], []
        for column in zip_longest(*block, fillvalue=""):
            texts.append(pa.array([_as_typed(cell) or None for cell in column], pa.string()))
            stored = [cell if isinstance(cell, float) else None for cell in column]
            numbers.append(pa.array(stored, pa.float64()))
        cells = pa.table(texts + numbers, list(map(str, range(2 * len(texts)))))
        yield Block(cells, np.arange(first, first + len(block)))
        first += len(block)
