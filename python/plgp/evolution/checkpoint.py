"""Checkpoints: a run's state in one file, which loads without running code."""

import dataclasses
import hashlib
import sys
import time
import zipfile
from pathlib import Path

import numpy as np

from .._support.files import StrPath, atomic_file
from ..problem import Problem
from .identity import describe
from .migrations import FUNCTION, VERSION, migrate_identity, migrate_search
from .run import Ledger
from .search import Algorithm, Context, State

FORMAT = "plgp-checkpoint"
#: These change only the time, so a run may resume with other values.
_SPEED_SETTINGS = ("cache", "cache_memory", "trace_points")
#: The keys of two digests of the user's functions.
_BYTECODE, _SOURCE = f"functions ({sys.implementation.cache_tag})", "functions (source)"


def _outline(value: object) -> str:
    """Return a setting as the file records it."""
    if isinstance(value, Algorithm):
        return f"{type(value).__name__}({_outlines(value)})"
    if callable(value):
        return FUNCTION
    return repr(value.item() if isinstance(value, np.generic) else value)


def _settings(algorithm: Algorithm) -> dict[str, object]:
    names = [field.name for field in dataclasses.fields(algorithm)]
    return {name: getattr(algorithm, name) for name in names if name not in _SPEED_SETTINGS}


def _outlines(algorithm: Algorithm) -> dict[str, str]:
    return {name: _outline(value) for name, value in _settings(algorithm).items()}


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(repr(part.shape).encode())
            for column in np.atleast_2d(part.T):
                digest.update(column.tobytes())
        else:
            digest.update(_outline(part).encode())
    return digest.hexdigest()


def _digest_data(problem: Problem | None) -> str:
    if problem is None:
        return ""
    parts = problem.X, problem.y, problem.sample_weight, problem.loss, problem.outputs
    return _digest(*parts, _digest_data(problem.validation))


class Checkpoint:
    """Saves a single run now and then, and resumes it."""

    def __init__(self, path: StrPath, algorithm: Algorithm, context: Context) -> None:
        self.path = Path(path)
        self.identity = {
            "data": _digest_data(context.problem),
            "algorithm": type(algorithm).__name__,
            "initial programs": _digest(*map(str, context.initial)),
            "seed": str(context.seeds[0]),
        } | {f"settings ({name})": text for name, text in _outlines(algorithm).items()}
        given = [context.problem.loss, *_settings(algorithm).values()]
        functions = list(filter(callable, given))
        # Bytecode is what really runs, but only the same Python can compare it.
        self.identity[_BYTECODE] = _digest(describe(functions))
        self.identity[_SOURCE] = _digest(describe(functions, by_source=True))
        self._settings = _settings(algorithm)
        # A setting that is newer than the file had its default.
        self._defaults = {
            f"settings ({field.name})": _outline(field.default)
            for field in dataclasses.fields(algorithm)
            if field.default is not dataclasses.MISSING
        }
        self.due = 0.0
        self._unsaved: tuple[int, State] | None = None  # a count of generations, and their search

    def resume(self, ledger: Ledger) -> None:
        """Restore the ledger and its search, if the file exists."""
        if not self.path.exists():
            return
        stored, context = self._read(), ledger.search.context
        is_old = stored["version"] == 1
        try:
            self._check(migrate_identity(stored, self._settings, context) if is_old else stored)
            stored = migrate_search(stored, self._settings, context) if is_old else stored
            ledger.search.restore(_section(stored, "search."))
            ledger.restore(_section(stored, "ledger."))
        except (KeyError, IndexError) as error:
            raise ValueError(f"the checkpoint {self.path} is damaged: it lacks {error}") from None

    def _check(self, stored: State) -> None:
        for name, expected in self.identity.items():
            if name == _SOURCE and _BYTECODE in stored:
                continue  # a new comment changes nothing
            if str(stored.get(name, self._defaults.get(name, expected))) != expected:
                raise ValueError(
                    f"the checkpoint {self.path} is of a run that differs in its {name}; "
                    "give another path, or delete it to start again"
                )

    def _read(self) -> State:
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                stored = dict(archive)
            is_ours, version = str(stored["format"]) == FORMAT, int(stored["version"])
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError, NotImplementedError):
            is_ours = False
        if not is_ours:
            raise ValueError(f"{self.path} is not a plgp checkpoint, or is damaged")
        if version > VERSION:
            raise ValueError(f"the checkpoint {self.path} is from a newer plgp (format {version})")
        return stored

    def update(self, ledger: Ledger) -> None:
        """Take note of a generation. Write it each second, or less often if writing is slow."""
        # A copy, since the run may be stopped in the middle of the next.
        state = {name: np.array(array) for name, array in ledger.search.state().items()}
        self._unsaved = len(ledger.rows), state
        if time.monotonic() >= self.due:
            self.save(ledger)

    def save(self, ledger: Ledger) -> None:
        """Write the latest whole generation, unless the file has it."""
        if self._unsaved is None or self._unsaved[0] != len(ledger.rows):
            return
        started = time.monotonic()
        header = {"format": FORMAT, "version": VERSION, **self.identity}
        arrays = {name: np.array(value) for name, value in header.items()}
        arrays |= {f"search.{name}": array for name, array in self._unsaved[1].items()}
        arrays |= {f"ledger.{name}": array for name, array in ledger.state().items()}
        with atomic_file(self.path) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
        self._unsaved = None
        self.due = started + max(1.0, 20 * (time.monotonic() - started))


def _section(stored: State, prefix: str) -> State:
    return {
        key.removeprefix(prefix): array for key, array in stored.items() if key.startswith(prefix)
    }
