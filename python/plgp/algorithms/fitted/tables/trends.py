"""Decides which slopes of a table model go on past the training data."""

from collections import defaultdict

import numpy as np

from ...._support.arrays import Floats
from ....program.pieces import Piece, Shape
from .. import tuning
from .columns import TableColumns
from .terms import WeightedSum

#: A slope at the edge is a trend if it is within this factor of the mean slope over the outer rows.
_AGREEMENT = 1.6
_FEWEST_VALUES = 3


def with_trends(model: WeightedSum, columns: TableColumns) -> list[list[Piece]]:
    """Return each term's pieces, with the ramps that carry a trend open at the data's edge."""
    products = [list(term.pieces) for term in model.terms]
    readers: dict[int, list[int]] = defaultdict(list)
    for at, term in enumerate(model.terms):
        if len(term.pieces) == 1 and not term.table:
            readers[term.pieces[0].feature].append(at)
    for column, terms in readers.items():
        # Only an estimator's features have a reach, at which a trend ends.
        if not (columns.is_number[column] and columns.measured.inputs.features[column].reach):
            continue
        ramps, weights = [products[at][0] for at in terms], model.weights[1:][terms]
        for end, side in ("open_below", -1), ("open_above", 1):
            for at in _carriers(ramps, weights, column, side, columns):
                products[terms[at]][0] = products[terms[at]][0]._replace(**{end: True})
    return products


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
