"""Shares a run between growth and formulas, and chooses among their models."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import get_type_hints

import numpy as np

from ..._support.blas import one_blas_thread
from ..._support.serial import convert, from_json, to_json
from ...evolution.search import Context, Scores, Search, Solution, State
from ...program import Program
from . import growth
from .empirical import EmpiricalSearch, Entry
from .formulas import search as formulas
from .formulas.fit import Sum
from .formulas.polish import Formula, polished, variance
from .formulas.terms import TooLargeError, tidy
from .holdout import Holdout

#: By whether the data look exact enough for a formula. Work is in estimated seconds of one core.
_FORMULA_WORK = {False: 0.15, True: 2.5}
_FORMULA_SHARE = {False: 0.05, True: 0.9}

_SAVED = {
    "empirical": ("found", "tally", "members", "leader", "rounds", "leader_round", "is_over"),
    "formulas": ("found", "tally", "donors", "tries", "exact_since", "shortest", "shortest_since"),
}


class FittedSearch(Search):
    """One run of `FittedPLGP`."""

    def __init__(
        self,
        context: Context,
        max_size: float,
        operators: Sequence[str] | None,
        seeks_formulas: bool,
        effort: float,
    ) -> None:
        self.context = context
        limit = math.inf if context.time_limit is None else context.time_limit
        self.deadline = time.perf_counter() + limit
        self.budget = effort if limit == math.inf else math.inf
        self.initial = context.initial[0] if context.initial else None
        rng = np.random.default_rng(context.key(0, "holdout"))
        # A small model needs few rows, and a short run must get well past its first fit.
        problem = context.problem
        per_row = 1e-8 * (min(problem.features, 128) + 64) * (problem.outputs + 16)
        most_rows = min(150 * max_size, limit / per_row)
        with _quiet_algebra():
            self.holdout = holdout = Holdout(problem, self.initial, most_rows, rng, context.workers)
            work = _growth_work(holdout) * self.budget
            self.empirical = EmpiricalSearch(
                holdout, operators or growth.OPERATORS, max_size, effort, work
            )
        self.formulas = None
        if seeks_formulas and problem.outputs == 1:
            rows = holdout.unscaled(holdout.fitted)
            if variance(rows) > 0 and len(rows) >= 4:
                self.formulas = formulas.FormulaSearch(
                    rows, operators or formulas.OPERATORS, max_size
                )
        self._solution = lru_cache(4)(partial(_solution, holdout))
        self._latest_round = 0.0
        self.held: list[Solution] = []  # the models of a checkpoint from an earlier search

    def step(self, generation: int) -> Scores:
        """Make one round of growth, or one try at a formula."""
        started, before = time.perf_counter(), self._counts()
        if started + 1.5 * self._latest_round > self.deadline:  # the last fit takes about a round
            self.context.workers.set_time_limit(0)
            self.context.workers.check()
        rng = np.random.default_rng(self.context.key(generation, "round"))
        with _quiet_algebra():
            if generation == 0:
                self._begin()
            elif self.formulas and self._formulas_are_due(self.formulas):
                self.formulas.try_once(rng)
            else:
                self.empirical.advance(rng)
                self._latest_round = time.perf_counter() - started
            chosen = self._or_held(self._solution(self._choice()))
        evaluations, instructions = (self._counts() - before).tolist()
        fitness = np.array([chosen.fitness])
        return Scores(fitness, evaluations + 1, instructions, self._is_finished(), chosen)

    def _or_held(self, solution: Solution) -> Solution:
        return min([solution, *self.held], key=lambda one: one.validation)

    def _counts(self) -> np.ndarray:
        tallies = [search.tally for search in (self.empirical, self.formulas) if search]
        return np.sum([(tally.evaluations, tally.instructions) for tally in tallies], axis=0)

    def _begin(self) -> None:
        terms = []
        for factor in self.initial.live().factors if self.initial else ():
            with suppress(TooLargeError):
                terms.append(tidy(factor.code))
        if self.formulas and self.initial and not self.initial.scaling:
            self.formulas.offer(terms)
            terms = []
        self.empirical.begin(terms)

    def _looks_exact(self, search: formulas.FormulaSearch) -> bool:
        """Return whether a formula is likely: little is unexplained, or a formula leads."""
        unexplained = search.found[-1].error / variance(search.rows) if search.found else 1
        leads = unexplained < 0.2 and self._choice() is search.best
        return leads or min(unexplained, 2 * self.empirical.found[-1].loss) < 0.01

    def _formulas_are_over(self, search: formulas.FormulaSearch) -> bool:
        most_work = _FORMULA_WORK[self._looks_exact(search)] * self.budget
        return search.tally.work > most_work or self._formula_stands(search)

    def _formula_stands(self, search: formulas.FormulaSearch) -> bool:
        """Return whether a formula leads, and seems to leave nothing but noise."""
        return search.has_stalled(self.budget) and self._choice() is search.best

    def _formulas_are_due(self, search: formulas.FormulaSearch) -> bool:
        if self.empirical.is_over or self._formulas_are_over(search):
            return self.empirical.is_over
        total = search.tally.work + self.empirical.tally.work
        share = _FORMULA_SHARE[self._looks_exact(search)]
        return search.tries < 2 or search.tally.work <= share * total

    def _is_finished(self) -> bool:
        if self.formulas is None:
            return self.empirical.is_over or self.empirical.best.loss < 1e-11
        if self.formulas.is_settled() and self._choice() is self.formulas.best:
            return True
        if self.empirical.members and self._formula_stands(self.formulas):
            return True
        return self.empirical.is_over and self._formulas_are_over(self.formulas)

    def _choice(self) -> Entry | Formula:
        """Return the best empirical model, or the best formula if it validates about as well."""
        entry, formula = self.empirical.best, self.formulas and self.formulas.best
        if not formula:
            return entry
        chance = (formula.size < entry.size) / math.sqrt(len(self.holdout.validation))
        close = self._solution(formula).validation <= entry.validation * (1 + chance)
        return formula if close else entry

    def program(self, run: int, individual: int) -> Program:
        """Return the best model so far."""
        return self._solution(self._choice()).program

    def conclude(self, best: Solution) -> tuple[Solution, tuple[Solution, ...]]:
        """Refit the chosen model with the held-out rows too, and return it with the front."""
        choice, context = self._choice(), self.context
        with _quiet_algebra():
            best = self._refitted(choice) if self.holdout.holds_out else self._solution(choice)
        best = self._or_held(best)
        fitness = context.problem.fitness(best.program, context.workers.threads)[0]
        best = best._replace(fitness=float(fitness))
        # Of the empirical models, the best in each band of size is enough.
        bands = {int(5 * math.log(entry.size + 1)): entry for entry in self.empirical.found}
        models = [*bands.values(), *(self.formulas.found if self.formulas else ())]
        others = [*map(self._solution, models), *self.held]
        front = [best]
        for other in sorted(others, key=lambda other: (other.program.size, other.validation)):
            rivals = [rival for rival in front if rival.program.size <= other.program.size]
            beats = all(other.validation < rival.validation for rival in rivals)
            if beats and other.program.size != best.program.size:
                front.append(other)
        return best, tuple(sorted(front, key=lambda solution: solution.program.size))

    def _refitted(self, model: Entry | Formula) -> Solution:
        holdout, solution = self.holdout, self._solution(model)
        if isinstance(model, Entry):
            fit = self.empirical.refitted(model, holdout.everything())
            return solution._replace(program=holdout.program(fit))
        formula = polished(model.terms, model.weights, holdout.unscaled(holdout.order))
        program = holdout.formula_solution(formula).program
        return solution._replace(program=program, extrapolates=formula.extrapolates)

    def state(self) -> State:
        """Return all that a checkpoint must store."""
        parts = {
            part: {name: getattr(search, name) for name in names}
            for part, names in _SAVED.items()
            if (search := getattr(self, part))
        }
        return {
            "json": _as_bytes(parts | {"growing": self.empirical.fit.detached()}),
            "held_programs": _as_bytes([str(one.program) for one in self.held]),
            "held_extrapolates": np.array([one.extrapolates for one in self.held], bool),
        }

    def restore(self, state: State) -> None:
        """Continue from a `state`."""
        judged, rows = self.holdout._judged
        X, y, weights = judged._rows()
        validation = judged.on(X[rows], y[rows], None if weights is None else weights[rows])
        programs = list(map(Program.parse, from_json(state["held_programs"].tobytes())))
        scores = self.context.problem.fitness(programs), validation.fitness(programs)
        flags = state["held_extrapolates"].tolist()
        self.held = list(map(Solution, programs, *(one.tolist() for one in scores), flags))
        if "json" not in state:
            with _quiet_algebra():
                self._begin()
            return
        parts = from_json(state["json"].tobytes())
        self.empirical.resume_from(convert(parts.pop("growing"), Sum))
        for part, fields in parts.items():
            kinds = get_type_hints(type(search := getattr(self, part)))
            vars(search).update({name: convert(fields[name], kinds[name]) for name in fields})


def _as_bytes(value: object) -> np.ndarray:
    return np.frombuffer(to_json(value), np.uint8)


@contextmanager
def _quiet_algebra() -> Iterator[None]:
    with one_blas_thread(), np.errstate(all="ignore"):  # candidates that blow up are expected
        yield


def _solution(holdout: Holdout, model: Entry | Formula) -> Solution:
    if isinstance(model, Formula):
        return holdout.formula_solution(model)
    return Solution(holdout.program(model.model), model.fitness, model.validation)


def _growth_work(holdout: Holdout) -> float:
    """Return the work that growth may take without a time limit."""
    if not holdout.classifies:
        return 4.0
    return min(max(0.017 * math.sqrt(len(holdout.fitting) * holdout.fitting.outputs), 1.5), 9)
