"""The formula half of a fit: a search for each target, and their results as solutions."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...._support.arrays import Floats, Indices
from ....evolution.search import Context, Solution
from ....preparation.measured import Measured
from ....program import Program
from ....program.building import single_factor
from ....program.formula import Tree, Unknown, Variable
from ....program.law import RIVAL_NATS
from ..folds import Folds
from . import tuning
from .conversion import from_tree, without_powers
from .estimation import Setting, law_of, refit
from .expression import Sum, features_of, fixed, product
from .spelling import refuse_misspelt_columns
from .table import NumericTable
from .target_search import Candidate, Grammar, Progress, TargetSearch
from .template import Template
from .twins import without_twins
from .units import Units
from .validation import Validator

if TYPE_CHECKING:
    from .. import FittedPLGP


class FormulaSearch:
    """Looks for a formula for each target of a problem."""

    def __init__(
        self, settings: "FittedPLGP", context: Context, measured: Measured, folds: Folds
    ) -> None:
        self.settings, self.folds, self.context = settings, folds, context
        names = [column.name for column in measured.inputs.columns]
        self.template = (
            Template(settings.template, names) if settings.template is not None else None
        )
        self.units = None
        if settings.units is not None or settings.target_unit is not None:
            self.units = Units(settings.units or {}, settings.target_unit, names)
        if (
            self.template
            and self.units
            and not self.units.allow(self.template.tree, self.template.constants)
        ):
            raise ValueError("no units for its constants make the template consistent with `units`")
        rng = np.random.default_rng(context.key(0, "formula rows"))
        self.table = table = NumericTable(measured, folds, settings.noise, self.template, rng)
        self.taken_names = frozenset([*names, *measured.target_names])
        grammar = Grammar(
            settings.operators or tuning.OPERATORS,
            min(settings.max_size or tuning.LARGEST_SIZE, tuning.LARGEST_SIZE),
            settings.max_terms or tuning.LARGEST_SIZE,
            self.units.dimensions(table.columns) if self.units and not self.template else None,
            self.template,
        )
        self.searches = [
            TargetSearch(data, grammar, self._seeds(context.initial, target), context.workers)
            for target, data in enumerate(table.searched())
        ]
        self._leader: tuple[list[Candidate], Solution | None] = [], None

    def _seeds(self, programs: Sequence[Program], target: int) -> list[Sum]:
        def leaf(node: Variable | Unknown) -> Sum:
            return product(("feature", self.table.inputs.index(node), fixed(1), []))

        seeds = []
        for program in () if self.template else programs:
            with suppress(ValueError):  # it is no formula, or reads a column that is not searched
                if program.size <= tuning.LARGEST_SIZE:
                    seeds.append(from_tree(program.trees()[target], leaf, frees_numbers=True))
        return seeds

    @property
    def progress(self) -> list[Progress]:
        """All that a checkpoint must store."""
        return [search.progress for search in self.searches]

    def resume(self, progress: list[Progress]) -> None:
        """Continue from an earlier round."""
        for search, own in zip(self.searches, progress, strict=True):
            # Another release may have read the template otherwise. Its search then starts anew.
            if not self.template or all(self.template.is_form_of(c.formula) for c in own.front):
                search.progress = own

    @property
    def work(self) -> float:
        """The seconds of one core so far, estimated without a clock."""
        return sum(one.work for one in self.progress)

    def counts(self) -> Indices:
        """Return how many formulas have been run, and how many instructions."""
        pairs = [(one.evaluations, one.instructions) for one in self.progress]
        return np.sum([(0, 0), *pairs], axis=0)

    @property
    def unexplained(self) -> float:
        """The largest share of a target's variance that no formula explains."""
        return max((search.unexplained for search in self.searches), default=1.0)

    @property
    def has_begun(self) -> bool:
        """Whether each target has had a round."""
        return all(one.rounds for one in self.progress)

    @property
    def is_over(self) -> bool:
        """Whether more rounds are unlikely to pay."""
        return all(search.is_over(self.settings.effort) for search in self.searches)

    @property
    def is_settled(self) -> bool:
        """Whether no more time could help: the formulas are exact, or only constants were free."""
        effort = self.settings.effort
        return all(
            one.is_settled or (one.is_curve_fit and one.is_over(effort)) for one in self.searches
        )

    @property
    def is_fine(self) -> bool:
        """Whether the best formulas fit to about seven digits."""
        return bool(self.searches) and all(one.best and one.best.is_fine for one in self.searches)

    @property
    def leaves_nothing(self) -> bool:
        """Whether the best formulas leave too little, or only noise, for a table model to fit."""
        if self.is_fine or self.unexplained < tuning.NEGLIGIBLE_SHARE:
            return True
        is_close = self.table.is_continuous and self.unexplained < tuning.SLIGHT_NOISE
        return is_close and self.is_over and not any(one.has_pattern for one in self.searches)

    @property
    def length(self) -> float:
        """The nats that it takes to write the best formulas down, and to pick their columns."""
        found = [search.best for search in self.searches if search.best]
        picked = sum(len(features_of(one.formula)) for one in found)
        return sum(one.length for one in found) + picked * self.table.screening_nats

    def advance(self, rng: np.random.Generator) -> None:
        """Make a round for each target whose search goes on, or else for each that is not exact."""
        going = [one for one in self.searches if not one.is_over(self.settings.effort)]
        for search in going or [one for one in self.searches if not one.is_settled]:
            search.advance(rng)

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self.table, self.folds)

    def _best(self) -> list[Candidate]:
        best = [search.best for search in self.searches if search.best]
        return best if len(best) == len(self.searches) else []

    def leader(self) -> Solution | None:
        """Return the best formulas so far, scored without a refit."""
        best = self._best()
        if list(map(id, best)) != list(map(id, self._leader[0])):
            self._leader = best, self._solution(best, is_final=False)
        return self._leader[1]

    def conclude(self) -> list[Solution]:
        """Return the best formulas, refitted on all the rows, and then their rivals and others."""
        best = self._best()
        choices = [best] if best else []
        if len(best) == 1:
            others = sorted(self.progress[0].front, key=lambda one: one.score)
            others = [one for one in others if one is not best[0]]
            rivals = [one for one in others if one.score < best[0].score + RIVAL_NATS]
            rest = others[len(rivals) :]
            spaced = rest[:: math.ceil(len(rest) / tuning.OTHER_FORMULAS) or 1]
            distinct = without_twins([*best, *rivals, *spaced], self.searches[0].data)
            choices = [[one] for one in distinct]
        solutions = [self._solution(choice, is_final=True) for choice in choices]
        found = [solution for solution in solutions if solution]
        if self.template:
            fit = next(iter(found), None)
            refuse_misspelt_columns(self.template, self.table, self.searches, fit)
        return found

    def _solution(self, candidates: list[Candidate], is_final: bool) -> Solution | None:
        """Return None for formulas that break a limit, or fail on a row that was not searched."""
        table, laws, fits = self.table, [], []
        setting = Setting(table.inputs, self.taken_names, self.template, self.units, table.features)
        for candidate, data in zip(candidates, table.everything, strict=True):
            fit = refit(candidate.formula, candidate.noise, data, tuning.FINAL_STEPS * is_final)
            if not fit.is_defined:
                return None
            fits.append(fit)
            laws.append(law_of(candidate, fit, data, setting))
        trees: list[Tree] = [law.tree() for law in laws]
        operators = self.settings.operators
        if operators and "pow" not in operators and not self.template:
            trees = [without_powers(tree, "square" in operators) for tree in trees]
        program = Program.from_trees(trees)
        if operators and "inv" in _spellings(program) - set(operators) and not self.template:
            # A weight over a factor takes `inv`, but one factor without weights can divide.
            program = replace(program, factors=[single_factor(trees)], bias=None)
        outputs: Floats = program.raw_outputs(table.features)
        if not np.isfinite(outputs).all() or not self._allows(program):
            return None
        refitted = [(fit.formula, one.noise) for fit, one in zip(fits, candidates, strict=True)]
        is_exact = all(law.noise == "none" for law in laws)
        solution = self._validator.solution(program, refitted if is_final and not is_exact else [])
        return solution._replace(extrapolates=True, laws=tuple(laws))

    def _allows(self, program: Program) -> bool:
        settings = self.settings
        if self.template:
            return True
        is_small = program.size <= (settings.max_size or math.inf)
        used = _spellings(program)
        allowed = {"copy", *(settings.operators or used)}
        return (
            is_small
            and len(program.factors) <= (settings.max_terms or math.inf)
            and used <= allowed
        )

    def leaves_pattern(self, solution: Solution) -> bool:
        """Return whether a model's errors are misfit rather than noise."""
        if (
            solution.features
            or not self.searches
            or (self.template and not self.template.functions)
        ):
            return False
        if solution.laws and all(law.noise == "none" for law in solution.laws):
            return False
        predictions = self.table.predictions_on_searched(solution.program, self.context.problem)
        return any(
            one.data.has_pattern(own) for one, own in zip(self.searches, predictions.T, strict=True)
        )


def _spellings(program: Program) -> set[str]:
    return {one[0].spelling for factor in program.factors for one in factor.instructions()}
