"""A model that is a formula: its domain, its intervals, its text and its file."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import plgp
from plgp.model.laws import describe, interval
from plgp.program.law import Estimate


def fitted(template, function, low=1, high=4, noise=0.0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(low, high, (30, 2)), columns=["u", "v"])
    y = function(X["u"], X["v"]).rename("y") + noise * rng.normal(size=30)
    return plgp.PLGPRegressor(template=template, noise="constant").fit(X, y), X, y


def at(model, u, v):
    return model.predict(pd.DataFrame({"u": [u], "v": [v]})).item()


def test_a_formula_goes_on_at_any_distance():
    model = fitted("a*u/v", lambda u, v: 2 * u / v)[0]
    with warnings.catch_warnings(action="error"):
        assert at(model, -1e60, 1e-9) == pytest.approx(-2e69)


def test_an_undefined_row_gets_the_value_at_the_edge():
    model = fitted("a*sqrt(u) + v", lambda u, v: 2 * np.sqrt(u) + v)[0]
    with pytest.warns(UserWarning, match=r"^'u' has") as caught:
        assert at(model, -4, 100) == pytest.approx(100, abs=1e-6)
    assert len(caught) == 1


@pytest.mark.parametrize("v", [5, 6, 1e300])
def test_a_row_past_a_pole_gets_the_value_at_the_last_data(v):
    model, X, _ = fitted("u/(b - v)^2", lambda u, v: u / (5 - v) ** 2)
    v = model.constants_["value"].item() if v == 5 else v
    with pytest.warns(UserWarning, match=r"^'v' has"):
        assert at(model, 10, v) == pytest.approx(10 / (5 - X["v"].max()) ** 2)


def test_overflow_is_outside_the_domain():
    model, X, _ = fitted("v*exp(a*u)", lambda u, v: v * np.exp(2 * u))
    with pytest.warns(UserWarning, match="'u'"):
        assert at(model, 1e4, 1) == pytest.approx(np.exp(2 * X["u"].max()))


def test_intervals_are_those_of_linear_regression():
    model, X, y = fitted("a*u + b*v + c", lambda u, v: u - 2 * v + 3, noise=0.3)
    design, new = np.c_[X, np.ones(30)], np.array([[2.0, 2, 1], [9, -3, 1]])
    weights, (squares,), *_ = np.linalg.lstsq(design, y)
    leverages = np.einsum("ij,jk,ik->i", new, np.linalg.inv(design.T @ design), new)
    for noise in False, True:
        reach = stats.t.ppf(0.95, 27) * np.sqrt(squares / 27 * (leverages + noise))
        ends = interval(model.model_, new[:, :2], 0.9, noise)[:, 0]
        np.testing.assert_allclose(
            ends, np.c_[new @ weights - reach, new @ weights + reach], rtol=1e-6
        )


def test_the_text_has_the_digits_that_predictions_need():
    model, X, _ = fitted("a*u + b", lambda u, v: 3.21987 * (u - 1e6), 1e6, 1e6 + 5, noise=0.1)
    name, text = describe(model._front)[0].split(" = ")
    assert name == "y"
    assert plgp.Program.from_formula(text, list(X))(X)[:, 0] == pytest.approx(
        model.predict(X), abs=0.005
    )


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (2.00631, 0.0052, "2.006 ± 0.005"),
        (-12007.3, 21.4, "-12007 ± 21"),
        (9.657e12, 4.4e11, "(9.7 ± 0.4)e12"),
        (1.0123e-7, 1.2e-9, "(1.012 ± 0.012)e-7"),
        (0.0, 0.25, "0.00 ± 0.25"),
        (2.5, 0.0, "2.5"),
        (2.5, None, "2.5 (not determined)"),
    ],
)
def test_a_constant_is_shown_to_its_error(value, error, text):
    assert str(Estimate("a", value, error)) == text


def test_a_file_keeps_the_constants_and_the_domain(tmp_path):
    model = fitted("a*u/(b - v)", lambda u, v: u / (5 - v), noise=0.01)[0]
    model.save(tmp_path / "model.json")
    loaded = plgp.load(tmp_path / "model.json")
    assert loaded.model_.laws == model.model_.laws
    assert loaded.template == model.template
    with pytest.warns(UserWarning, match="'v'"):
        assert at(loaded, 1, 7) == at(model, 1, 7)


@pytest.mark.parametrize(("old", "new"), [("c1 - x1", "c7 - x1"), (r'"digits": ?', '"digits":-')])
def test_a_damaged_formula_is_refused(old, new, tmp_path):
    path = tmp_path / "model.json"
    fitted("a*u/(b - v)", lambda u, v: u / (5 - v), noise=0.01)[0].save(path)
    path.write_text(re.sub(old, new, path.read_text()))
    with pytest.raises(ValueError, match=r"formula|constant"):
        plgp.load(path)


@pytest.mark.parametrize("seed", [8, 13])
def test_no_rival_is_the_chosen_formula_again(seed):
    S = np.array([0.5, 1, 2, 3, 5, 8, 12, 20, 30, 50])
    relative, constant = (np.random.default_rng(one).normal(size=10) for one in (seed, seed + 99))
    rates = 7.5 * S / (4.4 + S) * (1 + 0.03 * relative) + 0.1 * constant
    front = plgp.PLGPRegressor().fit(pd.DataFrame({"S": S}), rates)._front
    inverses = (1 / one.program(S[:, None])[:, 0] for one in front.candidates if one.laws)
    # Only a*S/(b + S) is a straight line in the plot of 1/v against 1/S.
    fits = (stats.linregress(1 / S, inverse) for inverse in inverses if np.ptp(inverse))
    assert sum(fit.rvalue > 1 - 1e-12 for fit in fits) == 1


@pytest.mark.parametrize("ask", ["predict", "predict_interval", "contributions", "score"])
def test_a_warning_points_at_the_callers_line(ask):
    model, X, y = fitted("a*sqrt(u) + v", lambda u, v: 2 * np.sqrt(u) + v, noise=0.1)
    with pytest.warns(UserWarning, match="'u' has") as caught:
        getattr(model, ask)(-X, *[y] * (ask == "score"))
    assert {one.filename for one in caught} == {__file__}
