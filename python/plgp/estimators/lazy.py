"""Predicts and scores Dask collections, partition by partition."""

import copy
import functools
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import pandas as pd

from .._support.partitions import is_dask
from .partitioned import delayed_rows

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
        model = copy.copy(self)  # so that a later fit changes nothing
        model.__dict__.pop("run_", None)
        shared = dask.delayed(model, traverse=False, pure=False)
        parts = delayed_rows(X, like=None)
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
