"""Chooses the shift and unit in which programs see each numeric column or target."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats, Indices

_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 2**18, 512
#: An offset this many times the spread costs half of float32's digits.
_LARGEST_OFFSET = 2**12
#: Squares of values up to this size, or down to its inverse, fit float32 with room to spare.
_LARGEST_SIZE = 1e15
#: Very wide tables keep fewer quantiles of each column, so that their models stay small.
_FEWEST_QUANTILES, _MOST_QUANTILES, _QUANTILES_IN_ALL = 5, 33, 100_000


class Summary(NamedTuple):
    """Each column's exact range, and a sorted sample whose missing values come last."""

    low: Floats
    high: Floats
    sample: Floats
    last: Indices  # of the values that are present

    @classmethod
    def of(cls, matrix: NDArray[Any]) -> "Summary":
        """Summarise the columns. One without any value counts as 0."""
        low, high = (np.nan_to_num(f.reduce(matrix).astype(float)) for f in (np.fmin, np.fmax))
        rows = max(_SAMPLE_CELLS // len(low), _FEWEST_SAMPLE_ROWS)
        if len(matrix) > rows:
            matrix = matrix[np.sort(np.random.default_rng(0).choice(len(matrix), rows, False))]
        sample = matrix.astype(float, order="F")
        sample.sort(axis=0)
        return cls(low, high, sample, np.maximum((~np.isnan(sample)).sum(axis=0) - 1, 0))

    def quantile(self, share: float) -> Floats:
        """Return the value of each column with that share of the present ones below it."""
        values = self.sample[np.rint(share * self.last).astype(int), np.arange(len(self.last))]
        return np.where(np.isnan(values), self.low, values)

    def quantiles(self) -> list[tuple[float | None, ...]]:
        """Return evenly spaced values of each column, with None for a missing one."""
        count = np.clip(_QUANTILES_IN_ALL // len(self.low), _FEWEST_QUANTILES, _MOST_QUANTILES)
        values = self.sample[np.linspace(0, len(self.sample) - 1, count).round().astype(int)]
        entries = values.astype(object)
        entries[np.isnan(values)] = None
        return list(map(tuple, entries.T.tolist()))


def standard_scales(summary: Summary) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation."""
    size = np.maximum(np.abs(summary.low), np.abs(summary.high))
    size[size == 0] = 1
    sample = np.ma.masked_invalid(summary.sample / size)  # so that no square overflows
    mean, deviation = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    span = summary.high / size - summary.low / size
    # A sample can miss the few rows in which a column varies.
    unit = np.where(deviation > 1e-9 * span, deviation, span / 2) * size
    varies = (span > 0) & (unit > 0)
    return np.where(varies, mean * size, summary.low), np.where(varies, unit, size)


@np.errstate(over="ignore")
def rescuing_scales(summary: Summary, keep_outliers: bool) -> tuple[Floats, Floats]:
    """Return shifts of 0 and units of 1, except for columns that float32 would ruin.

    Those get a round shift, or a power of ten as their unit.
    """
    low, middle, high = map(summary.quantile, (0.05, 0.5, 0.95))
    low, high = np.where(low < high, (low, high), (summary.low, summary.high))
    spread = high - low
    is_offset = (spread > 0) & (np.abs(middle) / _LARGEST_OFFSET > spread)
    step = _power_of_ten(np.where(is_offset, spread, 1))
    shift = np.where(is_offset, np.round(middle / step) * step, 0)
    if keep_outliers:
        low, high = summary.low, summary.high
    size = np.maximum(np.abs(low - shift), np.abs(high - shift))
    is_extreme = (size > _LARGEST_SIZE) | ((size > 0) & (size < 1 / _LARGEST_SIZE))
    return shift, _power_of_ten(np.where(is_extreme, size, 1))


def _power_of_ten(sizes: Floats) -> Floats:
    exponents, places = np.unique(np.floor(np.log10(sizes)).clip(-307, 308), return_inverse=True)
    return np.array([float(f"1e{exponent:.0f}") for exponent in exponents])[places]
