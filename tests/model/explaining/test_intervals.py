import numpy as np
import pandas as pd
import pytest

import plgp
from plgp.model.explaining.intervals import Bins, fit_spread, interval

NOISES = {
    "even": lambda X, rng: rng.normal(size=len(X)),
    "skewed": lambda X, rng: rng.exponential(size=len(X)),
    "heavy": lambda X, rng: rng.standard_t(2, len(X)),
    "with the mean": lambda X, rng: (0.1 + X.a) * 3 * rng.normal(size=len(X)),
    "with a column that the mean ignores": lambda X, rng: (0.1 + X.c) * 3 * rng.normal(size=len(X)),
    "with a category": lambda X, rng: np.where(X.kind == "q", 4, 0.5) * rng.normal(size=len(X)),
}


def rows(count, noise, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((count, 3)), columns=list("abc"))
    X["kind"] = rng.choice(list("pqr"), count)
    return X, 10 * X.a + 2 * (X.b > 0.5) + (X.kind == "p") + NOISES[noise](X, rng)


def covered(ends, y):
    return (ends[:, 0] <= y) & (y <= ends[:, 1])


@pytest.mark.parametrize("noise", NOISES)
def test_new_rows_are_covered_in_each_part_of_the_table(noise):
    model = plgp.PLGPRegressor(max_terms=8, generations=8).fit(*rows(3000, noise, 0))
    X, y = rows(20_000, noise, 1)
    for coverage in 0.5, 0.9, 0.98:
        share = covered(model.predict_interval(X, coverage), y).mean()
        assert share == pytest.approx(coverage, abs=0.09 * np.sqrt(coverage * (1 - coverage)))
    is_in = covered(model.predict_interval(X), y)
    for parts in X.a // 0.25, X.c // 0.25, X.kind:
        assert is_in.groupby(parts).mean().between(0.84, 0.96).all()


def test_other_algorithms_and_several_targets():
    (X, y), (new, truth) = rows(3000, "with the mean", 0), rows(5000, "with the mean", 1)
    model = plgp.PLGPRegressor("lgp", generations=3).fit(X, np.c_[y, -1000 * y])
    ends = model.predict_interval(new)
    assert covered(ends[:, 0], truth).mean() == pytest.approx(0.9, abs=0.04)
    assert covered(ends[:, 1], -1000 * truth).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(("count", "coverage"), [(8, 0.9), (19, 0.9), (30, 0.99), (200, 0.8)])
def test_few_errors_cover_on_average(count, coverage):
    rng, shares = np.random.default_rng(0), []
    for _ in range(200):
        x, errors = rng.random((2, count + 200)), rng.normal(size=count + 200)
        spread = fit_spread(x[0, :count], (x[0] + errors)[:count], [Bins.of(1, x[1, :count])])
        shares.append(covered(interval(spread, x[0], x.T, coverage), x[0] + errors)[count:].mean())
    assert np.mean(shares) == pytest.approx(coverage, abs=0.025)


def test_a_formula_on_many_rows_is_not_held_to_its_noise_model():
    noise = "with a column that the mean ignores"
    (X, y), (new, truth) = rows(2000, noise, 0), rows(10_000, noise, 1)
    model = plgp.PLGPRegressor(template="k*a + m*b + n").fit(X, y)
    is_in = covered(model.predict_interval(new), truth)
    assert is_in.groupby(new.c // 0.25).mean().between(0.84, 0.96).all()


def test_a_formula_on_few_rows_follows_its_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 50, (5200, 1))
    y = 3 * x[:, 0] * (1 + 0.1 * rng.normal(size=5200))
    model = plgp.PLGPRegressor(template="k*x0").fit(x[:150], y[:150])
    is_in = covered(model.predict_interval(x), y)
    assert [is_in[x[:, 0] < 10].mean(), is_in[x[:, 0] > 40].mean()] == pytest.approx(
        [0.9] * 2, abs=0.05
    )


def test_counts_get_no_negative_end_and_a_bad_coverage_is_refused():
    X, y = rows(600, "even", 0)
    model = plgp.PLGPRegressor(generations=3).fit(X, (y - 8).clip(0).round())
    assert model.predict_interval(X)[model.predict(X) >= 0].min() == 0
    for coverage in 0, 1, 90, np.nan:
        with pytest.raises(ValueError, match="coverage"):
            model.predict_interval(X, coverage)
