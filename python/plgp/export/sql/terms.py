"""A program's factors, and their sums, in SQL."""

import re
from collections import defaultdict
from functools import reduce

import numpy as np

from ...program import Factor, Program
from ...program.instructions import Instruction, Operand, format_number, single
from ...program.operators import IF, SPELLED, Operator
from ...program.pieces import Piece, Shape
from .. import statements
from ..plain import cap, is_floored, plain_pieces
from .expressions import (
    ATOM,
    LOWEST_EXPONENT,
    NEW_LINE,
    PRODUCT,
    SUM,
    Sql,
    as_double,
    case,
    clipped,
    from_table,
    infix,
    made_of,
    number,
    step,
)
from .query import Query

#: A value gets a name past this many characters, or past the first if it would be repeated.
_LONGEST_REPEATED, _LONGEST = 60, 600
#: Databases limit the depth of an expression, so a long sum has brackets around so many terms.
_TERMS_IN_A_ROW = 200
#: A threshold of more characters than this is no round number, and may be a rounded data value.
_LONGEST_ROUND = 7


class Terms:
    """Translates a program whose features have those names."""

    def __init__(self, program: Program, features: dict[int, Sql], query: Query) -> None:
        self.program, self.features, self.query = program, features, query
        self._format = statements.number_format(program.as_written)

    def outputs(self) -> list[Sql]:
        """Return the value of each output."""
        program = self.program
        terms: list[list[tuple[float, Sql]]] = [[] for _ in range(program.outputs)]
        for factor in program.factors:
            results = self._results(factor)
            for output, register, weight in statements.deliveries(factor, program.outputs):
                terms[output].append((weight or 1, results[register]))
        sums = list(map(self._sum, program.bias or [0.0] * program.outputs, terms))
        if program.transform:
            return [self._operate(SPELLED[program.transform], [total]) for total in sums]
        return sums

    def _number(self, value: float) -> Sql:
        return number(value, self._format(value))

    def _sum(self, bias: float, terms: list[tuple[float, Sql]]) -> Sql:
        """Return a term on each line. The first is a float64, so that all are added as such."""
        lines = [as_double(self._number(bias)).text]
        for first in range(0, len(terms), _TERMS_IN_A_ROW):
            row = list(map(self._signed, terms[first : first + _TERMS_IN_A_ROW]))
            lines += [f"+ ({as_double(number(0)).text}", *row, ")"] if first else row
        return made_of(NEW_LINE.join(lines), [term for _, term in terms], SUM if terms else ATOM)

    def _signed(self, weighted: tuple[float, Sql]) -> str:
        weight, term = weighted
        size = "" if abs(weight) == 1 else f"{self._format(abs(weight))} * "
        return f"{'-' if weight < 0 else '+'} {size}{term.within(PRODUCT)}"

    def _results(self, factor: Factor) -> dict[int, Sql]:
        if pieces := plain_pieces(factor):
            values = [self._piece(piece, factor) for piece in pieces]
            return {0: reduce(lambda left, right: infix(left, "*", right), values)}
        registers: dict[int, Sql] = defaultdict(lambda: number(0))

        def read(operand: Operand) -> Sql:
            if operand.kind == "constant":
                return self._number(operand.value)
            return (registers if operand.kind == "register" else self.features)[operand.number]

        def operate(instruction: Instruction) -> Sql:
            return self._operate(instruction.operator, list(map(read, instruction.operands)))

        for conditions, instruction in statements.assignments(factor):
            value = operate(instruction)
            if conditions:
                tests = list(map(operate, conditions))
                holds = made_of(" AND ".join(test.text for test in tests), tests)
                value = as_double(case([(holds, value)], registers[instruction.target]))
            registers[instruction.target] = self._short(value, _LONGEST)
        limit = self.program.fixed and (-self.program.fixed[1], self.program.fixed[1])
        results = {r: registers[r] for r in statements.results(factor, self.program.outputs)}
        for bounds in filter(None, [factor.clip, limit]):
            low, high = map(self._number, bounds)
            results = {r: as_double(clipped(self._short(v), low, high)) for r, v in results.items()}
        if sum(map(bool, factor.weights or ())) > 1:
            results[0] = self._short(results[0])
        return results

    def _short(self, value: Sql, longest: int = _LONGEST_REPEATED) -> Sql:
        return self.query.named(value) if len(value.text) > longest else value

    def _operate(self, operator: Operator, operands: list[Sql]) -> Sql:
        as_written = self.program.as_written
        values = [operand.value for operand in operands if operand.value is not None]
        if operator != IF and len(values) == len(operands):
            return self._number(statements.computed(operator, values, as_written))
        if operator.spelling == "<":
            return as_double(step(infix(operands[0], "<", operands[1])))
        formula = statements.definition(operator, as_written)
        if as_written and operator.name == "exp":
            formula = f"where(a < {LOWEST_EXPONENT}, 0, exp(a))"
        repeats = [len(re.findall(rf"\b{name}\b", formula)) > 1 for name in "ab"]
        operands = [
            self._short(v) if twice else v for v, twice in zip(operands, repeats, strict=False)
        ]
        if values and operator.name == "aq":  # DuckDB would square a constant as a decimal
            operands = list(map(as_double, operands))
        return from_table(formula, operands)

    def _piece(self, piece: Piece, factor: Factor) -> Sql:
        x = self.features[piece.feature]
        match piece.shape:
            case Shape.VALUE:
                return x
            case Shape.ABOVE:
                return step(infix(x, ">", _threshold(piece.low, np.inf)))
            case Shape.BELOW:
                return step(infix(x, "<", _threshold(piece.low, -np.inf)))
            case Shape.EQUAL | Shape.UNEQUAL:
                distance = from_table("abs(a - b)", [x, self._number(piece.low)])
                return step(
                    infix(distance, "<" if piece.shape == Shape.EQUAL else ">", number(0.5))
                )
            case Shape.RISING:
                origin, end, before, after = piece.low, piece.high, "<", ">"
                slope = infix(x, "-", self._number(origin)) if origin else x
            case Shape.FALLING:
                origin, end, before, after = piece.high, piece.low, ">", "<"
                slope = infix(self._number(origin), "-", x)
        flats = [(infix(x, before, self._number(origin)), number(0))] if is_floored(piece) else []
        if (top := cap(piece, factor)) is not None:
            flats.append((infix(x, after, self._number(single(end))), self._number(top)))
        return case(flats, slope)


def _threshold(value: float, side: float) -> Sql:
    """Return the number that a float64 must pass, on that side, for its float32 to pass `value`."""
    if len(text := format_number(value)) <= _LONGEST_ROUND:
        return number(value, text)
    neighbour = float(np.nextafter(np.float32(value), np.float32(side)))
    return number(float(f"{(value + neighbour) / 2:.12g}"))
