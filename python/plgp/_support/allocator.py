"""Keeps glibc from returning each block's scratch memory to the system.

Dask starts its workers with a low ``MALLOC_TRIM_THRESHOLD_``. Every temporary array then costs page
faults, which nearly doubles the time of a pass.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

#: `mallopt`'s parameters, with the most that glibc itself raises them to.
_ROOMY = {"MALLOC_TRIM_THRESHOLD_": (-1, 2**26), "MALLOC_MMAP_THRESHOLD_": (-3, 2**25)}
_GLIBC_DEFAULT = 2**17
_lock = threading.Lock()
_holders: list[None] = []


@cache
def _is_eager() -> bool:
    return "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc"


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Raise the allocator's thresholds until the last thread that asked for it is done."""
    if not _is_eager():
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    with _lock:
        _holders.append(None)
        for parameter, value in _ROOMY.values():
            mallopt(parameter, value)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            for name, (parameter, _) in () if _holders else _ROOMY.items():
                mallopt(parameter, int(os.environ.get(name) or _GLIBC_DEFAULT))
