"""Turns what a run found into a front of models, each with its scores."""

import math
from dataclasses import replace

import numpy as np

from ..evolution.run import Run
from ..evolution.search import Quality, Solution, r_squared
from ..model import Model
from ..model.front import Candidate, Front
from ..preparation.inputs import Inputs
from ..preparation.targets import Classes, Target
from ..problem import Problem
from ..program import Program


def best_of(run: Run) -> Solution:
    """Return the member of a run's front that it chose."""
    same_size = (one for one in run.front if one.program.size == run.best.size)
    return next(one for one in same_size if one.program is run.best or one.program == run.best)


def model_of(solution: Solution, inputs: Inputs, target: Target) -> Model:
    """Return a solution as a model of the user's table."""
    inputs = replace(inputs, features=inputs.features + solution.features)
    return Model(
        solution.program,
        inputs,
        target,
        solution.extrapolates,
        trends=solution.trends,
        laws=solution.laws,
    )


def front_of(run: Run, inputs: Inputs, target: Target, problem: Problem) -> Front:
    """Return a run's front, with its best chosen."""
    candidates = []
    for solution in run.front:
        quality = solution.quality or _quality(solution.program, target, problem)
        training, validation, loss = (float(one) if math.isfinite(one) else None for one in quality)
        extrapolates = bool(solution.extrapolates)
        candidates.append(
            Candidate(
                solution.program,
                training,
                validation,
                extrapolates,
                loss,
                solution.trends,
                solution.laws,
                solution.is_approximation,
            )
        )
    features = max((solution.features for solution in run.front), key=len)
    best = best_of(run)
    chosen = next(at for at, solution in enumerate(run.front) if solution is best)
    inputs = replace(inputs, features=inputs.features + features)
    return Front(inputs, target, tuple(candidates), chosen)


def _quality(program: Program, target: Target, problem: Problem) -> Quality:
    training, _ = _scores(program, target, problem)
    if problem.validation is None:
        return Quality(training, math.nan, math.nan)
    return Quality(training, *_scores(program, target, problem.validation))


@np.errstate(all="ignore")
def _scores(program: Program, target: Target, rows: Problem) -> tuple[float, float]:
    """Return the accuracy and the log loss, or R² and the problem's own loss."""
    fitness, weights = float(rows.fitness(program)[0]), rows.sample_weight
    outputs = program(rows.X).astype(float)
    if isinstance(target, Classes):
        chances = target.probabilities(outputs)[np.arange(rows.rows), rows.y]
        return 1 - fitness, -np.average(np.log(chances.clip(1e-300)), weights=weights)
    y, units = rows.y.astype(float), target.fields()[3]
    errors = np.average((outputs - y) ** 2, axis=0, weights=weights)
    variances = np.average(
        (y - np.average(y, axis=0, weights=weights)) ** 2, axis=0, weights=weights
    )
    loss = np.mean(errors * units**2) if rows.loss == "squared" else fitness
    return r_squared(errors, variances), loss
