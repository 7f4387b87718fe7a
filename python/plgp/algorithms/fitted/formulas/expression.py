"""Formulas as the core has them: sums of products of powers, in nested sequences."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

from ....program.formula import Constant, Tree, Variable, apply
from ....program.law import simple_ratio

#: A value, whether it is free, and its place among a template's constants or -1.
Number = tuple[float, bool, int]
#: A kind, the index of a feature or of an unknown, a power, and the sum inside.
Factor = tuple[str, int, Number, list[Any]]
Term = tuple[Number, list[Factor]]
Sum = list[Term]

#: The operator that each kind of factor needs.
OPERATOR_OF = {
    "group": "+",
    "ramp": "max",
    "step": "<",
    **{name: name for name in ("exp", "log", "sin", "cos", "tanh", "atan", "asin", "abs")},
}


def fixed(value: float) -> Number:
    """Return a number that is not fitted."""
    return float(value), False, -1


def free(value: float, name: int = -1) -> Number:
    """Return a number that is fitted."""
    return float(value), True, name


def call(kind: str, inner: Sum, power: float = 1) -> Factor:
    """Return a function of a sum, or the sum in brackets."""
    return kind, 0, fixed(power), inner


def product(*factors: Factor, times: float = 1) -> Sum:
    """Return a sum of one term."""
    return [(fixed(times), list(factors))]


def monomial(powers: Iterable[float], number: Callable[[float], Number] = fixed) -> Term:
    """Return a product of powers of the features."""
    return fixed(1), [("feature", i, number(power), []) for i, power in enumerate(powers) if power]


def factors_of(formula: Sum) -> Iterator[Factor]:
    """Yield every factor, at any depth."""
    for _, factors in formula:
        for factor in factors:
            yield factor
            yield from factors_of(factor[3])


def numbers_of(formula: Sum) -> Iterator[Number]:
    """Yield every coefficient and power, at any depth."""
    yield from (number for number, _ in formula)
    for _, _, power, inner in factors_of(formula):
        yield from (power, *(number for number, _ in inner))


def unknowns_of(formula: Sum) -> list[int]:
    """Return the index of an unknown function for each place that has one."""
    return [index for kind, index, _, _ in factors_of(formula) if kind == "unknown"]


def features_of(formula: Sum) -> set[int]:
    """Return the features that a formula reads."""
    return {index for kind, index, _, _ in factors_of(formula) if kind == "feature"}


def is_linear(formula: Sum) -> bool:
    """Return whether a formula is a weighted sum of features."""
    powers = [(kind, power) for _, factors in formula for kind, _, power, _ in factors]
    is_sum = all(len(factors) < 2 for _, factors in formula)
    return is_sum and all(one == ("feature", fixed(1)) for one in powers)


def to_tree(
    formula: Sum,
    columns: Sequence[Tree] | None = None,
    constant: Callable[[float], Tree] = Constant,
) -> Tree:
    """Return a formula as people write it. `columns` are its features; `constant` writes one."""

    def of_sum(terms: Sum, is_outermost: bool = False) -> Tree:
        if terms[0][0][0] < 0 and not (
            is_outermost and terms[0][0][1]
        ):  # 1 - x, rather than -x + 1
            terms = sorted(terms, key=lambda term: term[0][0] < 0)
        elif len(terms) == 2 and terms[1] == (fixed(1), []):
            terms = terms[::-1]
        total = None
        for (value, is_free, _), factors in terms:
            # The outermost constants keep their signs. Others are rates and places, as in x - c.
            is_taken = value < 0 and not (is_outermost and is_free)
            term = of_term(
                -value if is_taken else value, is_free, factors, is_taken and total is None
            )
            total = term if total is None else apply("-" if is_taken else "+", total, term)
        assert total is not None
        return total

    def of_term(
        coefficient: float, is_measured: bool, factors: list[Factor], is_negated: bool
    ) -> Tree:
        over, under = (not is_measured and simple_ratio(coefficient)) or (coefficient, 1)
        above: list[Tree] = (
            [constant(over)] if is_measured else [] if over == 1 else [Constant(over)]
        )
        below: list[Tree] = [] if under == 1 else [Constant(under)]
        for kind, index, (power, is_free, _), inner in factors:
            if kind == "exp":
                above += exponentials(inner, power)
            elif is_free:
                above.append(apply("pow", base_of(kind, index, inner), constant(power)))
            elif power < 0:
                below.append(raised(base_of(kind, index, inner), -power))
            else:
                above.append(raised(base_of(kind, index, inner), power))
        first, *rest = above or [Constant(1.0)]
        above = [apply("*", -1, first) if is_negated else first, *rest]
        return apply("/", _product(above), _product(below)) if below else _product(above)

    def exponentials(exponent: Sum, power: float) -> list[Tree]:
        """Return exp(u*log(x) + v) as x^u and exp(v)."""
        powers: dict[str, tuple[Sum, Sum]] = {}
        rest = []
        for number, factors in exponent:
            logs = [one for one in factors if one[0] == "log" and one[2] == fixed(1)]
            if len(logs) == 1:
                others = [one for one in factors if one is not logs[0]]
                powers.setdefault(repr(logs[0]), (logs[0][3], []))[1].append((number, others))
            else:
                rest.append((number, factors))
        trees = [apply("pow", of_sum(base), of_sum(terms)) for base, terms in powers.values()]
        trees += [apply("exp", of_sum(rest))] if rest else []
        return [raised(tree, power) for tree in trees]

    def base_of(kind: str, index: int, inner: Sum) -> Tree:
        if kind == "feature":
            return Variable(index) if columns is None else columns[index]
        if kind == "ramp":
            return apply("max", 0, of_sum(inner))
        if kind == "step":
            lesser = _negated([term for term in inner if term[0][0] < 0])
            greater = [term for term in inner if term[0][0] >= 0]
            sides = (of_sum(side) if side else Constant(0.0) for side in (lesser, greater))
            return apply("<", *sides)
        return of_sum(inner) if kind in ("group", "unknown") else apply(kind, of_sum(inner))

    def raised(base: Tree, power: float) -> Tree:
        if power == 1:
            return base
        return apply("sqrt", base) if power == 0.5 else apply("pow", base, power)

    return of_sum(
        list(map(_without_minus, formula)) if len(formula) == 1 else formula, is_outermost=True
    )


def _negated(terms: Sum) -> Sum:
    return [((-value, is_free, name), factors) for (value, is_free, name), factors in terms]


def _without_minus(term: Term) -> Term:
    """Return -(a - b) as (b - a)."""
    (value, is_free, name), factors = term
    for place, (kind, index, power, inner) in enumerate(factors):
        is_odd_group = kind == "group" and not power[1] and power[0] % 2 == 1
        if value < 0 and is_odd_group and any(number[0] < 0 for number, _ in inner):
            others = [
                *factors[:place],
                (kind, index, power, _negated(inner)),
                *factors[place + 1 :],
            ]
            return (-value, is_free, name), others
    return term


def _product(trees: list[Tree]) -> Tree:
    return reduce(lambda left, right: apply("*", left, right), trees)
