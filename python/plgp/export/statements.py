"""A program as the statements that every export writes, in its own language."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core import FEATURE_TAG
from ..model import Model
from ..preparation.features import Number
from ..preparation.targets import Quantity
from ..program import Factor, Program
from ..program.instructions import LARGEST, Instruction, Operand, format_double, format_number
from ..program.operators import COPY, IF, OPERATORS, SPELLED, Operator

#: The functions that an operator's formula may call.
FUNCTIONS = (
    *("abs", "acos", "asin", "atan", "cos", "cosh", "exp", "floor", "log", "log10", "pow"),
    *("sin", "sinh", "sqrt", "tan", "tanh", "where"),
)
#: In a program's units, nearly the largest float32.
FAR = 1e38


class Assignment(NamedTuple):
    """An instruction that runs if all the conditions hold."""

    conditions: tuple[Instruction, ...]
    instruction: Instruction


class Delivery(NamedTuple):
    """A register that a factor adds to an output, times the weight if there is one."""

    output: int
    register: int
    weight: float | None


def number_format(as_written: bool) -> Callable[[float], str]:
    """Return what writes a program's numbers in full."""
    return format_double if as_written else format_number


def exported_model(source: Any) -> Model:
    """Return the model of an estimator or program, without the code that has no effect."""
    model = Model.of(source) if isinstance(source, Program) else source
    model = model if isinstance(model, Model) else model.model_
    program = model.program.expanded()
    factors = [f for f in program.factors if f.weights is None or any(f.weights)]
    program = replace(
        program, factors=factors or [replace(program.factors[0], weights=None, clip=None).live(0)]
    )
    transform = None if program.transform == COPY.spelling else program.transform
    return replace(model, program=replace(program, transform=transform).live())


def assignments(factor: Factor) -> Iterator[Assignment]:
    """Yield a factor's assignments, each with the run of ``if`` before it."""
    conditions: list[Instruction] = []
    for instruction in factor.instructions():
        if instruction.operator == IF:
            conditions.append(instruction)
        else:
            yield Assignment(tuple(conditions), instruction)
            conditions = []


def deliveries(factor: Factor, outputs: int) -> list[Delivery]:
    """Return what a factor adds to the outputs, apart from zeros."""
    if factor.weights is not None:
        return [Delivery(k, 0, weight) for k, weight in enumerate(factor.weights) if weight]
    written = {instruction.target for _, instruction in assignments(factor)}
    added = range(outputs) if factor.clip else sorted(r for r in written if r < outputs)
    return [Delivery(k, k, None) for k in added]


def results(factor: Factor, outputs: int) -> list[int]:
    """Return the registers that a factor delivers."""
    return sorted({delivery.register for delivery in deliveries(factor, outputs)})


def registers(factor: Factor, outputs: int) -> list[int]:
    """Return every register that a factor writes, reads or delivers."""
    found = set(results(factor, outputs))
    for operator, target, operands in factor.instructions():
        found |= {operand.number for operand in operands if operand.kind == "register"}
        found |= set() if operator == IF else {target}
    return sorted(found)


def definition(operator: Operator, as_written: bool) -> str:
    """Return the operator's formula, with its guards unless the program is computed as written."""
    return operator.plain if as_written else operator.formula


def is_infix(operator: Operator, as_written: bool) -> bool:
    """Return whether Python and C have the operator as it is, with no guard."""
    return definition(operator, as_written) in (f"a {operator.spelling} b", IF.formula)


def functions_needed(program: Program, as_written: bool) -> list[Operator]:
    """Return the operators of a program that code must define, as ``op_NAME``."""
    opcodes = {opcode for factor in program.factors for opcode in factor.code[:, 0].tolist()}
    opcodes |= {SPELLED[program.transform].opcode} if program.transform else set()
    operators = (OPERATORS[opcode] for opcode in sorted(opcodes - {COPY.opcode}))
    return [operator for operator in operators if not is_infix(operator, as_written)]


def computed(operator: Operator, operands: list[float], as_written: bool) -> float:
    """Return what the interpreter makes of constants, guards and overflow included."""
    code = np.array([[operator.opcode, 0, FEATURE_TAG, FEATURE_TAG + len(operands) - 1]], np.uint32)
    if as_written:
        return float(Program([Factor(code, constants=np.zeros((1, 2)))])([operands])[0, 0])
    return float(Program([Factor(code)])(np.clip([operands], -LARGEST, LARGEST))[0, 0])


def real_bounds(item: Number | Quantity) -> tuple[float | None, float | None]:
    """Return a range, with None for an end that is there only to prevent overflow."""
    reach = min(FAR * item.unit, sys.float_info.max / 4)
    low, high = (end if abs(end - item.shift) < reach else None for end in (item.low, item.high))
    return low, high


def expression(
    instruction: Instruction,
    constant: Callable[[float], str],
    as_written: bool,
    feature: Callable[[int], str] = "x{}".format,
) -> str:
    """Return the right-hand side of an instruction, as Python and C both write it."""

    def text(operand: Operand) -> str:
        if operand.kind == "constant":
            return constant(operand.value)
        return f"r{operand.number}" if operand.kind == "register" else feature(operand.number)

    operator, operands = instruction.operator, map(text, instruction.operands)
    if operator == COPY:
        return next(operands)
    if is_infix(operator, as_written):
        return definition(operator, as_written)[1:-1].join(operands)
    return f"op_{operator.name}({', '.join(operands)})"


def closing_lines(
    factor: Factor, program: Program, constant: Callable[[float], str], to_integer: str
) -> Iterator[str]:
    """Yield the lines that clip a factor's results and add them to ``total``, in Python or C."""
    if factor.clip:
        low, high = map(constant, factor.clip)
        for register in results(factor, program.outputs):
            yield f"r{register} = clamp(r{register}, {low}, {high})"
    for output, register, weight in deliveries(factor, program.outputs):
        value = f"r{register}" if weight is None else f"{constant(weight)} * r{register}"
        if program.fixed:
            step, limit = program.fixed
            clamped = f"clamp({value}, {constant(-limit)}, {constant(limit)})"
            value = to_integer.format(f"{clamped} * {constant(float(1 / np.float32(step)))}")
        yield f"total[{output}] += {value}"
