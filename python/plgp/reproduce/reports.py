"""Writes the tables and plots of a comparison or a claim to files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from .._support.extras import require
from .._support.files import atomic_file
from ..experiment.markup import escape_markdown, markdown
from ..experiment.results import Comparison
from ..tables import csv_text
from .claims import Claim
from .lab import Lab


def write_comparison(result: Comparison, folder: Path, note: Callable[[str], None]) -> None:
    """Write a comparison's runs, histories, statistics and convergence plot."""
    frames = {
        "runs": result.runs,
        "histories": result.histories,
        "summary": result.summary().reset_index(),
        "tests": result.tests(),
        "failures": result.failures,
    }
    for name, frame in frames.items():
        _write_text(folder / f"{name}.csv", csv_text(frame))
    for which in "summary", "tests":
        _write_text(folder / f"{which}.md", result.to_markdown(which))
        _write_text(folder / f"{which}.tex", result.to_latex(which))
    _write_plot(folder / "convergence.png", lambda f: result.plot(ax=f.add_subplot()), note)


def reproduce(claim: Claim, lab: Lab) -> str:
    """Measure a claim, write NAME.md, NAME.csv and NAME.png, and return the Markdown."""
    finding = claim.measure(lab)
    parts = [f"## {claim.name}\n", f"Claim: {claim.statement}\n"]
    if lab.quick:
        parts.append("This was a quick run, too small to judge the claim by.\n")
    for caption, table in finding.tables.items():
        parts += [f"{escape_markdown(caption)}:\n", markdown(table)]
    text = "\n".join(parts)
    lab.folder.mkdir(parents=True, exist_ok=True)
    _write_text(lab.folder / f"{claim.name}.md", text)
    joined = pd.concat(finding.tables, names=["caption", None]).reset_index("caption")
    _write_text(lab.folder / f"{claim.name}.csv", csv_text(joined))
    _write_plot(lab.folder / f"{claim.name}.png", finding.draw, lab.note)
    return text


def _write_text(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode())


def _write_plot(path: Path, draw: Callable[[Any], object], note: Callable[[str], None]) -> None:
    try:
        figure = require("matplotlib.figure", "plot").Figure(layout="constrained")
    except ImportError as error:
        note(f"{path.name} was not drawn: {error}")
        return
    draw(figure)
    with atomic_file(path) as file:
        figure.savefig(file, format="png", dpi=120)
