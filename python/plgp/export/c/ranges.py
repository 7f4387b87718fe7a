"""Finds the clips that cannot change a result, so that they take no flash."""

import math
from collections.abc import Sequence

from ...model import Model
from ...preparation.features import Feature, Lookup, Number
from ...program.instructions import LARGEST
from .pieces import Stage, Staged

#: No part of a date, and no indicator, is larger.
_LARGEST_PART = 366.0

#: For each factor, its pieces if it is a plain term.
Pieces = Sequence[list[Staged] | None]


def held_features(model: Model, terms: Pieces) -> set[int]:
    """Return the features that every term is flat outside the range of."""
    held = {i for i, f in model.features.items() if isinstance(f, Number)} - {
        *model.program.scaling
    }
    for factor, pieces in zip(model.program.factors, terms, strict=True):
        if pieces is None:
            operands = (operand for item in factor.instructions() for operand in item.operands)
            held -= {operand.number for operand in operands if operand.kind == "feature"}
        for piece in pieces or ():
            feature = model.features[piece.feature]
            if isinstance(feature, Number) and not piece.is_flat_outside(feature.low, feature.high):
                held.discard(piece.feature)
    return held


def stays_finite(model: Model, terms: Pieces) -> bool:
    """Return whether no sum can overflow or be NaN."""
    program = model.program
    if program.fixed:
        return True
    if program.as_written or program.scaling or program.transform not in (None, "exp"):
        return False
    total = max(map(abs, program.bias or [0]))
    for factor, pieces in zip(program.factors, terms, strict=True):
        if pieces:
            sizes = [_piece_size(piece, model.features[piece.feature]) for piece in pieces]
            if math.prod(max(size, 1) for size in sizes) > LARGEST:
                return False
            size = math.prod(sizes)
        else:
            size = max(map(abs, factor.clip)) if factor.clip else math.inf
        total += size * max(map(abs, factor.weights or [1]))
    return total < 0.99 * LARGEST


def _piece_size(piece: Staged, feature: Feature) -> float:
    if Stage.STEP in piece.stages:
        return 1
    if Stage.FLOOR | Stage.CAP in piece.stages:
        return piece.top
    size = _LARGEST_PART
    if isinstance(feature, Number):
        size = max(feature.high - feature.shift, feature.shift - feature.low) / feature.unit
    elif isinstance(feature, Lookup):
        size = max(map(abs, feature.table))
    return size + abs(piece.origin)
