"""Prediction intervals from held-out errors: conformal prediction, with a model of their size."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats, Indices
from .evidence import Spread, Widening, short

FEWEST_ERRORS = 5
_MOST_WIDENINGS = 4
_MOST_BINS, _ROWS_PER_BIN = 12, 40
_MOST_LEVELS = 32
#: Each bin's size of error is pulled toward the usual one as if by so many rows.
_PRIOR_ROWS = 3
#: The largest errors of this share count as no larger than the rest, when sizes are fitted.
_OUTLIERS = 0.01
_KEPT_RANKS = 81
_ROUNDING = 1e-12
_WIDTH_DIGITS = 8


class Bins(NamedTuple):
    """Rows grouped by a column, or by their predictions. The last bin has the missing values."""

    column: int | None
    values: Floats
    centres: Floats
    numbers: Indices

    @classmethod
    def of(cls, column: int | None, values: Floats, is_category: bool = False) -> "Bins":
        """Group rows by their category, or into ranges that have about as many."""
        is_known = ~np.isnan(values)
        known = np.sort(values[is_known]) if is_known.any() else np.zeros(1)
        if is_category:
            codes, counts = np.unique(known[known >= 0], return_counts=True)
            common = codes[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
            # Each common code's neighbours are centres too, so that no other code gets its size.
            centres = np.unique([-1, *common - 1, *common, *common + 1])
            numbers = centres.searchsorted(np.where(np.isin(values, common), values, -1))
        else:
            count = np.clip(len(known) // _ROWS_PER_BIN, 2, _MOST_BINS)
            edges = np.unique(known[np.arange(1, count) * len(known) // count])
            # A value that many rows share gets a bin of its own.
            is_shared = known.searchsorted(edges, "right") - known.searchsorted(edges)
            edges = np.r_[edges, np.nextafter(edges[is_shared > len(known) / count], np.inf)]
            starts = np.unique(np.r_[0, known.searchsorted(edges), len(known)])
            centres = known[(starts[:-1] + starts[1:]) // 2]
            numbers = known[starts[:-1]].searchsorted(values, "right") - 1
        return cls(column, values, centres, np.where(is_known, numbers, len(centres)))


@np.errstate(all="ignore")
def fit_spread(
    predicted: Floats, actual: Floats, columns: Sequence[Bins], levels: Floats | float = 1.0
) -> Spread:
    """Return the spread of errors, as multiples of `levels`, on rows that are in random order."""
    errors = np.nan_to_num((actual - predicted) / levels)
    unit = np.abs(errors).max() or 1.0
    sizes, rows = np.abs(errors) / unit, np.arange(len(errors))
    candidates = [Bins.of(None, predicted), *columns]
    by_column = {bins.column: bins.values for bins in candidates}
    # Each half is scaled by what the other says, so that no row helps to explain its own error.
    for own in 0, 1:
        half = rows[own::2]
        for widening in _widenings(sizes, rows[1 - own :: 2], candidates):
            errors[half] /= _factors(widening, by_column[widening.column][half])
    widenings = _widenings(sizes, rows, candidates)
    # Ranks lie closer in the tails, where intervals end.
    odds = np.linspace(-1, 1, _KEPT_RANKS) * math.log(len(rows))
    ranks = np.unique(np.rint((len(rows) + 1) / (1 + np.exp(-odds))).clip(1, len(rows)))
    kept = np.sort(np.nan_to_num(errors))[ranks.astype(int) - 1]
    never_negative = bool(actual.min() >= -_ROUNDING * actual.max())
    return Spread(
        widenings, len(rows), tuple(map(int, ranks)), tuple(map(short, kept)), never_negative
    )


def _widenings(sizes: Floats, rows: Indices, candidates: list[Bins]) -> tuple[Widening, ...]:
    """Return factors for the size of errors, one at a time, while chance does not explain them."""
    sizes, found = sizes[rows], list[Widening]()
    numbers = [bins.numbers[rows] for bins in candidates]
    surprise = math.log(len(candidates)) + 1
    while len(found) < _MOST_WIDENINGS and len(rows) >= _ROWS_PER_BIN:
        calm = sizes.clip(0, np.quantile(sizes, 1 - _OUTLIERS))
        if not calm.std():
            break
        excess = calm / calm.mean() - 1
        variance, best, chosen = excess.var(), 0.0, None
        for bins, own in zip(candidates, numbers, strict=True):
            counts = np.bincount(own, minlength=len(bins.centres) + 1)
            sums = np.bincount(own, excess, len(counts))
            means, free = sums / (counts + _PRIOR_ROWS), np.count_nonzero(counts) - 1
            # Laurent and Massart's bound on the upper tail of chi-square.
            chance = free + 2 * math.sqrt(free * surprise) + 2 * surprise
            if (gain := sums @ means / variance - chance) > best:
                best, chosen = gain, (bins, np.log1p(means))
        if chosen is None:
            break
        bins, (*logs, missing) = chosen
        values = tuple(bins.centres.tolist())
        found.append(Widening(bins.column, values, tuple(map(short, logs)), short(missing)))
        sizes = sizes / _factors(found[-1], bins.values[rows])
    return tuple(found)


def _factors(widening: Widening, values: NDArray[Any]) -> Floats:
    logs = np.interp(values, widening.values, widening.logs)
    return np.exp(np.where(np.isnan(logs), widening.missing, logs))


@np.errstate(over="ignore")
def interval(
    spread: Spread,
    predicted: Floats,
    matrix: NDArray[Any],
    coverage: float,
    levels: Floats | float = 1.0,
    margins: Floats | float = 0.0,
) -> Floats:
    """Return for each row the ends between which that share of targets lie.

    `levels` are as in `fit_spread`. `margins` are the half widths of the prediction's own interval.
    """
    sizes = levels * np.ones(len(matrix))
    for widening in spread.widenings:
        values = predicted if widening.column is None else matrix[:, widening.column]
        sizes *= _factors(widening, values)
    errors = np.outer([_error_at(spread, (1 + side * coverage) / 2) for side in (-1, 1)], sizes)
    errors += [[-1], [1]] * (np.hypot(errors, margins) - np.abs(errors))
    ends = np.nan_to_num(predicted + errors)
    return np.where((predicted >= 0) & spread.never_negative, ends.clip(0), ends).T


def _error_at(spread: Spread, share: float) -> float:
    """Return the error that a new row's falls under with that chance."""
    from scipy.special import stdtrit  # slow to import

    places = spread.rows + 1
    middle, error = np.interp([places / 2, share * places], spread.ranks, spread.errors)
    # Past the largest error that was seen, the tail is taken to be Student's.
    tail, last = stdtrit(spread.rows - 1, [min(share, 1 - share), 1 / places])
    return float(middle + (error - middle) * max(tail / last, 1))


@np.errstate(all="ignore")
def rounded(ends: Floats) -> Floats:
    """Return pairs of ends to eight digits of their width. More would be the noise of a sum."""
    decimals = _WIDTH_DIGITS - np.ceil(np.log10(np.diff(ends)))
    scales = 10 ** np.abs(decimals)
    near = np.where(decimals > 0, np.rint(ends * scales) / scales, np.rint(ends / scales) * scales)
    return np.where(np.isfinite(near), near, ends)
