"""The data flow of a factor, which the dot export and the picture of a program both draw."""

from typing import NamedTuple

from ..program import Factor
from ..program.instructions import Instruction, Operand
from ..program.operators import IF
from . import statements

#: The position of an earlier step, or a feature.
Origin = int | Operand


class Step(NamedTuple):
    """An operation, and the values it reads, each with its role if there are several."""

    label: str
    reads: list[tuple[Origin, str]]


class Flow(NamedTuple):
    """A factor's steps in order, and the step, output and weight of each result."""

    steps: list[Step]
    results: list[tuple[int, int, float | None]]


def factor_flow(factor: Factor, outputs: int) -> Flow:
    """Return the flow of a factor in a program with that many outputs."""
    steps: list[Step] = []
    number = statements.number_format(factor.constants is not None)
    latest: dict[int, int] = {}  # the step that each register holds

    def add(label: str, reads: list[tuple[Origin, str]]) -> int:
        steps.append(Step(label, reads))
        return len(steps) - 1

    def held(register: int) -> int:
        return latest[register] if register in latest else add("0", [])

    def operation(instruction: Instruction) -> int:
        operator, _, operands = instruction
        terms: list[str] = []
        reads: list[tuple[Origin, str]] = []
        for role, operand in zip("ab", operands, strict=False):
            if operand.kind == "feature":
                reads.append((operand, role))
            elif operand.kind == "register" and operand.number in latest:
                reads.append((latest[operand.number], role))
            else:
                role = number(operand.value)
            terms.append(role)
        if operator == IF or len(operator.spelling) == 1:
            label = f" {'<' if operator == IF else operator.spelling} ".join(terms)
        else:
            label = f"{operator.name}({', '.join(terms)})"
        return add(label, reads if len(reads) > 1 else [(origin, "") for origin, _ in reads])

    for conditions, instruction in statements.assignments(factor):
        result = operation(instruction)
        if conditions:
            tests: list[tuple[Origin, str]] = [(operation(test), "if") for test in conditions]
            result = add("choose", [*tests, (result, "then"), (held(instruction.target), "else")])
        latest[instruction.target] = result
    for register in statements.results(factor, outputs):
        latest[register] = held(register)
        if factor.clip:
            low, high = map(number, factor.clip)
            latest[register] = add(f"clip to [{low}, {high}]", [(latest[register], "")])
    deliveries = statements.deliveries(factor, outputs)
    return Flow(steps, [(latest[register], at, weight) for at, register, weight in deliveries])
