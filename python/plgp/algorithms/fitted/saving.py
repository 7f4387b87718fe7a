"""The state of a search as JSON, for checkpoints."""

import dataclasses
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .formulas.breeding import Tally
from .empirical import Entry
from .formulas.fit import Sum
from .formulas.polish import Formula

_RECORDS = {kind.__name__: kind for kind in (Entry, Formula, Sum, Tally)}


def to_bytes(state: dict[str, Any]) -> NDArray[np.uint8]:
    """Encode numbers, lists, arrays and the search's records."""
    return np.frombuffer(json.dumps(state, default=_encode).encode(), np.uint8)


def from_bytes(stored: NDArray[np.uint8]) -> dict[str, Any]:
    """Undo `to_bytes`."""
    return json.loads(stored.tobytes(), object_hook=_decode)


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": value.tolist(), "code": value.dtype == np.uint32}
    if isinstance(value, np.generic):
        return value.item()
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"record": type(value).__name__, **fields}


def _decode(fields: dict[str, Any]) -> Any:
    if "array" in fields:
        return np.array(fields["array"], np.uint32 if fields["code"] else float)
    return _RECORDS[fields.pop("record")](**fields) if "record" in fields else fields
