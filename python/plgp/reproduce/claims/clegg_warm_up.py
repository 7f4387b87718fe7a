"""Clegg's warm-up on x² + 2x + 1: integer crossovers and random search against mutation alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.cgp import CGP
from ...algorithms.cgp.crossover import CROSSOVERS
from ...experiment.figures import draw_bands, panels
from ...experiment.markup import mean_text
from ..lab import Lab
from . import Finding, claim
from .clegg_runs import TOLERANCE, curves_of, measure

BASELINE = "mutation alone"
MUTATION_ALONE = CGP(
    nodes=5, encoding="integer", operators=("+", "-", "*"), population=30, tolerance=TOLERANCE
)
PUBLISHED_GENERATIONS = {BASELINE: "58", "random search": "73"}


@claim("cgp-integer-crossovers")
def integer_crossovers(lab: Lab) -> Finding:
    """None of the four integer crossovers beats mutation alone."""
    names = [name for name, kind in CROSSOVERS.items() if kind.encoding == "integer"]
    return _against_mutation(lab, {name: replace(MUTATION_ALONE, crossover=name) for name in names})


@claim("cgp-random-search")
def random_search(lab: Lab) -> Finding:
    """Mutation alone converges in 58 generations, and random search in 73."""
    rivals = {
        # The warm-up's tournaments have no stated size. Her slide on selection shows 4 entrants.
        "mutation alone, tournament 4": replace(MUTATION_ALONE, tournament_size=4),
        "random search": replace(MUTATION_ALONE, scheme="random"),
    }
    return _against_mutation(lab, rivals)


def _against_mutation(lab: Lab, rivals: Mapping[str, CGP]) -> Finding:
    runs, cap = lab.runs(4_000, 20), lab.generations(5_000, 50)
    algorithms = {BASELINE: MUTATION_ALONE, **rivals}
    cells = {name: measure(lab, cgp, "quadratic", runs, cap) for name, cgp in algorithms.items()}
    rows = []
    for name, cell in cells.items():
        # Runs with the same seed start from the same population, so they pair up.
        extra = np.subtract(cell.lengths, cells[BASELINE].lengths)
        rows.append(
            {
                "search": name,
                "published": PUBLISHED_GENERATIONS.get(name, ""),
                **cell.columns(),
                "slowest run": max(cell.lengths),
                "more than mutation alone": "" if name == BASELINE else mean_text(extra, 1),
            }
        )

    def draw(figure: Any) -> None:
        (axes,) = panels(figure, ["x² + 2x + 1"])
        draw_bands(axes, {name: curve[:100] for name, curve in curves_of(cells).items()})
        axes.set(xlabel="generation", ylabel="summed squared error of the best")

    caption = f"Generations to converge, over {runs:,} runs of at most {cap:,} generations"
    return Finding({caption: pd.DataFrame(rows)}, draw)
