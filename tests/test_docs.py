"""Runs the documented examples."""

import doctest
import re
import runpy
from itertools import chain, count
from pathlib import Path

import pytest

import plgp.program.program

ROOT = Path(__file__).parent.parent
OUTPUTS = runpy.run_path(str(ROOT / "docs" / "make_outputs.py"))
PAGES = OUTPUTS["PAGES"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def has_code(page):
    return OUTPUTS["EXAMPLE"].search(page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(has_code, PAGES)), ids=lambda page: page.name)
def test_code_blocks(page):
    OUTPUTS["rerun"](page)  # what a fitted model prints may differ between CPUs


def test_outputs_are_rewritten(tmp_path):
    text = "```python\nn = 2\n```\nSo:\n```python\nprint(n)\n```\n```text\n{}\n```\n"
    text += "\n```text\nno output\n```\n"
    (page := tmp_path / "page.md").write_text(text.format("old\nlines"))
    assert OUTPUTS["rerun"](page) == text.format(2)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_docstrings():
    failed, attempted = doctest.testmod(plgp.program.program)
    assert attempted > failed == 0


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them, with a number after a heading that is repeated."""
    found = set()
    for heading in re.findall(r"(?m)^#+ (.*)", prose(page)):
        slug = re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
        names = chain([slug], (f"{slug}-{number}" for number in count(1)))
        found.add(next(name for name in names if name not in found))
    return found


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_broken_links_are_found(tmp_path):
    (tmp_path / "b.md").write_text("# `Two` words?\n## Two words\n```sh\n# comment\n```\n")
    good, bad = ["#a", "b.md", "b.md#two-words", "b.md#two-words-1"], ["#b", "c.md", "b.md#comment"]
    (page := tmp_path / "a.md").write_text("# A\n" + " ".join(f"[x]({to})" for to in good + bad))
    assert broken_links(page) == bad


def test_the_api_reference_is_current():
    render = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["render"]
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == render(), "run docs/make_api.py"
