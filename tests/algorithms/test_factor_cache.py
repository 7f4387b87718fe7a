import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plgp
import reference
from plgp import _core
from plgp._support.checks import make_workers
from plgp.algorithms.coevolution.scoring import assemble
from test_caches import outcome, random_problem

WORKERS = make_workers(1)


def subpopulations(*slots):
    return np.array([[plgp.Program.parse(text).factors[0].code for text in s] for s in slots])


def random_factors(problem, slots, members, length):
    alphabet = plgp.PLGP().alphabet(problem)
    return _core.variation.random_population(slots, members, length, alphabet, (0, 0, 0), WORKERS)


def loaded(factors, problem, budget=2**30):
    fixed = problem.fixed_point(len(factors))
    cache = _core.coevolution.FactorCache(factors, problem.data, fixed, True, budget)
    cache.load(factors, WORKERS)
    return cache


def fitness_of_programs(factors, blueprints, problem):
    fixed = problem.fixed_point(len(factors))
    return problem.fitness(
        plgp.Program.from_code(code, problem.outputs, fixed)
        for code in assemble(factors, blueprints)
    )


@settings(max_examples=40)
@given(
    kind=st.sampled_from([plgp.CCPLGP, plgp.BSPLGP, plgp.HybridPLGP]),
    seed=st.integers(0, 2**32),
    factors=st.integers(1, 9),
    length=st.integers(1, 12),
    memory=st.sampled_from([0, 400_000, 4_000_000, 2**30]),
)
def test_the_cache_changes_nothing(kind, seed, factors, length, memory):
    problem = random_problem(np.random.default_rng(seed))
    own = {"changeover": 6} if kind is plgp.HybridPLGP else {}
    make = kind.published if seed % 5 == 0 else kind
    plain = make(factors=factors, length=length, population=30, subpopulation=8, **own)
    cached = replace(plain, cache="factor", cache_memory=memory, remove_dead_code=seed % 3 > 0)
    expected = outcome(replace(plain, cache="none"), problem, seed)
    assert outcome(cached, problem, seed, 1 + seed % 2) == expected


@pytest.mark.parametrize("changed", [0.05, 0.3, 1])
@pytest.mark.parametrize("threads", [1, 3])
def test_blueprints_near_and_far_from_each_other(digits, changed, threads):
    rng, factors = np.random.default_rng(0), random_factors(digits, 16, 12, 20)
    blueprints = rng.integers(12, size=(300, 16)) * (rng.random((300, 16)) < changed)
    fitness, _ = loaded(factors, digits).score(blueprints, make_workers(threads))
    assert fitness.tolist() == fitness_of_programs(factors, blueprints, digits).tolist()


@pytest.mark.parametrize("task", ["classes", "many classes", "numbers"])
def test_weighted_rows_and_more_blueprints_than_one_plan_holds(task):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(777, 4)), rng.random(777) * (rng.random(777) < 0.8)
    if task == "numbers":
        problem = plgp.Regression(X, X[:, :3] ** 2, "absolute", sample_weight=weights)
    else:
        labels = np.arange(777) % (3 if task == "classes" else 70)
        problem = plgp.Classification(X, labels, sample_weight=weights)
    factors, blueprints = random_factors(problem, 4, 9, 8), rng.integers(9, size=(1100, 4))
    fitness, _ = loaded(factors, problem).score(blueprints, make_workers(2))
    assert fitness.tolist() == fitness_of_programs(factors, blueprints, problem).tolist()


def test_the_cache_gives_the_same_fingerprints(digits):
    factors = random_factors(digits, 3, 5, 12)
    expected = _core.coevolution.fingerprints(factors, digits.outputs)
    np.testing.assert_array_equal(loaded(factors, digits).load(factors, WORKERS), expected)


def test_only_new_outputs_are_run(surface):
    shared = "r2 = x0 * x1; r0 = r2 + x2; "
    factors = subpopulations([shared + "r1 = x0 + 1", shared + "r1 = x0 + 2"])
    cache = loaded(factors, surface)
    runs = [cache.score(np.array([[member]]), WORKERS)[1] for member in (0, 1, 0, 1)]
    assert runs == [3, 1, 0, 0]
    cache.load(subpopulations([shared + "r1 = x0 + 2", shared + "r1 = x0 + 3"]), WORKERS)
    assert cache.score(np.array([[0], [1]]), WORKERS)[1] == 1


@pytest.mark.parametrize("kind", [plgp.CCPLGP, plgp.BSPLGP.published])
def test_a_factor_runs_at_most_once_per_generation(digits, kind):
    algorithm = kind(factors=4, length=6, subpopulation=10, remove_dead_code=False)
    executed = plgp.evolve(algorithm, digits, 4).history["instructions"]
    assert 0 < np.diff(executed, prepend=0).max() <= 4 * 10 * 6


def test_rows_past_the_budget_are_run_again():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    problem = plgp.Regression(X, X[:, :2] ** 2)
    factors, blueprints = random_factors(problem, 3, 4, 12), np.arange(12).reshape(4, 3) % 4
    expected = fitness_of_programs(factors, blueprints, problem).tolist()
    shares = []
    for budget in 50_000, 1_500_000, 3_000_000:
        cache = loaded(factors, problem, budget)
        (first, all_rows), (second, again) = (cache.score(blueprints, WORKERS) for _ in range(2))
        assert first.tolist() == second.tolist() == expected
        assert 0 < cache.cached_bytes <= budget
        shares.append(again / all_rows)
    assert 1 == shares[0] > shares[1] > shares[2] == 0


MILLION_ROWS = """
import resource, numpy as np, plgp
X = np.random.default_rng(0).random((1_000_000, 2), np.float32)
problem = plgp.Regression(X, X**2)
algorithm = plgp.CCPLGP(factors=6, population=30, initial_density=1, cache_memory=2**25)
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before = peak()
plgp.evolve(algorithm, problem, 1)
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss counts KiB only on Linux")
def test_a_million_rows_stay_within_the_budget():
    # All the outputs would take about a gigabyte.
    assert int(subprocess.check_output([sys.executable, "-c", MILLION_ROWS])) < 48 * 1024


def test_a_call_that_runs_out_of_time_spoils_nothing(digits):
    factors, blueprints = random_factors(digits, 3, 4, 12), np.arange(12).reshape(4, 3) % 4
    cache, late = loaded(factors, digits), make_workers(1)
    late.set_time_limit(-1)
    with pytest.raises(_core.OutOfTime):
        cache.score(blueprints, late)
    fitness, _ = cache.score(blueprints, WORKERS)
    assert fitness.tolist() == fitness_of_programs(factors, blueprints, digits).tolist()


def test_fingerprints_ignore_only_what_cannot_matter():
    same = [
        "r2 = x0 + 1; r0 = r2 * x1; r3 = x0 - 5",
        "r0 = x1 / x1; r5 = x0 + 1; r0 = r5 * x1",
        "r0 = x0 + 1; r0 = r0 * x1; if x0 < x1",
    ]
    others = [
        "r2 = x0 + 1; r1 = r2 * x1; r3 = x0 - 5",
        "r2 = x0 + 1; if x0 < x1; r0 = r2 * x1",
        "r2 = x0 + 1; if x1 < x0; r0 = r2 * x1",
        "r0 = x0 + 1; if x1 < x0; r0 = r0 * x1",
    ]
    (names,) = _core.coevolution.fingerprints(subpopulations(same + others), 2)
    assert len(set(names[:3])) == 1
    assert len(set(names)) == 5


def test_equal_fingerprints_mean_equal_outputs():
    rng = np.random.default_rng(0)
    X, seen = rng.normal(size=(20, 1)), {}
    for _ in range(1500):
        text = reference.random_text(
            rng, features=1, length=3, registers=2, operators=("+", "-", "if")
        )
        name = _core.coevolution.fingerprints(subpopulations([text]), 1).item()
        outputs = reference.run(text, X)
        np.testing.assert_array_equal(outputs, seen.setdefault(name, outputs))
    assert 100 < len(seen) < 1400


def test_misuse_of_the_core_is_refused(surface):
    factors = random_factors(surface, 2, 3, 12)
    cache = loaded(factors, surface)
    for blueprints in [[0, 3]], [[-1, 0]], [[0, 0, 0]], [0, 0]:
        with pytest.raises(ValueError, match="blueprint"):
            cache.score(np.array(blueprints), WORKERS)
        with pytest.raises(ValueError, match=r"blueprint|dimensions"):
            _core.coevolution.program_names(np.zeros((2, 3), np.uint64), np.array(blueprints))
    with pytest.raises(ValueError, match="unknown operator"):
        cache.load(np.full_like(factors, 999), WORKERS)
    with pytest.raises(ValueError, match="budget"):
        loaded(factors, surface, budget=100).score(np.array([[0, 0]]), WORKERS)
    with pytest.raises(ValueError, match="power of two"):
        _core.coevolution.FactorCache(factors, surface.data, (0.3, 9), True, 2**30)
    with pytest.raises(ValueError, match="needs a fitness"):
        _core.coevolution.KnownFitness().add(np.zeros(2, np.uint64), np.zeros(1))
    with pytest.raises(ValueError, match="x7"):
        loaded(subpopulations(["r0 = x7"]), surface).score(np.array([[0]]), WORKERS)
