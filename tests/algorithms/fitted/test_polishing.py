"""Short models end with one term for each bend or step, and evolved terms only where they pay."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import plgp
from plgp.algorithms.fitted.solver.stepwise import best_subset
from plgp.program.pieces import pieces_of

TABLES = plgp.FittedPLGP(formulas=False)


def flats(seed, rows=2000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"area": rng.uniform(30, 200, rows), "sea": rng.random(rows) < 0.3})
    truth = 2 * X.area.clip(upper=120) + 80 * X.sea
    return X, truth + rng.normal(0, 20, rows), truth


@pytest.mark.parametrize("max_terms", [None, 2])
@pytest.mark.parametrize("seed", range(3))
def test_one_bend_is_one_term(seed, max_terms):
    X, y, truth = flats(seed)
    model = plgp.PLGPRegressor(TABLES, max_terms=max_terms).fit(X, y)
    assert len(model.terms_) <= (max_terms or 3)
    assert np.std(model.predict(X) - truth) < 2


def test_a_step_lies_between_the_values_of_the_data():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (3000, 2)).round(1)
    model = plgp.PLGPRegressor(TABLES).fit(X, rng.normal(X[:, 0] + 4 * (X[:, 1] > 6.35), 0.5))
    assert len(model.terms_) == 2
    nudged = model.predict([[5, 6.3 + 1e-4], [5, 6.4 - 1e-4]])
    assert nudged == pytest.approx([5, 9], abs=0.1)


def test_polishing_keeps_a_monotonic_constraint():
    X, y, _ = flats(0)
    y -= (X.area - 150).clip(0)
    model = plgp.PLGPRegressor(TABLES, monotonic_cst={"area": 1}).fit(X, y)
    line = pd.DataFrame({"area": np.linspace(30, 200, 500), "sea": False})
    assert np.diff(model.predict(line)).min() > -1e-3


def test_iris_needs_no_evolved_term():
    X, y = load_iris(return_X_y=True)
    model = plgp.PLGPClassifier().fit(X, y)
    assert all(map(pieces_of, model.program_.factors))
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("seed", range(20))
def test_no_single_term_improves_a_stepwise_subset(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 8)) + rng.normal(size=(40, 1))
    y = X[:, :3] @ rng.normal(size=(3, 2)) + rng.normal(size=(40, 2))
    prices, present, most = rng.uniform(1, 6, 8), rng.random(8) < 0.4, rng.choice([2, 8])

    def cost(subset):
        errors = y - X[:, subset] @ np.linalg.lstsq(X[:, subset], y)[0]
        return np.sum(errors**2) / 2 + prices[subset].sum()

    chosen = best_subset(X.T @ X, X.T @ y, prices, present, most)
    rivals = [*(chosen ^ np.eye(8, dtype=bool)), present]
    assert chosen.sum() <= most
    assert all(cost(chosen) <= cost(other) + 1e-9 for other in rivals if other.sum() <= most)


def test_the_ridge_against_wild_targets_spares_a_rare_rule():
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(2000), np.arange(2000) % 400 == 0]
    model = plgp.PLGPRegressor(TABLES).fit(X, rng.normal(20 * X[:, 1]))
    assert np.diff(model.predict([[0.5, 0], [0.5, 1]])) == pytest.approx(20, abs=1.5)
