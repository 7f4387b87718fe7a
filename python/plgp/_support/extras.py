"""Optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that says how to install the extra that has it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'this needs {error.name}; in a clone of plgp, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
