"""Optional dependencies."""

import importlib
import shlex
import sys
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that says how to install the extra that has it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        command = f'{shlex.quote(sys.executable)} -m pip install ".[{extra}]"'
        raise ImportError(
            f"this needs {error.name}; in a clone of plgp, run: {command}", name=error.name
        ) from error
