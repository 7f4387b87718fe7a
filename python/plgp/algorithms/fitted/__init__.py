"""Fitted PLGP: evolution proposes factors, and their weights are fitted."""

import math
from dataclasses import dataclass

from ..._support.checks import check_flag, check_integer, check_number
from ...evolution.search import Algorithm, Context, Search
from ...program.operators import COPY, IF, operator_set
from .search import FittedSearch


@dataclass(frozen=True, kw_only=True)
class FittedPLGP(Algorithm):
    """Fitted PLGP: a weighted sum of short evolved factors. It is the estimators' default.

    It adds factors, tunes their constants, prunes those that do not pay, and chooses its size on
    validation rows, which it holds out if the problem has none. With one numeric target it also
    looks for an exact formula. It scales the data itself. Class scores are softmax logits.

    Without a time limit, a run does a fixed amount of work and ends. With one, it goes on until
    then, unless the fit is exact. A generation is one round of growth or one try at a formula, so
    give `evolve` ``generations=None`` to lift that limit.

    Parameters
    ----------
    max_size : int, optional
        The most live instructions plus non-zero weights that any model may have.
    operators : sequence of str, optional
        The operators that factors may use. By default, empirical models use smooth and bounded
        ones, and formulas use those of physics.
    formulas : bool
        Whether to look for an exact formula.
    effort : float
        Scales the work of a run that has no time limit.
    """

    ends_by_itself = True
    standardizes = True

    max_size: int | None = None
    operators: tuple[str, ...] | None = None
    formulas: bool = True
    effort: float = 1.0

    def __post_init__(self) -> None:
        if self.max_size is not None:
            check_integer("max_size", self.max_size)
        check_flag("formulas", self.formulas)
        check_number("effort", self.effort, 0.01, 1e6)
        if self.operators is not None:
            vars(self)["operators"] = operators = operator_set(self.operators)
            if IF.spelling in operators or COPY.spelling in operators:
                raise ValueError("the operators of FittedPLGP cannot be 'if' or 'copy'; try 'min'")

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        if callable(context.problem.loss):
            raise ValueError(
                "FittedPLGP needs the derivatives of its loss, so the loss cannot be a function; "
                "PLGP and LGP take any loss"
            )
        max_size = self.max_size or math.inf
        return FittedSearch(context, max_size, self.operators, self.formulas, self.effort)
