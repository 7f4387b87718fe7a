"""What the default model of a table promises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

import plgp
from plgp import FittedPLGP, PLGPClassifier, PLGPRegressor
from plgp.program.pieces import pieces_of
from samples import mixed_table

TABLES = FittedPLGP(formulas=False, effort=0.3)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chosen(model):
    return model.front_.query("chosen").iloc[0]


def test_terms_are_plain_or_short(rng):
    X = rng.uniform(-1, 1, (1500, 4))
    y = np.tanh(2 * X[:, :3].sum(axis=1)) + (X[:, 3] > 0.3) * X[:, 0] + rng.normal(0, 0.02, 1500)
    plain, mixed = (
        PLGPRegressor(FittedPLGP(formulas=False, evolved_terms=flag, effort=0.2)).fit(X, y)
        for flag in (False, True)
    )
    assert all(1 <= len(pieces_of(factor)) <= 3 for factor in plain.program_.factors)
    evolved = [factor for factor in mixed.program_.factors if pieces_of(factor) is None]
    assert 0 < max(len(factor.code) for factor in evolved) <= 12
    assert chosen(mixed).validation_loss < chosen(plain).validation_loss / 2
    assert not mixed.program_.scaling


@pytest.mark.parametrize("most", [1, 4])
def test_max_terms(most):
    model = PLGPRegressor(TABLES, max_terms=most).fit(*mixed_table(600))
    assert model.score(*mixed_table(seed=1)) > (0.4 if most == 1 else 0.85)
    assert max(len(model.select(row).program_.factors) for row in model.front_.index) == most


def test_a_table_of_categories_is_one_term(rng):
    effects, town = rng.normal(0, 2, 60), rng.integers(60, size=3000)
    X = pd.DataFrame({"town": town.astype(str)})
    model = PLGPRegressor(TABLES, max_terms=1).fit(X, effects[town] + rng.normal(size=3000))
    assert model.score(X, effects[town]) > 0.98
    assert model.predict(pd.DataFrame({"town": ["new"]})) == pytest.approx(effects.mean(), abs=0.3)


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from(["squared", "poisson", "absolute", "classes"]))
def test_monotonic_constraints_hold_everywhere(seed, kind):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(500, 3)), columns=["up", "down", "free"])
    y = np.exp(np.sin(2 * X.up) + X.up / 2 - X.down * (X.free > -1) / 2 + rng.normal(0, 0.1, 500))
    X["town"] = rng.choice(["a", "b", "c"], 500)
    constraints = {"up": 1, "down": -1}
    if kind == "classes":
        predict = PLGPClassifier(TABLES, monotonic_cst=constraints).fit(X, y > 1).decision_function
    else:
        predict = PLGPRegressor(TABLES, loss=kind, monotonic_cst=constraints).fit(X, y).predict
    new = X.assign(**{name: rng.uniform(-8, 8, 500) for name in ("up", "down", "free")})
    for name, direction in constraints.items():
        changes = direction * (
            predict(new.assign(**{name: new[name] + rng.random(500)})) - predict(new)
        )
        assert changes.min() >= -1e-6 * np.abs(predict(new)).max()
        assert changes.max() > 0


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"lenght": 1}, "Did you mean 'length'"),
        ({"town": 1}, "no order"),
        ([1], "8 columns"),
        ({"length": 2}, "1, -1 or 0"),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises(ValueError, match=message):
        PLGPRegressor(monotonic_cst=constraints).fit(*mixed_table(50))


def test_a_trend_goes_on_to_its_reach_and_other_effects_hold(rng, tmp_path):
    X = pd.DataFrame({"year": rng.uniform(2000, 2020, 2000), "dose": rng.uniform(0, 10, 2000)})
    y = 2 * (X.year - 2000) + 10 * np.minimum(X.dose, 4) + rng.normal(size=2000)
    PLGPRegressor(TABLES).fit(X, y).save(tmp_path / "model.json")
    model = plgp.load(tmp_path / "model.json")
    near = pd.DataFrame({"year": [2040, 1980, 2010, 2079], "dose": [5, 5, 35, 5]})
    assert model.predict(near) == pytest.approx([120, 0, 60, 198], abs=4)
    with pytest.warns(UserWarning, match="'year' has") as caught:
        far = model.predict(pd.DataFrame({"year": [2100, 3000], "dose": 5}))
    assert len(caught) == 1
    assert far[0] == far[1] == pytest.approx(200, abs=4)


def test_a_date_gives_its_calendar(rng):
    when = pd.Series(pd.date_range("2021-01-01", periods=6000, freq="5h"))
    season = 5 * np.cos(when.dt.day_of_year / 365 * 2 * np.pi)
    truth = when.index / 500 + season + 4 * (when.dt.day_of_week == 6) + 3 * (when.dt.hour >= 17)
    X, y = when.to_frame("when"), truth + rng.normal(size=6000)
    assert PLGPRegressor(TABLES).fit(X[:5500], y[:5500]).score(X[5500:], truth[5500:]) > 0.9


@pytest.mark.parametrize("grouped", [False, True])
def test_copies_and_groups_do_not_flatter_the_score(rng, grouped):
    X = rng.normal(size=(200, 6))
    y = (X[:, 0] + rng.normal(size=200)).repeat(6)
    X = X.repeat(6, axis=0) + grouped * rng.normal(0, 1e-3, (1200, 6))
    model = PLGPRegressor(TABLES).fit(X, y, groups=np.arange(1200) // 6 if grouped else None)
    new = rng.normal(size=(4000, 6))
    score = model.score(new, new[:, 0] + rng.normal(size=4000))
    assert score > 0.42
    assert chosen(model).validation_score == pytest.approx(score, abs=0.12)


def test_noise_gives_a_constant_that_claims_nothing():
    for rng in map(np.random.default_rng, range(4)):
        X = pd.DataFrame(
            {"x": rng.normal(size=800), "code": rng.integers(50, size=800).astype(str)}
        )
        model = PLGPRegressor(TABLES).fit(X, rng.lognormal(0, 2, 800))
        assert model.size_ == 0
        assert -0.05 < chosen(model).validation_score <= 0


def test_a_rare_class_is_chosen_by_log_loss(rng):
    X = rng.normal(size=(8000, 3))
    y = rng.random(8000) < 0.01 * np.exp(X[:, 0])
    model = PLGPClassifier(TABLES).fit(X[:4000], y[:4000]).select(max_size=50)
    assert model.size_ > 0
    expected = log_loss(y[4000:], model.predict_proba(X[4000:]))
    assert chosen(model).validation_loss == pytest.approx(expected, rel=0.25)
    assert chosen(model).validation_score == pytest.approx(1 - y.mean(), abs=0.01)


def test_every_row_counts(rng):
    X = rng.normal(size=(150_000, 2))
    y = X[:, 0] + rng.normal(size=len(X))
    X[-12:, 1] += 30
    y[-12:] += 100
    assert PLGPRegressor(TABLES).fit(X, y).predict(X[-12:]).min() > 70


def test_the_final_fit_keeps_a_class_of_a_few_rows(rng):
    X = rng.normal(size=(120_000, 2))
    y = (X[:, 0] > 0).astype(int)
    X[:15, 1] += 50
    y[:15] = 2
    assert (PLGPClassifier().fit(X, y).predict(X[:15]) == 2).all()


def test_threads_do_not_change_a_mixed_model():
    X, y = mixed_table(12_000)
    one, four = (PLGPClassifier(TABLES, n_jobs=n, generations=8).fit(X, y // 4) for n in (1, 4))
    assert one.program_ == four.program_


def test_a_warm_start_keeps_its_tables_and_does_not_pile_them_up():
    X, y = mixed_table(600)
    model = PLGPRegressor(TABLES, warm_start=True).fit(X, y)
    score, features = model.score(X, y), len(model.model_.inputs.features)
    assert model.set_params(generations=0).fit(X, y).score(X, y) > score - 0.01
    assert len(model.model_.inputs.features) < 2 * features
