"""Times caches against no cache, over whole runs."""

from collections.abc import Mapping
from typing import NamedTuple

from .._support.arrays import Floats
from ..evolution.search import Algorithm
from .lab import Lab
from .sources import Table

_UNCACHED = "none"


class Speedup(NamedTuple):
    """For each run, its cost with no cache divided by its cost with one.

    `later_time` leaves out the first population, which no cache can spare. Long runs tend to it.
    """

    time: Floats
    later_time: Floats
    instructions: Floats


def time_caches(
    lab: Lab, table: Table, uncached: Algorithm, cached: Mapping[str, Algorithm], generations: int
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
