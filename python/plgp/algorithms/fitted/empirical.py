"""Runs rounds of growth while they pay on validation rows, and keeps the best of each size.

Growth on a small table stalls early, and where it ends is partly luck. So while work remains, it
starts again, and the mean of the models that it reached competes with them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from . import growth
from .formulas.breeding import Tally
from .formulas.fit import Fit, Sum, mean_of
from .holdout import Holdout
from .imitation import imitation, imitations
from .formulas.rows import Rows
from .formulas.terms import Term

_MEMBERS = 4


@dataclass(frozen=True, eq=False)
class Entry:
    """An empirical model, and how it did."""

    model: Sum
    size: int
    loss: float  # the smooth loss on the validation rows, by which models are compared
    fitness: float
    validation: float
    members: list[Sum] = field(default_factory=list)  # if it is their mean, or imitates that


@dataclass
class EmpiricalSearch:
    """The models grown so far, and the one that is growing."""

    holdout: Holdout
    operators: Sequence[str]
    max_size: float
    effort: float
    most_work: float
    found: list[Entry] = field(default_factory=list)  # none is both larger and worse
    members: list[Entry] = field(default_factory=list)  # the best of each growth so far
    leader: Entry | None = None  # the best of this growth
    tally: Tally = field(default_factory=Tally)
    rounds: int = 0  # of this growth
    leader_round: int = 0
    is_over: bool = False

    def __post_init__(self) -> None:
        self.fit = growth.constant_fit(self.holdout.fitting)
        self._keep(self._judge(self.fit))

    @property
    def best(self) -> Entry:
        """The model whose loss best repays its size."""
        return min(self.found, key=self._cost)

    def _cost(self, entry: Entry) -> float:
        # Once nearly every row is classified right, more confidence is not worth more terms.
        negligible = 0.2 if self.holdout.classifies else 1e-12
        price = (0.02 if self.holdout.classifies else 0.03) if self.max_size == math.inf else 1e-4
        return math.log(entry.loss + negligible) + price * math.log(entry.size + 30)

    def begin(self, terms: Sequence[Term] = ()) -> None:
        """Start a growth from the given terms, or else from a linear model."""
        self.fit = growth.first_fit(growth.constant_fit(self.holdout.fitting), terms, self.max_size)
        self.rounds = self.leader_round = 0
        self.leader = self._judge(self.fit)
        self._keep(self.leader)

    def resume_from(self, model: Sum) -> None:
        """Let an earlier model be the one that grows."""
        fit = Fit.of(self.holdout.fitting, model.terms, model.ridge)
        same = len(fit.terms) == len(model.terms)  # another time limit may have changed the rows
        self.fit = replace(fit, weights=model.weights) if same else fit.refitted()

    def advance(self, rng: np.random.Generator) -> None:
        """Make one round, or end this growth if it has stalled."""
        assert self.leader is not None
        capped = growth.is_full(self.fit, self.max_size)
        patience = max(8, self.rounds // 3) * (3 if capped else 1) * self.effort
        if self.rounds - self.leader_round > patience or self.tally.work > self.most_work:
            self._end_growth(self.leader)
            return
        self.rounds += 1
        fit = growth.grown(self.fit, self.operators, self.max_size, rng, self.tally)
        held_out = fit.on(self.holdout.validation)
        # On a large model of many rows, the time is better spent on more terms.
        affordable = not self.holdout.classifies and len(fit.rows) * len(fit.terms) < 250_000
        if capped or (affordable and self.rounds % 2 == 0):
            tuned = growth.tuned(fit, rng, self.tally)
            if (tuned_out := tuned.on(self.holdout.validation)).mean_loss < held_out.mean_loss:
                fit, held_out = tuned, tuned_out
        entry = self._judge(fit, held_out)
        self.fit = growth.with_better_ridge(fit, held_out)
        if self._cost(entry) < self._cost(self.leader):
            self.leader, self.leader_round = entry, self.rounds
        # The luckiest of several growths would beat their mean on these rows, and on no others.
        if not self.members or self.max_size < math.inf:
            self._keep(entry)

    def _end_growth(self, leader: Entry) -> None:
        self.members = sorted([*self.members, leader], key=self._cost)
        if len(self.members) == 1:
            self.resume_from(leader.model)
            while len(self.fit.terms) > 1:
                self.fit = growth.shrunk(self.fit, 0.7 * growth.size_of(self.fit))
                self._keep(self._judge(self.fit))
        count = len(self.members)
        enough = count >= _MEMBERS * self.effort or self.best.loss < 0.1 * self.holdout.classifies
        no_room = self.tally.work * (count + 1) / count > 0.85 * self.most_work
        self.is_over = self.most_work < math.inf and (enough or no_room)
        if count > 1 and (self.is_over or self.most_work == math.inf):
            self._keep_mean([entry.model for entry in self.members[:_MEMBERS]])
        if not self.is_over:
            self.begin()

    def _keep_mean(self, members: list[Sum]) -> None:
        rows, mean = self.holdout.fitting, mean_of(members)
        for model in [mean, *(() if self.holdout.classifies else imitations(mean, rows))]:
            self._keep(replace(self._judge(model.on(rows)), members=members))

    def refitted(self, entry: Entry, rows: Rows) -> Sum:
        """Return a model fitted to more rows, and no larger."""
        model = mean_of([one.refitted_on(rows) for one in entry.members or [entry.model]]).on(rows)
        if growth.size_of(model) > entry.size:
            return imitation(model, entry.model.terms, rows)
        return model

    def _judge(self, fit: Fit, held_out: Fit | None = None) -> Entry:
        held_out = held_out or fit.on(self.holdout.validation)
        scores = self.holdout.fitness(fit), self.holdout.fitness(held_out)
        return Entry(fit.detached(), growth.size_of(fit), held_out.mean_loss, *scores)

    def _keep(self, entry: Entry) -> None:
        """Keep a model, unless one that is no larger validates as well."""
        size, loss = entry.size, entry.loss
        if size > self.max_size or any(e.size <= size and not loss < e.loss for e in self.found):
            return
        others = [other for other in self.found if other.size < size or other.loss < loss]
        self.found = sorted([*others, entry], key=lambda one: one.size)
