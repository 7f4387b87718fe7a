"""The lines that complete a model's LaTeX: what its tables, dates and guarded functions are."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from ..model import Model
from ..preparation.columns import Column
from ..preparation.features import Calendar, Indicator, Lookup, Number
from ..preparation.targets import Classes
from ..program.instructions import format_number
from .latex_names import set_text

#: The two sides of an equation.
Equation = tuple[str, str]

_CALENDAR = {
    "weekday": "0 on Monday to 6 on Sunday",
    "month": "1 to 12",
    "day_of_year": "1 to 366",
    "hour": "0 to 24, with its fraction",
}
#: For each guarded function: its parameters, its usual value, and the exceptions.
_GUARDS: dict[str, tuple[str, str, *tuple[Equation, ...]]] = {
    "div": ("a, b", "a / b", ("0", "b = 0")),
    "div1": ("a, b", "a / b", ("1", "b = 0")),
    "inv": ("a", "1 / a", ("0", "a = 0")),
    "log": ("a", r"\ln |a|", ("0", "a = 0")),
    "log10": ("a", r"\log_{10} |a|", ("0", "a = 0")),
    "pow": ("a, b", "|a|^b", ("[b = 0]", "a = 0"), ("a^b", r"b \text{ is whole}")),
}
_CATEGORIES_PER_LINE = 4


def set_number(value: float) -> str:
    """Return a number with all its digits, and with a power of ten if it is long without."""
    scientific = np.format_float_scientific(value, 14, trim="-")
    digits, _, power = scientific.partition("e")
    if -5 < int(power) < max(len(digits), 6):
        return f"{float(scientific):z.15g}"
    return rf"{digits.removesuffix('.')} \times 10^{{{int(power)}}}"


def set_cases(*cases: Equation, otherwise: str) -> str:
    """Return each value with the condition under which it holds."""
    lines = [rf"{value} & \text{{if }} {condition}" for value, condition in cases]
    body = r" \\ ".join([*lines, rf"{otherwise} & \text{{otherwise}}"])
    return rf"\begin{{cases}} {body} \end{{cases}}"


def guarded_name(name: str) -> str:
    """Return how the guarded form of a function is written."""
    return rf"\operatorname{{{name}}}^{{*}}"


def function_names(model: Model) -> dict[int, str]:
    """Return a distinct name for each feature that is a function of a category or a date."""
    tables = [at for at, feature in model.features.items() if isinstance(feature, Lookup)]
    return {at: rf"\operatorname{{table}}_{{{n}}}" for n, at in enumerate(tables, 1)} | {
        at: set_text(feature.part.replace("_", " "))
        for at, feature in model.features.items()
        if isinstance(feature, Calendar)
    }


def chances(target: Classes, name: str) -> Equation:
    """Return how the classes' scores give their probabilities. `name` is the target's."""
    divisor = f" / {set_number(target.temperature)}" * (target.temperature != 1)
    own, other = (rf"\exp(\operatorname{{score}}({k}){divisor})" for k in "kj")
    value = rf"\frac{{{own}}}{{\sum_j {other}}}"
    if share := target.smoothing:
        value = rf"{set_number(1 - share)} \, {value} + {set_number(share / len(target.labels))}"
    return f"P({name} = k)", value


def legend(model: Model, names: dict[str, str], guarded: Collection[str]) -> list[Equation]:
    """Return the definitions that a model's steps rely on. `names` are those of its columns."""
    functions, lines = function_names(model), list[Equation]()
    # Only a column that had gaps in training has such an indicator.
    gaps = {f.column for f in model.inputs.features if isinstance(f, Indicator) and f.code is None}
    for at, feature in model.features.items():
        column = model.inputs.columns[feature.column]
        name = names[column.name]
        if isinstance(feature, Lookup):
            lines += _table(f"{functions[at]}({name})", name, column, feature)
        elif isinstance(feature, Calendar):
            zone = f"UTC{feature.utc_offset / 3600:+g}".removesuffix("+0")
            name = f"{functions[at]}({name})"
            lines.append((name, rf"\text{{{_CALENDAR[feature.part]}, in {zone}}}"))
        elif isinstance(feature, Number) and column.kind != "number":
            since = " since 1970 in UTC" * (column.kind == "time")
            lines.append((name, rf"\text{{its seconds{since}}}"))
        if isinstance(feature, Number | Calendar) and feature.column in gaps:
            missing = is_missing(names[column.name])
            lines.append((name, rf"{set_number(feature.fill)} \quad \text{{if }} {missing}"))
    for function in sorted(guarded):
        parameters, usual, *exceptions = _GUARDS[function]
        cases = set_cases(*exceptions, otherwise=usual)
        lines.append((f"{guarded_name(function)}({parameters})", cases))
    return list(dict.fromkeys(lines))


def is_missing(name: str) -> str:
    """Return the condition that a column has no value."""
    return rf"{name} \text{{ is missing}}"


def _table(call: str, name: str, column: Column, feature: Lookup) -> Iterator[Equation]:
    """Yield a line for each value, with the categories that have it."""
    *listed, other, missing = (set_number(float(format_number(one))) for one in feature.table)
    sharing = defaultdict[str, list[str]](list)
    for category, value in zip(column.categories, listed, strict=True):
        sharing[value].append(set_text(category))
    sharing.pop(other, None)
    for value, labels in sharing.items():
        for first in range(0, len(labels), _CATEGORIES_PER_LINE):
            some = r" \text{ or } ".join(labels[first : first + _CATEGORIES_PER_LINE])
            yield call, rf"{value} \quad \text{{if }} {name} = {some}"
    if missing != other:
        yield call, rf"{missing} \quad \text{{if }} {is_missing(name)}"
    yield call, rf"{other} \quad \text{{otherwise}}"
