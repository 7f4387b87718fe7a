"""Fitted PLGP: searches propose factors, and their weights are fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._support.arrays import Floats
from ..._support.checks import check_choice, check_flag, check_integer, check_number
from ...evolution.search import Algorithm, Context, Search
from ...preparation.measured import Measured
from ...problem import Classification, Problem
from ...program.operators import COPY, IF, operator_set
from .formulas.tuning import MOST_TARGETS
from .schedule import FittedSearch
from .solver.losses import Loss


@dataclass(frozen=True, kw_only=True)
class FittedPLGP(Algorithm):
    """Fitted PLGP: a weighted sum of short factors. It is the estimators' default.

    It adds plain terms, and evolved ones where they pay clearly more, under a penalty that falls
    for as long as validation rows gain by it. It holds those rows out if the problem has none. With
    numeric targets it also looks for a formula. Class scores are softmax logits.

    Without a time limit, a run does a fixed amount of work and ends. With one, it goes on until
    then, unless the fit is exact. A generation is one round of a search, so give `evolve`
    ``generations=None`` to lift that limit.

    Parameters
    ----------
    max_size : int, optional
        The most live instructions plus non-zero weights that any model may have.
    max_terms : int, optional
        The most terms that any model may have.
    monotonic_cst : dict or sequence, optional
        1 for a column that predictions must never fall with, and -1 for one that they must never
        rise with: by name, or one of 1, -1 and 0 for each column. With two classes, it holds for
        the second's probability.
    operators : sequence of str, optional
        The operators that factors may use. By default, table models use smooth and bounded ones,
        and formulas use those of physics.
    formulas : bool
        Whether to look for a formula.
    noise : "auto", "constant" or "relative"
        Whether the rows scatter about a formula by a fixed amount, or by a share of its value. By
        default, whichever describes them better.
    template : str, optional
        The form of the formula, such as ``"A*exp(-g*t)*f(t)"``. Columns go by name. Other names but
        ``pi`` are constants to fit, and unknown functions are searched for.
        ``e^x`` is ``exp(x)``.
    units : dict, optional
        The unit of each column, such as ``{"g": "m/s^2"}``. A column that is left out has none.
    target_unit : str, optional
        The unit of the target.
    evolved_terms : bool
        Whether a table model may have evolved terms beside its plain ones.
    effort : float
        Scales the work of a run that has no time limit.
    """

    ends_by_itself = True
    standardizes = True
    reads_tables = True

    max_size: int | None = None
    max_terms: int | None = None
    monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None
    operators: tuple[str, ...] | None = None
    formulas: bool = True
    noise: str = "auto"
    template: str | None = None
    units: Mapping[Any, str] | None = None
    target_unit: str | None = None
    evolved_terms: bool = True
    effort: float = 1.0

    def __post_init__(self) -> None:
        for name in "max_size", "max_terms":
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name))
        check_flag("formulas", self.formulas)
        check_choice("noise", self.noise, ("auto", "constant", "relative"))
        for name in "template", "target_unit":
            if not isinstance(getattr(self, name), str | None):
                raise TypeError(f"{name} must be text, not {getattr(self, name)!r}")
        if self.units is not None:
            if not hasattr(self.units, "keys"):
                raise TypeError(f"units must give each column's unit by name, not {self.units!r}")
            vars(self)["units"] = dict(self.units)
        check_flag("evolved_terms", self.evolved_terms)
        check_number("effort", self.effort, 0.01, 1e6)
        if (given := self.monotonic_cst) is not None:
            is_named = hasattr(given, "keys")
            values = np.asarray(list(dict(given).values()) if is_named else given)  # type: ignore[arg-type]
            if values.ndim != 1 or not np.isin(values, (-1, 0, 1)).all():
                raise ValueError(f"monotonic_cst must give columns 1, -1 or 0, not {given!r}")
            vars(self)["monotonic_cst"] = dict(given) if is_named else tuple(values.tolist())  # type: ignore[arg-type]
        if self.operators is not None:
            vars(self)["operators"] = operators = operator_set(self.operators)
            if IF.spelling in operators or COPY.spelling in operators:
                raise ValueError("the operators of FittedPLGP cannot be 'if' or 'copy'; try 'min'")

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        return FittedSearch(self, context)

    @property
    def asks_for_formula(self) -> bool:
        """Whether the settings leave no place for a table model."""
        return any(one is not None for one in (self.template, self.units, self.target_unit))

    def seeks_formulas(self, problem: Problem, measured: Measured, loss: Loss) -> bool:
        """Return whether to look for a formula. If one is asked for and cannot be had, say why."""
        obstacles = {
            "formulas=False": not self.formulas,
            "classes": isinstance(problem, Classification),
            "monotonic_cst": self.directions(problem, measured).any(),
            f"more than {MOST_TARGETS} targets": problem.outputs > MOST_TARGETS,
        }
        if self.asks_for_formula:
            obstacles["a loss other than the squared one"] = not loss._is_quadratic
            for obstacle in (name for name, applies in obstacles.items() if applies):
                raise ValueError(
                    f"a template or units ask for a formula, which cannot go with {obstacle}"
                )
        return not any(obstacles.values())

    def directions(self, problem: Problem, measured: Measured) -> Floats:
        """Return `monotonic_cst` as a number for each column."""
        columns, given = measured.inputs.columns, self.monotonic_cst
        directions = np.zeros(len(columns))
        if isinstance(given, Mapping):
            places = {column.name: place for place, column in enumerate(columns)}
            for name, direction in given.items():
                check_choice("each column of monotonic_cst", str(name), places)
                directions[places[str(name)]] = direction
        elif given is not None:
            if len(given) != len(columns):
                raise ValueError(
                    f"monotonic_cst has {len(given)} entries for {len(columns)} columns"
                )
            directions[:] = given
        if directions.any() and isinstance(problem, Classification) and problem.outputs > 2:
            raise ValueError("monotonic_cst needs a numeric target or two classes")
        for column in (columns[place] for place in np.flatnonzero(directions)):
            if column.kind == "category":
                raise ValueError(
                    f"monotonic_cst names {column.name!r}, whose categories have no order"
                )
        return directions
