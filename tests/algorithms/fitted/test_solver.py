"""The solver and the histograms, against scikit-learn and brute force."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model

import plgp
from plgp import _core
from plgp._core.tables import Basis, Columns
from plgp.algorithms.fitted.solver.losses import Softmax, Squared
from plgp.algorithms.fitted.solver.rows import Block, Rows
from plgp.algorithms.fitted.solver.weights import Limits, Penalty, newton_step, refined
from plgp.algorithms.fitted.tables.terms import LevelTable, Term, basis_of
from plgp.program.pieces import Piece, Shape

WORKERS, SEEDS = _core.Workers(1), st.integers(0, 2**32)
LINES = [Term((Piece(column, Shape.RISING, 0, 1),)) for column in range(6)]


def correlated(seed, outputs=1):
    rng = np.random.default_rng(seed)
    X = (rng.random((120, 6)) + rng.random((120, 1))) / 2
    return X, X[:, :3] @ rng.normal(0, 3, (3, outputs)) + rng.normal(0, 0.3, (120, outputs))


def penalty(lasso=0.0, ridge=0.0, sign=0.0):
    return Penalty(*(np.full(6, float(value)) for value in (lasso, ridge, 0, sign, 1)))


def solved(X, y, own, most_terms=np.inf):
    design = np.c_[np.ones(len(X)), X]
    weights, gram = np.zeros((7, y.shape[1])), design.T @ design
    for _ in range(8):
        gradient = design.T @ (design @ weights - y)
        weights = newton_step(gram, gradient, weights, own, Limits(most_terms, np.inf))
    return weights


@settings(max_examples=20)
@given(SEEDS, st.sampled_from([1, 3]), st.floats(0.1, 5))
def test_weights_are_those_of_the_elastic_net(seed, outputs, lasso):
    X, y = correlated(seed, outputs)
    peer = linear_model.MultiTaskElasticNet(
        2 * lasso / 120, l1_ratio=0.5, tol=1e-10, max_iter=10**5
    )
    expected = np.r_[[peer.fit(X, y).intercept_], peer.coef_.T]
    np.testing.assert_allclose(solved(X, y, penalty(lasso, lasso)), expected, atol=2e-3)


@settings(max_examples=20)
@given(SEEDS)
def test_signs_are_kept(seed):
    X, y = correlated(seed)
    peer = linear_model.LinearRegression(positive=True).fit(X, y[:, 0])
    np.testing.assert_allclose(solved(X, y, penalty(sign=1))[1:, 0], peer.coef_, atol=5e-3)


@settings(max_examples=20)
@given(SEEDS)
def test_the_term_that_is_missed_least_is_dropped(seed):
    X, y = correlated(seed)
    scores = {
        kept: linear_model.LinearRegression().fit(X[:, kept], y).score(X[:, kept], y)
        for kept in combinations(range(6), 5)
    }
    kept = tuple(np.flatnonzero(solved(X, y, penalty(), most_terms=5)[1:, 0]))
    assert scores[kept] == pytest.approx(max(scores.values()), abs=1e-6)


def rows_of(X, y, weights=None, size=50):
    parts = [slice(first, first + size) for first in range(0, len(X), size)]
    own = [None if weights is None else weights[part].astype("f4") for part in parts]
    blocks = [
        Block(Columns(X[part]), y[:, part], one) for part, one in zip(parts, own, strict=True)
    ]
    return Rows(blocks, WORKERS)


def test_sums_over_blocks_are_those_of_the_whole():
    (X, y), rng = correlated(0), np.random.default_rng(0)
    X[:, 5], weights = rng.integers(4, size=120), rng.random(120)
    table = Term(LINES[0].pieces, LevelTable(5, np.array([1, -0.5, 0, 0.25], "f4")))
    design = np.c_[np.ones(120), X[:, :5], X[:, 0] * table.table.values[X[:, 5].astype(int)]]
    rows, basis, model = (
        rows_of(X, y.T, weights),
        basis_of([*LINES[:5], table]),
        rng.normal(size=(7, 1)),
    )
    errors = (design @ model - y)[:, 0]
    assert rows.follow(Squared(), basis, model)[0] == pytest.approx(weights @ errors**2, rel=1e-5)
    for known in 0, 4:
        gradient, gram, _ = rows.moments(basis, known, True)
        np.testing.assert_allclose(gradient[:, 0], 2 * (weights * errors) @ design, rtol=1e-4)
        np.testing.assert_allclose(gram, 2 * (design.T * weights)[known:] @ design, rtol=1e-4)
    parents = basis_of(LINES[:1])
    sums = rows.level_sums(parents, [(5, 4), (5, 4)], np.ones((2, 1)))[:, 4:]
    expected = [
        np.bincount(X[:, 5].astype(int), 2 * weights * X[:, 0] * v) for v in (errors, X[:, 0])
    ]
    np.testing.assert_allclose(sums, expected, rtol=1e-4)


def test_refining_reaches_multinomial_regression():
    X, scores = correlated(1, 3)
    y = (scores - scores.mean(axis=0)).argmax(axis=1)
    rows, basis, start = rows_of(X, y[None]), basis_of(LINES), np.zeros((7, 3))

    def follow(weights):
        return rows.follow(Softmax(3), basis, weights, True)

    first = follow(start)
    weights, _ = refined(
        follow, rows.moments(basis, 0, False).gram, start, first, penalty(ridge=1), 50
    )
    peer = linear_model.LogisticRegression(tol=1e-9).fit(X, y)
    np.testing.assert_allclose(weights[1:], peer.coef_.T, atol=0.08)


@settings(max_examples=25)
@given(SEEDS, st.booleans())
def test_histograms_find_the_best_piece(seed, has_levels):
    rng = np.random.default_rng(seed)
    x, parent = rng.permutation(np.arange(300) % 6).astype(float), rng.random(300)
    curvature, gradient = (
        rng.random(300) + 0.1,
        rng.normal(size=300) + rng.normal(size=6)[x.astype(int)],
    )
    gradient -= curvature * gradient.sum() / curvature.sum()

    def gain(piece):
        values = piece * parent
        spread = curvature @ values**2 - (curvature @ values) ** 2 / curvature.sum()
        return (gradient @ values) ** 2 / (spread + 1)

    levels = [x == level for level in range(6)]
    ramps = [((x - low) / (high - low)).clip(0, 1) for low, high in combinations(range(6), 2)]
    rising = levels if has_levels else levels + ramps
    best = max(max(gain(piece * 1.0), gain(1.0 - piece)) for piece in rising)
    found = Basis([LINES[1].native]).propose(
        Columns(np.c_[x, parent]),
        gradient,
        [0],
        curvature,
        np.array([[0, 6 * has_levels, 0, 5, 0]], float),
        np.arange(300),
        *(32, [1] * 5, 1, 1, 0, WORKERS),
    )
    shape, low, high, claimed, _ = found[0, 0].tolist()
    piece = Term((Piece(0, Shape(int(shape)), low, high),))
    values = basis_of([piece]).evaluate(Columns(x[:, None]), None)[0][1]
    assert [claimed, gain(values)] == pytest.approx([best, best], rel=5e-3)


@settings(max_examples=15)
@given(SEEDS, st.sampled_from(["squared", "absolute", "huber", "poisson", "gamma", "quantile"]))
def test_no_finite_table_makes_the_solver_fail(seed, loss):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(2, 80))
    X = rng.standard_cauchy((rows, 3)).round(rng.integers(3)) * 10.0 ** rng.integers(-30, 30, 3)
    X[:, 2] = X[:, rng.integers(3)]
    y = np.exp(rng.normal(0, rng.choice([0, 1, 8]), rows) + 3 * (X[:, 0] > 0))
    algorithm = plgp.FittedPLGP(formulas=False, effort=0.05)
    predictions = plgp.PLGPRegressor(algorithm, loss=loss).fit(X, y).predict(X)
    assert np.abs(predictions).max() <= 3 * y.max()


def test_the_core_refuses_what_it_cannot_read():
    columns = Columns(np.zeros((4, 2)))
    with pytest.raises(ValueError, match="column"):
        Basis([LINES[2].native]).evaluate(columns, None)
    with pytest.raises(ValueError, match="width"):
        Term((Piece(0, Shape.RISING, 1, 1),))
    with pytest.raises(ValueError, match="suit"):
        Basis([LINES[0].native]).level_sums(columns, [(0, 3)], np.zeros(3), np.zeros(4))
