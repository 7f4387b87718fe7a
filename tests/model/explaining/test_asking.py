"""Contributions, importances, scores and what is stored of them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import plgp
from samples import with_program


def test_contributions_sum_to_each_output(fitted, table):
    (model, sums), X = fitted, table[0][::-1]
    expected = sums(X)
    tolerance = {"rtol": 0, "atol": 1e-4 * expected.std(axis=0).max()}
    for name, own in zip(model.model_.target.names[::-1], expected.T[::-1], strict=False):
        parts = model.contributions(X, name)
        assert parts.columns.tolist() == ["baseline", *model.terms_.term]
        assert parts.index.equals(X.index)
        np.testing.assert_allclose(parts.sum(axis=1), own, **tolerance)
        np.testing.assert_allclose(parts.baseline, own.mean(), **tolerance)
    parts = model.contributions(X)
    if parts.columns.nlevels > 1:
        np.testing.assert_allclose(parts["sales"].sum(axis=1), expected[:, 0], **tolerance)
    else:
        np.testing.assert_allclose(parts.sum(axis=1), expected.max(axis=1), **tolerance)
    with pytest.raises(ValueError, match="output must be one of"):
        model.contributions(X, "nothing")


def test_the_reasons_add_up_too(fitted, table):
    (model, sums), X = fitted, table[0]
    matrix = model.model_.read(X)
    reasons = model._explained().reasons(matrix, model.model_.run(matrix))
    expected = sums(X)[np.arange(len(X)), reasons.outputs]
    totals = reasons.starts + reasons.effects.sum(axis=0)
    np.testing.assert_allclose(totals, expected, rtol=0, atol=1e-4 * expected.std())


@pytest.mark.parametrize("algorithm", ["lgp", "plgp", "cgp", "cc"])
def test_contributions_of_other_algorithms(algorithm, table):
    X, y = table
    model = plgp.PLGPRegressor(algorithm, generations=3).fit(X, y)
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), model.predict(X), rtol=1e-5)
    model = plgp.PLGPClassifier(algorithm, generations=3).fit(X, y > y.median())
    odds = logit(model.predict_proba(X)[:, 1])
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), odds, rtol=1e-4, atol=1e-4)


def test_each_contribution_is_its_own_term_s():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = with_program("r0 = x0; weights 1\n---\nr0 = x0 * x1; weights -5", X, 99 * X[:, 0])
    parts, product = model.contributions(X), -5 * X[:, 0] * X[:, 1]
    np.testing.assert_allclose(parts["x0 * x1"], product - product.mean(), atol=1e-5)
    np.testing.assert_allclose(parts["x0"], X[:, 0] - X[:, 0].mean(), atol=1e-5)


def test_a_row_outside_a_formula_s_domain_is_put_down_to_its_limits():
    X = pd.DataFrame({"x": np.linspace(1, 9, 20)})
    model = plgp.PLGPRegressor(template="a*log(x) + b").fit(X, 2 * np.log(X.x) + 1)
    assert "limits" not in model.contributions(X)
    with pytest.warns(UserWarning, match="undefined"):
        parts, predicted = model.contributions(X - 5), model.predict(X - 5)
    np.testing.assert_allclose(parts.sum(axis=1), predicted)
    assert (parts.limits.abs() > 1e-9).tolist() == (X.x <= 5).tolist()


def test_importances_come_from_real_rows():
    """The two flags are always equal, so their terms never apply. In made-up rows they would."""
    rng = np.random.default_rng(0)
    flag = rng.integers(0, 2, 500)
    X = pd.DataFrame({"x": rng.normal(size=500), "a": flag, "b": flag})
    text = "r0 = x0; weights 1\n---\nr0 = x1 - x2; r0 = abs(r0); weights 50"
    assert with_program(text, X, 99 * X.x).feature_importances_.tolist() == [1, 0, 0]


def test_scores_agree_with_scikit_learn(table):
    X, y = table[0][["price", "staff", "serial"]], table[1]
    model = plgp.PLGPRegressor(generations=2).fit(X[:1000], y[:1000])
    guesses = [
        model.predict(X[1000:]),
        LinearRegression().fit(X[:1000], y[:1000]).predict(X[1000:]),
        np.full(501, y[:1000].mean()),
    ]
    found = model._scores(X[1000:], y[1000:]).measures
    for name, measure in ("R²", metrics.r2_score), ("RMS error", metrics.root_mean_squared_error):
        expected = [measure(y[1000:], guess) for guess in guesses]
        assert found[name] == pytest.approx(expected, rel=2e-3, abs=2e-3)

    labels = np.where(y > y.quantile(0.8), "high", "low")
    model = plgp.PLGPClassifier(generations=2).fit(X, labels)
    found, chances = model._scores(X, labels).measures, model.predict_proba(X)[:, 1]
    assert found["AUC"][0] == pytest.approx(metrics.roc_auc_score(labels, chances), abs=1e-5)
    assert found["log loss"][0] == pytest.approx(metrics.log_loss(labels, chances), abs=1e-5)
    assert found["accuracy"][::2] == pytest.approx([model.score(X, labels), 0.8], abs=1e-3)


@pytest.mark.parametrize("algorithm", ["fitted", "lgp"])
def test_the_printed_score_is_the_front_s(algorithm, table):
    weights = np.arange(len(table[1])) % 3
    model = plgp.PLGPRegressor(algorithm, generations=4).fit(*table, sample_weight=weights)
    for row, score in model.front_.validation_score.items():
        scores = model.select(row)._explained().evidence.scores
        assert scores.measures["R²"][0] == pytest.approx(score, abs=1e-4)


def test_a_file_or_a_pickle_answers_alike_and_holds_no_rows(table, tmp_path):
    X, y = table
    X = X.assign(price=X.price + np.random.default_rng(0).random(len(X)) / 1000)
    model = plgp.PLGPRegressor(generations=4).fit(X, y)
    model.save(path := tmp_path / "model.json")
    for other in plgp.load(path), pickle.loads(pickled := pickle.dumps(model)):
        for row in model.front_.index:
            assert str(other.select(row)) == str(model.select(row))
            np.testing.assert_array_equal(other.predict_interval(X), model.predict_interval(X))
        pd.testing.assert_frame_equal(other.contributions(X), model.contributions(X))
    assert all(one.held_out is None for one in model.run_.front)
    for saved in path.read_bytes(), pickled:
        found = [repr(v).encode() in saved or np.float64(v).tobytes() in saved for v in X.price]
        assert sum(found) <= 33 + 12 * len(model.front_)  # quantiles, and the places of widenings


def test_damaged_evidence_is_refused(table, tmp_path):
    plgp.PLGPRegressor(generations=1).fit(*table).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["evidence"][0]["importances"]["columns"] = [[6, 1]]
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged: its evidence names a column"):
        plgp.load(path)


def test_an_old_file_has_contributions_but_no_intervals():
    model = plgp.load(Path(__file__).parents[2] / "data" / "model-version-2.json")
    X = pd.DataFrame({"wait": pd.to_timedelta([60, 100], "s")})
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), model.predict(X), rtol=1e-6)
    with pytest.raises(ValueError, match="earlier release"):
        model.predict_interval(X)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("rows", [2, 7, 150])
def test_extreme_and_tiny_tables_are_explained(scale, rows, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=rows), "same": 1.0, "empty": np.nan, "c": "only"})
    y = scale * (np.abs(X.x) + rng.normal(size=rows) / 4)
    X["x"] /= scale
    for algorithm in "fitted", "lgp":
        model = plgp.PLGPRegressor(algorithm, generations=3).fit(X, y)
        model.save(tmp_path / "model.json")
        assert not {"nan", "inf"} & set(model.describe().replace(";", " ").lower().split())
        totals = model.contributions(X).sum(axis=1)
        np.testing.assert_allclose(totals / scale, model.predict(X) / scale, atol=1e-4)
