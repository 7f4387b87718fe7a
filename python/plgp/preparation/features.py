"""Features: the float32 values that programs read, each computed from one column."""

import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._support.arrays import Floats, Singles
from .columns import Column

_BLOCK_CELLS = 2**18
#: The largest size of a feature that is not clipped to its training range. It fits float32.
UNBOUNDED = 3.4e38

CalendarPart = Literal["weekday", "month", "day_of_year", "hour"]
_HOUR, _DAY = 3600, 86400
#: The calendar, with its weekdays, repeats after 400 years.
_CALENDAR_DAYS = 146_097
#: After how many days each part repeats, and how far it moves by mere leap days or summer time.
_CYCLES: dict[CalendarPart, tuple[int, int]] = {
    "weekday": (7, 0),
    "month": (365, 0),
    "day_of_year": (365, 1),
    "hour": (1, 1),
}
#: Over fewer cycles than this, a season cannot be told from a trend.
_FEWEST_CYCLES = 1.75
_ZONE_SAMPLE = 128


@dataclass(frozen=True)
class Number:
    """A column's value (`fill` if missing), clipped and read as ``(value - shift) / unit``.

    A model's trends go on for `reach` times the range from `low` to `high`, past each end. If that
    is not 0, values further out get a warning.
    """

    column: int
    fill: float = 0.0
    low: float = -UNBOUNDED
    high: float = UNBOUNDED
    shift: float = 0.0
    unit: float = 1.0
    reach: float = 0.0

    def __post_init__(self) -> None:
        if not (self.low <= self.high and self.unit > 0 and self.reach >= 0):
            raise ValueError("a feature needs an ordered range and a positive unit")
        if max(self.high - self.shift, self.shift - self.low) > 1.0001 * UNBOUNDED * self.unit:
            raise ValueError("a feature's range is too wide for float32")

    def extended(self) -> "Number":
        """Return the same feature, clipped only at its reach."""
        widest, more = self.unclipped(), self.reach * self.high - self.reach * self.low
        low, high = max(self.low - more, widest.low), min(self.high + more, widest.high)
        return replace(self, low=low, high=high, reach=0.0)

    def unclipped(self) -> "Number":
        """Return the same feature, held only to what float32 can represent."""
        reach = min(UNBOUNDED * self.unit, sys.float_info.max / 2)
        low, high = self.shift - reach, self.shift + reach
        return replace(
            self, low=max(low, -sys.float_info.max), high=min(high, sys.float_info.max), reach=0.0
        )


@dataclass(frozen=True)
class Indicator:
    """1 where a column has the category with that code, or with None where it is missing."""

    column: int
    code: int | None


@dataclass(frozen=True)
class Lookup:
    """A number for each category of a column: the mean of one part of the target.

    The table has an entry for each code, and then one for unseen and one for missing values.
    """

    column: int
    part: int
    table: tuple[float, ...]

    def __post_init__(self) -> None:
        if max(map(abs, self.table), default=0) > UNBOUNDED:
            raise ValueError("a feature's table has a value too large for float32")


@dataclass(frozen=True)
class Calendar:
    """A part of a time's date, read `utc_offset` seconds ahead of UTC, or `fill` if missing.

    "weekday" is 0 on Monday, "month" is 1 to 12, "day_of_year" is 1 to 366, and "hour" runs from
    0 to 24 with its fraction.
    """

    column: int
    part: CalendarPart
    utc_offset: float = 0.0
    fill: float = 0.0

    def __post_init__(self) -> None:
        if self.part not in _CYCLES or not (abs(self.utc_offset) <= _DAY and 0 <= self.fill <= 366):
            raise ValueError("a calendar feature needs a known part, offset and fill")

    def __call__(self, seconds: Floats) -> Floats:
        """Return the part of each time, given in seconds since 1970 in UTC."""
        missing = np.isnan(seconds)
        local = np.where(missing, 0, seconds) + self.utc_offset
        if self.part == "hour":
            return np.where(missing, self.fill, local % _DAY / _HOUR)
        days = (local // _DAY % _CALENDAR_DAYS).astype(np.int64)
        dates = days.view("datetime64[D]")
        if self.part == "weekday":
            values = (days + 3) % 7  # 1970 began on a Thursday
        elif self.part == "month":
            values = dates.astype("datetime64[M]").view(np.int64) % 12 + 1
        else:
            values = (dates - dates.astype("datetime64[Y]")).view(np.int64) + 1
        return np.where(missing, self.fill, values).astype(np.float64)


Feature = Number | Indicator | Lookup | Calendar


def calendar_features(column: pd.Series, index: int, seconds: Floats) -> list[Calendar]:
    """Return the parts of the calendar that a training column of times can teach.

    `column` has the values as the user gave them, with their time zone, and `seconds` as read.
    """
    times = np.unique(seconds[~np.isnan(seconds)]).astype(np.float64)
    if len(times) < 2:
        return []
    offset, days, step = _utc_offset(column), np.ptp(times) / _DAY, np.diff(times).min() / _DAY
    features = []
    for part, (cycle, drift) in _CYCLES.items():
        if days >= _FEWEST_CYCLES * cycle:
            values = Calendar(index, part, offset)(times)
            # The weekday of monthly or yearly dates varies, but means nothing.
            if np.ptp(values) > drift and not (part == "weekday" and step > cycle):
                fill = float(np.quantile(values, 0.5, method="lower"))
                features.append(Calendar(index, part, offset, fill))
    return features


def _utc_offset(column: pd.Series) -> float:
    """Return how many seconds a column's clocks are usually ahead of UTC."""
    present = column.dropna()
    sample = present.iloc[:: 1 + len(present) // _ZONE_SAMPLE]
    zoned = [pd.Timestamp(time) for time in sample if getattr(time, "tzinfo", None)]
    if not zoned:
        return 0.0
    if all(time.hour == time.minute == 0 for time in zoned):
        # By the winter's clock, a summer's midnight would fall on the day before.
        year = (time + pd.Timedelta(days=days) for time in zoned for days in (0, 182))
        return max(time.utcoffset().total_seconds() for time in year)
    return statistics.mode(time.utcoffset().total_seconds() for time in zoned)


def table_rows(codes: NDArray[Any], categories: int) -> NDArray[np.intp]:
    """Return the entry of a `Lookup`'s table for each code."""
    known = np.where((codes >= 0) & (codes < categories), codes, categories)
    return np.where(np.isnan(codes), categories + 1, known).astype(np.intp)


def check_feature(feature: Feature, columns: Sequence[Column]) -> None:
    """Refuse a feature that does not suit the columns."""
    if not 0 <= feature.column < len(columns):
        raise ValueError(f"a feature reads column {feature.column}, of {len(columns)} columns")
    column = columns[feature.column]
    match feature:
        case Number():
            suits = column.kind != "category"
        case Indicator():
            suits = feature.code is None or 0 <= feature.code < len(column.categories)
        case Lookup():
            suits = column.kind == "category" and len(feature.table) == len(column.categories) + 2
        case Calendar():
            suits = column.kind == "time"
    if not suits:
        raise ValueError(f"a feature does not suit its column, {column.name!r}")


class Encoder:
    """Computes features from a table of numbers, in float64."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.count = len(features)
        numbers = {at: item for at, item in enumerate(features) if isinstance(item, Number)}
        self.places = np.array(list(numbers), np.intp)
        self.columns = np.array([item.column for item in numbers.values()], np.intp)
        fields = [
            (item.fill, item.low, item.high, item.shift, item.unit) for item in numbers.values()
        ]
        self.fields = np.array(fields, float).reshape(-1, 5).T[:, :, None]
        self.rescales = any(item.shift != 0 or item.unit != 1 for item in numbers.values())
        self.indicators = [(at, f) for at, f in enumerate(features) if isinstance(f, Indicator)]
        self.calendars = [(at, f) for at, f in enumerate(features) if isinstance(f, Calendar)]
        self.lookups = [
            (at, item.column, np.array(item.table))
            for at, item in enumerate(features)
            if isinstance(item, Lookup)
        ]

    def blocks(self, matrix: NDArray[Any]) -> Iterator[tuple[slice, Singles]]:
        """Yield runs of rows with their features, few enough to stay in the CPU's cache."""
        step = max(_BLOCK_CELLS // max(self.count, 16), 128)
        for first in range(0, len(matrix), step):
            rows = slice(first, first + step)
            yield rows, self._encode(matrix[rows].T).T

    def __call__(self, matrix: NDArray[Any]) -> Singles:
        """Return the features of every row."""
        features = np.empty((len(matrix), self.count), np.float32, order="F")
        for rows, block in self.blocks(matrix):
            features[rows] = block
        return features

    def _encode(self, columns: NDArray[Any]) -> Singles:
        fill, low, high, shift, unit = self.fields
        values = columns[self.columns].astype(np.float64, copy=False)
        if (missing := np.isnan(values)).any():
            np.copyto(values, fill, where=missing)
        np.clip(values, low, high, out=values)
        if self.rescales:
            values -= shift
            values /= unit
        features = np.empty((self.count, columns.shape[1]), np.float32)
        features[self.places] = values
        for at, indicator in self.indicators:
            codes = columns[indicator.column]
            features[at] = np.isnan(codes) if indicator.code is None else codes == indicator.code
        for at, calendar in self.calendars:
            features[at] = calendar(columns[calendar.column].astype(np.float64, copy=False))
        for at, column, table in self.lookups:
            features[at] = table[table_rows(columns[column], len(table) - 2)]
        return features
