"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from .._support.extras import require
from .cells import Block, Request, Source, listed, quote
from .header import HEAD_ROWS, Header, find_header

#: How a ZIP archive starts, and how an older Excel file does.
SIGNATURES = b"PK\3\4", b"\xd0\xcf\x11\xe0"


def open_workbook(path: str, request: Request) -> Source:
    """Find the sheet and the header of a workbook."""
    _, options, note, _ = request
    calamine, name = require("python_calamine", "files"), options.sheet
    with open(path, "rb") as file:
        merges = b"opendocument" not in file.read(100)  # calamine cannot read them there
    try:
        with open(path, "rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            titles, visible = book.sheet_names, calamine.SheetVisibleEnum.Visible
            if name is not None and name not in titles:
                raise ValueError(f"no sheet is named {quote(name)}; there are {listed(titles)}")
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            chosen = shown if name is None else [name]
            sheets = (book.get_sheet_by_name(title, load_merged_cells=merges) for title in chosen)
            sheet, header, head = _choose(sheets, request)
    except calamine.CalamineError as error:
        raise ValueError(f"this is not a readable workbook: {error}") from None
    if name is None and len(titles) > 1:
        note(f"read the sheet {quote(sheet.name)}; --sheet chooses another")
    start = (options.skip_lines or 0) + header.start
    if any(map(any, head[: header.start - options.header])):
        note(f"skipped what is above the table, which starts in row {start + 1 - options.header}")
    rows = _rows(sheet, None, start)[start:]
    columns = [_column(cells, options.decimal or ".") for cells in zip(*rows, strict=True)]
    keys, lines = list(map(str, range(len(columns)))), start + 1 + np.arange(len(rows))
    blocks = iter([Block(pa.table(columns, keys), lines)] if rows else [])
    beginning = [", ".join(row) for row in head if any(row)]
    return Source(request, header.names, blocks, "row", beginning, start * header.is_data)


def _choose(sheets: Iterator[Any], request: Request) -> tuple[Any, Header, list[list[str]]]:
    """Return the first sheet that has the most wanted names, its header and its first rows."""
    choices, skip = [], request.options.skip_lines or 0
    for sheet in sheets:
        rows = _rows(sheet, skip + HEAD_ROWS, skip + HEAD_ROWS)[skip:] if sheet.height else []
        if head := [list(map(_as_typed, row)) for row in rows]:
            choices.append((sheet, find_header(head, request.wanted, request.options), head))
            if choices[-1][1].found == len(request.wanted):
                break
    if not choices:
        raise ValueError("the sheet is empty")
    return max(choices, key=lambda choice: choice[1].found)


def _rows(sheet: Any, count: int | None, start: int) -> list[list[Any]]:
    """Return a sheet's first rows. A merged cell fills its rows, and from `start` its columns."""
    rows = sheet.to_python(skip_empty_area=False, nrows=count)
    with suppress(require("python_calamine", "files").MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            for row in rows[top : bottom + 1]:
                span = slice(left, right + 1 if top >= start else left + 1)
                row[span] = rows[top][left : left + 1] * len(row[span])
    return rows


def _as_typed(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _column(cells: Sequence[Any], mark: str) -> pa.Array:
    """Return numbers as they are stored or, beside text, as text that cannot be read otherwise."""
    if {type(cell) for cell in cells if cell != ""} <= {float, int}:
        numbers = pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
        with suppress(pa.ArrowInvalid):
            return numbers.cast(pa.int64())
        return numbers

    def spell(number: float) -> str:  # 1.125 could have a thousands mark, but not 1.1250
        return re.sub(r"\.\d{3}$", r"\g<0>0", _as_typed(number)).replace(".", mark)

    return pa.array([spell(c) if type(c) is float else str(c) or None for c in cells], pa.string())
