"""CSV and TSV files. Arrow parses them; the `csv` module reads their start and finds faults."""

import codecs
import csv
import io
import statistics
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._support.arrays import Indices
from .cells import HEAD_ROWS, Block, Note, Source, counted, find_header, tidy
from .spelling import likely_decimal

#: In order of preference: a comma may also be a decimal mark.
SEPARATORS = "\t;|,"
#: The size of a block, and so of the longest row. Arrow reads some 32 blocks ahead.
BLOCK_BYTES = 2**20

_LARGEST_BLOCK = 2**24  # for wide tables, where each block costs time for each column
_HEAD_CHARACTERS = 2**18


class _Layout(NamedTuple):
    separator: str
    header: list[str]
    first_line: int  # of the header
    last_line: int
    rows: list[list[str]]  # the first few below it that are not empty
    merit: tuple[int, int]


def open_delimited(
    path: Path, wanted: Collection[str], encoding: str, nulls: Sequence[str], note: Note
) -> Source:
    """Find the separator and the header of a text file."""
    try:
        encoding = codecs.lookup(encoding).name.replace("utf-8-sig", "utf-8")
        "".encode(encoding)  # some codecs are not for text
    except LookupError:
        raise ValueError(f"{encoding!r} is not a text encoding") from None
    head = _head(path, encoding)
    layout = max((_layout(head, sep, wanted) for sep in SEPARATORS), key=lambda each: each.merit)
    if above := sum(bool(line.strip()) for line in head[: layout.first_line - 1]):
        note(f"skipped {counted(above, 'line')} above the header on line {layout.first_line}")
    names = list(map(tidy, layout.header))
    width = statistics.mode(map(len, layout.rows or [names]))
    if not any(cell.strip() for row in [names, *layout.rows] for cell in row[len(names) :]):
        # Either the header or the rows may end with spare separators.
        names = names[:width] if not any(names[width:]) else names
        names += [""] * (width - len(names))
    decimal = likely_decimal([cell for row in layout.rows for cell in row], layout.separator)
    return Source(names, _blocks(path, encoding, layout, len(names), nulls), "line", *decimal)


def _lines(path: Path, encoding: str, limit: int = _LARGEST_BLOCK) -> Iterator[str]:
    """Yield the lines of a file, and refuse the first that is not text."""
    stream: IO[bytes] = pa.input_stream(path)
    with io.TextIOWrapper(stream, encoding, errors="surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(limit), ""), 1):
            try:
                line.encode()
            except UnicodeEncodeError as error:
                raise ValueError(
                    f"line {number}: byte {ord(line[error.start]) & 255:#x} is not {encoding} "
                    "text; save the file as UTF-8, or name its --encoding, such as cp1252 or utf-16"
                ) from None
            if len(line) == limit:
                raise ValueError(f"line {number} is past the limit of {limit >> 20} MiB")
            yield line.removeprefix("\ufeff")


def _head(path: Path, encoding: str) -> list[str]:
    head, size = [], 0
    for line in islice(_lines(path, encoding), HEAD_ROWS):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(head) >= 20:
            break
    if not any(map(str.strip, head)):
        raise ValueError("the file is empty")
    if "\0" in head[0]:
        raise ValueError(f"line 1 has NUL bytes: this is not {encoding} text (see --encoding)")
    return head


def _records(
    lines: Iterator[str], separator: str, strict: bool = False, first: int = 1
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each row, after its first and last line."""
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_BLOCK))
    reader = csv.reader(lines, delimiter=separator, strict=strict)
    start = first
    try:
        for row in reader:
            yield start, first + reader.line_num - 1, row
            start = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {start}: a quote is not closed properly ({error})") from None


def _layout(head: list[str], separator: str, wanted: Collection[str]) -> _Layout:
    records = list(_records(iter(head), separator))
    position, found = find_header([row for _, _, row in records], wanted)
    first, last, header = records[position]
    rows = [row for _, _, row in records[position + 1 :] if any(map(str.strip, row))]
    regular = sum(len(row) == len(header) for row in rows) + 1 if len(header) > 1 else 0
    return _Layout(separator, header, first, last, rows, (found, regular))


def _block_bytes(width: int) -> int:
    return min(BLOCK_BYTES * (1 + width // 128), _LARGEST_BLOCK)


def _blocks(
    path: Path, encoding: str, layout: _Layout, width: int, nulls: Sequence[str]
) -> Iterator[Block]:
    blanks: list[int] = []  # rows of the wrong width that hold nothing

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(layout.separator, "").strip():
            return "error"
        blanks.append(row.number - layout.last_line - 1)
        return "skip"

    keys = list(map(str, range(width)))
    rows, breaks, checked = 0, 0, False
    try:
        has_quotes = _has_quotes(path, encoding, layout.last_line)
        for batch in pyarrow.csv.open_csv(
            pa.input_stream(path),
            pyarrow.csv.ReadOptions(
                use_threads=False,  # or rows have no numbers
                block_size=_block_bytes(width),
                skip_rows=layout.last_line,
                column_names=keys,
                encoding=encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=nulls,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ):
            inner = _line_breaks(batch) if has_quotes else np.zeros(len(batch), np.int64)
            if inner.any() and not checked:  # Arrow lets an open quote swallow the rows below it
                _refuse_faults(path, encoding, layout, width)
                checked = True
            kept = np.arange(rows, rows + len(batch))
            skipped = np.searchsorted(np.array(blanks) - np.arange(len(blanks)), kept, "right")
            lines = layout.last_line + 1 + kept + skipped + breaks + inner.cumsum() - inner
            rows, breaks = rows + len(batch), breaks + int(inner.sum())
            yield Block(pa.Table.from_batches([batch]), lines)
    except (pa.ArrowInvalid, UnicodeError):
        if _refuse_faults(path, encoding, layout, width):
            raise


def _has_quotes(path: Path, encoding: str, header_lines: int) -> bool:
    """Whether any row has a quote. Without one, no cell has a line break.

    It decodes the whole file, since Arrow cannot report a row that is both ragged and undecodable.
    """
    with io.TextIOWrapper(pa.input_stream(path), encoding, newline="") as text:
        for _ in range(header_lines):
            text.readline()
        return sum('"' in part for part in iter(lambda: text.read(2**16), "")) > 0


def _line_breaks(batch: pa.RecordBatch) -> Indices:
    """Count the line breaks inside each row's cells."""
    counts = np.zeros(len(batch), np.int64)
    for column in batch.columns:
        text = bytes(column.buffers()[2] or b"")
        if b"\n" in text or b"\r" in text:
            counts += pc.count_substring_regex(column, "\r\n?|\n").fill_null(0).to_numpy()
    return counts


def _refuse_faults(path: Path, encoding: str, layout: _Layout, width: int) -> int:
    """Name the first bad byte, open quote or ragged row. Without one, count the rows."""
    lines = islice(_lines(path, encoding, _block_bytes(width)), layout.last_line, None)
    count = 0
    for line, _, row in _records(lines, layout.separator, True, layout.last_line + 1):
        if any(map(str.strip, row)):
            count += 1
            if len(row) != width:
                raise ValueError(
                    f"line {line} has {counted(len(row), 'field')}, but the header has {width:,}"
                )
    return count
