"""Terms: the code of factors that have one result, in r0, and no dead code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .... import _core
from ...._support.arrays import Code, Floats, Indices
from ....program import Factor, Program
from ....program.instructions import LARGEST
from ....program.operators import COPY, SPELLED

Term = Code

_R0 = _core.REGISTER_TAG
_BINARY = np.array([operator.arity == 2 for operator in SPELLED.values()])
_ONE = int(np.float32(1).view(np.uint32))


class TooLargeError(Exception):
    """A term would outgrow what the native search can hold."""


def feature(index: int) -> Term:
    """Return the term that is one feature."""
    return np.array([[COPY.opcode, 0, _core.FEATURE_TAG + index, 0]], np.uint32)


def number(value: float) -> Term:
    """Return a constant term."""
    word = np.float32(np.clip(value, -LARGEST, LARGEST)).view(np.uint32)
    return np.array([[COPY.opcode, 0, word, 0]], np.uint32)


def tidy(code: Code) -> Term:
    """Return what code leaves in r0 as a term, without multiplications by 1 or additions of 0."""
    code = code.copy()
    for spelling, neutral, commutes in ("*", _ONE, 1), ("/", _ONE, 0), ("+", 0, 1), ("-", 0, 0):
        matches = code[:, 0] == SPELLED[spelling].opcode
        swapped = matches & (code[:, 2] == neutral) & bool(commutes)
        code[swapped, 2:] = code[swapped, :1:-1]
        code[matches & (code[:, 3] == neutral), 0] = COPY.opcode
    if (term := _core.fitted.tidy(code)) is None:
        raise TooLargeError
    return term


def apply(spelling: str, first: Term, second: Term | None = None) -> Term:
    """Return an operator applied to one term or two."""
    last = np.array([[SPELLED[spelling].opcode, 0, _R0, _R0 + 1]], np.uint32)
    if second is None:
        return tidy(np.concatenate([first, last]))
    moved = second.copy()
    moved[:, 1] += 1
    moved[:, 2:] += (moved[:, 2:] & _core.FEATURE_TAG) == _R0
    return tidy(np.concatenate([first, moved, last]))


def argument(term: Term, spelling: str) -> Term | None:
    """Return what a unary operator is applied to, if it is the term's last."""
    if term[-1, 0] != SPELLED[spelling].opcode:
        return None
    inner = term.copy()
    inner[-1, 0] = COPY.opcode
    return tidy(inner)


def distinct(terms: Iterable[Term]) -> list[Term]:
    """Return the terms in order, without repeats."""
    return list({term.tobytes(): term for term in terms}.values())


class Constants:
    """The constants of a list of terms, as one vector.

    Attributes
    ----------
    values : ndarray
        In order of term.
    owners : ndarray
        The term that holds each.
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        self._code = np.concatenate([np.empty((0, 4), np.uint32), *terms])
        self._starts = np.cumsum([0, *map(len, terms)])
        is_constant = (self._code[:, 2:] & _R0) != _R0
        is_constant[:, 1] &= _BINARY[self._code[:, 0]]
        self._rows, columns = is_constant.nonzero()
        self._columns = columns + 2
        self.values: Floats = self._code.view(np.float32)[self._rows, self._columns].astype(float)
        self.owners: Indices = self._starts.searchsorted(self._rows, "right") - 1

    def replaced(self, values: Floats) -> list[Term]:
        """Return the terms with other constants."""
        code = self._code.copy()
        code.view(np.float32)[self._rows, self._columns] = np.clip(values, -LARGEST, LARGEST)
        return [code[start:end] for start, end in zip(self._starts, self._starts[1:], strict=False)]

    def term_with(self, index: int, value: float) -> Term:
        """Return the term that holds one constant, with another value for it."""
        start, end = self._starts[self.owners[index] : self.owners[index] + 2]
        term = self._code[start:end].copy()
        term.view(np.float32)[self._rows[index] - start, self._columns[index]] = value
        return term


def weighted_program(
    terms: Sequence[Term],
    weights: Floats,
    ranges: Floats | None,
    scaling: Mapping[int, tuple[float, float]],
) -> Program:
    """Return the program of terms and their weights, which start with the bias."""
    bias, *rows = np.clip(weights, -LARGEST, LARGEST).tolist()
    clips = [None] * len(terms) if ranges is None else ranges.tolist()
    factors = [Factor(*parts) for parts in zip(terms, rows, clips, strict=True)]
    program = Program(
        factors or [Factor(np.empty((0, 4), np.uint32))],
        len(bias),
        bias=bias if any(bias) else None,
    )
    used = {index: scaling[index] for index in program.features if index in scaling}
    return replace(program, scaling=used) if used else program
