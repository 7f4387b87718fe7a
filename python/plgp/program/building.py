"""Turns formulas into the factors of a program that is computed as written, and back."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from .._core import FEATURE_TAG, MAX_FEATURES, REGISTER_TAG
from .factor import Factor
from .formula import Constant, Operation, Tree, Unknown, Variable, apply, fold, nodes
from .instructions import Operand
from .operators import COPY, SPELLED

_ZERO, _ONE = Constant(0.0), Constant(1.0)
#: Powers that have an operator of their own.
_POWERS = {2.0: "square", 0.5: "sqrt", -1.0: "inv"}


class _Shared:
    """Rebuilds trees so that equal parts are one object."""

    def __init__(self) -> None:
        self.known: dict[object, Tree] = {}

    def __call__(self, tree: Tree) -> Tree:
        return fold(tree, self._node)

    def _node(self, node: Tree, operands: list[Tree]) -> Tree:
        if isinstance(node, Unknown):
            raise ValueError(f"{node.name} has no value, so the formula cannot be a program")
        if isinstance(node, Variable) and not 0 <= node.index < MAX_FEATURES:
            raise ValueError(f"x{node.index} is past the limit of {MAX_FEATURES:,} features")
        if not isinstance(node, Operation):
            return self.known.setdefault(node, node)
        spelling = node.spelling
        match spelling, operands:
            case ("copy", [only]) | ("pow" | "*" | "/", [only, Constant(1.0)]):
                return only
            case "*", [Constant(1.0), only]:
                return only
            case "pow", [base, Constant(power)] if power in _POWERS:
                spelling, operands = _POWERS[power], [base]
        built = apply(spelling, *operands)
        if not isinstance(built, Operation) or built.spelling != spelling:
            return self(built)
        return self.known.setdefault((spelling, *map(id, operands)), built)


def signed_terms(tree: Tree) -> list[tuple[float, Tree]]:
    """Return the terms of a sum, each with its sign. A bracket on the right stays one term."""
    terms = []
    while isinstance(tree, Operation) and tree.spelling in ("+", "-"):
        terms.append((1.0 if tree.spelling == "+" else -1.0, tree.operands[1]))
        tree = tree.operands[0]
    return [(1.0, tree), *reversed(terms)]


def split_weight(term: Tree) -> tuple[float, Tree | None]:
    """Return the constant that multiplies a product, and the rest of it if there is any."""
    steps, first = [], term
    while isinstance(first, Operation) and first.spelling in ("*", "/"):
        steps.append((first.spelling, first.operands[1]))
        first = first.operands[0]
    weight, rest = 1.0, None
    for spelling, part in [("*", first), *reversed(steps)]:
        if isinstance(part, Constant) and spelling == "*":
            weight *= part.value
        elif rest is None:
            rest = part if spelling == "*" else Operation("inv", (part,))
        else:
            rest = Operation(spelling, (rest, part))
    return (weight, rest) if 0 < abs(weight) < math.inf or rest is None else (1.0, term)


def weighted_factors(trees: Sequence[Tree]) -> tuple[list[Factor], tuple[float, ...] | None]:
    """Return a factor for each distinct term of the formulas, and the bias of each formula."""
    shared = _Shared()
    bias = [0.0] * len(trees)
    terms: dict[int, tuple[Tree, list[float]]] = {}
    for output, tree in enumerate(trees):
        for sign, term in signed_terms(shared(tree)):
            weight, rest = split_weight(term)
            if rest is None:
                bias[output] += sign * weight
            else:
                rest = shared(rest)
                terms.setdefault(id(rest), (rest, [0.0] * len(trees)))[1][output] += sign * weight
    is_bare = [weights for _, weights in terms.values()] == [[1.0]]
    factors = [_factor([tree], None if is_bare else tuple(row)) for tree, row in terms.values()]
    return factors or [_factor([])], tuple(bias) if any(bias) else None


def single_factor(trees: Sequence[Tree]) -> Factor:
    """Return one factor without weights, whose first registers get the formulas."""
    return _factor(list(map(_Shared(), trees)))


def _factor(trees: Sequence[Tree], weights: tuple[float, ...] | None = None) -> Factor:
    rows = [row for output, tree in enumerate(trees) for row in _instructions(tree, output)]
    table = np.array(rows, float).reshape(-1, 6)
    return Factor(table[:, :4].astype(np.uint32), weights, constants=table[:, 4:])


def _instructions(tree: Tree, result: int) -> list[list[float]]:
    """Return four words and two constants for each. They use the registers from `result` on."""
    root = tree if isinstance(tree, Operation) else Operation(COPY.spelling, (tree,))
    operations = [node for node in nodes(root) if isinstance(node, Operation)]
    reads = Counter(id(operand) for node in operations for operand in node.operands)
    registers: dict[int, int] = {}
    freed: list[int] = []
    fresh = count(result)
    rows = []
    for node in operations:
        words, constants = [0, 0], [0.0, 0.0]
        for side, operand in enumerate(node.operands):
            if isinstance(operand, Constant):
                constants[side] = operand.value
            elif isinstance(operand, Variable):
                words[side] = FEATURE_TAG + operand.index
            else:
                words[side] = REGISTER_TAG + registers[id(operand)]
                reads[id(operand)] -= 1
                if not reads[id(operand)]:
                    heapq.heappush(freed, registers[id(operand)])
        registers[id(node)] = heapq.heappop(freed) if freed else next(fresh)
        rows.append([SPELLED[node.spelling].opcode, registers[id(node)], *words, *constants])
    return rows


def factor_trees(factor: Factor) -> dict[int, Tree]:
    """Return the formula that each register ends with. The factor must have no ``if``."""
    registers: dict[int, Tree] = defaultdict(lambda: _ZERO)

    def read(operand: Operand) -> Tree:
        if operand.kind == "register":
            return registers[operand.number]
        return Variable(operand.number) if operand.kind == "feature" else Constant(operand.value)

    for operator, target, operands in factor.instructions():
        trees = tuple(map(read, operands))
        registers[target] = trees[0] if operator == COPY else Operation(operator.spelling, trees)
    return registers


def summed_trees(factors: Sequence[Factor], bias: Sequence[float]) -> list[Tree]:
    """Return the formula of each output: its weighted factors, and then its bias."""
    terms: list[list[tuple[float, Tree]]] = [[] for _ in bias]
    for factor in factors:
        results = factor_trees(factor)
        for output, summed in enumerate(terms):
            weight = 1.0 if factor.weights is None else factor.weights[output]
            summed.append((weight, results[output if factor.weights is None else 0]))
    return [_sum([*summed, (start, _ONE)]) for summed, start in zip(terms, bias, strict=True)]


def _sum(terms: list[tuple[float, Tree]]) -> Tree:
    total: Tree | None = None
    for weight, tree in terms:
        if weight and tree != _ZERO:
            if total is None:
                total = _scaled(weight, tree)
            else:
                total = Operation("+" if weight > 0 else "-", (total, _scaled(abs(weight), tree)))
    return total or _ZERO


def _scaled(weight: float, tree: Tree) -> Tree:
    """Return the product, with the weight in front of the first of its parts."""
    if weight == 1:
        return tree
    steps = []
    while isinstance(tree, Operation) and tree.spelling in ("*", "/"):
        steps.append(tree)
        tree = tree.operands[0]
    if isinstance(tree, Operation) and tree.spelling == "inv":
        product = apply("/", weight, tree.operands[0])
    else:
        product = apply("*", weight, tree)
    for step in reversed(steps):
        product = Operation(step.spelling, (product, step.operands[1]))
    return product
