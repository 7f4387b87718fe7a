import json
import operator
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax

import plgp
from plgp._support.checks import make_workers
from plgp.evolution import checkpoint
from plgp.evolution.migrations import migrate_search
from plgp.evolution.run import Ledger
from released import FITTED_PROBLEMS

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


HELD = json.loads((DATA / "checkpoint-1-fitted-programs.json").read_text())


def held_programs(name):
    context = plgp.Context(FITTED_PROBLEMS[name], np.zeros(1, np.uint64), make_workers(1))
    with np.load(DATA / f"checkpoint-1-fitted-{name}.npz") as stored:
        texts = migrate_search(dict(stored), {}, context)["search.held_programs"]
    return list(map(plgp.Program.parse, json.loads(texts.tobytes())))


@pytest.mark.parametrize("name", HELD)
def test_every_fitted_model_of_format_1_comes_out_as_its_release_had_it(name):
    found = sorted([p.size, *FITTED_PROBLEMS[name].fitness(p)] for p in held_programs(name))
    np.testing.assert_allclose(found, HELD[name]["sizes_and_fitnesses"], 1e-5)


def losses(program, rows):
    """Return the fitness, and for classes the log loss too: a search may go by either."""
    if isinstance(rows, plgp.Regression):
        return rows.fitness(program)
    logs = log_softmax(program(rows.X).astype(float), axis=1)
    return np.r_[rows.fitness(program), -logs[np.arange(rows.rows), rows.y].mean()]


@pytest.mark.parametrize("name", HELD)
def test_a_fitted_run_of_format_1_resumes_and_loses_no_model(tmp_path, name):
    path = shutil.copy(DATA / f"checkpoint-1-fitted-{name}.npz", tmp_path)
    problem, saved, seen = FITTED_PROBLEMS[name], HELD[name]["generation"], []
    for last in saved, saved + 1, saved + 2:  # the last run reads today's format
        run = plgp.evolve(plgp.FittedPLGP(), problem, last, checkpoint=path, callbacks=seen.append)
        assert run.generations == last
        assert run.fitness == problem.fitness(run.best)
        rows = problem.validation or problem
        # Without validation rows, a search chooses on rows of its own.
        slack = 1.0001 if problem.validation else 1.5
        for held in held_programs(name):
            rivals = [one.program for one in run.front if one.program.size <= held.size]
            assert any((losses(p, rows) <= slack * losses(held, rows)).any() for p in rivals)
    assert [progress.generation for progress in seen] == [saved + 1, saved + 2]


def test_a_fitted_run_of_format_2_resumes(tmp_path):
    path, seen = shutil.copy(DATA / "checkpoint-2-fitted.npz", tmp_path), []
    problem = FITTED_PROBLEMS["regression"]
    run = plgp.evolve(plgp.FittedPLGP(), problem, 8, checkpoint=path, callbacks=seen.append)
    assert [progress.generation for progress in seen] == [7, 8]
    assert run.validation < 0.5 * problem.validation.y.var()


def test_format_1_still_opens_with_a_loss_function_but_not_for_other_data(tmp_path):
    def run(y):
        problem = plgp.Regression(PROBLEM.X, y, lambda found, y: abs(found - y).sum(axis=2))
        return plgp.evolve(RELEASED["lgp"], problem, 0, checkpoint=path)

    path = shutil.copy(DATA / "checkpoint-1-loss.npz", tmp_path)
    assert run(PROBLEM.y).generations == 5
    with pytest.raises(ValueError, match="differs in its data"):
        run(2 * PROBLEM.y)


def test_another_python_compares_functions_by_their_source(tmp_path, monkeypatch):
    def run(loss, generations):
        problem = plgp.Regression(PROBLEM.X, PROBLEM.y, loss)
        return plgp.evolve(ALGORITHM, problem, generations, checkpoint=tmp_path / "run")

    def loss(outputs, y):
        return abs(outputs - y).sum(axis=2)

    def changed(outputs, y):
        return abs(outputs + y).sum(axis=2)

    run(loss, 2)
    with pytest.raises(ValueError, match="differs in its functions"):
        run(changed, 1)
    monkeypatch.setattr(checkpoint, "_BYTECODE", "functions (another Python)")
    loss.__code__ = loss.__code__.replace(co_consts=(*loss.__code__.co_consts, "compiled anew"))
    assert run(loss, 1).generations == 2
    with pytest.raises(ValueError, match="differs in its functions"):
        run(changed, 1)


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


def test_a_setting_that_is_newer_than_the_file_must_have_its_default(tmp_path):
    with np.load(DATA / "checkpoint-1-plgp.npz") as stored:
        arrays = dict(stored)
    del arrays["settings (elitism)"]
    np.savez(path := tmp_path / "run.npz", **arrays)
    assert plgp.evolve(ALGORITHM, PROBLEM, 0, checkpoint=path).generations == 5
    with pytest.raises(ValueError, match="elitism"):
        plgp.evolve(replace(ALGORITHM, elitism=0.2), PROBLEM, 0, checkpoint=path)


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
