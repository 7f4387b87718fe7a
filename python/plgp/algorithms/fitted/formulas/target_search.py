"""The search for one target's formula: rounds of independent runs, and the front that they find."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .... import _core
from ...._support.arrays import Floats
from ....program.law import RIVAL_NATS
from . import tries, tuning
from .dimensions import dimensionless_groups
from .expression import OPERATOR_OF, Sum, features_of, is_linear, monomial, product
from .observations import Observations
from .plans import Planner, Situation
from .template import Template


@dataclass(frozen=True)
class Candidate:
    """A formula fitted to the search's rows. Lengths are in nats."""

    formula: Sum
    shape: int  # a hash that ignores the constants
    noise: str
    loss: float
    length: float  # of the formula
    nats: float  # of the formula and its errors
    is_exact: bool  # to the rounding of float64
    is_fine: bool  # to about seven digits
    handicap: float = 0.0  # in nats, for great length or spikes; negative for a plane's head start

    @property
    def score(self) -> float:
        """What the choice among formulas lowers."""
        return self.nats + self.handicap


@dataclass
class Progress:
    """All that the next round depends on."""

    front: list[Candidate] = field(default_factory=list)  # the fewest nats first
    rounds: int = 0
    work: float = 0.0
    gained_at: float = 0.0  # the work done by the last clear gain
    has_pattern: bool | None = None  # in the best formula's errors; None until it is needed
    evaluations: int = 0
    instructions: int = 0


@dataclass(frozen=True)
class Grammar:
    """What formulas may be made of."""

    operators: Sequence[str]
    max_size: int
    max_terms: int
    dimensions: Floats | None = None  # of each feature, and then of the target if it is known
    template: Template | None = None


def runs_after(work: float) -> int:
    """Return how many runs a round has. It never depends on how many can be made at once."""
    runs = int(tuning.ROUND_SHARE * work / tuning.LONGEST_RUN)
    return min(max(runs, tuning.FEWEST_RUNS), tuning.MOST_RUNS)


class TargetSearch:
    """Looks for the formula that gives the shortest description of one target."""

    def __init__(
        self, data: Observations, grammar: Grammar, seeds: Sequence[Sum], workers: _core.Workers
    ) -> None:
        self.data, self.workers, self.progress = data, workers, Progress()
        self.grammar, self.seeds = grammar, seeds
        self.is_curve_fit = bool(grammar.template and not grammar.template.functions)
        if not (grammar.template or data.y.any()):  # no error would be small beside this target
            zero = Candidate(product(times=0), 0, data.noises[0], 0.0, 0.0, 0.0, True, True)
            self.progress = Progress([zero], rounds=1)

    @cached_property
    def planner(self) -> Planner:
        """It is made at the first round, which many tables never get."""
        data, grammar = self.data, self.grammar
        operators, dimensions, template = grammar.operators, grammar.dimensions, grammar.template
        kinds = {kind for kind, operator in OPERATOR_OF.items() if operator in operators}
        between, past = data.surroundings(np.random.default_rng(0))
        points, groups = np.concatenate([between, past]), []
        if dimensions is not None:
            powers = dimensionless_groups(dimensions[: data.X.shape[1]], tuning.MOST_GROUPS)
            groups = list(map(monomial, powers))
        evidence = tries.Evidence(
            [(data.sample(noise), data.offset(noise)) for noise in data.noises],
            tries.Sample(points, *np.ones((2, len(points)))),
            between=len(between),
            kinds=sorted(kinds),
            has_quotients="/" in operators or "inv" in operators,
            has_roots="sqrt" in operators,
            has_real_powers="pow" in operators,
            max_size=grammar.max_size,
            max_terms=grammar.max_terms,
            units=[] if dimensions is None else dimensions.tolist(),
            groups=groups,
            arguments=[sum(1 << at for at in set(one)) for one in template.arguments]
            if template
            else None,
        )
        return Planner(data, evidence, kinds, self.seeds, template, dimensions)

    @property
    def best(self) -> Candidate | None:
        """The formula to choose."""
        return min(self.progress.front, key=lambda one: (not one.is_exact, one.score), default=None)

    @property
    def unexplained(self) -> float:
        """The share of the target's variance, or its logarithm's, that no formula explains."""
        front = self.progress.front
        return front[0].loss / self.data.variation(front[0].noise) if front else 1.0

    @property
    def has_pattern(self) -> bool:
        """Whether the best formula's errors look like misfit rather than noise."""
        best, progress = self.best, self.progress
        if best and progress.has_pattern is None:
            values = _core.formulas.values(best.formula, self.data.X)
            progress.has_pattern = best.is_exact or self.data.has_pattern(values)
        return progress.has_pattern is not False

    def advance(self, rng: np.random.Generator) -> None:
        """Make a round of runs."""
        progress, best = self.progress, self.best
        work = tuning.FIRST_RUN_WORK * tuning.RUN_GROWTH ** min(progress.rounds, 30)
        most = np.clip(tuning.RUN_SHARE * progress.work, tuning.USUAL_RUN, tuning.LONGEST_RUN)
        work = min(work, tuning.CURVE_FIT_RUN if self.is_curve_fit else float(most))
        front = [one.formula for one in progress.front]
        is_noisy = progress.rounds > 1 and not self.has_pattern
        is_rough = progress.rounds > 2 and bool(front) and self.unexplained > tuning.ROUGH_SHARE
        situation = Situation(
            front, best.noise if best else self.data.noises[-1], is_noisy, is_rough
        )
        runs = runs_after(progress.work) if progress.rounds else len(self.data.noises)
        plans = [self.planner.draw(situation, run, work, rng) for run in range(runs)]
        known = [(one.length, one.nats) for one in progress.front]
        key = int(rng.integers(2**63)), 0, 0
        found, spent, *counts = tries.run(self.planner.evidence, plans, known, key, self.workers)
        noises = self.data.noises
        self._keep(
            [Candidate(formula, shape, noises[at], *rest) for formula, shape, at, *rest in found]
        )
        progress.rounds += 1
        progress.work += spent * tuning.SECONDS_PER_UNIT + runs * tuning.PLAN_WORK
        progress.evaluations += counts[0]
        progress.instructions += counts[1]
        if self.best and self.best is not best:
            progress.has_pattern = None
            if best is None or self.best.score < best.score - tuning.CLEAR_GAIN:
                progress.gained_at = progress.work

    def _keep(self, found: list[Candidate]) -> None:
        """Keep the formulas that no shorter one beats, and the rivals of the best."""
        front: list[Candidate] = []
        for one in sorted([*self.progress.front, *found], key=lambda c: (not c.is_exact, c.nats)):
            is_known = any(
                other.shape == one.shape
                or (other.noise == one.noise and math.isclose(other.loss, one.loss, rel_tol=1e-5))
                for other in front
            )
            is_rival = not front or (
                one.nats < front[0].nats + RIVAL_NATS
                and not front[0].is_fine
                and len(front) <= tuning.MOST_RIVALS
            )
            if not is_known and (is_rival or all(one.length < other.length for other in front)):
                front.append(one)
        self.progress.front = [self._handicapped(one, front) for one in front]

    def _handicapped(self, one: Candidate, front: list[Candidate]) -> Candidate:
        least = min(other.loss for other in front if other.noise == one.noise)
        rows = len(self.data)
        usual = min(tuning.USUAL_NATS + tuning.NATS_PER_ROW * rows, tuning.MOST_USUAL_NATS)
        usual += tuning.NATS_PER_FEATURE * len(features_of(one.formula))
        nats = 0 if one.is_exact else tuning.EXCESS_PRICE * max(one.length - usual, 0) ** 2
        if is_linear(one.formula) and one.loss <= tuning.PLANE_MISFIT * least:
            nats -= min(tuning.PLANE_NATS_PER_ROW * rows, tuning.PLANE_NATS)
        nats += self._owed_to_wild_rows(one)
        return one if nats == one.handicap else replace(one, handicap=nats)

    def _owed_to_wild_rows(self, one: Candidate) -> float:
        """Return the nats that a formula gains by spikes on outliers, which no law has."""
        data = self.data
        if one.is_fine or self.grammar.template or tuning.WILD_SHARE * len(data) < 1:
            return 0.0
        tame = data.unexplained_when_tame(_core.formulas.values(one.formula, data.X), one.noise)
        if not tame > tuning.WEAK_SHARE:
            return 0.0
        unexplained = one.loss / data.variation(one.noise)
        return len(data) / 2 * max(math.log(min(tame, 1) / (unexplained + 1e-300)), 0)

    @property
    def is_settled(self) -> bool:
        """Whether the best formula is exact, and no shorter one is likely to turn up."""
        best, idle = self.best, self.progress.work - self.progress.gained_at
        if best is None or not best.is_exact:
            return False
        return idle >= tuning.EXACT_PATIENCE * (best.length - tuning.SHORT_NATS)

    def is_over(self, effort: float) -> bool:
        """Return whether more work is unlikely to pay."""
        best, work = self.best, self.progress.work / effort
        idle = work - self.progress.gained_at / effort
        if best and best.is_exact:
            return self.is_settled
        if self.is_curve_fit:
            constants = len(self.grammar.template.constants) if self.grammar.template else 0
            return (
                idle > tuning.CURVE_FIT_PATIENCE * max(constants, 1) or work > tuning.CURVE_FIT_WORK
            )
        patience = tuning.PATIENCE * (best.length + tuning.PATIENCE_NATS) if best else math.inf
        patience *= tuning.PRECISE_PATIENCE if self.unexplained < tuning.NEGLIGIBLE_SHARE else 1
        if best and self.data.X.shape[1] == 1:
            patience *= max(best.length / tuning.PLAIN_CURVE_NATS, 1)
        if idle > patience and not self.has_pattern:
            return True
        return work > tuning.MOST_WORK * (1 if self.data.X.shape[1] > 1 else tuning.CURVE_SHARE)
