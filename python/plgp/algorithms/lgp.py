"""Linear genetic programming."""

from dataclasses import dataclass

from .._support.checks import check_integer
from ..evolution.search import Context, Search
from . import costs
from .generational import GenerationalSearch
from .linear import LinearAlgorithm


@dataclass(frozen=True, kw_only=True)
class LGP(LinearAlgorithm):
    """Linear GP: each program is one list of register instructions.

    It also takes the settings of `plgp.algorithms.linear.LinearAlgorithm`.

    Parameters
    ----------
    length : int
        Instructions per program.
    cache : "auto", "none" or "trace"
        With "trace", a child resumes from registers stored before its first change.
    trace_points : int or "all", optional
        How many evenly spaced points to store. "all" is complete caching, with a point after each
        instruction. By default a cost model chooses.
    """

    caches = ("auto", "none", "trace")

    length: int = 100
    trace_points: int | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.trace_points not in (None, "all"):
            check_integer("trace_points", self.trace_points)

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        problem = context.problem
        registers = self.register_count(problem)
        length = self.running_length(problem)
        asked = self.length if self.trace_points == "all" else self.trace_points
        points = int(asked or max(costs.best_trace_points(length, registers), 1))
        cache = self.cache
        if cache == "auto":
            fits = self.cache_memory >= 4 * registers * problem.rows * self.population * points
            cache = (
                "trace" if fits and costs.trace_pays(length, registers, problem.rows) else "none"
            )
        return GenerationalSearch(
            self,
            context,
            self.first_population(context, self.population, factors=1),
            fixed=None,
            cache=cache,
            trace_points=points,
        )
