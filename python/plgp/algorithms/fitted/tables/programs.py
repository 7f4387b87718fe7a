"""Writes table models as programs in the user's own units, and reads programs back as terms."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...._core import FEATURE_TAG, REGISTER_TAG
from ...._support.arrays import Code, Floats
from ....preparation.features import Feature, Indicator, Lookup, Number
from ....program import Factor, Program
from ....program.instructions import LARGEST, arities
from ....program.operators import SPELLED
from ....program.pieces import Piece, Shape, clip_of, code_of, pieces_of
from .. import tuning
from .columns import TableColumns
from .terms import Evolved, LevelTable, Term, WeightedSum

#: A product or a weight past this size, or under its inverse, may leave float32 in another unit.
_SAFE_SIZE = 1e30
_TABLE_DECIMALS = 5


class ProgramWriter:
    """Writes programs that share their features.

    Attributes
    ----------
    features : dict
        Those that the programs read after the problem's own, such as the indicators and tables of
        categories, and the number of each.
    """

    def __init__(self, columns: TableColumns, units: Floats, link: str, classes: int) -> None:
        self.columns, self.units, self.link, self.classes = columns, units, link, classes
        self.features: dict[Feature, int] = {}
        self._lookups: dict[LevelTable, int] = {}
        self._parts: Counter[int] = Counter()

    def write(
        self,
        model: WeightedSum,
        products: Sequence[Sequence[Piece]] = (),
        trends: Sequence[int] = (),
    ) -> Program:
        """Return a model's program. The other arguments are what `with_trends` gives."""
        weights = model.weights.copy()
        if self.link == "log":
            weights[0] += np.log(self.units)
        elif not self.classes:
            weights *= self.units
        parts: list[tuple[Code, tuple[float, float] | None]] = []
        for at, term in enumerate(model.terms):
            own = weights[at + 1]
            if evolved := term.evolved:
                own /= evolved.high - evolved.low
                weights[0] -= own * evolved.low
                parts.append((self._held(evolved.code, trends), (evolved.low, evolved.high)))
                continue
            pieces = [self._written(piece) for piece in (products[at] if products else term.pieces)]
            pieces += [self._lookup(term.table)] if term.table else []
            width = math.prod(piece.high - piece.low for piece in pieces if piece.is_ramp)
            sizes = width, np.abs(own).max() / width
            is_safe = len(pieces) == 1 or all(1 / _SAFE_SIZE < one < _SAFE_SIZE for one in sizes)
            own /= width if is_safe else 1
            parts.append((code_of(tuple(pieces), not is_safe), clip_of(pieces)))
        if self.classes == 2:
            weights = np.c_[np.zeros(len(weights)), weights]
        elif self.classes:  # softmax ignores a common shift, so one weight of each term can be 0
            weights -= weights[np.arange(len(weights)), np.abs(weights).argmin(axis=1), None]
        bias, *rows = weights.clip(-LARGEST, LARGEST).tolist()
        factors = [Factor(code, own, clip) for (code, clip), own in zip(parts, rows, strict=True)]
        return Program(
            factors or [Factor(np.empty((0, 4), np.uint32))],
            len(bias),
            bias=bias if any(bias) else None,
            transform="exp" if self.link == "log" else None,
        )

    def outputs(self, predictions: Floats) -> Floats:
        """Return the solver's predictions (rows × outputs) as a program would give them."""
        if self.classes == 2:
            return np.c_[np.zeros(len(predictions)), predictions]
        return predictions * self.units

    def _held(self, code: Code, trends: Sequence[int]) -> Code:
        """Return code that reads each feature with a trend from a copy that stops at the data."""
        code = code.copy()
        for index in trends:
            feature, places = (
                self.columns.measured.inputs.features[index],
                code[:, 2:] == FEATURE_TAG + index,
            )
            if isinstance(feature, Number) and places.any():
                code[:, 2:][places] = FEATURE_TAG + self._number(replace(feature, reach=0.0))
        return code

    def _written(self, piece: Piece) -> Piece:
        levels = self.columns.levels[piece.feature]
        if not levels:
            return piece
        code = int(piece.low) if piece.low < levels - 2 else None
        index = self._number(Indicator(int(self.columns.sources[piece.feature]), code))
        return (
            Piece(index, Shape.VALUE)
            if piece.shape == Shape.EQUAL
            else Piece(index, Shape.BELOW, 0.5)
        )

    def _lookup(self, table: LevelTable) -> Piece:
        if table not in self._lookups:
            column = int(self.columns.sources[table.column])
            values = tuple(table.values.astype(float).round(_TABLE_DECIMALS).tolist())
            self._lookups[table] = self._number(Lookup(column, self._parts[column], values))
            self._parts[column] += 1
        return Piece(self._lookups[table], Shape.VALUE)

    def _number(self, feature: Feature) -> int:
        return self.features.setdefault(feature, self.columns.problem.features + len(self.features))


def terms_of(program: Program, columns: TableColumns) -> list[Term]:
    """Return a program's factors as terms to start from, as far as the constraints allow."""
    terms = []
    for factor in program.live().factors:
        pieces = None if program.scaling else pieces_of(factor)
        term = _plain_term(pieces, columns) if pieces else None
        terms.append(term or _any_term(factor, program, columns))
    return [term for term in terms if term]


def _plain_term(written: Sequence[Piece], columns: TableColumns) -> Term | None:
    pieces, tables = [], []
    for piece in written:
        feature, line = columns.measured.inputs.features[piece.feature], columns.line(piece.feature)
        if feature.column in columns.coded:
            column = columns.problem.features + columns.coded.index(feature.column)
            if isinstance(feature, Lookup) and piece.shape == Shape.VALUE:
                values = np.array(feature.table) / (np.abs(feature.table).max() or 1)
                tables.append(LevelTable(column, values.astype(np.float32)))
            elif isinstance(feature, Indicator) and piece.shape in (Shape.VALUE, Shape.BELOW):
                level = columns.levels[column] - 1 if feature.code is None else feature.code
                shape = Shape.EQUAL if piece.shape == Shape.VALUE else Shape.UNEQUAL
                pieces.append(Piece(column, shape, float(level)))
            else:
                return None
        elif piece.is_ramp or piece.shape == Shape.VALUE:
            is_whole = piece.shape == Shape.VALUE
            low = line.low if piece.open_below or is_whole else piece.low
            high = line.high if piece.open_above or is_whole else piece.high
            if not 1e-37 < high - low < 3e38:
                return None
            pieces.append(Piece(piece.feature, line.shape if is_whole else piece.shape, low, high))
        else:
            pieces.append(piece)
    if len(tables) > 1 or len(written) > tuning.MOST_PIECES:
        return None
    return columns.term(pieces, next(iter(tables), None), tuning.INITIAL_COST)


def _any_term(factor: Factor, program: Program, columns: TableColumns) -> Term | None:
    code = _unscaled(factor.code, program)
    alone = Program([Factor(code, (1,), factor.clip)])
    if not alone.features or columns.directions[list(alone.features)].any():
        return None
    values = alone(columns.typical_rows)
    low, high = factor.clip or (float(values.min()), float(values.max()))
    if not (1e-37 < high - low < 3e38 and np.ptp(values) > 1e-4 * (high - low)):
        return None
    return Term(evolved=Evolved(code, low, high), cost=tuning.INITIAL_COST, size=len(code))


def _unscaled(code: Code, program: Program) -> Code:
    """Return the code with the program's standardising of features written into it."""
    code, register, lines = code.copy(), int(code[:, 1].max(initial=0)) + 1, []
    words = code[:, 2:]
    is_read = np.arange(2) < arities(code)[:, None]
    registers = words[is_read & (words & FEATURE_TAG == REGISTER_TAG)]
    register = max(register, int(registers.max(initial=REGISTER_TAG)) - REGISTER_TAG + 1)
    for feature, numbers in program.scaling.items():
        if (places := is_read & (words == FEATURE_TAG + feature)).any():
            shift, scale = np.array(numbers, np.float32).view(np.uint32).tolist()
            lines.append([SPELLED["-"].opcode, register, FEATURE_TAG + feature, shift])
            lines.append([SPELLED["*"].opcode, register, REGISTER_TAG + register, scale])
            words[places] = REGISTER_TAG + register
            register += 1
    return np.concatenate([np.array(lines, np.uint32).reshape(-1, 4), code])
