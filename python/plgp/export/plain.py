"""Plain terms, which C and SQL write by their pieces and not instruction by instruction."""

import numpy as np

from ..program import Factor
from ..program.pieces import Piece, Shape, code_of, pieces_of


def plain_pieces(factor: Factor) -> list[Piece] | None:
    """Return a factor's pieces, if multiplying them in order is just what its code does."""
    pieces = pieces_of(factor) if factor.constants is None else None
    return pieces if pieces and np.array_equal(code_of(tuple(pieces)), factor.code) else None


def is_floored(piece: Piece) -> bool:
    """Return whether a ramp stays at 0 past its origin."""
    return not (piece.open_below if piece.shape == Shape.RISING else piece.open_above)


def cap(piece: Piece, factor: Factor) -> float | None:
    """Return the value at which a ramp of the factor stops, if it does."""
    if piece.open_above if piece.shape == Shape.RISING else piece.open_below:
        return None
    return factor.clip[1] if factor.clip else float(np.float32(piece.high) - np.float32(piece.low))
