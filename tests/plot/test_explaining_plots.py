import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.inspection import partial_dependence

import plgp
from plgp import plot
from plgp.plot import mathml
from samples import with_program

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.integers(0, 10, 600) * 1.0, "b": RNG.integers(0, 4, 600) * 100.0})
Y = (X.a * X.b + 30 * X.a + RNG.normal(0, 50, 600)).rename("y")


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def product():
    return with_program("r0 = x0 * x1; weights 1\n---\nr0 = x0; weights 30", X, Y)


@pytest.fixture(scope="module")
def rare():
    labels = np.where(Y + RNG.normal(0, 400, 600) > 1800, "bad", "good")
    return plgp.PLGPClassifier(generations=4).fit(X, labels), labels


def test_an_effect_is_the_partial_dependence(product, ax):
    expected = partial_dependence(product, X, ["a"])
    x, change = plot.effect(product, X, "a", ax).lines[0].get_data()
    np.testing.assert_array_equal(x, expected["grid_values"][0])
    mean = np.mean(expected["average"][0][X.a.astype(int)])
    np.testing.assert_allclose(change, expected["average"][0] - mean, atol=1e-6)
    with pytest.raises(ValueError, match="column must be one of 'a', 'b'"):
        plot.effect(product, X, "c", ax)


def test_an_effect_on_odds_is_marked_in_factors(rare, ax):
    plot.effect(rare[0], X, 0, ax)
    for place, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True):
        assert float(label.get_text()[1:].replace(",", "")) == pytest.approx(
            np.exp(place), rel=0.01
        )


def test_each_part_of_a_date_and_a_gap_is_drawn_alone():
    days = pd.Series(pd.date_range("2021-01-04", periods=700, freq="D"))
    table = pd.DataFrame({"day": days, "rain": np.where(np.arange(700) % 5, 1.0, np.nan)})
    y = np.arange(700) / 10 + 21 * (days.dt.day_of_week == 6) + 10 * table.rain.isna()
    model = plgp.PLGPRegressor(algorithm=plgp.FittedPLGP(evolved_terms=False), loss="huber").fit(
        table, y + RNG.normal(0, 0.1, 700)
    )
    trend, week, rain = Figure().subplots(3)
    assert np.ptp(plot.effect(model, table, "day", trend).lines[0].get_ydata()) == pytest.approx(
        68.5, abs=3
    )
    dots = plot.effect(model, table, "day", week, part="weekday").lines[0].get_xdata()
    np.testing.assert_allclose(dots, [-3] * 6 + [18], atol=1)
    assert week.get_yticklabels()[6].get_text() == "Sun (14%)"
    missing = plot.effect(model, table, "rain", rain).lines[0].get_ydata()[0]
    assert missing == pytest.approx(8, abs=1)


def test_a_pair_has_each_cell_s_change_and_blanks_where_no_rows_lie(product, ax):
    rows = X[(X.a != 9) | (X.b != 300)]
    cells = plot.pair(product, rows, "a", "b", ax).collections[0].get_array()
    a, b = np.meshgrid(np.arange(10), np.arange(4) * 100)
    np.testing.assert_allclose(cells[:, :9], (a * b + 30 * a)[:, :9] - product.predict(rows).mean())
    assert np.argwhere(cells.mask).tolist() == [[3, 9]]


def test_a_waterfall_ends_at_the_prediction(product, ax):
    row = int(Y.argmax())
    bars = plot.waterfall(product, X, row, ax).patches
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(9 * 300 + 30 * 9)
    assert {"a = 9", "b = 300", "a = 9 with b = 300"} < {text.get_text() for text in ax.texts}


def test_the_curves_of_the_rarer_class(rare):
    model, labels = rare
    is_bad, chances = labels == "bad", model.predict_proba(X)[:, 0]
    first, second, third = Figure().subplots(3)
    area = metrics.auc(*plot.roc(model, X, labels, first).lines[0].get_data())
    assert area == pytest.approx(metrics.roc_auc_score(is_bad, chances))
    label = plot.precision_recall(model, X, labels, second).lines[0].get_label()
    assert label == f"bad: average {metrics.average_precision_score(is_bad, chances):.3f}"
    given, observed = plot.calibration(model, X, labels, third).lines[0].get_data()
    expected = calibration_curve(is_bad, chances, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(np.interp(expected[1], given, observed), expected[0], atol=0.15)


def test_a_formula_is_drawn_through_its_points_with_its_band():
    T = pd.DataFrame({"T": np.linspace(300, 400, 14)})
    k = 2e7 * np.exp(-6200 / T["T"]) * (1 + RNG.normal(0, 0.05, 14))
    model = plgp.PLGPRegressor(template="A*exp(-E/T)", noise="relative").fit(T, k)
    top, bottom = Figure().subplots(2)
    points, curve = plot.formula(model, T, k, top).lines
    assert sorted(points.get_ydata()) == sorted(k)
    np.testing.assert_allclose(
        curve.get_ydata(), model.predict(pd.DataFrame({"T": curve.get_xdata()}))
    )
    ends = top.collections[1].get_paths()[0].vertices[:, 1]
    expected = model.predict_interval(T, 0.95)
    assert [ends.min(), ends.max()] == pytest.approx([expected.min(), expected.max()])
    percents = plot.residuals(model, T, k, bottom).lines[0].get_ydata()
    np.testing.assert_allclose(sorted(percents), sorted(100 * (k / model.predict(T) - 1)))


def as_python(element):
    """Return MathML as the Python that it reads as."""
    parts = list(map(as_python, element))
    forms = {"mfrac": "(({})/({}))", "msup": "{}**({})", "msqrt": "sqrt({})"}
    if element.tag in forms:
        return forms[element.tag].format(*parts)
    return "".join(parts) or element.text.translate(str.maketrans("−·×", "-**"))


@pytest.mark.parametrize(
    "template", ["a - b*x^2", "a/(x - b) - x", "a*exp(-b/x)", "(a - x)^2*b", "a - (x + b)*sqrt(x)"]
)
def test_typeset_formulas_read_as_the_model(template):
    x = np.linspace(5, 9, 12)
    names = {"x": x, "exp": np.exp, "sqrt": np.sqrt}
    y = eval(template.replace("^", "**"), names | {"a": -3e7, "b": 1.7})
    model = plgp.PLGPRegressor(template=template).fit(pd.DataFrame({"x": x}), y)
    markup = mathml.equation("y", model.model_.laws[0], ["x"])
    text = re.sub("^y=", "", as_python(ElementTree.fromstring(markup)))
    np.testing.assert_allclose(eval(text, names), model.predict(pd.DataFrame({"x": x})), rtol=1e-5)


def test_a_scaled_input_says_so_in_the_graph(ax):
    model = plgp.PLGPRegressor("lgp", generations=0).fit(X, Y)
    model.program_ = plgp.Program.parse("r0 = x0 + 1")
    assert "scaled a" in [text.get_text() for text in plot.graph(model, ax=ax).texts]
