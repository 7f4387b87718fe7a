"""Opens reports in Chromium, at a desktop's width and a phone's."""

import json
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import plgp
from released import table

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "</td><script>document.title='ran'</script><img src=x>$\\frac$"
WIDTHS = 1280, 360
FRAMES = """<!DOCTYPE html><meta charset="utf-8"><body>{frames}<pre id="found"></pre><script>
onload = () => found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(
  ({{contentDocument: page}}) => {{
    page.querySelectorAll("details").forEach(one => one.open = true);
    return {{
      title: page.title,
      text: page.body.textContent,
      scripts: page.scripts.length,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      pictures: [...page.images].map(one => [one.alt, one.naturalWidth, one.width]),
      formulas: [...page.querySelectorAll("math")].map(one => one.getBoundingClientRect().height),
      headings: [...page.querySelectorAll("h2")].map(one => one.textContent),
    }};
  }}));
</script>"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """What the browser makes of each report at each width."""
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    folder, rng = tmp_path_factory.mktemp("reports"), np.random.default_rng(0)
    X = pd.DataFrame(
        {HOSTILE: rng.uniform(1, 3, 400), "kind": rng.choice([HOSTILE, "b" * 90], 400)}
    )
    y = X[HOSTILE] * (1 + (X.kind == HOSTILE)) + rng.normal(0, 0.3, 400)
    labels, numbers = np.where(y > 3, HOSTILE, "no"), X[[HOSTILE]][:20]
    law = (2 / numbers[HOSTILE] + rng.normal(0, 0.01, 20)).rename(HOSTILE)
    for name, model, rows, target in [
        ("classes", plgp.PLGPClassifier(generations=4), X, labels),
        ("formula", plgp.PLGPRegressor(template=f"a/`{HOSTILE}`"), numbers, law),
    ]:
        plgp.plot.report(
            model.fit(rows, target), rows, target, folder / f"{name}.html", notes=[HOSTILE]
        )
    views = [(name, width) for name in ("classes", "formula") for width in WIDTHS]
    frames = "".join(f'<iframe src="{name}.html" width={width}></iframe>' for name, width in views)
    (folder / "frames.html").write_text(FRAMES.format(frames=frames))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [CHROMIUM, *options, *offline, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    page = subprocess.run(
        [*command, (folder / "frames.html").as_uri()], capture_output=True, check=True, timeout=60
    ).stdout.decode()
    found = json.loads(unescape(re.search(r'<pre id="found">(.*?)</pre>', page, re.S)[1]))
    return dict(zip(views, found, strict=True))


def test_text_stays_text(pages):
    for page in pages.values():
        assert page["title"].startswith("A model of")
        assert page["scripts"] == 0
        assert HOSTILE in page["text"]


def test_it_fits_the_screen_and_every_picture_can_be_read(pages):
    for page in pages.values():
        assert page["overflow"] <= 0
        assert all(natural > 0 and shown > 0.7 * natural for _, natural, shown in page["pictures"])


def test_findings_come_first_and_the_search_last(pages):
    classes, formula = pages["classes", 1280], pages["formula", 1280]
    titles = [title for title, *_ in classes["pictures"]]
    assert (titles[0], titles[-1]) == ("Which columns matter", "Convergence")
    assert {"ROC curve", "Precision against recall", "Calibration"} < set(titles)
    assert classes["headings"][-1] == formula["headings"][-1] == "How it was found"
    assert formula["pictures"][0][0] == "The formula on its data"
    assert formula["formulas"][0] > 30  # a fraction, on two levels


@pytest.mark.parametrize("name", ["fitted-regressor", "lgp-dates"])
def test_a_model_of_an_earlier_release_has_a_report(name, tmp_path):
    model = plgp.load(Path(__file__).parents[1] / "data" / f"model-version-2-{name}.json")
    X = table(200)[0][model.feature_names_in_]
    plgp.plot.report(model, X, model.predict(X), tmp_path / "report.html")
    assert "Which columns matter" in (tmp_path / "report.html").read_text("utf-8")
