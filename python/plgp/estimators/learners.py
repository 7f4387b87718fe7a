"""The parameters of a fit, and its steps. Nothing here imports scikit-learn, which is slow to."""

import dataclasses
import inspect
import time
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._support.arrays import Floats
from .._support.checks import check_choice, check_flag, check_number
from .._support.partitions import Partitions, is_dask
from ..algorithms.fitted.solver.losses import Loss, loss_named
from ..evolution.loop import Callback, evolve
from ..evolution.run import Run
from ..evolution.search import Algorithm
from ..model import file as model_file
from ..model.explaining.explanation import Explanation
from ..model.front import Front
from ..preparation.columns import Table, as_table, column_names
from ..preparation.inputs import Inputs
from ..preparation.outcomes import read_classes, read_quantities
from ..preparation.survey import Part
from ..preparation.targets import Classes, Quantities, Target
from ..problem import Problem, relative_weights
from ..program import Program
from . import training
from .parameters import parameters_to_json
from .partitioned import Remainder, fit_partitioned
from .results import front_of
from .sampling import sample_of
from .training import Task, check_rows

Callbacks = Callback | Iterable[Callback]

_CALIBRATION_CELLS = 2**16


class Learnt(NamedTuple):
    """What a fit gives."""

    explanation: Explanation
    named_columns: bool
    run: Run


class Learner:
    """The parameters that `PLGPEstimator` describes, and a fit by them."""

    _classifies: ClassVar[bool]

    def __init__(
        self,
        algorithm: Algorithm | str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = 1,
        *,
        max_size: int | None = None,
        max_terms: int | None = None,
        monotonic_cst: Any = None,
        generations: int | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_size = max_size
        self.max_terms = max_terms
        self.monotonic_cst = monotonic_cst
        self.generations = generations
        self.warm_start = warm_start
        self.verbose = verbose

    def _learn(self, given: Part, callbacks: Callbacks, earlier: Front | None = None) -> Learnt:
        """Fit rows in memory or in partitions. Ctrl-C in the search shows in `run.stopped`."""
        if is_dask(given.X) or isinstance(given.X, Partitions):
            return fit_partitioned(self, given, callbacks, earlier)
        return self._learn_at_hand(given, callbacks, earlier)

    def _learn_at_hand(
        self,
        given: Part,
        callbacks: Callbacks,
        earlier: Front | None,
        rest: Remainder | None = None,
    ) -> Learnt:
        started = rest.started if rest else time.perf_counter()
        algorithm = training.choose_algorithm(self.algorithm, **self._settings())
        seed = training.choose_seed(self.random_state)
        check_flag("warm_start", self.warm_start)
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit)
        table = self._table_like_training(given.X) if earlier else as_table(given.X)
        named_columns = bool(column_names(table))
        table, (inputs, task, problem) = self._pose(
            given._replace(X=table), algorithm, seed, earlier
        )
        if rest:
            rest.attach(inputs, task, problem)
        run = evolve(
            algorithm,
            problem,
            seed=seed,
            n_jobs=self.n_jobs,
            initial=[earlier.model.program] if earlier else [],
            callbacks=callbacks,
            progress=bool(self.verbose),
            **training.limits(algorithm, self.generations, self.time_limit, started),
        )
        target = task.target
        if not algorithm.standardizes:
            target = self._calibrated(target, run.best, problem)
        front = front_of(run, inputs, target, problem)
        sample = sample_of(run, front, table, task, problem, self._quantile())
        # Predictions for training rows stay in the sample, which no pickle holds.
        solutions = tuple(one._replace(held_out=None) for one in run.front)
        run = dataclasses.replace(run, front=solutions)
        return Learnt(Explanation(front, {}, sample), named_columns, run)

    def _settings(self) -> dict[str, Any]:
        """Return the parameters that stand for settings of the algorithm."""
        return {name: getattr(self, name) for name in ("max_size", "max_terms", "monotonic_cst")}

    def _pose(
        self, given: Part, algorithm: Algorithm, seed: int, earlier: Front | None
    ) -> tuple[Table, tuple[Inputs, Task, Problem]]:
        """Return the rows that have weight, and them as the algorithm needs them."""
        table, y, sample_weight, groups, sigma = given
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        # An algorithm that scales the data itself also holds out its own validation rows.
        standardize = not algorithm.standardizes
        old_inputs, old_target = (
            (earlier.inputs_in_use(), earlier.target) if earlier else (None, None)
        )
        bars = None if sigma is None else training.read_sigma(sigma, len(table))
        weights = relative_weights(
            sample_weight if bars is None else (bars.min() / bars) ** 2, len(table)
        )
        task = self._task(y, len(table), weights, standardize, old_target)._replace(sigma=bars)
        if groups is not None:
            task = task._replace(groups=training.read_groups(groups, len(table)))
        split_seed, reads_tables = seed if standardize else None, algorithm.reads_tables
        run = training.prepare_run(table, task, standardize, split_seed, old_inputs, reads_tables)
        return table if task.weights is None else table[task.weights > 0], run

    def _task(
        self, y: Any, rows: int, weights: Floats | None, standardize: bool, earlier: Any
    ) -> Task:
        raise NotImplementedError

    def _calibrated(self, target: Any, program: Program, problem: Problem) -> Target:
        return target

    def _table_like_training(self, X: Any) -> Table:
        """Return a table, once it is known to have the columns of the earlier fit."""
        raise NotImplementedError

    def _quantile(self) -> float | None:
        """Return the quantile that predictions aim at, if they do not aim at the mean."""
        return None

    def _file_contents(self, explanation: Explanation, named_columns: bool) -> model_file.Contents:
        names = sorted(
            inspect.signature(ClassLearner if self._classifies else QuantityLearner).parameters
        )
        parameters = parameters_to_json({name: getattr(self, name) for name in names})
        evidence = explanation.all_evidence()
        return model_file.Contents(parameters, named_columns, explanation.front, evidence)


class ClassLearner(Learner):
    """Learns classes."""

    _classifies = True

    def __init__(
        self,
        algorithm: Algorithm | str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = 1,
        *,
        max_size: int | None = None,
        max_terms: int | None = None,
        monotonic_cst: Any = None,
        generations: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            algorithm,
            time_limit,
            random_state,
            n_jobs,
            max_size=max_size,
            max_terms=max_terms,
            monotonic_cst=monotonic_cst,
            generations=generations,
            warm_start=warm_start,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def _task(
        self, y: Any, rows: int, weights: Floats | None, standardize: bool, earlier: Classes | None
    ) -> Task:
        classes, indices = read_classes(y)
        check_rows(len(indices), rows)
        if self.class_weight is not None:
            by_row = self._class_weights(classes.labels, np.bincount(indices, weights))[indices]
            weights = relative_weights(by_row if weights is None else by_row * weights, rows)
        if earlier:
            positions = pd.Index(earlier.labels).get_indexer(classes.labels)
            if positions.min() < 0:
                label = classes.names[positions.argmin()]
                raise ValueError(
                    f"warm_start cannot add a class, but y has the new label {label!r}"
                )
            classes, indices = Classes(earlier.name, earlier.labels), positions[indices]
        return Task.of_classes(classes, indices, weights)

    def _class_weights(self, labels: NDArray[Any], totals: NDArray[Any]) -> Floats:
        if not isinstance(self.class_weight, dict):
            check_choice("class_weight, unless a dict,", self.class_weight, ["balanced"])
            return 1 / np.where(totals > 0, totals, 1)
        for label, weight in self.class_weight.items():
            check_number(f"the class_weight of {label!r}", weight)
        known = labels.tolist()
        unknown = [label for label in self.class_weight if label not in known]
        if unknown and not set(known) <= set(self.class_weight):  # a fold may lack a class
            raise ValueError(f"class_weight has the label {unknown[0]!r}, which y does not have")
        return np.array([self.class_weight.get(label, 1) for label in known], float)

    def _calibrated(self, target: Classes, program: Program, problem: Problem) -> Classes:
        rows = slice(None, None, 1 + problem.rows * problem.outputs // _CALIBRATION_CELLS)
        weights = None if problem.sample_weight is None else problem.sample_weight[rows]
        return target.calibrated(target.decode(program(problem.X[rows])), problem.y[rows], weights)


class QuantityLearner(Learner):
    """Learns numbers."""

    _classifies = False

    def __init__(
        self,
        algorithm: Algorithm | str | None = None,
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = 1,
        *,
        loss: str | Loss = "squared",
        quantile: float = 0.5,
        noise: str = "auto",
        template: str | None = None,
        units: Mapping[Any, str] | None = None,
        target_unit: str | None = None,
        max_size: int | None = None,
        max_terms: int | None = None,
        monotonic_cst: Any = None,
        generations: int | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            algorithm,
            time_limit,
            random_state,
            n_jobs,
            max_size=max_size,
            max_terms=max_terms,
            monotonic_cst=monotonic_cst,
            generations=generations,
            warm_start=warm_start,
            verbose=verbose,
        )
        self.loss = loss
        self.quantile = quantile
        self.noise = noise
        self.template = template
        self.units = units
        self.target_unit = target_unit

    def _learn(self, given: Part, callbacks: Callbacks, earlier: Front | None = None) -> Learnt:
        if given.sigma is not None and (given.sample_weight is not None or self.noise != "auto"):
            raise ValueError(
                "sigma says how much each row counts, so it cannot go with sample_weight or noise"
            )
        return super()._learn(given, callbacks, earlier)

    def _settings(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in ("template", "units", "target_unit")}
        return super()._settings() | given | {"noise": None if self.noise == "auto" else self.noise}

    def _task(
        self,
        y: Any,
        rows: int,
        weights: Floats | None,
        standardize: bool,
        earlier: Quantities | None,
    ) -> Task:
        names, values = read_quantities(y)
        check_rows(len(values), rows)
        loss = loss_named(self.loss, self.quantile)
        is_native = self.loss in ("squared", "absolute")  # which every algorithm has in the core
        return Task.of_quantities(
            names, values, weights, standardize, earlier, self.loss if is_native else loss
        )

    def _quantile(self) -> float | None:
        if self.loss == "quantile":
            return self.quantile
        return 0.5 if self.loss == "absolute" else None
