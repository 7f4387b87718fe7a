"""Writes a model as LaTeX mathematics, for use with amsmath."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._support.extras import require
from ..model import Model
from ..preparation.features import Calendar, Indicator, Lookup
from ..preparation.targets import Classes
from ..program import Program
from ..program.formula import Constant, Tree, nodes, substitute
from ..program.operators import Operator
from .formula import written_number
from .latex_legend import (
    chances,
    function_names,
    guarded_name,
    is_missing,
    legend,
    set_cases,
    set_number,
)
from .latex_names import set_names, set_text
from .symbolic import Translation
from .sympy_functions import Expr, if_less, sympy
from .trials import results, trial_rows

_TERMS_PER_LINE = 4
#: A formula's constants get more digits than these until no prediction moves by that share of
#: their range.
_FEWEST_DIGITS, _LARGEST_CHANGE = 6, 1e-5
_LOG10 = sympy.Function("log10")
#: A column is compared with this, which is no category's code, for whether it is missing.
_MISSING = sympy.Integer(-2)


def write(model: Model) -> str:
    """Return one equation, or an ``aligned`` block of them. Put it in a display environment."""
    if model.program.as_written and not model.is_bare:
        model = _with_short_constants(model)
    translation = _Typeset(model)
    target = model.target
    is_classifier = isinstance(target, Classes)
    columns = [symbol.name for symbol in translation.columns.values()]
    typeset = set_names(columns + ([target.name] if isinstance(target, Classes) else target.names))
    names = {symbol: typeset[symbol.name] for symbol in translation.columns.values()}
    has_words = any(name.startswith((r"\text", r"\mathrm")) for name in names.values())
    names |= {symbol: rf"\mathsf{{t}}_{{{n}}}" for n, symbol in enumerate(translation.steps, 1)}
    printer = _Printer(
        {
            "symbol_names": names,
            "order": None if translation.is_formula else "none",
            "mul_symbol": "dot" if has_words else None,
            "ln_notation": True,
            "inv_trig_style": "full",
        }
    )
    printer.described = _described(model, translation, typeset)
    printer.has_e, printer.guarded = "e" in typeset, set()
    outputs = [
        rf"\operatorname{{score}}({set_text(name)})" if is_classifier else typeset[name]
        for name in target.names
    ]
    if translation.is_formula and translation.fits_one_line():
        equations = list(zip(outputs, translation.inlined(), strict=True))
    else:
        equations = [(names[symbol], value) for symbol, value in translation.steps.items()]
        equations += zip(outputs, translation.outputs, strict=True)
    lines = [(name, printer.wrapped(value)) for name, value in equations]
    if isinstance(target, Classes):
        lines.append(chances(target, typeset[target.name]))
    if not model.program.as_written:  # a formula stands as a paper would have it
        lines += legend(model, typeset, printer.guarded)
    if len(lines) == 1:
        return f"{outputs[0]} = {printer.doprint(equations[0][1])}\n"
    body = " \\\\\n".join(f"{name} &= {value}" for name, value in lines)
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n"


@np.errstate(all="ignore")
def _with_short_constants(model: Model) -> Model:
    """Return the formula with as few digits as leave its predictions as they are."""
    rows, trees = trial_rows(model), model.program.trees()
    expected = results(model, rows)
    constants = {node for tree in trees for node in nodes(tree) if isinstance(node, Constant)}
    measured = [node for node in constants if written_number(node.value).is_Float]
    for digits in range(_FEWEST_DIGITS, 16):
        short: dict[Tree, Tree] = {c: Constant(float(f"{c.value:.{digits}g}")) for c in measured}
        program = Program.from_trees([substitute(tree, short) for tree in trees])
        changes = np.abs(results(replace(model, program=program, laws=()), rows) - expected)
        if (
            changes
            <= _LARGEST_CHANGE * (np.ptp(expected, axis=0) if model.features else np.abs(expected))
        ).all():
            return replace(model, program=program, laws=())
    return model


def _described(model: Model, translation: Translation, names: dict[str, str]) -> dict[Any, str]:
    """Return the text for each test or function of a category or date."""
    described, functions = {}, function_names(model)
    for index, feature in model.features.items():
        column, symbol = model.inputs.columns[feature.column], translation.columns[feature.column]
        if isinstance(feature, Indicator) and feature.code is not None:
            category = set_text(column.categories[feature.code])
            described[sympy.Eq(symbol, feature.code)] = f"[{names[column.name]} = {category}]"
        elif isinstance(feature, Indicator):
            described[sympy.Eq(symbol, _MISSING)] = f"[{is_missing(names[column.name])}]"
        elif isinstance(feature, Lookup):
            described[f"category_mean_{index}"] = functions[index]
        elif isinstance(feature, Calendar):
            described[f"{feature.part}_{index}"] = functions[index]
    return described


class _Divisor(sympy.Symbol):  # type: ignore[name-defined]
    """A number that stays under the line. SymPy would write t/2.7 as 0.37037037 t."""


class _Typeset(Translation):
    def is_missing(self, column: Expr) -> Expr:
        return sympy.Piecewise((1, sympy.Eq(column, _MISSING)), (0, True))

    def operate_as_written(self, operator: Operator, operands: list[Expr]) -> Expr:
        if operator.name == "log10":
            return _LOG10(*operands)
        if operator.name == "div" and operands[1].is_Float:
            size = _Divisor(repr(abs(float(operands[1]))))
            return operands[0] / size * sympy.sign(operands[1])
        return super().operate_as_written(operator, operands)


class _Printer(require("sympy.printing.latex", "sympy").LatexPrinter):  # type: ignore[misc]
    described: dict[Any, str]
    has_e: bool
    guarded: set[str]  # the guarded functions that it has printed

    def wrapped(self, value: Expr) -> str:
        """Print an expression, and a long sum over several lines."""
        terms = sympy.Add.make_args(value)
        lines = [
            self.doprint(sympy.Add(*terms[first : first + _TERMS_PER_LINE], evaluate=False))
            for first in range(0, len(terms), _TERMS_PER_LINE)
        ]
        signed = [line if line.startswith("-") else f"+ {line}" for line in lines[1:]]
        return " \\\\\n&\\quad ".join([lines[0], *signed])

    def _print_Piecewise(self, value: Expr) -> str:
        test = value.args[0].cond  # it is 1 where this holds, and else 0
        return self.described.get(test) or rf"\left[{self._print(test)}\right]"

    def _print_Float(self, value: Expr) -> str:
        return set_number(float(value))

    def _print__Divisor(self, value: Expr) -> str:
        return set_number(float(value.name))

    def _needs_mul_brackets(self, value: Expr, first: bool = False, last: bool = False) -> bool:
        return not value.is_Piecewise and super()._needs_mul_brackets(value, first, last)

    def _print_ExpBase(self, value: Expr, exp: str | None = None) -> str:
        if not self.has_e:
            return super()._print_ExpBase(value, exp)
        return self._do_exponent(rf"\exp\left({self._print(value.args[0])}\right)", exp)

    def _print_Function(self, value: Expr, exp: str | None = None) -> str:
        arguments = [self._print(argument) for argument in value.args]
        if value.func == if_less:
            a, b, then, otherwise = arguments
            cases = set_cases((then, f"{a} < {b}"), otherwise=otherwise)
            text = rf"\left({cases}\right)"
        elif value.func == _LOG10:
            text = rf"\log_{{10}}\left({arguments[0]}\right)"
        elif hasattr(value, "_imp_"):
            name = value.func.__name__
            if not (head := self.described.get(name)):
                self.guarded.add(name := name.removeprefix("guarded_"))
                head = guarded_name(name)
            text = rf"{head}\left({', '.join(arguments)}\right)"
        else:
            return super()._print_Function(value, exp)
        return text if exp is None else f"{{{text}}}^{{{exp}}}"
