"""Warns at the user's own line."""

import inspect
import warnings

#: The packages whose frames may lie between the user's call and a warning.
_PASSED = ("plgp", "sklearn", "numpy", "contextlib", "functools")


def warn_caller(message: str) -> None:
    """Give a `UserWarning` that points at the nearest call from outside those packages."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
