"""Turns frozen dataclasses into JSON values, and back with every type checked."""

import dataclasses
import math
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ..program import Program

#: The types of label that an array may have.
_LABEL_TYPES = {
    *("str", "object", "bool", "float16", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(
        f"{time}64[{unit}]"
        for time in ("datetime", "timedelta")
        for unit in ("D", "h", "m", "s", "ms", "us", "ns")
    ),
}
_Scalar = str | bool | int | float
_PLAIN = {*get_args(_Scalar), NoneType}


@cache
def _fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


@cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind), get_args(kind)


def to_json(value: Any) -> Any:
    """Return a value as lists, dicts and scalars. A dataclass names its class under "type"."""
    if value is None or isinstance(value, _Scalar):
        return value
    if isinstance(value, tuple):
        return list(value) if {*map(type, value)} <= _PLAIN else list(map(to_json, value))
    if isinstance(value, Program):
        return str(value).split("\n")
    if isinstance(value, np.ndarray):
        return dict(zip(("dtype", "values"), plain_labels(value), strict=True))
    fields = {
        field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)
    }
    return {"type": type(value).__name__.lower(), **fields}


def plain_labels(labels: Any) -> tuple[str, list[Any]]:
    """Return the name of an array's type, and its labels as text, numbers or booleans."""
    dtype = "str" if labels.dtype.kind == "U" else labels.dtype.name
    values = (labels.astype(np.int64) if labels.dtype.kind in "mM" else labels).tolist()
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if dtype not in _LABEL_TYPES or any(type(value) not in get_args(_Scalar) for value in values):
        raise ValueError(
            f"labels such as {labels[0]!r} cannot be written out: use text, numbers or booleans"
        )
    return dtype, values


def from_json(kind: Any, value: Any, place: str) -> Any:
    """Return `value` as that type. Errors name the `place` in the file."""
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if kind in (str, bool, int, NoneType, dict, list) and type(value) is kind:
        return value
    origin, arguments = _parts(kind)
    if origin is Literal and value in arguments:
        return value
    if origin is tuple and isinstance(value, list):
        if _are_already(arguments[0], value):  # wide tables have many thousands of numbers
            return tuple(value)
        return tuple(from_json(arguments[0], item, f"{place}[{i}]") for i, item in enumerate(value))
    if origin in (UnionType, Union):
        name = value.get("type") if isinstance(value, dict) else type(value).__name__.lower()
        named = (option for option in arguments if option.__name__.lower() == name)
        return from_json(next(named, arguments[0]), value, place)
    if kind is Program:
        return Program.parse("\n".join(from_json(tuple[str, ...], value, place)))
    if isinstance(value, dict):
        if kind == NDArray[Any]:
            return _labels_from_json(value, place)
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            return _record_from_json(kind, value, place)
    raise ValueError(f"{place} has the wrong type or value")


def _are_already(kind: Any, values: list[Any]) -> bool:
    """Return whether `from_json` would leave each value as it is."""
    types = {*map(type, values)}
    if not types <= _PLAIN & {kind, *_parts(kind)[1]}:
        return False
    return float not in types or all(math.isfinite(v) for v in values if type(v) is float)


def _record_from_json(kind: type, value: dict[str, Any], place: str) -> Any:
    fields = _fields(kind)
    if value.get("type") != kind.__name__.lower():
        raise ValueError(f"{place} has an unknown type")
    if odd := sorted(value.keys() ^ {"type", *fields}):
        raise ValueError(f"{place} {'lacks' if odd[0] in fields else 'has the unknown'} {odd[0]!r}")
    return kind(**{key: from_json(fields[key], value[key], f"{place}.{key}") for key in fields})


def _labels_from_json(value: dict[str, Any], place: str) -> Any:
    dtype = from_json(str, value.get("dtype"), f"{place}.dtype")
    values = from_json(tuple[_Scalar, ...], value.get("values"), f"{place}.values")
    if dtype not in _LABEL_TYPES:
        raise ValueError(f"{place} has an unknown dtype")
    if dtype == "str" and len(values) * max(map(len, map(str, values)), default=0) > 2**24:
        dtype = "object"  # "str" would pad every label to the longest
    with np.errstate(over="raise"):
        labels = np.array(values, dtype)
    if len(set(labels.tolist())) < max(len(labels), 2):
        raise ValueError(f"{place} needs at least two labels, all different")
    return labels
