"""Lays out a fitted model as HTML, for notebooks and for the report."""

from functools import cache
from itertools import islice
from typing import Any

from .explaining.explanation import Explanation
from .explaining.link import percentage
from .explaining.outline import Outline

_OPEN_ENTRIES, _FEWEST_OPEN_ENTRIES = 14, 3
#: What a page holds at most, so that a browser stays quick.
_MOST_ENTRIES, _MOST_SUMS, _MOST_CLAUSES, _MOST_CODE_LINES = 400, 30, 200, 400


@cache
def template(package: str, name: str) -> Any:
    """Return a template from a package's folder. All that is put into it is escaped."""
    import jinja2  # slow to import

    loader = jinja2.PackageLoader(package, "")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percentage"] = percentage
    return environment.get_template(name)


def model_html(outline: Outline) -> str:
    """Return a model's equations, scorecards or leading columns, with their notes."""
    sums = len(outline.link.names)
    shown = range(min(sums, _MOST_SUMS) if outline.form == "scorecard" else 0)
    most = _MOST_ENTRIES // max(len(shown), 1)
    cards = [(outline.opening(at), list(islice(outline.items(at), most + 1))) for at in shown]
    return template(__package__, "model.html").render(
        outline=outline,
        cards=[(opening, items[:most]) for opening, items in cards],
        is_cut=0 < len(shown) < sums or any(items[most:] for _, items in cards),
        open_entries=max(_OPEN_ENTRIES // sums, _FEWEST_OPEN_ENTRIES),
        most_clauses=_MOST_CLAUSES,
    )


def code_text(explanation: Explanation) -> str:
    """Return the start of the register code."""
    lines = str(explanation.model).split("\n")
    if (hidden := len(lines) - _MOST_CODE_LINES) > 0:
        lines[_MOST_CODE_LINES:] = [f"… and {hidden:,} more lines, which program_ has"]
    return "\n".join(lines)


def notebook_view(explanation: Explanation) -> str:
    """Return the model and its scores, with its code and its front folded away."""
    outline = Outline(explanation)
    marks = {flag: lambda on: "✓" * bool(on) for flag in ("extrapolates", "chosen")}
    front = explanation.front.table()
    return template(__package__, "notebook.html").render(
        outline=outline,
        model=model_html(outline),
        code=code_text(explanation),
        front=front.to_html(formatters=marks, float_format="{:.4f}".format, na_rep="", border=0),
    )
