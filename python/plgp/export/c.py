"""Writes a model as C99 that needs only libm, and allocates nothing."""

import re
from collections.abc import Iterator
from string import Template
from textwrap import fill, indent

from ..model import Model
from ..preparation.features import Feature, Indicator, Lookup, Number
from ..preparation.targets import Classes
from ..program import Factor, Program
from ..program.instructions import LARGEST, format_number, single
from ..program.operators import SPELLED, Operator
from . import statements

_FILE = Template("""\
/* A model exported by plgp. Compile it without fast-math, and link with -lm.
 *
$interface
 */
#include <math.h>
#include <stdint.h>

/* Fusing a product and a sum would round differently from the model. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif

#define PLGP_COLUMNS $columns
#define PLGP_OUTPUTS $outputs

void predict(const double *x, double *out);

$definitions

void predict(const double *x, double *out) {
$body
}
""")

#: Each is written only if it is called, since compilers warn of unused functions.
_HELPERS = {
    "where": "static inline float where(int holds, float a, float b) { return holds ? a : b; }",
    "clip": """\
static inline double clip(double value, double low, double high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}""",
    "clamp": """\
/* NaN becomes the lower end. */
static inline float clamp(float value, float low, float high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}""",
    "prepare": """\
static inline float prepare(double value, double fill, double low, double high, double shift,
                            double unit) {
  return (float)((clip(isnan(value) ? fill : value, low, high) - shift) / unit);
}""",
    "look_up": """\
/* The table ends with the entries for a new category and for a missing value. */
static inline float look_up(double code, const float *table, long count) {
  return table[isnan(code) ? count + 1 : code >= 0 && code < count ? (long)code : count];
}""",
}

_UNITS = {"time": ", in seconds (for a date, since 1970 in UTC)", "duration": ", in seconds"}


def write(model: Model) -> str:
    """Return a file that defines ``void predict(const double *x, double *out)``."""
    body = indent("\n".join(_body(model)), "  ")
    operators = "\n".join(map(_operator, statements.functions_needed(model.program)))
    definitions = [operators, *_tables(model)]
    for name, helper in reversed(_HELPERS.items()):
        if any(f"{name}(" in text for text in (body, *definitions)):
            definitions.insert(0, helper)
    return _FILE.substitute(
        interface="\n".join(f" * {line}".rstrip() for line in _interface(model)),
        columns=len(model.inputs.columns),
        outputs=model.program.outputs,
        definitions="\n\n".join(filter(None, definitions)),
        body=body,
    )


def _comment(text: str) -> str:
    """Quote a user's text on one line, so that it cannot end a comment or form a trigraph."""
    return re.sub(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?", r"\\\g<0>", repr(text))


def _interface(model: Model) -> Iterator[str]:
    yield "x holds one row. Give NAN for a missing value, and -1 for a category not listed here."
    for index, column in enumerate(model.inputs.columns):
        seconds = _UNITS.get(column.kind, "")
        unused = "" if index in model.columns_read else " (not used)"
        yield f"  x[{index}]  {_comment(column.name)}{seconds}{unused}"
        for code, category in enumerate(column.categories):
            yield f"          {code} = {_comment(category)}"
    yield ""
    if isinstance(model.target, Classes):
        yield "out gets the score of each class. The largest wins, and the first of equal ones."
        target = model.target
        even = f" * {1 - target.smoothing!r} + {target.smoothing / len(target.labels)!r}" * (
            target.smoothing > 0
        )
        yield f"The probabilities are softmax(out / {target.temperature!r}){even}."
    else:
        yield "out gets the predictions."
    for index, name in enumerate(model.target.names):
        yield f"  out[{index}]  {_comment(name)}"


def _single(value: float) -> str:
    text = format_number(single(value))
    return text + ("f" if "." in text or "e" in text else ".0f")


def _operator(operator: Operator) -> str:
    parameters = ", ".join(f"float {name}" for name in "ab"[: operator.arity])
    names = {name: f"{name}f" for name in statements.FUNCTIONS} | {"abs": "fabsf", "where": "where"}
    formula = re.sub(r"\w+(?=\()", lambda call: names[call[0]], operator.formula)
    return f"static inline float op_{operator.name}({parameters}) {{ return {formula}; }}"


def _tables(model: Model) -> Iterator[str]:
    for index, feature in model.features.items():
        if isinstance(feature, Lookup):
            entries = fill(", ".join(map(_single, feature.table)), 98, break_on_hyphens=False)
            yield f"static const float table{index}[] = {{\n{indent(entries, '  ')}\n}};"


def _body(model: Model) -> Iterator[str]:
    program, target = model.program, model.result
    if not model.features:
        yield "(void)x;"
    for index, feature in model.features.items():
        value = _feature(index, feature)
        if index in program.scaling:
            shift, scale = map(_single, program.scaling[index])
            value = f"({value} - {shift}) * {scale}"
        yield f"const float x{index} = {value};"
    start = ", ".join(map(_single, program.bias)) if program.bias else "0"
    yield f"{'int32_t' if program.fixed else 'float'} total[PLGP_OUTPUTS] = {{{start}}};"
    for factor in program.factors:
        if lines := "\n".join(_factor(factor, program)):
            yield f"{{\n{indent(lines, '  ')}\n}}"
    total = f"(float)total[k] * {_single(program.fixed[0])}" if program.fixed else "total[k]"
    if program.transform:
        total = f"op_{SPELLED[program.transform].name}({total})"
    yield "for (long k = 0; k < PLGP_OUTPUTS; ++k) {"
    yield f"  out[k] = clamp({total}, {_single(-LARGEST)}, {_single(LARGEST)});"
    yield "}"
    for k, item in enumerate(() if isinstance(target, Classes) else target.items):
        value = f"out[{k}] * {item.unit!r} + {item.shift!r}"
        yield f"out[{k}] = clip({value}, {item.low!r}, {item.high!r});"


def _feature(index: int, feature: Feature) -> str:
    value = f"x[{feature.column}]"
    match feature:
        case Number(_, missing, low, high, shift, unit):
            return f"prepare({value}, {missing!r}, {low!r}, {high!r}, {shift!r}, {unit!r})"
        case Indicator(code=None):
            return f"(isnan({value}) ? 1.0f : 0.0f)"
        case Indicator():
            return f"({value} == {feature.code} ? 1.0f : 0.0f)"
        case Lookup():
            return f"look_up({value}, table{index}, {len(feature.table) - 2})"


def _factor(factor: Factor, program: Program) -> Iterator[str]:
    if registers := statements.registers(factor, program.outputs):
        yield f"float {', '.join(f'r{register} = 0' for register in registers)};"
    for conditions, instruction in statements.assignments(factor):
        tests = " && ".join(
            statements.expression(condition, _single, False) for condition in conditions
        )
        guard = f"if ({tests}) " if tests else ""
        yield f"{guard}r{instruction.target} = {statements.expression(instruction, _single, False)};"
    for line in statements.closing_lines(factor, program, _single, "(int32_t)lrintf({})"):
        yield f"{line};"
