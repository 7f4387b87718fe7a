"""The operator table in SymPy's terms."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._support.extras import require
from ..preparation.features import Calendar, table_rows
from ..program.operators import Operator
from .statements import FUNCTIONS

sympy = require("sympy", "sympy")

#: A SymPy expression.
Expr = Any
_A, _B, _THEN, _OTHERWISE = sympy.symbols("a b then otherwise", cls=sympy.Dummy)
_NAMES = {
    "a": _A,
    "b": _B,
    "abs": sympy.Abs,
    "pow": sympy.Pow,
    "log10": lambda a: sympy.log(a, 10),
    "where": sympy.Function("where"),
}


def _inert(function: Any) -> Any:
    """Return a subclass that evaluates only on numbers.

    The original compares or expands its arguments each time that subs or lambdify rebuilds it,
    which takes minutes once they are nested.
    """

    def construct(cls: Any, *values: Expr, **_: Any) -> Expr:
        values = tuple(map(sympy.sympify, values))
        if all(value.is_number for value in values):
            return function(*values)
        return function.__new__(cls, *values, evaluate=False)

    return type(function)(
        function.__name__, (function,), {"__new__": construct, "__module__": __name__}
    )


#: For each of SymPy's functions that is slow to evaluate, the one that stands in for it.
INERT = {function: _inert(function) for function in (sympy.Min, sympy.Max, sympy.Abs)}
Min, Max, Abs = INERT.values()
#: SymPy's own would turn exp(x - 2000.5) into 1e-869*exp(x), which float64 cannot compute.
unsplit_exp = _inert(sympy.exp)


def _function(name: str, compute: Callable[..., Any], definition: Expr, *parameters: Expr) -> Any:
    """Return a function that lambdify, subs and diff can evaluate.

    It stands in for a Piecewise, because SymPy multiplies out those that are nested in conditions.
    """

    @np.errstate(all="ignore")
    def on_numbers(*values: Any) -> Any:
        return compute(*(np.asarray(value, float) for value in values))[()]

    def at_once(_: Any, *values: Expr) -> Expr | None:
        is_known = all(value.is_number and value.is_extended_real for value in values)
        return sympy.Float(float(on_numbers(*values))) if is_known else None

    def rewrite(_: Any, *values: Expr, **__: Any) -> Expr:
        return definition.xreplace(dict(zip(parameters, values, strict=True)))

    def derivative(self: Any, argindex: int = 1) -> Expr:
        slope = definition.diff(parameters[argindex - 1])
        return slope.xreplace(dict(zip(parameters, self.args, strict=True)))

    members = {"_imp_": staticmethod(on_numbers), "eval": classmethod(at_once)}
    if definition is not None:
        members |= {"_eval_rewrite_as_Piecewise": rewrite, "fdiff": derivative}
    return type(sympy.Function)(name, (sympy.Function,), members | {"__module__": __name__})


#: ``if_less(a, b, then, otherwise)``
if_less = _function(
    "if_less",
    lambda a, b, then, otherwise: np.where(a < b, then, otherwise),
    sympy.Piecewise((_THEN, _A < _B), (_OTHERWISE, True)),
    *(_A, _B, _THEN, _OTHERWISE),
)


def look_up(name: str, table: tuple[float, ...]) -> Any:
    """Return the function from a category's code to its entry in the table."""
    entries = np.array(table)
    return _function(name, lambda codes: entries[table_rows(codes, len(table) - 2)], None)


def calendar(name: str, feature: Calendar) -> Any:
    """Return the function from a time in seconds to a part of its date."""
    return _function(name, lambda seconds: feature(seconds.ravel()).reshape(seconds.shape), None)


def clip(value: Expr, low: Expr, high: Expr) -> Expr:
    """Return the value, held within the range."""
    if low == high:
        return low
    return Max(low, Min(high, value))


def _where(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if isinstance(condition, sympy.Eq):
        return sympy.Piecewise((then, condition), (otherwise, True))
    if not isinstance(condition, sympy.Ne) and {then, otherwise} == set(condition.args):
        return (sympy.Min if then == condition.lts else sympy.Max)(then, otherwise)
    if then.is_number and otherwise.has(Min, sympy.Min):  # the lower end of a clip
        return sympy.Max(then, otherwise, evaluate=False)
    return otherwise  # a guard against NaN, or against angles that float32 cannot resolve


@cache
def _template(operator: Operator, guarded: bool) -> Expr:
    parsed = sympy.parse_expr(
        operator.formula if guarded else operator.plain, dict(_NAMES), evaluate=False
    )
    definition = _rebuild(parsed, {}).replace(_NAMES["where"], _where)
    if not definition.has(sympy.Piecewise):
        return definition
    parameters = (_A, _B)[: operator.arity]
    namespace = {name: getattr(np, name) for name in FUNCTIONS}
    compute = eval(f"lambda a, b=None: {operator.formula}", namespace)  # the package's own table
    return _function(f"guarded_{operator.name}", compute, definition, *parameters)(*parameters)


def _rebuild(template: Expr, values: dict[Expr, Expr]) -> Expr:
    if not template.args:
        return values.get(template, template)
    arguments = [_rebuild(argument, values) for argument in template.args]
    if template.is_Relational:
        return template.func(*arguments, evaluate=False)
    return INERT.get(template.func, template.func)(*arguments)


def _step(a: Expr, b: Expr) -> Expr:
    if a.has(sympy.Piecewise) or b.has(sympy.Piecewise):
        return if_less(a, b, 1, 0)
    test = sympy.Gt(b, a, evaluate=False) if a.is_number else sympy.Lt(a, b, evaluate=False)
    return sympy.Piecewise((1, test), (0, True), evaluate=False)


def operate(operator: Operator, operands: list[Expr], guarded: bool) -> Expr:
    """Return the operator applied to the operands, with its guards or as a textbook has it."""
    if operator.spelling == "<":
        return _step(*operands)
    return _rebuild(_template(operator, guarded), dict(zip((_A, _B), operands, strict=False)))
