"""The pieces of plain terms as a few stages, which give the same bits as their instructions."""

import math
from enum import IntFlag
from typing import NamedTuple

from ...program import Factor
from ...program.pieces import Piece, Shape
from ..plain import cap, is_floored, plain_pieces
from .source import literal


class Stage(IntFlag):
    """What is done to a feature, in this order."""

    SHIFT = 1
    DISTANCE = 2
    NEGATE = 4
    FLOOR = 8
    STEP = 16
    CAP = 32


#: Each stage in C, on a value and, for two of them, a knot.
STAGES = {
    Stage.SHIFT: "({0} - {1})",
    Stage.DISTANCE: "(magnitude({0}) - 0.5f)",
    Stage.NEGATE: "-{0}",
    Stage.FLOOR: "at_least({0}, 0)",
    Stage.STEP: "({0} > 0 ? 1.0f : 0.0f)",
    Stage.CAP: "at_most({0}, {1})",
}
_SHAPES = {
    Shape.RISING: Stage(0),
    Shape.FALLING: Stage.NEGATE,
    Shape.ABOVE: Stage.STEP,
    Shape.BELOW: Stage.NEGATE | Stage.STEP,
    Shape.EQUAL: Stage.DISTANCE | Stage.NEGATE | Stage.STEP,
    Shape.UNEQUAL: Stage.DISTANCE | Stage.STEP,
    Shape.VALUE: Stage(0),
}


class Staged(NamedTuple):
    """A piece: its feature, its stages, and the knots that those take."""

    feature: int
    stages: Stage = Stage(0)
    origin: float = 0.0
    top: float = math.inf

    @property
    def knots(self) -> list[float]:
        """The constants that its stages take, in order."""
        pairs = ((Stage.SHIFT, self.origin), (Stage.CAP, self.top))
        return [knot for stage, knot in pairs if stage in self.stages]

    def expression(self, value: str) -> str:
        """Return the piece in C."""
        for stage in self.stages:
            knot = self.top if stage == Stage.CAP else self.origin
            value = STAGES[stage].format(value, literal(knot, "float"))
        return value

    def is_flat_outside(self, low: float, high: float) -> bool:
        """Return whether clipping its feature to that range would change nothing."""
        if Stage.STEP in self.stages:
            reach = float(Stage.DISTANCE in self.stages)
            return low < self.origin - reach and self.origin + reach < high
        if Stage.FLOOR | Stage.CAP not in self.stages:
            return False
        start = self.origin - self.top if Stage.NEGATE in self.stages else self.origin
        margin = 1e-6 * (abs(start) + self.top)  # for rounding
        return low < start - margin and start + self.top + margin < high


def staged_pieces(factor: Factor) -> list[Staged] | None:
    """Return the pieces of a factor, if it is a plain term."""
    pieces = plain_pieces(factor)
    return [_staged(piece, factor) for piece in pieces] if pieces else None


def _staged(piece: Piece, factor: Factor) -> Staged:
    origin = piece.high if piece.shape == Shape.FALLING else piece.low
    stages = _SHAPES[piece.shape] | (Stage.SHIFT if origin else 0)
    if not piece.is_ramp:
        return Staged(piece.feature, stages, origin)
    stages |= Stage.FLOOR if is_floored(piece) else 0
    if (top := cap(piece, factor)) is None:
        return Staged(piece.feature, stages, origin)
    return Staged(piece.feature, stages | Stage.CAP, origin, top)
