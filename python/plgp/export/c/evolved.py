"""Evolved terms as tables of instructions, with a loop that runs them."""

from collections.abc import Sequence

from ...program import Factor
from ...program.instructions import Instruction, Operand
from ...program.operators import IF, Operator
from .. import statements
from .features import Features
from .source import Source, block

#: From so many instructions on, tables and a loop are smaller than a line for each.
FEWEST_INSTRUCTIONS = 24
#: An instruction's first byte has its register in the low bits, and its operator above them.
REGISTERS = 4
_A, _B = (Operand("feature", number) for number in range(2))


def suits_tables(factor: Factor) -> bool:
    """Return whether the loop can run a factor, as it can all that Fitted PLGP evolves."""
    registers = statements.registers(factor, 1)
    is_simple = len(factor.code) > 0 and IF.opcode not in factor.code[:, 0]
    return is_simple and factor.clip is not None and max(registers) < REGISTERS


def evolved_loop(
    source: Source, features: Features, factors: Sequence[Factor], first_result: int
) -> str:
    """Return code that leaves each factor's result in ``f``, from `first_result` on.

    The registers follow the features. After an instruction's first byte come its operands: 0 for
    the next constant, or one more than a place in ``f``. A first byte of 0 clips and ends a factor.
    """
    base = len(features.places)
    used = {item.operator for factor in factors for item in factor.instructions()}
    operators = sorted(used, key=lambda operator: (operator.arity, operator.opcode))
    code: list[int] = []
    constants: list[float] = []
    for factor in factors:
        written: set[int] = set()
        for operator, target, operands in factor.instructions():
            code.append((operators.index(operator) + 1) * REGISTERS + target)
            for kind, number, value in operands:
                if kind == "feature" or (kind == "register" and number in written):
                    code.append(
                        1 + (features.places[number] if kind == "feature" else base + number)
                    )
                else:
                    code.append(0)
                    constants.append(value)
            written.add(target)
        code.append(0)
        constants += factor.clip or ()
    steps, numbers = source.table("code", code), source.table("constants", constants, "float")
    next_step, next_number = steps.read("*step++"), numbers.read("*number++")
    operand = f"(place = {next_step}) ? f[place - 1] : {next_number}"
    closing = [
        f"a = {next_number};",
        f"*result++ = clamp(f[{base}], a, {next_number});",
        "continue;",
    ]
    lines = [
        f"const unsigned first = {next_step};",
        "unsigned place;",
        "float a, b = 0;",
        block("if (!first)", closing),
        f"a = {operand};",
        f"if (first >= {_first_binary(operators) * REGISTERS}) b = {operand};",
        block(f"switch (first / {REGISTERS})", [_case(*pair) for pair in enumerate(operators, 1)]),
        "(void)b;",
        f"f[{base} + first % {REGISTERS}] = a;",
    ]
    return block(
        "",
        [
            f"const {steps.kind} *step = code;",
            f"const {numbers.kind} *number = constants;",
            f"float *result = f + {first_result};",
            block(f"while (step != code + {len(code)})", lines),
        ],
    )


def _first_binary(operators: list[Operator]) -> int:
    return 1 + sum(operator.arity == 1 for operator in operators)


def _case(number: int, operator: Operator) -> str:
    instruction = Instruction(operator, 0, (_A, _B)[: operator.arity])
    value = statements.expression(instruction, str, False, "ab".__getitem__)
    return f"case {number}: a = {value}; break;"
