"""Reads numbers in the ways that people and spreadsheets spell them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._support.arrays import Floats, Mask

#: Cells that stand for a missing value.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
OTHER_MARK = {".": ",", ",": "."}
#: How many cells make a glance at a column.
GLANCE = 256

#: Among numbers these are missing too, though they can be labels or categories.
_BLANKS = pa.array([*MISSING, "None", "none", "na", "-"])
_TRUTHS = pa.array(["false", "true"])
_SPACERS = " '’\u00a0\u202f"
#: Each pattern and its replacement, in turn. Accounts have a dash for 0, and brackets for a loss.
_DECORATIONS = (
    (r"^(?:[A-Z]{0,3}\p{Sc}\p{Zs}*-|-\p{Zs}*\p{Sc})$", "0"),
    (r"[A-Z]{0,3}\p{Sc}\p{Zs}*|\p{Zs}*[\p{Sc}%]$", ""),
    (r"^\((.*\d)\p{Zs}*\)$|^−(.*)$", r"-\1\2"),
)


class Numbers(NamedTuple):
    """A column read as numbers.

    Attributes
    ----------
    values : ndarray
        Each is finite, or NaN.
    strays : ndarray of bool
        The cells that are neither a finite number nor missing.
    respelled : int or None
        The first cell whose number has thousands marks or a symbol, or could have had.
    """

    values: Floats
    strays: Mask
    respelled: int | None = None


def _number_pattern(mark: str) -> str:
    gap = f"[{OTHER_MARK[mark]}{_SPACERS}]"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (mark == ".")
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+{lakhs}"
    return f"^[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_NUMBERS = {mark: re.compile(_number_pattern(mark)) for mark in ".,"}


def is_number(cell: str) -> bool:
    """Return whether a cell is a number with either decimal mark, and no symbol."""
    return any(number.match(cell.strip()) for number in _NUMBERS.values())


def likely_decimal(cells: Sequence[str], separator: str) -> tuple[str, str]:
    """Return the decimal mark that fits most of a file's first cells, and the marks in doubt."""
    sample = [cell.strip() for cell in cells[: 16 * GLANCE]]
    points, commas = (sum(map(bool, map(_NUMBERS[m].match, sample))) for m in ".,")
    if points != commas:
        return "." if points > commas else ",", ""
    # 1,234 could be either. Semicolons are there to free the comma, and commas to free the point.
    mark = "," if separator == ";" and any("," in cell for cell in sample) else "."
    return mark, "," if separator == "," else ".,"


def doubtful_mark(cells: pa.ChunkedArray, marks: str) -> tuple[str, int] | None:
    """Return one of `marks` and its first row, if each number with a mark is like 1.234."""
    for mark in marks:
        if pc.any(pc.match_substring(cells, mark)).as_py():
            either = _matches(cells, rf"^\D*[1-9]\d?\d?[{mark}]\d{{3}}\D*$")
            if either.any() and (either == _matches(cells, r"\d[.,]|[.,]\d")).all():
                return mark, int(either.argmax())
    return None


def looks_grouped(cells: pa.ChunkedArray) -> bool:
    """Return whether 1.050 stands beside 950. As decimals they would be 1.05, or 950.000."""
    return all(_matches(cells, form).any() for form in (r"[.,]\d\d0\D*$", r"^\D*[1-9]\d?\d?\D*$"))


def _matches(cells: pa.ChunkedArray, pattern: str) -> Mask:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy()


def plain_numbers(cells: pa.ChunkedArray, mark: str) -> Numbers | None:
    """Read a column of plain numbers, missing values and rare strays. This is the fast path."""
    strays = np.zeros(len(cells), bool)
    if not pa.types.is_string(cells.type):
        return Numbers(cells.cast(pa.float64(), safe=False).to_numpy(), strays)
    values, first = np.empty(len(cells)), 0
    for chunk in cells.chunks:
        rows = slice(first, first := first + len(chunk))
        if (plain := _cast(_swap_marks(chunk) if mark == "," else chunk)) is not None:
            values[rows] = plain.to_numpy(zero_copy_only=False)
            continue
        values[rows], strays[rows], respelled = spelled_numbers(encode(chunk), mark)
        if respelled is not None or strays[rows].mean() > 0.01:
            return None
    return Numbers(values, strays)


def encode(cells: Any) -> Any:
    """Return cells as positions among the distinct ones, of which null is one."""
    return pc.dictionary_encode(cells, "encode")


def _swap_marks(cells: pa.Array) -> pa.Array:
    *layout, text = cells.buffers()
    codes = np.frombuffer(text or b"", np.uint8)
    is_mark = ((codes == ord(".")) | (codes == ord(","))).view(np.uint8)
    swapped = pa.py_buffer(codes ^ is_mark * (ord(".") ^ ord(",")))
    return pa.Array.from_buffers(cells.type, len(cells), [*layout, swapped], offset=cells.offset)


def _cast(cells: pa.Array) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        cells[:GLANCE].cast(pa.float64())  # Arrow is slow to fail on many cells
        return cells.cast(pa.float64())
    for trim in False, True:
        cells = pc.ascii_trim_whitespace(cells) if trim else cells
        with suppress(pa.ArrowInvalid):
            return pc.if_else(pc.is_in(cells, _BLANKS), None, cells).cast(pa.float64())
    return None


def spelled_numbers(coded: pa.DictionaryArray, marks: str) -> Numbers:
    """Read what numbers a column has, with the first of the decimal marks that fits most."""
    typed = pc.utf8_trim_whitespace(coded.dictionary).fill_null("")
    # Only these, since the same normal form would turn 10² into 102.
    is_full_width = pc.match_substring_regex(typed, "^[＄-９￥]+$")
    typed = pc.if_else(is_full_width, pc.utf8_normalize(typed, "NFKC"), typed)
    bare = typed = pc.coalesce(pc.index_in(pc.ascii_lower(typed), _TRUTHS).cast("string"), typed)
    for pattern, replacement in _DECORATIONS:
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    fits = {mark: pc.match_substring_regex(bare, _NUMBERS[mark].pattern) for mark in marks}
    mark = max(fits, key=lambda mark: fits[mark].true_count)
    digits = pc.if_else(fits[mark], bare, None)
    digits = pc.replace_substring_regex(digits, f"[{OTHER_MARK[mark]}{_SPACERS}]", "")
    values = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    known = pc.or_(fits[mark], pc.is_in(typed, _BLANKS))
    changed = pc.not_equal(digits, typed) if mark == marks[0] else pc.match_substring(digits, mark)
    rows = coded.indices.to_numpy()
    respelled = np.asarray(changed.fill_null(False))[rows]
    return Numbers(
        values.to_numpy(zero_copy_only=False)[rows],
        ~np.asarray(known)[rows],
        int(respelled.argmax()) if respelled.any() else None,
    )
