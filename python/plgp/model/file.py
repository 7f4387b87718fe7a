"""The model file: versioned JSON that loads without running code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._support.files import StrPath, atomic_file
from .front import Front
from .records import from_json, to_json

FORMAT = "plgp-model"
VERSION = 2  # version 1 differs only in giving durations the kind "time"
MAX_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Contents:
    """What a model file holds.

    Attributes
    ----------
    parameters : dict
        The estimator's parameters, as JSON values.
    named_columns : bool
        Whether the training table had column names.
    front : Front
        The programs, with their inputs and target.
    """

    parameters: dict[str, Any]
    named_columns: bool
    front: Front


def write(path: StrPath, contents: Contents) -> None:
    """Write a model file, whole or not at all."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": contents.parameters,
        "named_columns": contents.named_columns,
        "front": to_json(contents.front),
    }
    data = json.dumps(document, allow_nan=False, separators=(",", ":")).encode() + b"\n"
    if len(data) > MAX_BYTES:
        raise ValueError(f"the model is past the limit of {MAX_BYTES >> 20} MiB for a model file")
    with atomic_file(path) as file:
        file.write(data)


def read(path: StrPath) -> Contents:
    """Read a model file. Any fault in it raises a ValueError that names the cause."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path} is too large: a model file has at most {MAX_BYTES >> 20} MiB")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a plgp model, or is truncated: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a plgp model")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} is from a newer plgp: its format version is {version}, "
            f"and this plgp reads up to {VERSION}"
        )
    try:
        if type(version) is not int or version < 1:
            raise ValueError("it has no valid format version")
        kinds = {"parameters": dict, "named_columns": bool, "front": Front}
        return Contents(*(from_json(kind, document.get(key), key) for key, kind in kinds.items()))
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(f"the model file {path} is damaged: {error}") from None
