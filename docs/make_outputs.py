"""Reruns the manual's Python blocks, and rewrites the text block that follows each.

Usage: python docs/make_outputs.py [PAGE ...]
"""

import contextlib
import io
import os
import re
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
EXAMPLE = re.compile(r"(?ms)^```python\n(?P<code>.*?)^```\n(?:\n?```text\n(?P<output>.*?)^```)?")


def rerun(page: Path) -> str:
    """Run a page's blocks in order, and return its text with what they print now."""
    names = {"__name__": "__main__"}

    def renewed(example: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(example["code"], page, "exec"), names)
        if example["output"] is None:
            return example[0]
        lines = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().rstrip().split("\n"))
        return f"{example.string[example.start() : example.start('output')]}{lines}```"

    return EXAMPLE.sub(renewed, page.read_text("utf-8"))


def main() -> None:
    """Rewrite the pages that are named, or else all, and name those that change."""
    os.environ["MPLBACKEND"] = "agg"
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            sys.path.insert(0, folder)  # an example imports the module that it has exported
            text = rerun(page)
        if text != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
            print(f"rewrote {page.name}")


if __name__ == "__main__":
    main()
