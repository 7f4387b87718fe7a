"""Draws the plan of a run: its rows and their weights, its grammar, and where it starts."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices
from . import tries, tuning
from .expression import Sum, call, factors_of, features_of, free, monomial, product
from .observations import Observations
from .template import Template


class Transform(NamedTuple):
    """A function of the target under which a formula may be a plain sum."""

    outer: tuple[str, float, float]  # what undoes it: a kind of factor, its power, and an offset
    forward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    suits: Callable[[float, float], bool]  # given the target's range


def _power(power: float) -> Transform:
    def suits(low: float, high: float) -> bool:
        return (low > 1e-70 or (power == -1 and high < -1e-70)) and max(-low, high) < 1e70

    return Transform(("group", 1 / power, 0), lambda y: y**power, lambda y: y ** (power - 1), suits)


def _within(limit: float) -> Callable[[float, float], bool]:
    return lambda low, high: limit / 4 < max(-low, high) <= limit


def _is_obtuse(low: float, high: float) -> bool:
    return low >= 0 and np.pi / 2 < high <= np.pi


TRANSFORMS = (
    *map(_power, (2.0, -1.0, -2.0, 0.5)),
    Transform(("log", 1, 0), np.exp, np.exp, _within(12)),
    Transform(("asin", 1, 0), np.sin, np.cos, _within(np.pi / 2)),
    Transform(("atan", 1, 0), np.tan, lambda y: np.cos(y) ** -2, _within(np.pi / 2)),
    Transform(("asin", 1, np.pi / 2), lambda y: -np.cos(y), np.sin, _is_obtuse),
)


class Situation(NamedTuple):
    """What the search knows so far."""

    front: Sequence[Sum]  # the fewest nats first
    noise: str
    is_noisy: bool  # the best leaves nothing that looks like a pattern
    is_rough: bool  # it leaves enough for noise to be a good part of it


class Planner:
    """Makes plans for one target."""

    def __init__(
        self,
        data: Observations,
        evidence: "_core.formulas.Evidence",
        kinds: set[str],
        seeds: Sequence[Sum],
        template: Template | None,
        dimensions: Floats | None,
    ) -> None:
        self.dimensions = dimensions
        self.data, self.evidence, self.seeds, self.template = data, evidence, seeds, template
        self.transforms = [one for one in TRANSFORMS if one.outer[0] in kinds and not template]

    def draw(
        self, situation: Situation, run: int, work: float, rng: np.random.Generator
    ) -> "_core.formulas.Plan":
        """Return a plan for that run of a round. The first round tries each noise in turn."""
        data, front = self.data, situation.front
        rows, counted = self._draw_rows(situation, rng)
        noise = self._draw_noise(situation, rng) if front else data.noises[run % len(data.noises)]
        seeds = self._draw_seeds(situation, rng)
        enumerates = not situation.is_noisy
        narrowing = tuning.NARROW_RUNS[situation.is_rough and not situation.is_noisy]
        if self._pools(situation, rng):
            rows, noise = (
                rng.permutation(len(data))[: rng.choice(tuning.POOLED_ROWS)],
                situation.noise,
            )
            read = features_of(front[0]) if rng.random() < narrowing else None
            predictions = _core.formulas.values(front[0], data.X)
            data = data.pooled(predictions, noise, rows, sorted(read or range(data.X.shape[1])))
            rows, counted, enumerates = (
                np.arange(len(rows)),
                len(rows) * rng.choice(tuning.COUNTED_SHARES),
                rng.random() < 0.5,
            )
        outer = None
        low, high = float(data.y.min()), float(data.y.max())
        transforms = [one for one in self.transforms if one.suits(low, high)]
        if front and transforms and rng.random() < tuning.TRANSFORMED_RUNS[situation.is_noisy]:
            transform = transforms[rng.integers(len(transforms))]
            sample, outer = _transformed(data, transform, noise, rows), transform.outer
            if outer[0] == "group":
                seeds = [
                    product(call("group", one, 1 / outer[1])) if len(one) == 1 else one
                    for one in seeds
                ]
        elif data is not self.data:
            sample = data.sample(noise)
        else:
            sample = self._sample(noise, rows, bool(front) and not situation.is_noisy, rng)
        features = set(range(data.X.shape[1]))
        if front and not self.template and rng.random() < narrowing:
            features = features_of(front[0]) or features

        def allows(chance: float) -> bool:
            return not front or rng.random() < chance

        kinds = {kind for family, chance in tuning.FAMILIES if allows(chance) for kind in family}
        is_pure = bool(front) and data.X.shape[1] == 1 and rng.random() < tuning.ONE_FAMILY_RUNS
        if is_pure:
            chances = np.array([chance for _, chance in tuning.FAMILIES]) ** 2
            kinds = set(tuning.FAMILIES[rng.choice(len(chances), p=chances / chances.sum())][0])
        elif front and situation.is_noisy:
            kinds |= {factor[0] for factor in factors_of(front[0])}
        library = np.clip(tuning.LIBRARY_CELLS * work / len(rows), *tuning.LIBRARY_SIZES)
        most_expressions = tuning.MOST_EXPRESSIONS * max(work / tuning.USUAL_RUN, 1)
        return tries.Plan(
            self.evidence,
            sample,
            rows=counted,
            work=work / tuning.SECONDS_PER_UNIT,
            library_size=int(library),
            regrowth_share=rng.choice(tuning.REGROWTH_SHARES) * enumerates,
            expressions=int(min(tuning.EXPRESSION_RATE * work, most_expressions)),
            features=sum(1 << index for index in features),
            seeds=seeds,
            longest=rng.choice(tuning.LONGEST)
            if front and not self.template
            else max(tuning.LONGEST),
            kinds=["group", *kinds],
            has_real_powers=allows(tuning.REAL_POWER_RUNS),
            has_nesting=allows(tuning.NESTING_RUNS) and not is_pure,
            outer=outer,
            starts=self.template.starts(data.X, data.y, rng) if self.template else [],
        )

    def _pools(self, situation: Situation, rng: np.random.Generator) -> bool:
        is_useful = len(self.data) > tuning.SMALL_TABLE and (
            situation.is_noisy or situation.is_rough
        )
        return (
            is_useful
            and not self.template
            and rng.random() < tuning.POOLED_RUNS[situation.is_noisy]
        )

    def _draw_rows(self, situation: Situation, rng: np.random.Generator) -> tuple[Indices, float]:
        """Return some rows, and how many the criterion is to count."""
        total = len(self.data)
        if total <= tuning.COUNTED_ROWS[0] and not self.template:
            return rng.permutation(total), total * rng.uniform(1, 2)
        if situation.is_noisy or (self.template and not self.template.functions):
            count = min(total, int(rng.choice(tuning.NOISY_ROWS)))
            counted = count * (
                1 if total <= tuning.SMALL_TABLE // 3 else rng.choice(tuning.COUNTED_SHARES)
            )
        else:
            takes_all = total <= tuning.SMALL_TABLE and rng.random() < tuning.WHOLE_TABLE_RUNS
            choices = tuning.ROUGH_ROWS if situation.is_rough else tuning.FEW_ROWS
            count = total if takes_all else min(total, int(rng.choice(choices)))
            counted = min(count, np.exp(rng.uniform(*np.log(tuning.COUNTED_ROWS))))
        return rng.permutation(total)[:count], float(counted)

    def _draw_noise(self, situation: Situation, rng: np.random.Generator) -> str:
        """While errors are misfit, any way of weighing them may lead to the formula."""
        is_free = not situation.is_noisy or len(self.data) <= tuning.SMALL_TABLE // 3
        noises = self.data.noises
        return (
            noises[rng.integers(len(noises))]
            if is_free and rng.random() < tuning.OTHER_NOISE_RUNS
            else situation.noise
        )

    def _draw_seeds(self, situation: Situation, rng: np.random.Generator) -> list[Sum]:
        front, template = situation.front, self.template
        if template:
            seeds = [template.formula([self._guess(one, rng) for one in template.arguments])]
        else:
            powers, features = self._power_law[0], self.data.X.shape[1]
            seeds = [product(), [monomial(powers.round())], [monomial(powers, free)]]
            seeds += self._consistent_power_laws
            if not front or rng.random() < tuning.PLANE_RUNS:
                axes = np.eye(features + 1, features)
                seeds.append([(free(1 + i / 7), monomial(row)[1]) for i, row in enumerate(axes)])
        if not front:
            return [*self.seeds, *seeds]
        if rng.random() < tuning.WARM_STARTS[situation.is_noisy]:
            seeds += [
                one
                for at, one in enumerate(front)
                if rng.random() < 0.5 or (at == 0 and situation.is_noisy)
            ]
        return seeds

    def _guess(self, arguments: list[int], rng: np.random.Generator) -> Sum:
        """Return a constant, or a plane in an unknown function's arguments."""
        axes = np.eye(self.data.X.shape[1])[arguments if rng.random() < 0.5 else []]
        slopes = [
            (free(rng.normal() / (np.abs(self.data.X @ axis).max() or 1)), monomial(axis)[1])
            for axis in axes
        ]
        return [*slopes, (free(rng.uniform(1, 2)), [])]

    @cached_property
    def _power_law(self) -> tuple[Floats, Floats]:
        """The powers and the values of the monomial that best fits the sizes of the target."""
        X, y = self.data.X, self.data.y
        is_usable = (X != 0).all(axis=0)
        logs = np.c_[np.log(np.abs(X[:, is_usable])), np.ones(len(y))]
        rows = np.flatnonzero(y)[: tuning.SCREENING_ROWS]
        solution = np.linalg.lstsq(logs[rows], np.log(np.abs(y[rows])))[0]
        powers = np.zeros(X.shape[1])
        powers[is_usable] = solution[:-1].clip(-tuning.LARGEST_POWER, tuning.LARGEST_POWER)
        return powers, np.exp(logs @ solution)

    @cached_property
    def _consistent_power_laws(self) -> list[Sum]:
        """Monomials with the target's dimension. A power moves little if the data fix it."""
        X, dimensions = self.data.X, self.dimensions
        if dimensions is None or len(dimensions) == X.shape[1]:
            return []
        powers, spreads = self._power_law[0], np.log(np.abs(X) + 1e-300).std(axis=0) + 1e-9
        deficit = dimensions[-1] - powers @ dimensions[:-1]
        powers = powers + np.linalg.lstsq(dimensions[:-1].T / spreads, deficit)[0] / spreads
        plainest = np.linalg.lstsq(dimensions[:-1].T, dimensions[-1])[0]
        return [
            [monomial(np.round(one * steps) / steps)]
            for one in (powers, plainest)
            for steps in (1, 2)
        ]

    def _sample(
        self, noise: str, rows: Indices, may_vary: bool, rng: np.random.Generator
    ) -> "_core.formulas.Sample":
        """Relative errors are those of the logarithm, or else shares of the target's usual size."""
        data, y = self.data, self.data.y[rows]
        is_signed = bool(y.min() < 0 < y.max())
        if noise == "relative" and self.template:  # a logarithm would hide a constant's wrong sign
            return tries.Sample(data.X[rows], y, data.weights(noise)[rows] / np.abs(y))
        if noise == "relative" and may_vary and rng.random() < tuning.ENVELOPE_RUNS[is_signed]:
            size = np.abs(y) + self._power_law[1][rows] * rng.choice(tuning.ENVELOPE_SHARES)
            return tries.Sample(data.X[rows], y, data.weights(noise)[rows] / size)
        return data.sample(noise, rows)


def _transformed(
    data: Observations, transform: Transform, noise: str, rows: Indices
) -> "_core.formulas.Sample":
    y = data.y[rows]
    stretch = np.abs(transform.slope(y) * (y if noise == "relative" else 1))
    if transform.outer[0] != "group":  # it has flat spots, where no row should count for all
        stretch = np.maximum(stretch, np.quantile(stretch, 0.1) + 1e-300)
    weights, y = data.weights(noise)[rows] / stretch, transform.forward(y)
    return tries.Sample(data.X[rows], y, weights / np.abs(weights * y).max())
