"""The schedule of a fit: which search takes the next round, and which model is chosen."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ..._support.arrays import Indices
from ..._support.blas import one_blas_thread
from ..._support.serial import from_json, to_json
from ...evolution.search import Context, Scores, Search, Solution, State
from ...preparation.measured import Measured
from ...program import Program
from ...program.law import are_rivals
from . import tuning
from .folds import Folds
from .formulas import tuning as formula_tuning
from .formulas.search import FormulaSearch
from .formulas.target_search import Progress
from .solver.losses import loss_of
from .spread import SpreadFolds
from .tables.growth import History
from .tables.search import TableSearch

if TYPE_CHECKING:
    from . import FittedPLGP


class FittedSearch(Search):
    """One run of `FittedPLGP`."""

    def __init__(self, settings: "FittedPLGP", context: Context) -> None:
        self.settings, self.context, problem = settings, context, context.problem
        limit = math.inf if context.time_limit is None else context.time_limit
        self.deadline = time.perf_counter() + limit
        self.measured, self.loss = measured, loss = Measured.of(problem), loss_of(problem)
        # A short run must get well past its first round.
        per_row = tuning.SECONDS_PER_VALUE * (problem.features + 32) * (problem.outputs + 8)
        most_rows = max(limit / per_row, tuning.FEWEST_TIMED_ROWS)
        rng = np.random.default_rng(context.key(0, "folds"))
        with _quiet_algebra():
            kind = Folds if problem.spread is None else SpreadFolds
            self.folds = kind(problem, measured, loss, most_rows, rng)
            self.tables = TableSearch(settings, context, measured, self.folds, loss)
            self.formulas = None
            if settings.seeks_formulas(problem, measured, loss):
                formulas = FormulaSearch(settings, context, measured, self.folds)
                self.formulas = formulas if formulas.searches else None
        self.held: list[Solution] = []  # the models of a checkpoint from an earlier search
        self._table_work = 0.0
        self._latest_round = 0.0

    def step(self, generation: int) -> Scores:
        """Make one round."""
        started, before = time.perf_counter(), self._counts()
        if generation and started + tuning.FINAL_ROUNDS * self._latest_round > self.deadline:
            self.context.workers.set_time_limit(0)
            self.context.workers.check()
        rng = np.random.default_rng(self.context.key(generation, "round"))
        with _quiet_algebra():
            if self.formulas and self._formulas_are_due(self.formulas):
                self.formulas.advance(rng)
            else:
                earlier = 0 if self.tables.history.is_over else self.tables.work
                self.tables.advance(rng)
                self._table_work += self.tables.work - earlier
                self._latest_round = time.perf_counter() - started
            chosen, is_finished = self._leader(), self._is_finished()
        evaluations, instructions = (self._counts() - before).tolist()
        return Scores(
            np.array([chosen.fitness]), evaluations + 1, instructions, is_finished, chosen
        )

    def _counts(self) -> Indices:
        return self.tables.counts() + (self.formulas.counts() if self.formulas else 0)

    def _formulas_are_due(self, formulas: FormulaSearch) -> bool:
        """Formulas go first while they have work to their credit. A time limit is then shared."""
        if self._has_credit(formulas) or self._needs_no_table(formulas):
            return True
        if not self.tables.history.is_over or formulas.is_settled:
            return False
        is_likely = self._allowance(formulas) >= formula_tuning.LEADING_WORK
        share = formula_tuning.LIKELY_SHARE if is_likely else formula_tuning.LEAST_SHARE
        return self.tables.is_over or formulas.work < share * (formulas.work + self._table_work)

    def _has_credit(self, formulas: FormulaSearch) -> bool:
        if not formulas.has_begun and formulas.table.is_continuous:
            return True  # one short round finds a power law, which a table model may not hint at
        allowance = self._allowance(formulas) * self.settings.effort
        least = formula_tuning.LEAST_SHARE * self._table_work - formula_tuning.ROUND_WORK
        return formulas.work < max(allowance, least) and not formulas.is_over

    def _allowance(self, formulas: FormulaSearch) -> float:
        """Return the work that formulas deserve, by how likely it is that there is one."""
        is_curve = len(self.measured.inputs.columns) == 1 and self._is_laboratory_table()
        if self.settings.asks_for_formula or (
            is_curve and formulas.unexplained < formula_tuning.NEARLY_EXACT
        ):
            return math.inf
        unexplained = min(formulas.unexplained, self._table_unexplained())
        is_continuous = formulas.table.is_continuous
        # On many rows the table model is near the best possible, and so is a sharp test.
        is_large = self.folds.count > formula_tuning.MANY_ROWS
        steps = (
            formula_tuning.WORK_IF_CONTINUOUS
            if is_continuous and not (is_large and unexplained > formula_tuning.NEARLY_EXACT)
            else formula_tuning.WORK_BY_UNEXPLAINED
        )
        allowance = next((work for most, work in steps if unexplained < most), 0.0)
        if allowance >= formula_tuning.LEADING_WORK:
            return allowance
        lag = formula_tuning.CLOSE if is_large else formula_tuning.HOPELESS
        is_close = formulas.unexplained < lag * self._table_unexplained()
        is_promising = self._is_laboratory_table() or (
            self.tables.history.is_over
            and ((is_continuous and allowance > 0 and is_close) or self._leader().laws)
        )
        return formula_tuning.LEADING_WORK if is_promising else allowance

    def _is_laboratory_table(self) -> bool:
        columns = self.measured.inputs.columns
        is_small = self.folds.count <= formula_tuning.LABORATORY_ROWS
        most = formula_tuning.LABORATORY_COLUMNS if is_small else formula_tuning.CURVE_COLUMNS
        is_plain = len(columns) <= most and all(column.kind != "category" for column in columns)
        return is_plain or self.measured.sigma is not None

    def _table_unexplained(self) -> float:
        constant = self.tables.history.stages[0].validation.errors
        return float(np.max(self.tables.best.validation.errors / (constant + 1e-300)))

    def _needs_no_table(self, formulas: FormulaSearch) -> bool:
        if self.settings.asks_for_formula:
            return True
        if not (formulas.leaves_nothing and self._may_lead(formulas, is_final=False)):
            return False
        # Rows that the search did not see may say otherwise.
        leader, constant = formulas.leader(), self.tables.history.stages[0].validation.mean_loss
        share = max(formula_tuning.HOPELESS * formulas.unexplained, formula_tuning.NEGLIGIBLE_SHARE)
        share = min(share, formula_tuning.NEARLY_EXACT)
        return leader is not None and leader.validation <= share * constant

    def _is_finished(self) -> bool:
        formulas = self.formulas
        if formulas is None:
            return self.tables.is_over
        has_time = self.context.time_limit is not None and not formulas.is_settled
        if self._needs_no_table(formulas):
            return formulas.is_over and not has_time
        return self.tables.is_over and not self._has_credit(formulas)

    def _may_lead(self, formulas: FormulaSearch, is_final: bool) -> bool:
        """Return whether the formulas are worth scoring against the table model."""
        if self.settings.asks_for_formula or formulas.is_fine:
            return True
        if not self.loss._is_quadratic:  # least squares fits the mean, which is not what was asked
            return False
        if self._is_laboratory_table():
            return True
        is_known = (
            is_final
            or self.tables.history.is_over
            or formulas.unexplained < formula_tuning.NEARLY_EXACT
        )
        return (
            is_known and formulas.unexplained < formula_tuning.HOPELESS * self._table_unexplained()
        )

    def _leader(self) -> Solution:
        formulas, formula = self.formulas, None
        if formulas and formulas.has_begun and self._may_lead(formulas, is_final=False):
            formula = formulas.leader()
        return self._choice(self.tables.leader(), formula)

    def _choice(self, table_model: Solution, formula: Solution | None) -> Solution:
        """Return the model that gives the shorter description of the validation rows.

        A table model's errors are out of fold, and so pay for its terms. A formula has seen those
        rows, and pays by its length.
        """
        model = min([table_model, *self.held], key=lambda one: one.validation)
        if formula is None or self.formulas is None:
            return model
        if self.settings.asks_for_formula:
            return formula
        is_small = self.folds.validated <= formula_tuning.TINY_ROWS
        if not formula.program.size and not (is_small and model.program.size):
            return model
        # Held-out groups are the only test of a formula that may have learnt the groups.
        is_grouped = self.measured.given_groups is not None
        seen = None if is_grouped else self.formulas.leader()
        floor = 1e-20 * self.tables.history.stages[0].validation.mean_loss + 1e-300
        ratio = ((seen or formula).validation + floor) / (model.validation + floor)
        share = min(self.folds.validated / self.folds.count, 1) if not is_grouped else 1
        terms = min(len(model.program.factors), formula_tuning.PRICED_TERMS) * bool(
            model.program.size
        )
        if_few_columns = formula_tuning.FEW_COLUMNS_NATS + formula_tuning.TERM_NATS * terms
        table_nats = formula_tuning.TABLE_NATS + if_few_columns / len(self.measured.inputs.columns)
        table_nats *= len(formula.laws)
        error_nats = self.folds.validated * len(formula.laws) / 2 * math.log(max(ratio, 1e-300))
        return formula if error_nats + share * self.formulas.length < table_nats else model

    def program(self, run: int, individual: int) -> Program:
        """Return the best model so far."""
        with _quiet_algebra():
            return self._leader().program

    def conclude(self, best: Solution) -> tuple[Solution, tuple[Solution, ...]]:
        """Refit the chosen model with the held-out rows too, and return it with the front."""
        formulas, rng = self.formulas, np.random.default_rng(self.context.key(0, "end"))
        with _quiet_algebra():
            if formulas and not formulas.has_begun and self.settings.asks_for_formula:
                formulas.advance(rng)  # however short the time, no other model would do
            models = self.tables.conclude(rng)
            found = (
                formulas.conclude() if formulas and self._may_lead(formulas, is_final=True) else []
            )
            if self.settings.template and not found:
                raise ValueError(
                    "no constants were found for which the template is defined on every row"
                )
            best = self._choice(models[0], next(iter(found), None))
            if (
                formulas
                and formulas.has_begun
                and self._unexplained(best) < formula_tuning.NEARLY_EXACT
            ):
                best = best._replace(is_approximation=formulas.leaves_pattern(best))
        if not (best.features or best.laws):
            threads = self.context.workers.threads
            best = best._replace(
                fitness=float(self.context.problem.fitness(best.program, threads)[0])
            )
        others = found if self.settings.asks_for_formula else [*found, *models, *self.held]
        return best, _front(best, [one for one in others if one.program is not best.program])

    def _unexplained(self, solution: Solution) -> float:
        return 1 - solution.quality.training_score if solution.quality else 1.0

    def state(self) -> State:
        """Return all that a checkpoint must store."""
        return {
            "tables": _as_bytes(self.tables.history),
            "table_work": np.array(self._table_work),
            "formulas": _as_bytes(self.formulas.progress if self.formulas else []),
            "held_programs": _as_bytes([str(one.program) for one in self.held]),
            "held_extrapolates": np.array([one.extrapolates for one in self.held], bool),
        }

    def restore(self, state: State) -> None:
        """Continue from a `state`. One from an earlier search has only its programs."""
        programs = list(map(Program.parse, from_json(state["held_programs"].tobytes())))
        scores = (rows.fitness(programs).tolist() for rows in self.folds.problems())
        self.held = list(map(Solution, programs, *scores, state["held_extrapolates"].tolist()))
        if "tables" not in state:
            return
        with _quiet_algebra():
            self.tables.resume(from_json(state["tables"].tobytes(), History))
        self._table_work = float(state["table_work"])
        if self.formulas:
            self.formulas.resume(from_json(state["formulas"].tobytes(), list[Progress]))


def _front(best: Solution, others: list[Solution]) -> tuple[Solution, ...]:
    """Return the best, its rivals, and each model that validates better than all no larger."""

    def loss(one: Solution) -> float:
        return one.quality.validation_loss if one.quality and has_losses else one.validation

    has_losses, front = all(one.quality for one in (best, *others)), [best]
    for other in sorted(others, key=lambda one: (one.program.size, loss(one))):
        smaller = [one for one in front if one.program.size <= other.program.size]
        is_better = other.program.size != best.program.size and all(
            loss(other) < loss(one) for one in smaller
        )
        if is_better or are_rivals(best.laws, other.laws):
            front.append(other)
    return tuple(sorted(front, key=lambda solution: solution.program.size))


def _as_bytes(value: object) -> np.ndarray:
    return np.frombuffer(to_json(value), np.uint8)


@contextmanager
def _quiet_algebra() -> Iterator[None]:
    with one_blas_thread(), np.errstate(all="ignore"):  # candidates that blow up are expected
        yield
