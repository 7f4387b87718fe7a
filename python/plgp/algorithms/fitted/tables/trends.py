"""Decides which slopes of a table model go on past the training data."""

from collections import defaultdict

import numpy as np

from ...._support.arrays import Floats
from ....preparation.features import Number
from ....program.pieces import Piece, Shape
from .. import tuning
from .columns import TableColumns
from .terms import WeightedSum

#: A slope at the edge is a trend if it is within this factor of the mean slope over the outer rows.
_AGREEMENT = 1.6
_FEWEST_VALUES = 3


def with_trends(
    model: WeightedSum, columns: TableColumns
) -> tuple[list[list[Piece]], tuple[int, ...]]:
    """Return each term's pieces, open where they carry a trend, and the features that have one."""
    products = [list(term.pieces) for term in model.terms]
    features = columns.measured.inputs.features
    # Only an estimator's features are clipped, and have a reach at which a trend ends.
    clipped = {at for at, one in enumerate(features) if isinstance(one, Number) and one.reach}
    readers: dict[int, list[int]] = defaultdict(list)
    for at, term in enumerate(model.terms):
        if len(term.pieces) == 1 and not term.table and term.pieces[0].feature in clipped:
            readers[term.pieces[0].feature].append(at)
    trends = set()
    for column, terms in readers.items():
        ramps, weights = [products[at][0] for at in terms], model.weights[1:][terms]
        for side in -1, 1:
            for at in _carriers(ramps, weights, column, side, columns):
                products[terms[at]][0] = _opened(products[terms[at]][0], side < 0, side > 0)
                trends.add(column)
    # A ramp needs no instruction to hold it at an edge where its feature is clipped anyway.
    held = clipped - trends
    for term, pieces in zip(model.terms, products, strict=True):
        for at, piece in enumerate(pieces if term.table or len(pieces) > 1 else ()):
            if piece.is_ramp and piece.feature in held:
                low, high = columns.low[piece.feature], columns.high[piece.feature]
                pieces[at] = _opened(piece, piece.low <= low, piece.high >= high)
    return products, tuple(sorted(trends))


def _opened(piece: Piece, below: bool, above: bool) -> Piece:
    return piece._replace(
        open_below=bool(below or piece.open_below), open_above=bool(above or piece.open_above)
    )


def _carriers(
    pieces: list[Piece], weights: Floats, column: int, side: int, columns: TableColumns
) -> list[int]:
    """Return which of a column's lone pieces should go on past one end of it."""
    edge = columns.high[column] if side > 0 else columns.low[column]
    lows, highs, are_ramps = np.array([(p.low, p.high, p.shape == Shape.RISING) for p in pieces]).T
    reach_edge = (are_ramps > 0) & (highs >= edge if side > 0 else lows <= edge)
    if not reach_edge.any():
        return []
    distances = np.sort(np.abs(columns.typical_rows[:, column] - edge))
    quarter = (columns.high[column] - columns.low[column]) / 4
    # A long tail is no ground to go on from, and neither is a column of two values.
    has_ground = (
        distances[max(int(tuning.EDGE_ROWS * len(distances)), 1) % len(distances)] <= quarter
    )
    if not has_ground or np.count_nonzero(np.diff(distances)) + 1 < _FEWEST_VALUES:
        return []
    span = max(distances[int(tuning.TREND_ROWS * len(distances))], distances[distances > 0][0])
    widths = np.where(are_ramps, highs - lows, 1)

    def effect(x: float) -> Floats:
        steps = [(x > p.low, x < p.low, x == p.low)[(p.shape - Shape.ABOVE) % 3] for p in pieces]
        return np.where(are_ramps, ((x - lows) / widths).clip(0, 1), steps) @ weights

    usual = side * (effect(edge) - effect(edge - side * span)) / span
    for carriers in reach_edge & (widths >= span), reach_edge:
        slope = (carriers / widths) @ weights
        ratio = slope @ usual / (usual @ usual + 1e-300)
        if 1 / _AGREEMENT < ratio < _AGREEMENT:
            return np.flatnonzero(carriers).tolist()
    return []
