"""A model as a sum: a constant, and terms that each have a weight in every output."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._support.arrays import Floats, Singles
from ..._support.checks import check_memory, make_workers
from ...preparation.features import Calendar, Indicator, Lookup, Number
from ...program import Factor, Program
from ...program.building import factor_trees
from ...program.factor import with_constants
from ...program.formula import Constant, Operation, Tree, Unknown, Variable, apply, fold
from ...program.instructions import LARGEST, are_constants
from ...program.operators import COPY, IF
from ...program.pieces import Piece, Shape, clip_of, code_of, pieces_of
from ...program.printing import format_formula
from ..model import Model, quoted
from .axes import (
    Axes,
    Levels,
    Ramp,
    Topic,
    condition_text,
    number_text,
    on_axis,
    ramp_text,
    topic_of,
)
from .evidence import short
from .link import Link, extra_digits

#: A formula with more nodes than this is harder to read than its code.
_MOST_NODES = 40
#: But an evolved term, of at most so many instructions, may repeat its parts for longer.
_SHORT_CODE, _MOST_NODES_OF_SHORT_CODE = 12, 400
_SINGLE_DIGITS = 7


@dataclass(frozen=True, eq=False)
class Term:
    """A value that is computed for each row, and what one unit of it adds to each sum."""

    program: Program  # of one output, over the features that the model reads
    weights: Floats
    topics: tuple[Topic, ...]
    pieces: list[Piece] | None  # if it is plain
    origin: str  # its place in the model's program


class Terms:
    """The terms of a model.

    A factor with weights is one term, and a factor without is one for each output that it sets. A
    program whose sum goes through a function other than its link is one term for each output.

    Attributes
    ----------
    items : list of Term
        In the order of the program.
    bias : ndarray
        Where each sum starts.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.link, self.axes = model, Link.of(model), Axes(model)
        self.encoder, program = model._runner
        self._features = list(model.features.values())
        self.items: list[Term] = []
        self._roundings: dict[tuple[Term, int], Program] = {}
        self.bias = self.link.offsets()
        outputs = np.arange(program.outputs)
        if program.transform and self.link.kind != "log":
            for output in outputs.tolist():
                whole = replace(
                    program,
                    factors=[_for_output(factor, output) for factor in program.factors],
                    outputs=1,
                    bias=program.bias and (program.bias[output],),
                )
                self._add(whole, outputs == output, f"output {output}")
            return
        self.bias = self.bias + self.link.of_outputs(np.array(program.bias or 0.0 * outputs))
        for number, factor in enumerate(program.factors, 1):
            if factor.weights is not None:
                alone = Program([replace(factor, weights=(1,))], scaling=program.scaling)
                alone, scale, start = _as_ramp(alone) or (alone, 1.0, 0.0)
                self.bias = self.bias + start * self.link.of_outputs(np.array(factor.weights))
                self._add(alone, scale * np.array(factor.weights), f"factor {number}")
                continue
            for output in outputs.tolist():
                own = [_for_output(factor, output)]
                origin = f"r{output} of " * (program.outputs > 1) + f"factor {number}"
                alone = Program(own, fixed=program.fixed, scaling=program.scaling)
                self._add(alone, outputs == output, origin)

    def _add(self, program: Program, weights: NDArray[Any], origin: str) -> None:
        weights = np.nan_to_num(self.link.of_outputs(weights.astype(float)))
        is_plain = not (program.as_written or program.transform)
        pieces = pieces_of(program.factors[0]) if is_plain else None
        features = [piece.feature for piece in pieces] if pieces else program.features
        if not features:
            constant = program(np.zeros((1, max(len(self._features), 1))))[0, 0]
            self.bias = self.bias + float(constant) * weights
        elif weights.any():
            topics = tuple(sorted({topic_of(self._features[at]) for at in features}))
            pieces = None if program.scaling.keys() & features else pieces
            self.items.append(Term(program, weights, topics, pieces, origin))

    @cached_property
    def weights(self) -> Floats:
        """A row for each term, and a column for each sum."""
        return np.reshape([term.weights for term in self.items], (-1, len(self.bias)))

    def features(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Return what the terms read of some rows."""
        return self.encoder(matrix)

    def values(
        self, features: NDArray[Any], terms: list[Term] | None = None, n_jobs: int | None = 1
    ) -> Singles | Floats:
        """Return a row of values for each term, or for each of `terms`."""
        programs = [term.program for term in (self.items if terms is None else terms)]
        check_memory("the terms' values", 8 * len(programs) * len(features))
        if not programs or programs[0].as_written:
            values = [program(features, n_jobs) for program in programs]
            return np.reshape(values, (len(programs), len(features)))
        natives = tuple(program._native for program in programs)
        return _core.predict(natives, features, make_workers(n_jobs))[:, :, 0]

    @cached_property
    def typical_features(self) -> NDArray[Any]:
        """The features of made-up rows that span each column."""
        return self.features(self.model.typical_rows())

    @cached_property
    def texts(self) -> list[tuple[float, str]]:
        """For each term, a multiplier and a distinct text, whose product is its value."""
        texts, seen = [], Counter[str]()
        for term in self.items:
            scale, text = self._product(term.pieces) if term.pieces else (1, self.formula(term))
            seen[text := f"({text})" if text in ("baseline", "limits") else text] += 1
            texts.append((scale, text if seen[text] == 1 else f"{text}  # {seen[text]}"))
        return texts

    def _product(self, pieces: list[Piece]) -> tuple[float, str]:
        scale, texts = 1.0, []
        for piece in pieces:
            sign, part = self.axes.part(piece)
            if part.is_condition:
                texts.append(f"[{condition_text(part)}]")
                continue
            if isinstance(part, Levels):  # a table, or a ramp over the numbers of days or months
                axis = replace(part.axis, name=self._name(piece.feature), labels=())
                sign, part = on_axis(piece, axis)
            assert isinstance(part, Ramp)
            own, text = ramp_text(part)
            scale *= sign * own
            texts.append(text)
        return scale, " * ".join(texts)

    def _name(self, number: int) -> str:
        feature = self._features[number]
        column = self.model.inputs.columns[feature.column]
        match feature:
            case Lookup():
                return f"table{feature.part or ''}({quoted(column.name)})"
            case Indicator():
                return f"[{condition_text(self.axes.part(Piece(number, Shape.VALUE))[1])}]"
            case Number() if column.kind == "time":
                return f"seconds({quoted(column.name)})"
        assert isinstance(feature, Number | Calendar)
        return self.axes.axis(number).name

    def tables(self, terms: list[Term]) -> dict[str, Levels]:
        """Return the tables of categories that the text of those terms names."""
        read = sorted({number for term in terms for number in term.program.features})
        return {
            self._name(number): Levels.of(self.axes.axis(number), np.array(feature.table))
            for number in read
            if isinstance(feature := self._features[number], Lookup)
        }

    def formula(self, term: Term, digits: int | None = None) -> str:
        """Return a term's value over the user's columns, or its place in the program if it is long.

        With `digits`, constants are rounded as far as leaves that many digits of the value.
        """
        program = term.program
        if not is_formula(program):
            columns = dict.fromkeys(self.model.inputs.columns[at].name for at, _ in term.topics)
            names = list(map(quoted, columns))
            return f"{term.origin} ({', '.join(names[:6])}{', …' * (len(names) > 6)})"
        if digits and not program.as_written:
            if (term, digits) not in self._roundings:
                self._roundings[term, digits] = self._rounded(program, digits)
            program = self._roundings[term, digits]
        # A float32 constant is written as the shortest decimal that it is the nearest to.
        number = number_text if program.as_written else _single_text
        return format_formula(self._tree(program, digits or _SINGLE_DIGITS), number=number)

    def _rounded(self, program: Program, digits: int) -> Program:
        exact = program(self.typical_features).astype(float)
        for kept in range(digits, _SINGLE_DIGITS + 1):
            factors = [_rounded_factor(factor, kept) for factor in program.factors]
            near = replace(program, factors=factors)
            if np.abs(near(self.typical_features) - exact).max() <= np.ptp(exact) / 10**digits:
                return near
        return program

    def _tree(self, program: Program, digits: int) -> Tree:
        def in_user_terms(node: Tree, operands: list[Tree]) -> Tree:
            if isinstance(node, Variable):
                return self._leaf(node.index, program.scaling.get(node.index, (0, 1)), digits)
            if not isinstance(node, Operation):
                return node
            if program.as_written:
                return Operation(node.spelling, tuple(operands))
            return _unguarded(node.spelling, operands)

        total: Tree | None = Constant(program.bias[0]) if program.bias else None
        for factor in program.factors:
            tree = fold(factor_trees(factor)[0], in_user_terms)
            if factor.clip:
                tree = Unknown("clip", (tree, *map(Constant, factor.clip)))
            if factor.weights not in (None, (1,)):
                tree = Operation("*", (Constant(factor.weights[0]), tree))
            total = tree if total is None else Operation("+", (total, tree))
        assert total is not None
        return _unguarded(program.transform, [total]) if program.transform else total

    def _leaf(self, number: int, scaling: tuple[float, float], digits: int) -> Tree:
        tree: Tree = Unknown(self._name(number))
        feature = self._features[number]
        shift, unit = (feature.shift, feature.unit) if isinstance(feature, Number) else (0, 1)
        shift, unit = short(shift, digits + 2 + extra_digits(shift, unit)), short(unit, digits + 2)
        for spelling, amount in zip("-/-*", (shift, unit, *scaling), strict=True):
            if amount != (spelling != "-"):
                tree = Operation(spelling, (tree, Constant(amount)))
        return tree


def is_formula(program: Program) -> bool:
    """Return whether a program of one output reads well as a formula."""
    if any(IF.opcode in factor.code[:, 0] for factor in program.factors):
        return False
    trees = (factor_trees(factor)[0] for factor in program.factors)
    nodes = sum(fold(tree, lambda _, counts: 1 + sum(counts)) for tree in trees)
    is_short = sum(len(factor.code) for factor in program.factors) <= _SHORT_CODE
    return program.as_written or nodes <= (_MOST_NODES_OF_SHORT_CODE if is_short else _MOST_NODES)


def _as_ramp(program: Program) -> tuple[Program, float, float] | None:
    """Return a clipped line as a plain ramp, with the scale and the start that make them equal."""
    (factor,) = program.factors
    if program.as_written or not factor.clip or factor.code[:, 0].tolist() != [COPY.opcode]:
        return None
    for feature in program.features:
        shift, scale = program.scaling.get(feature, (0, 1))
        low, high = (float(f"{end / (scale or 1) + shift:.7g}") for end in factor.clip)
        if scale > 0 and -LARGEST / 2 < low < high < LARGEST / 2:
            ramp = (Piece(feature, Shape.RISING, low, high),)
            return Program([Factor(code_of(ramp), (1,), clip_of(ramp))]), scale, factor.clip[0]
    return None


def _single_text(value: float) -> str:
    is_single = abs(value) <= LARGEST and float(np.float32(value)) == value
    return number_text(float(str(np.float32(value))) if is_single else value)


def _rounded_factor(factor: Factor, digits: int) -> Factor:
    def rounded(values: Any) -> Any:
        near = [float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()]
        return np.reshape(near, np.shape(values)).clip(-LARGEST, LARGEST)

    constants = np.where(are_constants(factor.code), factor.code[:, 2:], 0).view(np.float32)
    code = with_constants(factor.code, rounded(constants))
    return replace(factor, code=code, clip=factor.clip and tuple(rounded(factor.clip)))


def _unguarded(spelling: str, operands: list[Tree]) -> Tree:
    """Return an operation of a float32 program, in operators that mean what they usually do."""
    first, last = operands[0], operands[-1]
    if spelling in ("sqrt", "log", "log10"):
        return apply(spelling, apply("abs", first))
    if spelling in ("asin", "acos"):
        return apply(spelling, Unknown("clip", (first, Constant(-1.0), Constant(1.0))))
    if spelling == "aq":
        below = apply("sqrt", apply("+", 1, apply("square", last)))
        below = (
            Constant(short(below.value, _SINGLE_DIGITS)) if isinstance(below, Constant) else below
        )
        return Operation("/", (first, below))
    if spelling == "pow" and not (isinstance(last, Constant) and not math.fmod(last.value, 1)):
        return Operation(spelling, (apply("abs", first), last))
    return Operation("/" if spelling == "div1" else spelling, tuple(operands))


def _for_output(factor: Factor, output: int) -> Factor:
    """Return the factor, as far as it adds to one output, for a program that has only that one."""
    if factor.weights is not None:
        return replace(factor, weights=(factor.weights[output],))
    if output:
        copy = [[COPY.opcode, 0, _core.REGISTER_TAG + output, 0]]
        constants = None if factor.constants is None else np.r_[factor.constants, [[0, 0]]]
        factor = replace(factor, code=np.r_[factor.code, copy], constants=constants)
    return factor.live(1)
