"""Shows a fitted model as text, and as HTML for notebooks."""

import html

from ..preparation.targets import Classes
from .front import Front

_SHOWN_LINES = 400


def _headline(name: str, front: Front) -> str:
    candidate = front.candidates[front.chosen]
    measure = "accuracy" if isinstance(front.target, Classes) else "R²"
    rows, score = "validation", candidate.validation_score
    if score is None:
        rows, score = "training", candidate.training_score
    headline = f"{name} of size {candidate.program.size}"
    return headline if score is None else f"{headline}, {rows} {measure} {score:.4g}"


def as_text(name: str, front: Front) -> str:
    """Return the program in the user's column names, under a headline."""
    return f"# {_headline(name, front)}\n{front.model}"


def as_html(name: str, front: Front) -> str:
    """Return the headline, the program and the table of sizes and scores."""
    lines = str(front.model).split("\n")
    if (hidden := len(lines) - _SHOWN_LINES) > 0:
        lines[_SHOWN_LINES:] = [f"... and {hidden:,} more lines, which print(model) shows"]
    program = html.escape("\n".join(lines))
    table = front.table()
    marks = {flag: lambda on: "✓" * bool(on) for flag in ("extrapolates", "chosen")}
    sizes = table.to_html(formatters=marks, float_format="{:.4f}".format, na_rep="", border=0)
    # Notebooks typeset anything between dollar signs, except in these classes.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{html.escape(_headline(name, front))}</strong></p>"
        "<details open><summary>Program</summary>"
        f'<pre style="max-height: 24em; overflow: auto">{program}</pre></details>'
        f"<details><summary>Size against score</summary>{sizes}</details></div>"
    )
