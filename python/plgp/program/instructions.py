"""Single instructions: their four words, and their text."""

import math
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import FEATURE_TAG, MAX_FEATURES, MAX_REGISTERS, REGISTER_TAG
from .._support.arrays import Code, Floats
from .._support.checks import check_choice
from .operators import BY_OPCODE, COPY, IF, NAMED, OPERATORS, Operator, known_names

LARGEST = float(np.finfo(np.float32).max)
_ARITY = np.array([operator.arity for operator in OPERATORS])

_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_OPERAND = rf"\s*([rx][0-9]{{1,12}}|{_NUMBER})\s*"
_CONDITION = re.compile(rf"if\b{_OPERAND}<{_OPERAND}")
_ASSIGNMENT = re.compile(r"(r[0-9]{1,12})\s*=\s*(.*)")
_INFIX = re.compile(rf"{_OPERAND}(?:([^\w\s.]){_OPERAND})?")
_CALL = re.compile(rf"(\w+)\s*\({_OPERAND}(?:,{_OPERAND})?\)")


class Operand(NamedTuple):
    """A register or a feature with its number, or a constant with its value."""

    kind: Literal["register", "feature", "constant"]
    number: int = 0
    value: float = 0.0

    @classmethod
    def from_word(cls, word: int) -> "Operand":
        """Decode an operand."""
        if word & FEATURE_TAG == FEATURE_TAG:
            return cls("feature", word - FEATURE_TAG)
        if word & FEATURE_TAG == REGISTER_TAG:
            return cls("register", word - REGISTER_TAG)
        return cls("constant", value=struct.unpack("f", struct.pack("I", word))[0])


class Instruction(NamedTuple):
    """``target = operator(*operands)``. An ``if`` ignores its target."""

    operator: Operator
    target: int
    operands: tuple[Operand, ...]


def decode(code: Code, constants: Floats | None = None) -> Iterator[Instruction]:
    """Yield the instructions of an array of code, with the float64 constants if there are any."""
    for row, (opcode, target, *words) in enumerate(code.tolist()):
        operator = BY_OPCODE[opcode]
        operands = tuple(map(Operand.from_word, words[: operator.arity]))
        if constants is not None:
            values = zip(operands, constants[row].tolist(), strict=False)
            operands = tuple(operand._replace(value=value) for operand, value in values)
        yield Instruction(operator, target, operands)


def arities(code: Code) -> NDArray[np.int64]:
    """Return how many operands each instruction has."""
    opcodes = code[:, 0]
    return np.where(opcodes < len(_ARITY), _ARITY.take(opcodes, mode="clip"), opcodes % 2 + 1)


def are_constants(code: Code) -> NDArray[np.bool_]:
    """Return which of each instruction's two operands are constants."""
    return code[:, 2:] & REGISTER_TAG != REGISTER_TAG


def double(value: float | str) -> float:
    """Return a float64, refusing one that is not finite."""
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is not a finite float64")
    return number


def format_double(value: float) -> str:
    """Return the shortest text that reads back as the same float64."""
    return repr(float(value)).removesuffix(".0")


def single(value: float | str) -> float:
    """Round to float32, refusing what it cannot hold."""
    number = float(value)
    if not abs(number) < LARGEST * (1 + 2**-25):
        raise ValueError(f"{value} is not a finite float32")
    return float(np.float32(number))


def format_number(value: float) -> str:
    """Return the shortest text that reads back as the same float32."""
    text = str(np.float32(value)).removesuffix(".0")
    return text if single(text) == value else repr(value)  # reading rounds twice


def operand_word(text: str) -> int:
    """Encode ``r3``, ``x0`` or a number."""
    if text[0] not in "rx":
        return int(np.float32(single(text)).view(np.uint32))
    tag, limit, kind = (
        (REGISTER_TAG, MAX_REGISTERS, "registers")
        if text[0] == "r"
        else (FEATURE_TAG, MAX_FEATURES, "features")
    )
    if int(text[1:]) >= limit:
        raise ValueError(f"{text} is past the limit of {limit:,} {kind}")
    return tag + int(text[1:])


def parse_instruction(text: str, defined: Mapping[str, Operator] | None = None) -> list[int]:
    """Return the four words of an instruction, which may use the `defined` operators."""
    operator, target, operands = _split_instruction(text, defined or {})
    return [operator.opcode, target, *map(operand_word, operands)]


def parse_written_instruction(text: str) -> tuple[list[int], list[float]]:
    """Return the four words of an instruction, and the float64 values of its two operands."""
    operator, target, operands = _split_instruction(text, {})
    words = [operand_word(operand) if operand[0] in "rx" else 0 for operand in operands]
    values = [0 if operand[0] in "rx" else double(operand) for operand in operands]
    return [operator.opcode, target, *words], values


def _split_instruction(
    text: str, defined: Mapping[str, Operator]
) -> tuple[Operator, int, list[str]]:
    if match := _CONDITION.fullmatch(text):
        return IF, 0, list(match.groups())
    assignment = _ASSIGNMENT.fullmatch(text)
    if assignment and (match := _INFIX.fullmatch(assignment[2])):
        spelling, operands = match[2] or COPY.spelling, [match[1], match[3]]
    elif assignment and (match := _CALL.fullmatch(assignment[2])):
        spelling, operands = match[1], [match[2], match[3]]
    else:
        raise ValueError("expected the form 'r0 = x1 + 2.5', 'r0 = sin(r1)' or 'if x0 < r1'")
    operator = defined.get(spelling) or NAMED.get(spelling, IF)
    if operator == IF:
        check_choice("the operator", spelling, [n for n in known_names() if n != IF.spelling])
    if operator.arity != len(operands) - operands.count(None):
        raise ValueError(f"{spelling} takes {operator.arity} operand{'s' * (operator.arity > 1)}")
    target = operand_word(assignment[1]) - REGISTER_TAG
    return operator, target, [operand or "0" for operand in operands]


def format_instruction(
    instruction: Instruction,
    feature_name: Callable[[int], str],
    number: Callable[[float], str] = format_number,
) -> str:
    """Return the text of an instruction."""

    def name(operand: Operand) -> str:
        if operand.kind == "constant":
            return number(operand.value)
        return f"r{operand.number}" if operand.kind == "register" else feature_name(operand.number)

    operator, names = instruction.operator, [name(operand) for operand in instruction.operands]
    if operator == IF:
        return f"if {names[0]} < {names[1]}"
    if operator == COPY:
        return f"r{instruction.target} = {names[0]}"
    if len(operator.spelling) > 1:
        return f"r{instruction.target} = {operator.name}({', '.join(names)})"
    return f"r{instruction.target} = {names[0]} {operator.spelling} {names[1]}"
