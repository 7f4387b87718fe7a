import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr
from itertools import count

import numpy as np
import pytest

import plgp
from plgp import LGP, PLGP, Program, evolve
from plgp.algorithms.generational import GenerationalSearch as Search

SMALL = PLGP(population=40)


@pytest.mark.parametrize(("algorithm", "most"), [(LGP(), 0.65), (PLGP(), 0.5)], ids=["lgp", "plgp"])
def test_it_learns_digits(digits, algorithm, most):
    run = evolve(algorithm, digits, 60)
    assert run.fitness == np.mean(run.best(digits.X).argmax(axis=1) != digits.y) < most
    history = run.history
    assert history.columns.tolist() == [
        *("generation", "best", "mean", "validation", "evaluations", "instructions", "seconds")
    ]
    assert history["generation"].tolist() == list(range(61))
    assert history["best"].is_monotonic_decreasing
    assert history["evaluations"].is_monotonic_increasing
    assert (run.generations, run.stopped) == (60, "generations")


def test_the_best_survives_without_elites(surface):
    run = evolve(LGP(population=10, elitism=0, selection="proportional"), surface, 60)
    assert run.fitness == run.history["best"].min() < run.history["best"].iloc[-1]


def test_validation_rows_choose_the_best(digits):
    X, y = digits.X, digits.y
    problem = plgp.Classification(X[:40], y[:40], validation=(X[40:], y[40:]))
    run = evolve(SMALL, problem, 80)
    assert run.validation == run.history["validation"].min() == problem.validation.fitness(run.best)
    assert run.fitness == problem.fitness(run.best)


def test_many_runs_equal_single_ones(surface):
    runs = plgp.evolve_many(SMALL, surface, [3, 4], 5)
    assert [run.best for run in runs] == [evolve(SMALL, surface, 5, seed).best for seed in (3, 4)]
    assert runs[0].best != runs[1].best


def test_each_limit(digits):
    reached = evolve(SMALL, digits, None, target=0.75)
    assert reached.stopped == "target"
    assert reached.history["best"].iloc[-2] > 0.75 >= reached.fitness
    spent = evolve(SMALL, digits, None, evaluations=200).history["evaluations"]
    assert spent.iloc[-2] < 200 <= spent.iloc[-1]
    asked = evolve(SMALL, digits, callbacks=[lambda progress: progress.generation == 3])
    assert (asked.stopped, asked.generations) == ("callback", 3)
    for seconds in 0, 0.05:
        timed = evolve(SMALL, digits, None, time_limit=seconds)
        assert timed.stopped == "time"
        assert timed.fitness == digits.fitness(timed.best)


@pytest.mark.parametrize("algorithm", [SMALL, LGP(population=40)], ids=["plgp", "lgp"])
def test_starting_from_a_program(surface, algorithm):
    answer = Program.parse("r7 = r7 + x0; r0 = r7 * x1; r0 = r0 + x2; r1 = x0 * x0", outputs=2)
    assert evolve(algorithm, surface, 0, initial=[answer]).fitness < 1e-9


def test_a_run_that_makes_no_new_programs_does_not_wait_for_evaluations(surface, monkeypatch):
    monkeypatch.setattr(plgp.evolution.loop, "_STALL", 50)
    frozen = PLGP(population=10, crossover_rate=1, whole_factor_rate=1)
    run = evolve(frozen, surface, None, evaluations=10**6)
    assert run.stopped == "stalled"
    assert run.history["evaluations"].diff()[-51:].gt(0).tolist() == [True] + [False] * 50
    assert evolve(frozen, surface, 300, evaluations=10**6).stopped == "generations"


def test_the_progress_bar_appears_only_when_wanted(surface):
    for wanted in None, True:
        with redirect_stderr(io.StringIO()) as stream:
            evolve(SMALL, surface, 3, progress=wanted)
        assert ("3/3" in stream.getvalue()) == bool(wanted)


@pytest.mark.parametrize(
    "settings",
    [
        {"population": 1},
        {"length": 0},
        {"factors": 2.5},
        {"cache": "trace"},
        {"operators": ["+", "cube"]},
        {"operators": []},
        {"elitism": 1},
        {"crossover_rate": float("nan")},
        {"crossover": "any"},
        {"selection": "best"},
        {"constants": (1, 0)},
        {"cache_memory": -1},
    ],
    ids=str,
)
def test_impossible_settings_are_named(settings):
    with pytest.raises((ValueError, TypeError), match=next(iter(settings)).removesuffix("s")):
        PLGP(**settings)


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        (PLGP(registers=1), {}, "needs 2 outputs"),
        (PLGP(population=2**31 - 1, length=10**5), {}, "population of .* GiB"),
        (PLGP, {}, "instance"),
        (SMALL, {"generations": None}, "never end"),
        (SMALL, {"generations": -1}, "generations"),
        (SMALL, {"seed": -1}, "seed"),
        (SMALL, {"time_limit": -1}, "time_limit"),
        (SMALL, {"initial": Program.parse("r0 = x9", 2)}, "x9"),
        (SMALL, {"initial": Program.parse("r9 = 1; r0 = r9", 2)}, "r9"),
        (SMALL, {"initial": Program.parse("r0 = r0 + 1;" * 11, 2)}, "length is 10"),
        (LGP(), {"initial": Program.parse("---", 2)}, "2 factors"),
    ],
)
def test_impossible_runs_are_named(surface, algorithm, options, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        evolve(algorithm, surface, **options)


def test_python_threads_share_a_problem(digits):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: evolve(SMALL, digits, 10, n_jobs=2), range(8)))
    assert {run.best for run in runs} == {evolve(SMALL, digits, 10).best}


PRELUDE = """
import os, signal, threading, numpy as np, plgp
X = np.random.default_rng(0).normal(size=(20_000, 4))
problem = plgp.Regression(X, X[:, 0] * X[:, 1])
"""


def script(text):
    command = [sys.executable, "-c", PRELUDE + text]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_a_run_continues_in_a_forked_child():
    result = script("""
def fork(progress):
    global child
    if progress.generation == 2:
        child = os.fork()
run = plgp.evolve(plgp.PLGP(population=50), problem, 5, n_jobs=2, callbacks=fork)
if child:
    os.wait()
print(run.fitness)
""")
    in_child, in_parent = result.stdout.split()
    assert in_child == in_parent


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_interrupts_a_native_call(n_jobs):
    # Left alone, the first generation would outlast the script's timeout.
    result = script(f"""
signal.signal(signal.SIGALRM, signal.default_int_handler)
problem = plgp.Regression(np.tile(X, (100, 1)), np.tile(X[:, 0], 100))
algorithm = plgp.LGP(length=500, population=10_000, remove_dead_code=False)
Search = plgp.algorithms.generational.GenerationalSearch
def step(*arguments, step=Search.step):
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    return step(*arguments)
Search.step = step
run = plgp.evolve(algorithm, problem, n_jobs={n_jobs})
print(run.stopped, run.fitness == problem.fitness(run.best)[0])
""")
    assert result.stdout.split() == ["interrupt", "True"], result.stderr


def test_ctrl_c_keeps_the_best(digits):
    def interrupt(progress):
        if progress.generation == 7:
            os.kill(os.getpid(), signal.SIGINT)

    run = evolve(SMALL, digits, callbacks=interrupt)
    assert (run.stopped, run.best) == ("interrupt", evolve(SMALL, digits, 7).best)


@pytest.mark.parametrize(("stage", "kept"), [("__init__", 1), ("conclude", 2)])
def test_ctrl_c_between_runs_keeps_them(digits, monkeypatch, stage, kept):
    expected, original, calls = evolve(SMALL, digits, 3, kept - 1), getattr(Search, stage), count(1)

    def interrupted_second_time(*arguments, **options):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return original(*arguments, **options)

    monkeypatch.setattr(Search, stage, interrupted_second_time)
    runs = plgp.evolve_many(SMALL, digits, range(5), 3)
    assert (len(runs), runs[-1].best) == (kept, expected.best)
