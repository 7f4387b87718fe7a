"""SQL expressions, in the part of the language that PostgreSQL, DuckDB and SQLite share."""

import ast
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from sqlglot import exp

from ...program.instructions import format_double

COMPARISON, SUM, PRODUCT, ATOM = range(4)
#: PostgreSQL raises an error where other databases let a tiny number become 0.
LOWEST_EXPONENT = -600
NEW_LINE = "\n      "
_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Eq: "="}
_SIGNS |= {ast.Lt: "<", ast.Gt: ">", ast.LtE: "<="}
_BINDINGS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}
_FUNCTIONS = {"log": "LN", "pow": "POWER"}


class Sql(NamedTuple):
    """An expression, how tightly it binds, and after how many steps its names exist."""

    text: str
    binding: int = ATOM
    level: int = 0
    value: float | None = None  # if it is a constant

    def within(self, binding: int) -> str:
        """Return the text, in brackets if it binds less tightly than that."""
        return self.text if self.binding >= binding else f"({self.text})"


def number(value: float, text: str | None = None) -> Sql:
    """Return a constant, written in full unless its text is given."""
    return Sql(text or format_double(value + 0.0), value=value)


def string(text: str) -> str:
    """Return a user's text as a literal."""
    return exp.Literal.string(_storable(text)).sql("postgres")


def identifier(name: str) -> str:
    """Return a user's name in quotes."""
    return exp.to_identifier(_storable(name), quoted=True).sql("postgres")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
    return text


def made_of(text: str, parts: Sequence[Sql], binding: int = ATOM) -> Sql:
    """Return an expression whose text includes those parts."""
    return Sql(text, binding, max((part.level for part in parts), default=0))


def as_double(value: Sql) -> Sql:
    """Return the value as a float64, so that it is not divided or added as a decimal."""
    return made_of(f"CAST({value.text} AS DOUBLE PRECISION)", [value])


def infix(left: Sql, sign: str, right: Sql) -> Sql:
    """Return an arithmetic operation, or a comparison."""
    binding = _BINDINGS.get(sign, COMPARISON)
    if binding == SUM and right.value is not None and right.value < 0:
        sign, right = "-" if sign == "+" else "+", number(-right.value, right.text[1:])
    text = f"{left.within(binding)} {sign} {right.within(binding + 1)}"
    return made_of(text, [left, right], binding)


def case(branches: Sequence[tuple[Sql, Sql]], otherwise: Sql, gap: str = " ") -> Sql:
    """Return the value of the first branch whose test holds. `gap` parts the branches."""
    if not branches:
        return otherwise
    whens = gap.join(f"WHEN {test.text} THEN {value.text}" for test, value in branches)
    is_case = otherwise.text.startswith("CASE WHEN ") and otherwise.binding == ATOM
    rest = otherwise.text.removeprefix("CASE ") if is_case else f"ELSE {otherwise.text} END"
    return made_of(
        f"CASE{gap}{whens}{gap}{rest}", [otherwise, *(part for pair in branches for part in pair)]
    )


def step(test: Sql) -> Sql:
    """Return 1 where the test holds, and else 0."""
    return case([(test, number(1))], number(0))


def clipped(value: Sql, low: Sql | None, high: Sql | None) -> Sql:
    """Return the value held within the bounds that are given."""
    return case(past_bounds(value, low, high), value)


def past_bounds(value: Sql, low: Sql | None, high: Sql | None) -> list[tuple[Sql, Sql]]:
    """Return the branches that hold a value within the bounds that are given."""
    bounds = [(sign, bound) for sign, bound in (("<", low), (">", high)) if bound]
    return [(infix(value, sign, bound), bound) for sign, bound in bounds]


@cache
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def from_table(formula: str, operands: Sequence[Sql]) -> Sql:
    """Return a formula of the operator table on those operands."""

    def translate(node: ast.expr) -> Sql:
        match node:
            case ast.Name(name):
                return operands["ab".index(name)]
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return infix(translate(left), _SIGNS[type(sign)], translate(right))
            case ast.Call(ast.Name("where"), [ast.Compare(ops=[ast.NotEq()]), _, otherwise]):
                return translate(otherwise)  # a guard against NaN
            case ast.Call(ast.Name("where"), [test, then, otherwise]):
                return case([(translate(test), translate(then))], translate(otherwise))
            case ast.Call(ast.Name(name), arguments):
                parts = list(map(translate, arguments))
                listed = ", ".join(part.text for part in parts)
                return made_of(f"{_FUNCTIONS.get(name, name.upper())}({listed})", parts)
        return number(ast.literal_eval(node))

    return translate(_parsed(formula))
