"""Plain terms: products of pieces, each of which is a simple function of one feature."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._core import FEATURE_TAG, REGISTER_TAG
from .._support.arrays import Code
from .factor import Factor
from .instructions import Instruction
from .operators import SPELLED

_LARGEST = float(np.finfo(np.float32).max)
#: An instruction's spelling and operands. A float is a constant, and an int is a tagged word.
_Line = tuple[str, int | float, int | float]


class Shape(IntEnum):
    """What a piece makes of its feature ``x``."""

    RISING = 0  # clip(x, low, high) - origin
    FALLING = 1  # origin - clip(x, low, high)
    ABOVE = 2  # 1 where x > low
    BELOW = 3  # 1 where x < low
    EQUAL = 4  # 1 where x is within a half of low
    UNEQUAL = 5
    VALUE = 6  # x itself, which is a category's indicator or table


class Piece(NamedTuple):
    """A function of one feature.

    A ramp starts from 0 at `low` if it rises, and ends at 0 at `high` if it falls. Past each of
    those it holds its value, unless it is open there.
    """

    feature: int
    shape: Shape
    low: float = 0.0
    high: float = 0.0
    open_below: bool = False
    open_above: bool = False

    @property
    def is_ramp(self) -> bool:
        """Whether it has a slope."""
        return self.shape <= Shape.FALLING


def clip_of(pieces: Sequence[Piece]) -> tuple[float, float] | None:
    """Return the clip that holds a lone ramp. In a product, each ramp has its own instructions."""
    piece = pieces[0]
    if len(pieces) > 1 or piece.shape != Shape.RISING or (piece.open_below and piece.open_above):
        return None
    width = float(np.float32(piece.high) - np.float32(piece.low))
    return -_LARGEST if piece.open_below else 0.0, _LARGEST if piece.open_above else width


def lines_of(pieces: Sequence[Piece], scaled: bool = False) -> list[tuple[int, _Line]]:
    """Return the target register and the rest of each instruction of a product."""
    if len(pieces) == 1 and pieces[0].shape == Shape.RISING:
        pieces = [pieces[0]._replace(open_below=True, open_above=True)]
    lines: list[tuple[int, _Line]] = []
    product = None
    for piece in pieces:
        target = int(bool(lines))
        own = _piece_lines(piece, REGISTER_TAG + target)
        if scaled and piece.is_ramp:
            own.append(("*", REGISTER_TAG + target, 1 / (piece.high - piece.low)))
        lines += [(target, line) for line in own]
        value = REGISTER_TAG + target if own else FEATURE_TAG + piece.feature
        if product is not None:
            lines.append((0, ("*", product, value)))
        product = value if product is None else REGISTER_TAG
    return lines or [(0, ("copy", FEATURE_TAG + pieces[0].feature, 0))]


def _piece_lines(piece: Piece, register: int) -> list[_Line]:
    x, low, high = FEATURE_TAG + piece.feature, float(piece.low), float(piece.high)
    match piece.shape:
        case Shape.VALUE:
            return []
        case Shape.ABOVE:
            return [("<", low, x)]
        case Shape.BELOW:
            return [("<", x, low)]
        case Shape.EQUAL:
            return [("-", x, low), ("abs", register, 0), ("<", register, 0.5)]
        case Shape.UNEQUAL:
            return [("-", x, low), ("abs", register, 0), ("<", 0.5, register)]
    lines: list[_Line] = []
    for spelling, bound, is_open in ("max", low, piece.open_below), ("min", high, piece.open_above):
        if not is_open:
            lines.append((spelling, register if lines else x, bound))
    held = register if lines else x
    if piece.shape == Shape.FALLING:
        return [*lines, ("-", high, held)]
    return [*lines, ("-", held, low)] if low else lines


@lru_cache(4096)
def code_of(pieces: tuple[Piece, ...], scaled: bool = False) -> Code:
    """Return the instructions of a product. If `scaled`, each ramp is divided by its width."""
    data = b"".join(
        struct.pack(
            "II" + "If"[isinstance(a, float)] + "If"[isinstance(b, float)],
            *(SPELLED[spelling].opcode, target, a, b),
        )
        for target, (spelling, a, b) in lines_of(pieces, scaled)
    )
    return np.frombuffer(data, np.uint32).reshape(-1, 4)


def pieces_of(factor: Factor) -> list[Piece] | None:
    """Return the pieces of a plain term, or None if the factor is of another kind.

    The code does not say where an open end of a ramp was, so it is given as infinite, unless the
    ramp is 0 there.
    """
    values: dict[int, list[Piece]] = {}
    # The stage of a piece that is being built: "held" before its origin is taken off, and so on.
    stages: dict[int, str] = {}
    for step in factor.instructions():
        if (made := _after(step, values, stages)) is None:
            return None
        values[step.target], stages[step.target] = made
    pieces = _finished(values.get(0, []), stages.get(0, ""))
    if not pieces or factor.weights is None:
        return None
    if factor.clip is None:
        return pieces
    piece, (low, high) = pieces[0], factor.clip
    if piece.shape == Shape.VALUE:
        piece = _line(piece.feature, 0.0)
    if len(pieces) > 1 or piece != _line(piece.feature, piece.low) or low not in (0, -_LARGEST):
        return None
    end = np.inf if high == _LARGEST else float(str(np.float32(piece.low) + np.float32(high)))
    return [piece._replace(high=end, open_below=low != 0, open_above=high == _LARGEST)]


def _line(feature: int, origin: float) -> Piece:
    return Piece(feature, Shape.RISING, origin, np.inf, True, True)


def _finished(pieces: list[Piece], stage: str) -> list[Piece] | None:
    if stage == "held" and (pieces[0].open_below or pieces[0].low == 0):
        return [pieces[0]._replace(low=0.0)]
    return pieces if stage in ("done", "bare", "line") else None


def _after(
    step: Instruction, values: dict[int, list[Piece]], stages: dict[int, str]
) -> tuple[list[Piece], str] | None:
    """Return what an instruction leaves in its register, if it is a step of a plain term."""
    operands = [
        ([Piece(item.number, Shape.VALUE)], "bare")
        if item.kind == "feature"
        else (values.get(item.number, []), stages.get(item.number, ""))
        if item.kind == "register"
        else ([], "constant")
        for item in step.operands
    ]
    spelling, kinds = step.operator.spelling, tuple(stage for _, stage in operands)
    if spelling == "*":
        first, second = (_finished(*operand) for operand in operands)
        return (first + second, "done") if first and second else None
    found = [piece for pieces, _ in operands for piece in pieces]
    if len(found) != 1:
        return None
    piece, number = found[0], sum(item.value for item in step.operands)
    if piece.shape == Shape.VALUE and spelling in ("max", "min", "-"):
        piece = _line(piece.feature, -np.inf)
    match spelling, *kinds:
        case "copy", "bare":
            return found, "bare"
        case "max", "bare", "constant":
            return [piece._replace(low=number, open_below=False)], "held"
        case "min", "bare" | "held", "constant" if piece.open_above:
            return [piece._replace(high=number, open_above=False)], "held"
        case "-", "bare" | "held", "constant" if piece.open_below or piece.low == number:
            return [piece._replace(low=number)], "line" if kinds[0] == "bare" else "done"
        case "-", "constant", "bare" | "held" if piece.open_above or piece.high == number:
            return [piece._replace(shape=Shape.FALLING, high=number)], "done"
        case "abs", "line":
            return found, "distance"
        case "<", "bare", "constant":
            return [Piece(piece.feature, Shape.BELOW, number)], "done"
        case "<", "constant", "bare":
            return [Piece(piece.feature, Shape.ABOVE, number)], "done"
        case "<", "distance", "constant" if number == 0.5:
            return [Piece(piece.feature, Shape.EQUAL, piece.low)], "done"
        case "<", "constant", "distance" if number == 0.5:
            return [Piece(piece.feature, Shape.UNEQUAL, piece.low)], "done"
    return None
