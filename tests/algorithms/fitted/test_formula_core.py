"""The core's formulas against NumPy, SciPy and finite differences."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import curve_fit

import plgp
from plgp import _core
from plgp.algorithms.fitted.formulas.conversion import from_tree
from plgp.algorithms.fitted.formulas.expression import call, fixed, free, product, to_tree
from plgp.program.formula import Variable
from plgp.program.notation import parse_formula

X0 = ("feature", 0, fixed(1), [])
TEXTS = [
    "1.3*x0^2/(0.7 + x1) - 2.1",
    "0.4*exp(-1.2*x0)*cos(2.3*x1 + 0.5)",
    "1.7*tanh(0.6*x0/x1) + atan(1.9*x1)^2",
    "asin(0.21*x0)*log(1.4 + 0.8*x1)/sqrt(x0 + 3.1*x1)",
    "(0.3 + x0)^(1.1*x1) + abs(sin(2.9*x0) - 0.2)",
    "max(0.9*x0, x1) - min(x0, 1.6)*cosh(0.35*x1) + tan(0.15*x0)*log10(2.5*x1)",
]


def converted(text):
    def leaf(node):
        return product(("feature", node.index, fixed(1), []))

    return from_tree(parse_formula(text), leaf, frees_numbers=True)


@pytest.fixture
def X():
    return np.random.default_rng(0).uniform(0.5, 3, (45, 2))


@pytest.mark.parametrize(
    ("kind", "reference", "low", "high"),
    [
        ("exp", np.exp, -690, 700),
        ("log", np.log, 1e-300, 50),
        ("sin", np.sin, -1000, 1000),
        ("cos", np.cos, -1000, 1000),
        ("tanh", np.tanh, -25, 25),
        ("atan", np.arctan, -40, 40),
        ("asin", np.arcsin, -1, 1),
    ],
)
def test_functions_have_the_digits_of_float64(kind, reference, low, high):
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(low, high, 3000), high * rng.random(1000) ** 20, low, high].clip(
        low, high
    )
    values = _core.formulas.values(product(call(kind, product(X0))), x[:, None])
    np.testing.assert_allclose(
        values, reference(x), rtol=4e-15, atol=4e-16 * (kind in ("sin", "cos"))
    )


def test_what_is_undefined_is_nan():
    x = np.array([[-1.0], [np.nan]])
    for factor in (
        call("log", product(X0)),
        call("group", product(X0), 0.5),
        call("asin", product(X0, times=2)),
    ):
        assert np.isnan(_core.formulas.values(product(factor), x)).all()


@pytest.mark.parametrize("text", TEXTS)
def test_a_formula_has_the_values_of_its_text(text, X):
    expected = plgp.Program.from_formula(text)(X)[:, 0]
    formula = converted(text)
    np.testing.assert_allclose(_core.formulas.values(formula, X), expected, rtol=1e-12)
    np.testing.assert_allclose(
        plgp.Program.from_trees([to_tree(formula)])(X)[:, 0], expected, rtol=1e-12
    )


def nudged(formula, size, step):
    def number(value, is_free, name):
        return value + np.sign(value) * step * (is_free and abs(value) == size), is_free, name

    return [
        (
            number(*coefficient),
            [
                (kind, at, number(*power), nudged(inner, size, step))
                for kind, at, power, inner in factors
            ],
        )
        for coefficient, factors in formula
    ]


@pytest.mark.parametrize("text", [*TEXTS, "power"])
def test_derivatives_match_finite_differences(text, X):
    powers = [
        (
            free(2.5),
            [("feature", 0, free(1.3), []), ("group", 0, free(-0.7), converted("x1 + 0.4"))],
        )
    ]
    formula = powers if text == "power" else converted(text)
    sample = _core.formulas.Sample(X, np.zeros(len(X)), np.ones(len(X)))
    _, _, constants, _, jacobian = _core.formulas.fit(formula, sample, 0)
    assert len(constants) >= 3
    for constant, derivatives in zip(constants, jacobian, strict=True):
        above, below = (
            _core.formulas.values(nudged(formula, abs(constant), step), X) for step in (1e-6, -1e-6)
        )
        np.testing.assert_allclose(
            derivatives, np.sign(constant) * (above - below) / 2e-6, rtol=1e-5, atol=1e-7
        )


def test_least_squares_match_scipy(X):
    def model(X, a, b, c, d):
        return a * np.exp(-b * X[:, 0]) / (c + X[:, 1]) + d

    rng = np.random.default_rng(1)
    sigma = rng.uniform(0.002, 0.02, len(X))
    y = model(X, 5, 0.8, 1.5, 0.3) + sigma * rng.normal(size=len(X))
    formula = converted("3*exp(-0.5*x0)/(2 + x1) + 0.1")
    values = _core.formulas.fit(formula, _core.formulas.Sample(X, y, 1 / sigma), 100)[1]
    expected = curve_fit(model, X, y, [3, 0.5, 2, 0.1], sigma, xtol=1e-14, ftol=1e-14)[0]
    np.testing.assert_allclose(values, model(X, *expected), rtol=1e-7)


@pytest.mark.parametrize(
    "formula",
    [
        product(("feature", 2, fixed(1), [])),
        product(("sin", 0, fixed(1), [])),
        product(("gamma", 0, fixed(1), product(X0))),
        [(free(1, 1000), [])],
    ],
)
def test_a_malformed_formula_is_refused(formula, X):
    with pytest.raises(ValueError, match=r"formula|factor"):
        _core.formulas.values(formula, X)


def test_columns_can_stand_for_features():
    assert to_tree(product(X0), [Variable(7)]) == Variable(7)


def test_every_instruction_set_finds_the_same_bits():
    script = (
        "import numpy as np\n"
        "from plgp import _core\n"
        "from plgp.algorithms.fitted.formulas import observations, target_search, tuning\n"
        "rng = np.random.default_rng(0); X = rng.uniform(1, 3, (60, 2))\n"
        "y = X[:, 0] / (1 + X[:, 1] ** 2) + rng.uniform(0, 0.01, 60)\n"
        "data = observations.Observations(X, y, np.ones(60), ('constant', 'relative'))\n"
        "grammar = target_search.Grammar(tuning.OPERATORS, 60, 60)\n"
        "search = target_search.TargetSearch(data, grammar, [], _core.Workers(1))\n"
        "for _ in range(4): search.advance(rng)\n"
        "print(search.progress)"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | extra)
        for extra in ({}, {"PLGP_INSTRUCTION_SET": "baseline"})
    }
    assert len(outputs) == 1
