"""Routines that are turned into machine code. test_instruction_sets.py repeats this with AVX2."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import plgp
import reference
from plgp import Program

pytestmark = pytest.mark.skipif(plgp.INSTRUCTION_SET != "avx2", reason="the code is AVX2")

TESTS = Path(__file__).parents[1]
ROWS = 66_001  # enough to be translated
ARITHMETIC = ["{} + {}", "{} - {}", "{} * {}", "{} / {}"]
OTHERS = ["min({}, {})", "max({}, {})", "aq({}, {})", "div1({}, {})", "{} < {}"]
UNARY = ["abs({})", "sqrt({})", "square({})", "inv({})", "{}"]


def live_text(rng, length, registers):
    """Write a factor with little dead code, since a short routine is left to the interpreter."""

    def leaf():
        return rng.choice(["x0", "x1", "x2", "x3", "0", "1e30", *map(str, rng.normal(size=3))])

    def operand():
        return f"r{rng.integers(registers)}" if rng.random() < 0.5 else leaf()

    lines, scratch = [], f"r{registers}"
    for _ in range(length):
        target, other = f"r{rng.integers(registers)}", operand()
        if rng.random() < 0.4:
            form = rng.choice(ARITHMETIC * 3 + OTHERS + UNARY)
            lines.append(f"{scratch} = {form.format(rng.choice([leaf, operand])(), leaf())}")
            other = scratch
        lines += [f"if {operand()} < {operand()}" for _ in range(rng.choice([0, 0, 0, 0, 1, 2]))]
        form = rng.choice(ARITHMETIC * 5 + OTHERS)
        lines.append(f"{target} = {form.format(*rng.permutation([target, other]))}")
    return "\n".join(lines)


def assert_equals_numpy(text, outputs, rng):
    """Only scoring uses machine code, so the reference's outputs serve as targets."""
    X = rng.normal(size=(499, 4)).astype(np.float32)
    X *= rng.choice(np.float32([1, 0, 1e20, 1e-30]), X.shape, p=[0.85, 0.05, 0.05, 0.05])
    rows = np.arange(ROWS) % len(X)
    problem = plgp.Regression(X[rows], reference.run(text, X, outputs)[rows], "absolute")
    assert problem.fitness(Program.parse(text, outputs)) == 0, text


@pytest.mark.parametrize("header", ["", "fixed 0.0009765625 64\n", "standardize x2 1.5 0.25\n"])
def test_random_programs_equal_numpy(header):
    rng = np.random.default_rng(len(header))
    # The longer ones run out of vector registers, and have several segments.
    for factors, length, registers in [(1, 12, 1), (1, 25, 3), (3, 15, 2)] * 15 + [
        (1, 150, 14)
    ] * 5:
        text = "\n---\n".join(live_text(rng, length, registers) for _ in range(factors))
        assert_equals_numpy(header + text, registers, rng)


def test_weights_and_clips_equal_numpy():
    rng = np.random.default_rng(0)
    factors = [
        f"{live_text(rng, 12, 1)}\nclip -1 2\nweights {rng.normal()} 0 {rng.normal()}"
        for _ in range(20)
    ]
    assert_equals_numpy("outputs 3\nbias 1 2 3\ntransform inv\n" + "\n---\n".join(factors), 3, rng)


@pytest.mark.parametrize("rows", [ROWS, 66_048])
@pytest.mark.parametrize("wild", [1, 1e25])
def test_fused_squared_errors_equal_those_of_stored_outputs(rows, wild):
    """Weights of 1 change no sum, but keep the loss out of the code. Wild rows overflow float32."""
    rng = np.random.default_rng(rows)
    X, y = rng.normal(size=(rows, 4)).astype(np.float32), rng.normal(size=rows)
    X[[20_000, 50_000]] *= np.float32(wild)
    texts = [
        live_text(rng, *shape).replace("1e30", "2") for shape in [(9, 1), (25, 3), (90, 12)] * 20
    ]
    exact = "r0 = x0 * x1; r0 = r0 / x2; r0 = r0 * 0; r0 = r0 * x3; r0 = r0 * x1; r0 = r0 + x0"
    programs = [Program.parse(text, 1) for text in (*texts, exact)]
    for target in y, X[:, 0]:
        fused = plgp.Regression(X, target).fitness(programs)
        stored = plgp.Regression(X, target, sample_weight=np.ones(rows)).fitness(programs)
        np.testing.assert_array_equal(fused, stored)
    outputs = reference.run(texts[0], X, 1)[:, 0].astype(float)
    assert fused[0] == pytest.approx(np.mean((outputs - X[:, 0]) ** 2), rel=1e-5)


RUNS = """
import numpy as np, plgp

X = np.random.default_rng(0).normal(size=(70_000, 4))
problems = plgp.Regression(X, X[:, 0] * X[:, 1]), plgp.Classification(X, X.argmax(axis=1))
shape = {"population": 30, "length": 40, "registers": 4, "operators": [*"+-*/", "if", "sin"]}
for algorithm in plgp.LGP(**shape), plgp.PLGP(cache="difference", **shape), plgp.CGP():
    for problem in problems:
        run = plgp.evolve(algorithm, problem, 4, n_jobs=2)
        print(run.history[["best", "mean"]].to_numpy().tolist())
"""


def test_runs_are_the_same_without_machine_code():
    with_code, without = (
        subprocess.check_output(
            [sys.executable, "-c", RUNS], env=os.environ | {"PLGP_MACHINE_CODE": setting}
        )
        for setting in "10"
    )
    assert with_code == without


def anonymous_code():
    """Return the permissions of each executable mapping that no file backs, by its address."""
    rows = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    return {row[0]: row[1] for row in rows if len(row) == 5 and "x" in row[1]}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(("rows", "expected"), [(10_000, set()), (400_000, {"r-xp"})])
def test_only_many_rows_get_code_which_is_never_writable_and_is_freed(rows, expected):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    problem = plgp.Regression(X, X[:, 0])
    programs = [Program.parse("r0 = x0 / x1" + "; r0 = r0 / x1" * 5)] * 200
    before, seen = anonymous_code(), set()
    with ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(lambda: [problem.fitness(programs) for _ in range(3)])
        while not scoring.done():
            seen |= {mode for at, mode in anonymous_code().items() if at not in before}
    assert seen == expected
    assert anonymous_code() == before


@pytest.mark.skipif(sys.platform != "linux", reason="it needs GNU objdump")
def test_objdump_reads_every_encoding_as_meant(tmp_path):
    program, code = tmp_path / "encodings", tmp_path / "code"
    source = TESTS / "native/encodings.cpp"
    subprocess.run(
        ["c++", "-std=c++20", "-I", TESTS.parent / "cpp", source, "-o", program], check=True
    )
    meant = subprocess.check_output([program, code], text=True).splitlines()
    options = "-D", "-bbinary", "-mi386:x86-64", "-Mintel", "--no-show-raw-insn"
    listing = subprocess.check_output(["objdump", *options, code], text=True).splitlines()
    assert ["".join(line.split()[1:]) for line in listing if ":\t" in line] == meant
