"""Clegg's three problems, and what is kept of many runs on one of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._support.arrays import Floats
from ...algorithms.cgp import CGP
from ...evolution.loop import evolve_many
from ...evolution.run import Run
from ...experiment.effort import convergence
from ...experiment.markup import interval_text
from ...experiment.statistics import mean_interval
from ...problem import Regression
from ..lab import Lab

POINTS = 50
TOLERANCE = 0.01
#: Clegg also draws her curves without the runs that take longer than this.
SLOW = 1_000
_CURVE_GENERATIONS = 500
#: Each problem's coefficients, highest power first, and its loss.
_POLYNOMIALS = {
    "quadratic": ([1, 2, 1], "squared"),
    "sextic": ([1, 0, -2, 0, 1, 0, 0], "absolute"),
    "quintic": ([1, 0, -2, 0, 1, 0], "absolute"),
}


class Cell(NamedTuple):
    """Many runs of one setting on one problem, in the types of JSON.

    `mean` and `effort` are a value and its interval. `curves` has the mean and interval of the
    summed error at each generation, for "all" runs and for the "fast" ones, if there are any.
    """

    lengths: list[int]
    capped: float
    mean: Sequence[float]
    median: float
    effort: Sequence[float]
    curves: Mapping[str, Mapping[str, list[float]]]

    def columns(self) -> dict[str, str]:
        """Return the figures, as a row of a table."""
        return {
            "mean generations": interval_text(self.mean[0], self.mean[2], 1),
            "median": f"{self.median:g}",
            "capped": f"{self.capped:.1%}",
            "effort (thousands)": "{:.1f} ({:.1f} to {:.1f})".format(*np.divide(self.effort, 1e3)),
        }


def measure(lab: Lab, cgp: CGP, problem: str, runs: int, cap: int, evenly: bool = False) -> Cell:
    """Run until convergence or the cap, on random or evenly spaced points in [-1, 1]."""

    def run_all() -> dict[str, Any]:
        coefficients, loss = _POLYNOMIALS[problem]
        x = (
            np.linspace(-1, 1, POINTS)
            if evenly
            else np.random.default_rng(0).uniform(-1, 1, POINTS)
        )
        regression = Regression(x[:, None], np.polyval(coefficients, x), loss)
        return _summarize(evolve_many(cgp, regression, range(runs), cap, lab.n_jobs), cgp, cap)

    return Cell(**lab.stored(run_all, cgp=cgp, problem=problem, runs=runs, cap=cap, evenly=evenly))


def _summarize(runs: list[Run], cgp: CGP, cap: int) -> dict[str, Any]:
    summary = convergence(runs, cgp.individuals)
    # A run that has converged keeps its last error.
    steps = np.arange(min(cap, _CURVE_GENERATIONS) + 1)
    errors = POINTS * np.array(
        [run.history["best"].values.take(steps, mode="clip") for run in runs]
    )
    groups = {"all": errors, "fast": errors[summary.generations <= SLOW]}
    curves = {name: _band(group) for name, group in groups.items() if len(group)}
    return Cell([run.generations for run in runs], *summary[1:], curves)._asdict()


def _band(errors: Floats) -> dict[str, list[float]]:
    lines = zip(("mean", "low", "high"), mean_interval(errors), strict=True)
    return {name: line.tolist() for name, line in lines}


def curves_of(cells: Mapping[str, Cell], group: str = "all") -> dict[str, pd.DataFrame]:
    """Return the curve of each cell that has one, as `draw_bands` takes them."""
    return {name: pd.DataFrame(c.curves[group]) for name, c in cells.items() if group in c.curves}
