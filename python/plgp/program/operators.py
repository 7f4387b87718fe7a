"""The operator table, as the native core defines it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import _core
from .._support.checks import check_choice


class Operator(NamedTuple):
    """One entry of the operator table.

    Attributes
    ----------
    opcode : int
        Its number in an instruction.
    name : str
        An identifier, such as ``add``.
    spelling : str
        How programs write it, such as ``+``. For one from `operator`, its whole definition.
    arity : int
        The number of operands.
    formula : str
        Its definition over ``a`` and ``b``, guards included, valid as Python and as C.
    plain : str
        The same without guards, for programs that are computed as written.
    """

    opcode: int
    name: str
    spelling: str
    arity: int
    formula: str
    plain: str

    @property
    def is_built_in(self) -> bool:
        """Whether it is in the table, and not from `operator`."""
        return self.opcode < len(OPERATORS)


class _Spelled(dict[str, Operator]):
    """Operators by spelling. A definition from another process is read when it is first needed."""

    def __missing__(self, spelling: str) -> Operator:
        from .definitions import read_definition  # which needs this module

        return read_definition(spelling)


#: Every built-in operator, in order of opcode.
OPERATORS = tuple(Operator(opcode, *entry) for opcode, entry in enumerate(_core.OPERATORS))
#: These three also get the operators that are defined at run time.
BY_OPCODE = dict(enumerate(OPERATORS))
SPELLED = _Spelled({operator.spelling: operator for operator in OPERATORS})
NAMED = {operator.name: operator for operator in OPERATORS} | SPELLED | {"if<": SPELLED["if"]}
IF = SPELLED["if"]
COPY = SPELLED["copy"]


def operator_set(names: str | Iterable[str]) -> tuple[str, ...]:
    """Return the spellings of the named operators. A string is split at commas and spaces."""
    if isinstance(names, str):
        names = _split(names)
    if not isinstance(names, Iterable):
        raise TypeError(f"operators must be a list of names, not {names!r}")
    operators = list(map(_find, names))
    if not operators:
        raise ValueError("operators must name at least one operator")
    check_distinct_names(operators)
    return tuple(operator.spelling for operator in operators)


def _split(text: str) -> list[str]:
    """Split a list of operators. A definition ends at the next comma outside brackets."""
    parts, depth = [""], 0
    for piece in re.split("(,)", text):
        depth += piece.count("(") - piece.count(")")
        if piece == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    words = ([part] if "=" in part else part.replace("if <", "if").split() for part in parts)
    return [name for names in words for name in names]


def _find(name: str) -> Operator:
    if "=" in str(name):
        return SPELLED[name]
    word = str(name).replace(" ", "")
    if word not in NAMED:
        check_choice("each operator", name, known_names())
    return NAMED[word]


def known_names() -> list[str]:
    """Return how a user can write each operator."""
    named = dict.fromkeys(NAMED.values())
    return [operator.spelling if operator.is_built_in else operator.name for operator in named]


def check_distinct_names(operators: Iterable[Operator]) -> None:
    """Refuse two definitions of one name, which text could not tell apart."""
    seen: dict[str, Operator] = {}
    for operator in operators:
        if seen.setdefault(operator.name, operator) != operator:
            raise ValueError(f"two different operators are called {operator.name}")


def opcodes(spellings: Iterable[str]) -> list[int]:
    """Return the opcodes of an operator set."""
    return [SPELLED[spelling].opcode for spelling in spellings]
