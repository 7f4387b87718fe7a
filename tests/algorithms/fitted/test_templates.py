"""What the user already knows: a form, error bars and units."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from plgp import FittedPLGP, PLGPRegressor
from plgp.algorithms.fitted.formulas.units import parse_unit

BRIEF = FittedPLGP(effort=0.25)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def peak(x, height, centre, width, floor):
    return height * np.exp(-(((x - centre) / width) ** 2)) + floor


@pytest.mark.parametrize("has_bars", [False, True])
def test_constants_and_errors_match_scipy(has_bars, rng):
    x, truth = np.linspace(6e-7, 7e-7, 80), [5e4, 6.6e-7, 8e-9, 900]
    sigma = rng.uniform(200, 900, 80) if has_bars else None
    y = peak(x, *truth) + (sigma if has_bars else 500) * rng.normal(size=80)
    model = PLGPRegressor(
        template="h*exp(-((x - c)/w)^2) + b", noise="auto" if has_bars else "constant"
    )
    constants = model.fit(pd.DataFrame({"x": x}), y, sigma=sigma).constants_
    values, covariance = curve_fit(peak, x, y, truth, sigma, absolute_sigma=has_bars)
    assert constants["name"].tolist() == ["h", "c", "w", "b"]
    np.testing.assert_allclose(constants["value"], values, rtol=1e-5)
    np.testing.assert_allclose(constants["error"], np.sqrt(covariance.diagonal()), rtol=1e-3)
    if has_bars:
        chi2 = np.sum(((y - peak(x, *values)) / sigma) ** 2) / 76
        assert f"reduced χ² {chi2:.3g}" in model.model_.laws[0].summary()


def test_of_equal_fits_the_plainest_is_given(rng):
    t = pd.DataFrame({"t": np.arange(60.0)})
    y = 2 * np.cos(0.7 * t["t"] + 0.5) + 0.05 * rng.normal(size=60)
    model = PLGPRegressor(template="A*cos(w*t + p)").fit(t, y)
    assert model.constants_["value"].tolist() == pytest.approx([2, 0.7, 0.5], abs=0.05)


def test_a_constant_that_the_data_cannot_fix_has_no_error(rng):
    x = pd.DataFrame({"x": np.linspace(1, 2, 20)})
    model = PLGPRegressor(template="a*b*x + c").fit(x, 3 * x["x"] + 0.01 * rng.normal(size=20))
    assert model.constants_["error"].isna().tolist() == [True, True, False]


def test_a_power_of_zero_is_zero(rng):
    x = pd.DataFrame({"x": np.linspace(0, 4, 30)})
    model = PLGPRegressor(template="1 - exp(-(x/s)^k)").fit(x, 1 - np.exp(-((x["x"] / 1.5) ** 2.2)))
    assert model.constants_["value"].tolist() == pytest.approx([1.5, 2.2])


def test_an_unknown_function_reads_only_its_arguments(rng):
    X = pd.DataFrame(rng.uniform(1, 3, (200, 3)), columns=["m", "v", "c"])
    y = 2.5 * X["m"] + X["m"] * np.sin(X["v"] / X["c"])
    model = PLGPRegressor(template="k*m + m*f(v/c)").fit(X, y)
    assert model.predict(4 * X) == pytest.approx(4 * y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"template": "a*(x + "}, r"a\*\(x \+"),
        ({"template": "f(x) + f(2*x)"}, "only once"),
        ({"template": "f(a*x)"}, "only columns"),
        ({"template": "a*t"}, "none of the columns"),
        ({"template": "a*kind"}, "not a number"),
        ({"template": "a*sqrt(-x)"}, "defined on every row"),
        ({"template": "a*x", "loss": "absolute"}, "loss"),
        ({"template": "a*x", "monotonic_cst": {"x": 1}}, "monotonic_cst"),
        ({"template": "sin(x)", "units": {"x": "m"}}, "consistent"),
        ({"units": {"y": "m"}}, "'y'"),
        ({"noise": "poisson"}, "noise"),
        ({"noise": "relative"}, "never 0"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, message):
    X = pd.DataFrame({"x": np.arange(1.0, 13), "kind": list("ab") * 6})
    with pytest.raises(ValueError, match=message):
        PLGPRegressor(BRIEF, **settings).fit(X, np.arange(12.0))


@pytest.mark.parametrize("sigma", [0, -1, np.nan, [1, 2], "wide"])
def test_bad_error_bars_are_refused(sigma):
    with pytest.raises(ValueError, match="sigma"):
        PLGPRegressor().fit(np.arange(5.0)[:, None], np.arange(5.0), sigma=sigma)


def test_constants_get_units(rng):
    X = pd.DataFrame({"L": np.linspace(20, 150, 20)})
    y = 0.2006 * np.sqrt(X["L"]) + 0.01 * rng.normal(size=20)
    model = PLGPRegressor(BRIEF, units={"L": "cm"}, target_unit="s").fit(X, y)
    assert model.constants_["unit"].tolist() == ["s/cm^0.5"]
    model = PLGPRegressor(template="a*exp(-L/b) + c*L^2", units={"L": "cm"}, target_unit="N").fit(
        X, y
    )
    assert model.constants_["unit"].tolist() == ["N", "cm", "N/cm^2"]


@pytest.mark.parametrize("slope", [1, 1.2345])
def test_a_table_with_no_dimensions_at_all(slope, rng):
    X = pd.DataFrame(rng.uniform(0.1, 0.8, (50, 2)), columns=["n", "t"])
    y = np.sin(slope * X["n"]) * X["t"]
    model = PLGPRegressor(units={"n": "1", "t": ""}, target_unit="1").fit(X, y)
    assert model.predict(X) == pytest.approx(y)
    assert "unit" not in model.constants_


def test_units_supply_what_the_data_barely_show(rng):
    X = pd.DataFrame({"L": rng.uniform(0.2, 2, 30), "g": rng.uniform(9.78, 9.83, 30)})
    y = 2 * np.pi * np.sqrt(X["L"] / X["g"]) + 0.02 * rng.normal(size=30)
    model = PLGPRegressor(units={"L": "m", "g": "m/s^2"}, target_unit="s").fit(X, y)
    assert model.model_.laws[0].form(list(X)) == "a*sqrt(L)/sqrt(g)"
    assert "unit" not in model.constants_


@pytest.mark.parametrize(
    "text", ["kg m^2/s^2", "N*m", "J", "W·s", "kg*(m/s)**2", "m^2*s^-2*kg", "kg m² s⁻²"]
)
def test_units_as_people_type_them(text):
    assert parse_unit(text).dimensionality == parse_unit("joule").dimensionality


@pytest.mark.parametrize(
    ("text", "place"),
    [("m/sek", 2), ("m//s", 2), ("m^", 1), ("kg*(m", 5), ("m^9^9", 3), ("m+s", 1)],
)
def test_an_error_points_into_the_unit(text, place):
    with pytest.raises(ValueError, match="unit") as caught:
        parse_unit(text)
    *_, shown, caret = str(caught.value).splitlines()
    assert caret.index("^") - shown.index(text) == place
