import operator
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import plgp
from plgp.evolution.run import Ledger

SETUP = """
import plgp
X = [[a, b] for a in range(-5, 6) for b in range(-5, 6)]
y = [a * b + a for a, b in X]
problem = plgp.Regression(X[::2], y[::2], validation=(X[1::2], y[1::2]))
algorithm = plgp.PLGP(factors=4, length=5, population=20)
"""
exec(SETUP, names := {})
ALGORITHM, PROBLEM = names["algorithm"], names["problem"]
DATA = Path(__file__).parents[1] / "data"
SMALL = {"factors": 3, "length": 4, "population": 10, "subpopulation": 4}
#: A release saved each of these after generation 5.
RELEASED = {
    "plgp": ALGORITHM,
    "lgp": plgp.LGP(length=10, population=10),
    "cc": plgp.CCPLGP(**SMALL),
    "hybrid": plgp.HybridPLGP(**SMALL, changeover=6),
    "bs": plgp.BSPLGP(**SMALL),
    "cgp": plgp.CGP(population=10),
    "fitted": plgp.FittedPLGP(operators="+ - tanh"),
}


def assert_same(run, expected):
    assert (run.best, run.validation) == (expected.best, expected.validation)
    columns = ["generation", "best", "mean", "validation", "evaluations"]
    assert run.history[columns].equals(expected.history[columns])


def test_a_killed_run_resumes(tmp_path):
    path = tmp_path / "run.npz"
    killed = f"""{SETUP}
import os, time
def die(progress):
    time.sleep(1.1 * (progress.generation == 5))
    if progress.generation == 8:
        os.kill(os.getpid(), 9)
plgp.evolve(algorithm, problem, 20, callbacks=die, checkpoint={str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", killed]).returncode == -signal.SIGKILL
    seen = []
    run = plgp.evolve(ALGORITHM, PROBLEM, 20, checkpoint=path, callbacks=seen.append)
    assert seen[0].generation > 0
    assert_same(run, plgp.evolve(ALGORITHM, PROBLEM, 20))


def test_a_finished_run_is_returned_or_extended(tmp_path):
    path = tmp_path / "run"
    first = plgp.evolve(ALGORITHM, PROBLEM, 5, checkpoint=path)
    assert plgp.evolve(ALGORITHM, PROBLEM, 5, checkpoint=path).history.equals(first.history)
    longer = plgp.evolve(replace(ALGORITHM, cache="basic"), PROBLEM, 12, checkpoint=path)
    assert_same(longer, plgp.evolve(ALGORITHM, PROBLEM, 12))


@pytest.mark.parametrize("name", RELEASED)
def test_format_1_still_opens(tmp_path, name):
    path = shutil.copy(DATA / f"checkpoint-1-{name}.npz", tmp_path)
    seen = []
    run = plgp.evolve(RELEASED[name], PROBLEM, 8, checkpoint=path, callbacks=seen.append)
    assert seen[0].generation == 6
    assert run.fitness == PROBLEM.fitness(run.best)
    if name != "fitted":  # whose weights repeat only on one machine
        assert_same(run, plgp.evolve(RELEASED[name], PROBLEM, 8))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"algorithm": replace(ALGORITHM, elitism=0.2)}, "settings"),
        ({"problem": plgp.Regression(PROBLEM.X, PROBLEM.y)}, "data"),
        ({"seed": 1}, "seed"),
    ],
)
def test_another_run_is_refused(tmp_path, change, cause):
    arguments = {"algorithm": ALGORITHM, "problem": PROBLEM, "checkpoint": tmp_path / "run"}
    plgp.evolve(generations=1, **arguments)
    before = arguments["checkpoint"].read_bytes()
    with pytest.raises(ValueError, match=cause):
        plgp.evolve(**arguments | change)
    assert arguments["checkpoint"].read_bytes() == before


def weighted_loss(weights):
    return lambda outputs, targets: (weights * (outputs - targets) ** 2).sum(axis=2)


def test_a_loss_that_captures_other_values_is_refused(tmp_path):
    def run(weight, generations):
        problem = plgp.Regression(PROBLEM.X, PROBLEM.y, weighted_loss(np.array([weight])))
        return plgp.evolve(ALGORITHM, problem, generations, checkpoint=tmp_path / "run")

    run(1.0, 2)
    assert run(1.0, 1).generations == 2
    with pytest.raises(ValueError, match="differs in its functions"):
        run(2.0, 3)


def test_format_1_still_opens_with_a_function(tmp_path):
    path = shutil.copy(DATA / "checkpoint-1-function.npz", tmp_path)
    algorithm = replace(ALGORITHM, selection=operator.itemgetter(0))  # never called
    seen = []
    plgp.evolve(algorithm, PROBLEM, 0, checkpoint=path, callbacks=seen.append)
    assert not seen  # generation 0 came from the file


@pytest.mark.parametrize("name", RELEASED)
def test_a_run_that_is_cut_short_saves_its_last_whole_generation(tmp_path, name, monkeypatch):
    algorithm, path = RELEASED[name], tmp_path / "run"
    record = Ledger.record

    def record_until_7(ledger, generation, *arguments):
        if generation == 7:  # whose step has already changed the search
            raise KeyboardInterrupt
        record(ledger, generation, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", record_until_7)
        assert plgp.evolve(algorithm, PROBLEM, 9, checkpoint=path).stopped == "interrupt"
    seen = []
    run = plgp.evolve(algorithm, PROBLEM, 9, checkpoint=path, callbacks=seen.append)
    assert seen[0].generation == 7
    if name != "fitted":
        assert_same(run, plgp.evolve(algorithm, PROBLEM, 9))


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "run.npz"
    for content in b"", b"my notes", (DATA / "checkpoint-1-plgp.npz").read_bytes()[:900]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a plgp checkpoint"):
            plgp.evolve(ALGORITHM, PROBLEM, checkpoint=path)
        assert path.read_bytes() == content
    np.savez(path, format="plgp-checkpoint", version=99)
    with pytest.raises(ValueError, match="newer"):
        plgp.evolve(ALGORITHM, PROBLEM, checkpoint=path)
