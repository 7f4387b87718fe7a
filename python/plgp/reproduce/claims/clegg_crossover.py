"""Clegg's arithmetic crossover: her four tables, her curves, and other readings of her setup."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.cgp import CGP
from ...experiment.figures import draw_bands, panels
from ...experiment.markup import interval_text
from ..lab import Lab
from . import Finding, claim
from .clegg_runs import SLOW, TOLERANCE, Cell, curves_of, measure

STATED = CGP(tolerance=TOLERANCE)
RATES: dict[str, float | str] = {
    "0%": 0.0,
    "25%": 0.25,
    "50%": 0.5,
    "75%": 0.75,
    "variable": "variable",
}
#: For a problem and a number of nodes, the mean generations and thousands of effort at each rate.
PUBLISHED = {
    ("sextic", 10): [(168, 30), (84, 9), (57, 8), (71, 6), (47, 10)],
    ("quintic", 10): [(516, 44), (735, 24), (691, 14), (655, 11), (278, 13)],
    ("sextic", 50): [(78, 18), (85, 13), (71, 11), (104, 13), (45, 14)],
    ("quintic", 50): [(131, 18), (193, 17), (224, 12), (152, 19), (58, 16)],
}
#: Other readings of her experiment. Each changes the stated settings in one respect.
READINGS: dict[str, dict[str, Any]] = {
    "as stated": {},
    "x as the only terminal": {"constants": ()},
    "mutation 0.1 per gene": {"mutation_rate": 0.1},
    "mutation 0.35 per gene": {"mutation_rate": 0.35},
    "mutation 0.2 per child": {"mutation": "one_gene"},
    "one gene in every child": {"mutation": "one_gene", "mutation_rate": 1.0},
    "one active gene": {"mutation": "active"},
    "tournament 4": {"tournament_size": 4},
    "tournament 10": {"tournament_size": 10},
    "no elites": {"offspring": 50},
    "one r per gene": {"crossover": "arithmetic_per_gene"},
    "x / 0 = 0": {"operators": ("+", "-", "*", "/")},
    "no division": {"operators": ("+", "-", "*")},
}

_Tables = Mapping[str, Mapping[str, Cell]]


def _sizes(lab: Lab) -> tuple[int, int]:
    return lab.runs(1_000, 10), lab.generations(5_000, 30)


def _four_tables(lab: Lab, cgp: CGP) -> _Tables:
    return {
        f"{problem}, {nodes} nodes": {
            name: measure(
                lab, replace(cgp, nodes=nodes, crossover_rate=rate), problem, *_sizes(lab)
            )
            for name, rate in RATES.items()
        }
        for problem, nodes in PUBLISHED
    }


def _beside_published(lab: Lab, tables: _Tables) -> Finding:
    runs, cap = _sizes(lab)
    frames = {}
    for (title, cells), published in zip(tables.items(), PUBLISHED.values(), strict=True):
        frames[f"The {title}, over {runs:,} runs of at most {cap:,} generations"] = pd.DataFrame(
            {"crossover": name, "published mean / effort": f"{mean} / {effort}", **cell.columns()}
            for (name, cell), (mean, effort) in zip(cells.items(), published, strict=True)
        )

    def draw(figure: Any) -> None:
        all_axes = panels(figure, list(tables), columns=2)
        for axes, cells, published in zip(
            all_axes, tables.values(), PUBLISHED.values(), strict=True
        ):
            mean, _, high = np.transpose([cell.mean for cell in cells.values()])
            axes.errorbar(list(cells), mean, high - mean, fmt="o-", label="measured")
            axes.plot(list(cells), [mean for mean, _ in published], "s--", label="published")
            axes.set(xlabel="crossover rate", ylabel="mean generations", ylim=(0, None))
            axes.legend()

    return Finding(frames, draw)


@claim("cgp-tables")
def tables(lab: Lab) -> Finding:
    """Arithmetic crossover cuts Koza's effort, and a variable rate takes the fewest generations."""
    return _beside_published(lab, _four_tables(lab, STATED))


@claim("cgp-tables-x-only")
def tables_without_constant(lab: Lab) -> Finding:
    """Clegg's four tables hold when x is the only terminal."""
    return _beside_published(lab, _four_tables(lab, replace(STATED, constants=())))


@claim("cgp-curves")
def curves(lab: Lab) -> Finding:
    """The mean error falls faster with crossover, also without the runs over 1,000 generations."""
    groups = {"all": "all runs", "fast": f"without runs over {SLOW:,}"}
    charts = {
        f"{title}: {label}": curves_of(cells, group)
        for title, cells in _four_tables(lab, STATED).items()
        for group, label in groups.items()
    }
    runs, cap = _sizes(lab)
    rows = [
        {"problem": title, "generation": generation}
        | {
            name: interval_text(curve["mean"][generation], curve["high"][generation], 2)
            for name, curve in chart.items()
        }
        for title, chart in charts.items()
        for generation in (20, 200)
        if generation <= cap
    ]

    def draw(figure: Any) -> None:
        for axes, chart in zip(
            panels(figure, list(charts), columns=2), charts.values(), strict=True
        ):
            draw_bands(axes, chart)
            axes.set(xlabel="generation", ylabel="summed error of the best", yscale="log")

    return Finding({f"Mean summed error of the best, over {runs:,} runs": pd.DataFrame(rows)}, draw)


@claim("cgp-settings")
def settings(lab: Lab) -> Finding:
    """On the sextic, 10 nodes take 168 generations without crossover, and 57 with 50%."""
    runs, cap = lab.runs(200, 5), lab.generations(500, 20)
    readings = {name: (replace(STATED, **changes), False) for name, changes in READINGS.items()}
    readings["evenly spaced points"] = STATED, True
    cells = {
        rate: {
            name: measure(
                lab, replace(cgp, crossover_rate=RATES[rate]), "sextic", runs, cap, evenly
            )
            for name, (cgp, evenly) in readings.items()
        }
        for rate in ("0%", "50%")
    }
    frame = pd.DataFrame(
        {"setting": name}
        | {
            f"{rate}: {k}": text
            for rate in cells
            for k, text in cells[rate][name].columns().items()
        }
        for name in readings
    )

    def draw(figure: Any) -> None:
        titles = [f"crossover {rate}" for rate in cells]
        for axes, column in zip(panels(figure, titles), cells.values(), strict=True):
            axes.barh(list(column), [cell.mean[0] for cell in column.values()])
            axes.set(xlabel="mean generations")
            axes.invert_yaxis()

    caption = f"Other readings of the experiment, over {runs:,} runs of at most {cap:,} generations"
    return Finding({caption: frame}, draw)
