"""Dimensional analysis: the units that a formula's constants must have."""

from collections.abc import Mapping

import numpy as np

from ...._support.arrays import Floats
from ....program.formula import Constant, Operation, Tree, Unknown, Variable, fold, substitute

_ALIKE = {"+", "-", "min", "max", "<"}  # their operands have one dimension
_POWERS = {"square": 2.0, "sqrt": 0.5, "inv": -1.0, "abs": 1.0, "copy": 1.0}


def constant_dimensions(
    tree: Tree, values: Mapping[str, float | None], features: Floats, target: Floats | None
) -> tuple[Floats, bool]:
    """Return the powers of the base units in each constant, and whether they make it consistent.

    `features` has a row of powers for each. A constant that is an exponent needs its value.
    """
    places = {name: place for place, name in enumerate(values)}
    count = len(places)
    numbers: dict[Tree, Tree] = {
        Unknown(name): Constant(value) for name, value in values.items() if value is not None
    }
    # A dimension is a row: how much of each constant's it has, and then its known part.
    zeros: list[Floats] = []

    def dimension(node: Tree, operands: list[Floats | None]) -> Floats | None:
        """Return None where any dimension would do."""
        none = np.zeros(count + features.shape[1])
        match node:
            case Variable(index):
                return np.r_[np.zeros(count), features[index]]
            case Unknown(name, ()):
                return np.eye(1, len(none), places[name])[0]
            case Constant(value):
                return none if value else None
            case Operation(spelling) if spelling in _ALIKE:
                known = [one for one in operands if one is not None]
                zeros.extend(one - known[0] for one in known[1:])
                return none if spelling == "<" else next(iter(known), None)
            case Operation("pow", (_, exponent)):
                zeros.extend(one for one in operands[1:] if one is not None)
                power = substitute(exponent, numbers)
                if isinstance(power, Constant) and operands[0] is not None:
                    return power.value * operands[0]
                if any(value is None for value in values.values()):
                    return None
            case Operation(spelling) if spelling in ("*", "/", *_POWERS):
                first, last = operands[0], operands[-1]
                if first is None or last is None:
                    return None
                if spelling in _POWERS:
                    return _POWERS[spelling] * first
                return first + last if spelling == "*" else first - last
            case Unknown():
                return None
        zeros.extend(one for one in operands if one is not None)
        return none

    whole = fold(tree, dimension)
    if whole is not None and target is not None:
        zeros.append(whole - np.r_[np.zeros(count), target])
    system = np.reshape(zeros, (len(zeros), count + features.shape[1]))
    solution = np.linalg.lstsq(system[:, :count], -system[:, count:])[0]
    return solution, bool(np.allclose(system[:, :count] @ solution, -system[:, count:], atol=1e-6))


def dimensionless_groups(features: Floats, most: int) -> Floats:
    """Return the powers of the simplest products of features that have no dimension."""
    count = len(features)
    powers = np.zeros((1, count), np.int8)
    for feature in range(count):  # every product of up to five features, or fewer if there are many
        extendable = powers[np.count_nonzero(powers, axis=1) < (5 if count <= 9 else 3)]
        step = np.eye(count, dtype=np.int8)[feature]
        powers = np.concatenate([powers, *(extendable + k * step for k in (-2, -1, 1, 2))])
    groups = powers[(np.abs(powers @ features) < 1e-9).all(axis=1)][1:]
    return groups[np.abs(groups).sum(axis=1).argsort(kind="stable")[:most]].astype(float)
