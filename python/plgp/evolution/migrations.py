"""Brings the arrays of an older checkpoint up to date.

This repeats what old releases did, and so must not follow later changes to the algorithms.
"""

import math
from typing import Any

import numpy as np

from .._support.arrays import Floats, Indices
from .._support.serial import from_json, to_json
from ..problem import Classification, Problem
from ..program import Factor, Program
from ..program.instructions import LARGEST
from .search import Context, State

VERSION = 2
#: What a checkpoint has for a setting that is a function. Digests stand for its code.
FUNCTION = "a function"

#: Terms (the code of each) and their weights, as version 1 stored them.
_Sum = dict[str, Any]


def migrate_search(stored: State, settings: dict[str, Any], context: Context) -> State:
    """Return a version 1 checkpoint with today's state. It must be of the run in `context`.

    FittedPLGP's becomes "held_programs", a JSON list of the text of every model that it held, in
    the problem's own units, and "held_extrapolates", a flag for each.
    """
    if "search.json" not in stored:  # only FittedPLGP's search has changed
        return stored
    held = _held_programs(from_json(stored["search.json"].tobytes()), settings, context)
    return {key: array for key, array in stored.items() if key != "search.json"} | {
        "search.held_programs": np.frombuffer(to_json(list(held)), np.uint8),
        "search.held_extrapolates": np.array(list(held.values())),
    }


def migrate_identity(stored: State, settings: dict[str, Any], context: Context) -> State:
    """Return a version 1 checkpoint without the digests that depend on Python's bytecode."""
    stored = dict(stored)
    for name, value in settings.items():
        was_a_name = str(stored.get(key := f"settings ({name})")).startswith(("'", "None"))
        if callable(value) and not was_a_name:
            stored[key] = np.array(FUNCTION)
    if callable(context.problem.loss):
        # The digest of the data took in the loss. The best program's fitness tells of both.
        best = Program.parse(stored["ledger.program"].tobytes().decode())
        problem = context.problem
        suits = best.outputs == problem.outputs and max(best.features, default=0) < problem.features
        if suits and np.allclose(problem.fitness(best), stored["ledger.fitness"], 1e-4, 0):
            del stored["data"]
    return stored


def _held_programs(state: Any, settings: dict[str, Any], context: Context) -> dict[str, bool]:
    """Return the text of each model of a FittedPLGP search, and whether it extrapolates."""
    problem, empirical = context.problem, state["empirical"]
    rows = _sampled_rows(settings.get("max_size") or math.inf, context)
    scaling = _feature_scaling(problem.X[np.sort(rows[:4096])].astype(float))
    scaling |= context.initial[0].scaling if context.initial else {}
    entries = filter(None, [*empirical["found"], *empirical["members"], empirical["leader"]])
    sums = [one for entry in entries for one in (entry["model"], *entry["members"])]
    held = {str(_sum(one, scaling, problem, rows)): False for one in [*sums, state["growing"]]}
    for formula in state.get("formulas", {}).get("found", ()):
        held[str(_formula(formula, problem, rows))] = formula["extrapolates"]
    return held


def _sampled_rows(max_size: float, context: Context) -> Indices:
    """Return the rows by which version 1 standardised a problem."""
    problem, weights = context.problem, context.problem.sample_weight
    usable = np.arange(problem.rows) if weights is None else np.flatnonzero(weights > 1e-30)
    rows = np.random.default_rng(context.key(0, "holdout")).permutation(usable)
    if isinstance(problem, Classification):
        rows = rows[np.argsort(problem.y[rows].astype(np.uint16), kind="stable")]
        labels = problem.y[rows]
        counts = np.bincount(labels)
        ranks = np.arange(len(rows)) - (counts.cumsum() - counts)[labels]
        rows = rows[np.argsort(ranks / counts[labels], kind="stable")]
    seconds = math.inf if context.time_limit is None else context.time_limit
    per_row = 1e-8 * (min(problem.features, 128) + 64) * (problem.outputs + 16)
    most = min(
        150 * max_size, seconds / per_row, 120_000, 4e7 / (problem.features + problem.outputs)
    )
    return rows[: int(max(most, 2000, 10 * problem.outputs))]


def _feature_scaling(X: Floats) -> dict[int, tuple[float, float]]:
    calm = np.clip(X, *np.quantile(X, [0.002, 0.998], axis=0, method="nearest"))
    deviations = np.where(calm.std(axis=0) > 0, calm.std(axis=0), X.std(axis=0))
    scales = 1 / np.where(deviations > 1e-37, deviations, 1)
    return dict(enumerate(zip(calm.mean(axis=0).tolist(), scales.tolist(), strict=True)))


def _sum(stored: _Sum, scaling: dict[int, Any], problem: Problem, rows: Indices) -> Program:
    """Return a sum of standardised terms in the problem's own units."""
    summary = np.array(stored["summary"]["array"])  # lowest, highest, mean and deviation
    weights = np.array(stored["weights"]["array"]) / summary[:, 3:]
    weights[0] -= summary[1:, 2] @ weights[1:]
    if isinstance(problem, Classification):  # softmax ignores a shift, so one weight can be 0
        smallest = np.abs(weights).argmin(axis=1) * (weights.shape[1] > 2)
        weights -= weights[np.arange(len(weights)), smallest, None]
    else:
        y = problem.y[rows].astype(float)
        weights *= np.where(y.std(axis=0) > 0, y.std(axis=0), 1)
        weights[0] += y.mean(axis=0)
    return _program(stored, weights, summary[1:, :2].tolist(), scaling)


def _formula(stored: _Sum, problem: Problem, rows: Indices) -> Program:
    clips: list[Any] = [None] * len(stored["terms"])
    if not stored["extrapolates"]:
        values = (Program([Factor(term["array"])])(problem.X[rows]) for term in stored["terms"])
        clips = [(term.min(), term.max()) for term in values]
    return _program(stored, np.array(stored["weights"]["array"])[:, None], clips, {})


def _program(stored: _Sum, weights: Floats, clips: list[Any], scaling: dict[int, Any]) -> Program:
    bias, *rest = np.clip(weights, -LARGEST, LARGEST).tolist()
    parts = zip(stored["terms"], rest, clips, strict=True)
    factors = [Factor(term["array"], *numbers) for term, *numbers in parts]
    factors = factors or [Factor(np.empty((0, 4), np.uint32))]
    return Program(factors, len(bias), bias=bias if any(bias) else None, scaling=scaling).live()
