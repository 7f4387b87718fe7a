"""Finds a few rows of a partitioned table, from which it can be prepared as if from all.

A fair sample shows what is usual. Witnesses show the rest: the ends of each column, a missing value
if there is one, and two rows of each category and class.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._support.arrays import Indices
from .._support.partitions import Partitions
from .columns import read_numbers
from .kinds import declared_kind

#: Of a column with more categories than this, the rarer ones are known only if the sample has them.
MOST_WITNESSED = 2**15
#: A row's place is its position in its partition, below that many bits of the partition's number.
_POSITION_BITS = 36


class Part(NamedTuple):
    """Some rows. Each field is a DataFrame or a Series, whose index is the rows' places."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None
    sigma: Any = None

    @classmethod
    def of(cls, number: int, fields: Sequence[Any]) -> "Part":
        """Return a partition's rows that have weight, given its arrays or frames."""
        X, rows = fields[0], len(fields[0])
        places = pd.RangeIndex(number << _POSITION_BITS, (number << _POSITION_BITS) + rows)

        def placed(name: str, field: Any) -> Any:
            if field is not None and len(field) != rows:
                raise ValueError(
                    f"X has {rows:,} rows in partition {number}, but {name} has {len(field):,}: "
                    "they must be partitioned alike"
                )
            if isinstance(field, np.ndarray):
                field = (pd.Series if field.ndim == 1 else pd.DataFrame)(field, copy=False)
            if name != "X" and name != "y" and np.ndim(field) == 2 and field.shape[1] == 1:
                field = field.iloc[:, 0]
            return None if field is None else field.set_axis(places)

        if np.ndim(X) != 2:
            raise ValueError("X must have the shape (rows, columns)")
        part = cls(*map(placed, cls._fields, fields))
        if part.sample_weight is None or (has_weight := part.sample_weight.ne(0)).all():
            return part
        return part.take(np.flatnonzero(has_weight.fillna(True)))

    @classmethod
    def joined(cls, parts: Sequence["Part"]) -> "Part":
        """Return the rows of several."""
        filled = [part for part in parts if part.rows] or parts[:1]
        return cls(*(None if own[0] is None else _joined(own) for own in zip(*filled, strict=True)))

    @property
    def rows(self) -> int:
        """How many there are."""
        return len(self.X)

    def take(self, rows: Indices) -> "Part":
        """Return the rows at those positions."""
        return Part(*(None if field is None else field.take(rows) for field in self))


def _joined(frames: Sequence[Any]) -> Any:
    """Concatenate. Categories stay categories, though each partition may know its own."""
    whole = pd.concat(frames)
    if whole.ndim == 1:
        return whole.astype("category") if frames[0].dtype == "category" else whole
    for at, dtype in enumerate(frames[0].dtypes):
        if dtype == "category":
            whole.isetitem(at, whole.iloc[:, at].astype("category"))
    return whole


class Survey(NamedTuple):
    """What one pass finds."""

    count: int  # type: ignore[assignment]
    witnesses: Part
    class_totals: pd.Series | None  # the weight of each label


def survey(parts: Partitions, classifies: bool) -> Survey:
    """Count the rows, check their values, and find their witnesses."""
    return parts.total(partial(_survey, classifies), partial(_merged, classifies))


def sample(parts: Partitions, share: float, seed: int) -> Part:
    """Return about that share of the rows."""
    return parts.total(partial(_sample, share, seed), Part.joined)


def with_witnesses(drawn: Part, witnesses: Part) -> Part:
    """Return a sample, and then the witnesses that it lacks."""
    lacking = np.flatnonzero(~witnesses.X.index.isin(drawn.X.index))
    return Part.joined([drawn, witnesses.take(lacking)])


@contextmanager
def naming_partition(number: int) -> Iterator[None]:
    """Say in an error which partition its row is of."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in partition {number}: {error}") from None


def _sample(share: float, seed: int, number: int, part: Part) -> Part:
    chances = np.random.default_rng([seed, number]).random(part.rows)
    return part.take(np.flatnonzero(chances < share))


def _survey(classifies: bool, number: int, part: Part) -> Survey:
    totals = None
    with naming_partition(number):
        if (missing := pd.DataFrame(part.y).isna().to_numpy().any(axis=1)).any():
            row = part.y.index[missing.argmax()] % 2**_POSITION_BITS
            raise ValueError(f"the target has a missing value (NaN or None), at row {row}")
        witnesses = _witnesses(part, classifies)
    if classifies:
        weights = part.sample_weight
        weights = np.ones(part.rows) if weights is None else read_numbers(weights, "sample_weight")
        totals = _by_label(pd.Series(weights, pd.DataFrame(part.y).iloc[:, 0].to_numpy()))
    return Survey(part.rows, witnesses, totals)


def _by_label(weights: pd.Series) -> pd.Series:
    return weights.groupby(level=0, sort=False).sum().nlargest(MOST_WITNESSED)


def _merged(classifies: bool, surveys: list[Survey]) -> Survey:
    filled = [one for one in surveys if one.count] or surveys
    counts, witnesses, totals = zip(*filled, strict=True)
    return Survey(
        sum(counts),
        _witnesses(Part.joined(witnesses), classifies),
        _by_label(pd.concat(totals)) if classifies else None,
    )


def _witnesses(part: Part, classifies: bool) -> Part:
    rows = [np.empty(0, np.intp)]
    for field, frame in part._asdict().items():
        if frame is None or field == "groups" or not part.rows:
            continue
        for name, values in pd.DataFrame(frame, copy=False).items():
            kind = "category" if classifies and field == "y" else declared_kind(values)
            what = f"column {name!r}" if field == "X" else field
            is_coded = kind == "category"
            rows.append(_pairs(values) if is_coded else _ends(read_numbers(values, what, kind)))
    return part.take(np.unique(np.concatenate(rows)))


def _ends(values: Any) -> Indices:
    """Return the positions of the least and the greatest, and of any NaN."""
    ends = [values.argmin(), values.argmax()]  # each finds a NaN first
    if np.isnan(values[ends[0]]) and not np.isnan(values).all():
        ends += [np.nanargmin(values), np.nanargmax(values)]
    return np.array(ends)


def _pairs(values: pd.Series) -> Indices:
    """Return the first and the last position of each distinct value."""
    codes = pd.factorize(values)[0] + 1  # 0 is missing
    counts, positions = np.bincount(codes), np.arange(len(codes))
    first, last = np.full(len(counts), len(codes)), np.zeros(len(counts), np.intp)
    np.minimum.at(first, codes, positions)
    np.maximum.at(last, codes, positions)
    kept = np.r_[0, 1 + np.argsort(-counts[1:], kind="stable")[:MOST_WITNESSED]]
    kept = kept[counts[kept] > 0]
    return np.r_[first[kept], last[kept]]
