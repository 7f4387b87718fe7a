from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression

import plgp
from plgp import FittedPLGP, evolve
from plgp.program.instructions import decode

QUICK = FittedPLGP(effort=0.1)


def friedman(rows, seed=0):
    return make_friedman1(rows, 6, noise=1, random_state=seed)


@pytest.fixture(scope="module")
def noisy():
    return plgp.Regression(*friedman(400))


def test_regression_beats_a_linear_model(noisy):
    run, (X, y) = evolve(FittedPLGP(effort=0.5), noisy, None), friedman(1000, seed=1)
    linear = LinearRegression().fit(noisy.X, noisy.y[:, 0])
    assert noisy.on(X, y).fitness(run.best) < 0.35 * np.mean((linear.predict(X) - y) ** 2)
    assert (run.stopped, run.fitness) == ("finished", noisy.fitness(run.best))
    assert not run.extrapolates
    assert np.abs(run.best(X * 1e30)).max() < 20 * np.abs(y).max()


def test_classification_beats_a_linear_model():
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 4))
    y = (X[:, 0] * X[:, 1] > 0).astype(int) + (X[:, 2] ** 2 > 0.4)
    problem = plgp.Classification(X[:800], y[:800])
    accuracy = 1 - problem.on(X[800:], y[800:]).fitness(evolve(QUICK, problem, None).best)
    assert accuracy > 0.93 > LogisticRegression().fit(X, y).score(X, y) + 0.3


@pytest.mark.parametrize("max_size", [1, 12, 60])
def test_max_size_and_the_front(noisy, digits, max_size):
    for problem in noisy, digits:
        run = evolve(replace(QUICK, max_size=max_size), problem, None)
        sizes = [solution.program.size for solution in run.front]
        assert sizes == sorted(set(sizes))
        assert sizes[-1] <= max_size
        assert run.best in [solution.program for solution in run.front]


def test_the_front_is_scored_on_given_validation_rows(noisy):
    problem = plgp.Regression(noisy.X, noisy.y, validation=friedman(200, seed=2))
    front = evolve(QUICK, problem, None).front
    measured = problem.validation.fitness([solution.program for solution in front])
    np.testing.assert_allclose([solution.validation for solution in front], measured, rtol=1e-3)
    assert len(front) > 3


def test_threads_do_not_change_the_result():
    problem = plgp.Regression(*friedman(11_000))
    assert evolve(QUICK, problem, 6).best == evolve(QUICK, problem, 6, n_jobs=2).best


def test_a_resumed_run_equals_an_uninterrupted_one(noisy, digits, tmp_path):
    for problem in noisy, digits:
        path = tmp_path / type(problem).__name__
        evolve(FittedPLGP(), problem, 4, checkpoint=path)
        resumed = evolve(FittedPLGP(), problem, 8, checkpoint=path)
        assert resumed.best == evolve(FittedPLGP(), problem, 8).best


def test_a_warm_start_keeps_what_was_learnt(noisy):
    first = evolve(QUICK, noisy, None)
    assert evolve(QUICK, noisy, 0, initial=first.best).fitness < 1.1 * first.fitness


def test_absolute_loss_and_weights_ignore_outliers():
    X = np.random.default_rng(0).uniform(0, 1, (300, 2))
    wild = np.arange(300) % 10 == 0
    y = X[:, 0] + 5 * wild
    for problem in plgp.Regression(X, y, "absolute"), plgp.Regression(X, y, sample_weight=~wild):
        assert np.median(np.abs(evolve(QUICK, problem, None).best(X)[:, 0] - X[:, 0])) < 0.05


@pytest.mark.parametrize("rows", [1, 2, 5, 11])
@pytest.mark.parametrize("scale", [0, 1e-37, 1, 1e37])
def test_tiny_and_extreme_data(rows, scale):
    X = np.random.default_rng(rows).normal(size=(rows, 3)) * [scale, 1, 0]
    problems = [plgp.Regression(X, X[:, 0]), plgp.Regression(X, X[:, :2])]
    problems.append(plgp.Classification(X, np.arange(rows) % 3, classes=range(3)))
    for problem in problems:
        assert np.isfinite(evolve(FittedPLGP(), problem, 6).fitness)


def test_a_run_with_no_time_gives_a_constant(noisy):
    run = evolve(FittedPLGP(), noisy, None, time_limit=0)
    assert (run.stopped, run.best.size) == ("time", 0)
    assert run.fitness == pytest.approx(noisy.y.var(), rel=1e-4)


def test_only_the_given_operators_appear():
    X = np.random.default_rng(0).uniform(1, 3, (100, 2))
    run = evolve(
        FittedPLGP(effort=0.5, operators="+ * max"), plgp.Regression(X, X[:, 0] / X[:, 1]), None
    )
    factors = [factor for solution in run.front for factor in solution.program.factors]
    used = {instruction.operator.spelling for f in factors for instruction in decode(f.code)}
    assert {"*"} <= used <= {"+", "*", "max", "copy"}


def test_impossible_settings_are_named(noisy):
    with pytest.raises(ValueError, match="'if'"):
        FittedPLGP(operators="+ if")
    with pytest.raises(ValueError, match="max_size"):
        FittedPLGP(max_size=0)
    with pytest.raises(ValueError, match="loss"):
        evolve(QUICK, plgp.Regression(noisy.X, noisy.y, lambda outputs, y: outputs[..., 0]))
