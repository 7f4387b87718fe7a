"""Scores blueprints, with or without the factor cache."""

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._support.arrays import Code, Floats, Indices
from ...evolution.search import Context
from ..plgp import FactoredAlgorithm
from ..scoring import CodeScorer

Names = NDArray[np.uint64]


def assemble(factors: Code, blueprints: Indices) -> Code:
    """Return the program of one blueprint, or the programs of several."""
    return factors[np.arange(len(factors)), blueprints]


class BlueprintScorer:
    """Scores the blueprints of one generation after another, and no program twice in a row.

    Programs are told apart by a 64-bit fingerprint of what their code computes, so a blueprint
    needs no run if it differs from a scored one only in dead code, or by a copy of a factor.

    Attributes
    ----------
    evaluations, instructions : int, float
        The work since the last `load`.
    """

    def __init__(self, settings: FactoredAlgorithm, context: Context, factors: Code) -> None:
        self.problem, self.workers = context.problem, context.workers
        self.fixed = self.problem.fixed_point(settings.factors)
        self.uncached = CodeScorer(settings, context, self.fixed)
        self.cache = None
        if settings.cache != "none" and not callable(self.problem.loss):
            live_only, memory = self.uncached.live_only, int(settings.cache_memory)
            cache = _core.coevolution.FactorCache(
                factors, self.problem.data, self.fixed, live_only, memory
            )
            self.cache = cache if cache.fits else None

    def load(self, factors: Code, names: Names, fitness: Floats) -> None:
        """Start a generation, given its subpopulations and the programs whose fitness is known."""
        self.factors = factors
        self.known = _core.coevolution.KnownFitness()
        self.known.add(names, fitness)
        self.evaluations, self.instructions = 0, 0.0
        if self.cache:
            self.fingerprints = self.cache.load(factors, self.workers)
        else:
            self.fingerprints = _core.coevolution.fingerprints(factors, self.problem.outputs)

    def names(self, blueprints: Indices) -> Names:
        """Return the fingerprint of each blueprint's program."""
        return _core.coevolution.program_names(self.fingerprints, blueprints)

    def __call__(self, blueprints: Indices) -> Floats:
        """Return the fitness of each blueprint."""
        names = self.names(blueprints)
        if len(new := self.known.claim(names)):
            fitness, instructions = self._run(blueprints.take(new, axis=0))
            self.known.add(names[new], fitness)
            self.evaluations += len(new)
            self.instructions += instructions
        return self.known.of(names)

    def _run(self, blueprints: Indices) -> tuple[Floats, float]:
        if self.cache:
            return self.cache.score(blueprints, self.workers)
        return self.uncached.afresh(assemble(self.factors, blueprints))
