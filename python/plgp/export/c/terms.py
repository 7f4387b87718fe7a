"""Adds up a program's factors in C, into an array ``total``: line by line, or from tables."""

from collections.abc import Iterator
from functools import reduce
from operator import and_, or_

from ...program import Factor
from ...program.instructions import Instruction
from .. import statements
from .evolved import FEWEST_INSTRUCTIONS, REGISTERS, evolved_loop, suits_tables
from .features import Features
from .pieces import STAGES, Staged
from .ranges import Pieces
from .source import Source, Table, block

#: From so many stages and weights on, tables and a loop are smaller than a line for each term.
_FEWEST_IN_TABLES = 16
#: Marks the last piece of a term.
_LAST = 64
_MOST_SHARED_KNOTS = 256


def uses_tables(source: Source, terms: Pieces) -> bool:
    """Return whether the terms are better read from tables."""
    weights = [factor.weights for factor in source.program.factors]
    if source.program.as_written or None in weights:
        return False
    stages = sum(len(piece.stages) for pieces in terms for piece in pieces or ())
    size = stages + sum(sum(map(bool, row or ())) for row in weights)
    return size >= _FEWEST_IN_TABLES or bool(_looped(source, terms))


def line_by_line(source: Source, features: Features, terms: Pieces) -> Iterator[str]:
    """Yield the code that sets ``total``."""
    program = source.program
    if program.bias:
        yield from (f"total[{k}] = {source.constant(bias)};" for k, bias in enumerate(program.bias))
    else:
        yield f"for (unsigned long k = 0; k < {program.outputs}; ++k) total[k] = 0;"
    for factor, pieces in zip(program.factors, terms, strict=True):
        if pieces:
            product = " * ".join(piece.expression(features.name(piece.feature)) for piece in pieces)
            lines, factor = [f"const float r0 = {product};"], Factor(factor.code, factor.weights)
        else:
            lines = list(_instructions(factor, source, features))
        closing = statements.closing_lines(factor, program, source.constant, "(int32_t)lrintf({})")
        if lines := [*lines, *(f"{line};" for line in closing)]:
            yield block("", lines)


def _instructions(factor: Factor, source: Source, features: Features) -> Iterator[str]:
    def expression(instruction: Instruction) -> str:
        return statements.expression(instruction, source.constant, source.is_plain, features.name)

    if registers := statements.registers(factor, source.program.outputs):
        yield f"{source.work} {', '.join(f'r{register} = 0' for register in registers)};"
    for conditions, instruction in statements.assignments(factor):
        guard = f"if ({' && '.join(map(expression, conditions))}) " if conditions else ""
        yield f"{guard}r{instruction.target} = {expression(instruction)};"


def scratch_size(source: Source, terms: Pieces) -> int:
    """Return how many more places in ``f`` `from_tables` needs."""
    return terms.count(None) + REGISTERS * bool(_looped(source, terms))


def _looped(source: Source, terms: Pieces) -> list[int]:
    factors = source.program.factors
    suited = [at for at, pieces in enumerate(terms) if not pieces and suits_tables(factors[at])]
    return suited if sum(len(factors[at].code) for at in suited) >= FEWEST_INSTRUCTIONS else []


def from_tables(source: Source, features: Features, terms: Pieces) -> Iterator[str]:
    """Yield the code that sets ``total``. A term that is not plain becomes one more feature."""
    factors, looped = source.program.factors, _looped(source, terms)
    others = sorted({at for at, pieces in enumerate(terms) if not pieces} - set(looped))
    first = len(features.places) + REGISTERS * bool(looped)
    places = {at: place for place, at in enumerate([*looped, *others], first)}
    if looped:
        yield evolved_loop(source, features, [factors[at] for at in looped], first)
    for at in others:
        bounds = ", ".join(map(source.constant, factors[at].clip or ()))
        result = f"f[{places[at]}] = {f'clamp(r0, {bounds})' if bounds else 'r0'};"
        yield block("", [*_instructions(factors[at], source, features), result])
    placed = [
        [piece._replace(feature=features.places[piece.feature]) for piece in pieces]
        if pieces
        else [Staged(places[at])]
        for at, pieces in enumerate(terms)
    ]
    yield _Tables(source, placed).code()


class _Tables:
    """Two tables that are read from start to end: one of small integers, and one of floats.

    A piece is its stages, its feature and its knots. After the last piece of a term come its
    weights other than 0, and a bit for each output that tells whether it has one.
    """

    def __init__(self, source: Source, terms: list[list[Staged]]) -> None:
        self.source, self.terms = source, terms
        program = source.program
        self.pieces = [piece for term in terms for piece in term]
        knots = [knot for piece in self.pieces for knot in piece.knots]
        self.shared = {knot: at for at, knot in enumerate(dict.fromkeys(knots))}
        # A shared knot takes a byte where it is used, and four once.
        if len(self.shared) > _MOST_SHARED_KNOTS or 4 * len(self.shared) >= 3 * len(knots):
            self.shared = {}
        rows = [[(k, w) for k, w in enumerate(f.weights or ()) if w] for f in program.factors]
        outputs = {k for row in rows for k, _ in row}
        self.only_output = outputs.pop() if len(outputs) == 1 else None
        steps: list[int] = []
        numbers = list(program.bias or [0.0] * program.outputs)
        for term, row in zip(terms, rows, strict=True):
            for at, piece in enumerate(term, 1):
                steps += [int(piece.stages) + _LAST * (at == len(term)), piece.feature]
                steps += [self.shared[knot] for knot in piece.knots if self.shared]
                numbers += [] if self.shared else piece.knots
            if self.only_output is None:
                steps += sum(1 << k for k, _ in row).to_bytes((program.outputs + 7) // 8, "little")
            numbers += [weight for _, weight in row]
        self.length = len(steps)
        self.steps = source.table("steps", steps)
        self.numbers = source.table("numbers", numbers, "float")
        self.knots: Table | None = None
        if self.shared:
            self.knots = source.table("knots", list(self.shared), "float")

    def code(self) -> str:
        """Return the block that reads the tables."""
        next_step, next_number = self.steps.read("*step++"), self.numbers.read("*number++")
        knot = self.knots.read(f"knots[{next_step}]") if self.knots else next_number
        lines = [f"const unsigned stages = {next_step};", f"float value = f[{next_step}];"]
        outputs = self.source.program.outputs
        always = reduce(and_, (piece.stages for piece in self.pieces))
        for stage in reduce(or_, (piece.stages for piece in self.pieces)):
            test = "" if stage in always else f"if (stages & {int(stage)}) "
            lines.append(f"{test}value = {STAGES[stage].format('value', knot)};")
        lines += [
            "product *= value;",
            f"if (!(stages & {_LAST})) continue; /* another piece follows */",
        ]
        if self.only_output is None:
            add = [
                f"if (k % 8 == 0) weighted = {next_step};",
                f"if (weighted & 1) total[k] += {next_number} * product;",
            ]
            each = f"for (unsigned k = 0, weighted = 0; k < {outputs}; ++k, weighted >>= 1)"
            lines.append(block(each, add))
        else:
            lines.append(f"total[{self.only_output}] += {next_number} * product;")
        return block(
            "",
            [
                f"const {self.steps.kind} *step = steps;",
                f"const {self.numbers.kind} *number = numbers;",
                "float product = 1;",
                f"for (unsigned k = 0; k < {outputs}; ++k) total[k] = {next_number};",
                block(f"while (step != steps + {self.length})", [*lines, "product = 1;"]),
            ],
        )
