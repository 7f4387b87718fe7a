"""Chooses the products that histograms try to extend by one more piece."""

from typing import NamedTuple

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices, Singles
from ....program.pieces import Piece, Shape
from .. import tuning
from .columns import TableColumns
from .terms import Term, WeightedSum, reversed_piece

Pieces = tuple[Piece, ...]


class Revision(NamedTuple):
    """A term of the model less one piece, for which the best replacement is sought."""

    parent: Pieces
    terms: list[int]  # it, and any others on the same columns that the new term should replace
    column: int  # of the piece


def choose_parents(
    columns: TableColumns,
    model: WeightedSum,
    importances: Floats,
    searched: Indices,
    examples: Singles,
    rng: np.random.Generator,
) -> tuple[list[Pieces], list[Revision]]:
    """Return the parents, the constant first, and the revisions. `examples` is columns × rows."""
    plain = [at for at, term in enumerate(model.terms) if not (term.evolved or term.table)]
    revisions = []
    for at in rng.permutation(plain)[: tuning.REVISIONS].tolist():
        pieces = list(model.terms[at].pieces)
        dropped = pieces.pop(rng.integers(len(pieces)))
        terms = [at]
        if rng.random() < tuning.MERGING:
            own = {piece.feature for piece in model.terms[at].pieces}
            terms += [
                i for i in plain if i != at and own == {p.feature for p in model.terms[i].pieces}
            ]
            pieces = [piece for piece in pieces if piece.feature != dropped.feature]
        revisions.append(Revision(tuple(pieces), terms, dropped.feature))
    count = tuning.PARENT_GROUPS * _core.tables.PARENTS - len(revisions)
    constants = count // 4 if model.weights.shape[1] > 1 else 2
    chances = np.cumsum(np.sqrt(importances) * [not term.evolved for term in model.terms])
    picks = chances.searchsorted(rng.random(2 * count) * chances.max(initial=0), "right").tolist()
    parents: dict[Pieces, None] = {}
    for pick, (kind, row, *draws) in zip(picks, rng.random((2 * count, 6)).tolist(), strict=True):
        if len(parents) + constants == count:
            break
        example = examples[:, int(row * examples.shape[1])]
        if kind < tuning.RANDOM_PARENTS or pick == len(model.terms):
            column = int(searched[int(draws[0] * len(searched))])
            pieces = [_any_piece(columns, column, float(example[column]), *draws[1:3])]
        else:
            pieces = _part_of(model.terms[pick], example, *draws)
        parents[tuple(sorted(pieces))] = None
    return [*[()] * constants, *parents], revisions


def _any_piece(columns: TableColumns, column: int, value: float, kind: float, side: float) -> Piece:
    """Return a piece that owes nothing to the model, since a column may matter only in products."""
    if columns.levels[column]:
        return Piece(column, Shape.EQUAL, value)
    line = columns.plainest(column)
    has_levels = line.is_ramp and line.high - line.low < tuning.KNOTS and value.is_integer()
    if has_levels and kind < 0.5:
        return Piece(column, Shape.EQUAL, value)
    return line if side < 0.5 else reversed_piece(line)


def _part_of(
    term: Term, example: Singles, shortens: float, reverses: float, *places: float
) -> list[Piece]:
    pieces = list(term.pieces)
    if term.table:
        pieces.append(Piece(term.table.column, Shape.EQUAL, float(example[term.table.column])))
    is_full = len(pieces) == tuning.MOST_PIECES
    if is_full or (len(pieces) > 1 and shortens < tuning.SHORTENED_PARENTS):
        del pieces[int(places[0] * len(pieces))]
    if reverses < (tuning.REVERSED_PARENTS if len(pieces) > 1 else 0.5):
        at = int(places[1] * len(pieces))
        pieces[at] = reversed_piece(pieces[at])
    return pieces
