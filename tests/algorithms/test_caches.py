from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plgp
from plgp._support.checks import make_workers


def outcome(algorithm, problem, seed=0, n_jobs=1):
    run = plgp.evolve(algorithm, problem, 12, seed, n_jobs)
    assert run.fitness == problem.fitness(run.best)
    return str(run.best), run.history[["best", "mean"]].to_numpy().tolist()


def random_problem(rng):
    """A problem on which many programs overflow."""
    rows = rng.choice([5, 130, 700, 17_000], p=[0.3, 0.3, 0.3, 0.1])
    X = rng.normal(size=(rows, 4)) * [1, 1, 1e3, 1e25]
    if rng.random() < 0.5:
        return plgp.Classification(X, np.arange(rows) % 3, sample_weight=rng.random(rows))
    return plgp.Regression(X, X[:, :2] ** 2)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    factors=st.integers(1, 9),
    length=st.integers(1, 12),
    crossover=st.sampled_from(["constrained", "free"]),
    memory=st.sampled_from([0, 50_000, 1_000_000, 2**30]),
)
def test_plgp_caches_change_nothing(seed, factors, length, crossover, memory):
    problem = random_problem(np.random.default_rng(seed))
    plain = plgp.PLGP(
        factors=factors, length=length, crossover=crossover, population=30, cache="none"
    )
    expected = outcome(plain, problem, seed)
    for cache in "basic", "difference":
        cached = replace(plain, cache=cache, cache_memory=memory, remove_dead_code=seed % 3 > 0)
        assert outcome(cached, problem, seed, 1 + seed % 2) == expected


@pytest.mark.parametrize("classes", [3, 12, 150])
@pytest.mark.parametrize(
    "algorithm",
    [
        plgp.LGP(length=6, population=40),
        plgp.PLGP(factors=3, length=2, population=40, cache="none"),
    ],
)
def test_classes_that_no_instruction_writes_still_compete(algorithm, classes):
    X = np.random.default_rng(0).integers(-2, 3, (300, 4)) * [1, 1, 1, 1e37]  # ties and overflow
    y = np.arange(300) % 7 % classes
    native, in_numpy = (
        plgp.Classification(X, y, classes=np.arange(classes), loss=loss)
        for loss in ("errors", lambda outputs, labels: outputs.argmax(axis=2) != labels)
    )
    assert outcome(algorithm, native) == outcome(algorithm, in_numpy)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    length=st.sampled_from([1, 7, 40, 250]),
    points=st.sampled_from([None, 1, 4, "all"]),
    memory=st.sampled_from([0, 100_000, 2**27]),
    remove_dead_code=st.booleans(),
)
def test_the_trace_cache_changes_nothing(seed, length, points, memory, remove_dead_code):
    problem = random_problem(np.random.default_rng(seed))
    plain = plgp.LGP(length=length, population=30, registers=5, cache="none")
    cached = replace(
        plain,
        cache="trace",
        trace_points=points,
        cache_memory=memory,
        remove_dead_code=remove_dead_code,
    )
    assert outcome(cached, problem, seed, 1 + seed % 2) == outcome(plain, problem, seed)


@pytest.mark.parametrize("memory", [0, 100_000, 1_000_000, 2**30])
def test_columns_that_relatives_share_change_nothing(digits, memory):
    plain = plgp.PLGP(factors=6, length=6, registers=12, population=60, cache="none")
    cached = replace(plain, cache="difference", cache_memory=memory)
    assert outcome(cached, digits, n_jobs=2) == outcome(plain, digits)


@pytest.mark.parametrize("cache", ["basic", "difference"])
@pytest.mark.parametrize("memory", [100_000, 2**30])
def test_a_child_may_change_many_factors(digits, cache, memory):
    def uniform_crossover(parents, donors, fresh, rng):
        return np.where(rng.random((*parents.shape[:2], 1, 1)) < 0.7, parents, donors)

    plain = plgp.PLGP(factors=8, population=30, variation=uniform_crossover, cache="none")
    cached = replace(plain, cache=cache, cache_memory=memory)
    assert outcome(cached, digits) == outcome(plain, digits)


@pytest.mark.parametrize(
    ("algorithm", "most", "memory"),
    [
        (plgp.PLGP(factors=20, population=100, cache="basic"), 0.15, 5_000_000),
        (plgp.PLGP(factors=20, population=100, cache="difference"), 0.17, 500_000),
        (plgp.LGP(length=300, population=100, cache="trace", remove_dead_code=False), 0.7, 500_000),
    ],
    ids=lambda value: getattr(value, "cache", ""),
)
def test_caches_save_instructions_within_their_budget(digits, algorithm, most, memory):
    def instructions(settings):
        return plgp.evolve(settings, digits, 20).history["instructions"].iloc[-1]

    assert instructions(algorithm) < most * instructions(replace(algorithm, cache="none"))
    context = plgp.Context(digits, np.zeros(1, np.uint64), make_workers(1))
    search = replace(algorithm, cache_memory=memory).start(context)
    for generation in range(10):
        search.step(generation)
    assert memory / 4 < search.scorer.native.cached_bytes <= memory
