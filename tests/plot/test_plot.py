import base64
import sys
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

import plgp
from plgp import plot
from plgp.model import Model
from plgp.plot.layout import FactorLayout

NAMES = ["$a$ <script>", "東京\n\0", "_c"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=NAMES)
VALUES = (X.iloc[:, 0] * X.iloc[:, 1] + X.iloc[:, 2]).rename("</title>$y^^$")
LABELS = pd.Series(np.array(["$\\bad$", "<b>", "_z"])[X.to_numpy().argmax(axis=1)])
SMALL = plgp.PLGP(factors=3, population=60)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def classifier():
    return plgp.PLGPClassifier(SMALL, generations=10).fit(X, LABELS)


@pytest.fixture
def regressor():
    return plgp.PLGPRegressor(SMALL, generations=10).fit(X, VALUES)


def texts(items):
    return [item.get_text() for item in items]


def test_convergence_draws_the_history(classifier, ax):
    history = classifier.run_.history
    training, validation = plot.convergence(classifier.run_, "evaluations", ax).lines
    np.testing.assert_array_equal(training.get_xydata(), history[["evaluations", "best"]])
    np.testing.assert_array_equal(validation.get_ydata(), history["validation"])


def test_the_front_rings_the_program_in_use(ax):
    model = plgp.PLGPClassifier(generations=6).fit(X, LABELS).select(0)
    *_, validation, ring = plot.front(model, ax).lines
    points = model.front_[["size", "validation_score"]].to_numpy()
    np.testing.assert_array_equal(validation.get_xydata(), points)
    np.testing.assert_array_equal(ring.get_xydata(), points[:1])


def test_the_confusion_matrix_has_the_counts(classifier, ax):
    drawn = np.zeros((3, 3), int)
    for text in plot.predictions(classifier, X, LABELS, ax).texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    np.testing.assert_array_equal(drawn, confusion_matrix(LABELS, classifier.predict(X)))


def test_rare_classes_are_merged(ax):
    labels = np.arange(300) % 100
    model = plgp.PLGPClassifier(SMALL, generations=0).fit(X, labels)
    plot.predictions(model, X, labels, ax)
    assert texts(ax.get_yticklabels())[29:] == ["71 others"]
    assert sum(map(int, texts(ax.texts))) == 300


def test_each_row_is_a_point(regressor, ax):
    (points,) = plot.predictions(regressor, X, VALUES, ax).collections
    expected = np.column_stack([VALUES, regressor.predict(X)])
    assert sorted(points.get_offsets().tolist()) == sorted(expected.tolist())
    with pytest.raises(ValueError, match="y has the shape"):
        plot.predictions(regressor, X, VALUES[:9], ax)


def test_contributions_are_shares_of_the_spread(regressor, ax):
    text = "r0 = x2; weights 1\n---\nr0 = 5; weights 1\n---\nr0 = x2; weights -3"
    regressor.program_ = plgp.Program.parse(text)
    plot.contributions(regressor, X, ax)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.75, 0.25, 0])
    assert texts(ax.get_yticklabels()) == ["3: _c", "1: _c", "2: constant"]


def test_the_graph_shows_live_code(ax):
    program = plgp.Program.parse("r5 = exp(x3); r1 = x0 * 2.50001; if x1 < r1; r0 = sin(r1)")
    assert sorted(texts(plot.graph(program, ax=ax).texts)) == sorted(
        ["factor 1", "x0", "a * 2.5", "x1", "a < b", "sin(a)", "0", "if, then, else", "y"]
    )
    with pytest.raises(ValueError, match="each factor must be at most 1"):
        plot.graph(program, [2], ax)


def test_a_huge_program_is_cut_short(ax):
    program = plgp.Program.parse("r1 = r0 * x0; r0 = r1 + r0\n" * 5000 + "---\nr0 = x1\n" * 200)
    labels = texts(plot.graph(program, ax=ax).texts)
    assert "…" in labels
    assert len(labels) < 200
    assert "of 201 factors" in ax.get_title("left")


OPERANDS = st.sampled_from(["r0", "r1", "r2", "x0", "2"])
LINES = st.builds(
    str.format,
    st.sampled_from(["r0 = {} + {}", "r1 = {} * {}", "r2 = {} - {}", "if {} < {}"]),
    OPERANDS,
    OPERANDS,
)


@settings(max_examples=60)
@given(st.lists(LINES, min_size=5, max_size=40))
def test_no_box_hides_another_or_a_line(lines):
    program = plgp.Program.parse("\n".join(lines), outputs=2).live()
    boxes = FactorLayout(Model.of(program), program.factors[0]).boxes
    for one, other in combinations(boxes, 2):
        assert one.depth != other.depth or abs(one.row - other.row) >= 1
    for reader in boxes:
        for source, row in reader.reads:
            assert source.depth > reader.depth
            passed = [box for box in boxes if reader.depth < box.depth < source.depth]
            assert all(abs(box.row - row) >= 1 for box in passed)


def test_without_axes_a_figure_is_made(classifier):
    plt.switch_backend("agg")
    figure = plot.front(classifier).figure
    assert plt.fignum_exists(figure.number)
    plt.close(figure)


def test_missing_matplotlib_names_its_extra(classifier, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\.\[plot\]"):
        plot.front(classifier)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", {}
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        assert "href" not in attributes
        if "src" in attributes:
            kind, content = attributes["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            picture = ElementTree.fromstring(base64.b64decode(content))
            self.pictures[attributes["alt"]] = "".join(picture.itertext())

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_file_in_which_text_stays_text(classifier, regressor, tmp_path):
    path = tmp_path / "report.html"
    plot.report(classifier, X, LABELS, path, notes=["<b>note"])
    page = Page(path)
    assert len(page.pictures) > 5
    assert not page.tags & {"script", "b", "link"}
    assert f"Accuracy: {classifier.score(X, LABELS):.4f}" in page.text
    assert "$\\bad$" in page.pictures["Confusion matrix"]

    regressor.save(tmp_path / "model.json")
    loaded = plgp.load(tmp_path / "model.json")
    plot.report(loaded, X, VALUES, path)
    page = Page(path)
    assert "Convergence" not in page.pictures
    assert page.text.count(VALUES.name) >= 2
    assert VALUES.name in page.pictures["Predicted against actual"]
    with pytest.raises(ValueError, match="files hold no history"):
        plot.convergence(loaded)
