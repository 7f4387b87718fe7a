"""Rounds a model to float32, or refuses if that would cost it its accuracy."""

from dataclasses import replace
from typing import NoReturn, TypeVar

import numpy as np

from ..._support.arrays import Floats
from ...model import Model
from ...preparation.features import UNBOUNDED, Number
from ...preparation.targets import Classes, Quantity
from ...program import Factor, Program
from ...program.instructions import LARGEST
from ..trials import results, trial_rows

#: The mean change that float32 may make to probabilities, or to predictions over their range.
_TOLERANCE = 1e-3
#: For a formula, it is a share of its residual error, but at least a share of the range.
_SHARE_OF_NOISE, _EXACT_TOLERANCE = 0.1, 1e-5

_Scale = TypeVar("_Scale", Number, Quantity)


def _refuse(what: str, why: str) -> NoReturn:
    raise ValueError(
        f"float32 cannot hold {what} to the model's accuracy: {why}. Export with "
        "precision='float64', or fit again on smaller numbers, such as the time since a start"
    )


def in_float32(model: Model) -> Model:
    """Return the model with float32 constants, having checked it on rows like the training rows."""
    rows = trial_rows(model)
    is_exact = any(law.noise == "none" for law in model.laws)
    for index in sorted(model.columns_read):
        if np.nanmax(np.abs(rows[:, index]), initial=0) > LARGEST:
            _refuse(_column(model, index), "its values are too large")
        values = rows[:, index][~np.isnan(rows[:, index])]
        if is_exact and not (values % 1).any() and 2**24 < np.abs(values).max(initial=0) < 2**53:
            _refuse(
                _column(model, index), "the formula is exact, and its whole numbers would not be"
            )
    try:
        rounded = _rounded(model)
    except ValueError as error:
        _refuse("the constants", str(error))
    if not model.is_bare:
        _check(model, rounded, rows)
    return rounded


def _column(model: Model, index: int) -> str:
    return f"column {model.inputs.columns[index].name!r}"


def _rounded(model: Model) -> Model:
    program, target = model.program, model.result
    if program.as_written:
        for factor in program.factors:
            sizes = np.abs([*np.ravel(factor.constants), *(factor.weights or ())])  # type: ignore[arg-type]
            if unfit := [size for size in sizes if size and not 1 / LARGEST < size < LARGEST]:
                raise ValueError(f"{unfit[0]:.3g} is outside its range")
        factors = [Factor(factor.code, factor.weights) for factor in program.factors]
        program = Program(factors, program.outputs, bias=program.bias, transform=program.transform)
    features = list(model.inputs.features)
    for index, feature in model.features.items():
        if isinstance(feature, Number):
            features[index] = replace(_rounded_scale(feature), fill=_single(feature.fill))
    if not isinstance(target, Classes):
        target = replace(target, items=tuple(map(_rounded_scale, target.items)))
    inputs = replace(model.inputs, features=tuple(features))
    return Model(program, inputs, target, is_bare=model.is_bare)


def _single(value: float, largest: float = LARGEST) -> float:
    return float(np.float32(np.clip(value, -largest, largest)))


def _rounded_scale(item: _Scale) -> _Scale:
    if not 1 / UNBOUNDED < item.unit < UNBOUNDED or abs(item.shift) > UNBOUNDED:
        raise ValueError(
            f"values of the size {max(item.unit, abs(item.shift)):.0e} are outside its range"
        )
    low, high, shift, unit = map(_single, (item.low, item.high, item.shift, item.unit))
    return replace(item, low=low, high=high, shift=shift, unit=unit)


@np.errstate(all="ignore")
def _check(model: Model, rounded: Model, rows: Floats) -> None:
    def excess(values: Floats) -> float:
        return float(np.max(np.abs(values - expected).mean(axis=0) / allowed))

    expected = results(model, rows)
    allowed = _allowed_change(model, expected)
    single_rows = rows.astype(np.float32).astype(float)
    if (worst := excess(results(rounded, single_rows).astype(np.float32))) <= 1:
        return
    why = f"rounding changes the predictions {worst:.2g} times as much as is acceptable"
    for index in sorted(model.columns_read):
        changed = rows.copy()
        changed[:, index] = single_rows[:, index]
        if excess(results(model, changed)) > 1:
            _refuse(_column(model, index), why)
    _refuse("the formula" if model.program.as_written else "the predictions", why)


def _allowed_change(model: Model, expected: Floats) -> Floats:
    if isinstance(model.target, Classes):
        return np.full(expected.shape[1], _TOLERANCE)
    spread = np.ptp(expected, axis=0)
    spread = np.where(spread > 0, spread, np.abs(expected[0]) + 1e-300)
    if not model.program.as_written:
        return _TOLERANCE * spread
    noise = [law.noise_levels(expected[:, k]).mean() for k, law in enumerate(model.laws)]
    return np.maximum(_SHARE_OF_NOISE * np.array(noise or [0]), _EXACT_TOLERANCE * spread)
