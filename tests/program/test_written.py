"""Programs that are computed as written."""

import pickle
import sys

import numpy as np
import pytest

import plgp
import reference
from plgp import Factor, Program, _core

OPERATORS = [operator for operator in plgp.OPERATORS if operator.spelling != "if"]
EVERYTHING = """as written
outputs 2
bias 0.1 -1e+300
transform atan
r0 = x0 * 0.30000000000000004
r0 = pow(r0, 1e-300)
weights 1e+100 0
---
r1 = x1 < 1.0000000000000002"""


@pytest.mark.parametrize("rows", [1, 15, 17, 513, 2000])
def test_random_programs_equal_numpy(rows):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, 4)) * rng.choice([1, 0, 1e200], (rows, 4), p=[0.9, 0.05, 0.05])
    for factors, length in [(1, 12), (3, 6), (1, 300)] * 5:
        shape = {"factors": factors, "length": length, "operators": list(reference.EXACT)}
        text = "as written\n" + reference.random_text(rng, features=4, **shape)
        program, expected = Program.parse(text, 2), reference.run_written(text, X, 2)
        np.testing.assert_array_equal(program.raw_outputs(X, n_jobs=2), expected, text)
        np.testing.assert_array_equal(program.live().raw_outputs(X), expected, text)
        assert Program.parse(str(program)) == program


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)
def test_each_operator_and_its_slopes_equal_numpy(operator):
    X = np.random.default_rng(0).uniform(-2, 2, (50, 2))
    function = reference.PLAIN[operator.spelling]

    @np.errstate(all="ignore")
    def plain(X):
        return function(*X.T[: operator.arity])

    program = Program.parse(
        f"as written; r0 = {operator.name}({'x0, x1'[: 4 * operator.arity - 2]})"
    )
    np.testing.assert_allclose(program.raw_outputs(X)[:, 0], plain(X), rtol=1e-14)
    values, *slopes = np.transpose([_core.value_and_slopes(operator.opcode, *row) for row in X])
    np.testing.assert_array_equal(values, program.raw_outputs(X)[:, 0])
    for slope, step in zip(slopes, 1e-7 * np.eye(2), strict=True):
        expected = (plain(X + step) - plain(X - step)) / 2e-7
        np.testing.assert_allclose(slope[values == values], expected[values == values], 1e-5, 1e-7)


def test_every_kind_of_line_round_trips():
    program = Program.parse(EVERYTHING)
    assert str(program) == EVERYTHING
    assert pickle.loads(pickle.dumps(program)) == program
    assert (program.as_written, program.size, program.features) == (True, 4, (0, 1))
    assert program != Program.parse(EVERYTHING.replace("04", "0"))
    assert program([[1, 1]]).tolist() == [[np.pi / 2, -np.pi / 2]]


def test_input_is_not_rounded():
    assert Program.from_formula("x0 - x1")([[1.6e9 + 0.25, 1.6e9]]).tolist() == [[0.25]]
    assert Program.from_formula("x0 / 2")([[1e300]]).tolist() == [[5e299]]


def test_undefined_rows_show_in_raw_outputs_and_calls_stay_finite():
    program, X = Program.from_formula("sqrt(x0) / x1"), [[-1, 1], [1, 0], [4, 1]]
    np.testing.assert_array_equal(program.raw_outputs(X)[:, 0], [np.nan, np.inf, 2])
    assert program(X)[:, 0].tolist() == [-sys.float_info.max, sys.float_info.max, 2]


@pytest.mark.parametrize("loss", ["squared", lambda outputs, y: ((outputs - y) ** 2)[:, :, 0]])
def test_fitness_beside_float32_programs(loss):
    X = np.random.default_rng(0).uniform(1, 2, (20_000, 2)).astype(np.float32).astype(float)
    y = X[:, 0] ** 1.5
    programs = [Program.from_formula(text) for text in ("x0^1.5", "3*x1 + 1", "log(-x0)")]
    exact, line, undefined, guarded = plgp.Regression(X, y, loss).fitness(
        [*programs, Program.parse("r0 = x1")]
    )
    assert exact < 1e-15
    assert line == pytest.approx(np.mean((3 * X[:, 1] + 1 - y) ** 2), rel=1e-5)
    assert guarded == pytest.approx(np.mean((X[:, 1] - y) ** 2), rel=1e-5)
    assert undefined > 1e70


def test_the_evolvable_form_is_one_float32_factor():
    program = Program.from_formula("2.5*x0*x1 - sin(x0) + 1")
    assert str(program.evolvable()).split("\n") == [
        *("r0 = 2.5 * x0", "r0 = r0 * x1", "r1 = sin(x0)", "r0 = r0 - r1", "r0 = r0 + 1")
    ]
    with pytest.raises(ValueError, match="float32"):
        Program.from_formula("1e100*x0").evolvable()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r0 = 1; as written", "must come first"),
        ("as written; r0 = 1e999", "finite float64"),
        ("as written; clip 0 1", "no clip"),
        ("as written; fixed 1 8", "fixed"),
        ("as written; standardize x0 1 2", "standardize"),
        ("as written; if x0 < 1; r0 = 1", "use a step"),
    ],
)
def test_what_has_no_place_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Program.parse(text)


def test_bad_parts_and_input_are_refused():
    program = Program.from_formula("x1 * 2")
    with pytest.raises(ValueError, match="every factor"):
        Program([*program.factors, *Program.parse("r0 = 1").factors])
    with pytest.raises(ValueError, match="constants length x 2"):
        Factor(program.factors[0].code, constants=[1.0])
    with pytest.raises(ValueError, match="x1, but X has only 1"):
        program([[1]])
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        program([[1, np.nan]])
    with pytest.raises(ValueError, match="not computed as written"):
        Program.parse("r0 = x0").raw_outputs([[1]])
