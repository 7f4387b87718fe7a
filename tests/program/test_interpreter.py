"""The kernel against NumPy. test_instruction_sets.py repeats this file at each level."""

from itertools import product

import numpy as np
import pytest

import plgp
import reference
from plgp import Program

ROWS = [1, 15, 17, 63, 64, 65, 127, 129, 255, 256, 257, 1023, 1025, 16383, 16385]


def awkward_data(rng, rows, features=4):
    X = rng.normal(size=(rows, features)).astype(np.float32)
    return X * rng.choice(np.float32([1, 0, 1e20, 1e-30]), X.shape, p=[0.85, 0.05, 0.05, 0.05])


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("header", ["", "fixed 0.0009765625 64\n", "standardize x2 1.5 0.25\n"])
def test_random_programs_equal_numpy(rows, header):
    rng = np.random.default_rng(rows)
    X = awkward_data(rng, rows)
    for factors, length, registers in [(1, 25, 4), (4, 8, 4), (1, 400, 60)] * (
        1 + (rows < 300) * 3
    ):
        shape = {"factors": factors, "length": length, "registers": registers}
        text = header + reference.random_text(rng, features=4, **shape)
        outputs = registers - 1
        expected = reference.run(text, X, outputs)
        np.testing.assert_array_equal(Program.parse(text, outputs)(X), expected, text)


@pytest.mark.parametrize("outputs", [1, 3, 250])
def test_weighted_factors_equal_numpy(outputs):
    rng = np.random.default_rng(outputs)
    X = awkward_data(rng, 200)

    def numbers():
        return " ".join(map(str, rng.normal(size=outputs) * (rng.random(outputs) < 0.8)))

    factors = [
        f"{reference.random_text(rng, features=4, length=6, registers=2)}\n"
        f"clip -1 2\nweights {numbers()}"
        for _ in range(20)
    ]
    text = f"outputs {outputs}\nbias {numbers()}\ntransform inv\n" + "\n---\n".join(factors)
    np.testing.assert_array_equal(Program.parse(text)(X), reference.run(text, X))


def test_long_arithmetic_chains_equal_numpy():
    rng = np.random.default_rng(0)
    X = awkward_data(rng, 70)
    for _ in range(300):
        text = reference.random_text(rng, features=4, length=30, registers=2, operators=[*"+-*/"])
        np.testing.assert_array_equal(Program.parse(text, 2)(X), reference.run(text, X, 2), text)


@pytest.mark.parametrize("outer", "+-*/")
@pytest.mark.parametrize("inner", "+-*/")
def test_a_leaf_inside_the_step_that_reads_it_equals_numpy(outer, inner):
    X = awkward_data(np.random.default_rng(0), 130)
    leaves = [("x1", "0.3"), ("0.3", "x1"), ("x1", "x2"), ("x1", "0")]
    endings = ["", "r2 = x3 * x3; r2 = r2 * r2; r0 = r2 - r0"]  # the second needs r0 in its slot
    for (a, b), (c, d), ending in product(leaves, [("r2", "r3"), ("r3", "r2")], endings):
        text = f"r3 = {a} {inner} {b}; r2 = abs(x0); r0 = {c} {outer} {d}; {ending}"
        np.testing.assert_array_equal(Program.parse(text)(X), reference.run(text, X, 1), text)


def test_the_reference_covers_every_operator():
    assert {operator.spelling for operator in plgp.OPERATORS} == {*reference.OPERATORS, "if"}


@pytest.mark.parametrize(
    ("name", "ulps", "floor"),
    [
        ("exp", 2, 0),
        ("log", 3, 0),
        ("tanh", 3, 0),
        ("sin", 3, 2e-9),
        ("cos", 3, 2e-9),
        ("atan", 2, 0),
        ("asin", 4, 0),
        ("acos", 3, 0),
        ("sinh", 3, 0),
        ("cosh", 2, 0),
        ("log10", 4, 0),
    ],
)
def test_error_of_functions(name, ulps, floor):
    rng = np.random.default_rng(0)
    anywhere = rng.integers(0, 0x7F800000, 200_000, np.uint32).view(np.float32)
    ranges = [rng.uniform(0, high, 100_000).astype(np.float32) for high in (2, 90, 2**20)]
    x = np.concatenate([anywhere, *ranges, np.float32([0, 1, np.pi, np.pi / 2])])
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        expected = reference.APPROXIMATE[name](x)
    error = np.abs(Program.parse(f"r0 = {name}(x0)")(x[:, None])[:, 0] - expected)
    assert (error <= np.maximum(ulps * np.spacing(np.abs(expected)), floor)).all()


def test_error_of_tan():
    x = np.random.default_rng(0).uniform(-1, 1, (100_000, 3)) * [2, 90, 2**20]
    x = x.astype(np.float32).ravel()
    expected = reference.APPROXIMATE["tan"](x)
    error = np.abs(Program.parse("r0 = tan(x0)")(x[:, None])[:, 0] - expected)
    assert (error <= np.maximum(6 * np.spacing(np.abs(expected)), 4e-9 * (1 + expected**2))).all()


@np.errstate(all="ignore")
def test_error_of_pow():
    rng = np.random.default_rng(0)
    anywhere = rng.integers(0, 0x7F800000, 100_000, np.uint32).view(np.float32)
    a = np.concatenate([anywhere, rng.uniform(0, 3, 200_000)]) * rng.choice([-1, 1], 300_000)
    b = rng.normal(size=len(a)) * rng.choice([1, 4, 100], len(a))
    b[::3] = b[::3].round()
    special = list(product([0, 1, -1, 2, -2, 0.5, 1e-45, 3e38], [0, 1, -1, 3, 0.5, 3e38, -3e38]))
    X = np.concatenate([np.column_stack([a, b]), special]).astype(np.float32)
    expected = reference.clamp(
        reference.APPROXIMATE["pow"](*X.T), -reference.LARGEST, reference.LARGEST
    )
    error = np.abs(Program.parse("r0 = pow(x0, x1)")(X)[:, 0] - expected.astype(float))
    ulp = np.spacing(np.abs(expected) / 2).astype(float) * 2
    assert (error <= (2 + 2 * np.minimum(np.abs(X[:, 1]), 1e3)) * ulp).all()


@pytest.mark.parametrize("operator", [op for op in plgp.OPERATORS if op.spelling != "if"], ids=str)
def test_nan_never_becomes_a_believable_number(operator):
    for operands in ["r1"] if operator.arity == 1 else ["r1, x0", "x0, r1"]:
        name = operator.spelling
        value = f"{name}({operands})" if name.isidentifier() else operands.replace(",", f" {name}")
        program = Program.parse(f"r1 = 1e30 * 1e30; r1 = r1 - r1; r0 = {value}")
        assert program([[2]]) == -reference.LARGEST


@pytest.mark.parametrize("rows", [2, 17, 257, 20_000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("header", ["", "fixed 0.125 64\n"])
def test_fitness_is_the_loss_of_the_outputs(rows, weighted, header):
    rng = np.random.default_rng(rows)
    X, y, labels = awkward_data(rng, rows), rng.normal(size=(rows, 3)), np.arange(rows) % 3
    weights = rng.random(rows) * (np.arange(rows) != 1) if weighted else None
    texts = [
        header + reference.random_text(rng, features=4, length=9, factors=2) for _ in range(20)
    ]
    programs = [Program.parse(text, 3) for text in texts]
    outputs = np.array([reference.run(text, X, 3) for text in texts], float)
    errors = outputs - y.astype(np.float32)
    cases = {
        plgp.Classification(X, labels, sample_weight=weights, classes=range(3)): (
            outputs.argmax(axis=2) != labels
        ),
        plgp.Regression(X, y, sample_weight=weights): (errors**2).mean(axis=2),
        plgp.Regression(X, y, "absolute", sample_weight=weights): np.abs(errors).mean(axis=2),
    }
    for problem, losses in cases.items():
        fitness = problem.fitness(programs)
        np.testing.assert_allclose(fitness, np.average(losses, 1, weights), rtol=1e-5)
        np.testing.assert_array_equal(fitness, problem.fitness(programs, n_jobs=3))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_squared_loss_outside_float32(scale):
    problem = plgp.Regression([[1], [1]], [scale, 3 * scale])
    assert problem.fitness(Program.parse(""))[0] == pytest.approx(5 * scale**2, rel=1e-6, abs=0)


@pytest.mark.parametrize("odd", [0, -0.0, 1e-42, np.inf, np.nan])
def test_a_logarithm_is_the_same_beside_one_that_needs_a_guard(odd):
    rng = np.random.default_rng(0)
    bits = rng.integers(2**23, 255 * 2**23, 4096, np.uint32)
    bits[:2] = 2**23, 255 * 2**23 - 1
    X = np.c_[bits.view(np.float32) * rng.choice(np.float32([1, -1]), 4096), np.ones((4096, 2))]
    program = Program.parse("r0 = x0 * x1; r0 = r0 * x1; r0 = r0 * x2; r0 = log(r0)")
    alone = program(X)
    X[5::16] = (odd, 1, 1) if np.isfinite(odd) else (1e30, 1e30, odd > 0)
    beside, is_usual = program(X), np.arange(4096) % 16 != 5
    np.testing.assert_array_equal(beside[is_usual], alone[is_usual])
    np.testing.assert_allclose(alone[is_usual, 0], np.log(np.abs(X[is_usual, 0])), rtol=1e-6)
    np.testing.assert_array_equal(beside[~is_usual], program(X[~is_usual]))
