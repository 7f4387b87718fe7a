"""Each cache against no cache, beside its cost model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from ...algorithms import costs
from ...algorithms.factor_costs import factor_speedup
from ...experiment.figures import band, draw_bands, label_values, panels
from ...experiment.markup import mean_text
from ...problem import Classification
from ..lab import Lab
from ..speedups import GENERATIONS, Speedup, time_caches, uncached_cases
from . import Finding, claim


class Timing(NamedTuple):
    """One row of a table, and one point of a line in the plot."""

    line: str
    setting: int
    labels: Mapping[str, Any]
    speedup: Speedup
    model: float


@claim("trace-cache")
def trace_cache(lab: Lab) -> Finding:
    """Execution trace caching cuts the time of LGP by up to a half."""
    table, problem = lab.tables[0], _problem(lab)
    cases = uncached_cases("trace", lab.quick)
    timings = []
    for uncached in cases:
        length = uncached.length
        counts = [1, 4, 16] + [length] * (uncached is cases[0])  # complete caching, where it fits
        cached = {str(k): replace(uncached, cache="trace", trace_points=k) for k in counts}
        speedups = time_caches(lab, table, uncached, cached, _generations(lab))
        dead_code = "removed" if uncached.remove_dead_code else "run"
        best = costs.best_trace_points(
            uncached.running_length(problem), uncached.register_count(problem)
        )
        timings += [
            Timing(
                f"length {length}, dead code {dead_code}",
                points,
                {"length": length, "dead code": dead_code, "points": points, "model's best": best},
                speedups[str(points)],
                1 / (1 - costs.trace_saving(points)),
            )
            for points in counts
        ]
    return _finding(lab, timings, "cache points", model="ceiling")


@claim("plgp-caches")
def plgp_caches(lab: Lab) -> Finding:
    """Basic and difference caching make PLGP up to ten times faster."""
    table, problem = lab.tables[0], _problem(lab)
    difference = partial(costs.difference_speedup, rows=problem.rows)
    models: dict[str, Callable[..., float]] = {
        "basic": costs.basic_speedup,
        "difference": difference,
    }
    timings = []
    for uncached in uncached_cases("difference", lab.quick):
        factors, length = uncached.factors, uncached.length
        cached = {cache: replace(uncached, cache=cache) for cache in models}
        for cache, speedup in time_caches(lab, table, uncached, cached, _generations(lab)).items():
            labels = {"cache": cache, "factors": f"{factors} × {length}"}
            model = models[cache](factors, uncached.running_length(problem), problem.outputs)
            timings.append(Timing(cache, factors, labels, speedup, model))
    return _finding(lab, sorted(timings, key=lambda timing: timing.line), "factors")


@claim("factor-cache")
def factor_cache(lab: Lab) -> Finding:
    """Factor caching makes CC PLGP and Blueprint Search up to ten times faster."""
    table, problem = lab.tables[0], _problem(lab)
    timings = []
    for algorithm in uncached_cases("factor", lab.quick):
        name = type(algorithm).__name__.removesuffix("PLGP")
        name += "" if algorithm.remove_dead_code else ", dead code run"
        cached = replace(algorithm, cache="factor")
        speedup = time_caches(lab, table, algorithm, {name: cached}, _generations(lab))[name]
        labels = {"algorithm": name, "factors": f"{algorithm.factors} × {algorithm.length}"}
        model = factor_speedup(algorithm, problem)
        timings.append(Timing(name, algorithm.factors, labels, speedup, model))
    return _finding(lab, timings, "factors")


def _problem(lab: Lab) -> Classification:
    return Classification(lab.tables[0].X, lab.tables[0].y)


def _generations(lab: Lab) -> int:
    return lab.generations(GENERATIONS, quick=2)


def _finding(
    lab: Lab, timings: Sequence[Timing], setting: str, model: str = "cost model"
) -> Finding:
    measures = "time", "time after generation 0", "instructions"
    rows = [
        {
            **timing.labels,
            **{name: mean_text(r, 2) for name, r in zip(measures, timing.speedup, strict=True)},
            model: f"{timing.model:.2f}",
        }
        for timing in timings
    ]

    def draw(figure: Any) -> None:
        (axes,) = panels(figure, [f"{lab.tables[0].name}, with the {model} dashed"])
        lines = {}
        for place, name in enumerate(dict.fromkeys(timing.line for timing in timings)):
            points = {timing.setting: timing for timing in timings if timing.line == name}
            lines[name] = band({value: point.speedup.time for value, point in points.items()})
            expected = [point.model for point in points.values()]
            axes.plot(list(points), expected, "--_", color=f"C{place}")
        draw_bands(axes, lines, marker="o")
        label_values(axes, setting, lines)
        axes.set(ylabel="times faster than no cache", ylim=(0, None))

    caption = (
        f"Cost without a cache divided by cost with it, on {lab.tables[0].name}, over "
        f"{lab.runs()} runs of {_generations(lab)} generations"
    )
    return Finding({caption: pd.DataFrame(rows)}, draw)
