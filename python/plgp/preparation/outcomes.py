"""Reads a user's `y`, and learns from it the target that suits it."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._support.arrays import Floats, Indices
from .columns import column_names, read_numbers
from .scales import Summary, rescuing_scales, standard_scales
from .targets import Classes, Quantities, Quantity, Target

#: Predictions may pass the range of the training targets by this share of it.
_MARGIN = 0.1
#: The most numbers by which a target is described to summarise categories.
_PARTS = 8
#: Up to this many classes may have a row each, as in a table of an alphabet's letters.
_LONE_CLASSES = 30


def _target_name(y: Any) -> str:
    name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"


def _refuse_missing(missing: NDArray[np.bool_], what: str) -> None:
    if missing.any():
        raise ValueError(f"{what} has a missing value (NaN or None), at row {missing.argmax()}")


def read_classes(y: Any) -> tuple[Classes, Indices]:
    """Return the classes that `y` holds, and each row's index among them."""
    given = np.asarray(y)
    if given.dtype.kind == "U" and isinstance(y, list | tuple):  # NumPy would write NaN as text
        _refuse_missing(pd.isna(np.array(y, object)), "the target y")
    values, name = given, _target_name(y)
    if given.ndim != 1 or given.dtype.kind == "c":
        from sklearn.utils import column_or_1d  # slow to import

        values = column_or_1d(given, warn=True)
    positions, distinct = pd.factorize(values)
    _refuse_missing(positions < 0, f"the target {name!r}")
    if distinct.dtype.kind == "O" and pd.api.types.infer_dtype(distinct) != "string":
        distinct = pd.Series(distinct).infer_objects().to_numpy()
    elif values.dtype.kind in "US":
        distinct = distinct.astype(values.dtype)
    if distinct.dtype.kind == "f":
        read_numbers(pd.Series(distinct[positions]), f"the target {name!r}")
        if (distinct % 1).any():
            raise ValueError(
                f"Unknown label type: the target {name!r} is continuous, with values such as "
                f"{distinct[(distinct % 1).argmax()]}. Use PLGPRegressor, or give labels as text."
            )
    lone = int((np.bincount(positions) == 1).sum())
    if lone > max(_LONE_CLASSES, len(positions) / 2):
        raise ValueError(
            f"the target {name!r} has {len(distinct):,} different labels in {len(positions):,} "
            "rows, so it is an identifier or a quantity. For a quantity, use PLGPRegressor."
        )
    try:
        labels, ranks = np.unique(distinct, return_inverse=True)
    except TypeError:
        raise ValueError(f"the target {name!r} has labels of different types") from None
    if len(labels) > len(positions) / 2:
        from sklearn.utils.multiclass import check_classification_targets  # slow to import

        check_classification_targets(positions)  # which warns of so many classes
    return Classes(name, labels), ranks[positions]


def read_quantities(y: Any) -> tuple[list[str], Floats]:
    """Return the names of the targets, and their values in the shape of `y`."""
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    given = y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y)
    if given.ndim not in (1, 2) or 0 in given.shape[1:]:
        raise ValueError(f"y must have the shape (rows,) or (rows, targets), not {given.shape}")
    frame = pd.DataFrame(given)
    count = frame.shape[1]
    numbered = [f"y{index}" for index in range(count)]
    names = [_target_name(y)] if count == 1 else column_names(frame) or numbered
    values = np.empty(frame.shape, order="F")
    for index, (_, column) in enumerate(frame.items()):
        values[:, index] = read_numbers(column, f"the target {names[index]!r}")
        _refuse_missing(np.isnan(values[:, index]), f"the target {names[index]!r}")
    return names, values.reshape(given.shape)


@np.errstate(over="ignore")
def fit_quantities(
    names: list[str], values: Floats, standardize: bool, earlier: Quantities | None = None
) -> Quantities:
    """Choose the scale and range of each target. With `earlier`, only widen its ranges."""
    summary = Summary.of(values.reshape(len(values), -1))
    shift, unit = standard_scales(summary) if standardize else rescuing_scales(summary, True)
    margin = _MARGIN * summary.high - _MARGIN * summary.low
    largest = sys.float_info.max
    # Targets of one sign keep it.
    low = np.maximum(summary.low - margin, np.where(summary.low >= 0, 0, -largest))
    high = np.minimum(summary.high + margin, np.where(summary.high <= 0, 0, largest))
    if earlier:
        if len(earlier.items) != len(names):
            raise ValueError(
                f"warm_start needs the same {len(earlier.items)} targets, but y has {len(names)}"
            )
        old_low, old_high, shift, unit = earlier.fields()
        low, high = np.minimum(low, old_low), np.maximum(high, old_high)
    fields = np.transpose([low, high, shift, unit]).tolist()
    items = tuple(Quantity(name, *row) for name, row in zip(names, fields, strict=True))
    return Quantities(items, values.ndim == 1)


def signals(target: Target, encoded: NDArray[Any]) -> Floats:
    """Describe each row's target by a few numbers: itself, or a projection if it has many parts."""
    count = len(target.names)
    if count > _PARTS:
        directions = np.random.default_rng(0).normal(size=(count, _PARTS))
    else:
        directions = np.eye(count)
    if isinstance(target, Quantities):
        return encoded @ directions if count > _PARTS else encoded
    return (directions[:, 1:] if count == 2 else directions)[encoded]
