"""What `cache="auto"` and threads give. test_caches.py times each cache by itself."""

import time
from dataclasses import replace
from functools import partial

import pytest
from sklearn.datasets import make_classification, make_friedman1

import plgp
from plgp import _core


@pytest.fixture(scope="module")
def optdigits(split):
    X, _, y, _ = split("optdigits")
    return plgp.Classification(X, y)


ALGORITHMS = {
    "2x5": plgp.PLGP(factors=2, length=5, population=100),
    "5x10": plgp.PLGP(factors=5, population=100),
    "10x10": plgp.PLGP(population=100),
    "40x5": plgp.PLGP(factors=40, length=5, population=100),
    "lgp": plgp.LGP(population=100),
    "lgp-with-dead-code": plgp.LGP(length=500, population=100, remove_dead_code=False),
    "cc": plgp.CCPLGP(),
    "bs": plgp.BSPLGP(),
}
#: Rows, features, classes (0 for regression) and generations.
SHAPES = {
    "100-rows": (100, 10, 3, 40),
    "million-rows": (1_000_000, 10, 3, 4),
    "1000-features": (5_000, 1_000, 3, 20),
    "100-classes": (5_000, 20, 100, 10),
    "regression": (10_000, 10, 0, 40),
}


def make_problem(rows, features, classes):
    if not classes:
        return plgp.Regression(*make_friedman1(rows, features, noise=1, random_state=0))
    options = {"n_informative": 8, "n_classes": classes, "n_clusters_per_class": 1}
    return plgp.Classification(*make_classification(rows, features, **options, random_state=0))


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("shape", SHAPES)
def test_auto_on_other_shapes(race, report, shape, name):
    *size, generations = SHAPES[shape]
    problem = make_problem(*size)

    def run(cache):
        return partial(plgp.evolve, replace(ALGORITHMS[name], cache=cache), problem, generations)

    seconds = race(1 if problem.rows > 100_000 else 3, none=run("none"), auto=run("auto"))
    report(f"{seconds['none'] / seconds['auto']:.2f}x no cache ({seconds['none']:.2f} s)")


def test_difference_cache_over_200_generations(race, report, optdigits):
    def run(cache):
        return partial(plgp.evolve, plgp.PLGP(factors=64, length=16, cache=cache), optdigits, 200)

    seconds = race(1, none=run("none"), difference=run("difference"))
    report(f"{seconds['none'] / seconds['difference']:.1f}x no cache")


@pytest.mark.parametrize("kind", [plgp.PLGP, plgp.CCPLGP, plgp.BSPLGP])
def test_two_threads_in_a_whole_run(race, report, optdigits, kind):
    run = partial(plgp.evolve, kind(factors=20, length=20), optdigits, 100)
    seconds = race(3, one=run, two=partial(run, n_jobs=2))
    report(f"{seconds['one'] / seconds['two']:.2f}x one thread")


def test_share_outside_the_core(benchmark, report, optdigits, monkeypatch):
    inside = []

    def timed(function):
        def call(*arguments):
            started = time.perf_counter()
            result = function(*arguments)
            inside.append(time.perf_counter() - started)
            return result

        return call

    native = (_core.cache.Scorer, "score"), (_core.cache, "changed"), (_core.variation, "breed")
    for owner, name in native:
        monkeypatch.setattr(owner, name, timed(getattr(owner, name)))
    benchmark.pedantic(timed(plgp.evolve), (plgp.PLGP(), optdigits))
    report(f"{1 - sum(inside[:-1]) / inside[-1]:.1%} of a run of {inside[-1]:.2f} s")
