"""The one serialiser: values as JSON, and back with every type checked by msgspec.

The text is the standard library's, which unlike msgspec's keeps NaN, infinities and any string.
"""

import json
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

_DTYPES = {
    *("str", "object", "bool", "float16", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(
        f"{time}64[{unit}]"
        for time in ("datetime", "timedelta")
        for unit in ("D", "h", "m", "s", "ms", "us", "ns")
    ),
}
#: An array of text pads each value to the longest. Past this many characters, it holds objects.
_MOST_PADDED = 2**24


class _Array(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    dtype: str
    values: list[str | bool | int | float]
    shape: tuple[int, ...] | None = None  # unless it has one dimension


def to_json(value: Any, allow_nan: bool = True) -> bytes:
    """Return plain values, arrays, dataclasses and msgspec's structs as JSON."""
    plain = msgspec.to_builtins(value, enc_hook=_from_numpy)
    return json.dumps(plain, allow_nan=allow_nan, separators=(",", ":")).encode()


def from_json(data: bytes, kind: Any = Any) -> Any:
    """Return JSON as that type. Any fault raises a ValueError."""
    try:
        return convert(json.loads(data), kind)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def convert(plain: Any, kind: Any) -> Any:
    """Return lists, dicts and scalars as that type. A ValueError names the place of any fault."""
    try:
        return msgspec.convert(plain, kind, dec_hook=_to_numpy)
    except (msgspec.ValidationError, ArithmeticError) as error:
        raise ValueError(str(error)) from None


def plain_values(array: NDArray[Any]) -> tuple[str, list[Any]]:
    """Return the name of an array's type, and its values as text, numbers or booleans."""
    dtype = "str" if array.dtype.kind == "U" else array.dtype.name
    values = (array.astype(np.int64) if array.dtype.kind in "mM" else array).ravel().tolist()
    if dtype == "object":
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if dtype not in _DTYPES or not {*map(type, values)} <= {str, bool, int, float}:
        raise ValueError(
            f"labels such as {array.flat[0]!r} cannot be written out: use text, numbers or booleans"
        )
    return dtype, values


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _Array(*plain_values(value), None if value.ndim == 1 else value.shape)
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


@np.errstate(over="raise")
def _to_numpy(_: Any, plain: Any) -> NDArray[Any]:
    dtype, values, shape = msgspec.structs.astuple(convert(plain, _Array))
    if dtype not in _DTYPES:
        raise ValueError("an array has an unknown dtype")
    if dtype == "str" and len(values) * max(map(len, map(str, values)), default=0) > _MOST_PADDED:
        dtype = "object"
    return np.array(values, dtype).reshape(len(values) if shape is None else shape)
