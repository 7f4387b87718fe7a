"""Writes a model as LaTeX mathematics, for use with amsmath."""

import re
from typing import Any

from .._support.extras import require
from ..model import Model
from ..preparation.features import Indicator, Lookup
from ..preparation.targets import Classes
from .escapes import LATEX
from .symbolic import Translation
from .sympy_functions import Expr, if_less, sympy

_TERMS_PER_LINE = 4
_GREEK = frozenset(require("sympy.core.alphabets", "sympy").greeks)
_ESCAPES = str.maketrans(LATEX)


def write(model: Model) -> str:
    """Return one equation, or an ``aligned`` block of them. Put it in a display environment."""
    translation = Translation(model)
    names = {symbol: _name(symbol.name) for symbol in translation.columns.values()}
    names |= {symbol: rf"\mathsf{{t}}_{{{n}}}" for n, symbol in enumerate(translation.steps, 1)}
    printer = _Printer({"symbol_names": names, "order": None if model.extrapolates else "none"})
    printer.described = _categories(model, translation)
    if isinstance(model.target, Classes):
        outputs = [rf"\operatorname{{score}}({_text(name)})" for name in model.target.names]
    else:
        outputs = list(map(_name, model.target.names))
    equations = [(names[symbol], value) for symbol, value in translation.steps.items()]
    equations += zip(outputs, translation.outputs, strict=True)
    if len(equations) == 1:
        return f"{outputs[0]} = {printer.doprint(equations[0][1])}\n"
    lines = " \\\\\n".join(f"{name} &= {printer.wrapped(value)}" for name, value in equations)
    return f"\\begin{{aligned}}\n{lines}\n\\end{{aligned}}\n"


def _text(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return rf"\text{{{printable.translate(_ESCAPES)}}}"


def _name(name: str) -> str:
    """Set a letter, with any subscript, as mathematics, and anything else as text."""
    match = re.fullmatch(r"([A-Za-z]+?)(?:_?([0-9]+)|_([A-Za-z0-9]+))?", name)
    if match:
        letter, subscript = match[1], match[2] or match[3]
        is_greek = letter.lower() in _GREEK
        if len(letter) == 1 or is_greek:
            base = sympy.latex(sympy.Symbol(letter))
            return rf"{base}_{{\mathrm{{{subscript}}}}}" if subscript else base
    return _text(name)


def _categories(model: Model, translation: Translation) -> dict[Any, str]:
    """Return the text for each test or function of a category, in place of its code."""
    described = {}
    for index, feature in model.features.items():
        column, symbol = model.inputs.columns[feature.column], translation.columns[feature.column]
        if isinstance(feature, Indicator) and feature.code is not None:
            category = _text(column.categories[feature.code])
            described[sympy.Eq(symbol, feature.code)] = f"[{_name(column.name)} = {category}]"
        elif isinstance(feature, Lookup):
            described[f"category_mean_{index}"] = rf"\operatorname{{mean}}_{{{feature.part}}}"
    return described


class _Printer(require("sympy.printing.latex", "sympy").LatexPrinter):  # type: ignore[misc]
    described: dict[Any, str]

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
        return self.described.get(value.args[0].cond) or super()._print_Piecewise(value)

    def _print_Function(self, value: Expr, exp: str | None = None) -> str:
        arguments = [self._print(argument) for argument in value.args]
        if value.func == if_less:
            a, b, then, otherwise = arguments
            cases = rf"{then} & \text{{if }} {a} < {b} \\ {otherwise} & \text{{otherwise}}"
            text = rf"\left(\begin{{cases}} {cases} \end{{cases}}\right)"
        elif hasattr(value, "_imp_"):
            name = value.func.__name__
            head = (
                self.described.get(name)
                or rf"\operatorname{{{name.removeprefix('guarded_')}}}^{{*}}"
            )
            text = rf"{head}\left({', '.join(arguments)}\right)"
        else:
            return super()._print_Function(value, exp)
        return text if exp is None else f"{{{text}}}^{{{exp}}}"
