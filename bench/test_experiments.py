import itertools
import time
from functools import partial

import joblib
import pytest
from sklearn.datasets import load_digits

import plgp

X, y = load_digits(return_X_y=True)
ALGORITHMS = {"lgp": plgp.LGP(), "plgp": plgp.PLGP()}


@pytest.fixture
def two_dask_workers():
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster):
        yield


def on(backend, n_jobs, **options):
    with joblib.parallel_config(backend):
        return plgp.compare(ALGORITHMS, X, y, n_jobs=n_jobs, **options)


@pytest.fixture(params=["loky", "dask"])
def backend(request, report):
    """The name of a backend whose two workers have started and imported plgp."""
    started = time.perf_counter()
    if request.param == "dask":
        request.getfixturevalue("two_dask_workers")
    on(request.param, 2, runs=4, generations=0)
    report(f"{time.perf_counter() - started:.1f} s until the workers were ready")
    return request.param


@pytest.mark.parametrize("generations", [60, 200])
def test_two_workers(race, report, backend, tmp_path, generations):
    size, costs, folders = {"runs": 10, "generations": generations}, [], itertools.count()

    def two():
        started, cpu = time.perf_counter(), time.process_time()
        runs = on(backend, 2, folder=tmp_path / str(next(folders)), **size).runs
        spent = time.perf_counter() - started, time.process_time() - cpu
        costs.append((*(part / len(runs) for part in spent), runs["seconds"].mean()))

    seconds = race(3, one=partial(on, "loky", 1, **size), two=two)
    wall, caller, search = min(costs)
    report(f"{seconds['one'] / seconds['two']:.2f}x one worker ({seconds['one']:.1f} s)")
    report(
        f"beside a search of {search:.2f} s, a run takes {1e3 * (2 * wall - search):.0f} ms of a "
        f"worker, idle time included, and {1e3 * caller:.1f} ms of the caller's CPU"
    )


def test_restart(race, report, tmp_path):
    run = partial(on, "loky", 1, runs=20, generations=1, folder=tmp_path)
    run()
    report(f"{1e3 * race(3, again=run)['again'] / 40:.2f} ms per stored run")
