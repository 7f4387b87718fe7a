"""Finds rows below the header that hold no data: units, or the header again."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Mask
from .cells import Note, counted
from .values import Column


def wordy_rows(numeric: Sequence[Column], rows: int) -> Mask:
    """Return the rows that have no number in those columns, but words in at least two."""
    strays = [column.numbers.strays for column in numeric if column.numbers.strays.any()]
    if len(strays) < 2:
        return np.zeros(rows, bool)
    wordy: Mask = np.sum(strays, axis=0) >= 2
    for column in numeric:
        wordy &= np.isnan(column.numbers.values)
    return wordy


def note_headings(headings: Mask, column: Column, note: Note) -> None:
    """Say which rows are left out, if any."""
    if headings.any():
        note(
            f"left out {counted(int(headings.sum()), 'row')} with words in place of all numbers, "
            f"from {column.place(int(headings.argmax()))}"
        )
