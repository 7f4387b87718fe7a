"""A scikit-learn estimator that is fitted on the splits of a comparison, beside its algorithms."""

import sys
import time
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from ..estimators.base import PLGPEstimator
from .data import Data, Split, r_squared


class Baseline:
    """An unfitted estimator.

    Attributes
    ----------
    parameters : dict
        Its own, and those of the estimators inside it.
    prepares : bool
        Whether it is or holds something that prepares tables, and so gets the table as given.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = clone(estimator)
        self.parameters = self.estimator.get_params(deep=True)
        parts = [self.estimator, *self.parameters.values()]
        self.prepares = any(isinstance(part, Pipeline | PLGPEstimator) for part in parts)

    def check_task(self, name: str, task: str) -> None:
        """Refuse a classifier for a regression, and the reverse."""
        if (is_regressor if task == "classification" else is_classifier)(self.estimator):
            raise ValueError(
                f"the estimator {name!r} does not suit the task, which is {task}: "
                "choose another, or set the task"
            )

    def depends_on(self, data: Data) -> list[object]:
        """Return what its results depend on, beyond the data's digest and the run's settings."""
        package = sys.modules.get(type(self.estimator).__module__.partition(".")[0])
        given = data.given if self.prepares else None
        return [self.estimator, self.parameters, getattr(package, "__version__", None), given]

    def run(self, data: Data, seed: int, standardize: bool) -> dict[str, Any]:
        """Fit it on the training rows of that seed, and return its scores and its time."""
        parts = data.split(seed)
        if self.prepares:
            assert data.given is not None
            tables = [data.given.take(rows, axis=0) for rows in parts]
            training = tables[0]
        else:
            split = Split(data, seed, standardize)
            tables = [features.astype(float) for features in split.features(clipped=False)]
            training = split.problem.X.astype(float)  # whose category means are out of fold
        truths = [_targets(data)[rows] for rows in parts]
        seeds = {
            name: seed
            for name, value in self.parameters.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        model = clone(self.estimator).set_params(**seeds)
        with threadpool_limits(1):  # it may have loaded libraries of its own
            started = time.perf_counter()
            model.fit(training, truths[0])
            record = {"seconds": time.perf_counter() - started}
            for measure, X, y in zip(("train", "test"), tables, truths, strict=True):
                predicted = np.asarray(model.predict(X)).reshape(y.shape)
                score = np.mean(predicted == y) if data.classes else r_squared(y, predicted)
                record[measure] = float(score)
        return record | ({"size": model.size_} if isinstance(model, PLGPEstimator) else {})


def _targets(data: Data) -> Any:
    if data.classes:
        return data.classes.labels[data.y]  # which a parameter such as class_weight may name
    return data.y[:, 0] if data.y.shape[1] == 1 else data.y
