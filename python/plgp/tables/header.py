"""Finds the header among a file's first rows, and columns by their names."""

import difflib
import re
import statistics
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..preparation.spelling import MISSING, is_number
from .cells import FileOptions, LayoutError, listed, loose, quote, tidy

#: How many rows are searched for the header.
HEAD_ROWS = 200

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    """The best header that some rows offer."""

    names: list[str]
    start: int  # the position of the first row of data
    found: int  # how many of the wanted names it has
    is_data: bool = False


def find_header(rows: Rows, wanted: Collection[str], options: FileOptions) -> Header:
    """Choose the first row that has most wanted names and, unlike a title, is full."""
    if not options.header:
        width = statistics.median_high([len(row) for row in rows if any(row)] or [0])
        start = next((at for at, row in enumerate(rows) if len(row) >= width and any(row)), 0)
        return Header([f"x{index}" for index in range(width)], start, len(wanted))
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
    names = list(map(tidy, rows[first]))
    is_data = options.skip_lines is None and _is_data(rows[first], names, rows[first + 1 :], keys)
    if is_data and found[first]:  # a cell merely equals a wanted name
        other = find_header(rows, (), options)
        return other._replace(is_data=other.is_data or other.start == first + 1)
    return Header(names, first + 1, found[first], is_data)


def _first_numeric_row(rows: Rows, start: int) -> int:
    """Return where rows with numbers begin in earnest, or 0 if that is not usual for these rows."""
    filled = [row for row in range(start, len(rows)) if any(map(str.strip, rows[row]))]
    numeric = [any(map(is_number, rows[row][:64])) for row in filled]
    steady = (row for at, row in enumerate(filled) if all(numeric[at : at + 3]))
    return next(steady, 0) if sum(numeric) > 0.7 * len(numeric) else 0


def _is_data(header: Sequence[str], names: list[str], below: Rows, keys: set[str]) -> bool:
    """Whether a row is like those below it: its cells are numbers, or recur in their columns."""
    below = [row for row in below if len(row) == len(names) and row[:9] != header[:9]]
    are_alike = {}
    for at, name in enumerate(names):
        cells = [row[at].strip() for row in below]
        if name not in MISSING:
            are_alike[at] = is_number(name) or name in cells
            if not are_alike[at] and 2 * sum(map(is_number, cells)) > len(cells):
                return False  # a word above numbers
    if any(loose(names[at]) in keys and not alike for at, alike in are_alike.items()):
        return False
    # Names may be numbers too: positions, years or wavelengths.
    whole = [int(name) for name in names if re.fullmatch("[0-9]{1,9}", name)]
    steps = set(np.diff(whole).tolist())
    if steps and min(steps) > 0 and len(whole) == sum(map(is_number, names)):
        is_even = len(steps) == 1 and (len(whole) > 4 or whole[:2] == [0, 1])
        if is_even or 1800 < whole[0] < whole[-1] < 2200:
            return False
    is_mostly_alike = 2 * sum(are_alike.values()) >= len(are_alike) > 0
    return is_mostly_alike or any(is_number(name) and loose(name) in keys for name in names)


def matching_columns(wanted: Sequence[str], names: Sequence[str]) -> list[list[int]]:
    """Return the positions that each wanted column may have. An exact name wins."""
    exact: dict[str, list[int]] = {}
    similar: dict[str, list[int]] = {}
    taken = set(map(tidy, wanted))
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        if name not in taken:
            similar.setdefault(loose(name), []).append(position)
    return [exact.get(tidy(name)) or similar.get(loose(name), []) for name in wanted]


def find_columns(
    wanted: Sequence[str], names: Sequence[str], others: Sequence[str] = ()
) -> list[int]:
    """Return the position of each wanted column. None is taken for one of the `others`."""
    matches = matching_columns([*wanted, *others], names)[: len(wanted)]
    taken = set(map(tidy, [*wanted, *others]))
    if absent := [name for name, found in zip(wanted, matches, strict=True) if not found]:
        nearest = difflib.get_close_matches(absent[0], set(names) - taken, n=1)
        hint = f" (did you mean {quote(nearest[0])}?)" if nearest else ""
        fault = ValueError if any(matches) or (nearest and len(names) > 1) else LayoutError
        raise fault(f"no column is named {listed(absent)}{hint}; the header has {listed(names)}")
    for name, found in zip(wanted, matches, strict=True):
        if len(found) > 1:
            both = f"columns {found[0] + 1} and {found[1] + 1} are both"
            raise ValueError(f"{both} named {quote(name)}: rename one")
    return [found[0] for found in matches]
