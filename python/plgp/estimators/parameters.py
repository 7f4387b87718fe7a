"""An estimator's parameters as JSON values, for the model file."""

import dataclasses
import math
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from .._support.checks import check_choice, check_integer
from ..algorithms import NAMES
from ..algorithms.registry import make_algorithm
from ..evolution.search import Algorithm


def parameters_to_json(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters that JSON can hold. Functions and the user's classes are left out."""
    kept = {}
    for name, value in parameters.items():
        with suppress(TypeError):
            kept[name] = _plain(value)
    return kept


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Algorithm) and type(value).__name__ in NAMES.values():
        settings = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return {"name": type(value).__name__, "settings": parameters_to_json(settings)}
    if isinstance(value, dict):
        return {"items": _plain(list(value.items()))}  # JSON's keys can only be text
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise TypeError


def parameters_from_json(stored: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Undo `parameters_to_json`."""
    for name in stored:
        check_choice("each name", name, known)
    if stored.get("n_jobs") is not None:  # the only one that predictions use
        check_integer("n_jobs", stored["n_jobs"], -1024, 1024)
    return {name: _restored(value) for name, value in stored.items()}


def _restored(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "items" in value:
        return dict(value["items"])
    settings = {
        name: tuple(item) if isinstance(item, list) else _restored(item)
        for name, item in dict(value.get("settings", ())).items()
    }
    return make_algorithm(str(value.get("name")), settings)
