"""Tidies a formula into what a person would write."""

import math
import sys
from fractions import Fraction
from functools import partial

from .sympy_functions import INERT, Expr, sympy

#: Two roundings to float32.
_TOLERANCE = 2**-22
#: Two roundings to float64.
_WRITTEN_TOLERANCE = 2**-51
_LARGEST_NUMERATOR, _LARGEST_WHOLE = 1000, 100_000
_LARGEST_DENOMINATOR = 12
#: Multiplying out more operations, or a higher degree, can take exponential time.
_MOST_OPERATIONS, _HIGHEST_DEGREE = 60, 10
_PI, _ROOT = sympy.pi, sympy.sqrt
_IRRATIONALS = (_PI, 1 / _PI, _PI**2, 1 / _PI**2, _ROOT(2), _ROOT(2 * _PI), 1 / _ROOT(2 * _PI))
_UNITS = {unit: float(unit) for unit in (sympy.S.One, *_IRRATIONALS)}


def simple_number(value: float, tolerance: float = _TOLERANCE) -> Expr | None:
    """Return a simple fraction, or multiple of π or the like, that is as good as the value."""
    if value == 0 or not abs(value) <= _LARGEST_NUMERATOR:
        return sympy.S.Zero if value == 0 else None
    for unit, size in _UNITS.items():
        fraction = Fraction(value / size).limit_denominator(_LARGEST_DENOMINATOR)
        # People write 2.7, not 27/10.
        is_short = unit != 1 or fraction.denominator % 5 == 0
        most = _LARGEST_DENOMINATOR if is_short else _LARGEST_NUMERATOR
        is_close = math.isclose(fraction * size, value, rel_tol=tolerance)
        if is_close and abs(fraction.numerator) <= most:
            return sympy.Rational(fraction.numerator, fraction.denominator) * unit
    return None


def written_number(value: float) -> Expr:
    """Return a float64 as a whole or simple number if it is one, and else with all its digits."""
    if value == round(value) and abs(value) < _LARGEST_WHOLE:
        return sympy.Integer(round(value))
    simple = simple_number(value, _WRITTEN_TOLERANCE) or sympy.Float(repr(value))
    is_decimal = simple.is_Rational and (simple.q % 5 == 0 or abs(simple.p) > _LARGEST_DENOMINATOR)
    return sympy.Float(repr(value)) if is_decimal and len(repr(value)) < 10 else simple


def _simplest(number: Expr) -> Expr:
    """Return a simple number if there is one, and else the shortest decimal that is as close."""
    value = float(number)
    if number != 0 and not sys.float_info.min < abs(value) < math.inf:
        return number
    if (simple := simple_number(value)) is not None:
        return simple
    decimals = (float(f"{value:.{digits}e}") for digits in range(9))
    return sympy.Float(
        repr(next(d for d in decimals if math.isclose(d, value, rel_tol=_TOLERANCE)))
    )


def _with_simple_numbers(formula: Expr) -> Expr:
    """Fold the constants of each product into one number, and simplify every number."""

    def fold(part: Expr) -> Expr:
        constant, rest = part.as_independent(*part.free_symbols, as_Add=part.is_Add)
        return part.func(_simplest(constant), rest) if constant.is_real else part

    formula = formula.xreplace({number: _simplest(number) for number in formula.atoms(sympy.Float)})
    return formula.replace(lambda part: part.is_Mul or part.is_Add, fold)


def _degree(formula: Expr) -> int:
    """Return a bound on how many sums are multiplied together when a formula is expanded."""
    degrees = [_degree(part) for part in formula.args]
    if formula.is_Pow and formula.exp.is_Rational:
        return degrees[0] * abs(formula.exp.p)
    return sum(degrees) if formula.is_Mul else max([int(formula.is_Add), *degrees])


def _length(formula: Expr) -> float:
    """Count the operations, and a little more than one for each sum in brackets."""
    sums = sum(part.is_Add for part in sympy.preorder_traversal(formula)) - formula.is_Add
    return sympy.count_ops(formula) + 1.25 * sums


def tidy(formula: Expr, positive: list[Expr]) -> Expr:
    """Return the shortest of several forms of a formula. The symbols listed are known to be > 0."""
    if sympy.count_ops(formula) > _MOST_OPERATIONS:
        return formula
    assumed = {symbol: sympy.Dummy(positive=True) for symbol in positive}
    plain = {dummy: symbol for symbol, dummy in assumed.items()}
    starts = [formula, formula.xreplace(assumed).xreplace(plain)]
    if _degree(formula) <= _HIGHEST_DEGREE:
        starts += [sympy.expand(start, power_exp=False) for start in starts]
        numerator, denominator = sympy.fraction(sympy.together(formula))
        starts.append(numerator.expand(power_exp=False) / denominator.expand(power_exp=False))
    forms = [_with_simple_numbers(start) for start in dict.fromkeys(starts)]
    rewrites = (sympy.factor_terms, sympy.together, sympy.powsimp)
    forms += [rewrite(form) for form in forms for rewrite in rewrites]
    shortest = min(forms, key=_length)
    for function, inert in INERT.items():
        shortest = shortest.replace(inert, partial(function, evaluate=False))
    return shortest
