"""Looks for an exact formula: short tries that each grow a few terms on unscaled rows.

A try draws a transform of the target, some operators and a price for size. Rounds of evolution
and of choosing among the terms follow, as in growth, but on a few dozen rows.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from .breeding import Breeding, Tally
from .fit import Fit
from .polish import Formula, exact_error, polished, variance
from .rows import Rows
from .subsets import Selector
from .terms import Term, TooLargeError, distinct
from .views import EXP, INVERSE, LOG, PLAIN, SQUARE, View, weighted_sum

OPERATORS = ("+", "-", "*", "/", "square", "inv", "sqrt", "exp", "log", "sin", "cos", "tanh")
#: The chance that a try may use these. Fewer operators make a much smaller search.
_FAMILIES = {("sqrt",): 0.5, ("exp",): 0.45, ("log",): 0.25, ("sin", "cos"): 0.45, ("tanh",): 0.1}
_COMMON_VIEWS = (PLAIN, LOG, PLAIN, INVERSE, LOG, SQUARE, PLAIN, LOG)
_VIEWS = (*_COMMON_VIEWS, EXP, *_COMMON_VIEWS)  # tries take them in turn
_LONGEST = 60  # the size of a whole formula
_MOST_PLAIN_TERMS = 12
_DONORS = 60
_INSTRUCTION_NATS = 3


@dataclass
class FormulaSearch:
    """The formulas found so far, and the means to try for more."""

    rows: Rows
    operators: Sequence[str]
    max_size: float
    found: list[Formula] = field(default_factory=list)  # none is both larger and worse
    donors: list[Term] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    tries: int = 0
    exact_since: float = math.inf  # the work done when the best formula became exact
    shortest: float = math.inf  # the description length at the last clear gain
    shortest_since: float = 0.0  # the work done by then

    def description_length(self, formula: Formula) -> float:
        """Return the nats that it takes to describe the formula and then its errors."""
        count = len(self.rows)
        error = max(formula.error, exact_error(self.rows))
        numbers = formula.free_numbers * math.log(count) / 2
        return count * math.log(error) / 2 + _INSTRUCTION_NATS * formula.size + numbers

    @property
    def best(self) -> Formula | None:
        """The formula with the shortest description."""
        return min(self.found, key=self.description_length, default=None)

    def is_exact(self, formula: Formula) -> bool:
        """Return whether rounding explains all of a formula's error."""
        return formula.error <= exact_error(self.rows)

    def is_settled(self) -> bool:
        """Return whether the best formula is exact, and no shorter one is likely to turn up."""
        best = self.best
        if best is None or not (self.is_exact(best) and best.extrapolates):
            return False
        self.exact_since = min(self.exact_since, self.tally.work)
        # A long formula with many free numbers may only imitate a shorter one.
        doubt = 0.04 * max(best.size - 4, 0) + 0.05 * max(best.free_numbers - 1, 0) ** 2
        return self.tally.work >= self.exact_since + doubt

    def has_stalled(self, effort: float) -> bool:
        """Return whether the best formula has stood unbeaten. A long one must do so for longer."""
        best = self.best
        patience = math.inf if best is None else (0.5 + 0.1 * best.size) * effort
        return self.tally.work > self.shortest_since + patience

    def try_once(self, rng: np.random.Generator) -> None:
        """Make one try, and keep its formula if it is of use."""
        views = [view for view in _VIEWS if view.needs <= set(self.operators)]
        view = views[self.tries % len(views)]
        rows = self.rows.subset(rng.permutation(len(self.rows))[:256])
        best, start = self.best, []
        if best and self.is_exact(best) and self.tries % 3 > 0:  # look for a shorter form
            view, start = PLAIN, best.terms
        elif best and view is PLAIN and self.tries > 2 and rng.random() < 0.4:
            any_one = self.found[rng.integers(len(self.found))]
            start = any_one.terms if rng.random() < 0.5 else best.terms
        self.tries += 1
        for fit in self._fits(view, view.rows(rows), start, rng):
            self.donors = distinct(fit.terms + self.donors)[:_DONORS]
            self.offer(view.terms(fit))

    def offer(self, terms: list[Term]) -> None:
        """Fit terms to all the rows, and keep them unless a smaller formula is as good."""
        fit = Fit.of(self.rows, terms, 0).refitted()
        size = sum(len(term) + 1 for term in fit.terms)
        self.tally.work += 1e-3
        if not fit.terms or size > min(self.max_size, _LONGEST):
            return
        rival = next((other for other in reversed(self.found) if other.size <= size), None)
        exact = exact_error(self.rows)
        if rival and 2 * fit.mean_loss > 100 * rival.error + exact:  # too far behind to tune
            return
        fit = fit.tuned(8)
        self.tally.work += 2e-3
        may_have_simpler_numbers = rival and rival.size == size and rival.error <= exact
        if rival and 2 * fit.mean_loss > 0.998 * rival.error and not may_have_simpler_numbers:
            return
        self.tally.work += 5e-3
        self._keep(polished(fit.terms, fit.plain_weights()[:, 0], self.rows))

    def _keep(self, formula: Formula) -> None:
        smallest, *others = sorted(
            [*self.found, formula], key=lambda one: (one.size, self.description_length(one))
        )
        self.found = [smallest]
        for other in others:
            if other.size > self.found[-1].size and other.error < self.found[-1].error:
                self.found.append(other)
        if (length := self.description_length(formula)) < self.shortest - _INSTRUCTION_NATS:
            self.shortest, self.shortest_since = length, self.tally.work

    def _fits(
        self, view: View, rows: Rows, start: list[Term], rng: np.random.Generator
    ) -> list[Fit]:
        """Return the fits worth offering from one try."""
        if not variance(rows) > 0:
            return []
        price = math.exp(rng.uniform(math.log(0.04), math.log(0.4)))
        breeding = self._draw_breeding(view, start, rng)
        plain = self._plain_terms(view, rows)
        selector = Selector(rows, price, min(self.max_size, _LONGEST))
        fit = selector.choose(start or plain, [])
        simple: list[Term] = []  # short terms seen in this try
        stalled = 0
        for number in range(8):
            if stalled == 2 or (selector.is_exact(fit) and number > 0 and not start):
                break
            order = rng.permutation(len(fit.terms))
            dropped = rng.choice([0, 1, 1, 2, len(order)]) if number or start else len(order)
            seeds = [fit.terms[i] for i in order[:dropped]]
            kept = [fit.terms[i] for i in order[dropped:]]
            if len(seeds) > 1 and not kept:  # they may be shorter as one term
                weights = fit.plain_weights()[1:, 0]
                with suppress(TooLargeError):
                    seeds.append(weighted_sum(fit.terms, np.array([0, *weights / weights[0]])))
            if rng.random() < (0.9 if view is LOG else 0.4):
                kept = distinct(kept + plain)
            basis = Fit.of(rows, kept, 0).refitted()
            islands = breeding.run(
                basis, rows.weights, seeds, fit.terms + self.donors, rng, self.tally
            )
            candidates = [term for island in islands for term, _ in island]
            simple = distinct([term for term in candidates if len(term) <= 3] + simple)[:30]
            leaders = [term for island in islands for term, _ in island[-3:]]
            pool = distinct(fit.terms + plain + candidates + simple)
            better = selector.choose(pool, [fit.terms, *([*kept, term] for term in leaders)])
            improved = selector.score(better) < selector.score(fit) - 0.02
            fit, stalled = (better, 0) if improved else (fit, stalled + 1)
            self.tally.work += 8e-3
        # What is left of it at a higher price may be the formula under the noise.
        lean = Selector(rows, 4 * price, self.max_size).choose(fit.terms, [fit.terms])
        return [fit, lean] if len(lean.terms) < len(fit.terms) else [fit]

    def _draw_breeding(self, view: View, start: list[Term], rng: np.random.Generator) -> Breeding:
        unused = {
            name for names, share in _FAMILIES.items() if rng.random() > share for name in names
        }
        operators = [name for name in self.operators if name not in unused] or list(self.operators)
        operators += [name for name in ("+", "-", "*", "*", "/") if name in operators]  # more often
        if view is LOG:
            operators += ["log"] * 2
        longest = int(rng.choice([3, 5, 7, 7, 10, 14]))
        longest = min(max(longest, sum(map(len, start)) + 2), 20)
        # Early tries are brief, since most formulas are easy.
        effort = min(1 + self.tries / 8, 4) * rng.choice([0.5, 1, 2])
        return Breeding(
            operators,
            rows=64,
            islands=2,
            fewest_rows=0,
            candidates=int(300 * longest * effort),
            longest=longest,
            beam=int(rng.choice([6, 12, 24])),
            tuning_rate=float(rng.choice([0.005, 0.05, 0.05])),
            overhead=4.0,
        )

    def _plain_terms(self, view: View, rows: Rows) -> list[Term]:
        features = np.arange(rows.X.shape[1])
        if len(features) > _MOST_PLAIN_TERMS:
            X = rows.X - rows.X.mean(axis=0, dtype=float)
            strength = np.abs(rows.y[0] @ X) / (np.linalg.norm(X, axis=0) + 1e-300)
            features = np.argsort(-strength, kind="stable")[:_MOST_PLAIN_TERMS]
        return [view.plain_term(index) for index in features[: len(rows) // 4].tolist()]
