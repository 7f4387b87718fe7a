"""The linear yardsticks, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss

import plgp
from plgp.model.explaining.linear import Components, Logistic

SHAPES = [(200, 6), (30, 80), (40, 40)]


def draw(rows, columns, outputs):
    rng = np.random.default_rng([rows, columns, outputs])
    X = rng.normal(size=(rows + 50, columns)) + rng.normal(size=(rows + 50, 1))
    X[:, 0], X[:, 1] = 1, X[:, 2]
    y = X @ rng.normal(size=(columns, outputs)) + 2 * rng.normal(size=(len(X), outputs))
    return X[:rows], y[:rows], rng.uniform(0.2, 2, rows), X[rows:]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_chooses_and_predicts_as_scikit_learn(shape, outputs):
    X, y, weights, others = draw(*shape, outputs)
    shrinkages = np.geomspace(0.1, 1e4, 12)
    expected = RidgeCV(shrinkages).fit(X, y, weights).predict(np.r_[X, others])
    found = np.concatenate(Components(X, weights, others).ridge(y, shrinkages))
    np.testing.assert_allclose(found.ravel(), expected.ravel(), atol=1e-6)


@pytest.mark.parametrize("shrinkage", [100, 1, 0.1])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_logistic_regression_is_scikit_learns(shape, classes, shrinkage):
    X, scores, weights, others = draw(*shape, classes)
    y, everything = (scores - scores.mean(axis=0)).argmax(axis=1), np.r_[X, others]
    peer = LogisticRegression(C=1 / shrinkage, tol=1e-9, max_iter=10_000).fit(X, y, weights)
    found = Logistic(Components(X, weights, everything), y, classes).chances(shrinkage)
    assert np.abs(found - peer.predict_proba(everything)).mean() < 0.005
    assert log_loss(y, found[: len(y)]) == pytest.approx(
        log_loss(y, peer.predict_proba(X)), abs=0.01
    )


def test_a_class_that_training_lacks_has_no_chance():
    X, scores, weights, others = draw(60, 4, 1)
    components = Components(X, weights, others)
    found = Logistic(components, 2 * (scores[:, 0] > scores.mean()), 3).chances(1)
    assert not found[:, 1].any()
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert (Logistic(components, np.ones(60, int), 3).chances(1) == [0, 1, 0]).all()


@pytest.mark.parametrize(
    ("step", "effect"),
    [
        ("D", lambda when: when.day_of_week >= 5),
        ("5D", lambda when: when.month == 12),
        ("h", lambda when: when.hour == 8),
    ],
)
def test_the_linear_model_knows_the_local_calendar(step, effect):
    when = pd.date_range("2021-01-01", periods=400, freq=step, tz="Asia/Tokyo")
    y = 10 * effect(when) + np.random.default_rng(0).normal(0, 0.5, 400)
    X = pd.DataFrame({"when": when})
    explanation = plgp.PLGPRegressor(generations=2).fit(X, y)._explained()
    for scores in explanation.evidence.scores, explanation.scores(explanation.rows(X, y)):
        assert scores.measures["R²"][1] == pytest.approx(1 - 0.25 / y.var(), abs=0.03)
