"""Translates a model, with the preparation of its data, into code, mathematics or a graph."""

from importlib import import_module
from typing import Any

from .._support.checks import check_choice

#: Each is a module of this package, with a function ``write(model)`` that returns the text.
FORMATS = ("python", "c", "latex", "dot")

__all__ = ["FORMATS", "export", "to_sympy"]


def export(source: Any, to: str) -> str:
    """Return a model as text in another language.

    Parameters
    ----------
    source : fitted estimator or Program
        A bare program reads its columns as they are.
    to : "python", "c", "latex" or "dot"
        The language. LaTeX needs the extra ``sympy``.

    Returns
    -------
    str
    """
    from .statements import exported_model  # slow to import

    check_choice("the format", to, FORMATS)
    return import_module(f".{to}", __name__).write(exported_model(source))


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
