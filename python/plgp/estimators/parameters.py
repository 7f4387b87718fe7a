"""An estimator's parameters as JSON values, for the model file."""

import dataclasses
import json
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
        if isinstance(value, Algorithm) and type(value).__name__ in NAMES.values():
            settings = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
            value = {"name": type(value).__name__, "settings": parameters_to_json(settings)}
        elif isinstance(value, dict):
            value = list(value.items())  # JSON's keys can only be text
        with suppress(TypeError, ValueError):
            kept[name] = json.loads(json.dumps(value, allow_nan=False, default=np.generic.item))
    return kept


def parameters_from_json(stored: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Undo `parameters_to_json`."""
    parameters = dict(stored)
    for name in parameters:
        check_choice("each name", name, known)
    if parameters.get("n_jobs") is not None:  # the only one that predictions use
        check_integer("n_jobs", parameters["n_jobs"], -1024, 1024)
    if isinstance(weights := parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(weights)
    if isinstance(algorithm := parameters.get("algorithm"), dict):
        settings = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in dict(algorithm.get("settings", ())).items()
        }
        parameters["algorithm"] = make_algorithm(str(algorithm.get("name")), settings)
    return parameters
