"""The search for a formula, and the choice between it and the table model."""

import numpy as np
import pandas as pd
import pytest
import sympy

import plgp
from plgp import FittedPLGP, PLGPRegressor

BRIEF = FittedPLGP(effort=0.25)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def exact_table(text, rng, rows=300):
    X = pd.DataFrame(rng.uniform(1, 3, (rows, 4)), columns=list("abcd"))
    return X, plgp.Program.from_formula(text, list(X))(X)[:, 0]


def formula_of(model):
    return model.front_.query("chosen")["formula"].item()


@pytest.mark.parametrize(
    "text",
    [
        "a*b/(4*pi*c^2)",
        "a*b + c*d",
        "a*exp(-b/c)",
        "a*(b + c*sin(d))",
        "1 - a^(1 - b)",
        "(a*d - b*c)^3",
        "sqrt(a^2 + (b - c)^2)",
        "2.37*a^1.31/(0.83 + b)",
    ],
)
def test_exact_formulas_hold_far_from_the_data(text, rng):
    X, y = exact_table(text, rng)
    model, truth = PLGPRegressor().fit(X, y), plgp.Program.from_formula(text, list(X))
    assert model.predict(5 * X) == pytest.approx(truth(5 * X)[:, 0], rel=1e-8)
    assert model.size_ <= truth.size + 4
    assert model.model_.laws[0].noise == "none"


def test_simple_numbers_only_in_an_exact_fit(rng):
    X, y = exact_table("a/(4*pi*b)", rng)
    assert formula_of(PLGPRegressor().fit(X, y)) == "a/(4*pi*b)"
    x = np.linspace(1, 10, 20)
    y = 2 * x + 0.1 * rng.normal(size=20)
    model = PLGPRegressor(BRIEF, noise="constant").fit(x[:, None], y)
    assert model.constants_["value"].item() == pytest.approx(x @ y / (x @ x), rel=1e-9)


def test_a_target_that_varies_only_in_its_last_digits(rng):
    X = rng.uniform(1, 3, (200, 2))
    y = 1.7e12 + X.sum(axis=1)
    assert PLGPRegressor(BRIEF).fit(X, y).predict(X) == pytest.approx(y, rel=0, abs=2e-3)


def test_values_past_float32(rng):
    X = 10 ** rng.uniform(40, 44, (60, 2))
    model = PLGPRegressor().fit(X, 1e-90 * X[:, 0] / X[:, 1] ** 2)
    assert model.predict([[1e50, 1e20]]) == pytest.approx([1e-80], rel=1e-9, abs=0)


@pytest.mark.parametrize("noise", ["constant", "relative"])
def test_the_kind_of_noise_is_found(noise, rng):
    x = np.linspace(0, 10, 60)
    truth = 50 * np.exp(-0.4 * x)
    y = truth + (0.05 * truth if noise == "relative" else 0.05) * rng.normal(size=60)
    model = PLGPRegressor(BRIEF).fit(x[:, None], y)
    law = model.model_.laws[0]
    assert (law.form(), law.noise) == ("a*exp(-b*x0)", noise)
    assert law.scatter == pytest.approx(0.05, rel=0.25)


def test_a_frequency_is_found(rng):
    t = np.linspace(0, 3, 150)
    model = PLGPRegressor().fit(t[:, None], 2 * np.sin(47.3 * t + 0.4) + 0.2 * rng.normal(size=150))
    grid = np.linspace(0, 3.5, 1000)
    assert model.predict(grid[:, None]) == pytest.approx(2 * np.sin(47.3 * grid + 0.4), abs=0.2)


def test_a_step_falls_between_the_right_rows(rng):
    x = rng.uniform(0, 100, 500)
    model = PLGPRegressor().fit(x[:, None], 10.0 * (x > 37))
    assert model.predict(x[:, None]) == pytest.approx(10.0 * (x > 37), abs=1e-9)


@pytest.mark.parametrize("rows", [5, 8, 20])
def test_noise_gives_a_constant(rows):
    generators = map(np.random.default_rng, range(5))
    models = [
        PLGPRegressor(BRIEF).fit(g.uniform(1, 2, (rows, 2)), g.normal(5, 1, rows))
        for g in generators
    ]
    assert sum(model.size_ > 0 for model in models) <= 1


def test_copies_of_rows_are_no_evidence(rng):
    X, y = rng.uniform(1, 2, (12, 2)), rng.normal(5, 1, 12)
    assert PLGPRegressor(BRIEF).fit(X.repeat(5, 0), y.repeat(5)).size_ == 0


def test_a_noisy_difference_of_two_times(rng):
    start, seconds = 1.6e9 + rng.uniform(0, 1e8, 300).round(), rng.uniform(5, 120, 300).round()
    X = pd.DataFrame({"start": start, "end": start + seconds}).apply(pd.to_datetime, unit="s")
    assert PLGPRegressor(BRIEF).fit(X, seconds + rng.normal(size=300)).score(X, seconds) > 0.999


def test_an_outlier_gets_no_term_of_its_own(rng):
    x = np.linspace(1, 5, 100)
    y = 3 / x + 0.01 * rng.normal(size=100) + 0.2 * (np.arange(100) == 60)
    model = PLGPRegressor(BRIEF, noise="constant").fit(x[:, None], y)
    assert model.predict(x[:, None]) == pytest.approx(3 / x, abs=0.03)


def test_rivals_are_in_the_front(rng):
    x = np.linspace(1, 2.5, 15)
    model = PLGPRegressor(BRIEF).fit(x[:, None], x**2.7 * (1 + 0.04 * rng.normal(size=15)))
    rival = model._front.rivals[0]
    text = model.front_["formula"][rival]
    shown = plgp.Program.from_formula(text)(x[:, None])[:, 0]
    assert model.select(rival).predict(x[:, None]) == pytest.approx(shown, rel=2e-3)


def test_an_imitation_of_exact_data_is_marked(rng):
    from scipy.special import j0

    x = rng.uniform(0, 12, (400, 1))
    fronts = [
        PLGPRegressor(FittedPLGP(effort=0.05)).fit(x, y)._front
        for y in (j0(x[:, 0]), 3 * x[:, 0] + 0.1 * rng.normal(size=400))
    ]
    assert [front.candidates[front.chosen].is_approximation for front in fronts] == [True, False]


def test_each_target_gets_its_own_formula(rng):
    X, y = exact_table("a*b", rng)
    model = PLGPRegressor().fit(X, np.c_[y, np.sqrt(X["c"])])
    assert formula_of(model) == "a*b; sqrt(c)"


def test_a_noisy_table_spends_little_on_formulas(rng):
    X = rng.normal(size=(2000, 8))
    y = np.abs(X[:, 0]) + (X[:, 1] > 0) * X[:, 2] + np.sign(X[:, 3]) + rng.normal(size=2000)
    search = FittedPLGP().start(
        plgp.evolution.search.Context(
            plgp.Regression(X, y), np.zeros(1, np.uint64), plgp._core.Workers(1)
        )
    )
    generation = 0
    while not search.step(generation).finished:
        generation += 1
    assert search.formulas.work < 0.02 + 0.1 * search.tables.work


@pytest.mark.parametrize(
    "settings",
    [
        {"monotonic_cst": [1]},
        {"loss": "quantile", "quantile": 0.9},
        {"algorithm": FittedPLGP(formulas=False)},
    ],
)
def test_no_formula_where_it_would_break_a_setting(settings, rng):
    x = np.linspace(1, 9, 100)
    assert (
        not PLGPRegressor(**settings)
        .fit(x[:, None], np.sqrt(x) + 0.05 * rng.normal(size=100))
        .model_.laws
    )


def test_limits_hold_for_formulas(rng):
    X, y = exact_table("a*exp(-b) + c*d + sin(a)", rng)
    effort = {"effort": 0.03}
    assert PLGPRegressor(FittedPLGP(max_size=5, **effort)).fit(X, y).front_["size"].max() <= 5
    assert len(PLGPRegressor(FittedPLGP(max_terms=2, **effort)).fit(X, y).program_.factors) <= 2
    for operators in ("+", "*"), ("+", "-", "*", "/", "sqrt"), ("*", "exp"):
        program = PLGPRegressor(FittedPLGP(operators=operators, **effort)).fit(X, y).program_
        if program.as_written:
            assert {one[0].spelling for f in program.factors for one in f.instructions()} <= {
                *operators,
                "copy",
            }


def test_an_initial_formula_is_tuned(rng):
    X, y = exact_table("sin(7.3*a*b - 2.1*c)/(d + cos(a))^2 + 0", rng)
    start = plgp.Program.from_formula("1.1*sin(7.31*x0*x1 - 2.12*x2)/(x3 + cos(x0))^2")
    run = plgp.evolve(FittedPLGP(), plgp.Regression(X, y), initial=start, generations=0)
    assert run.best(X.to_numpy())[:, 0] == pytest.approx(y, rel=1e-3, abs=1e-3)


def test_weights_of_zero_leave_rows_out(rng):
    X, y = exact_table("a/b", rng)
    y[:50] = 100
    assert formula_of(PLGPRegressor().fit(X, y, np.arange(300) >= 50)) == "a/b"


def test_threads_do_not_change_the_formula(rng):
    X, y = exact_table("a/(1 + b^2)", rng)
    y += 0.01 * rng.normal(size=len(y))
    one, two = (PLGPRegressor(BRIEF, n_jobs=threads).fit(X, y) for threads in (1, 2))
    assert one.model_.laws == two.model_.laws != ()


def test_a_resumed_search_ends_as_an_unbroken_one(rng, tmp_path):
    x = np.linspace(1, 9, 40)[:, None]
    problem = plgp.Regression(x, x[:, 0] / (2 + x[:, 0]) + 0.005 * rng.normal(size=40))
    whole = plgp.evolve(BRIEF, problem, generations=None)
    plgp.evolve(BRIEF, problem, generations=2, checkpoint=tmp_path / "run.npz")
    resumed = plgp.evolve(BRIEF, problem, generations=None, checkpoint=tmp_path / "run.npz")
    assert resumed.best == whole.best
    assert whole.best.as_written


def test_sympy_is_the_model(rng):
    x = np.linspace(300, 600, 30)
    model = PLGPRegressor(BRIEF).fit(
        x[:, None], 1e13 * np.exp(-12000 / x) * rng.normal(1, 0.05, 30)
    )
    shown = sympy.lambdify(sympy.Symbol("x0"), model.to_sympy())
    assert shown(2 * x) == pytest.approx(model.predict(2 * x[:, None]), rel=1e-12)


@pytest.mark.parametrize("seed", [1, 9])
def test_no_formula_puts_a_spike_on_an_outlier(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (5000, 3))
    chance = np.exp(2 * X[:, 0] - 3)
    y = (rng.uniform(size=5000) < chance) * rng.lognormal(0, 1.5, 5000)
    assert plgp.PLGPRegressor().fit(X, y).predict(X).max() < 4  # the true mean is at most 1.14
