import numpy as np
import pytest
import sympy

import plgp
from plgp._support.checks import make_workers
from plgp.algorithms.fitted.formulas.search import FormulaSearch
from plgp.algorithms.fitted.formulas.polish import polished
from plgp.algorithms.fitted.formulas.rows import Rows
from plgp.algorithms.fitted.formulas.stepwise import Stepwise
from plgp.algorithms.fitted.formulas.terms import Constants, tidy


def sample(text, low, high, columns=3):
    X = np.random.default_rng(0).uniform(low, high, (400, columns))
    return X, sympy.lambdify(sympy.symbols(f"x:{columns}"), sympy.sympify(text))(*X.T)


@pytest.mark.parametrize(
    "text",
    ["x0**2*x1/2 + 3*x2", "1.37*x0*exp(-x1/x2)", "x0/(x1 + 0.7*x2)", "sqrt(x0**2 + x1*x2)"],
)
def test_an_exact_formula_holds_far_outside_its_range(text):
    model = plgp.PLGPRegressor().fit(*sample(text, 1, 4))
    X, y = sample(text, 1, 40)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-4)
    assert sympy.count_ops(sympy.simplify(model.to_sympy())) <= 2 * sympy.count_ops(text)


def test_noise_and_irrelevant_columns():
    X, y = sample("x0*x1/x2", 1, 4, columns=6)
    y += np.random.default_rng(1).normal(0, 0.01 * y.std(), len(y))
    model = plgp.PLGPRegressor(plgp.FittedPLGP(effort=0.2)).fit(X, y)
    assert model.to_sympy() == sympy.sympify("x0*x1/x2")


def test_a_formula_that_leaves_only_noise_ends_the_search_early(monkeypatch):
    X, y = sample("x0*x1", 1, 4)
    problem = plgp.Regression(X, y + np.random.default_rng(1).normal(0, 0.05, len(y)))
    early = plgp.evolve(plgp.FittedPLGP(effort=0.5), problem, None)
    monkeypatch.setattr(FormulaSearch, "has_stalled", lambda *_: False)
    full = plgp.evolve(plgp.FittedPLGP(effort=0.5), problem, None)
    assert early.best == full.best
    assert early.generations < 0.7 * full.generations


def test_a_small_effect_that_no_formula_captures_is_still_learnt():
    X, y = sample("x0*x1", 1, 4)
    y += 0.5 * np.abs(X[:, 2] % 1.5 - 0.75) + np.random.default_rng(1).normal(0, 0.01, len(y))
    model = plgp.PLGPRegressor().fit(X[:300], y[:300])
    assert np.std(model.predict(X[300:]) - y[300:]) < 0.04  # x0*x1 alone leaves 0.11


def test_physical_units():
    X = np.random.default_rng(0).uniform(1, 5, (300, 3)) * [1e10, 1e-3, 1e6]
    run = plgp.evolve(
        plgp.FittedPLGP(), plgp.Regression(X, 6.674e-11 * X[:, 0] * X[:, 1] / X[:, 2] ** 2)
    )
    assert run.extrapolates
    assert run.best([[1, 1, 1]]) == pytest.approx(6.674e-11, rel=1e-5, abs=0)


def term(text):
    return tidy(plgp.Program.parse(text).factors[0].code)


def rows_of(X, y):
    return Rows(X.astype(np.float32), y[None], np.ones(len(y)), "squared", 1, make_workers(1))


def test_numbers_become_simple_only_within_their_error():
    X, y = sample("1.234*exp(x0/2)", 0, 4)
    y += np.random.default_rng(1).normal(0, 0.01, len(y))
    terms = [term("r0 = 0.48 * x0; r0 = exp(r0)"), term("r0 = x1")]
    formula = polished(terms, np.array([0.1, 1.3, 0.01]), rows_of(X, y))
    assert Constants(formula.terms).values.tolist() == [0.5]
    assert formula.weights.tolist() == [0, pytest.approx(1.234, abs=1e-3)]
    assert formula.extrapolates


def test_a_close_fit_of_the_wrong_form_does_not_extrapolate():
    X, y = sample("exp(x0)", 0, 1)
    formula = polished([term("r0 = x0"), term("r0 = x0 * x0")], np.ones(3), rows_of(X, y))
    assert formula.error < 1e-3 * y.var()
    assert not formula.extrapolates


def test_stepwise_equals_least_squares():
    rng = np.random.default_rng(0)
    A, y = rng.normal(size=(30, 6)), rng.normal(size=(30, 2))
    stepwise = Stepwise(A.T @ A, A.T @ y, 2)
    for index in rng.integers(1, 6, 20):
        expected_gain = stepwise.gain + stepwise.changes()[index]
        stepwise.toggle(index)
        weights, left, *_ = np.linalg.lstsq(A[:, stepwise.chosen], y)
        np.testing.assert_allclose(stepwise.weights, weights)
        np.testing.assert_allclose([stepwise.gain, expected_gain], np.sum(y**2) - left.sum())
