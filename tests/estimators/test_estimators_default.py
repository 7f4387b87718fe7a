"""The estimators with their default algorithm, on awkward data."""

import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.metrics import r2_score

import plgp
from plgp import PLGPClassifier, PLGPRegressor
from samples import BRIEF, mixed_table

X = np.random.default_rng(0).uniform(1, 3, (200, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2]


def test_a_table_of_every_kind_of_column(tmp_path):
    model, (new, truth) = PLGPRegressor(BRIEF).fit(*mixed_table(600)), mixed_table(seed=1)
    assert model.score(new, truth) > 0.88
    assert new.columns[model.feature_importances_.argmax()] == "length"
    model.save(tmp_path / "model.json")
    loaded, front = plgp.load(tmp_path / "model.json"), model.front_
    assert len(front) > 2
    assert front["size"].is_monotonic_increasing
    assert front["size"][front["chosen"]].item() == model.size_
    for row in front.index:
        np.testing.assert_array_equal(
            loaded.select(row).predict(new), model.select(row).predict(new)
        )
        assert model.score(new, truth) == pytest.approx(front["validation_score"][row], abs=0.2)


@pytest.mark.parametrize("size", [1e45, 1e-34, 1e14, 1e-14, 1e300])
def test_targets_and_columns_of_any_size(size):
    model = PLGPRegressor(BRIEF).fit(X * [size, 1, 1 / size], Y * size)
    assert r2_score(Y, model.predict(X * [size, 1, 1 / size]) / size) > 0.999


def test_timestamps_constants_and_duplicates():
    table = np.c_[1.7e9 + 30 * X[:, 0], X[:, 1], X[:, 1], np.full(200, 4), np.full(200, np.nan)]
    y = 1.7e12 + X[:, 0] + X[:, 1]
    assert PLGPRegressor().fit(table, y).score(table, y) > 0.999


def test_several_targets_of_different_sizes():
    y = np.c_[Y * 1e9, X[:, 0] * 1e-9, np.full(200, 5)]
    model = PLGPRegressor(BRIEF).fit(X, y)
    assert r2_score(y[:, :2], model.predict(X)[:, :2], multioutput="raw_values").min() > 0.99
    np.testing.assert_allclose(model.predict(X)[:, 2], 5)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_hardly_any_rows(rows):
    predictions = PLGPRegressor(BRIEF).fit(X[:rows], Y[:rows]).predict(X[:rows])
    assert predictions.mean() == pytest.approx(Y[:rows].mean(), rel=0.2)


def test_a_class_with_one_row():
    labels = np.where(X[:, 0] > 2, "high", "low")
    labels[0] = "lone"
    model = PLGPClassifier(BRIEF).fit(X, labels)
    assert model.classes_.tolist() == ["high", "lone", "low"]
    assert model.score(X, labels) > 0.95
    with pytest.warns(UserWarning, match="far outside"):
        np.testing.assert_allclose(model.predict_proba(X * 1e300).sum(axis=1), 1)


def test_outliers_give_plausible_predictions():
    y = np.abs(Y - 6) + np.random.default_rng(1).normal(0, 0.3, 200)
    wild = np.r_[np.diag([1e300, -1e30, 1e6]), np.zeros((1, 3))]
    model = PLGPRegressor(replace(BRIEF, formulas=False)).fit(X, y)
    with pytest.warns(UserWarning, match="far outside"):
        predictions = model.predict(wild)
    assert np.abs(predictions - y.mean()).max() < 4 * np.ptp(y)


def test_a_formula_comes_out_in_the_users_names():
    table = pd.DataFrame(X * [1e3, 1, 1], columns=["m", "v", "unused"])
    model = PLGPRegressor().fit(table, (table["m"] * table["v"] ** 2 / 2).rename("E"))
    assert model.to_sympy() == sympy.sympify("m * v**2 / 2")
    assert model.export("latex") == "E = \\frac{m v^{2}}{2}\n"
    assert model.predict(table * 10) == pytest.approx(1000 * model.predict(table), rel=1e-5)


def test_max_size_and_warm_start():
    table, y = mixed_table()
    model = PLGPRegressor(BRIEF, max_size=6, warm_start=True).fit(table, y)
    assert model.front_["size"].max() <= 6
    small = model.score(table, y)
    assert model.set_params(generations=0).fit(table, y).score(table, y) > small - 0.02
    assert model.set_params(generations=None, max_size=40).fit(table, y).score(table, y) > small


def test_ctrl_c_keeps_the_front():
    def press(progress):
        if progress.generation == 2:
            signal.raise_signal(signal.SIGINT)

    model, (table, y) = PLGPClassifier(), mixed_table()
    with pytest.raises(KeyboardInterrupt):
        model.fit(table, y > 7, callbacks=press)
    assert model.score(table, y > 7) > 0.8
