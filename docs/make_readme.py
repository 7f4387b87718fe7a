"""Rewrites the README's printed model and its picture, from the README's first command."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import plgp
from plgp.cli.samples import houses

DOCS = Path(__file__).parent
README = DOCS.parent / "README.md"
EXAMPLE = re.compile(r"(?s)\./run plgp (fit [^\n]+)\n```\n\n```text\n(.*?)```")


def main() -> None:
    """Run the command, and put in what it gives."""
    text = README.read_text("utf-8")
    example = EXAMPLE.search(text)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        command = [sys.executable, "-m", "plgp", *shlex.split(example[1]), "-o", path]
        printed = subprocess.check_output(command, encoding="utf-8")
        model = plgp.load(path)
    README.write_text(text[: example.start(2)] + printed + text[example.end(2) :], "utf-8")

    X = houses().drop(columns="price")
    figure = Figure(figsize=(9, 3.1), layout="constrained")
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.1})
    plgp.plot.effect(model, X, "area", ax=left)
    row = X.query("district == 'centre' and garden == 'yes' and area < 90 and age < 20").index[0]
    plgp.plot.waterfall(model, X, row, ax=right)
    figure.savefig(DOCS / "houses.png", dpi=110)


if __name__ == "__main__":
    main()
