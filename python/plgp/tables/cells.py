"""What every file format is reduced to: a header, and blocks of cells as they were typed."""

import difflib
import statistics
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._support.arrays import Indices
from .spelling import is_number

#: How many rows are searched for the header.
HEAD_ROWS = 200

#: Gets a sentence about something that was not read at face value.
Note = Callable[[str], object]
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What a file cannot always say about itself.

    Parameters
    ----------
    encoding : str
        That of a text file.
    decimal : "." or ",", optional
        The decimal mark. By default, the numbers show it.
    sheet : str, optional
        A workbook's sheet. By default, the first that has the wanted columns.
    """

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None


class Block(NamedTuple):
    """Consecutive rows, and where each starts in the file. Empty cells are null.

    A workbook's columns then come again, with just the cells that it holds as numbers.
    """

    cells: pa.Table
    lines: Indices

    def without(self, rows: Indices) -> "Block":
        """Return the other rows."""
        kept = np.delete(np.arange(len(self.lines)), rows)
        return Block(self.cells.take(kept), self.lines[kept])


class Source(NamedTuple):
    """An open file.

    Attributes
    ----------
    names : list of str
        The header. A column without a name has an empty one.
    blocks : iterator of Block
        The rows below it.
    unit : str
        What messages call a row.
    decimal : str
        The decimal mark of numbers that could have either.
    doubtful_marks : str
        The marks that the file gives no reason to read one way or the other.
    """

    names: list[str]
    blocks: Iterator[Block]
    unit: str = "row"
    decimal: str = "."
    doubtful_marks: str = ".,"


def tidy(name: str) -> str:
    """Return a name without outer spaces, and with its accents and spaces in one form."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ").strip()


def loose(name: str) -> str:
    """Return what is left of a name when letter case and spacing do not count."""
    return "".join(tidy(name).casefold().replace("_", " ").split()) or name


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


def find_header(rows: Rows, wanted: Collection[str]) -> tuple[int, int]:
    """Return the position of the header among a file's first rows, and its count of wanted names.

    It is the first row that has the most wanted names and, unlike a title, is as full as the rest.
    """
    keys = set(map(loose, wanted))
    # A table that was saved with its index has no name for the first column.
    filled = [any(row) + sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = statistics.median_high([count for count in filled if count] or [0])
    longest = 2 * max(map(len, wanted), default=0) + 20
    found = [len(keys & {loose(cell) for cell in row if len(cell) < longest}) for row in rows]
    merits = [(names, min(count, usual)) for names, count in zip(found, filled, strict=True)]
    best = max(merits)
    first, *rivals = (row for row, merit in enumerate(merits) if merit == best)
    if found[first] and rivals:  # a line of particulars may name the target too
        numbers = _first_numeric_row(rows, first)
        first = max(row for row in [first, *rivals] if row == first or row < numbers)
    return first, found[first]


def _first_numeric_row(rows: Rows, start: int) -> int:
    """Return where rows with numbers begin in earnest, or 0 if that is not usual for these rows."""
    filled = [row for row in range(start, len(rows)) if any(map(str.strip, rows[row]))]
    numeric = [any(map(is_number, rows[row][:64])) for row in filled]
    steady = (row for at, row in enumerate(filled) if all(numeric[at : at + 3]))
    return next(steady, 0) if sum(numeric) > 0.7 * len(numeric) else 0


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the position of each wanted column. An exact name wins over a loose match."""
    exact: dict[str, list[int]] = {}
    similar: dict[str, list[int]] = {}
    taken = set(map(tidy, wanted))
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        if name not in taken:
            similar.setdefault(loose(name), []).append(position)
    matches = [exact.get(tidy(name)) or similar.get(loose(name), []) for name in wanted]
    if absent := [name for name, found in zip(wanted, matches, strict=True) if not found]:
        nearest = difflib.get_close_matches(absent[0], set(names) - taken, n=1)
        hint = f" (did you mean {quote(nearest[0])}?)" if nearest else ""
        raise ValueError(
            f"no column is named {listed(absent)}{hint}; the header has {listed(names)}"
        )
    for name, found in zip(wanted, matches, strict=True):
        if len(found) > 1:
            raise ValueError(
                f"columns {found[0] + 1} and {found[1] + 1} are both named {quote(name)}: "
                "rename one"
            )
    return [found[0] for found in matches]
