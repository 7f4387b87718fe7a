"""Translates a model into SymPy."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..model import Model
from ..preparation.features import Calendar, Indicator, Lookup, Number
from ..preparation.targets import Classes, Quantity
from ..program import Factor
from ..program.instructions import Operand, format_number
from ..program.operators import SPELLED, Operator
from . import statements
from .formula import simple_number, tidy, written_number
from .sympy_functions import (
    Abs,
    Expr,
    Max,
    Min,
    calendar,
    clip,
    if_less,
    look_up,
    operate,
    sympy,
    unsplit_exp,
)

#: A value gets a name of its own past this many nested, or this many total, operations.
_STEP_DEPTH, _STEP_SIZE = 12, 40
#: SymPy cannot print or evaluate one expression with more levels, or more nodes, than this.
MAX_DEPTH, MAX_NODES = 120, 1_000_000
_LINE_NODES = 300


class _Value(NamedTuple):
    expression: Expr
    depth: int = 0
    size: int = 1


class Translation:
    """A model as a list of definitions, each of a bounded size.

    Attributes
    ----------
    columns : dict of int to Symbol
        The symbol of each column that is read.
    features : dict of int to Expr
        The symbol or expression of each feature that is read.
    steps : dict of Symbol to Expr
        Intermediate results, in order.
    outputs : list of Expr
        The predictions or class scores, over the columns and the steps.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.as_written = model, model.program.as_written
        self.is_formula = model.extrapolates or self.as_written
        columns = model.inputs.columns
        self.columns = {i: sympy.Symbol(columns[i].name) for i in sorted(model.columns_read)}
        self.steps: dict[Expr, Expr] = {}
        self._prefix = "t_"
        while any(column.name.startswith(self._prefix) for column in columns):
            self._prefix += "_"
        self.features = {index: self._feature(index) for index in model.features}
        program = model.program
        terms: list[list[Expr]] = [[] for _ in range(program.outputs)]
        for output, bias in enumerate(program.bias or ()):
            terms[output].append(self._single(bias))
        for factor in program.factors:
            results = self._factor(factor)
            for output, register, weight in statements.deliveries(factor, program.outputs):
                terms[output].append(_product(self._single(weight or 1), results[register]))
        self.outputs = [self._output(k, sympy.Add(*summed)) for k, summed in enumerate(terms)]

    def _single(self, value: float) -> Expr:
        if self.as_written:
            return written_number(value)
        simple = simple_number(value) if self.is_formula else None
        return simple or _exact(float(format_number(value)))

    def _named(self, expression: Expr) -> Expr:
        if expression.is_Atom:
            return expression
        symbol = sympy.Symbol(f"{self._prefix}{len(self.steps) + 1}")
        self.steps[symbol] = expression
        return symbol

    def _feature(self, index: int) -> Expr:
        feature = self.model.features[index]
        value = self.columns[feature.column]
        match feature:
            case Number():
                if self.model.clips:
                    value = _clipped(value, statements.real_bounds(feature), _exact)
                value -= _exact(feature.shift)
                if (
                    self.is_formula and feature.shift
                ):  # a huge offset must not be rounded, or multiplied out
                    value = self._named(value)
                value /= _exact(feature.unit)
            case Indicator(code=None):
                value = self.is_missing(value)
            case Indicator():
                value = sympy.Piecewise((1, sympy.Eq(value, feature.code)), (0, True))
            case Lookup():
                value = look_up(f"category_mean_{index}", feature.table)(value)
            case Calendar():
                value = calendar(f"{feature.part}_{index}", feature)(value)
        if index in self.model.program.scaling:
            shift, scale = map(self._single, self.model.program.scaling[index])
            value = (value - shift) * scale
        return value if self.is_formula else self._named(value)

    def is_missing(self, column: Expr) -> Expr:
        """Return what is 1 where a column has no value. A symbol stands for one that is present."""
        return sympy.S.Zero

    def _factor(self, factor: Factor) -> dict[int, Expr]:
        program = self.model.program
        registers: dict[int, _Value] = defaultdict(lambda: _Value(sympy.S.Zero))

        def read(operand: Operand) -> _Value:
            if operand.kind == "register":
                return registers[operand.number]
            is_feature = operand.kind == "feature"
            return _Value(
                self.features[operand.number] if is_feature else self._single(operand.value)
            )

        for conditions, (operator, target, operands) in statements.assignments(factor):
            values = list(map(read, operands))
            result = self._bounded(self._operate(operator, [v.expression for v in values]), values)
            for condition in reversed(conditions):
                values = [*map(read, condition.operands), result, registers[target]]
                result = self._bounded(_choose(*(v.expression for v in values)), values)
            registers[target] = result

        results = {}
        for register in statements.results(factor, program.outputs):
            value = registers[register].expression
            if factor.clip:
                ends = [end if abs(end) < statements.FAR else None for end in factor.clip]
                value = _clipped(value, ends, self._single)
            if program.fixed:
                value = clip(value, self._single(-program.fixed[1]), self._single(program.fixed[1]))
            results[register] = (
                value if self.is_formula or len(program.factors) == 1 else self._named(value)
            )
        return results

    def _bounded(self, expression: Expr, operands: list[_Value]) -> _Value:
        depth = 1 + max(operand.depth for operand in operands)
        size = 1 + sum(operand.size for operand in operands)
        if expression.is_Atom or depth > _STEP_DEPTH or size > _STEP_SIZE:
            return _Value(self._named(expression))
        return _Value(expression, depth, size)

    def _operate(self, operator: Operator, operands: list[Expr]) -> Expr:
        if self.as_written:
            return self.operate_as_written(operator, operands)
        if all(operand.is_number for operand in operands):
            return self._single(statements.computed(operator, list(map(float, operands)), False))
        # Indicators of categories are often 0, so a formula may rely on the guards for them.
        if not self.is_formula or any(operand.has(sympy.Piecewise) for operand in operands):
            return operate(operator, operands, guarded=True)
        first, rest = operands[0], operands[1:]
        if operate(operator, [sympy.S.NegativeOne, *rest], guarded=False).has(sympy.I):
            first = self._size_of(first)  # as for sqrt and log, whose guards drop the sign
        plain = operate(operator, [first, *rest], guarded=False)
        return (
            operate(operator, operands, guarded=True) if plain.has(sympy.zoo, sympy.nan) else plain
        )

    def operate_as_written(self, operator: Operator, operands: list[Expr]) -> Expr:
        """Return an operator without guards, in a form that SymPy will not make inexact."""
        if operator.name == "exp" and _offset(operands[0]) != 0:
            return unsplit_exp(*operands)
        if operator.name == "mul":
            return _product(*operands)
        if operator.name == "div" and operands[1].is_number:
            return _product(_reciprocal(operands[1]), operands[0])
        return operate(operator, operands, guarded=False)

    @cached_property
    def _typical_rows(self) -> Any:
        return self.model.typical_rows()[:, list(self.columns)].T

    @np.errstate(all="ignore")
    def _size_of(self, value: Expr) -> Expr:
        """Return the absolute value, without Abs if the sign is the same on the training ranges."""
        whole = value.xreplace(self.steps)
        if not whole.free_symbols & self.steps.keys():
            samples = sympy.lambdify(list(self.columns.values()), whole, dummify=True)(
                *self._typical_rows
            )
            if not np.any(samples < 0):
                return value
            if not np.any(samples > 0):
                return -value
        return Abs(value)

    def _output(self, output: int, total: Expr) -> Expr:
        target, transform = self.model.result, self.model.program.transform
        if transform:
            total = self._operate(SPELLED[transform], [total])
        item = Quantity("") if isinstance(target, Classes) else target.items[output]
        value = total if item.unit == 1 else total * _exact(item.unit)
        if self.is_formula and not self.as_written:
            features = self.model.features.values()
            numbers = [self.model.inputs.features[f.column] for f in features]
            positive = [
                self.columns[f.column] for f in numbers if isinstance(f, Number) and f.low > 0
            ]
            value = tidy(value, positive)
        value += _exact(item.shift)
        if self.model.clips and (ends := statements.real_bounds(item)) != (None, None):
            return _clipped(self._named(value), ends, _exact)
        return value

    def fits_one_line(self) -> bool:
        """Return whether the outputs are short enough to be shown without steps."""
        return not self._too_large(_LINE_NODES)

    def _too_large(self, most_nodes: int = MAX_NODES) -> bool:
        measured: dict[Expr, tuple[int, int]] = {}

        def measure(expression: Expr) -> tuple[int, int]:
            parts = [measure(part) for part in expression.args] or [
                measured.get(expression, (0, 0))
            ]
            depths, sizes = zip(*parts, strict=True)
            return max(depths) + bool(expression.args), min(sum(sizes) + 1, MAX_NODES + 1)

        for symbol, definition in self.steps.items():
            measured[symbol] = measure(definition)
        return any(
            depth > MAX_DEPTH or size > most_nodes for depth, size in map(measure, self.outputs)
        )

    def inlined(self) -> list[Expr]:
        """Return the outputs over the columns alone."""
        if self._too_large():
            raise ValueError(
                f"as one expression, this program would have over {MAX_DEPTH} levels or "
                f"{MAX_NODES:,} nodes, which SymPy cannot handle: call to_sympy(steps=True)"
            )
        known: dict[Expr, Expr] = {}

        def inline(expression: Expr) -> Expr:
            parts = [inline(part) for part in expression.args]
            if all(new is old for new, old in zip(parts, expression.args, strict=True)):
                return known.get(expression, expression)
            if isinstance(expression, sympy.Tuple):  # a branch of a Piecewise
                return expression.func(*parts)
            return expression.func(*parts, evaluate=False)

        for symbol, definition in self.steps.items():
            known[symbol] = inline(definition)
        return list(map(inline, self.outputs))


def _exact(value: float) -> Expr:
    return sympy.Integer(int(value)) if value in (-1, 0, 1) else sympy.Float(repr(value))


def _clipped(value: Expr, ends: Iterable[float | None], number: Callable[[float], Expr]) -> Expr:
    """Return the value within those ends. None is one that is there only to prevent overflow."""
    low, high = ends
    if low is not None and high is not None:
        return clip(value, number(low), number(high))
    if high is not None:
        return Min(number(high), value)
    return value if low is None else Max(number(low), value)


def _offset(value: Expr) -> Expr:
    """Return the constant of a sum, which may have a coefficient in front."""
    return value.as_coeff_Mul()[1].as_coeff_Add()[0]


def _reciprocal(number: Expr) -> Expr:
    return sympy.Float(repr(1 / float(number))) if number.is_Float else 1 / number


def _product(a: Expr, b: Expr) -> Expr:
    """Multiply, and keep the brackets of 2*(x - 1e9), whose digits would cancel without them."""
    with sympy.core.parameters.distribute(False):
        return a * b


def _choose(a: Expr, b: Expr, then: Expr, otherwise: Expr) -> Expr:
    if a == b or then == otherwise:
        return otherwise
    if a.is_number and b.is_number:
        return then if a < b else otherwise
    return if_less(a, b, then, otherwise)
