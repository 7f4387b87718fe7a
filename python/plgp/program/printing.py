"""Writes a formula's tree in the notation that `parse_formula` reads."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .formula import Constant, Operation, Tree, Unknown, Variable, fold
from .instructions import format_double
from .notation import ATOM, BARE_NAME, COMPARISON, MAX_LENGTH, NEGATION, POWER, PRODUCT, SUM
from .operators import SPELLED

#: A part that is shared is written each time, so the text can grow far faster than the tree.
_LONGEST = 2 * MAX_LENGTH
_INFIX = {
    "<": (" < ", COMPARISON),
    "+": (" + ", SUM),
    "-": (" - ", SUM),
    "*": ("*", PRODUCT),
    "/": ("/", PRODUCT),
    "pow": ("^", POWER),
}


class _Text(NamedTuple):
    text: str
    binding: int

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def format_name(name: str) -> str:
    """Return a column's name as a formula has it: in backquotes if it needs them."""
    return name if BARE_NAME.fullmatch(name) else f"`{name.replace('`', '``')}`"


def format_formula(
    tree: Tree, names: Sequence[str] | None = None, number: Callable[[float], str] = format_double
) -> str:
    """Return the text of a formula. `number` writes the size of each constant."""

    def write(node: Tree, operands: list[_Text]) -> _Text:
        if any(len(operand.text) > _LONGEST for operand in operands):
            raise ValueError(
                f"written out, the formula is past the limit of {_LONGEST:,} characters"
            )
        match node:
            case Constant(value):
                is_negative = math.copysign(1, value) < 0
                return _Text(
                    "-" * is_negative + number(abs(value)), NEGATION if is_negative else ATOM
                )
            case Variable(index):
                return _Text(f"x{index}" if names is None else format_name(names[index]), ATOM)
            case Unknown(name):
                return _call(name, operands) if operands else _Text(name, ATOM)
            case Operation("*", (Constant(-1.0), _)):
                return _Text(f"-{operands[1].within(POWER)}", NEGATION)
            case Operation("square"):
                return _infix("pow", operands[0], _Text("2", ATOM))
            case Operation("inv"):
                return _infix("/", _Text("1", ATOM), operands[0])
            case Operation(spelling) if spelling in _INFIX:
                return _infix(spelling, *operands)
        return _call(SPELLED[node.spelling].name, operands)

    return fold(tree, write).text


def _call(name: str, operands: list[_Text]) -> _Text:
    return _Text(f"{name}({', '.join(operand.text for operand in operands)})", ATOM)


def _infix(spelling: str, left: _Text, right: _Text) -> _Text:
    sign, binding = _INFIX[spelling]
    if binding == SUM and right.binding > SUM and right.text.startswith("-"):
        sign, right = " - " if spelling == "+" else " + ", right._replace(text=right.text[1:])
    first = left.within(binding + (binding in (COMPARISON, POWER)))
    second = right.within(NEGATION if binding == POWER else binding + 1)
    return _Text(f"{first}{sign}{second}", binding)
