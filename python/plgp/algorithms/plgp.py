"""Parallel linear genetic programming."""

from dataclasses import dataclass, replace

from .. import _core
from .._support.arrays import Code
from .._support.checks import check_choice, check_integer, check_number
from ..evolution.search import Context, Search
from ..problem import Problem
from . import costs
from .generational import GenerationalSearch
from .linear import LinearAlgorithm

MAX_FACTORS = 10_000


@dataclass(frozen=True, kw_only=True)
class FactoredAlgorithm(LinearAlgorithm):
    """Settings of the algorithms whose programs are sums of factors.

    Parameters
    ----------
    factors : int
        Factors per program.
    crossover : "constrained" or "free"
        Whether crossover pairs the same slot of both parents, or any two slots.
    whole_factor_rate : float
        The share of crossovers that take a whole factor, and not a run inside one.
    """

    factors: int = 10
    crossover: str = "constrained"
    whole_factor_rate: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("factors", self.factors, 1, MAX_FACTORS)
        check_choice("crossover", self.crossover, ("constrained", "free"))
        check_number("whole_factor_rate", self.whole_factor_rate, 0, 1)
        vars(self)["factors"] = int(self.factors)

    def variation_rates(self) -> _core.variation.Variation:
        """Return the settings of the core's mutation and crossover."""
        return _core.variation.Variation(
            self.crossover_rate, self.whole_factor_rate, self.crossover == "free", self.longest_run
        )


@dataclass(frozen=True, kw_only=True)
class PLGP(FactoredAlgorithm):
    """Parallel linear GP: each program is a sum of short factors, and a child changes one.

    It also takes the settings of `plgp.algorithms.linear.LinearAlgorithm` and
    `plgp.algorithms.plgp.FactoredAlgorithm`.

    Parameters
    ----------
    cache : "auto", "none", "basic" or "difference"
        "basic" keeps each factor's output. "difference" keeps each parent's sum, and scores a
        child as that sum, minus the old factor, plus the new one.
    """

    caches = ("auto", "none", "basic", "difference")

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        return self.start_from(
            context, self.first_population(context, self.population, self.factors)
        )

    def start_from(self, context: Context, code: Code) -> GenerationalSearch:
        """Return a search whose first step scores the given population."""
        settings = self._with_fastest_cache(context.problem) if self.cache == "auto" else self
        fixed = context.problem.fixed_point(self.factors)
        return GenerationalSearch(settings, context, code, fixed=fixed, cache=settings.cache)

    def _with_fastest_cache(self, problem: Problem) -> "PLGP":
        shape = self.factors, self.running_length(problem), problem.outputs
        fits = 4 * problem.outputs * problem.rows * self.population <= self.cache_memory
        stored = fits or costs.storing_sums_pays(*shape)
        pays = costs.difference_speedup(*shape, problem.rows, stored) > 1.2
        memory = self.cache_memory if stored else 0
        return replace(self, cache="difference" if pays else "none", cache_memory=memory)
