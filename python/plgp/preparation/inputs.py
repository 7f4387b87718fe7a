"""Learns from the training rows which features to make of each column."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats, Indices, Singles
from .._support.checks import check_memory
from .._support.splitting import copy_groups, fold_numbers
from .columns import Column, Table, find_columns, read_columns
from .features import (
    Encoder,
    Feature,
    Indicator,
    Lookup,
    Number,
    calendar_features,
    check_feature,
    table_rows,
)
from .kinds import FEW_CATEGORIES
from .scales import Summary, rescuing_scales, standard_scales

_FOLDS = 10
#: The most indicators for a column of many categories, and the most cells for all such columns.
_INDICATORS, _INDICATOR_CELLS = 64, 2**25
#: Training values are cut off at this many units, so that their squares fit float32.
_REACH = 1e18
#: How many times its training range a trend goes on past each end of a column.
TREND_REACH = 3.0


@dataclass(frozen=True)
class Inputs:
    """The columns of a table, and the features made of them.

    Attributes
    ----------
    columns : tuple of Column
        In training order.
    features : tuple of Number, Indicator or Lookup
        What programs call ``x0``, ``x1``, ... Each column's first feature has the column's own
        position, and any further ones follow those.
    whole_percentages : bool
        Whether "45%" in a file of text is read as 45, as it was for models that were first saved
        as version 1 or 2.
    """

    columns: tuple[Column, ...]
    features: tuple[Feature, ...]
    whole_percentages: bool = False

    def __post_init__(self) -> None:
        if not self.columns:
            raise ValueError("a model needs at least one column")
        if len({column.name for column in self.columns}) < len(self.columns):
            raise ValueError("two columns have the same name")
        for feature in self.features:
            check_feature(feature, self.columns)


def fit_inputs(
    table: Table,
    signals: Floats,
    weights: Floats | None,
    standardize: bool,
    earlier: Inputs | None = None,
    groups: Indices | None = None,
) -> tuple[Inputs, Singles]:
    """Return the inputs that suit a training table, and the features of its rows.

    Parameters
    ----------
    table : DataFrame or ndarray
        The training rows.
    signals : ndarray, shape (rows, parts)
        The target as a few numbers, by whose means many categories are summarised.
    weights : ndarray or None
        The weight of each row.
    standardize : bool
        Whether to scale every numeric column, and not just those that float32 would ruin.
    earlier : Inputs, optional
        Keep these features, so that a program for them stays valid.
    groups : ndarray of int, optional
        Rows of one group, like copies, are left out of each other's category means.
    """
    inputs, matrix = _read(table, standardize, earlier, signals.shape[1])
    features, prepared = list(inputs.features), _encoded(inputs, matrix)
    if any(isinstance(feature, Lookup) for feature in features):
        groups = copy_groups(matrix, signals, groups)
        folds = fold_numbers(len(matrix), _FOLDS, np.random.default_rng(0), groups=groups)
    for at, feature in enumerate(features):
        if isinstance(feature, Lookup):
            rows = table_rows(matrix[:, feature.column], len(feature.table) - 2)
            means, prepared[:, at] = _category_means(
                rows, folds, len(feature.table), signals[:, feature.part], weights, standardize
            )
            # By way of text, for the short decimals that float32 has.
            features[at] = replace(
                feature, table=tuple(map(float, means.astype(np.float32).astype(str)))
            )
    return replace(inputs, features=tuple(features)), prepared


def table_inputs(table: Table, earlier: Inputs | None) -> tuple[Inputs, Singles, NDArray[Any]]:
    """Return inputs for a search that reads categories itself, their features, and the table."""
    inputs, matrix = _read(table, False, earlier, 0)
    features = (
        replace(f, reach=TREND_REACH) if isinstance(f, Number) and at == f.column else f
        for at, f in enumerate(inputs.features)
    )
    return replace(inputs, features=tuple(features)), _encoded(inputs, matrix), matrix


def _read(
    table: Table, standardize: bool, earlier: Inputs | None, parts: int
) -> tuple[Inputs, NDArray[Any]]:
    """Return the inputs, and the table as numbers. With no `parts`, categories get no features."""
    if earlier:
        matrix = read_columns(table, earlier.columns, range(table.shape[1]))
        summary = Summary.of(matrix)
        widened = tuple(_widened(feature, summary) for feature in earlier.features)
        return replace(earlier, features=widened), matrix
    headings, matrix = find_columns(table)
    summary = Summary.of(matrix)
    pairs = zip(headings, summary.quantiles(), strict=True)
    columns = tuple(Column(*heading, quantiles) for heading, quantiles in pairs)
    features: list[Feature] = list(_numbers(summary, standardize))
    for index, column in enumerate(columns):
        if column.kind == "category":
            features[index], *more = _category_features(column, index, matrix, parts)
            features += more
    for index in np.flatnonzero(np.isnan(matrix.min(axis=0))).tolist():
        if parts or columns[index].kind != "category":
            features.append(Indicator(index, None))
    for index, column in enumerate(columns):
        if column.kind == "time" and not parts:
            features += calendar_features(table.iloc[:, index], index, matrix[:, index])
    return Inputs(columns, tuple(features)), matrix


def _encoded(inputs: Inputs, matrix: NDArray[Any]) -> Singles:
    check_memory("the prepared table", 8 * len(matrix) * len(inputs.features))
    return Encoder(inputs.features)(matrix)


@np.errstate(over="ignore")
def _numbers(summary: Summary, standardize: bool) -> list[Number]:
    shift, unit = standard_scales(summary) if standardize else rescuing_scales(summary, False)
    reach = np.minimum(_REACH * unit, sys.float_info.max)
    low, high = np.clip([summary.low, summary.high], shift - reach, shift + reach)
    fields = np.transpose([summary.quantile(0.5), low, high, shift, unit]).tolist()
    return [Number(index, *row) for index, row in enumerate(fields)]


def _widened(feature: Feature, summary: Summary) -> Feature:
    if not isinstance(feature, Number):
        return feature
    reach = min(_REACH * feature.unit, sys.float_info.max)
    low = max(float(summary.low[feature.column]), feature.shift - reach)
    high = min(float(summary.high[feature.column]), feature.shift + reach)
    return replace(feature, low=min(low, feature.low), high=max(high, feature.high))


def _category_features(
    column: Column, index: int, matrix: NDArray[Any], parts: int
) -> list[Feature]:
    count = len(column.categories)
    if count == 0 or not parts:  # in an identifier, no value occurs twice
        return [Indicator(index, None)]
    if count <= FEW_CATEGORIES:
        return [Indicator(index, code) for code in range(count)]
    # Means are noisy on few rows, so common categories get indicators too, as far as room allows.
    rows = np.bincount(table_rows(matrix[:, index], count), minlength=count)[:count]
    commonest = np.argsort(-rows, kind="stable")[
        : min(_INDICATORS, _INDICATOR_CELLS // matrix.size)
    ]
    common = np.sort(commonest[rows[commonest] >= max(len(matrix) / (4 * _INDICATORS), 5)])
    lookups = [Lookup(index, part, (0.0,) * (count + 2)) for part in range(parts)]
    return [*lookups, *(Indicator(index, code) for code in common.tolist())]


def _category_means(
    rows: Indices,
    folds: Indices,
    entries: int,
    signal: Floats,
    weights: Floats | None,
    standardize: bool,
) -> tuple[Floats, Floats]:
    """Return the signal's mean for each entry, and for each row the mean without its own fold.

    A mean that included the row itself would leak its target, and look better than it is.
    """
    weights = np.ones(len(rows)) if weights is None else weights / weights.mean()
    prior = np.average(signal, weights=weights)
    centred = signal - prior
    variance = np.average(centred**2, weights=weights)
    cells = folds * entries + rows
    sums, counts = (
        np.bincount(cells, values, _FOLDS * entries).reshape(_FOLDS, entries)
        for values in (centred * weights, weights)
    )
    total, count = sums.sum(axis=0), counts.sum(axis=0)
    pull = _prior_rows(total, count, variance)
    means = total / (count + pull)
    held_out = ((total - sums) / (count - counts + pull)).ravel()[cells]
    shift, unit = (0, np.sqrt(variance) or 1) if standardize else (prior, 1)
    return means / unit + shift, held_out / unit + shift


def _prior_rows(total: Floats, count: Floats, variance: float) -> float:
    """Return how many rows the overall mean is worth: the variance within over that between."""
    seen = count > 0
    explained = (total[seen] ** 2 / count[seen]).sum()
    within = (variance * count.sum() - explained) / max(count.sum() - seen.sum(), 1)
    between = variance - within
    return float(np.clip(within / between, 0.01, 100)) if between > 0 else 100
