"""Formulas as trees. `notation` reads and writes their text, and `building` makes them code.

Nodes may be shared, and a long sum is a deep tree, so go over one with `nodes` or `fold`.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from .. import _core
from .operators import SPELLED

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Constant:
    """A number."""

    value: float


@dataclass(frozen=True)
class Variable:
    """The feature with that index."""

    index: int


@dataclass(frozen=True)
class Operation:
    """An operator of the table, by its spelling, on its operands."""

    spelling: str
    operands: tuple["Tree", ...]


@dataclass(frozen=True)
class Unknown:
    """In a template, a free constant, or a function to be found if it has operands.

    `place` is the position of its name in the text.
    """

    name: str
    operands: tuple["Tree", ...] = ()
    place: int = field(default=0, compare=False)


Tree = Constant | Variable | Operation | Unknown

#: By spelling, the formula of each operator that was defined at run time.
DEFINITIONS: dict[str, Tree] = {}


def operands_of(tree: Tree) -> tuple[Tree, ...]:
    """Return the children of a node."""
    return tree.operands if isinstance(tree, Operation | Unknown) else ()


def nodes(tree: Tree) -> Iterator[Tree]:
    """Yield each node once, after its operands, from left to right."""
    seen: set[int] = set()
    stack = [(tree, False)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            stack += [(node, True), *((child, False) for child in reversed(operands_of(node)))]


def fold(tree: Tree, combine: Callable[[Tree, list[_Result]], _Result]) -> _Result:
    """Return ``combine(node, the results for its operands)`` for the root."""
    results: dict[int, _Result] = {}
    for node in nodes(tree):
        results[id(node)] = combine(node, [results[id(child)] for child in operands_of(node)])
    return results[id(tree)]


def apply(spelling: str, *operands: Tree | float) -> Tree:
    """Return an operation, or its value if the operands are constants and it is finite.

    An operator that was defined at run time is replaced by its formula.
    """
    trees = tuple(item if isinstance(item, Tree) else Constant(float(item)) for item in operands)
    if spelling in DEFINITIONS:
        return substitute(DEFINITIONS[spelling], {Variable(i): t for i, t in enumerate(trees)})
    values = [tree.value for tree in trees if isinstance(tree, Constant)]
    if len(values) == len(trees):
        value = _core.value_and_slopes(SPELLED[spelling].opcode, values[0], values[-1])[0]
        if math.isfinite(value):
            return Constant(value)
    return Operation(spelling, trees)


def substitute(tree: Tree, leaves: Mapping[Tree, Tree]) -> Tree:
    """Return the tree with some of its variables or free constants replaced."""

    def rebuild(node: Tree, operands: list[Tree]) -> Tree:
        if isinstance(node, Operation):
            return apply(node.spelling, *operands)
        if isinstance(node, Unknown) and operands:
            return Unknown(node.name, tuple(operands), node.place)
        return leaves.get(node, node)

    return fold(tree, rebuild)
