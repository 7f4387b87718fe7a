"""Typesets formulas as MathML, which browsers draw without scripts or fonts from elsewhere."""

import re
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from ..program.formula import Constant, Operation, Tree, Unknown, Variable, fold
from ..program.law import Law, format_exact
from ..program.notation import ATOM, COMPARISON, NEGATION, POWER, PRODUCT, SUM
from ..program.operators import SPELLED

_MINUS, _TIMES = "<mo>−</mo>", "<mo>·</mo>"


class _Markup(NamedTuple):
    text: str
    binding: int
    is_negated: bool = False  # by a sign that `text` does not have yet

    def within(self, binding: int) -> str:
        text = _MINUS * self.is_negated + self.text
        if min(self.binding, NEGATION if self.is_negated else ATOM) < binding:
            text = f"<mo>(</mo><mrow>{text}</mrow><mo>)</mo>"
        return f"<mrow>{text}</mrow>"


def equation(target: str, law: Law, names: Sequence[str]) -> str:
    """Return a law with the values of its constants. `names` are those of the columns."""
    texts = {abs(one.value): f"{abs(one.value):.{one.digits}g}" for one in law.constants}

    def write(node: Tree, parts: list[_Markup]) -> _Markup:
        match node:
            case Constant(value):
                text = texts.get(abs(value)) or format_exact(abs(value))
                return _number(text)._replace(is_negated=value < 0)
            case Variable(index):
                return _Markup(_name(names[index]), ATOM)
            case Unknown(name):
                return _Markup(_name(name), ATOM)
            case Operation("*", (Constant(-1.0), _)):
                return _Markup(parts[1].within(PRODUCT), PRODUCT, True)
        return _operation(node.spelling, parts[0], parts[-1], len(parts))

    formula = fold(law.tree(), write).within(0)
    return f'<math displaystyle="true">{_name(target)}<mo>=</mo>{formula}</math>'


def _operation(spelling: str, first: _Markup, last: _Markup, arity: int) -> _Markup:
    bare = first._replace(is_negated=False)
    match spelling:
        case "+" | "-":
            sign = _MINUS if (spelling == "-") != last.is_negated else "<mo>+</mo>"
            rest = last._replace(is_negated=False).within(PRODUCT)
            return _Markup(first.within(SUM) + sign + rest, SUM)
        case "*":
            text = (
                bare.within(PRODUCT) + _TIMES + last.within(POWER if last.is_negated else PRODUCT)
            )
            return _Markup(text, PRODUCT, first.is_negated)
        case "/":
            return _Markup(
                f"<mfrac>{bare.within(0)}{last.within(0)}</mfrac>", POWER, first.is_negated
            )
        case "inv":
            return _operation("/", _number("1"), first, 2)
        case "square":
            return _operation("pow", first, _number("2"), 2)
        case "pow":
            return _Markup(f"<msup>{first.within(ATOM)}{last.within(0)}</msup>", POWER)
        case "sqrt":
            return _Markup(f"<msqrt>{first.within(0)}</msqrt>", POWER)
        case "abs":
            return _Markup(f"<mo>|</mo>{first.within(0)}<mo>|</mo>", ATOM)
        case "<":
            return _Markup(f"{first.within(SUM)}<mo>&lt;</mo>{last.within(SUM)}", COMPARISON)
    operands = "<mo>,</mo>".join(part.within(0) for part in (first, last)[:arity])
    brackets = _Markup(operands, COMPARISON).within(ATOM)
    return _Markup(f"<mi>{escape(SPELLED[spelling].name)}</mi>{brackets}", POWER)


def _number(text: str) -> _Markup:
    if scientific := re.fullmatch(r"(.+)e\+?(-?)0*(\d+)", text):
        digits, sign, power = scientific.groups()
        ten = f"<msup><mn>10</mn><mn>{'−' * len(sign)}{power}</mn></msup>"
        return _Markup(f"<mn>{digits}</mn><mo>×</mo>{ten}", PRODUCT)
    return _Markup(f"<mn>{text.replace('*pi', 'π').replace('pi', 'π')}</mn>", ATOM)


def _name(name: str) -> str:
    return f"<mi>{escape(name)}</mi>"
