"""Checks of settings and data, with errors that name the cause."""

import difflib
import math
import numbers
import os
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core


def check_integer(name: str, value: object, low: int = 1, high: int = 2**31 - 1) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    if int(value) > high:
        raise ValueError(f"{name} must be at most {high:,}, not {int(value):,}")
    return int(value)


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """Return `value` as a float, if it is a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        span = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {span}, not {value}")
    return float(value)


def check_probability(name: str, value: object) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if check_number(name, value, 0, 1) in (0, 1):
        raise ValueError(f"{name} must lie between 0 and 1, not {value}")


def check_flag(name: str, value: object) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among `choices`, and suggest the nearest."""
    if isinstance(value, str) and value in choices:
        return
    nearest = difflib.get_close_matches(str(value), choices, n=1)
    hint = f". Did you mean {nearest[0]!r}?" if nearest else ""
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}{hint}")


def check_memory(what: str, size: float) -> None:
    """Refuse `size` bytes that the machine does not have, before the system kills the process."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if size > memory:
        raise MemoryError(
            f"{what} needs {size / 2**30:,.0f} GiB of memory, "
            f"but this machine has {memory / 2**30:,.0f} GiB"
        )


def make_workers(n_jobs: int | None) -> _core.Workers:
    """Return that many native threads. As in joblib, -1 is every core, and -2 all but one."""
    count = 1 if n_jobs is None else check_integer("n_jobs", n_jobs, -1024, 1024)
    if count == 0:
        raise ValueError("n_jobs must not be 0: give a number of threads, or -1 for every core")
    if count < 0:
        import joblib  # slow to import, and rarely needed

        count = min(max(1, joblib.cpu_count() + 1 + count), 1024)
    return _core.Workers(count)


def real_array(name: str, values: ArrayLike) -> NDArray[Any]:
    """Return `values` as float32 or float64, without a copy if they are so already."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values")
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is sparse: pass {name}.toarray()")
    try:
        array = np.asarray(values)
        if array.dtype in (np.float32, np.float64):
            return array
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        with np.errstate(over="ignore"):  # the core reports the place
            return array.astype(np.float32 if array.itemsize <= 2 else np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None


def real_matrix(name: str, values: ArrayLike) -> NDArray[Any]:
    """Return `values` as `real_array` does, if they have two dimensions."""
    array = real_array(name, values)
    if array.ndim != 2:
        raise ValueError(f"{name} must have the shape (rows, columns), not {array.shape}")
    return array
