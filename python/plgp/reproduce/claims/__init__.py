"""The published claims. Each module here defines some with `claim`, and is found by `discover`."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..lab import Lab


class Finding(NamedTuple):
    """What was measured.

    Attributes
    ----------
    tables : mapping of str to DataFrame
        Each under its caption, which states the sizes. The index is not shown.
    draw : callable
        Draws the plot on an empty figure.
    """

    tables: Mapping[str, pd.DataFrame]
    draw: Callable[[Figure], object]


class Claim(NamedTuple):
    """A published statement, and the experiment that tests it."""

    name: str
    statement: str
    measure: Callable[[Lab], Finding]


def claim(name: str) -> Callable[[Callable[[Lab], Finding]], Claim]:
    """Make a claim of a function. The first line of its docstring is the statement."""
    return lambda measure: Claim(name, (inspect.getdoc(measure) or "").split("\n")[0], measure)


def discover() -> dict[str, Claim]:
    """Return every claim by name."""
    names = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    members = [item for name in names for item in vars(importlib.import_module(name)).values()]
    return dict(sorted({item.name: item for item in members if isinstance(item, Claim)}.items()))
