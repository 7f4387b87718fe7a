"""Brings the JSON of an older model file up to date, one version at a time."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def _from_1(document: Json) -> None:
    """Change nothing: version 1 gave durations the kind "time", which reads them alike."""


def _from_2(document: Json) -> None:
    front, parameters = document["front"], document["parameters"]
    front["inputs"]["whole_percentages"] = True
    if "doubt" in front["target"]:
        front["target"]["smoothing"] = front["target"].pop("doubt")
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = {"items": parameters["class_weight"]}


_STEPS: list[Callable[[Json], None]] = [_from_1, _from_2]
VERSION = len(_STEPS) + 1


def migrate(document: Json, version: int) -> None:
    """Change a document of that version into one of the latest."""
    try:
        for step in _STEPS[version - 1 :]:
            step(document)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not laid out as version {version} is ({error!r})") from None
