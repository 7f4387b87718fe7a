"""Measures how a model's sums move when columns of real rows are set to other values."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats, Indices
from .._support.checks import check_choice, check_integer
from .._support.extras import require
from ..model import Model
from ..model.explaining.axes import ASPECTS, DAY, NAMES, Topic, topic_of
from ..model.explaining.link import Link
from ..preparation.columns import read_columns
from ..preparation.features import Calendar, CalendarPart

if TYPE_CHECKING:
    from ..estimators.base import PLGPEstimator

_MOST_ROWS, _MOST_CELLS = 5000, 2**22
#: How many predictions one picture may take.
_PREDICTIONS = 12_000
#: This share of the values at each end is left out, so that outliers do not squeeze a picture.
_TAIL = 0.01
#: The first of January 2001, in seconds.
_MONDAY = 978_307_200
#: For each aspect of a date: the part along its axis, the seconds between places, and their number.
_CYCLES: dict[str, tuple[CalendarPart, int, int]] = {
    "weekday": ("weekday", DAY, 7),
    "season": ("day_of_year", 4 * DAY, 92),
    "hour": ("hour", DAY // 24, 24),
}


class Scan(NamedTuple):
    """Values to give a column, and the places in a picture that they stand for.

    Attributes
    ----------
    values : ndarray
        As the model reads the column.
    places : ndarray
        Numbers or seconds, or positions if there are `labels`.
    owners : ndarray of int
        The nearest place to each real row, or -1 if it has none.
    """

    values: Floats
    places: Floats
    owners: Indices
    labels: tuple[str, ...] = ()

    @property
    def shares(self) -> Floats:
        """The share of the real rows at each place."""
        return np.bincount(self.owners + 1, minlength=len(self.places) + 1)[1:] / len(self.owners)


def some_rows(model: PLGPEstimator, X: Any) -> NDArray[Any]:
    """Return a sample of the rows as numbers, in random order."""
    table, columns = model._table_like_training(X), model.model_.inputs.columns
    most = np.clip(_MOST_CELLS // len(columns), 100, _MOST_ROWS)
    rows = np.random.default_rng(0).permutation(len(table))[:most]
    return read_columns(table.take(rows, axis=0), columns, range(len(columns)))


def position_of(model: PLGPEstimator, column: str | int) -> int:
    """Return the position of a column that is given by name or by position."""
    names = [one.name for one in model.model_.inputs.columns]
    if not isinstance(column, str):
        return check_integer("column", column, 0, len(names) - 1)
    check_choice("column", column, names)
    return names.index(column)


def scan_categories(codes: Floats, categories: tuple[str, ...], most: int) -> Scan:
    """Return a scan of the commonest categories. A missing value counts as one."""
    known, counts = np.unique(np.nan_to_num(codes, nan=len(categories)), return_counts=True)
    kept = np.sort(known[np.argsort(-counts, kind="stable")[:most]])
    names = [*categories, "(missing)", "(rare or new)"]
    owners = kept.searchsorted(filled := np.nan_to_num(codes, nan=len(categories)))
    places = np.arange(len(kept))
    return Scan(
        np.where(kept == len(categories), np.nan, kept),
        places.astype(float),
        np.where(np.isin(filled, kept), owners, -1),
        tuple(names[int(code)] for code in kept),
    )


def scan_numbers(values: Floats, count: int, is_dense: bool = False) -> Scan:
    """Return a scan of round, evenly spaced values, or of all if there are few.

    If it `is_dense`, it has more where the rows are.
    """
    known = values[~np.isnan(values)]
    if not len(known):
        raise ValueError("the column has no values in these rows")
    places = np.unique(known)
    if len(places) > count:
        low, high = np.quantile(known, [_TAIL, 1 - _TAIL], method="nearest")
        low, high = (low, high) if low < high else places[[0, -1]]
        crowded = np.quantile(known.clip(low, high), np.linspace(0, 1, count), method="nearest")
        even = require("matplotlib.ticker", "plot").MaxNLocator(count).tick_values(low, high)
        even = even[(low <= even) & (even <= high)]
        places = np.unique([*even, *crowded] if is_dense or len(even) < 2 else even)
    return Scan(places, places, _nearest(places, values))


def scan_aspect(seconds: Floats, features: list[Calendar]) -> tuple[Scan, Floats]:
    """Return a scan of a week, a year or a day, and where in that each of the times lies."""
    aspect, offset = ASPECTS[features[0].part], features[0].utc_offset
    part, step, count = _CYCLES[aspect]
    read = Calendar(0, part, offset)
    times = _MONDAY - offset + step * np.arange(count, dtype=float)
    places, own = read(times), np.where(np.isnan(seconds), np.nan, read(seconds))
    return Scan(times, places, _nearest(places, own), NAMES.get(part, ())), own


def _nearest(places: Floats, values: Floats) -> Indices:
    nearest = (places[:-1] / 2 + places[1:] / 2).searchsorted(values)
    return np.where(np.isnan(values), -1, nearest)


def with_own_column(model: Model, topic: Topic) -> Model:
    """Return the model with one aspect of a date read from another column, after the others."""
    columns, features = model.inputs.columns, model.inputs.features
    copy = replace(columns[topic[0]], name=max((one.name for one in columns), key=len) + "'")
    moved = (replace(f, column=len(columns)) if topic_of(f) == topic else f for f in features)
    return replace(
        model, inputs=replace(model.inputs, columns=(*columns, copy), features=tuple(moved))
    )


@np.errstate(all="ignore")
def responses(model: Model, matrix: NDArray[Any], given: dict[int, Floats]) -> Floats:
    """Return the sums, as rows × settings × outputs, of some rows under each setting of columns."""
    link = Link.of(model)
    settings = len(next(iter(given.values())))
    count = min(max(min(_PREDICTIONS, _MOST_CELLS // len(link.names)) // settings, 4), len(matrix))
    changed = np.zeros((count * settings, len(model.inputs.columns)), order="F")
    for column in model.columns_read:
        own = given.get(column)
        changed[:, column] = (
            matrix[:count, column].repeat(settings) if own is None else np.tile(own, count)
        )
    with warnings.catch_warnings(action="ignore"):  # of rows that the user never gave
        return link.of_results(model.run(changed)).reshape(count, settings, -1)


def changes(model: Model, matrix: NDArray[Any], column: int, scan: Scan) -> Floats:
    """Return, as rows × places × outputs, how far each place moves a row from its own average.

    One more place, at the end, is that of a missing number.
    """
    sums = responses(model, matrix, {column: np.r_[scan.values, np.nan]})
    gaps = 0 if scan.labels else np.mean(scan.owners < 0)
    return sums - np.average(sums, axis=1, weights=np.r_[scan.shares, gaps], keepdims=True)
