"""The model file: versioned JSON that loads without running code."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._support.files import StrPath, atomic_file
from .._support.serial import convert, from_json, to_json
from ..program import Program
from . import schema
from .explaining.evidence import Evidence
from .front import Front
from .migrations import VERSION, migrate

FORMAT = "plgp-model"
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
    evidence : dict of Program to Evidence
        What the training rows say about each program, where that is known.
    """

    parameters: dict[str, Any]
    named_columns: bool
    front: Front
    evidence: dict[Program, Evidence] = field(default_factory=dict)


def encode(contents: Contents) -> bytes:
    """Return the text of a model file."""
    document = schema.Document(
        format=FORMAT,
        version=VERSION,
        parameters=contents.parameters,
        named_columns=contents.named_columns,
        front=schema.recorded(contents.front),
        evidence=tuple(contents.evidence.get(one.program) for one in contents.front.candidates),
    )
    return to_json(document, allow_nan=False) + b"\n"


def write(path: StrPath, contents: Contents) -> None:
    """Write a model file, whole or not at all."""
    data = encode(contents)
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
    return decode(data, path)


def decode(data: bytes, path: StrPath) -> Contents:
    """Undo `encode`, for any version so far. Errors name the `path` that the text came from."""
    try:
        document = from_json(data)
    except ValueError as error:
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
        migrate(document, version)
        stored = convert(document, schema.Document)
        front = stored.front.restored()
        pairs = zip(front.candidates, stored.evidence, strict=False)
        evidence = {candidate.program: own for candidate, own in pairs if own}
        for own in evidence.values():
            own.check(len(front.inputs.columns), len(front.target.names))
        return Contents(stored.parameters, stored.named_columns, front, evidence)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(f"the model file {path} is damaged: {error}") from None
