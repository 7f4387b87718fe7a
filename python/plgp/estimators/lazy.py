"""Predicts and scores Dask collections, partition by partition."""

import copy
import functools
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._support.partitions import is_dask
from ..evolution.search import r_squared
from ..preparation.survey import Part
from .partitioned import delayed_parts, delayed_rows

if TYPE_CHECKING:
    from .base import PLGPEstimator

Method = TypeVar("Method", bound=Callable[..., Any])


def lazy_on_dask(method: Method) -> Method:
    """Let a method that predicts take a Dask collection, and give a Dask array."""

    @functools.wraps(method)
    def predict(self: "PLGPEstimator", X: Any, *arguments: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *arguments, **options)
        import dask
        import dask.array as da

        call = partial(_predicted, method.__name__, arguments, options)
        if X.ndim != 2:
            raise ValueError("X must have the shape (rows, columns)")
        blank = pd.DataFrame(np.nan, [0], getattr(X, "columns", range(X.shape[1])))
        with warnings.catch_warnings(action="ignore"):
            empty = call(self, None, blank)[:0]  # which also checks the columns now
        shared, parts = _delayed_model(self), delayed_rows(X, like=None)
        lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)
        results = (dask.delayed(call, pure=False)(shared, empty, part) for part in parts)
        return da.concatenate(
            [
                da.from_delayed(result, (length, *empty.shape[1:]), meta=empty)
                for result, length in zip(results, lengths, strict=True)
            ]
        )

    return cast(Method, predict)


def _predicted(name: str, arguments: Any, options: Any, model: Any, empty: Any, X: Any) -> Any:
    return getattr(model, name)(X, *arguments, **options) if len(X) else empty


def _delayed_model(estimator: "PLGPEstimator") -> Any:
    import dask

    model = copy.copy(estimator)  # so that a later fit changes nothing
    model.__dict__.pop("run_", None)
    return dask.delayed(model, traverse=False, pure=False)


class ScoringMixin:
    """The `score` of both estimators. Rows in memory go on to scikit-learn's own."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return a classifier's accuracy or a regressor's R², as scikit-learn does.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. Dask collections stay in their partitions.

        Returns
        -------
        float
        """
        if is_dask(X):
            return _score_on_dask(cast("PLGPEstimator", self), Part(X, y, sample_weight))
        return super().score(X, y, sample_weight)  # type: ignore[misc]


def _score_on_dask(estimator: "PLGPEstimator", given: Part) -> float:
    """Return the accuracy or R² of Dask collections, from a few sums for each partition."""
    import dask

    estimator._explained()
    model, tally = _delayed_model(estimator), dask.delayed(_tally, pure=False)
    tallies = dask.compute(*(tally(model, part) for part in delayed_parts(given)))
    if not any(tallies):
        raise ValueError("X has no rows to score")
    weights, errors, *moments = map(np.array, zip(*filter(None, tallies), strict=True))
    mean = partial(np.average, axis=0, weights=weights)
    if estimator._classifies:
        return float(1 - mean(errors))
    means, variances = moments
    return r_squared(mean(errors), mean(variances + (means - mean(means)) ** 2))


def _tally(model: "PLGPEstimator", part: Part) -> tuple[Any, ...]:
    """Return the weight and the mean error, and for numbers their mean and variance."""
    if not part.rows:
        return ()
    weights = np.ones(part.rows) if part.sample_weight is None else part.sample_weight.to_numpy()
    mean = partial(np.average, axis=0, weights=weights)
    predicted = model.predict(part.X).reshape(part.rows, -1)
    y = part.y.to_numpy().reshape(part.rows, -1)
    if y.shape != predicted.shape or pd.isna(y).any():
        raise ValueError("y must have the shape of the predictions, and no missing value")
    if model._classifies:
        return weights.sum(), mean(y != predicted)[0]
    y = y.astype(float)
    return weights.sum(), mean((y - predicted) ** 2), mean(y), mean((y - mean(y)) ** 2)
