"""Operators that are defined at run time."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import plgp
import reference
from plgp import Program, _core
from plgp.export import FORMATS, export
from plgp.program import operator
from plgp.program.operators import SPELLED, operator_set

HILL = operator("hill", "a**2 / (1 + a**2)")
GAP = operator("gap", "abs(a - b) / (0.1 + max(a, b))")
X = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)


@pytest.mark.parametrize("seed", range(10))
def test_random_programs_equal_numpy(seed, monkeypatch):
    divide = reference.EXACT["/"]
    monkeypatch.setitem(reference.OPERATORS, "hill", lambda a: divide(a * a, 1 + a * a))
    monkeypatch.setitem(
        reference.OPERATORS, "gap", lambda a, b: divide(abs(a - b), 0.1 + np.maximum(a, b))
    )
    names = ["+", "*", "if", "hill", "min"]
    text = reference.random_text(
        np.random.default_rng(seed), features=3, length=15 * seed, operators=names
    )
    text = text.replace("min", "gap")
    program, expected = Program.parse(text, 3), reference.run(text, X, 3)
    np.testing.assert_array_equal(program(X), expected)
    np.testing.assert_array_equal(program.expanded()(X), expected)


@pytest.mark.parametrize(
    "make",
    [plgp.LGP, plgp.PLGP, plgp.CCPLGP, plgp.BSPLGP, plgp.CGP],
    ids=lambda kind: kind.__name__,
)
def test_algorithms_evolve_with_it(make):
    problem = plgp.Regression(X, X[:, 0] ** 2 / (1 + X[:, 0] ** 2))
    run = plgp.evolve(make(operators=["+", "hill", GAP]), problem, 5)
    assert "define " in str(run.best)
    assert problem.fitness(run.best.expanded()) == problem.fitness(run.best) == run.fitness


@pytest.mark.parametrize(
    ("make", "cache"), [(plgp.LGP, "trace"), (plgp.PLGP, "basic"), (plgp.PLGP, "difference")]
)
def test_caches_give_the_same_run(make, cache):
    problem, operators = plgp.Regression(X, X[:, 0] * X[:, 1]), ["*", "if", "hill", "gap"]
    cached, plain = (
        plgp.evolve(make(population=50, operators=operators, cache=choice), problem, 8)
        for choice in (cache, "none")
    )
    assert (cached.best, cached.fitness) == (plain.best, plain.fitness)


def test_its_programs_and_settings_mean_the_same_in_another_process():
    program = Program.parse("r0 = hill(x0); r0 = r0 + x1")
    assert str(program).split("\n")[0] == "define hill(a) = a^2/(1 + a^2)"
    assert program.size == 2
    script = (
        "import pickle, sys, plgp.program; plgp.program.operator('hill', '-a');"
        "program, algorithm = pickle.load(sys.stdin.buffer);"
        "print(program([[2, 1]]).item(), *plgp.program.operators.opcodes(algorithm.operators))"
    )
    sent = pickle.dumps((program, plgp.LGP(operators=["gap"])))
    result = subprocess.run([sys.executable, "-c", script], input=sent, stdout=subprocess.PIPE)
    assert list(map(float, result.stdout.split())) == [np.float32(1.8), SPELLED[GAP].opcode]


def test_it_exports_and_appears_in_formulas():
    program = Program.parse("r0 = hill(x0)")
    assert all(export(program, to) for to in FORMATS)
    exec(export(program, "python"), module := {})
    np.testing.assert_array_equal(module["predict"](X), program(X))
    assert Program.from_formula("2*hill(x0)") == Program.from_formula("2*(x0^2/(1 + x0^2))")


def test_slopes_follow_the_chain_rule():
    assert _core.value_and_slopes(SPELLED[HILL].opcode, 2, 0) == pytest.approx((0.8, 0.16, 0))
    assert _core.value_and_slopes(SPELLED[GAP].opcode, 1.9, 0.9) == pytest.approx((0.5, 0.25, -0.5))


def test_a_list_in_one_string_may_hold_definitions():
    assert operator_set("+ sin, top(a,b)=max(a,b)+1, hill") == (
        *("+", "sin", "top(a, b) = max(a, b) + 1", HILL),
    )
    with pytest.raises(ValueError, match="two different operators are called hill"):
        operator_set(["hill", "hill(a) = a + 1"])


@pytest.mark.parametrize(
    ("name", "formula", "message"),
    [
        ("sin", "a", "built in"),
        ("x1", "a", "a word"),
        ("a b", "a", "a word"),
        ("f", "b + 1", "must use a"),
        ("f", "a + c", "at character 5"),
        ("f", "a * 1e39", "float32"),
        ("f", "a" + " + a" * 33, "32 operations"),
    ],
)
def test_bad_definitions_are_refused(name, formula, message):
    with pytest.raises(ValueError, match=message):
        operator(name, formula)
