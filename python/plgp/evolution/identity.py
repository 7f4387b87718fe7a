"""Describes settings as text, so that stored work is never taken for that of other settings."""

import dataclasses
import dis
import inspect
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType

import numpy as np

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_SPECIAL_METHODS = ("__init__", "__post_init__", "__call__")


def describe(value: object, by_source: bool = False) -> str:
    """Return text that is the same in every process for equal settings.

    The user's functions and classes count by their code, and by all that they capture or name.
    Code is bytecode, or else `by_source` its text if that can be found, which any Python shares.
    """
    seen: dict[int, tuple[int, object]] = {}  # which also keeps each alive, and its id its own

    def text(item: object) -> str:
        if isinstance(item, np.generic):
            item = item.item()
        if item is None or isinstance(item, str | bytes | int | float | complex):
            return repr(item)
        if isinstance(item, set | frozenset):
            return str(sorted(describe(member, by_source) for member in item))
        if by_source and isinstance(item, CodeType):
            return _source(item)
        if not isinstance(item, tuple):
            if id(item) in seen:
                return f"#{seen[id(item)][0]}"
            seen[id(item)] = len(seen), item
        return f"({', '.join(map(text, _parts(item)))})"

    return text(value)


def _source(code: CodeType) -> str:
    try:
        return inspect.getsource(code)
    except OSError:  # typed at a prompt, or made by exec
        return ""


def _parts(item: object) -> list[object]:
    if isinstance(item, tuple | list):
        return list(item)
    if isinstance(item, dict):
        return list(item.items())
    if isinstance(item, CodeType):
        return [item.co_code, item.co_names, item.co_consts]
    if isinstance(item, partial):
        return [item.func, item.args, item.keywords]
    if isinstance(item, property):
        return [item.fget]
    if inspect.ismethod(item) or isinstance(item, staticmethod | classmethod):
        return [item.__func__, getattr(item, "__self__", None)]
    if inspect.ismodule(item):
        return [item.__name__]
    if isinstance(item, FunctionType):
        return _function_parts(item)
    if isinstance(item, type):
        return _class_parts(item)
    if dataclasses.is_dataclass(item):
        return [type(item), {f.name: getattr(item, f.name, None) for f in dataclasses.fields(item)}]
    if hasattr(item, "__dict__") and _is_users(type(item)):
        return [type(item), vars(item)]
    return [type(item), _pickled_hash(item), getattr(item, "__wrapped__", None)]


def _function_parts(function: FunctionType) -> list[object]:
    if _package(function) == "plgp":  # whose code may change without changing a run
        return [function.__qualname__, _captured(function)]
    names = sorted(_global_names(function.__code__)) if _is_users(function) else ()
    named = {name: function.__globals__[name] for name in names if name in function.__globals__}
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, _captured(function), named]


def _captured(function: FunctionType) -> list[object]:
    """Return the values of the outer variables that a function reads, as far as they are set."""
    return [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _class_parts(kind: type) -> list[object]:
    if not _is_users(kind):
        return [kind.__qualname__]
    members = vars(kind).items()
    own = {name: item for name, item in members if name[:2] != "__" or name in _SPECIAL_METHODS}
    return [kind.__qualname__, kind.__bases__, own]


def _is_users(item: type | FunctionType) -> bool:
    if _package(item) == "plgp" or _package(item) in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(item.__module__), "__file__", None) or ""
    # A tool that runs a script, such as a debugger, may lend it its own main module.
    return item.__module__ == "__main__" or _LIBRARY_FOLDERS.isdisjoint(Path(file).parts)


def _package(item: type | FunctionType) -> str:
    return (item.__module__ or "").partition(".")[0]


def _pickled_hash(item: object) -> str:
    """Return a hash of an object's state, or nothing if it has none to store, as a lock has not."""
    import joblib  # slow to import

    try:
        return str(joblib.hash(item))
    except Exception:  # pickling runs the object's own code, which may raise anything
        return ""
