"""Decides which slopes of a table model go on past the training data."""

from collections import defaultdict

import numpy as np

from ...._core import FEATURE_TAG
from ...._core.tables import Columns
from ...._support.arrays import Floats
from ....preparation.features import Number
from ....program.pieces import Piece, Shape
from .. import tuning
from .columns import TableColumns
from .terms import WeightedSum, basis_of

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
        evolved = [] if term.evolved is None else term.evolved.code[:, 2:].ravel().tolist()
        for column in {p.feature for p in term.pieces} | {word - FEATURE_TAG for word in evolved}:
            readers[column].append(at)
    trends = set()
    for column in sorted(clipped & readers.keys()):
        for side in -1, 1:
            for at in _carriers(model, readers[column], column, side, columns):
                products[at][0] = _opened(products[at][0], side < 0, side > 0)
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
    model: WeightedSum, readers: list[int], column: int, side: int, columns: TableColumns
) -> list[int]:
    """Return which of the terms that read a column should go on past one end of it."""
    edge = columns.high[column] if side > 0 else columns.low[column]
    widths = {}  # of the lone ramps that reach the edge
    for at in readers:
        match model.terms[at].pieces:
            case [ramp] if ramp.shape == Shape.RISING and not model.terms[at].table:
                if ramp.high >= edge if side > 0 else ramp.low <= edge:
                    widths[at] = ramp.high - ramp.low
    span = _supported_span(columns, column, edge) if widths else 0
    if not span:
        return []
    wide = [at for at, width in widths.items() if width >= span]
    if wide == readers:
        return wide
    outer, inner = (_effect(model, readers, column, x, columns) for x in (edge, edge - side * span))
    usual = side * (outer - inner) / span
    for carriers in wide, list(widths):
        slope = sum((model.weights[at + 1] / widths[at] for at in carriers), 0 * usual)
        if 1 / _AGREEMENT < slope @ usual / (usual @ usual + 1e-300) < _AGREEMENT:
            return carriers
    return []


def _supported_span(columns: TableColumns, column: int, edge: float) -> float:
    """Return how far a column's outer rows lie from its edge, or 0 if they can bear no trend."""
    distances = np.sort(np.abs(columns.typical_rows[:, column] - edge))
    if np.count_nonzero(np.diff(distances)) + 1 < _FEWEST_VALUES:
        return 0.0
    nearest = distances[max(int(tuning.EDGE_ROWS * len(distances)), 1)]
    if nearest > (columns.high[column] - columns.low[column]) / 4:  # a long tail
        return 0.0
    return float(
        max(distances[int(tuning.TREND_ROWS * len(distances))], distances[distances > 0][0])
    )


def _effect(
    model: WeightedSum, readers: list[int], column: int, value: float, columns: TableColumns
) -> Floats:
    """Return what some terms add on average where a column has that value."""
    values = columns.few_rows.copy()
    values[column] = value
    terms = basis_of([model.terms[at] for at in readers]).evaluate(Columns(values.T), None)[0]
    return terms[1:].mean(axis=1, dtype=float) @ model.weights[1:][readers]
