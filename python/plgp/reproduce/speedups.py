"""Times caches against no cache, over whole runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._support.arrays import Floats
from ..algorithms.bs import BSPLGP
from ..algorithms.cc import CCPLGP
from ..algorithms.lgp import LGP
from ..algorithms.plgp import PLGP
from ..evolution.search import Algorithm
from .lab import Lab
from .sources import NamedTable

CACHES = ("trace", "basic", "difference", "factor")
GENERATIONS = 50
_UNCACHED = "none"
_QUICK_SHAPES = (2, 4), (4, 4)


class Speedup(NamedTuple):
    """For each run, its cost with no cache divided by its cost with one.

    `later_time` leaves out the first population, which no cache can spare. Long runs tend to it.
    """

    time: Floats
    later_time: Floats
    instructions: Floats


def uncached_cases(cache: str, quick: bool = False) -> list[Any]:
    """Return the algorithms that a cache is timed on, each with no cache."""

    def sized(kind: Any, *shapes: tuple[int, int], **settings: Any) -> list[Any]:
        return [
            kind(factors=factors, length=length, cache=_UNCACHED, **settings)
            for factors, length in (_QUICK_SHAPES if quick else shapes)
        ]

    if cache == "trace":
        short, long = (50, 100) if quick else (100, 1000)
        # The thesis runs every instruction. The last case is what plgp does by default.
        return [
            LGP(length=length, population=100, remove_dead_code=live_only, cache=_UNCACHED)
            for length, live_only in ((short, False), (long, False), (long, True))
        ]
    if cache == "factor":
        return [
            *sized(CCPLGP, (10, 10), (20, 20), (40, 20)),
            *sized(BSPLGP, (10, 10), (20, 20), (40, 20)),
            *sized(BSPLGP, (10, 100), (20, 100), (20, 150), remove_dead_code=False),
        ]
    return sized(PLGP, (10, 10), (20, 20), (64, 16))


def time_caches(
    lab: Lab,
    table: NamedTable,
    uncached: Algorithm,
    cached: Mapping[str, Algorithm],
    generations: int,
) -> dict[str, Speedup]:
    """Run all in turns on one core, and check that each cache evolves the same programs."""
    result = lab.alone().compare({_UNCACHED: uncached, **cached}, table, generations=generations)
    for (name, run), program in result.programs.items():
        if program != result.programs[_UNCACHED, run]:
            raise RuntimeError(f"the cache {name!r} changed the result of run {run}")
    whole, first, last = (
        runs.pivot(index="run", columns="algorithm")
        for runs in (result.runs, result.at(generation=0), result.at(generation=generations))
    )
    costs = whole["seconds"], last["seconds"] - first["seconds"], last["instructions"]
    return {
        name: Speedup(*((cost[_UNCACHED] / cost[name]).to_numpy() for cost in costs))
        for name in cached
    }
