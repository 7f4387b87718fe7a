"""How much one mutation or crossover disturbs a program, for LGP and PLGP by size."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ... import _core
from ..._support.arrays import Code, Floats, Singles
from ..._support.checks import make_workers
from ...algorithms.generational import GenerationalSearch
from ...algorithms.lgp import LGP
from ...algorithms.plgp import PLGP
from ...algorithms.selection import select
from ...evolution.search import Context
from ...experiment.data import Data, Split
from ...experiment.figures import band, draw_bands, label_values, panels
from ...experiment.markup import mean_text
from ..lab import Lab
from ..sources import NamedTable
from . import Finding, claim
from .architecture import SIZES, lgp_and_plgp

GENERATIONS = 50
CHILDREN = 500
#: The crossover rate that gives only that operator.
OPERATORS = {"mutation": 0.0, "crossover": 1.0}
MEASURES = (
    "no worse",
    "active",
    "output change if active",
    "classes changed if active",
    "no worse if active",
    "better",
)
_ROWS = 256  # on which outputs are compared

#: For each algorithm and size: runs × operators × measures.
Samples = dict[tuple[str, int], Floats]


@claim("disruption")
def disruption(lab: Lab) -> Finding:
    """A mutation or crossover disrupts a PLGP program less than an LGP program of its size."""
    generations = lab.generations(GENERATIONS)
    samples = {table.name: _measure(lab, table, generations) for table in lab.tables}
    rows = [
        {"table": table, "operator": operator, "size": size, "algorithm": kind}
        | dict(zip(MEASURES, map(mean_text, sample[:, place].T), strict=True))
        for table in samples
        for place, operator in enumerate(OPERATORS)
        for (kind, size), sample in samples[table].items()
    ]
    caption = (
        f"Shares among {CHILDREN} children of parents evolved for {generations} generations, over "
        f"{lab.runs()} runs. A child is active if its outputs differ from its parent's, and its "
        "output change is their distance over their summed sizes"
    )
    return Finding({caption: pd.DataFrame(rows)}, partial(_draw, samples))


def _measure(lab: Lab, table: NamedTable, generations: int) -> Samples:
    data = Data.read(table.X, table.y, "classification", test_size=0.3)
    known = {"claim": "disruption", "data": data.digest(), "generations": generations}
    samples = {}
    for factors, length in SIZES:
        for algorithm in lgp_and_plgp(factors, length).values():
            measure = partial(_one_run, algorithm, data, generations, lab.n_jobs)
            samples[type(algorithm).__name__, factors * length] = np.array(
                [
                    lab.stored(partial(measure, seed), algorithm=algorithm, seed=seed, **known)
                    for seed in range(lab.runs())
                ]
            )
    return samples


def _one_run(
    algorithm: LGP | PLGP, data: Data, generations: int, n_jobs: int | None, seed: int
) -> list[list[float]]:
    """Evolve a population, then vary its selected parents by each operator."""
    problem = Split(data, seed, standardize=False).problem
    context = Context(problem, np.array([seed], np.uint64), make_workers(n_jobs))
    search = algorithm.start(context)
    assert isinstance(search, GenerationalSearch)
    for generation in range(generations + 1):
        search.step(generation)
    scheme = algorithm.selection, algorithm.tournament_size
    chosen = select(*scheme, search.fitness, 2 * CHILDREN, context, generations + 1)
    parents, donors = chosen.reshape(2, -1)
    before = _behaviour(search, search.code[parents])
    measures = []
    for operator, rate in OPERATORS.items():
        rates = replace(algorithm, crossover_rate=rate).variation_rates()
        key = context.key(generations + 1, operator)
        children = _core.variation.breed(
            search.code, parents, donors, search.breed.alphabet, rates, key, context.workers
        )
        measures.append(disturbance(*before, *_behaviour(search, children)))
    return measures


def _behaviour(search: GenerationalSearch, code: Code) -> tuple[Singles, Floats]:
    problem, workers = search.context.problem, search.context.workers
    programs = tuple(_core.compile_population(code, problem.outputs, search.scorer.fixed, True))
    return _core.predict(programs, problem.X[:_ROWS], workers), problem.score(programs, workers)


def disturbance(
    parent_outputs: Singles, parent_fitness: Floats, outputs: Singles, fitness: Floats
) -> list[float]:
    """Return each of `MEASURES`. Outputs have the shape (children, rows, classes)."""
    old, new = parent_outputs.astype(float), outputs.astype(float)
    # Bounded by 1 on each row, so that one output that blows up does not decide the mean.
    sizes = np.maximum((np.abs(old) + np.abs(new)).sum(axis=2), np.finfo(float).tiny)
    moved = (np.abs(new - old).sum(axis=2) / sizes).mean(axis=1)
    reclassified = (outputs.argmax(axis=2) != parent_outputs.argmax(axis=2)).mean(axis=1)
    no_worse = fitness <= parent_fitness
    active = (moved > 0) | (fitness != parent_fitness)
    if_active = [
        share[active].mean() if active.any() else np.nan
        for share in (moved, reclassified, no_worse)
    ]
    shares = no_worse.mean(), active.mean(), *if_active, (fitness < parent_fitness).mean()
    return list(map(float, shares))


def _draw(samples: dict[str, Samples], figure: Any) -> None:
    cases = list(product(samples, range(len(MEASURES))))
    titles = [f"{table}: {MEASURES[column]}" for table, column in cases]
    for (table, column), axes in zip(cases, panels(figure, titles), strict=True):
        lines = {}
        for place, operator in enumerate(OPERATORS):
            for name in "LGP", "PLGP":
                by_size = {
                    size: sample[:, place, column]
                    for (kind, size), sample in samples[table].items()
                    if kind == name
                }
                lines[f"{name}, {operator}"] = band(by_size)
        draw_bands(axes, lines, marker="o")
        label_values(axes, "instructions", lines)
        axes.set(ylabel="share", ylim=(0, None))
