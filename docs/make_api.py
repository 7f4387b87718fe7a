"""Writes api.md from the docstrings: ./run python docs/make_api.py."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import plgp
from plgp.experiment import Comparison
from plgp.tables import read_table


def _signature(thing: Any) -> str:
    if not callable(thing):
        return ""
    parameters = inspect.signature(thing).parameters.values()
    plain = [
        p.replace(annotation=p.empty) for p in parameters if not p.name.startswith(("self", "_"))
    ]
    return str(inspect.Signature(plain))


def _section(name: str, thing: Any, level: str) -> str:
    return f"{level} {name}\n\n```text\n{name}{_signature(thing)}\n\n{inspect.getdoc(thing)}\n```\n"


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("plgp")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        member = getattr(kind, name)
        is_code = inspect.isroutine(member) or isinstance(member, property | cached_property)
        if is_code and getattr(member, "__module__", "plgp").startswith(("plgp", "functools")):
            yield name, member


def _class_sections(kind: type, seen: set[Any]) -> Iterator[str]:
    for base in kind.__mro__[1:]:  # bases document the settings that several classes share
        is_hidden = base.__module__.startswith("plgp") and base.__name__ not in plgp.__all__
        if is_hidden and base not in seen and not base.__name__.endswith("Learner"):
            seen.add(base)
            yield f"### Shared: {base.__name__}\n\n```text\n{inspect.getdoc(base)}\n```\n"
    if kind is plgp.Algorithm or not issubclass(kind, plgp.Algorithm):
        for name, member in _members(kind):
            if member not in seen:
                seen.add(member)
                yield _section(f"{kind.__name__}.{name}", member, "###")


def _sections(module: Any, seen: set[Any]) -> Iterator[str]:
    for name in sorted(module.__all__, key=str.lower):
        thing = getattr(module, name)
        if inspect.ismodule(thing):
            yield from _sections(thing, seen)
        elif callable(thing):
            yield _section(f"{module.__name__}.{name}", thing, "##")
        if inspect.isclass(thing):
            yield from _class_sections(thing, seen)


def render() -> str:
    """Return the text of api.md."""
    title = "# API reference\n\nMade from the docstrings. A shared member appears once.\n"
    seen: set[Any] = set()
    return "\n".join(
        [
            title,
            *_sections(plgp, seen),
            _section("plgp.experiment.Comparison", Comparison, "##"),
            *_class_sections(Comparison, seen),
            _section("plgp.tables.read_table", read_table, "##"),
        ]
    )


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(render(), "utf-8")
