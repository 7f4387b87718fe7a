"""The operator table, as the native core defines it."""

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
        How programs write it, such as ``+``.
    arity : int
        The number of operands.
    formula : str
        Its definition over ``a`` and ``b``, guards included, valid as Python and as C.
    textbook : str
        The same without guards, in SymPy's syntax.
    """

    opcode: int
    name: str
    spelling: str
    arity: int
    formula: str
    textbook: str


#: Every operator, in order of opcode.
OPERATORS = tuple(Operator(opcode, *entry) for opcode, entry in enumerate(_core.OPERATORS))
SPELLED = {operator.spelling: operator for operator in OPERATORS}
IF = SPELLED["if"]
COPY = SPELLED["copy"]

_NAMED = {operator.name: operator for operator in OPERATORS} | SPELLED | {"if<": IF}


def operator_set(names: str | Iterable[str]) -> tuple[str, ...]:
    """Return the spellings of the named operators. A string is split at commas and spaces."""
    if isinstance(names, str):
        names = names.replace("if <", "if").replace(",", " ").split()
    if not isinstance(names, Iterable):
        raise TypeError(f"operators must be a list of names, not {names!r}")
    spellings = []
    for name in names:
        operator = _NAMED.get(str(name).replace(" ", ""))
        if operator is None:
            check_choice("each operator", name, SPELLED)
        else:
            spellings.append(operator.spelling)
    if not spellings:
        raise ValueError("operators must name at least one operator")
    return tuple(spellings)


def opcodes(spellings: Iterable[str]) -> list[int]:
    """Return the opcodes of an operator set."""
    return [SPELLED[spelling].opcode for spelling in spellings]
