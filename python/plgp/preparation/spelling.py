"""Reads numbers in the ways that people and spreadsheets spell them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._support.arrays import Floats, Mask

#: An Arrow array, whole or in chunks.
Cells = Any

#: Cells that stand for a missing value.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
#: Among numbers and dates these are missing too, though they can be labels or categories.
BLANKS = pa.array([*MISSING, "None", "none", "na", "NaT", "-"])
_OTHER_MARK = {".": ",", ",": "."}

_TRUTHS = pa.array(["false", "true"])
_SPACERS = " '’\u00a0\u202f"
#: Each pattern and its replacement, in turn. Accounts have a dash for 0, and brackets for a loss.
_DECORATIONS = (
    (r"^(?:[A-Z]{0,3}\p{Sc}\p{Zs}*-|-\p{Zs}*\p{Sc})$", "0"),
    (r"[A-Z]{0,3}\p{Sc}\p{Zs}*|\p{Zs}*(?:\p{Sc}$|%(\)?)$)", r"\1"),
    (r"^\((.*\d)\p{Zs}*\)$|^−(.*)$", r"-\1\2"),
    (r"(\d)[dD]([-+]\d+)$", r"\1e\2"),  # as Fortran writes exponents
)


class Numbers(NamedTuple):
    """Cells read as numbers."""

    values: Floats
    strays: Mask  # the cells that are neither a number nor missing
    respelled: int | None = None  # the first number that has a symbol, or a mark in doubt


class Style(NamedTuple):
    """How a file writes its numbers."""

    marks: str = ".,"  # the decimal marks that it may have, with the likelier first
    doubtful: str = ".,"  # the marks that it gives no reason to read one way or the other
    whole_percentages: bool = False  # whether 45% is 45, and not 0.45


def _number_pattern(mark: str) -> str:
    gap = f"[{_OTHER_MARK[mark]}{_SPACERS}]"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (mark == ".")
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+{lakhs}"
    return f"^[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_NUMBERS = {mark: re.compile(_number_pattern(mark)) for mark in ".,"}


def is_number(cell: str) -> bool:
    """Return whether a cell is a number with either decimal mark, and no symbol."""
    return any(number.match(cell.strip()) for number in _NUMBERS.values())


def matches(cells: Cells, pattern: str) -> Mask:
    """Return the cells in which a regular expression is found."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def plain_numbers(cells: Cells) -> Floats | None:
    """Read cells that are all plain numbers with a decimal point, or missing. This is fast."""
    with suppress(pa.ArrowInvalid):
        cells[:64].cast(pa.float64())  # Arrow is slow to fail on many cells
        return np.asarray(cells.cast(pa.float64()))
    for trim in False, True:
        cells = pc.ascii_trim_whitespace(cells) if trim else cells
        with suppress(pa.ArrowInvalid):
            cells = pc.if_else(pc.is_in(cells, BLANKS), None, cells)
            cells[:64].cast(pa.float64())
            return np.asarray(cells.cast(pa.float64()))
    return None


def encode(cells: Cells) -> pa.DictionaryArray:
    """Return cells as positions among the distinct ones, of which null is one."""
    coded = pc.dictionary_encode(cells, "encode")
    return coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded


def spelled_numbers(cells: Cells, marks: str, whole_percentages: bool = False) -> Numbers:
    """Read what numbers there are. One like 1,234 has the first of the marks that fits most.

    45% is 0.45, or 45 with `whole_percentages`.
    """
    coded = encode(cells)
    typed = pc.utf8_trim_whitespace(coded.dictionary).fill_null("")
    # Only these, since the same normal form would turn 10² into 102.
    typed = pc.if_else(matches(typed, "^[＄-９￥]+$"), pc.utf8_normalize(typed, "NFKC"), typed)
    bare = typed = pc.coalesce(pc.index_in(pc.ascii_lower(typed), _TRUTHS).cast("string"), typed)
    for pattern, replacement in _DECORATIONS:
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    is_percentage = np.asarray(pc.match_substring(typed, "%")) & (not whole_percentages)
    if is_percentage.any():  # an exponent gives the nearest float, and a division may not
        bare = pc.if_else(is_percentage, pc.binary_join_element_wise(bare, "e-2", ""), bare)
    fits = {mark: matches(bare, _NUMBERS[mark].pattern) for mark in marks}
    values, changed = np.full(len(typed), np.nan), np.zeros(len(typed), bool)
    for mark in sorted(marks, key=lambda mark: -fits[mark].sum()):
        if (unread := fits[mark] & np.isnan(values)).any():
            spacing = f"[{_OTHER_MARK[mark]}{_SPACERS}]"
            digits = pc.replace_substring_regex(bare.filter(unread), spacing, "")
            values[unread] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
            changed[unread] = pc.not_equal(digits, typed.filter(unread))
            changed[unread] |= mark != marks[0] and matches(digits, f"[{mark}]")
    strays = np.isnan(values) & ~np.asarray(pc.is_in(typed, BLANKS))
    rows = coded.indices.to_numpy()
    respelled = int(changed[rows].argmax()) if changed.any() else None
    return Numbers(values[rows], strays[rows], respelled)


def likely_style(cells: Sequence[str], separator: str) -> Style:
    """Return the style that fits most of a file's first cells."""
    cells = [cell.strip() for cell in cells[:4096]]
    points, commas = (sum(map(bool, map(_NUMBERS[mark].match, cells))) for mark in ".,")
    if points != commas:
        return Style(".," if points > commas else ",.", "")
    # 1,234 could be either. Semicolons are there to free the comma, and commas to free the point.
    marks = ",." if separator == ";" and any("," in cell for cell in cells) else ".,"
    return Style(marks, "," if separator == "," else ".,")


def styled_numbers(cells: pa.ChunkedArray, style: Style, usual: Sequence[float]) -> Numbers:
    """Read a file's column of text. `usual` may have some of its values in training."""
    for seen in style.doubtful:
        if not pc.any(pc.match_substring(cells, seen)).as_py():
            continue
        either = matches(cells, rf"^\D*[1-9]\d?\d?[{seen}]\d{{3}}\D*$")
        if either.any() and (either == matches(cells, r"\d[.,]|[.,]\d")).all():
            # As decimals, 1.050 beside 950 would be 1.05, or 950.000.
            forms = r"[.,]\d\d0\D*$", r"^\D*[1-9]\d?\d?\D*$"
            is_grouped = all(matches(cells, form).any() for form in forms)
            marks = _OTHER_MARK[seen] + seen if is_grouped else style.marks
            readings = (_by_chunk(cells, mark, style.whole_percentages) for mark in marks)
            best = max(readings, key=lambda reading: _count_like(reading.values, usual))
            return best._replace(respelled=int(either.argmax()))
    return _by_chunk(cells, style.marks, style.whole_percentages)


def _by_chunk(cells: pa.ChunkedArray, marks: str, whole_percentages: bool) -> Numbers:
    """Read cells. A stray word slows only its own chunk."""
    values, strays, first = np.empty(len(cells)), np.zeros(len(cells), bool), 0
    for chunk in cells.chunks:
        rows = slice(first, first := first + len(chunk))
        if (plain := plain_numbers(_swap_marks(chunk) if marks[0] == "," else chunk)) is not None:
            values[rows] = plain
            continue
        values[rows], strays[rows], respelled = spelled_numbers(chunk, marks)
        if respelled is not None or strays[rows].mean() > 0.01:
            return spelled_numbers(cells, marks, whole_percentages)
    return Numbers(values, strays)


def _swap_marks(cells: pa.Array) -> pa.Array:
    *layout, text = cells.buffers()
    codes = np.frombuffer(text or b"", np.uint8)
    is_mark = ((codes == ord(".")) | (codes == ord(","))).view(np.uint8)
    swapped = pa.py_buffer(codes ^ is_mark * (ord(".") ^ ord(",")))
    return pa.Array.from_buffers(cells.type, len(cells), [*layout, swapped], offset=cells.offset)


def _count_like(values: Floats, usual: Sequence[float]) -> int:
    """Count the values that are within the range of the usual ones, and whole if those are."""
    is_like = (values >= min(usual, default=np.inf)) & (values <= max(usual, default=0))
    if all(value % 1 == 0 for value in usual):
        is_like &= np.floor(values) == values
    return int(is_like.sum())
