"""Each cache against none, over whole runs of the cases that `plgp reproduce` times.

A group is one cache at one shape. The table is optdigits under --data, or else the bundled digits.
"""

from dataclasses import replace

import pytest

import plgp
from plgp.reproduce.sources import bundled_digits, thesis_tables
from plgp.reproduce.speedups import CACHES, GENERATIONS, uncached_cases

ROUNDS = 3


def shape(algorithm):
    factors = getattr(algorithm, "factors", 1)
    dead_code = "" if algorithm.remove_dead_code else "-dead-code-run"
    return f"{type(algorithm).__name__}-{factors}x{algorithm.length}{dead_code}"


CASES = [
    pytest.param(
        replace(algorithm, cache=used),
        id=f"{cache}-{shape(algorithm)}-{'uncached' if used == 'none' else 'cached'}",
        marks=pytest.mark.benchmark(group=f"{cache} cache: {shape(algorithm)}"),
    )
    for cache in CACHES
    for algorithm in uncached_cases(cache)
    for used in ("none", cache)
]


@pytest.fixture(scope="module")
def table(request):
    folder = request.config.getoption("--data")
    return thesis_tables(folder, ["optdigits"], print)[0] if folder else bundled_digits()


@pytest.fixture(scope="module")
def best_programs():
    return {}


@pytest.mark.parametrize("algorithm", CASES)
def test_cache(benchmark, table, best_programs, algorithm):
    arguments = algorithm, plgp.Classification(table.X, table.y), GENERATIONS
    run = benchmark.pedantic(plgp.evolve, arguments, {"progress": False}, rounds=ROUNDS)
    instructions = int(run.history["instructions"].iloc[-1])
    benchmark.extra_info.update(table=table.name, instructions=instructions)
    assert best_programs.setdefault(shape(algorithm), run.best) == run.best
