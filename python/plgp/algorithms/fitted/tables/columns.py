"""The columns that a table search reads: a problem's features, and then its categories' codes."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property

import numpy as np

from ...._core.tables import Columns
from ...._support.arrays import Floats, Indices, Singles
from ....preparation.features import Calendar, Number, table_rows
from ....preparation.measured import Measured
from ....problem import Classification, Problem
from ....program.pieces import Piece, Shape, lines_of
from .. import tuning
from ..solver.losses import Array
from ..solver.rows import BLOCK_ROWS, Block
from .terms import LevelTable, Term, reversed_piece

#: No ramp is wider than float32 can hold.
_FARTHEST = 1.5e38
_SLOPES = {Shape.RISING: 1, Shape.ABOVE: 1, Shape.FALLING: -1, Shape.BELOW: -1}
_CATEGORY = Piece(0, Shape.VALUE)
#: A piece that is written with the same instructions, by shape, whether it is of a category, and
#: whether it starts away from 0.
_OUTLINES = {
    (shape, is_coded, is_offset): (
        (_CATEGORY if shape == Shape.EQUAL else Piece(0, Shape.BELOW))
        if is_coded
        else Piece(0, shape, float(is_offset), 2.0)
    )
    for shape in Shape
    for is_coded in (False, True)
    for is_offset in (False, True)
}
_SCALING_ROWS, _FEW_ROWS = 2048, 128
#: Columns whose spreads are within this factor share a scale, so their sum takes one instruction.
_SCALE_STEP = 4.0


class TableColumns:
    """What the search knows of each column, and which terms it may make of them.

    Attributes
    ----------
    sources : ndarray of int
        The column of the user's table that each comes from.
    levels : ndarray of int
        For a column of codes, its categories and two more: for unseen and for missing values.
    low, high : ndarray
        The range of each.
    directions : ndarray
        1 or -1 if the model must rise or fall with it.
    searched : ndarray of int
        Those that new terms may read.
    """

    def __init__(
        self,
        problem: Problem,
        measured: Measured,
        monotonic: Floats,
        operators: Collection[str] | None,
    ) -> None:
        self.problem, self.measured, self.operators = problem, measured, operators
        self.has_many_classes = isinstance(problem, Classification) and problem.outputs > 2
        #: What a line, a hinge, a ramp, a step and a level each multiply the penalty by.
        self.costs = (
            tuning.CLASS_LINE_COST if self.has_many_classes else tuning.LINE_COST,
            *(tuning.HINGE_COST, tuning.RAMP_COST, tuning.STEP_COST, tuning.LEVEL_COST),
        )
        table, features = measured.inputs.columns, measured.inputs.features
        self.coded = [index for index, column in enumerate(table) if column.categories]
        self.sources = np.array([feature.column for feature in features] + self.coded)
        counts = [len(table[index].categories) + 2 for index in self.coded]
        self.levels = np.array([0] * len(features) + counts)
        ends = problem.X.min(axis=0), problem.X.max(axis=0)
        self.low, self.high = (
            np.r_[end.clip(-_FARTHEST, _FARTHEST), np.zeros(len(counts))] for end in ends
        )
        self.is_number = np.zeros(len(self.sources), bool)
        self.is_number[: len(features)] = [isinstance(feature, Number) for feature in features]
        self.directions = np.where(self.is_number, monotonic[self.sources], 0)
        is_usable = self.high - self.low > 1e-37
        for index, feature in enumerate(features):
            is_cycle = isinstance(feature, Calendar) and monotonic[feature.column]
            is_copy = isinstance(feature, Number) and index != feature.column
            is_usable[index] &= not (
                is_cycle or is_copy or table[feature.column].kind == "category"
            )
        self.searched = np.flatnonzero(is_usable | (self.levels > 0))

    def __len__(self) -> int:
        return len(self.sources)

    def blocks(
        self, problem: Problem, rows: Indices, y: Array, weights: Array | None
    ) -> list[Block]:
        """Return some rows of the problem, or of its validation rows. `y` is outputs × all rows."""
        blocks = []
        for part in np.array_split(rows, -(-len(rows) // BLOCK_ROWS)):
            own = None if weights is None else weights[part].astype(np.float32)
            blocks.append(
                Block(Columns(self._values(problem, part).T), np.ascontiguousarray(y[:, part]), own)
            )
        return blocks

    def _values(self, problem: Problem, rows: Indices) -> Singles:
        values = problem.X.T[:, rows]
        if not self.coded:
            return values
        matrix, counts = self.measured.matrix, self.levels[problem.features :] - 2
        codes = map(table_rows, (matrix[rows, index] for index in self.coded), counts)
        return np.concatenate([values, list(codes)], dtype=np.float32)

    @cached_property
    def few_rows(self) -> Singles:
        """Every column of a few evenly spaced rows: columns × rows."""
        rows = self.problem.rows
        return self._values(self.problem, np.arange(0, rows, rows // _FEW_ROWS + 1))

    @cached_property
    def description(self) -> Floats:
        """A row for each column, as the histograms take it."""
        return np.c_[np.arange(len(self)), self.levels, self.low, self.high, self.directions]

    @cached_property
    def typical_rows(self) -> Array:
        """The features of evenly spaced rows."""
        return self.problem.X[:: self.problem.rows // _SCALING_ROWS + 1].astype(float)

    @cached_property
    def variances(self) -> Floats:
        """Of each feature."""
        return self.typical_rows.var(axis=0)

    @cached_property
    def scalings(self) -> list[tuple[int, float, float]]:
        """The columns that evolved terms may read, each with the shift and scale to breed in."""
        table = self.measured.inputs.columns
        free = [
            index
            for index in self.searched.tolist()
            if not (self.levels[index] or self.directions[index])
            and not (self.is_number[index] and table[self.sources[index]].kind == "time")
        ]
        if not free or not {"+", "*"} <= set(self.operators or "+*"):
            return [(index, 0, 1) for index in free]
        values = self.typical_rows[:, free]
        # Outliers must not squeeze the other values together, unless only they vary.
        calm = values.clip(*np.quantile(values, [0.01, 0.99], axis=0, method="nearest"))
        spreads = calm.std(axis=0)
        spreads = np.where(spreads > 1e-37, spreads, (self.high - self.low)[free] / 2)
        common = np.median(spreads)
        spreads = common * _SCALE_STEP ** np.round(np.log(spreads / common) / np.log(_SCALE_STEP))
        return list(zip(free, calm.mean(axis=0).tolist(), (1 / spreads).tolist(), strict=True))

    def line(self, column: int) -> Piece:
        """Return the ramp over the whole of a column."""
        low, high = float(self.low[column]), float(self.high[column])
        return Piece(column, Shape.RISING, low, high)

    def plainest(self, column: int) -> Piece:
        """Return a column's line, or its step if it is a yes or a no."""
        line = self.line(column)
        if line.high - line.low == 1 and not ((self.typical_rows[:, column] - line.low) % 1).any():
            return Piece(column, Shape.ABOVE, line.low + 0.5)
        return line

    @cached_property
    def _facts(self) -> list[tuple[int, float, float, int]]:
        """Each column's levels, range and direction, as Python's numbers, which are quicker."""
        parts = self.levels, self.low, self.high, self.directions.astype(int)
        return list(zip(*(part.tolist() for part in parts), strict=True))

    def term(
        self, pieces: Sequence[Piece], table: LevelTable | None = None, discount: float = 1
    ) -> Term | None:
        """Return the product, unless a constraint forbids it. `discount` multiplies its cost."""
        if len(pieces) == 1 and not table and pieces[0].shape in (Shape.FALLING, Shape.UNEQUAL):
            pieces = [reversed_piece(pieces[0])]  # the bias makes up for that
        count, cost, signs = len(pieces) + bool(table), tuning.TABLE_COST if table else 0, set()
        written = [_CATEGORY] if table else []
        for piece in pieces:
            levels, low, high, direction = self._facts[piece.feature]
            if levels and piece.low == levels - 2:
                return None  # the level of rare categories has no indicator
            if direction:
                signs.add(_SLOPES.get(piece.shape, 0) * direction)
            cost = max(cost, self.costs[_kind(piece, low, high)])
            written.append(_OUTLINES[piece.shape, bool(levels), bool(piece.low)])
        if len(signs) > 1 or 0 in signs or (signs and table):
            return None
        size, spellings = _outline(tuple(written))
        if self.operators and not spellings <= {"copy", *self.operators}:
            return None
        if count > 1:
            cost = max(cost, tuning.LEAST_PRODUCT_COST) * tuning.PIECE_COST ** (count - 1)
        cost *= discount
        return Term(tuple(sorted(pieces)), table, None, cost, sum(signs), size)


def _kind(piece: Piece, low: float, high: float) -> int:
    """Return the position among the costs of a piece of a column with that range."""
    if piece.shape <= Shape.FALLING:
        return 2 - (piece.low <= low) - (piece.high >= high)
    if piece.shape >= Shape.EQUAL:
        return 4
    is_yes_or_no = high - low == 1 and piece.low - low == 0.5
    return 0 if is_yes_or_no else 3


@cache
def _outline(pieces: tuple[Piece, ...]) -> tuple[int, frozenset[str]]:
    """Return how many instructions a product has, and their operators."""
    lines = lines_of(pieces)
    return len(lines), frozenset(line[0] for _, line in lines)
