"""Proposes terms that differ a little from a model's own: with a knot moved, or a piece less.

Histograms cut a column at a few dozen places, so a path builds one bend from several near misses.
Among neighbours, the solver can find the one term that replaces them.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ....program.pieces import Piece, Shape
from .. import tuning
from .columns import TableColumns
from .terms import Term, WeightedSum


def neighbours(
    columns: TableColumns, model: WeightedSum, rng: np.random.Generator
) -> Iterator[Term | None]:
    """Yield neighbours of each plain term in turn, a few times over."""
    plain = [term for term in model.terms if term.pieces and not term.table]
    knots: dict[int, set[float]] = defaultdict(set)
    for piece in (piece for term in plain for piece in term.pieces if piece.shape < Shape.EQUAL):
        knots[piece.feature] |= {piece.low, piece.high} if piece.is_ramp else {piece.low}
    for _ in range(tuning.NEIGHBOUR_TURNS):
        for term in map(plain.__getitem__, rng.permutation(len(plain))):
            others = list(term.pieces)
            piece = others.pop(rng.integers(len(others)))
            if others:
                yield columns.term(others)
            if rng.random() < 0.5:  # a product within one column may stand for a single piece
                others = [other for other in others if other.feature != piece.feature]
            if piece.shape < Shape.EQUAL:
                for own in _variants(columns, piece, sorted(knots[piece.feature]), rng):
                    yield columns.term([*others, own])


def _variants(
    columns: TableColumns, piece: Piece, knots: list[float], rng: np.random.Generator
) -> Iterator[Piece]:
    line = columns.line(piece.feature)
    typical = columns.typical_rows[:, piece.feature]
    ends = [end for end in piece[2 : 3 + piece.is_ramp] if line.low < end < line.high]
    knot = ends[rng.integers(len(ends))] if ends else float(rng.choice(typical))
    # The distance to a row of random rank suits the column's scale near this knot.
    distances = np.sort(np.abs(typical - knot))
    distances = distances[distances > 0]
    if not len(distances):
        return
    rank = len(distances) * math.exp(rng.uniform(*np.log(tuning.SHIFTS)))
    shift = distances[int(rank)] * (min(rank, 1) if columns.problem.rows > len(typical) else 1)
    places = [_rounded(knot + sign * shift, shift) for sign in (-1, 1)]
    knot = knot if ends else places[0]
    pairs = [[line.low, knot], [knot, line.high]]
    pairs += [sorted(rng.choice([line.low, line.high, *knots], 2, replace=False).tolist())]
    if piece.is_ramp:
        other = piece.high if knot == piece.low else piece.low
        pairs += [sorted((other, place)) for place in places if ends]
        places = [_rounded((piece.low + piece.high) / 2, piece.high - piece.low)] * (len(ends) > 1)
    rises = piece.shape in (Shape.RISING, Shape.ABOVE)
    for low, high in pairs:
        low, high = max(low, line.low), min(high, line.high)
        if 1e-37 < high - low < 3e38:
            yield Piece(piece.feature, Shape.RISING if rises else Shape.FALLING, low, high)
    for place in places:
        if line.low <= place < line.high:
            place = _between_rows(columns, piece.feature, place)
            yield Piece(piece.feature, Shape.ABOVE if rises else Shape.BELOW, place)


def _rounded(value: float, precision: float) -> float:
    """Return the value to the leading digit of the precision, as float32 holds it."""
    return float(np.float32(round(value, -math.floor(math.log10(precision)))))


def _between_rows(columns: TableColumns, column: int, place: float) -> float:
    """Move a step off any row's value, so that rounding cannot put that row on its other side."""
    values = columns.problem.X[:, column]
    if not (values == place).any():
        return place
    return float(np.float32((place + float(values[values > place].min())) / 2))
