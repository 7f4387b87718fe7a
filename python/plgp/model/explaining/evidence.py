"""What a model's training rows say about it. A model file holds these summaries, and no rows.

The fields are keys of that file, so after a release any change here needs a new version.
"""

import sys
from typing import Annotated

import msgspec

_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_Log = Annotated[float, msgspec.Meta(ge=-100, le=100)]


class _Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Scores(_Record, frozen=True):
    """For each measure, the value of the model, of a linear model and of a constant, if known."""

    rows: _Count
    measures: dict[str, tuple[_Finite | None, _Finite | None, _Finite | None]]


class Widening(_Record, frozen=True):
    """The log of how much larger than usual errors are at some values, and at a missing one.

    The values are those of a `column`, or with None the predictions.
    """

    column: _Count | None
    values: tuple[_Finite, ...]
    logs: tuple[_Log, ...]
    missing: _Log

    def __post_init__(self) -> None:
        if not 0 < len(self.values) == len(self.logs):
            raise ValueError("a widening needs a log for each of its values")


class Spread(_Record, frozen=True):
    """The errors of one target on held-out rows, each divided by its widenings.

    Of the errors of so many `rows` in rising order, it keeps those at some `ranks`, from 1.
    """

    widenings: tuple[Widening, ...]
    rows: _Count
    ranks: tuple[_Count, ...]
    errors: tuple[_Finite, ...]
    never_negative: bool

    def __post_init__(self) -> None:
        is_whole = self.ranks[:1] == (1,) and self.ranks[-1] == self.rows > 1
        if not is_whole or len(self.ranks) != len(self.errors) or len(self.widenings) > 6:
            raise ValueError("a spread needs an error for each rank, and at most 6 widenings")


class Importances(_Record, frozen=True):
    """How much of the variation in a model's sums each of its parts carries, on so many rows.

    Attributes
    ----------
    means, terms
        The mean value and the share of each term.
    columns
        The position and the share of each column that has one.
    entries
        For each sum, the leading entries of its scorecard: their columns, each with the aspect of
        a date or "", and their share.
    """

    rows: _Count
    means: tuple[_Finite, ...]
    terms: tuple[_Share, ...]
    columns: tuple[tuple[_Count, _Share], ...]
    entries: tuple[tuple[tuple[tuple[tuple[_Count, str], ...], _Share], ...], ...]


class Evidence(_Record, frozen=True):
    """All that is kept for one program. The last two need rows that were held out from it."""

    importances: Importances
    scores: Scores | None = None
    spreads: tuple[Spread, ...] = ()

    def check(self, columns: int, outputs: int) -> None:
        """Refuse evidence that does not suit a model with so many columns and outputs."""
        named = [column for column, _ in self.importances.columns]
        named += [one.column or 0 for spread in self.spreads for one in spread.widenings]
        if max(named, default=0) >= columns or len(self.spreads) not in (0, outputs):
            raise ValueError("its evidence names a column or a target that it does not have")


def short(value: float, digits: int = 4) -> float:
    """Return a number with few digits, which keeps a file small."""
    return max(min(float(f"{value:.{digits}g}"), 1e308), -1e308)
