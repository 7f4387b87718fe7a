import pickle

import numpy as np
import pytest
from scipy import special
from sklearn import linear_model, metrics

import plgp
from plgp import FittedPLGP, PLGPRegressor
from plgp.algorithms.fitted.solver.losses import Huber, Softmax, loss_named

RNG = np.random.default_rng(0)
Y, SCORES = RNG.gamma(2, 1, (1, 50)), RNG.normal(size=(1, 50))
TABLES = FittedPLGP(formulas=False, effort=0.3)
REFERENCES = {
    "squared": metrics.mean_squared_error,
    "absolute": metrics.mean_absolute_error,
    "quantile": lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.8),
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
    "tweedie": lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_values_are_scikit_learns(name):
    loss = loss_named(name, 0.8)
    predictions = np.exp(SCORES) if loss.link == "log" else SCORES
    expected = REFERENCES[name](Y[0], predictions[0])
    assert loss.value(Y, SCORES).mean() == pytest.approx(expected)
    assert loss(predictions.T[None], Y.T).mean() == pytest.approx(expected)


def test_huber_is_scipys():
    np.testing.assert_allclose(0.7 * Huber(0.7).value(Y, SCORES), special.huber(0.7, SCORES - Y))


@pytest.mark.parametrize(
    "loss", [*(loss_named(name, 0.8) for name in REFERENCES), Huber(0.7)], ids=repr
)
def test_gradients_are_slopes(loss):
    slopes = (loss.value(Y, SCORES + 1e-6) - loss.value(Y, SCORES - 1e-6)) / 2e-6
    _, gradient, curvature = loss._derivatives(Y, SCORES)
    np.testing.assert_allclose(gradient, slopes, atol=1e-6)
    assert (curvature > 0).all()


@pytest.mark.parametrize("classes", [2, 5])
def test_softmax(classes):
    y, scores = np.arange(50)[None] % classes, RNG.normal(size=(classes, 50))
    chances = special.softmax(scores, axis=0)
    given = np.diff(scores, axis=0) if classes == 2 else scores
    value, gradient, _ = Softmax(classes)._derivatives(y, given)
    assert value.mean() == pytest.approx(metrics.log_loss(y[0], chances.T))
    np.testing.assert_allclose(gradient, (chances - np.eye(classes)[:, y[0]])[-len(given) :])


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("poisson", linear_model.PoissonRegressor(alpha=0)),
        ("gamma", linear_model.GammaRegressor(alpha=0)),
        ("tweedie", linear_model.TweedieRegressor(power=1.5, alpha=0)),
    ],
)
def test_a_log_link_matches_the_true_linear_model(name, peer):
    rng = np.random.default_rng(1)
    X = rng.uniform(0, 1, (3000, 3))
    mean = 1e4 * np.exp(2 * X[:, 0] - X[:, 1])
    y = rng.gamma(4, mean / 4)
    model = PLGPRegressor(TABLES, loss=name).fit(X, y)
    assert np.abs(np.log(model.predict(X) / peer.fit(X, y).predict(X))).mean() < 0.05
    chosen = model.front_.query("chosen")
    assert chosen["validation_loss"].item() == pytest.approx(REFERENCES[name](y, mean), rel=0.15)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_quantiles_follow_a_changing_spread(quantile):
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 1, 4000)
    y = 3 * x + (0.2 + 2 * x) * rng.normal(size=4000)
    model = PLGPRegressor(TABLES, loss="quantile", quantile=quantile).fit(x[:, None], y)
    is_under = y < model.predict(x[:, None])
    assert [is_under[x < 0.3].mean(), is_under[x > 0.7].mean()] == pytest.approx(
        [quantile] * 2, abs=0.04
    )


@pytest.mark.parametrize("name", ["absolute", "huber"])
def test_robust_losses_ignore_wild_targets(name):
    rng = np.random.default_rng(3)
    X = rng.uniform(0, 1, (1000, 2))
    y = 5 * X[:, 0] + rng.normal(0, 0.2, 1000) + 1e4 * (rng.random(1000) < 0.05)
    assert PLGPRegressor(TABLES, loss=name).fit(X, y).score(X, 5 * X[:, 0]) > 0.99


class Expectile(plgp.Loss):
    def value(self, y, score):
        return np.where(score < y, 9, 1) * (score - y) ** 2


def test_a_users_loss_needs_only_its_value(tmp_path):
    rng = np.random.default_rng(4)
    X = rng.uniform(0, 1, (3000, 2))
    y = 4 * X[:, 0] + rng.normal(size=3000)
    model = PLGPRegressor(TABLES, loss=Expectile()).fit(X, y)
    assert (model.predict(X) - 4 * X[:, 0]).mean() == pytest.approx(0.862, abs=0.08)
    model.save(tmp_path / "model.json")
    for copy in plgp.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))


def test_other_algorithms_take_a_loss_too():
    X = np.random.default_rng(5).uniform(1, 2, (200, 2))
    model = PLGPRegressor(plgp.PLGP(population=100), loss="poisson", generations=10)
    assert model.fit(X, X[:, 0] + X[:, 1]).predict(X).min() > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "poisson"}, "never negative"),
        ({"loss": "gamma"}, "above 0"),
        ({"loss": "hubber"}, "Did you mean 'huber'"),
        ({"loss": "quantile", "quantile": 1}, "quantile"),
    ],
)
def test_unsuitable_losses_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        PLGPRegressor(**settings).fit(np.arange(20.0)[:, None], np.arange(20.0) - 1)
