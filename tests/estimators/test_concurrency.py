import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import plgp
from samples import BRIEF, QUICK, mixed_table

SEEDS = range(3)


def fit_and_predict(seed):
    X, y = mixed_table(3000)
    return plgp.PLGPRegressor(BRIEF, random_state=seed, n_jobs=2).fit(X, y).predict(X)


@pytest.fixture(scope="module")
def expected():
    return [fit_and_predict(seed) for seed in SEEDS]


def test_fitting_in_threads(expected):
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(fit_and_predict, SEEDS)), expected)


def test_fitting_in_joblib(expected):
    results = joblib.Parallel(2)(joblib.delayed(fit_and_predict)(seed) for seed in SEEDS)
    np.testing.assert_array_equal(results, expected)


def test_fitting_after_fork(expected):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # forking a process that has threads
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results = pool.map_async(fit_and_predict, SEEDS).get(timeout=300)
    np.testing.assert_array_equal(results, expected)


def test_threads_share_one_model():
    X, y = mixed_table(6000)
    model = plgp.PLGPRegressor(**QUICK, n_jobs=2).fit(X, y)
    parts = [X[first::4] for first in range(4)] * 4
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.predict, parts))
    np.testing.assert_array_equal(results, [model.predict(part) for part in parts])


def test_fitting_in_threads_leaves_blas_as_it_was(expected):
    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fit_and_predict, SEEDS))
    assert threadpool_info() == before
