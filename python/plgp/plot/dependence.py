"""Measures how a model's sums move when columns of real rows are set to other values."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats, Indices
from .._support.checks import check_choice, check_integer
from .._support.extras import require
from ..model.explaining.axes import Axis
from ..preparation.columns import read_columns

if TYPE_CHECKING:
    from ..estimators.base import PLGPEstimator
    from ..model.explaining.explanation import Explanation

_MOST_ROWS, _MOST_CELLS = 5000, 2**22
#: How many predictions one picture may take.
_PREDICTIONS = 12_000
#: This share of the values at each end is left out, so that outliers do not squeeze a picture.
_TAIL = 0.01
_TIMES = 1000


class Scan(NamedTuple):
    """Values to give a column, and the places in a picture that they stand for.

    Attributes
    ----------
    values, groups : ndarray
        Each value, and the position of its place. A place shows the mean over its values.
    places : ndarray
        Numbers or seconds, or positions if there are `labels`.
    owners : ndarray of int
        The nearest place to each real row, or -1 if it has none.
    """

    values: Floats
    groups: Indices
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
        places,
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
    nearest = (places[:-1] / 2 + places[1:] / 2).searchsorted(values)
    return Scan(places, np.arange(len(places)), places, np.where(np.isnan(values), -1, nearest))


def scan_times(seconds: Floats, count: int, part: Axis | None) -> Scan:
    """Return a scan of real times, by a part of their date or else by period."""
    times = seconds[~np.isnan(seconds)][:_TIMES]
    keys = times if part is None else part.read(times).astype(float)
    periods = scan_numbers(keys, count)
    used, groups = np.unique(periods.owners, return_inverse=True)
    places = periods.places[used]
    labels = tuple(part.labels[int(at)] for at in places) if part and part.labels else ()
    places = np.arange(len(used), dtype=float) if labels else places
    return Scan(times, groups, places, groups, labels)


@np.errstate(all="ignore")
def responses(explanation: Explanation, matrix: NDArray[Any], given: dict[int, Floats]) -> Floats:
    """Return the sums, as rows × settings × outputs, of some rows under each setting of columns."""
    model, link = explanation.model, explanation.terms.link
    settings = len(next(iter(given.values())))
    count = min(max(min(_PREDICTIONS, _MOST_CELLS // len(link.names)) // settings, 4), len(matrix))
    changed = np.zeros((count * settings, matrix.shape[1]), order="F")
    for column in model.columns_read:
        own = given.get(column)
        changed[:, column] = (
            matrix[:count, column].repeat(settings) if own is None else np.tile(own, count)
        )
    with warnings.catch_warnings(action="ignore"):  # of rows that the user never gave
        return link.of_results(model.run(changed)).reshape(count, settings, -1)


def changes(explanation: Explanation, matrix: NDArray[Any], column: int, scan: Scan) -> Floats:
    """Return, as rows × places × outputs, how far each place moves a row from its own average."""
    sums = responses(explanation, matrix, {column: scan.values})
    members = scan.groups == np.arange(len(scan.places))[:, None]
    sums = (members / members.sum(axis=1, keepdims=True)) @ sums
    return sums - np.average(sums, axis=1, weights=scan.shares, keepdims=True)
