"""Selection of parents and elites. Lower fitness is better."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .._support.arrays import Floats, Indices
from .._support.checks import check_choice, check_integer
from ..evolution.search import Context

#: ``scheme(fitness, count, rng)`` returns the indices of `count` parents.
SelectionFunction = Callable[[Floats, int, np.random.Generator], ArrayLike]
Selection = str | SelectionFunction

SCHEMES = ("tournament", "proportional", "rank")


def check_selection(selection: object, tournament_size: object) -> None:
    """Refuse settings that `select` cannot use."""
    if not callable(selection):
        check_choice("selection", selection, SCHEMES)
    check_integer("tournament_size", tournament_size, 1, 10_000)


def ranking(fitness: Floats) -> Indices:
    """Return indices from best to worst along the last axis. Ties keep their order on any CPU."""
    return np.argsort(fitness, axis=-1, kind="stable")


def select(
    selection: Selection,
    tournament_size: int,
    fitness: Floats,
    count: int,
    context: Context,
    generation: int,
    purpose: str = "selection",
) -> Indices:
    """Choose `count` parents from each population, with replacement.

    `fitness` has the shape (..., individuals), and the result (..., count). If the context has
    several runs, they are the first axis.
    """
    rows = fitness.reshape(-1, fitness.shape[-1])
    per_run = len(rows) // len(context.seeds)
    if callable(selection):
        keys = [
            (*context.key(generation, purpose, row // per_run), row % per_run)
            for row in range(len(rows))
        ]
        chosen = np.stack([_call(selection, *pair, count) for pair in zip(rows, keys, strict=True)])
    else:
        draws = context.uniform(generation, purpose, per_run * 2 * count)
        draws = draws.reshape(len(rows), 2, count)
        if selection == "proportional":
            chosen = _proportional(rows, draws[:, 0])
        else:
            size = tournament_size if selection == "tournament" else None
            chosen = _by_rank(rows, _rank_thresholds(rows.shape[1], size), draws)
    return chosen.reshape(*fitness.shape[:-1], count)


def _call(scheme: SelectionFunction, fitness: Floats, key: tuple[int, ...], count: int) -> Indices:
    chosen = np.asarray(scheme(fitness.copy(), count, np.random.default_rng(key)))
    if chosen.shape != (count,) or chosen.dtype.kind not in "iu":
        raise ValueError(
            f"the selection function must return {count} integer indices, "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    if count and not 0 <= chosen.min() <= chosen.max() < len(fitness):
        raise ValueError(f"the selection function gave an index outside 0 to {len(fitness) - 1}")
    return chosen.astype(np.int64)


@lru_cache(maxsize=32)
def _rank_thresholds(individuals: int, tournament_size: int | None) -> Floats:
    """Return the chance of choosing each rank but the last, or a better one."""
    if tournament_size is None:  # linear ranking: the best weighs n, the worst 1
        totals = np.cumsum(np.arange(individuals, 0, -1.0))
        return totals[:-1] / totals[-1]
    worse = np.arange(individuals - 1, 0, -1) / individuals
    all_worse = np.ones(individuals - 1)
    for _ in range(tournament_size):  # products round alike on every CPU, and powers do not
        all_worse *= worse
    return 1 - all_worse


def _by_rank(fitness: Floats, thresholds: Floats, draws: Floats) -> Indices:
    """Draw a rank, then any of the individuals that tie with it.

    That has the distribution of real tournaments, at a cost that does not grow with their size.
    """
    offsets = np.arange(0, fitness.size, fitness.shape[1])[:, None]
    order = ranking(fitness)
    ordered = fitness.ravel()[order + offsets]
    starts_tie = np.ones(fitness.size + 1, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts_tie[:-1].reshape(fitness.shape)[:, 1:])
    bounds = starts_tie.nonzero()[0]
    after = starts_tie.cumsum()[thresholds.searchsorted(draws[:, 0], "right") + offsets]
    first = bounds[after - 1]
    return order.ravel()[first + (draws[:, 1] * (bounds[after] - first)).astype(np.int64)]


def _proportional(fitness: Floats, draws: Floats) -> Indices:
    # A custom loss may be negative, or infinite for everyone.
    finite = np.clip(fitness, -1e300, 1e300)
    floor = np.minimum(finite.min(axis=1, keepdims=True), 0)
    totals = np.cumsum(1 / (1 + (finite - floor)), axis=1)
    rows = zip(totals, draws, strict=True)
    return np.stack([total[:-1].searchsorted(draw * total[-1], "right") for total, draw in rows])
