"""A folder of finished results, each in a file named for all that it depends on."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._support.files import StrPath, atomic_file
from .._support.serial import from_json, to_json
from .._support.version import code_digest

#: Taken on import, since files that are edited later do not change the code that runs.
_CODE = code_digest()


class Store:
    """Keeps values in the types of JSON. With no folder, it keeps nothing."""

    def __init__(self, folder: StrPath | None) -> None:
        self.folder = None if folder is None else Path(folder)
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)

    def load(self, identity: Mapping[str, str]) -> Any:
        """Return the stored value, or None if there is none or its file is damaged."""
        if self.folder is None:
            return None
        try:
            stored = from_json((self.folder / _file_name(identity)).read_bytes())
            return stored["value"] if stored["digest"] == _digest(stored["value"]) else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def save(self, identity: Mapping[str, str], value: Any) -> None:
        """Write a value, whole or not at all."""
        if self.folder is not None:
            stored = {"identity": identity, "digest": _digest(value), "value": value}
            with atomic_file(self.folder / _file_name(identity)) as file:
                file.write(to_json(stored))


def _digest(value: Any) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:32]


def _file_name(identity: Mapping[str, str]) -> str:
    return f"{_digest([_CODE, sorted(identity.items())])}.json"
