"""Chooses the few terms of a formula from a pool."""

import math
from collections.abc import Sequence

import numpy as np

from ...._support.arrays import Floats, Mask
from .fit import Fit
from .polish import exact_error
from .rows import Rows
from .stepwise import Stepwise
from .terms import Constants, Term


def _costs(terms: Sequence[Term]) -> Floats:
    """Return what it takes to write each term down, with its weight."""
    constants = np.bincount(Constants(terms).owners, minlength=len(terms))
    return np.array([len(term) for term in terms], float) + constants + 2


class Selector:
    """Chooses the terms that give the lowest log error plus a price for their cost."""

    def __init__(self, rows: Rows, price: float, max_size: float) -> None:
        self.rows, self.price, self.max_size = rows, price, max_size
        self.floor = exact_error(rows)

    def is_exact(self, fit: Fit) -> bool:
        """Return whether rounding explains all of a fit's error."""
        return 2 * fit.mean_loss <= self.floor

    def score(self, fit: Fit) -> float:
        """Return what `choose` lowers."""
        return math.log(max(2 * fit.mean_loss, self.floor)) + self.price * _costs(fit.terms).sum()

    def choose(self, pool: list[Term], starts: list[list[Term]]) -> Fit:
        """Return the best subset that is reached by adding and then dropping from each start."""
        wide = Fit.of(self.rows, pool, 0)
        hessian, moments = wide.hessian(), wide.descent()
        empty = Stepwise(hessian, moments, 1)
        total = 2 * wide.slope.loss
        position = {term.tobytes(): index for index, term in enumerate(wide.terms, 1)}
        costs = np.array([1e-9, *_costs(wide.terms)])
        best, chosen = math.inf, empty.chosen
        # Too many terms, pruned back, find sums that no single addition leads to.
        plans = [([], 12), *((start, 2 if index else 10) for index, start in enumerate(starts))]
        for start, additions in plans:
            stepwise = empty.copy()
            for term in start:
                index = position.get(term.tobytes(), 0)
                if not stepwise.chosen[index] and stepwise.changes()[index] > 0:
                    stepwise.toggle(index)
            for _ in range(min(additions, len(self.rows) // 4)):
                values = stepwise.changes() / costs**2
                if values.max() <= 0:
                    break
                stepwise.toggle(int(values.argmax()))
            score, subset = self._best_on_the_way_down(stepwise, total, costs)
            if score < best:
                best, chosen = score, subset
        fit = wide.subset(chosen, wide.weights[chosen]).refitted(hessian[np.ix_(chosen, chosen)])
        return fit.tuned(6, enough=0.05)

    def _best_on_the_way_down(
        self, stepwise: Stepwise, total: float, costs: Floats
    ) -> tuple[float, Mask]:
        floor = self.floor * self.rows.total_weight
        best = math.inf, stepwise.chosen
        while True:
            error, cost = max(total - stepwise.gain, 0) + floor, costs @ stepwise.chosen
            score = math.log(error) + self.price * float(cost)
            if score < best[0] and cost <= 1.5 * self.max_size + 1:
                best = score, stepwise.chosen.copy()
            if cost < 1 or math.log(error) > best[0]:
                return best
            rises = np.log(error + np.abs(stepwise.changes())) - self.price * costs
            stepwise.toggle(int(np.where(stepwise.chosen, rises, np.inf)[1:].argmin()) + 1)
