"""Makes an algorithm from a name and settings that a user typed or a file held."""

import dataclasses
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from .._support.checks import check_choice, check_flag
from ..evolution.search import Algorithm
from . import NAMES


def make_algorithm(name: str, settings: Mapping[str, Any] | None = None) -> Algorithm:
    """Return the algorithm with that short name or class name, in any letter case."""
    classes = NAMES | {long.lower(): long for long in NAMES.values()}
    if str(name).lower() not in classes:
        check_choice("algorithm", name, NAMES)
    kind = getattr(import_module("plgp"), classes[name.lower()])
    settings = dict(settings or {})
    is_published = hasattr(kind, "published") and settings.pop("published", False)
    check_flag("published", is_published)
    for setting in settings:
        known = [field.name for field in dataclasses.fields(kind)]
        check_choice(f"a setting of {kind.__name__}", setting, known)
    return (kind.published if is_published else kind)(**settings)
