"""Lexicase selection, which favours programs that are best on some of the rows."""

import numpy as np

from ... import _core
from ..._support.arrays import Floats, Indices, Singles


def lexicase(
    fitness: Floats,
    count: int,
    rng: np.random.Generator,
    *,
    errors: Singles,
    weights: Floats,
    workers: _core.Workers,
    epsilon: bool = False,
) -> Indices:
    """For each parent, go through the rows in random order, and keep the programs best on each.

    With `epsilon`, those within the row's median absolute deviation of the best are kept too.
    """
    key = int(rng.integers(2**63)), 0, 0
    return _core.variation.lexicase(errors, weights, epsilon, count, key, workers)
