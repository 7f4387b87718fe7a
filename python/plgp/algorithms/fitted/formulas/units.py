"""Reads the user's units, and writes those of a formula's constants."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ...._support.arrays import Floats
from ...._support.checks import check_choice
from ....program.formula import Tree
from ....program.notation import error_at
from .dimensions import constant_dimensions

_LONGEST = 200
_BASE_DIMENSIONS = 8  # as many as the core has room for
#: One piece of a unit. Anything else is refused here, where its place is known.
_PIECE = re.compile(
    r"\s*(?:(?P<name>[^\W\d][\w]*|°\w*|%|1(?![\d.]))|(?P<open>\()|(?P<close>\))|(?P<join>[/·]|\*(?!\*))"
    r"|(?P<power>(?:\^|\*\*)\s*(?:[-+]?\d{1,2}(?:\.\d+)?|\([-+]?\d{1,2}(?:\.\d+|/[1-9])?\))|⁻[¹²³⁴-⁹]))"
)


@cache
def _registry() -> Any:
    import pint  # which takes a third of a second

    return pint.UnitRegistry()


def parse_unit(text: str) -> Any:
    """Return a unit of Pint's. An error points at the place."""
    if not isinstance(text, str):
        raise TypeError(f"a unit must be text such as 'm/s^2', not {text!r}")
    if len(text) > _LONGEST:
        raise ValueError(f"a unit may have at most {_LONGEST} characters")
    place, depth, last = 0, 0, "join"
    while place < len(text.rstrip()):
        piece, start = _PIECE.match(text, place), len(text) - len(text[place:].lstrip())
        kind = piece.lastgroup if piece else None
        depth += (kind == "open") - (kind == "close")
        needs_unit = last in ("join", "open")
        is_misplaced = kind in ("close", "join", "power") and needs_unit
        if not piece or not kind or is_misplaced or depth < 0 or kind == last == "power":
            raise error_at(text, start, "a unit is made of names, * and /, and powers such as ^2")
        if kind == "name" and not _is_unit(piece[kind]):
            raise error_at(text, start, f"{piece[kind]!r} is not a known unit")
        place, last = piece.end(), kind
    if depth or (place and last in ("join", "open")):
        raise error_at(text, len(text), "the unit ends too soon")
    return _registry().parse_units(text.strip())


def _is_unit(name: str) -> bool:
    try:
        _registry().parse_units(name)
    except (AttributeError, ValueError, TypeError):  # Pint's errors derive from these
        return False
    return True


class Units:
    """The unit of each feature and of the target. A column that is not named has none."""

    def __init__(self, given: Mapping[Any, str], target: str | None, names: Sequence[str]) -> None:
        texts = {str(name): text for name, text in given.items()}
        for name in texts:
            check_choice("each column of units", name, names)
        self.features = [parse_unit(texts.get(name, "")) for name in names]
        self.target = None if target is None else parse_unit(target)

    def dimensions(self, features: Sequence[int]) -> Floats:
        """Return the powers of the base dimensions in those features, and in any target unit."""
        units = [self.features[index] for index in features]
        units += [] if self.target is None else [self.target]
        powers = _table([dict(unit.dimensionality) for unit in units])[1][:, :_BASE_DIMENSIONS]
        return np.pad(powers, ((0, 0), (0, _BASE_DIMENSIONS - powers.shape[1])))

    def allow(self, tree: Tree, constants: Sequence[str]) -> bool:
        """Return whether some units for its constants would make a formula consistent."""
        powers, count = self.dimensions(range(len(self.features))), len(self.features)
        target = None if self.target is None else powers[count]
        return constant_dimensions(tree, dict.fromkeys(constants), powers[:count], target)[1]

    def of_constants(self, tree: Tree, values: Mapping[str, float]) -> list[str]:
        """Return the unit of each constant, in the user's own units."""
        one = _registry().Quantity
        units = [*self.features, *([] if self.target is None else [self.target])]
        names, powers = _table([dict(one(1, unit).unit_items()) for unit in units])
        target = None if self.target is None else powers[-1]
        solution = constant_dimensions(tree, values, powers[: len(self.features)], target)[0]
        return [_text(dict(zip(names, row.round(3).tolist(), strict=True))) for row in solution]


def _table(items: list[dict[str, float]]) -> tuple[list[str], Floats]:
    names = sorted({name for item in items for name in item}) or [""]  # the solver needs a column
    rows = [[item.get(name, 0) for name in names] for item in items]
    return names, np.reshape(rows, (len(items), len(names))).astype(float)


def _text(powers: dict[str, float]) -> str:
    registry = _registry()
    unit = registry.Unit(registry.UnitsContainer({k: v for k, v in powers.items() if v}))
    factor, base = registry.get_base_units(unit, check_nonmult=False)
    texts = [f"{unit:~C}"]
    if factor and math.isclose(factor, 1) and not any("degree" in name for name in powers):
        texts.append(f"{base:~C}")
    return min(texts, key=len).replace("**", "^")
