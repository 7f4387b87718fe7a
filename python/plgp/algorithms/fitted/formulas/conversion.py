"""Turns a formula's tree into the core's sums of products."""

import math
from collections.abc import Callable
from functools import partial, reduce

from ....program.formula import Constant, Operation, Tree, Unknown, Variable, apply, fold
from .expression import OPERATOR_OF, Factor, Number, Sum, Term, call, fixed, free, product

#: Added under the logarithm of a power's base, so that a base of zero gives zero.
_TINY = 1e-300


def from_tree(
    tree: Tree, leaf: Callable[[Variable | Unknown], Sum], frees_numbers: bool = False
) -> Sum:
    """Return the sum for a tree. `leaf` gives that of each feature and unknown."""

    def convert(node: Tree, operands: list[Sum]) -> Sum:
        match node:
            case Constant(value):
                return [(free(value) if frees_numbers and abs(value) != 1 else fixed(value), [])]
            case Operation("pow", (_, Constant(power))):
                return _raised(operands[0], power)
            case Operation(spelling):
                return _operate(spelling, operands[0], operands[-1])
        return leaf(node)

    return fold(tree, convert)


def without_powers(tree: Tree, has_square: bool) -> Tree:
    """Return the tree with each whole or half power as a product, for operators that lack pow."""

    def expand(node: Tree, operands: list[Tree]) -> Tree:
        match node, operands:
            case Operation("pow"), [base, Constant(power)] if power > 0 and power % 0.5 == 0:
                squares = int(power // 2) * has_square
                factors = [apply("square", base)] * squares + [base] * (int(power) - 2 * squares)
                factors += [apply("sqrt", base)] * (power % 1 > 0)
                return reduce(partial(apply, "*"), factors)
        return apply(node.spelling, *operands) if isinstance(node, Operation) else node

    return fold(tree, expand)


def _operate(spelling: str, a: Sum, b: Sum) -> Sum:
    def of(kind: str, inner: Sum = a, times: float = 1) -> Sum:
        return product(call(kind, inner), times=times)

    one = product()
    if spelling in ("max", "min") and _has_unknown(a):  # their first operand is written twice
        a, b = b, a
    rules: dict[str, Callable[[], Sum]] = {
        "+": lambda: a + b,
        "-": lambda: a + _scaled(b, -1),
        "*": lambda: _times(a, b),
        "/": lambda: _times(a, _raised(b, -1)),
        "div1": lambda: _times(a, _raised(b, -1)),
        "aq": lambda: _times(a, _raised(one + _raised(b, 2), -0.5)),
        "square": lambda: _raised(a, 2),
        "sqrt": lambda: _raised(a, 0.5),
        "inv": lambda: _raised(a, -1),
        "copy": lambda: a,
        "pow": lambda: of("exp", _times(b, of("log", a + product(times=_TINY)))),
        "max": lambda: a + of("ramp", b + _scaled(a, -1)),
        "min": lambda: a + of("ramp", a + _scaled(b, -1), -1),
        "<": lambda: of("step", b + _scaled(a, -1)),
        "tan": lambda: product(call("sin", a), call("cos", a, -1)),
        "acos": lambda: product(times=math.pi / 2) + of("asin", a, -1),
        "cosh": lambda: of("exp", a, 0.5) + of("exp", _scaled(a, -1), 0.5),
        "sinh": lambda: of("exp", a, 0.5) + of("exp", _scaled(a, -1), -0.5),
        "log10": lambda: of("log", a, 1 / math.log(10)),
    }
    return of(spelling) if spelling in OPERATOR_OF else rules[spelling]()


def _has_unknown(terms: Sum) -> bool:
    """Look at a shared part only once. A formula's size is not checked until it is whole."""
    seen, waiting = set(), [terms]
    while waiting:
        for kind, _, _, inner in (one for _, factors in waiting.pop() for one in factors):
            if kind == "unknown":
                return True
            if id(inner) not in seen:
                seen.add(id(inner))
                waiting.append(inner)
    return False


def _raised(base: Sum, power: float) -> Sum:
    return product(call("group", base, power))


def _scaled(terms: Sum, scale: float) -> Sum:
    return [_joined(term, (fixed(scale), [])) for term in terms]


def _times(a: Sum, b: Sum) -> Sum:
    """Multiply out where that makes free constants coefficients, which are solved for directly.

    An unknown function is not copied, since each copy would be searched for by itself.
    """
    for many, single in (a, b), (b, a):
        pays = any(number[1] for number, _ in many) and not single[0][0][1]
        if len(single) == 1 and (len(many) == 1 or (pays and not _has_unknown(single))):
            return [_joined(term, single[0]) for term in many]
    return [_joined(*(one[0] if len(one) == 1 else _raised(one, 1)[0] for one in (a, b)))]


def _joined(a: Term, b: Term) -> Term:
    first, second = sorted((a[0], b[0]), key=lambda number: not number[1])
    if not first[1]:
        return fixed(first[0] * second[0]), a[1] + b[1]
    return first, a[1] + b[1] + _as_factors(second)


def _as_factors(number: Number) -> list[Factor]:
    return [] if number == fixed(1) else [call("group", [(number, [])])]
