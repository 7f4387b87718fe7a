"""Single instructions: their four words, and their text."""

import re
import struct
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from .._core import FEATURE_TAG, MAX_FEATURES, MAX_REGISTERS, REGISTER_TAG
from .._support.arrays import Code
from .._support.checks import check_choice
from .operators import COPY, IF, OPERATORS, SPELLED, Operator

LARGEST = float(np.finfo(np.float32).max)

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


def decode(code: Code) -> Iterator[Instruction]:
    """Yield the instructions of an array of code."""
    for opcode, target, *words in code.tolist():
        operator = OPERATORS[opcode]
        yield Instruction(operator, target, tuple(map(Operand.from_word, words[: operator.arity])))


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


def parse_instruction(text: str) -> list[int]:
    """Return the four words of an instruction."""
    if match := _CONDITION.fullmatch(text):
        return [IF.opcode, 0, *map(operand_word, match.groups())]
    assignment = _ASSIGNMENT.fullmatch(text)
    if assignment and (match := _INFIX.fullmatch(assignment[2])):
        spelling, operands = match[2] or COPY.spelling, [match[1], match[3]]
    elif assignment and (match := _CALL.fullmatch(assignment[2])):
        spelling, operands = match[1], [match[2], match[3]]
    else:
        raise ValueError("expected the form 'r0 = x1 + 2.5', 'r0 = sin(r1)' or 'if x0 < r1'")
    check_choice("the operator", spelling, [name for name in SPELLED if name != IF.spelling])
    operator = SPELLED[spelling]
    if operator.arity != len(operands) - operands.count(None):
        raise ValueError(f"{spelling} takes {operator.arity} operand{'s' * (operator.arity > 1)}")
    words = [operand_word(operand or "0") for operand in operands]
    return [operator.opcode, operand_word(assignment[1]) - REGISTER_TAG, *words]


def format_instruction(instruction: Instruction, feature_name: Callable[[int], str]) -> str:
    """Return the text of an instruction."""

    def name(operand: Operand) -> str:
        if operand.kind == "constant":
            return format_number(operand.value)
        return f"r{operand.number}" if operand.kind == "register" else feature_name(operand.number)

    operator, names = instruction.operator, [name(operand) for operand in instruction.operands]
    if operator == IF:
        return f"if {names[0]} < {names[1]}"
    if operator == COPY:
        return f"r{instruction.target} = {names[0]}"
    if operator.spelling.isidentifier():
        return f"r{instruction.target} = {operator.spelling}({', '.join(names)})"
    return f"r{instruction.target} = {names[0]} {operator.spelling} {names[1]}"
