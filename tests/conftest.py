import signal

import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits

import plgp

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
# A shell starts background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def digits():
    """A classification problem of 600 rows, 64 features and 10 classes."""
    X, y = load_digits(return_X_y=True)
    return plgp.Classification(X[:600], y[:600])


@pytest.fixture(scope="session")
def surface():
    """A regression problem of 300 rows, 3 features and 2 targets."""
    X = np.random.default_rng(0).uniform(-2, 2, (300, 3))
    return plgp.Regression(X, np.stack([X[:, 0] * X[:, 1] + X[:, 2], X[:, 0] ** 2], axis=1))


@pytest.fixture
def dask_cluster():
    """dask_cluster(workers, **scheduler_options) starts one on free loopback ports."""
    distributed = pytest.importorskip("distributed")

    def start(workers, **options):
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # None would still listen on port 8787 of every host
            scheduler_kwargs={"dashboard": False, **options},
        )

    return start
