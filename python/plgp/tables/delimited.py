"""Text files. Arrow parses the blocks that have a row on each line, and `csv` the others."""

import csv
import io
import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..preparation.spelling import is_number, likely_style
from .cells import Block, LayoutError, Note, Request, Source, counted, listed, note_rows
from .header import HEAD_ROWS, Header, find_header

#: In order of preference. Two spaces stand for two or more, so that a cell may have one.
SEPARATORS = "\t", ";", "|", ",", "  ", " "
#: The size of a block, for each 256 columns.
BLOCK_BYTES = 2**21

_LONGEST_ROW = 2**24
_HEAD_CHARACTERS = 2**18
_COMMENT = "\ufeff"  # which no cell can be
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "cp1252"
#: A line of words or a rule, as may follow a table. A row that was cut short looks otherwise.
_FOOTNOTE = re.compile(r"[^\t;|,]*([^\W\d]{2}[^\t;|,]*[ :]|\d [^\W\d]{2})[^\t;|,]*|\W*")


class _Record(NamedTuple):
    line: int
    next_line: int
    cells: list[str]


class _Text:
    """Reads whole lines of a file, and counts them."""

    def __init__(self, path: str, encoding: str, stack: ExitStack) -> None:
        try:
            stream = io.TextIOWrapper(pa.input_stream(path), encoding, "surrogateescape")
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding") from None
        self.stream, self.line = stack.enter_context(stream), 1

    def read(self, size: int = 0) -> str:
        """Return that many characters and the rest of their last line, which starts at `line`."""
        text, rest = self.stream.read(size), self.stream.readline(_LONGEST_ROW)
        text += rest
        if not text.isascii() and (bad := re.search("[\udc80-\udcff]", text)):
            raise ValueError(
                f"line {self.line + text.count(chr(10), 0, bad.start())}: byte "
                f"{ord(bad[0]) & 255:#x} is not {self.stream.encoding} text; name the --encoding"
            )
        if len(rest) == _LONGEST_ROW:
            line = self.line + text.count("\n", 0, -1)
            raise ValueError(f"line {line} is past the limit of {_LONGEST_ROW >> 20} MiB")
        return text.replace("\ufeff", "") + "\n" * (text[-1:] not in "\n")


def _encoding(path: str, note: Note) -> str:
    """Return the encoding of the first line of a file that is not plain ASCII."""
    with io.BufferedReader(pa.input_stream(path)) as stream:
        parts = iter(lambda: stream.read(2**16) + stream.readline(_LONGEST_ROW), b"")
        part = next((part for part in parts if not part.isascii()), None)
    if part is None:
        return "utf-8"
    import chardet  # slow to load, and most files are ASCII

    line = next(line for line in part.splitlines(keepends=True) if not line.isascii())
    found = chardet.detect(line, max_bytes=len(line), include_encodings=_ENCODINGS)["encoding"]
    if found and not found.lower().startswith("utf-8"):
        note(f"read the text as {found}; --encoding names another")
    return found or "utf-8"


def _comment(separator: str) -> re.Pattern[str]:
    """Return what starts a comment. A cell may start with # too, as #N/A does."""
    return re.compile(
        r"^[ \t]*(#+(?!N/A)|%+ )" if " " in separator else r"^ *#+(?: |$)", re.MULTILINE
    )


def _squeezed(text: str, separator: str) -> str:
    """Return aligned text with a single delimiter between its cells."""
    if separator == " ":
        return "\n".join(" ".join(line.split()) for line in text.split("\n"))
    if separator == "  ":
        return "\n".join(re.sub(r"\s\s+", "\t", line.strip()) for line in text.split("\n"))
    return text


def _records(lines: list[str], separator: str, first: int) -> list[_Record]:
    """Split lines into rows. That of a comment starts with `_COMMENT`, and has no quotes."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * _LONGEST_ROW))
    comment, delimiter = _comment(separator), separator.replace("  ", "\t")
    records, start = [], first

    def texts() -> Iterator[str]:
        for number, line in enumerate(lines, first):
            if number == start and (found := comment.match(line)):
                line = _COMMENT + delimiter + line[found.end() :].strip().replace('"', "")
            yield line + "\n"

    for cells in (reader := csv.reader(texts(), delimiter=delimiter)):
        records.append(_Record(start, start := first + reader.line_num, cells))
    return records


class _Layout(NamedTuple):
    separator: str
    header: Header
    top: int  # the table's first line
    start: int  # the line of the first row
    rows: list[list[str]]  # the first few that are not empty

    def merit(self) -> tuple[int, bool, int, int]:
        """Rank by wanted names, a true header, rows of its width, and the numbers in those."""
        width = len(self.header.names)
        regular = [row for row in self.rows if len(row) == width > 1]
        numbers = sum(is_number(cell) for row in regular[:3] for cell in row[:64])
        is_named = bool(regular) and not self.header.is_data
        return self.header.found, is_named, len(regular) + (width > 1), numbers


def _layouts(head: list[str], first: int, separator: str, request: Request) -> Iterator[_Layout]:
    """Yield the layout without the comments, and then that with the header among them."""
    records = _records(_squeezed("".join(head), separator).split("\n"), separator, first)
    data = [[] if _COMMENT in cells[:1] else cells for _, _, cells in records]
    every = [cells[_COMMENT in cells[:1] :] for _, _, cells in records]
    for rows in [data, every] if request.options.header and data != every else [data]:
        header = find_header(rows, request.wanted, request.options)
        line, start, _ = records[header.start - 1] if header.start else (first, first, [])
        below = [row for row in data[header.start :] if any(map(str.strip, row))]
        yield _Layout(separator, header, line if request.options.header else start, start, below)


def open_delimited(path: str, request: Request, stack: ExitStack) -> Source:
    """Find the separator and the header of a text file."""
    _, options, note, _ = request
    text = _Text(path, options.encoding or _encoding(path, note), stack)
    while text.line <= (options.skip_lines or 0) and text.read():
        text.line += 1
    first, head, rows, size = text.line, [], 0, 0
    while rows < (HEAD_ROWS if size < _HEAD_CHARACTERS else 20) and (line := text.read()):
        head.append(line)
        rows += not line.startswith("#") or size > _HEAD_CHARACTERS
        size, text.line = size + len(line), text.line + 1
    if not (beginning := [line.strip() for line in head if line.strip()]):
        raise ValueError("the file is empty" if first == 1 else "--skip-lines leaves no line")
    if "\0" in head[0]:
        raise ValueError(f"line {first} has NUL bytes: this is not text, or it needs --encoding")
    marks = options.separator or [mark for mark in SEPARATORS if mark in "\t" + "".join(head)]
    layouts = (layout for mark in marks for layout in _layouts(head, first, mark, request))
    separator, header, top, text.line, cells = max(layouts, key=_Layout.merit)
    if above := sum(bool(line.strip()) for line in head[: top - first]):
        note(f"skipped {counted(above, 'line')} above the table, which starts on line {top}")
    if options.header and _comment(separator).match(head[top - first]):
        note(f"took the names from the comment on line {top}: {listed(header.names)}")
    names = _fitted_names(header.names, cells)
    style = likely_style([cell for row in cells for cell in row], separator)
    source = Source(request, names, iter(()), "line", beginning, top * header.is_data, style)
    source.blocks = _blocks(text, "".join(head[text.line - first :]), separator, source)
    return source


def _fitted_names(names: list[str], rows: list[list[str]]) -> list[str]:
    """Return a name for each cell of a row, where the header lacks only empty ones."""
    width = statistics.mode(map(len, rows or [names]))
    numbering = ",".join(row[0] for row in rows[:5])
    if width == len(names) + 1 and numbering in ("0,1,2,3,4", "1,2,3,4,5") and rows[0][-1]:
        return ["", *names]  # R and pandas number the rows, and do not name that column
    if any(cell.strip() for row in rows for cell in row[len(names) :]) or any(names[width:]):
        return names
    return (names + [""] * width)[:width]  # the header or the rows end with spare separators


def _blocks(text: _Text, rest: str, separator: str, source: Source) -> Iterator[Block]:
    width, nulls, comment = len(source.names), source.request.nulls, _comment(separator)
    size, keys = min(BLOCK_BYTES * (1 + width // 256), _LONGEST_ROW), list(map(str, range(width)))
    delimiter = separator.replace("  ", "\t")
    comments: list[int] = []
    while True:
        first, text.line = text.line, text.line + rest.count("\n")
        if not (part := _squeezed(rest + (more := text.read(size)), separator)):
            break
        has_comments = ("#" in part or "%" in part) and comment.search(part)
        if not has_comments and (cells := _parse_plain(part, delimiter, keys, nulls)):
            text.line, rest = first + len(cells), ""
            yield Block(cells, np.arange(first, text.line))
            continue
        # The last line is an added empty one, which only an open quote takes into its row.
        lines = part.split("\n")
        *records, last = _records(lines, separator, first)
        text.line, rest = last.line, "\n".join(lines[last.line - first :])
        if rest and (not more or len(rest) > _LONGEST_ROW):
            raise ValueError(f"line {last.line}: a quote is not closed")
        end = max((row.line for row in records if len(row.cells) >= width), default=last.line)
        rows = {}
        for line, next_line, row in records:
            typed = lines[line - first : next_line - first]
            may_be_footnote = len(more) < size and line > end
            if _is_row(row, typed, line, delimiter, width, may_be_footnote):
                rows[line] = [None if cell in nulls else cell for cell in row] + [None] * width
            else:
                comments.append(line)
        columns = [pa.array([row[at] for row in rows.values()], "string") for at in range(width)]
        yield Block(pa.table(columns, keys), np.array(list(rows), int))
    note_rows(source, comments, "comment")


def _parse_plain(part: str, separator: str, keys: list[str], nulls: Sequence[str]) -> pa.Table:
    """Parse text that has a whole row on each line. Otherwise return None."""
    has_quotes = '"' in part
    data = part.encode() + b"\n" * has_quotes  # an open quote would swallow this line
    with suppress(pa.ArrowInvalid):
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=keys),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=has_quotes and '"', ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=nulls,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        if not has_quotes or len(cells) == data.count(b"\n"):
            return cells[: len(cells) - has_quotes]
    return None


def _is_row(
    cells: list[str], typed: list[str], line: int, separator: str, width: int, is_below: bool
) -> bool:
    """Tell a row from a comment or a footnote below the table, and refuse one with a fault."""
    if len(typed) > 1:
        try:
            list(csv.reader(typed, delimiter=separator, strict=True))
        except csv.Error:
            raise ValueError(f"line {line}: a quote is not closed properly") from None
        rows = [each.split(separator) for each in typed if each.strip()]
        if len(rows) > 1 and set(map(len, rows)) == {width} and (width > 2 or '"' in rows[0]):
            raise ValueError(f"line {line}: a quote joins whole rows; write out any ditto mark")
    spare = cells[width:] if len(cells) >= width else cells
    is_remark = len(cells) > width and spare[0].strip() == "#"
    if _COMMENT not in cells[:1] and (is_remark or not "".join(spare).strip()):
        return True
    if cells[0].lstrip().startswith((_COMMENT, "#")) or (
        is_below and _FOOTNOTE.fullmatch(typed[0])
    ):
        return False
    fields = counted(len(cells), "field") + " and a quote" * ('"' in typed[0])
    raise LayoutError(f"line {line} has {fields}, but the header has {width:,}")
