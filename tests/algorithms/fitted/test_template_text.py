"""Templates as people type and mistype them."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import plgp
from plgp import FittedPLGP, PLGPRegressor, Program
from plgp.algorithms.fitted.formulas.expression import product, unknowns_of
from plgp.algorithms.fitted.formulas.template import Template

S = np.array([0.5, 1, 2, 3, 5, 8, 12, 20, 30, 50])
NOISE = np.random.default_rng(0).normal(size=10)
RATES = 7.5 * S / (4.4 + S) + 0.1 * NOISE


def fit(template, y=RATES, **columns):
    model = PLGPRegressor(FittedPLGP(effort=0.25), template=template, noise="constant")
    return model.fit(pd.DataFrame(columns or {"S": S}), y)


def constants(model):
    return dict(zip(model.constants_["name"], model.constants_["value"], strict=True))


def printed(model, X):
    names = list(X)
    return Program.from_formula(model.model_.laws[0].equation(names), names)(X)[:, 0]


@pytest.mark.parametrize("decay", ["e^(-k*S)", "e**-(k*S)", "pow(e, -k*S)", "1/(e)^(k*S)"])
def test_e_to_a_power_is_eulers_number(decay):
    model = fit(f"A*(1 - {decay})", 6 * (1 - np.exp(-0.2 * S)))
    assert constants(model) == pytest.approx({"A": 6, "k": 0.2})


@pytest.mark.parametrize(
    ("template", "y", "expected"),
    [
        ("d*S + e", 2 * S + 5, {"d": 2, "e": 5}),
        ("S*sqrt(1 - e^2)", 0.8 * S, {"e": 0.6}),
        ("e^(-k*S) + e", np.exp(-S / 5) + 4, {"k": 0.2, "e": 4}),
        ("a*log(S, e)", 3 * np.log(S), {"a": 3}),
    ],
)
def test_any_other_e_is_fitted(template, y, expected):
    assert constants(fit(template, y)) == pytest.approx(expected)


def test_a_column_called_e_comes_first():
    assert constants(fit("e^k", S**1.5, e=S)) == pytest.approx({"k": 1.5})


@pytest.mark.parametrize(("template", "place"), [("Vmax*s/(K+S)", 6), ("Vmax*S/(K+s)", 11)])
def test_a_column_in_the_wrong_case_is_refused(template, place):
    with pytest.raises(ValueError, match=f"'s' is no column.* 'S' .*character {place}"):
        fit(template)


@pytest.mark.parametrize(
    ("template", "meant"),
    [("a*S*presure*flow_rate", "pressure|flow rate"), ("a*S*pressure*flowrate", "flow rate")],
)
def test_a_misspelt_column_is_refused(template, meant):
    pressure, flow = np.random.default_rng(1).uniform(1, 9, (2, 10))
    columns = {"S": S, "pressure": pressure, "flow rate": flow}
    with pytest.raises(ValueError, match=f"with the column '({meant})'"):
        fit(template, 2 * S * pressure * flow + NOISE, **columns)


def test_a_constant_may_be_named_like_a_column():
    found = constants(fit("V*S/(s + S)", S=S, v=NOISE[::-1]))
    assert found == pytest.approx({"V": 7.5, "s": 4.4}, rel=0.1)
    assert "s" in constants(fit("A*exp(-(S - m)^2/(2*s^2))"))  # even if the form is wrong


def test_a_failed_fit_names_its_constants():
    assert "not columns and were fitted: V, conc, K." in str(fit("V*conc/(K + S)"))
    assert "worse than" not in str(fit("V*S/(K + S)"))


@pytest.mark.parametrize(
    ("template", "joined"),
    [
        ("a*b*S", "a*b"),
        ("a*exp(-S^2/(2*w^2))", "2*w^2"),
        ("a*(1 + r)^(1000*S)", "1 + r"),
    ],
)
def test_numbers_made_of_constants_have_the_digits_that_matter(template, joined):
    X = pd.DataFrame({"S": S})
    model = fit(template, 5 * np.exp(-S / 20) + 0.02 * NOISE)
    numbers = re.findall(r"[\d.]+", model.model_.laws[0].equation(["S"]))
    assert max(map(len, numbers)) <= 12, joined
    assert printed(model, X) == pytest.approx(model.predict(X), abs=0.01)


def test_a_printed_step_is_where_it_was_fitted():
    X = pd.DataFrame({"year": 2020 + np.arange(10) / 100})
    model = fit("a*(year > c) + b", 5.0 * (np.arange(10) > 3) + 0.1 * NOISE, **X)
    assert printed(model, X) == pytest.approx(model.predict(X), abs=0.01)


@pytest.mark.parametrize("template", ["(b - x)*f(t)", "(b - x)/f(t)", "max(f(t), b - x)"])
def test_an_unknown_function_is_one_function(template):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (30, 2)), columns=["x", "t"])
    y = 2 * X["x"] + X["t"] + 5
    model = PLGPRegressor(template=template, noise="constant", generations=3).fit(X, y)
    (law,) = model.model_.laws
    assert np.sum((model.predict(X) - y) ** 2) / law.freedom == pytest.approx(
        law.scatter**2, abs=1e-12
    )


def nested(form, times):
    return "".join([form.split("{}")[0] * times, "x", form.split("{}")[1] * times])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*SQRT(x)", "did you mean 'sqrt'"),
        ("a*expp(k*x)", "'expp' .did you mean 'exp'"),
        ("a*TEMP", "such as 'temp'"),
        ("x + atanh(2)", "undefined"),
        ("sinh(f(x))", "twice"),
        (nested("tan({})", 40), "2,000 operations"),
        (f"f({nested('sign({})', 40)})", "2,000 operations"),
        (f"f({'+'.join('x' * 1500)})", "at most 100 operations"),
        ("+".join("x" * 40_000), "2,000 operations"),
        (nested("csc({})", 60), "100 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_a_refusal_names_its_cause(text, message):
    with pytest.raises(ValueError, match=message):
        Template(text, ["x", "temp"])


def _combined(parts):
    unary = ["-", "f", "g", "exp", "tan", "sqrt", "cosh", "acos", "sign", "atanh", "cbrt", "inv"]
    binary = ["max", "min", "pow", "log", "aq", "h"]
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from([*"+-*/^<", ">="]), parts),
        st.builds("{}({})".format, st.sampled_from(unary), parts),
        st.builds("{}({}, {})".format, st.sampled_from(binary), parts, parts),
    )


LEAVES = ["x", "S", "x", "a", "b", "e", "s", "c0", "pi", "0", "1", "2", "0.5", "1e300", "1e-300"]
FORMS = st.recursive(st.sampled_from(LEAVES), _combined, max_leaves=8)
SCRAPS = st.lists(st.sampled_from([*LEAVES, *"+-*/^(),<='`² \0", "f(", "exp("]), max_size=12)
CAUSE = r"at character \d|template"
TABLE = pd.DataFrame({"x": np.sqrt(S), "S": NOISE})


@settings(max_examples=400)
@given(FORMS | SCRAPS.map("".join) | st.text())
@np.errstate(all="ignore")
def test_any_text_is_a_template_or_is_refused(text):
    try:
        template = Template(text, list(TABLE))
    except ValueError as error:
        assert re.search(CAUSE, str(error))
        return
    formula = template.formula([product()] * len(template.functions))
    assert sorted(unknowns_of(formula)) == list(range(len(template.functions)))
    assert template.is_form_of(formula)
    starts = template.starts(template.read(TABLE.to_numpy()), RATES, np.random.default_rng(0))
    assert len(starts) == len(template.constants)
    assert np.isfinite(starts).all()


@settings(max_examples=60)
@given(FORMS)
@example("cbrt(a*1e300)*(x - 4)")
@example("sqrt(x/1000*(coth(a)*(1e300 - b)))")
def test_any_template_is_fitted_or_refused(text):
    model = PLGPRegressor(FittedPLGP(effort=0.01), template=text, generations=2)
    try:
        model.fit(TABLE, RATES)
    except ValueError as error:
        assert re.search(CAUSE, str(error))
        return
    assert np.isfinite(model.predict(TABLE)).all()
    assert "a formula" in str(model)


def test_a_checkpoint_that_read_the_template_otherwise_still_resumes(tmp_path, monkeypatch):
    problem = plgp.Regression(S[:, None], 6 * (1 - np.exp(-0.2 * S)) + 0.01 * NOISE)
    algorithm, path = FittedPLGP(template="A*(1 - e^(-k*x0))"), tmp_path / "run.npz"
    with monkeypatch.context() as earlier:
        earlier.setattr("plgp.program.notation._is_euler", lambda *_: False)
        plgp.evolve(algorithm, problem, 2, checkpoint=path)
    assert plgp.evolve(algorithm, problem, 6, checkpoint=path).best(S[:1, None]) == pytest.approx(
        0.571, abs=0.01
    )
