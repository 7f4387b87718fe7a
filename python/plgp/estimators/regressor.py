"""The regressor."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from .._support.arrays import Floats
from ..preparation.outcomes import read_quantities
from ..preparation.targets import Quantities
from .base import PLGPEstimator
from .training import Task, check_rows


class PLGPRegressor(RegressorMixin, PLGPEstimator):
    """A regressor that is a small program or a formula, with one output per target.

    It has the parameters, attributes and methods of `plgp.estimators.base.PLGPEstimator`.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    >>> PLGPRegressor().fit(X, X[:, 0] / X[:, 1]).predict([[3, 2]]).round(2).tolist()
    [1.5]
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.regressor_tags.poor_score = self._scores_poorly()
        return tags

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
        return Task.of_quantities(names, values, weights, standardize, earlier)

    def _baseline(self, task: Task) -> float:
        mean = np.average(task.encoded, axis=0, weights=task.weights)
        return float(np.average((task.encoded - mean) ** 2, axis=0, weights=task.weights).mean())

    def predict(self, X: Any) -> Floats:
        """Return the prediction for each row. It is always finite.

        Parameters
        ----------
        X : DataFrame or array-like, shape (rows, columns)
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows,) or (rows, targets)
            With as many dimensions as `y` had.
        """
        values, target = self._run(X), self.model_.target
        return values[:, 0] if isinstance(target, Quantities) and target.is_vector else values
