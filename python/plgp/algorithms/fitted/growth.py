"""Grows an empirical model, a few terms at a time, on standardised rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..._support.arrays import Floats
from .formulas.breeding import Breeding, Tally
from .formulas.fit import Fit
from .formulas.rows import Rows
from .formulas.stepwise import Stepwise
from .formulas.terms import Constants, Term, apply, distinct, feature

OPERATORS = ("+", "-", "*", "min", "max", "abs", "tanh", "aq", "square", "sin")
_MOST_LINEAR_TERMS = 128
_MOST_TUNED = 160  # constants in one step
_OVERHEAD = (
    15.0  # what a term costs besides its size, since each takes a share of every later round
)
_WIDE = 64  # features, past which chance alone seldom brings the right two together


def term_sizes(fit: Fit) -> Floats:
    """Return what each term adds to a program's size. One class needs no weight."""
    weights = fit.rows.outputs - (fit.rows.loss == "softmax")
    return np.array([len(term) + weights for term in fit.terms], float)


def constant_fit(rows: Rows) -> Fit:
    """Return the best constant, with the ridge that growth starts from."""
    ridge = 1.0 if rows.loss == "softmax" else 1e-3 * math.sqrt(len(rows))
    return Fit.of(rows, [], ridge).refitted()


def first_fit(fit: Fit, initial: Sequence[Term], max_size: float) -> Fit:
    """Extend a constant with the given terms, or else with the features that correlate most."""
    rows = fit.rows
    if not initial:
        strength = np.abs(fit.slope.gradient @ rows.X).sum(axis=0)
        count = min(_MOST_LINEAR_TERMS, max(len(rows) // 4, 1))
        initial = [feature(j) for j in np.sort(np.argsort(-strength, kind="stable")[:count])]
    fit = fit.extended(initial)
    for _ in range(1 if rows.loss == "squared" else 3):
        fit = fit.refitted(steps=12)
    return shrunk(fit, max_size)


def shrunk(fit: Fit, max_size: float) -> Fit:
    """Return the fit without the terms that pay least, so that it is within a size."""
    return _reselect(fit, len(fit.columns), 0, max_size) if size_of(fit) > max_size else fit


def size_of(fit: Fit) -> int:
    """Return the size of the fit's program."""
    return int(term_sizes(fit).sum())


def is_full(fit: Fit, max_size: float) -> bool:
    """Return whether another term might not fit."""
    return size_of(fit) + 10 + fit.rows.outputs > max_size


def grown(
    fit: Fit,
    operators: Sequence[str],
    max_size: float,
    rng: np.random.Generator,
    tally: Tally,
) -> Fit:
    """Return the fit after one round: evolve terms, add the best, prune and tune."""
    rows, count = fit.rows, len(fit.terms)
    classes = rows.loss == "softmax"
    full = is_full(fit, max_size)
    seeds = [fit.terms[i] for i in rng.permutation(count)[:2]] if rng.random() < 0.3 or full else []
    basis = fit
    if full and count > 2:  # look for better terms in place of the seeds
        kept = np.array([True, *(not any(term is seed for seed in seeds) for term in fit.terms)])
        basis = fit.subset(kept, fit.weights[kept]).refitted(steps=4)
    if rows.X.shape[1] > _WIDE and "*" in operators and rng.random() < 0.3:
        seeds += _likely_products(basis)
    additions = min(max(count // 6, 2), 12)
    breeding = Breeding(
        operators,
        rows=min(1024 if classes else 6000, math.ceil(0.7 * len(rows))),
        islands=additions + additions % 2,
        fewest_rows=8.0,
        candidates=200 if classes or len(rows) > 4000 else 500,
        longest=6 if classes else 8,
        beam=3,
        tuning_rate=0.005,
        overhead=_OVERHEAD + rows.outputs,
    )
    sizes = np.sqrt(np.einsum("kn,kn->n", basis.slope.gradient, basis.slope.gradient), dtype=float)
    chances = sizes / (sizes.sum() + 1e-300) + basis.slope.curvature / basis.slope.curvature.sum()
    found = breeding.run(basis, chances, seeds, fit.terms, rng, tally)

    def merit(candidate: tuple[Term, float]) -> float:
        return (candidate[1] - 1) / (len(candidate[0]) + breeding.overhead)

    best = [term for island in found for term, _ in sorted(island, key=merit)[:3]]
    wide = fit.extended(distinct(fit.terms + best)[len(distinct(fit.terms)) :])
    fit = _reselect(wide, count + 1, additions, max_size)
    cells = len(rows) * len(wide.columns)
    per_cell = 6e-9 + len(wide.columns) * 3e-11 + (rows.loss != "squared") * rows.outputs * 1.5e-9
    tally.work += _round_overhead(rows) + cells * per_cell
    return fit


def _round_overhead(rows: Rows) -> float:
    return 5e-3 if rows.loss == "squared" else 1e-2


def _likely_products(fit: Fit) -> list[Term]:
    """Return the products of those features that go with large errors, as interacting ones do."""
    X, errors = np.abs(fit.rows.X[:4096]), np.abs(fit.slope.gradient[:, :4096]).sum(axis=0)
    strength = np.abs((errors - errors.mean()) @ X) / (X.std(axis=0) + 1e-30)
    suspects = map(feature, np.argsort(-strength, kind="stable")[:8].tolist())
    return [apply("*", *pair) for pair in combinations(suspects, 2)]


def tuned(fit: Fit, rng: np.random.Generator, tally: Tally) -> Fit:
    """Return the fit after one step on some of its constants."""
    free = np.sort(rng.permutation(len(Constants(fit.terms).values))[:_MOST_TUNED])
    width = len(fit.columns) + len(free)
    tally.work += _round_overhead(fit.rows) + len(fit.rows) * width * (1.2e-8 + width * 5e-11)
    return fit.tuned(1, free)


def _reselect(fit: Fit, old: int, additions: int, max_size: float) -> Fit:
    """Add the best columns after the first `old`, then drop those that do not pay or fit."""
    hessian = fit.hessian()
    keeping_scores = hessian @ fit.weights
    stepwise = Stepwise(hessian, keeping_scores + fit.descent(), old)
    sizes = np.array([0, *term_sizes(fit)])
    costs = sizes + (_OVERHEAD if max_size == math.inf else 0)
    costs[0] = 1
    worth = 0.0  # the least gain, for its cost, of a term that was added
    for _ in range(additions):
        values = np.where(stepwise.chosen | (sizes > max_size), 0, stepwise.changes() / costs)
        if values.max() <= 0:
            break
        worth = values.max()
        stepwise.toggle(int(values.argmax()))
    while stepwise.chosen[1:].any():
        values = np.where(stepwise.chosen, -stepwise.changes() / costs, np.inf)[1:]
        if values.min() >= 0.1 * worth and sizes[stepwise.chosen].sum() <= max_size:
            break
        stepwise.toggle(int(values.argmin()) + 1)
    chosen = stepwise.chosen
    hessian = hessian[np.ix_(chosen, chosen)]
    start = np.linalg.solve(hessian, keeping_scores[chosen]).astype(float)
    return fit.subset(chosen, start).refitted(hessian, 8)


def with_better_ridge(fit: Fit, held_out: Fit) -> Fit:
    """Return the fit with its ridge moved the way that lowers the loss on other rows."""
    shrinking = -fit.weights.copy()
    shrinking[0] = 0
    gradient = held_out.rows.products(held_out.columns, held_out.slope.gradient)
    assert fit.used_hessian is not None
    helps = np.vdot(gradient, np.linalg.solve(fit.used_hessian, shrinking)) < 0
    ridge = fit.ridge * 1.4 if helps else fit.ridge / 1.4
    return replace(fit, ridge=float(np.clip(ridge, 1e-6 * len(fit.rows), len(fit.rows))))
