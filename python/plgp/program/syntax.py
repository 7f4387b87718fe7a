"""Reads the text of a program into its parts."""

import re
from typing import Any

import numpy as np

from .._core import FEATURE_TAG
from .definitions import read_definition
from .factor import rounded
from .instructions import operand_word, parse_instruction, parse_written_instruction

MAX_TEXT = 64 * 2**20
SEPARATOR, AS_WRITTEN = "---", "as written"

_Fields = dict[str, Any]


def parse_text(text: str) -> tuple[_Fields, list[_Fields]]:
    """Return the arguments of a `Program`, and those of each `Factor`."""
    if not isinstance(text, str):
        raise TypeError(f"a program's text must be a str, not {type(text).__name__}")
    if len(text) > MAX_TEXT:
        raise ValueError(f"the program's text is past the limit of {MAX_TEXT:,} characters")
    header: _Fields = {"scaling": {}, "define": {}}
    factors: list[_Fields] = [{"code": []}]
    for number, line in enumerate(text.splitlines(), 1):
        for statement in filter(None, map(str.strip, line.partition("#")[0].split(";"))):
            try:
                _read_statement(statement, header, factors)
            except ValueError as error:
                raise ValueError(
                    f"line {number}: cannot read {statement[:80]!r}: {error}"
                ) from None
    del header["define"]
    as_written = header.pop(AS_WRITTEN, False)
    for factor in factors:
        factor["code"] = np.array(factor["code"], np.uint32).reshape(-1, 4)
        if as_written:
            factor["constants"] = np.array(factor.get("constants", ()), float).reshape(-1, 2)
    return header, factors


def _read_statement(statement: str, header: _Fields, factors: list[_Fields]) -> None:
    keyword, *words = statement.split()
    as_written = AS_WRITTEN in header
    if statement == SEPARATOR:
        factors.append({"code": []})
    elif [keyword, *words] == AS_WRITTEN.split():
        if factors != [{"code": []}] or "bias" in header:
            raise ValueError("it must come first")
        _set_once(header, AS_WRITTEN, True)
    elif keyword == "define":
        operator = read_definition(" ".join(words))
        _set_once(header["define"], operator.name, operator)
    elif keyword == "outputs":
        _set_once(header, keyword, int(_exactly(words, "COUNT")[0]))
    elif keyword == "transform":
        _set_once(header, keyword, _exactly(words, "OPERATOR")[0])
    elif keyword == "fixed":
        _set_once(header, keyword, _numbers(_exactly(words, "STEP LIMIT")))
    elif keyword == "bias":
        _set_once(header, keyword, _numbers(words, as_written))
    elif keyword == "standardize":
        feature, *numbers = _exactly(words, "FEATURE SHIFT SCALE")
        if not re.fullmatch("x[0-9]{1,12}", feature):
            raise ValueError(f"{feature!r} is not a feature")
        _set_once(header["scaling"], operand_word(feature) - FEATURE_TAG, _numbers(numbers))
    elif keyword == "weights":
        _set_once(factors[-1], keyword, _numbers(words, as_written))
    elif keyword == "clip":
        _set_once(factors[-1], keyword, _numbers(_exactly(words, "LOW HIGH")))
    elif as_written:
        code, constants = parse_written_instruction(" ".join([keyword, *words]))
        factors[-1]["code"].append(code)
        factors[-1].setdefault("constants", []).append(constants)
    else:
        factors[-1]["code"].append(parse_instruction(" ".join([keyword, *words]), header["define"]))


def _exactly(words: list[str], form: str) -> list[str]:
    if len(words) != len(form.split()):
        raise ValueError(f"expected {form}")
    return words


def _numbers(words: list[Any], as_written: bool = False) -> tuple[float, ...]:
    if not words:
        raise ValueError("expected numbers")
    return rounded(words, as_written)


def _set_once(fields: dict[Any, Any], key: object, value: object) -> None:
    if key in fields:
        raise ValueError("it is given twice")
    fields[key] = value
