"""Reads dates and durations in the ways that people and spreadsheets spell them."""

import re
from contextlib import suppress
from datetime import date, timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .spelling import Cells, encode, is_number

_MONTHS = "january february march april may june july august september october november december"
_PARTS = {
    "Y": r"(?P<year>[12]\d{3})",
    "y": r"(?P<year>(?:[12]\d)?\d\d)",
    "M": r"(?P<month>\d\d?)",
    "N": r"(?P<month>[a-z]{3,9})",
    "D": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "Q": r"q(?P<quarter>[1-4])",
    "_": r"[-/., 年月]+",
}
_SPELLINGS = (
    *("{Y}{_}{M}{_}{D}日?", "{Y}[-/m年]{M}月?", "{M}[-/.]{Y}", r"{Y}(?P<month>\d\d)(?P<day>\d\d)?"),
    *("{D}(?:{_})?{N}(?:{_})?{y}", "{N}{_}{D}{_}{y}", "{Y}{_}{N}(?:{_}{D})?"),
    *("{N}{_}{Y}", "{N}-{y}", "{Y}[- ]?{Q}", "{Q}[-/ ]{Y}"),
)
#: Points are used only with the day first. Without its zeros, 1.2.10 is rather a version.
_DOTTED = r"{D}\. ?{M}\. ?{Y}", r"(?=.{{8}}){D}\.{M}\.{y}"
_BY_ORDER = {
    "dmy": "{D}[-/.]{M}[-/.]{y}",
    "mdy": "{M}[-/.]{D}[-/.]{y}",
    "ymd": "{y}[-/.]{M}[-/.]{D}",
}
DATE_ORDERS = tuple(_BY_ORDER)
_DAY_AND_CLOCK = (
    r"^\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.*?)"
    r"(?:[t, ]+(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"\p{Zs}?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?)?)?\s*$"
)
#: A year of two digits is this one or one of the next 99.
_FIRST_YEAR = 1950
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")


def _day(text: str, patterns: list[re.Pattern[str]]) -> date | None:
    for found in filter(None, (pattern.fullmatch(text) for pattern in patterns)):
        parts = found.groupdict()
        year, month = int(parts["year"]), parts.get("month") or f"{3 * int(parts['quarter']) - 2}"
        named = (at for at, name in enumerate(_MONTHS.split(), 1) if name.startswith(month))
        with suppress(ValueError):
            year = year if year >= 100 else _FIRST_YEAR + (year - _FIRST_YEAR) % 100
            return date(year, next(named, 0) or int(month), int(parts.get("day") or 1))
    return None


def _days(texts: list[str], order: str, is_given: bool) -> Any:
    last = _BY_ORDER[order]
    forms = [last] if is_given else [*_DOTTED, last.replace("[-/.]", "[-/]")]
    patterns = [re.compile(form.format(**_PARTS)) for form in (*_SPELLINGS, *forms)]
    return np.array([_day(text, patterns) for text in texts], "datetime64[D]")


def _plausible_days(texts: list[str], order: str | None) -> dict[str | None, Any]:
    """Return the days in each order that the texts leave open, or under None if all agree."""
    if order:
        return {order: _days(texts, order, True)}
    days = {order: _days(texts, order, False) for order in DATE_ORDERS}
    read = {order: ~np.isnat(values) for order, values in days.items()}
    best = max(days, key=lambda order: read[order].sum())
    others = [order for order in days if days[order].tolist() != days[best].tolist()]
    # An order is a rival if it reads all the same cells, or one that the best cannot.
    rivals = [order for order in others if not (read[order] < read[best]).any()]
    rivals += [order for order in others if (read[order] > read[best]).any()]
    # Nearly any 31/01/24 could have its year first. That is likely only if it shortens the span.
    if "ymd" in rivals and np.ptp(days["ymd"][read["ymd"]]) >= np.ptp(days[best][read[best]]):
        rivals = [order for order in rivals if order != "ymd"]
    return {order: days[order] for order in [best, *rivals]} if others else {None: days[best]}


def date_readings(cells: Cells, order: str | None = None) -> dict[str | None, pd.DatetimeIndex]:
    """Read text as times, with NaT for a cell that is none.

    There is a reading for each order of day, month and year that the cells leave open. Its key is
    None if the order makes no difference.
    """
    with suppress(pa.ArrowInvalid):
        cells[:64].cast(pa.timestamp("us"))  # Arrow is slow to fail on many cells
        return {None: pd.DatetimeIndex(np.asarray(cells.cast(pa.timestamp("us"))))}
    coded = encode(cells)
    parts = pc.extract_regex(pc.utf8_lower(coded.dictionary).fill_null(""), "(?s)" + _DAY_AND_CLOCK)

    def number(name: str) -> Any:
        return pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()

    half, sign = np.asarray(parts.field("half")), np.asarray(parts.field("sign"))
    hour = np.where(half == "", number("hour"), number("hour") % 12 + 12 * (half == "pm"))
    offsets = np.where(sign == "-", -60, 60) * (60 * number("hours") + number("minutes"))
    seconds = 3600 * hour + 60 * number("minute") + number("second") - offsets
    clock = np.rint(seconds * 1e6).astype("timedelta64[us]")
    days, readings = encode(parts.field("day")), {}
    for key, found in _plausible_days(days.dictionary.to_pylist(), order).items():
        times = pd.DatetimeIndex((found[days.indices] + clock)[coded.indices])
        if (sign != "").any():  # the summer's offset keeps every midnight on its own day
            zone = timezone(timedelta(seconds=offsets[sign != ""].max()))
            times = times.tz_localize("UTC").tz_convert(zone)
        readings[key] = times
    return readings


def serial_dates(days: Any) -> pd.DatetimeIndex:
    """Return the times that a spreadsheet counts as those days, to the nearest second."""
    return pd.DatetimeIndex(_SERIAL_ZERO + np.rint(days * 86400).astype("timedelta64[s]"))


def durations(cells: Cells) -> pd.TimedeltaIndex:
    """Read text as durations, with NaT for a cell that is none. A bare number has no unit."""
    coded = encode(cells)
    texts = [None if is_number(text or "0") else text for text in coded.dictionary.to_pylist()]
    return pd.to_timedelta(texts, errors="coerce").take(coded.indices.to_numpy())
