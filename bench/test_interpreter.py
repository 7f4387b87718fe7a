import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyoperon as operon
import pytest

import plgp
from expressions import ARITHMETIC, OPERATIONS, TRANSCENDENTAL, random_expressions

MIXES = {"arithmetic": ARITHMETIC, "transcendental": TRANSCENDENTAL}


def workload(mix, rows, features):
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.uniform(-1, 1, (rows, features)), np.float32)
    dataset = operon.Dataset(X)  # a view, so X must be kept
    trees, programs = random_expressions(dataset, MIXES[mix], 100 if rows > 100_000 else 500)
    return X, dataset, trees, programs, plgp.Regression(X, rng.normal(size=rows))


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize(
    ("rows", "features"),
    [(100, 10), (1_000, 10), (10_000, 10), (100_000, 10), (1_000_000, 10), (10_000, 1_000)],
)
def test_against_operon(race, report, mix, rows, features):
    X, dataset, trees, programs, problem = workload(mix, rows, features)
    assert all(program.size == OPERATIONS for program in programs)
    values = np.zeros(len(trees) * rows, np.float32)
    seconds = race(
        rounds=max(3, min(30, 300_000 // rows)),
        plgp=lambda: problem.fitness(programs),
        operon=lambda: operon.EvaluateTrees(trees, dataset, operon.Range(0, rows), values, 1),
    )
    if mix == "arithmetic":  # both did the same work; elsewhere the guards differ
        ours = np.array([program(X[:100])[:, 0] for program in programs])
        assert np.isclose(ours, values.reshape(-1, rows)[:, :100], rtol=1e-3).mean() > 0.99
    rate = {name: OPERATIONS * len(trees) * rows / time / 1e9 for name, time in seconds.items()}
    report(
        f"{rate['plgp'] / rate['operon']:.1f}x Operon "
        f"({rate['plgp']:.1f} against {rate['operon']:.2f} billion operations x rows a second)"
    )


@pytest.mark.parametrize("rows", [10_000, 100_000])
def test_two_threads(race, report, rows):
    *_, programs, problem = workload("arithmetic", rows, 10)
    seconds = race(
        rounds=20,
        one=lambda: problem.fitness(programs),
        two=lambda: problem.fitness(programs, n_jobs=2),
    )
    report(f"{seconds['one'] / seconds['two']:.2f}x one thread")


WHOLE_RUN = """
import sys, time
import numpy as np, plgp

X = np.random.default_rng(0).normal(size=(100_000, 10))
y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + X[:, 3] ** 2 / (1 + X[:, 4] ** 2)
classes = np.digitize(y, [-1, 0, 0.5, 1.5])
problem = plgp.Classification(X, classes) if sys.argv[2] == "classes" else plgp.Regression(X, y)
started = time.process_time()
for seed in range(3):
    plgp.evolve(getattr(plgp, sys.argv[1])(population=200), problem, 20, seed, progress=False)
print(time.process_time() - started)
"""


@pytest.mark.parametrize("target", ["numbers", "classes"])
@pytest.mark.parametrize("algorithm", ["LGP", "PLGP"])
def test_machine_code_in_whole_runs(race, report, algorithm, target):
    seconds = {"0": [], "1": []}

    def run(setting):
        environment = os.environ | {"PLGP_INSTRUCTION_SET": "avx2", "PLGP_MACHINE_CODE": setting}
        command = [sys.executable, "-c", WHOLE_RUN, algorithm, target]
        seconds[setting].append(float(subprocess.check_output(command, env=environment)))

    race(rounds=2, machine_code=lambda: run("1"), interpreter=lambda: run("0"))
    report(f"{min(seconds['0']) / min(seconds['1']):.2f}x the interpreter alone, in CPU time")


def test_share_of_the_cpu_limit(race, report, tmp_path):
    source, program = Path(__file__).with_name("limit.cpp"), tmp_path / "limit"
    flags = ["-O2", "-march=native", "-ffp-contract=off"]
    subprocess.run(["c++", *flags, source, "-o", program], check=True)
    *_, programs, problem = workload("arithmetic", 100_000, 10)
    limits = []
    seconds = race(
        plgp=lambda: problem.fitness(programs),
        limit=lambda: limits.append(float(subprocess.check_output([program]).split()[0])),
    )
    rate = OPERATIONS * len(programs) * problem.rows / seconds["plgp"]
    report(f"{rate / max(limits):.0%} of {max(limits) / 1e9:.1f} billion a second")
