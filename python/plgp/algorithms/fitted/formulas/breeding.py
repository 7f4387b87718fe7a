"""Evolves new terms that would lower a fit's loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from .... import _core
from ...._support.arrays import Floats
from ....program.operators import opcodes
from .fit import Fit
from .terms import Term


@dataclass
class Tally:
    """What a search has done. `work` estimates seconds without a clock, so that runs repeat."""

    evaluations: int = 0
    instructions: int = 0
    work: float = 0.0


@dataclass(frozen=True)
class Breeding:
    """The settings of one native search. See `_core.fitted.IslandSettings` for the last five."""

    operators: Sequence[str]
    rows: int  # about how many to sample
    islands: int
    fewest_rows: float  # a term that rests on so few is distrusted
    candidates: int
    longest: int
    beam: int
    tuning_rate: float
    overhead: float

    def run(
        self,
        fit: Fit,
        chances: Floats,
        seeds: Sequence[Term],
        donors: Sequence[Term],
        rng: np.random.Generator,
        tally: Tally,
    ) -> list[list[tuple[Term, float]]]:
        """Return each island's best terms by size, each with the share of the loss it leaves.

        Rows are sampled in proportion to `chances`, and weighted to make up for it.
        """
        chances = _inclusion(chances, self.rows)
        sample = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + rng.random()), prepend=0))
        scales = np.sqrt(fit.slope.curvature[sample] / chances[sample])
        basis = fit.columns[:, sample] * scales
        gram = basis @ basis.T
        ridges = np.where(np.arange(len(gram)) > 0, fit.ridge + 1e-11 * gram.diagonal(), 0)
        basis = solve_triangular(np.linalg.cholesky(gram + np.diag(ridges)), basis, lower=True)
        residuals = fit.slope.gradient[:, sample] / (chances[sample] * scales)
        residuals -= (residuals @ basis.T) @ basis
        if not (norm := np.linalg.norm(residuals)) > 0:
            return []
        goal = _core.fitted.Goal(
            fit.rows.X[sample],
            (scales / scales.max())[:, None],
            np.concatenate([basis, residuals / norm]).T,
            len(basis),
            min(fit.ridge / gram[0, 0], 1),
            self.fewest_rows,
        )
        found, evaluations, instructions = _core.fitted.evolve(
            goal,
            _core.variation.Alphabet(opcodes(self.operators), 1, fit.rows.X.shape[1], (-2, 2)),
            _core.fitted.IslandSettings(
                self.candidates, self.longest, self.beam, self.tuning_rate, self.overhead
            ),
            self.islands,
            seeds,
            donors,
            (int(rng.integers(2**63)), 0, 0),
            fit.rows.workers,
        )
        tally.evaluations += evaluations
        tally.instructions += instructions
        width = len(basis) + len(residuals)
        tally.work += evaluations * (1e-6 + len(sample) * (1.5e-9 + width * 3e-11))
        return found


def _inclusion(chances: Floats, count: int) -> Floats:
    """Return probabilities of at most 1, in proportion to `chances`, that sum to about `count`."""
    # Rows of next to no weight stay unlikely, even if that leaves the sample short.
    scale = most = count / chances.sum()
    for _ in range(3):
        scale = min(scale * count / np.minimum(chances * scale, 1).sum(), 4 * most)
    return np.minimum(chances * scale, 1)
