"""The rows that a formula must explain, and the models of their noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices
from . import tries, tuning

_DISTANCES_AT_ONCE = 2**17


@dataclass(frozen=True)
class Observations:
    """One target's rows, in float64 and in the user's units.

    `precision` is each row's root weight, or one over its error bar. `noises` are those to choose
    from: "constant", "relative", or only "given" for error bars.
    """

    X: Floats
    y: Floats
    precision: Floats
    noises: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.y)

    def sample(self, noise: str, rows: Indices | slice = slice(None)) -> "_core.formulas.Sample":
        """Return rows for the core. Relative errors are those of the logarithm."""
        return tries.Sample(
            self.X[rows], self.y[rows], self.weights(noise)[rows], noise == "relative"
        )

    def weights(self, noise: str) -> Floats:
        """Return what multiplies each residual. It keeps their squares in the range of float64."""
        return self.precision / self.precision.max() / (1 if noise == "relative" else self._size)

    def offset(self, noise: str) -> float:
        """Return the nats that make the likelihood of one noise comparable with another's."""
        if noise == "relative":
            return float(np.log(np.abs(self.y)).sum()) + tuning.RELATIVE_NOISE_NATS
        return len(self) * float(np.log(self._size))

    @cached_property
    def _size(self) -> float:
        return float(np.abs(self.y).max()) or 1.0

    def variation(self, noise: str) -> float:
        """Return the loss of the best constant."""
        y, weights = np.log(np.abs(self.y)) if noise == "relative" else self.y, self.weights(noise)
        mean = np.average(y, weights=(weights / weights.max()) ** 2)
        return float(np.sum(((y - mean) * weights) ** 2)) or 1e-300

    def unexplained_when_tame(self, predictions: Floats, noise: str) -> float:
        """Return the share of the variation that predictions leave, without the wildest rows."""
        y, weights = self.y, self.weights(noise)
        if noise == "relative":
            y, predictions = np.log(np.abs(y)), np.log(np.abs(predictions))
        if noise not in self._tame_rows:
            order = np.argsort(np.abs(y - np.median(y)) * weights, kind="stable")
            self._tame_rows[noise] = order[: len(y) - int(tuning.WILD_SHARE * len(y))]
        tame = self._tame_rows[noise]
        y, errors, weights = y[tame], (y - predictions)[tame], weights[tame] / weights.max()
        deviations = y - np.average(y, weights=weights**2 + 1e-300)
        return float(
            np.sum((errors * weights) ** 2) / (np.sum((deviations * weights) ** 2) + 1e-300)
        )

    @cached_property
    def _tame_rows(self) -> dict[str, Indices]:
        """By noise. Each formula of the front asks for them in every round."""
        return {}

    @cached_property
    def middle(self) -> int:
        """A row that is near the mean of every feature."""
        distances = np.abs(self.X - self.X.mean(axis=0)) / (np.ptp(self.X, axis=0) + 1e-300)
        return int(distances.max(axis=1).argmin())

    def pooled(
        self, predictions: Floats, noise: str, rows: Indices, features: list[int]
    ) -> "Observations":
        """Return a few rows that stand for all, with less noise.

        Each gets a model's prediction, plus the mean error of the rows that it is nearest to.
        """
        ranks, weights = self._ranks[:, features], (self.precision / self.precision.max()) ** 2
        owners = _nearest(ranks, ranks[rows])
        owners[rows] = np.arange(len(rows))
        errors = (
            np.log(np.abs(self.y / predictions)) if noise == "relative" else self.y - predictions
        )
        masses = np.bincount(owners, weights)
        means = np.bincount(owners, weights * errors) / masses
        y = predictions[rows] * np.exp(means) if noise == "relative" else predictions[rows] + means
        return Observations(self.X[rows], y, np.sqrt(masses), (noise,))

    @cached_property
    def _ranks(self) -> Indices:
        return self.X.argsort(axis=0, kind="stable").argsort(axis=0)

    def has_pattern(self, predictions: Floats) -> bool:
        """Return whether neighbouring rows err on the same side, as they would not by noise."""
        signs, (rows, nearest) = np.sign(self.y - predictions), self._neighbours
        return bool(signs[rows] @ signs[nearest] > tuning.PATTERN_SIGMAS * np.sqrt(len(rows)))

    @cached_property
    def _neighbours(self) -> tuple[Indices, Indices]:
        """Some rows, and for each the nearest other row, by the ranks of the features."""
        ranks = self._ranks
        rows = np.arange(len(self))[:: -(-len(self) // tuning.NEIGHBOUR_PAIRS)]
        return rows, _nearest(ranks[rows], ranks, own=rows)

    def surroundings(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return points between the rows, and points a little past them."""
        X, count = self.X, tuning.SURROUNDING_POINTS
        low, high = X.min(axis=0), X.max(axis=0)
        margin = tuning.NEAR_SHARE * (high - low)
        # A quantity that keeps one sign is not taken to zero, where many laws have a pole.
        lowest = np.where(low >= 0, np.maximum(low - margin, tuning.NEAR_RATIO * low), low - margin)
        highest = np.where(
            high <= 0, np.minimum(high + margin, tuning.NEAR_RATIO * high), high + margin
        )
        if X.shape[1] == 1:
            knots = np.sort(X[:, 0])
            dense = np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots)
            ends = np.linspace([low[0], high[0]], [lowest[0], highest[0]], 8).ravel()
            return np.r_[dense, np.linspace(low[0], high[0], count)][:, None], ends[:, None]
        starts, others = X[rng.integers(len(X), size=(2, count))]
        columns = np.arange(count) % X.shape[1]
        is_low = np.arange(count) // X.shape[1] % 2 == 0
        # Each leads from some row through one near an end, so that related columns stay related.
        X = X[: tuning.SCREENING_ROWS]
        order = X.argsort(axis=0, kind="stable")
        depth = rng.integers(max(len(X) // 30, 1), size=count)
        ends = X[order[np.where(is_low, depth, -1 - depth), columns]]
        past = (ends + 2 * tuning.NEAR_SHARE * (ends - others)).clip(lowest, highest)
        is_signed = (low < 0) & (high > 0)
        others = np.where(is_signed & (starts * others < 0), starts, others)
        return starts + tuning.NEAR_SHARE * (others - starts), past


def _nearest(points: Indices, others: Indices, own: Indices | None = None) -> Indices:
    """Return the nearest of the others to each point, leaving out any that is its `own`.

    One side is always a few hundred rows at most, so a tree would save nothing.
    """
    planes = np.vstack([-2.0 * others.T, np.square(others, dtype=float).sum(axis=1)])
    lifted = np.column_stack([points, np.ones(len(points))])
    step, found = max(_DISTANCES_AT_ONCE // len(others), 1), []
    for first in range(0, len(points), step):
        distances = lifted[first : first + step] @ planes  # less each point's squared length
        if own is not None:
            distances[np.arange(len(distances)), own[first : first + step]] = np.inf
        found.append(distances.argmin(axis=1))
    return np.concatenate(found)
