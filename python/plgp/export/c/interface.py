"""The header of a model in C: its functions, and a named constant for each position and code."""

import re
from collections.abc import Iterator
from functools import cached_property

from ..._support.checks import check_choice
from ...model import Model
from ...preparation.targets import Classes
from ..words import distinct, word

_TYPES = {"float64": "double", "float32": "float"}
_UNITS = {"time": ", in seconds since 1970 in UTC", "duration": ", in seconds"}


def comment(text: str) -> str:
    """Quote a user's text on one line, so that it cannot end a comment or form a trigraph."""
    return re.sub(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?", r"\\\g<0>", repr(text))


class Interface:
    """What a caller sees.

    Attributes
    ----------
    real : str
        The type of the inputs and outputs.
    prefix : str
        What every private name starts with, so that two models can share a file.
    """

    def __init__(self, model: Model, name: str | None, precision: str) -> None:
        check_choice("precision", precision, _TYPES)
        if name is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", str(name)):
            raise ValueError(f"name must be a letter and then letters, digits or _, not {name!r}")
        self.model, self.real = model, _TYPES[precision]
        self.prefix = f"{name or 'plgp'}_"
        self.predict = f"{name}_predict" if name else "predict"
        self.outputs = self._macro("OUTPUTS")

    def _macro(self, *parts: str) -> str:
        return (self.prefix + "_".join(parts)).upper()

    @cached_property
    def _words(self) -> list[str]:
        columns = self.model.inputs.columns
        return distinct(word(column.name) or str(at) for at, column in enumerate(columns))

    def column(self, index: int) -> str:
        """Return the constant for a column's position."""
        return self._macro("COLUMN", self._words[index])

    def signatures(self) -> dict[str, str]:
        """Return the declaration of each function."""
        row, out = f"const {self.real} *x", f"{self.real} *out"
        signatures = {"predict": f"void {self.predict}({row}, {out})"}
        if isinstance(self.model.target, Classes):
            signatures["class"] = f"int {self.predict}_class({row})"
            signatures["proba"] = f"void {self.predict}_proba({row}, {out})"
        return signatures

    def header(self) -> str:
        """Return the text of the header."""
        return "\n".join(self._lines()) + "\n"

    def _lines(self) -> Iterator[str]:
        guard, signatures = self._macro("MODEL_H"), self.signatures()
        yield from ("/* A model exported by plgp. */", f"#ifndef {guard}", f"#define {guard}", "")
        yield from self._inputs()
        yield from self._outputs()
        yield from ("", "#ifdef __cplusplus", 'extern "C" {', "#endif", "")
        if "class" in signatures:
            yield "/* Gives each class's score. The largest wins, and the first of equal ones. */"
            yield f"{signatures['predict']};"
            yield from ("/* Returns the class that wins. */", f"{signatures['class']};")
            yield from ("/* Gives the probability of each class. */", f"{signatures['proba']};")
        else:
            yield f"{signatures['predict']};"
        yield from ("", "#ifdef __cplusplus", "}", "#endif", f"#endif /* {guard} */")

    def _inputs(self) -> Iterator[str]:
        columns = self.model.inputs.columns
        yield "/* The positions in x, which holds one row. Give NAN for a missing value. */"
        yield f"#define {self._macro('COLUMNS')} {len(columns)}"
        for index, column in enumerate(columns):
            note = _UNITS.get(column.kind, "") + " (not used)" * (
                index not in self.model.columns_read
            )
            yield f"#define {self.column(index)} {index} /* {comment(column.name)}{note} */"
        codes = [
            (
                self._macro("CATEGORY", self._words[index], word(category) or str(code)),
                code,
                category,
            )
            for index, column in enumerate(columns)
            for code, category in enumerate(column.categories)
        ]
        if codes:
            yield "\n/* The codes of the categories. Give -1 for one that is not listed. */"
        for name, (_, code, text) in zip(distinct(item[0] for item in codes), codes, strict=True):
            yield f"#define {name} {code} /* {comment(text)} */"

    def _outputs(self) -> Iterator[str]:
        names = self.model.target.names
        kind = "CLASS" if isinstance(self.model.target, Classes) else "OUTPUT"
        yield from ("", "/* The positions in out. */", f"#define {self.outputs} {len(names)}")
        words = (word(re.sub("^-", "minus ", name)) or str(at) for at, name in enumerate(names))
        for index, name in enumerate(distinct(words)):
            yield f"#define {self._macro(kind, name)} {index} /* {comment(names[index])} */"
