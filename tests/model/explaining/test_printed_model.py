"""What is printed is the model."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from by_hand import Reader
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

import plgp
from plgp.model.front import Candidate
from plgp.preparation.columns import find_columns
from plgp.preparation.features import Calendar, Encoder, Indicator, Lookup
from plgp.program.pieces import Piece, Shape, clip_of, code_of

STORED = sorted((Path(__file__).parents[2] / "data").glob("model-version-*[!s].json"))


def from_terms(model, reader):
    terms = model.terms_
    weights = np.array(terms.iloc[:, 1].tolist()).reshape(len(terms), -1)
    values = np.array([reader.expression(text) for text in terms.term])
    return model.intercept_ + values.T @ weights


def test_the_terms_give_the_predictions(fitted, table):
    (model, sums), X = fitted, table[0]
    expected = sums(X)
    worked_out = from_terms(model, Reader(X, X, model.tables_))
    np.testing.assert_allclose(worked_out, expected, rtol=0, atol=1e-4 * expected.std(axis=0).max())
    assert model.terms_.importance.is_monotonic_decreasing
    assert model.terms_.importance.sum() == pytest.approx(1)


@pytest.mark.parametrize("digits", [3, 6])
def test_the_scorecard_gives_the_predictions_to_the_digits_shown(fitted, table, digits):
    (model, sums), X = fitted, table[0]
    expected, text = sums(X), model.describe(digits)
    errors = Reader(X, X, model.tables_).scorecards(text) - expected
    # Each number is off by up to half its last digit, and a factor by that share of itself.
    size = np.ptp(expected, axis=0) + ("multiplies" in text)
    assert (np.abs(errors).max(axis=0) < 20 * 10.0**-digits * size).all()


@pytest.fixture(scope="module")
def blank(table):
    """A model whose program is to be replaced, with some more features of the store."""
    model = plgp.PLGPRegressor(generations=0).fit(*table)
    front = model._front
    more = Indicator(3, 0), Indicator(3, 1), Indicator(3, None), Lookup(3, 9, (1, -2, 3, 4, 0.5))
    inputs = replace(front.inputs, features=front.inputs.features + more)
    return model, replace(front, inputs=inputs)


def pieces_for(inputs, X):
    choices = []
    for index, feature in enumerate(inputs.features):
        if isinstance(feature, Indicator | Lookup):
            choices.append(st.just(Piece(index, Shape.VALUE)))
            continue
        values = np.unique(Encoder([feature])(X)).tolist()
        ends = st.lists(st.sampled_from(values), min_size=2, max_size=2, unique=True).map(sorted)
        is_whole = isinstance(feature, Calendar) or feature.column == 2
        shapes = st.sampled_from(list(Shape)[: 6 if is_whole else 4])
        choices.append(st.builds(lambda s, e, i=index: Piece(i, s, *e), shapes, ends))
    return st.one_of(choices)


@settings(max_examples=50)
@given(data=st.data())
def test_any_plain_terms_read_back(blank, table, data):
    (model, front), X = blank, table[0]
    matrix = find_columns(X)[1][:300]
    pool = data.draw(st.lists(pieces_for(front.inputs, matrix), min_size=2, max_size=5))
    products = st.lists(st.sampled_from(pool), min_size=1, max_size=3).map(tuple)
    factors = []
    for pieces in data.draw(st.lists(products, min_size=1, max_size=5)):
        width = np.prod([piece.high - piece.low for piece in pieces if piece.is_ramp])
        weight = data.draw(st.sampled_from([-3, 1, 2])) / width
        factors.append(plgp.program.Factor(code_of(pieces), (weight,), clip_of(pieces)))
    program = plgp.Program(factors, bias=(5,))
    model._front = replace(front, candidates=(Candidate(program),), chosen=0)
    rows = X[:300]
    reader, expected = Reader(rows, X, model.tables_), model.predict(rows)[:, None]
    np.testing.assert_allclose(from_terms(model, reader), expected, rtol=0, atol=5e-3)
    np.testing.assert_allclose(reader.scorecards(model.describe(9)), expected, rtol=0, atol=5e-3)


def test_a_trend_is_given_in_dates_and_reads_on_past_the_data():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", "2022-12-31", freq="D")})
    y = np.arange(len(days)) / 36.525 + np.random.default_rng(0).normal(size=len(days))
    model = plgp.PLGPRegressor(loss="absolute", max_terms=1, generations=8).fit(days, y)
    clause = r"day: 0 at 2021-0[67]-\d\d; \+(\S+) per year\n"
    yearly = np.ptp(model.predict(days)) / 1095 * 365.25
    assert float(re.search(clause, str(model))[1]) == pytest.approx(yearly, abs=0.05)
    later = days + pd.Timedelta(days=1000)
    worked_out = Reader(later, days).scorecards(model.describe(6))[:, 0]
    np.testing.assert_allclose(worked_out, model.predict(later), atol=1e-3)

    formula = str(plgp.PLGPRegressor(template="a*day + b").fit(days, y))
    clause = r"From 2020-01-01 to 2022-12-31, y moves by \+(\S+) per year"
    assert float(re.search(clause, " ".join(formula.split()))[1]) == pytest.approx(10, abs=0.2)


def test_a_rule_and_a_bend_read_as_they_were_planted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": np.arange(20, 321.0), "plan": rng.choice(list("abc"), 301)})
    model = plgp.PLGPClassifier(generations=0).fit(X, X.area > 99)
    front = model._front
    inputs = replace(front.inputs, features=(*front.inputs.features[:2], Indicator(1, 1)))
    text = """outputs 2; r0 = x0 < 60; r0 = r0 * x2; weights 0 -1.2039728
        ---; r0 = x0 - 20; clip 0 100; weights 0 0.1"""
    program = plgp.Program.parse(text)
    model._front = replace(front, inputs=inputs, candidates=(Candidate(program),), chosen=0)
    assert "area < 60 and plan is 'b': ×0.3\n" in str(model) + "\n"
    assert "area: ×4.54e-05 at 20; ×1.11 per unit up to 120\n" in str(model)


@pytest.mark.parametrize("algorithm", ["lgp", "plgp", "cgp"])
def test_the_equations_of_other_algorithms_are_in_the_user_s_units(algorithm, table):
    X, y = table[0][["price", "staff"]], table[1]
    model = plgp.PLGPRegressor(algorithm, generations=2).fit(X, y)
    model.program_ = plgp.Program.parse("r1 = log(x0); r0 = aq(r1, x1); r0 = r0 * 0.123456")
    equation = re.search(r"sales = (.+?)\n\n", str(model), re.S)[1].replace("\n", "")
    assert "log(abs(" in equation  # as the guarded operator has it
    np.testing.assert_allclose(Reader(X, X).expression(equation), model.predict(X), atol=0.03)


def test_a_long_model_fits_a_screen_and_says_what_is_left_out(table):
    model = plgp.PLGPRegressor(generations=0).fit(*table)
    rows = [f"r0 = x{a} * x{b}; r0 = r0 * x{c}; weights 1e-9" for a, b, c in np.ndindex(3, 3, 3)]
    rows += [f"r0 = x0 < {k / 10}; weights {k}" for k in range(21, 89)]
    rows += [f"r0 = sin(x{k % 3}); r0 = r0 * x{k}; weights 9" for k in range(4, 9)]
    model.program_ = plgp.Program.parse("\n---\n".join(rows * 3))
    lines = str(model).splitlines()
    assert len(lines) <= 45 < len(model.describe().splitlines())
    assert max(map(len, lines)) <= 100
    shown = sum(float(line[:4]) for line in lines if line[4:5] == "%")
    assert float(re.search(r"carry ([\d.]+)% of", str(model))[1]) == pytest.approx(shown, abs=3)
    entries, footer = str(model).split("These entries")
    assert ("Those marked '…' are cut short." in footer) == ("…" in entries)
    assert "model.describe()" in str(model)
    assert model.terms_.term.is_unique


def test_many_classes_fit_a_screen():
    X, y = load_digits(return_X_y=True)
    text = str(plgp.PLGPClassifier(generations=3).fit(X[:600], y[:600] + 10 * (X[:600, 20] > 8)))
    assert len(text.splitlines()) <= 45
    assert re.search(r"first 10 of \d\d", text)


def test_the_scores_come_last_and_a_rare_class_is_not_hidden(table):
    X, y = table
    lines = str(plgp.PLGPClassifier(generations=4).fit(X, y > y.quantile(0.95))).splitlines()
    assert [line.split(":")[0] for line in lines[-3:]] == [
        f"Validation {measure}" for measure in ("AUC", "log loss", "accuracy")
    ]
    assert re.search(r"accuracy: \S+ \(linear model \S+, constant 0\.9[45]", lines[-1])


def test_a_formula_is_one_equation():
    X = pd.DataFrame({"force": np.linspace(1, 9, 20)})
    y = (2.37 * X.force + np.random.default_rng(0).normal(0, 0.05, 20)).rename("stretch")
    text = str(plgp.PLGPRegressor(template="k*force").fit(X, y))
    equation = re.search(r"^stretch = (.+)$", text, re.M)[1]
    np.testing.assert_allclose(Reader(X, X).expression(equation), 2.37 * X.force, rtol=5e-3)
    assert " ± " in text
    assert text.splitlines()[-1].startswith("Validation R²: 0.99")


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_models_print(path):
    model = plgp.load(path)
    assert len(str(model).splitlines()) <= 45
    assert model.describe().startswith(type(model).__name__)
    assert model._repr_html_().count("<table") >= 1
    assert model.terms_.importance.sum() == pytest.approx(1)


def test_conditions_that_exclude_each_other_get_no_line():
    X = pd.DataFrame({"hour": np.arange(240) % 24})
    model = plgp.PLGPRegressor(generations=0).fit(X, X.hour)
    pieces = Piece(0, Shape.UNEQUAL, 8), Piece(0, Shape.UNEQUAL, 17)
    model.program_ = plgp.Program([plgp.Factor(code_of(pieces, False), (5,))])
    assert "hour: -5 at exactly 8; -5 at exactly 17\n" in model.describe()
    assert " and " not in str(model).split("hour:")[1].split("\n\n")[0]
