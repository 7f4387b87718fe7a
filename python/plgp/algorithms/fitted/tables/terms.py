"""The terms of a table model. The solver sees each scaled to at most 1 in size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .... import _core
from ...._support.arrays import Code, Floats, Singles
from ....program.pieces import Piece, Shape
from ..solver.rows import Sample


@dataclass(frozen=True, eq=False)
class LevelTable:
    """A value for each level of a column of categories."""

    column: int
    values: Singles
    shrinkage: float = 0.0  # the curvature by which each level's value is pulled towards 0


@dataclass(frozen=True, eq=False)
class Evolved:
    """An evolved factor, and the range that it is clipped to."""

    code: Code
    low: float
    high: float
    genome: Code | None = None  # the same over standardised columns, for breeding


@dataclass(eq=False)
class Term:
    """An evolved factor, or a product of pieces and at most one table."""

    pieces: tuple[Piece, ...] = ()
    table: LevelTable | None = None
    evolved: Evolved | None = None
    cost: float = 1.0  # its multiple of the penalty
    sign: int = 0  # 1 or -1 if a monotonic constraint allows its weight only that sign
    size: int = 0  # its instructions

    def __post_init__(self) -> None:
        table, evolved = self.table, self.evolved
        # These are no fields, so that a checkpoint does not hold them.
        self.native = _core.tables.Term(
            [piece[:4] for piece in self.pieces],
            None if table is None else (table.column, table.values),
            None if evolved is None else (evolved.code, evolved.low, evolved.high),
        )
        self.is_simple = not evolved and len(self.pieces) + bool(table) == 1
        #: What it shares with other versions of itself.
        self.key: object = (
            evolved.code.tobytes() if evolved else (self.pieces, table and table.column)
        )
        #: The ridge on its weight that amounts to shrinking each level of its table.
        self.ridge = table.shrinkage * float(table.values @ table.values) if table else 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.pieces, self.table, self.evolved, self.cost, self.sign, self.size)


CONSTANT = Term()


@lru_cache(1024)
def native_product(pieces: tuple[Piece, ...]) -> _core.tables.Term:
    """Return a product of pieces as the core evaluates it. The same parents recur in each round."""
    return Term(pieces).native


class Basis(_core.tables.Basis):
    """Terms, ready for the core. Unlike the core's own, it can be sent to other processes."""

    def __init__(self, terms: Sequence[Term]) -> None:
        super().__init__([term.native for term in terms])
        self.terms = terms

    def __reduce__(self) -> tuple[Any, ...]:
        return Basis, (self.terms,)


def basis_of(terms: Sequence[Term]) -> _core.tables.Basis:
    """Return the constant and then the terms, ready for the core."""
    return Basis([CONSTANT, *terms])


@dataclass(frozen=True, eq=False)
class WeightedSum:
    """A table model."""

    terms: tuple[Term, ...]
    weights: Floats  # the bias and then the terms, by outputs

    @cached_property
    def basis(self) -> _core.tables.Basis:
        """Its constant and terms, ready for the core."""
        return basis_of(self.terms)

    def gradient_without(self, dropped: Sequence[int], sample: Sample) -> Singles:
        """Return about what a sample's gradient would be without some terms, for the best bias."""
        values = basis_of([self.terms[at] for at in dropped]).evaluate(sample.columns, None)[0][1:]
        weights = self.weights[1:][list(dropped)].T * (sample.curvature_unit / sample.unit) ** 0.5
        change = np.dot(weights.astype(np.float32), values)
        change -= (change @ sample.curvature / sample.curvature.sum())[:, None]
        change *= sample.curvature
        return sample.gradient - change

    @cached_property
    def size(self) -> int:
        """At least the size of its program."""
        return int(term_sizes(self.terms, self.weights.shape[1]).sum())


def term_sizes(terms: Sequence[Term], outputs: int) -> Floats:
    """Return what each term adds to the size of a program."""
    return np.array([term.size for term in terms], float) + outputs


_OPPOSITES = {
    **{Shape.RISING: Shape.FALLING, Shape.ABOVE: Shape.BELOW, Shape.EQUAL: Shape.UNEQUAL},
    **{Shape.FALLING: Shape.RISING, Shape.BELOW: Shape.ABOVE, Shape.UNEQUAL: Shape.EQUAL},
}


def reversed_piece(piece: Piece) -> Piece:
    """Return the piece that is 1 where this one is 0."""
    return Piece(piece.feature, _OPPOSITES[piece.shape], piece.low, piece.high)
