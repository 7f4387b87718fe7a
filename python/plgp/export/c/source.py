"""Collects the private parts of a C file: its constant tables, and the helpers that it calls."""

import re
from collections.abc import Iterable, Sequence
from string import Template
from textwrap import fill, indent

from ...program import Program
from ...program.instructions import format_double, format_number, single
from .. import statements
from .helpers import HELPERS

_FLASH = """\
/* On AVR, tables stay in flash. */
#ifndef PLGP_FLASH
#ifdef __AVR__
#include <avr/pgmspace.h>
#define PLGP_FLASH PROGMEM
#define PLGP_READ(kind, entry) pgm_read_##kind(&(entry))
#else
#define PLGP_FLASH
#define PLGP_READ(kind, entry) (entry)
#endif
#endif"""

_NEEDS_NAN = """\
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "This model needs NaN for missing values: compile it without -Ofast or -ffast-math."
#endif"""

_NO_FUSING = """\
/* Fusing a product and a sum would round differently from the model. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif"""

_END = """\
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif
"""

#: In float32, these helpers stand in for libm's functions, which take several times the flash.
_COMPACT = {
    "exp": "exponential",
    "tanh": "squashed",
    "sin": "sine",
    "cos": "cosine",
    "sqrt": "root",
}
#: The values that each type of integer holds, and avr-libc's name for its width.
_INTEGERS = {
    "uint8_t": (range(2**8), "byte"),
    "int8_t": (range(-(2**7), 2**7), "byte"),
    "uint16_t": (range(2**16), "word"),
    "int16_t": (range(-(2**15), 2**15), "word"),
    "uint32_t": (range(2**32), "dword"),
}


def literal(value: float, kind: str) -> str:
    """Return a constant of the type ``float`` or ``double``."""
    text = format_number(single(value)) if kind == "float" else format_double(value)
    return text + ".0" * text.lstrip("-").isdigit() + "f" * (kind == "float")


def block(head: str, lines: Iterable[str]) -> str:
    """Return lines between braces."""
    body = indent("\n".join(lines), "  ")
    return f"{head} {{\n{body}\n}}".lstrip()


class Table:
    """A constant array, stored as the narrowest integers that hold its values if there are any.

    Its entries are read as the type `real`, if that is given.
    """

    def __init__(self, name: str, values: Sequence[float], real: str | None = None) -> None:
        self.name, self.real = name, real
        # A step between two whole numbers lies on a half.
        self.in_halves = any(value % 1 for value in values) and not any(v % 0.5 for v in values)
        scaled = [value * (1 + self.in_halves) for value in values]
        wholes = [int(value) for value in scaled if value % 1 == 0]
        ends = (min(wholes), max(wholes)) if len(wholes) == len(values) else (-(2**32),)
        fitting = [kind for kind, (held, _) in _INTEGERS.items() if all(e in held for e in ends)]
        self.kind = fitting[0] if fitting else str(real)
        entries = map(str, wholes) if fitting else (literal(value, self.kind) for value in values)
        head = f"static const {self.kind} {name}[] PLGP_FLASH ="
        self.definition = block(head, [fill(", ".join(entries), 98, break_on_hyphens=False)]) + ";"

    def read(self, entry: str) -> str:
        """Return the value of an entry, which is written as in ``name[3]``."""
        if self.kind not in _INTEGERS:
            return f"PLGP_READ(float, {entry})"
        casts = [self.real, self.kind if self.kind.startswith("int") else None]
        prefix = "".join(f"({kind})" for kind in casts if kind)
        value = f"{prefix}PLGP_READ({_INTEGERS[self.kind][1]}, {entry})"
        return f"({value} / 2)" if self.in_halves else value


class Source:
    """A file in the making.

    Attributes
    ----------
    real, work : str
        The type of the inputs and outputs, and the one in which the program runs.
    is_plain : bool
        Whether it is a formula, which has no guards or clips even when rounded to float32.
    """

    def __init__(self, program: Program, real: str, prefix: str, is_plain: bool) -> None:
        self.is_plain = is_plain
        self.program, self.real, self.prefix = program, real, prefix
        self.work = "double" if program.as_written else "float"
        self.tables: list[Table] = []

    def table(self, name: str, values: Sequence[float], real: str | None = None) -> Table:
        """Add a constant array."""
        self.tables.append(Table(name, values, real))
        return self.tables[-1]

    def constant(self, value: float) -> str:
        """Return a constant of the program."""
        return literal(value, self.work)

    def _call(self, function: str) -> str:
        """Return how the program calls one of the operator table's functions."""
        own = {"where": "where", "abs": "magnitude"} | (_COMPACT if self.real == "float" else {})
        if function in own:
            return own[function]
        # Where sinf is only another name for sin, as on AVR, its result needs the cast.
        return f"(float){function}f" if self.work == "float" else function

    def text(self, functions: list[str]) -> str:
        """Return what follows the header. None of the code may hold a user's text."""
        parts = [*self._operators(functions), *functions]
        for name, helper in reversed(HELPERS.items()):
            if any(re.search(rf"\b{name}\(", part) for part in parts):
                suffix = "f" * (self.real == "float")
                parts.insert(
                    0, Template(helper).substitute(real=self.real, work=self.work, f=suffix)
                )
        code = "\n\n".join([*(table.definition for table in self.tables), *parts])
        called = set(re.findall(r"\b(\w+?)f?\(", code))
        includes = ["#include <math.h>"] * bool(
            called & {*statements.FUNCTIONS, "lrint"} - {"where"}
        )
        private = {*re.findall(r"^static \w[\w ]* (\w+)[(\[]", code, re.MULTILINE)}
        code = re.sub(r"/\*.*?\*/|\w+", lambda m: self.prefix * (m[0] in private) + m[0], code)
        start = ["\n".join([*includes, "#include <stdint.h>"])]
        start += [_NEEDS_NAN] * bool(re.search(r"\b(is_missing|clamp)\(", " ".join(parts)))
        return "\n\n".join([*start, _NO_FUSING, *[_FLASH] * bool(self.tables), code, _END])

    def _operators(self, functions: list[str]) -> Iterable[str]:
        for operator in statements.functions_needed(self.program, self.is_plain):
            if any(f"op_{operator.name}(" in function for function in functions):
                formula = statements.definition(operator, self.is_plain)
                formula = re.sub(r"\w+(?=\()", lambda call: self._call(call[0]), formula)
                parameters = ", ".join(f"{self.work} {name}" for name in "ab"[: operator.arity])
                head = f"static {self.work} op_{operator.name}({parameters})"
                yield block(head, [f"return {formula};"])
