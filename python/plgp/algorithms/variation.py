"""Makes children from their parents: in the core, or by a function that is written in Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._support.arrays import Code, Indices

if TYPE_CHECKING:
    from ..evolution.search import Context
    from .linear import LinearAlgorithm


class Breeder:
    """Applies an algorithm's variation to populations on one problem."""

    def __init__(self, settings: LinearAlgorithm, context: Context) -> None:
        self.settings, self.context = settings, context
        self.alphabet, self.rates = settings.alphabet(context.problem), settings.variation_rates()

    def __call__(self, code: Code, parents: Indices, donors: Indices, generation: int) -> Code:
        """Return a child of each parent. Parents past the last donor are copied unchanged."""
        key, workers = self.context.key(generation, "variation"), self.context.workers
        vary = self.settings.variation
        if vary is None:
            return _core.variation.breed(
                code, parents, donors, self.alphabet, self.rates, key, workers
            )
        varied, kept = np.split(parents, [len(donors)])
        fresh = self.settings.random_population(
            self.context, len(donors), code.shape[1], generation
        )
        children = np.asarray(vary(code[varied], code[donors], fresh, np.random.default_rng(key)))
        self._check(children, fresh.shape, code)
        return np.concatenate([children, code[kept]])

    def _check(self, children: Code, shape: tuple[int, ...], parents: Code) -> None:
        problem = self.context.problem
        if children.shape != shape or children.dtype != np.uint32:
            raise ValueError(
                f"the variation function must return uint32 of shape {shape}, "
                f"not {children.dtype} of shape {children.shape}"
            )
        try:
            registers, features = _core.variation.extent(children)
        except ValueError as error:
            raise ValueError(f"in the variation function's result: {error}") from None
        if features > problem.features:
            raise ValueError(
                f"the variation function used x{features - 1}, "
                f"but the problem has {problem.features} features"
            )
        limit = self.settings.register_count(problem)
        # The blank instructions of coevolution write past the limit, and children inherit them.
        if registers > limit and registers > _core.variation.extent(parents)[0]:
            raise ValueError(
                f"the variation function used r{registers - 1}, but registers is {limit}"
            )
