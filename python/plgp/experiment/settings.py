"""Reads the TOML file that describes a comparison."""

import difflib
import pkgutil
import tomllib
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import all_estimators

from .._support.checks import check_choice
from ..algorithms.registry import make_algorithm
from ..evolution.search import Algorithm

#: The arguments of `compare` that the file may set.
OPTIONS = (
    "runs",
    "generations",
    "evaluations",
    "time_limit",
    "test_size",
    "validation",
    "standardize",
    "seed",
)


def read_settings(path: Path) -> dict[str, Any]:
    """Return arguments for `compare`: the options at the top, and each ``[algorithms.NAME]``."""
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"), parse_float=_number)
        for key in settings:
            check_choice("each key", key, [*OPTIONS, "algorithms"])
        sections = settings.get("algorithms")
        if not isinstance(sections, dict) or not sections:
            raise ValueError("there is no section such as [algorithms.plgp]")
        return settings | {
            "algorithms": {name: _algorithm(name, sections[name]) for name in sections}
        }
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _number(text: str) -> float:
    """Read 1e3 as a whole number, which a count must be."""
    value = float(text)
    return (
        int(value) if value.is_integer() and abs(value) < 2**53 and "e" in text.lower() else value
    )


def _algorithm(name: str, section: object) -> Algorithm | BaseEstimator:
    if not isinstance(section, dict):
        raise ValueError(f"{name!r} must be a section of its own, as in [algorithms.plgp]")
    settings = dict(section)
    for part, value in settings.items():
        if isinstance(value, dict) and "estimator" not in settings:
            raise ValueError(f'a name with a dot needs quotes, as in [algorithms."{name}.{part}"]')
    try:
        if "estimator" in settings:
            return _estimator_class(str(settings.pop("estimator")))(**settings)
        return make_algorithm(settings.pop("algorithm", name), settings)
    except (TypeError, ValueError) as error:
        raise ValueError(f"in [algorithms.{name}]: {error}") from None


def _estimator_class(name: str) -> Any:
    """Return one of scikit-learn's by its name, or another package's by its dotted name."""
    known = dict(all_estimators())
    try:
        found = pkgutil.resolve_name(name) if "." in name else known.get(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"the estimator {name!r} cannot be imported: {error}") from None
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        hint = "".join(f". Did you mean {n!r}?" for n in difflib.get_close_matches(name, known, 1))
        raise ValueError(f"{name!r} is not a scikit-learn estimator{hint}")
    if not hasattr(found, "predict"):
        raise ValueError(f"{name} makes no predictions, so it cannot be a baseline")
    return found
