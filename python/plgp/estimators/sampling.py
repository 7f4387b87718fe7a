"""Keeps a bounded sample of a fit's rows, from which its models are explained later."""

import numpy as np

from ..evolution.run import Run
from ..evolution.search import HeldOut
from ..model.explaining.sample import Sample
from ..model.explaining.scores import Rows, Scorer
from ..model.front import Front
from ..preparation.columns import Table, read_columns
from ..preparation.targets import Quantities
from ..problem import Problem
from ..program import Program
from .training import Task

#: The most rows that were held out, and as many that were not.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 10_000, 500, 2**21


def sample_of(
    run: Run, front: Front, table: Table, task: Task, problem: Problem, quantile: float | None
) -> Sample:
    """Return the sample. The `table` has the rows of the `task`."""
    columns, target = front.inputs.columns, front.target
    held = [
        (one.program, one.held_out or _validation(one.program, task, problem)) for one in run.front
    ]
    folds, places = np.full((2, len(task.encoded)), -1)
    if first := next((own for _, own in held if own), None):
        folds[first.rows], places[first.rows] = first.folds, np.arange(len(first.rows))
    rng = np.random.default_rng(0)
    most = np.clip(_MOST_CELLS // max(len(columns), len(target.names)), _FEWEST_ROWS, _MOST_ROWS)
    fair = folds[: problem.spread and problem.spread.sampled]
    sides = np.flatnonzero(fair >= 0), np.flatnonzero(fair < 0)
    rows = rng.permutation(np.concatenate([rng.choice(s, min(len(s), most), False) for s in sides]))
    if problem.measured is None:
        matrix = read_columns(table.take(rows, axis=0), columns, range(len(columns)))
    else:
        matrix = problem.measured.matrix[rows]
    y = task.encoded[rows]
    if isinstance(target, Quantities):
        _, _, shift, unit = target.fields()
        y = y * unit + shift
    kept = places[rows][folds[rows] >= 0]
    outputs = [(program, own.outputs[kept]) for program, own in held if own]
    weights = None if task.weights is None else task.weights[rows]
    return Sample(Scorer(columns, target, quantile), Rows(matrix, y, weights), folds[rows], outputs)


def _validation(program: Program, task: Task, problem: Problem) -> HeldOut | None:
    """Return a program's outputs for the rows that the estimator itself held out."""
    if problem.validation is None or task.held_out is None:
        return None
    rows = np.flatnonzero(task.held_out)
    taken = slice(None, None, 1 + len(rows) // _MOST_ROWS)
    return HeldOut(rows[taken], np.zeros_like(rows[taken]), program(problem.validation.X[taken]))
