"""The classifier."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .._support.arrays import Floats
from .._support.checks import check_choice, check_number
from ..evolution.search import Algorithm
from ..preparation.outcomes import read_classes
from ..preparation.targets import Classes
from ..problem import Problem, relative_weights
from ..program import Program
from .base import PLGPEstimator
from .partitioned import lazy_on_dask
from .training import Task, check_rows

_CALIBRATION_CELLS = 2**16


class PLGPClassifier(ClassifierMixin, PLGPEstimator):
    """A classifier that is a small program, with one output per class.

    It has the parameters, attributes and methods of `plgp.estimators.base.PLGPEstimator`.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        A weight for each label, which multiplies the sample weights.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> PLGPClassifier().fit(X, y).predict(X[:2]).tolist()
    [0, 0]
    """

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._scores_poorly()
        return tags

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

    @property
    def _classes(self) -> Classes:
        target = self._fitted_front().target
        assert isinstance(target, Classes)
        return target

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted labels."""
        return self._classes.labels

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label of each row.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows,)
        """
        return self.classes_[self._run(X, labels=True)]

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, in the order of `classes_`.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows, classes)
        """
        return self._classes.probabilities(self._run(X))

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """Return the program's output for each class.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows, classes) or (rows,)
            With two classes, the second's output less the first's.
        """
        scores = self._run(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
