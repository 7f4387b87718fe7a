"""Translates a model, with the preparation of its data, into code, mathematics or a graph."""

from importlib import import_module
from typing import Any

#: For each format, the module and the function that write it, and the options that it takes.
_WRITERS = {
    "python": ("python", "write", ()),
    "c": ("c", "write", ("name", "precision")),
    "h": ("c", "write_header", ("name", "precision")),
    "sql": ("sql", "write", ("dialect",)),
    "latex": ("latex", "write", ()),
    "dot": ("dot", "write", ()),
}
FORMATS = tuple(_WRITERS)

__all__ = ["FORMATS", "export", "to_sympy"]


def export(
    source: Any,
    to: str,
    *,
    name: str | None = None,
    precision: str | None = None,
    dialect: str | None = None,
) -> str:
    """Return a model as text in another language.

    Parameters
    ----------
    source : fitted estimator or Program
        A bare program reads its columns as they are.
    to : "python", "c", "h", "sql", "latex" or "dot"
        The language; "h" is the header of "c". LaTeX needs the extra ``sympy``.
    name : str, optional
        For C, what its functions and constants start with, as in ``price_predict``.
    precision : "float64" or "float32", optional
        For C, whether it takes and gives ``double``, which is the default, or has only ``float``.
    dialect : str, optional
        For SQL: "postgres", which is the default, "duckdb", "sqlite", or another that sqlglot has.

    Returns
    -------
    str
    """
    from .._support.checks import check_choice  # these are slow to import
    from .statements import exported_model

    check_choice("the format", to, FORMATS)
    module, function, known = _WRITERS[to]
    given = {"name": name, "precision": precision, "dialect": dialect}
    options = {option: value for option, value in given.items() if value is not None}
    if misplaced := sorted(options.keys() - known):
        raise ValueError(f"{misplaced[0]} does not apply to the format {to!r}")
    return getattr(import_module(f".{module}", __name__), function)(
        exported_model(source), **options
    )


def to_sympy(source: Any, steps: bool = False) -> Any:
    """Return a model as a SymPy expression, whose symbols bear the names of the columns.

    Parameters
    ----------
    source : fitted estimator or Program
        A bare program reads its columns as they are.
    steps : bool
        Whether to name intermediate results, so that a program of any length stays manageable.

    Returns
    -------
    Expr or list of Expr
        A list if there are several targets or classes. With `steps`, a pair as ``sympy.cse``
        gives: a list of (symbol, definition), and the list of outputs.
    """
    from .statements import exported_model  # slow to import
    from .symbolic import Translation

    translation = Translation(exported_model(source))
    if steps:
        return list(translation.steps.items()), translation.outputs
    outputs = translation.inlined()
    return outputs[0] if len(outputs) == 1 else outputs
