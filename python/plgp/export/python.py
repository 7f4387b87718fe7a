"""Writes a model as a Python module that needs only NumPy."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from string import Template
from textwrap import indent

from .._support.serial import plain_values
from ..model import Model
from ..preparation.columns import Column
from ..preparation.features import Calendar, Feature, Indicator, Lookup, Number
from ..preparation.targets import Classes
from ..program import Factor, Program
from ..program.instructions import LARGEST
from ..program.operators import SPELLED
from . import statements

_HEADER = Template('''\
"""A model exported by plgp. predict(X) takes a DataFrame with COLUMNS, or rows in that order."""

import numpy as np
from numpy import $functions
from numpy import $precision as real

COLUMNS = $columns''')

_CLAMP = '''\
def clamp(value, low, high):
    """Clip a value. NaN becomes the lower end."""
    return where(value > low, where(value < high, value, high), low)'''

_MISSING = """\
def is_missing(value):
    return value is None or type(value).__name__ == "NAType" or value != value"""

_IN_ORDER = '''\
def in_order(frame):
    """Find the columns by name. Those with other names are taken to be in order."""
    names = list(map(str, frame.columns))
    places = {name: place for place, name in enumerate(names)}
    if places.keys() >= set(COLUMNS):
        return frame.iloc[:, [places[name] for name in COLUMNS]]
    if any(name != own and own in places for name, own in zip(names, COLUMNS)):
        raise ValueError(f"X has no column {next(n for n in COLUMNS if n not in places)!r}")
    return frame'''

_READERS = {
    "number": """\
def read_number(values):
    if values.dtype == object:
        values = [np.nan if is_missing(value) else value for value in values]
    return np.asarray(values, float)""",
    "time": '''\
def read_time(values):
    """Return seconds. Those of a date are counted from 1970, in UTC."""

    def seconds(value):
        if hasattr(value, "total_seconds") or isinstance(value, np.timedelta64):
            return value / np.timedelta64(1, "s")
        if isinstance(value, (int, float, np.number)):
            return value
        value = getattr(value, "start_time", value)  # of a period
        if getattr(value, "tzinfo", None):
            return value.timestamp()
        return np.datetime64(value, "us").astype(np.int64) / 1e6

    return np.array([np.nan if is_missing(v) else seconds(v) for v in values], float)''',
    "category": '''\
def read_category(values, categories):
    """Return each value's position among the categories: -1 if it is new, NaN if missing."""
    codes = {category: code for code, category in enumerate(categories)}

    def code(value):
        is_whole = isinstance(value, (float, np.floating)) and value.is_integer()
        return codes.get(str(int(value) if is_whole else value), -1)

    return np.array([np.nan if is_missing(value) else code(value) for value in values], float)''',
}

_FEATURES = {
    Number: """\
def prepare(column, fill, low, high, shift, unit):
    values = np.clip(where(np.isnan(column), fill, column), low, high)
    return ((values - shift) / unit).astype(real)""",
    Lookup: '''\
def look_up(codes, table):
    """The table ends with the entries for a new category and for a missing value."""
    rows = where(np.isnan(codes), -1, where(codes < 0, -2, codes)).astype(int)
    return np.array(table, real)[rows]''',
    Calendar: """\
def calendar(seconds, part, utc_offset, fill):
    local = np.nan_to_num(seconds) + utc_offset
    days = (local // 86400).astype(np.int64)
    dates = days.view("datetime64[D]")
    parts = {
        "hour": local % 86400 / 3600,
        "weekday": (days + 3) % 7,
        "month": dates.astype("datetime64[M]").view(np.int64) % 12 + 1,
        "day_of_year": (dates - dates.astype("datetime64[Y]")).view(np.int64) + 1,
    }
    return where(np.isnan(seconds), fill, parts[part]).astype(real)""",
}

_SCORES = Template('''\
@np.errstate(all="ignore")
def outputs(X):
    """Return the program's outputs, with a row for each row of X."""
    if hasattr(X, "to_pandas"):  # a table from Arrow or Polars
        X = X.to_pandas()
    if hasattr(X, "iloc"):
        X = in_order(X)$exactly
    X = np.asarray(X, object if isinstance(X, (list, tuple)) else None)
    if X.ndim != 2 or X.shape[1] $mismatch len(COLUMNS):
        raise ValueError(f"X must have the shape (rows, {len(COLUMNS)}), not {X.shape}")
$body
    return clamp(total, $lowest, $highest).T.astype(float)''')

_CLASSIFY = Template('''\
CLASSES = np.array($labels, $dtype)


def predict(X):
    """Return the label of each row."""
    return CLASSES[outputs(X).argmax(axis=1)]


def predict_proba(X):
    """Return the probability of each of CLASSES."""
    scores = outputs(X) / $temperature
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    smoothing = $smoothing
    return odds / odds.sum(axis=1, keepdims=True) * (1 - smoothing) + smoothing / len(CLASSES)''')

_REGRESS = Template('''\
TARGETS = $names


@np.errstate(over="ignore")
def predict(X):
    """Return the prediction for each row."""
    values = outputs(X) * $unit + $shift
    return np.clip(values, $low, $high)$column''')


def write(model: Model) -> str:
    """Return a module that defines ``predict(X)``."""
    columns = model.inputs.columns
    kinds = {_reader(columns[index]) for index in model.columns_read}
    features = {type(feature) for feature in model.features.values()}
    features -= {Number} if model.program.as_written else set()
    as_written = model.program.as_written
    operators = [
        f"def op_{operator.name}({', '.join('ab'[: operator.arity])}):\n"
        f"    return {statements.definition(operator, as_written)}"
        for operator in statements.functions_needed(model.program, as_written)
    ]
    called = {"where", *re.findall(r"\w+", " ".join(operators))}
    header = _HEADER.substitute(
        functions=", ".join(name for name in statements.FUNCTIONS if name in called),
        precision="float64" if as_written else "float32",
        columns=ascii([column.name for column in columns]),
    )
    largest = sys.float_info.max if as_written else LARGEST
    scores = _SCORES.substitute(
        exactly=".astype(object)  # long codes would lose digits as floats" * ("category" in kinds),
        mismatch="<" if model.is_bare else "!=",
        body=indent("\n".join(_body(model)), "    "),
        lowest=_real(as_written, -largest),
        highest=_real(as_written, largest),
    )
    parts = [
        *(header, _CLAMP, _MISSING, _IN_ORDER),
        *(text for kind, text in _READERS.items() if kind in kinds),
        *(text for kind, text in _FEATURES.items() if kind in features),
        *(*operators, scores, _predict(model)),
    ]
    return "\n\n\n".join(parts) + "\n"


def _reader(column: Column) -> str:
    return "time" if column.kind == "duration" else column.kind


def _real(as_written: bool, value: float) -> str:
    return f"real({statements.number_format(as_written)(value)})"


def _body(model: Model) -> Iterator[str]:
    program = model.program
    real = partial(_real, program.as_written)
    for index in sorted(model.columns_read):
        column = model.inputs.columns[index]
        categories = f", {list(column.categories)!a}" if column.kind == "category" else ""
        yield f"c{index} = read_{_reader(column)}(X[:, {index}]{categories})  # {column.name!a}"
    for index, feature in model.features.items():
        yield f"x{index} = {_feature(feature, program.as_written)}"
        if index in program.scaling:
            shift, scale = map(real, program.scaling[index])
            yield f"x{index} = (x{index} - {shift}) * {scale}"
    kind = "np.int32" if program.fixed else "real"
    yield f"total = np.zeros(({program.outputs}, len(X)), {kind})"
    for output, bias in enumerate(program.bias or ()):
        yield f"total[{output}] = {real(bias)}"
    for factor in program.factors:
        yield from _factor(factor, program)
    yield ""
    if program.fixed:
        yield f"total = total.astype(real) * {real(program.fixed[0])}"
    if program.transform:
        yield f"total = op_{SPELLED[program.transform].name}(total)"


def _feature(feature: Feature, as_written: bool) -> str:
    column = f"c{feature.column}"
    match feature:
        case Number(_, fill) if as_written:
            return f"where(np.isnan({column}), {fill!r}, {column})"
        case Number(_, fill, low, high, shift, unit):
            return f"prepare({column}, {fill=}, {low=}, {high=}, {shift=}, {unit=})"
        case Indicator(code=None):
            return f"np.isnan({column}).astype(real)"
        case Indicator():
            return f"({column} == {feature.code}).astype(real)"
        case Lookup():
            return f"look_up({column}, {list(feature.table)})"
        case Calendar(_, part, utc_offset, fill):
            return f"calendar({column}, {part!r}, {utc_offset=}, {fill=})"


def _factor(factor: Factor, program: Program) -> Iterator[str]:
    real = partial(_real, program.as_written)
    if registers := statements.registers(factor, program.outputs):
        yield ""
        yield "".join(f"r{register} = " for register in registers) + "real(0)"
    for conditions, instruction in statements.assignments(factor):
        target, value = (
            f"r{instruction.target}",
            statements.expression(instruction, real, program.as_written),
        )
        for position, condition in enumerate(conditions):
            test = statements.expression(condition, real, program.as_written)
            yield f"holds = holds & ({test})" if position else f"holds = {test}"
        yield f"{target} = where(holds, {value}, {target})" if conditions else f"{target} = {value}"
    yield from statements.closing_lines(factor, program, real, "np.rint({}).astype(np.int32)")


def _predict(model: Model) -> str:
    target = model.result
    if isinstance(target, Classes):
        dtype, labels = plain_values(target.labels)
        return _CLASSIFY.substitute(
            labels=ascii(labels),
            dtype=repr(dtype),
            temperature=target.temperature,
            smoothing=target.smoothing,
        )
    fields = {
        name: [getattr(item, name) for item in target.items]
        for name in ("unit", "shift", "low", "high")
    }
    column = "[:, 0]" if target.is_vector else ""
    return _REGRESS.substitute(fields, names=ascii(target.names), column=column)
