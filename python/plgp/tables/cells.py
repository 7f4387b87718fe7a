"""What every file format is reduced to: names, and blocks of cells as they were typed."""

import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from .._support.arrays import Indices
from .._support.checks import check_choice
from ..preparation.dates import DATE_ORDERS
from ..preparation.spelling import Style

#: Gets a sentence about something that was not read at face value.
Note = Callable[[str], object]


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What a file cannot always say about itself.

    Parameters
    ----------
    encoding : str, optional
        That of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
    separator : str, optional
        The character between cells. A space stands for any run of spaces and tabs.
    skip_lines : int, optional
        How many lines or rows to skip. The header is then trusted, even if it looks like data.
    header : bool
        If False, the columns are named ``x0``, ``x1``, ...
    decimal : "." or ",", optional
        The decimal mark. By default, the numbers show it.
    date_order : "dmy", "mdy" or "ymd", optional
        The order in dates like 01/02/03. By default, the dates show it.
    dates : sequence of str
        Columns to read as dates. A number in one is a spreadsheet's count of days.
    sheet : str, optional
        A workbook's sheet. By default, the first visible one that has the wanted columns.
    """

    encoding: str | None = None
    separator: str | None = None
    skip_lines: int | None = None
    header: bool = True
    decimal: str | None = None
    date_order: str | None = None
    dates: Sequence[str] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal or ".", [".", ","])
        check_choice("date_order", self.date_order or "dmy", DATE_ORDERS)
        if self.separator and len(self.separator.encode()) > 1:
            raise ValueError(f"the separator must be one ASCII character, not {self.separator!r}")


class LayoutError(ValueError):
    """A fault that may come from a wrong idea of where the header and the cells are."""


class Block(NamedTuple):
    """Consecutive rows, and where each starts in the file. Empty cells are null."""

    cells: pa.Table
    lines: Indices


class Request(NamedTuple):
    """What is asked of a file."""

    wanted: Collection[str]  # names, by which the header is found
    options: FileOptions
    note: Note
    nulls: Sequence[str] = ("",)  # may be read as empty, which is faster than finding them later


@dataclass
class Source:
    """An open file."""

    request: Request
    names: list[str]  # empty for a column without one
    blocks: Iterator[Block]
    unit: str = "row"  # what messages call a row
    beginning: Sequence[str] = ()  # its first lines
    data_as_header: int = 0  # the line of a header that looks like data
    style: Style = field(default_factory=Style)
    is_declared: bool = False  # whether it states the types of its columns
    not_inputs: dict[int, str] = field(default_factory=dict)  # and why, by position
    date_orders: dict[str, str] = field(default_factory=dict)  # that earlier blocks have shown
    files: Any = None  # the `ParquetFiles`, which can also be read in any order


def tidy(name: str) -> str:
    """Return a name without outer spaces, and with its accents and spaces in one form."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ").strip()


def loose(name: str) -> str:
    """Return what is left of a name when letter case, spacing and a leading # do not count."""
    return "".join(tidy(name).casefold().replace("_", " ").split()).lstrip("#") or name


def quote(text: object) -> str:
    """Return a cell or a name, as a message shows it."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(texts: Collection[object], limit: int = 12) -> str:
    """Return the first few cells or names, as a message shows them."""
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(quote, list(texts)[:limit])) + rest


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def note_rows(source: Source, lines: Sequence[int] | Indices, noun: str, which: str = "") -> None:
    """Say which rows are left out, if any."""
    if len(lines):
        rows = f"{counted(len(lines), noun)} {which}".strip()
        source.request.note(f"left out {rows}, from {source.unit} {lines[0]}")
