"""Operators that are defined at run time, from a formula over the built-in ones.

Such an operator is spelled as its whole definition, and its opcode is a hash of that. So settings,
checkpoints and programs mean the same in every process, whatever else has been defined there.
"""

import hashlib
import keyword
import re

import numpy as np

from .. import _core
from .._support.arrays import Code
from .building import single_factor
from .formula import DEFINITIONS, Operation, Variable, fold, nodes
from .instructions import LARGEST, are_constants
from .notation import is_function, parse_formula
from .operators import BY_OPCODE, IF, NAMED, OPERATORS, SPELLED, Operator
from .printing import format_formula

MAX_OPERATIONS = 32
_DEFINITION = re.compile(r"\s*(\w+)\s*\(\s*a\s*(?:,\s*b\s*)?\)\s*=\s*(.*)", re.DOTALL)
_FIRST_OPCODE = 2**31


def operator(name: str, formula: str) -> str:
    """Define an operator, so that `operators`, programs and formulas can use its name.

    It counts as one instruction, and has the guards of the operators that it is made of.

    Parameters
    ----------
    name : str
        Letters, digits and underscores. Using a name again does not change existing programs.
    formula : str
        A formula of at most 32 operations over ``a``, or over ``a`` and ``b``, written as for
        `Program.from_formula`.

    Returns
    -------
    str
        The definition. `operators` takes this too, in any process.

    Examples
    --------
    >>> operator("hill", "a**2 / (1 + a**2)")
    'hill(a) = a^2/(1 + a^2)'
    """
    NAMED[name] = defined = _define(name, formula)
    return defined.spelling


def read_definition(text: str) -> Operator:
    """Return the operator that is spelled ``name(a) = formula``."""
    if text in SPELLED:
        return SPELLED[text]
    if not (match := _DEFINITION.fullmatch(text)):
        raise ValueError(f"expected the form 'name(a) = …' or 'name(a, b) = …', not {text[:80]!r}")
    return _define(match[1], match[2])


def _define(name: str, formula: str) -> Operator:
    if not (isinstance(name, str) and re.fullmatch(r"(?![rx][0-9]+$)[A-Za-z]\w*", name, re.ASCII)):
        raise ValueError(f"an operator's name must be a word such as 'hill', not {name!r}")
    if is_function(name) or keyword.iskeyword(name):
        raise ValueError(f"{name} is built in: give the operator another name")
    tree = parse_formula(formula, ["a", "b"])
    read = {node.index for node in nodes(tree) if isinstance(node, Variable)}
    if 0 not in read:
        raise ValueError(f"the formula of {name} must use a, or a and b")
    if fold(tree, lambda node, sizes: isinstance(node, Operation) + sum(sizes)) > MAX_OPERATIONS:
        raise ValueError(f"the formula of {name} is past the limit of {MAX_OPERATIONS} operations")
    text = format_formula(tree, ["a", "b"])
    spelling = f"{name}({', '.join('ab'[: len(read)])}) = {text}"
    if spelling not in SPELLED:
        tree = parse_formula(text, ["a", "b"])  # as another process will read it
        body = single_factor([tree])
        assert body.constants is not None
        if np.abs(body.constants).max() > LARGEST:
            raise ValueError(f"the formula of {name} has a number too large for float32")
        digest = int.from_bytes(hashlib.sha256(spelling.encode()).digest()[:4])
        opcode = (_FIRST_OPCODE | digest) // 2 * 2 + len(read) - 1
        if opcode in BY_OPCODE:
            raise ValueError(f"{name} clashes with {BY_OPCODE[opcode].name}: give it another name")
        _core.define_operator(opcode, body.code, body.constants.ravel().tolist())
        DEFINITIONS[spelling] = tree
        BY_OPCODE[opcode] = Operator(opcode, name, spelling, len(read), text, text)
        SPELLED[spelling] = BY_OPCODE[opcode]
    return SPELLED[spelling]


def defined_in(code: Code) -> list[Operator]:
    """Return the defined operators that the code uses."""
    opcodes = code[:, 0]
    return [BY_OPCODE[opcode] for opcode in sorted({*opcodes[opcodes >= len(OPERATORS)].tolist()})]


def expand(code: Code, outputs: int) -> Code:
    """Return code that gives the same bits with built-in operators alone."""
    bodies = {op.opcode: single_factor([DEFINITIONS[op.spelling]]).code for op in defined_in(code)}
    if not bodies:
        return code
    words = code[:, 2:]
    named = words[~are_constants(code) & (words < _core.FEATURE_TAG)] - _core.REGISTER_TAG
    spare = max(outputs - 1, int(code[:, 1].max()), int(named.max(initial=0))) + 1
    rows: list[list[int]] = []
    conditions: list[list[int]] = []  # they must stay next to the assignment that they guard
    for row in code.tolist():
        if row[0] == IF.opcode:
            conditions.append(row)
            continue
        if row[0] in bodies:
            *steps, last = _placed(bodies[row[0]], row[2:], spare)
            rows += steps
            row = [last[0], row[1], *last[2:]]
        rows += [*conditions, row]
        conditions = []
    return np.array(rows, np.uint32)


def _placed(body: Code, operands: list[int], first_register: int) -> list[list[int]]:
    def moved(word: int) -> int:
        if word >= _core.FEATURE_TAG:
            return operands[word - _core.FEATURE_TAG]
        return word + first_register * (word & _core.FEATURE_TAG == _core.REGISTER_TAG)

    return [[op, r + first_register, moved(a), moved(b)] for op, r, a, b in body.tolist()]
