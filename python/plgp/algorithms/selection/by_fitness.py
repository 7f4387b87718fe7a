"""The schemes that look at fitness alone. Each serves many populations at once."""

from functools import lru_cache

import numpy as np

from ..._support.arrays import Floats, Indices


def ranking(fitness: Floats) -> Indices:
    """Return indices from best to worst along the last axis. Ties keep their order on any CPU."""
    return np.argsort(fitness, axis=-1, kind="stable")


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


def by_rank(fitness: Floats, tournament_size: int | None, draws: Floats) -> Indices:
    """Draw a rank, then any of the individuals that tie with it.

    That has the distribution of real tournaments, at a cost that does not grow with their size.
    With no size, it is linear ranking. `draws` has the shape (populations, 2, parents).
    """
    thresholds = _rank_thresholds(fitness.shape[1], tournament_size)
    offsets = np.arange(0, fitness.size, fitness.shape[1])[:, None]
    order = ranking(fitness)
    ordered = fitness.ravel()[order + offsets]
    starts_tie = np.ones(fitness.size + 1, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts_tie[:-1].reshape(fitness.shape)[:, 1:])
    bounds = starts_tie.nonzero()[0]
    after = starts_tie.cumsum()[thresholds.searchsorted(draws[:, 0], "right") + offsets]
    first = bounds[after - 1]
    return order.ravel()[first + (draws[:, 1] * (bounds[after] - first)).astype(np.int64)]


def proportional(fitness: Floats, draws: Floats) -> Indices:
    """Weigh each individual by ``1 / (1 + fitness)``."""
    # A custom loss may be negative, or infinite for everyone.
    finite = np.clip(fitness, -1e300, 1e300)
    floor = np.minimum(finite.min(axis=1, keepdims=True), 0)
    totals = np.cumsum(1 / (1 + (finite - floor)), axis=1)
    rows = zip(totals, draws, strict=True)
    return np.stack([total[:-1].searchsorted(draw * total[-1], "right") for total, draw in rows])
