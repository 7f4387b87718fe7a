import exported
import numpy as np
import pandas as pd
import pytest
import sympy

import plgp
import reference
from plgp.export import to_sympy
from samples import AWKWARD_NAMES, QUICK, as_numbers, mixed_table, with_program


@np.errstate(all="ignore")
def evaluate(expression, names, X):
    function = sympy.lambdify([sympy.Symbol(name) for name in names], expression, "numpy")
    return np.broadcast_to(function(*X.T), len(X))


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_agree_with_their_guards(seed):
    rng = np.random.default_rng(seed)
    operators = [*reference.OPERATORS, "if", "if", "/", "/"]
    text = reference.random_text(rng, features=3, length=14, factors=3, operators=operators)
    program = plgp.Program.parse("fixed 1e-6 100\n" + text.replace("1e+30", "3"))
    X = rng.normal(size=(200, 3)).astype(np.float32).astype(float)
    X[rng.random(X.shape) < 0.2] = 0
    values = evaluate(to_sympy(program), ["x0", "x1", "x2"], X)
    # Rounding decides ties and near-zero divisors differently in float64.
    assert np.isclose(values, program(X)[:, 0], rtol=1e-4, atol=1e-4).mean() >= 0.98


def test_guards_work_with_subs_diff_and_rewrite():
    x0, x1 = sympy.symbols("x0 x1")
    quotient = to_sympy(plgp.Program.parse("r0 = x0 / x1"))
    assert float(quotient.subs({x0: 3, x1: 2})) == 1.5
    assert float(quotient.subs({x0: 3, x1: 0})) == 0
    assert quotient.diff(x1).subs({x0: 3, x1: 2}) == sympy.Rational(-3, 4)
    assert quotient.rewrite(sympy.Piecewise) == sympy.Piecewise(
        (0, sympy.Eq(x1, 0)), (x0 / x1, True)
    )


def test_a_model_agrees_with_predict_on_categories_and_outliers():
    X, y = mixed_table()
    count = len(with_program("", X, y).model_.inputs.features)
    text = "\n---\n".join(f"r0 = tanh(x{index}); weights 1.25" for index in range(count))
    model, new = with_program(text, X, y), mixed_table(seed=1)[0].dropna()
    new["length"] *= np.resize([1, -1e9, 1], len(new))
    values = evaluate(model.to_sympy(), list(X), as_numbers(model, new))
    np.testing.assert_allclose(values, model.predict(new), rtol=1e-5)


def test_a_classifier_gives_a_score_per_class():
    X, y = mixed_table()
    model, new = plgp.PLGPClassifier(**QUICK).fit(X, pd.cut(y, 3, labels=False)), X.dropna()
    scores = [evaluate(score, list(X), as_numbers(model, new)) for score in model.to_sympy()]
    np.testing.assert_allclose(np.transpose(scores), model.decision_function(new), 1e-3, 1e-3)


def formula_of(text, names="x y z", low=1.0):
    X = pd.DataFrame(np.random.default_rng(0).uniform(low, 3, (100, 3)), columns=names.split())
    return with_program(text, X, X.iloc[:, 0], extrapolates=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("r0 = x0 / x1; weights 1", "x/y"),
        ("r0 = square(x1); r0 = r0 * x0; weights 0.5", "x*y**2/2"),
        ("r0 = x0 / x1; r0 = sqrt(r0); weights 6.2831855", "2*pi*sqrt(x/y)"),
        ("r0 = x0 * 0.33333334; r0 = log(r0); weights 9.81", "9.81*log(x/3)"),
        ("r0 = x0 * x1; r0 = r0 / x2; weights 0.07957747", "x*y/(4*pi*z)"),
        ("r0 = x0 * 1.7; r0 = r0 * x1; weights 1.7647059", "3*x*y"),
        ("r0 = x0 + 0.83; r0 = x0 / r0; weights 2.7", "2.7*x/(x + 0.83)"),
        (
            "r0 = x0 + 0.6253687; r0 = r0 * x0; r0 = r0 + 0.52507377; r0 = r0 * x0;"
            "weights 3.3899999",
            "3.39*x**3 + 2.12*x**2 + 1.78*x",
        ),
        ("r0 = x0 - x1; r0 = sqrt(r0)", "sqrt(Abs(x - y))"),
        ("r0 = x0 - 5; r0 = sqrt(r0)", "sqrt(5 - x)"),
        ("r0 = x0 * x1; weights 6.674e-11", "6.674e-11*x*y"),
        ("standardize x0 2 0.25; bias 2; r0 = x0; weights 4", "x"),
        ("transform exp; r0 = log(x0); weights 1.5; ---; r0 = log(x1); weights -1", "x**(3/2)/y"),
        ("transform inv; r0 = inv(x0); weights 1; ---; r0 = inv(x1); weights 1", "x*y/(x + y)"),
        ("r0 = sin(x0); r1 = exp(x1); r0 = r0 * r1; weights -1", "-exp(y)*sin(x)"),
    ],
)
def test_a_formula_is_as_a_textbook_has_it(text, expected):
    assert str(formula_of(text).to_sympy()) == expected


@pytest.mark.parametrize("text", exported.FORMULAS)
def test_a_formula_as_written_equals_its_program(text):
    program, X = plgp.Program.from_formula(text), np.random.default_rng(0).uniform(1, 3, (50, 2))
    values = evaluate(to_sympy(program), ["x0", "x1"], X)
    np.testing.assert_allclose(values, program(X)[:, 0], rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*pi*sqrt(x0/x1)", "2*pi*sqrt(x0/x1)"),
        ("x0^1.5/3 - 4", "x0**(3/2)/3 - 4"),
        ("x0/(4*pi*x1^2)", "x0/(4*pi*x1**2)"),
        ("2.3333333*x0 + 1.4*x1", "2.3333333*x0 + 1.4*x1"),
        ("2.0061234567891235*x0", "2.0061234567891235*x0"),
        ("sin(0.1*(x0 - 1.6e9))", "sin(0.1*(x0 - 1600000000.0))"),
    ],
)
def test_only_exact_constants_become_simple_numbers(text, expected):
    assert str(to_sympy(plgp.Program.from_formula(text))) == expected


@pytest.mark.parametrize("seed", range(3))
def test_plain_terms_equal_predict(seed):
    model, rows = exported.table_model(seed, 15)
    rows = rows[~np.isnan(rows).any(axis=1)]
    values = evaluate(to_sympy(model), [column.name for column in model.inputs.columns], rows)
    np.testing.assert_allclose(values, model.run(rows)[:, 0], rtol=1e-5, atol=1e-6)


def test_the_calendar():
    model, table = exported.calendar_model()
    values = [evaluate(part, ["when"], model.read(table)) for part in to_sympy(model)]
    np.testing.assert_allclose(np.transpose(values), exported.predictions(model, table), rtol=1e-7)


def test_a_formula_has_sympys_own_functions():
    assert formula_of("r0 = min(x0, x1)").to_sympy() == sympy.sympify("Min(x, y)")


def test_a_formula_keeps_the_guard_on_a_category():
    X = pd.DataFrame({"kind": ["a", "b"]})
    model = with_program("r0 = inv(x0)", X, [1, 0], extrapolates=True)
    assert evaluate(model.to_sympy(), ["kind"], as_numbers(model, X)).tolist() == [1, 0]


def test_a_formula_is_in_the_users_units():
    x = np.random.default_rng(0).uniform(1, 3, (100, 1))
    model = with_program("r0 = square(x0); weights 2.5", x * 1e20, 2.5e45 * x[:, 0] ** 2 / 10, True)
    coefficient, power = model.to_sympy().as_coeff_Mul()
    assert power == sympy.Symbol("x0") ** 2
    assert float(coefficient) * 4e40 == pytest.approx(model.predict([[2e20]])[0], rel=1e-6)


@pytest.mark.parametrize("extrapolates", [False, True])
def test_symbols_bear_the_exact_column_names(extrapolates):
    names = [*AWKWARD_NAMES, "t_1", "E"]
    X = pd.DataFrame(np.random.default_rng(0).random((50, 10)), columns=names)
    text = "\n".join(f"r0 = r0 + x{index}" for index in range(10))
    model = with_program(text, X, X.sum(axis=1), extrapolates)
    assert model.to_sympy().free_symbols == set(map(sympy.Symbol, names))
    values = evaluate(model.to_sympy(), names, X.to_numpy())
    np.testing.assert_allclose(values, model.predict(X), rtol=1e-5)


def test_nested_clips_survive_lambdify_and_subs():
    X = pd.DataFrame(np.random.default_rng(0).random((50, 8)), columns=AWKWARD_NAMES)
    text = "; ".join(f"r1 = x{i % 8} - r0; r1 = abs(r1); r0 = max(r1, x{i % 5})" for i in range(12))
    model = with_program(f"{text}; clip 0.2 0.9; weights 1", X, X["N"])
    expression, expected = model.to_sympy(), model.predict(X)
    np.testing.assert_allclose(evaluate(expression, list(X), X.to_numpy()), expected, rtol=1e-5)
    row = {sympy.Symbol(name): value for name, value in X.iloc[0].items()}
    assert float(expression.subs(row)) == pytest.approx(expected[0], rel=1e-5)


def test_a_program_too_deep_for_one_expression_comes_in_steps():
    program = plgp.Program.parse("r0 = x0;" + "r1 = r0 * r0; r0 = aq(r0, r1); r0 = r0 + 0.1;" * 200)
    with pytest.raises(ValueError, match="steps=True"):
        to_sympy(program)
    steps, (output,) = to_sympy(program, steps=True)
    known = {sympy.Symbol("x0"): sympy.Float(0.7)}
    for symbol, definition in steps:
        known[symbol] = definition.xreplace(known)
    assert float(output.xreplace(known)) == pytest.approx(program([[0.7]])[0, 0], rel=1e-5)


def test_repeated_squaring_does_not_blow_up():
    program = plgp.Program.parse("r0 = x0 + x0;" + "r0 = square(r0);" * 60)
    assert to_sympy(program).free_symbols == {sympy.Symbol("x0")}
    nested = formula_of("r0 = x2;" + "r0 = r0 + x0; r0 = r0 - x1; r0 = square(r0);" * 20)
    assert nested.to_sympy(steps=True)[1][0].free_symbols
