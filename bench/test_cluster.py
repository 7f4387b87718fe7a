"""One fit over a cluster of real processes, and files larger than memory.

PLGP_BENCH_SCALE multiplies the number of rows, for a small machine.
"""

import os
import re
import resource
import subprocess
import sys
import time
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import plgp

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

SCALE = float(os.environ.get("PLGP_BENCH_SCALE", 1))
COLUMNS = [f"x{at}" for at in range(20)]
PARTITION_ROWS, RARE = 250_000, 1 / 30_000
TEST_SEED = 10**6


def is_rare(X):
    return (X.x18 < RARE**0.5) & (X.x19 > 1 - RARE**0.5)


def partition(seed, rows=PARTITION_ROWS, rare_effect=0):
    """Friedman's first function, with a step, a hinge and a conditional slope."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((len(COLUMNS), rows), np.float32).T, columns=COLUMNS)
    y = 10 * np.sin(np.pi * X.x0 * X.x1) + 20 * (X.x2 - 0.5) ** 2 + 10 * X.x3 + 5 * X.x4
    y += 3 * (X.x5 > 0.7) + 8 * (X.x6 - 0.4).clip(0) + 4 * X.x7 * (X.x8 < 0.3)
    return X.assign(y=y + rare_effect * is_rare(X) + rng.normal(0, 2, rows))


def frame(rows, size=PARTITION_ROWS, **options):
    count = max(round(rows / size), 2)
    return dd.from_map(partition, range(count), rows=size, meta=partition(0, 0), **options)


def score(model):
    test = partition(TEST_SEED)
    return r2_score(test.y, model.predict(test[COLUMNS]))


@contextmanager
def cluster_of(workers):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False},
            **options,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert len(client.run(exec, "import plgp.estimators, dask.dataframe")) == workers
        yield client


def timed_fit(model, client, table):
    """Return the seconds of a fit on the clock, and of the CPU in the workers and here."""
    table = table.persist()
    distributed.wait(table)

    def clocks():
        on_workers = sum(client.run(time.process_time).values())
        return np.array([time.perf_counter(), on_workers, time.process_time()])

    before = clocks()
    model.fit(table[COLUMNS], table.y)
    return clocks() - before


def described(seconds):
    return "{:.1f} s ({:.1f} s of CPU on the workers and {:.1f} s here)".format(*seconds)


@pytest.fixture
def once(benchmark):
    return lambda function: benchmark.pedantic(function, rounds=1)


@pytest.mark.filterwarnings("ignore::UserWarning:lightgbm", "ignore:Parameter n_jobs")
def test_beside_lightgbm(once, report):
    """Target: its score, in at most 3 times its time."""
    lightgbm = pytest.importorskip("lightgbm")
    table = frame(10**7 * SCALE)
    ours, theirs = plgp.PLGPRegressor(), lightgbm.DaskLGBMRegressor(verbose=-1)
    with cluster_of(2) as client:
        own = once(lambda: timed_fit(ours, client, table))
        report(f"plgp: R² {score(ours):.4f} at size {ours.size_} in {described(own)}")
        other = timed_fit(theirs, client, table)
    report(f"{table.npartitions * PARTITION_ROWS:,} rows, {own[0] / other[0]:.2f}× the time")
    report(f"LightGBM: R² {score(theirs.to_local()):.4f} in {described(other)}")


def test_two_workers_against_one_for_rows(once, report):
    """Target: 1.7 times as fast."""
    table, models, seconds = frame(10**7 * SCALE), [], []

    def fit(workers):
        models.append(plgp.PLGPRegressor())
        with cluster_of(workers) as client:
            seconds.append(timed_fit(models[-1], client, table))
        report(f"{workers} workers: {described(seconds[-1])}")

    once(lambda: [fit(1), fit(2)])
    assert models[0].program_ == models[1].program_
    report(f"{seconds[0][0] / seconds[1][0]:.2f}×, R² {score(models[0]):.4f}")


def test_the_same_rows_in_memory(once, report):
    """Target: a score within .002 of the cluster's."""
    rows, started = frame(10**7 * SCALE).compute(), time.process_time()
    model = once(lambda: plgp.PLGPRegressor().fit(rows[COLUMNS], rows.y))
    report(f"{len(rows):,} rows: {time.process_time() - started:.1f} s, R² {score(model):.4f}")


def test_two_workers_against_one_for_formulas(once, report):
    """Target: 1.7 times as fast. The formula is too hard to be found early."""
    X = np.random.default_rng(0).uniform(1, 3, (500, 5))
    a, b, c, d, e = X.T
    y = a * np.sin(b * c + np.log(d + e)) / np.sqrt(1 + np.exp(a - d) * np.cos(e / b) ** 2)
    models, seconds = [], []

    def fit(workers):
        models.append(plgp.PLGPRegressor(units={}, generations=20))
        with cluster_of(workers), joblib.parallel_config("dask"):
            started = time.perf_counter()
            models[-1].fit(X, y)
            seconds.append(time.perf_counter() - started)

    once(lambda: [fit(1), fit(2)])
    assert models[0].program_ == models[1].program_
    report(f"{seconds[0]:.1f} s and {seconds[1]:.1f} s, {seconds[0] / seconds[1]:.2f}×")


def test_a_rare_rule(once, report):
    """Target: a rule that holds for 1 row in 30,000 is found."""
    effect, table = 40, frame(10**7 * SCALE, rare_effect=40)
    with cluster_of(2):
        model = once(lambda: plgp.PLGPRegressor().fit(table[COLUMNS], table.y))
    usual = partition(TEST_SEED, 10_000)[COLUMNS]
    rare = usual.assign(x18=usual.x18 * RARE**0.5, x19=1 - usual.x19 * RARE**0.5)
    found = np.mean(model.predict(rare) - model.predict(usual))
    report(f"{table.npartitions * PARTITION_ROWS:,} rows: found {found:.1f} of {effect}")


@pytest.mark.parametrize("rows", [5 * 10**6, 5 * 10**7])
def test_parquet_in_two_gigabytes(once, report, tmp_path, rows):
    """Target: it finishes, and memory is flat from 5 million rows."""
    files = max(round(rows * SCALE / 10**6), 5)
    for number in range(files):
        table = partition(number, 10**6)
        table.to_parquet(tmp_path / f"{number}.parquet", use_dictionary=False, compression=None)

    def fit():
        command = [sys.executable, "-m", "plgp", "fit", tmp_path, "-t", "y", "-j", "2"]
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
        ) as process:
            return process.stdout.read(), *os.wait4(process.pid, 0)[1:]

    try:
        text, status, usage = once(fit)
    finally:
        for path in tmp_path.iterdir():
            path.unlink()
    assert status == 0
    report(
        f"{files} million rows: {usage.ru_maxrss / 1024:.0f} MiB at most, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {re.search('Test R²: .{6}', text)[0]}"
    )


@pytest.mark.parametrize("workers", [2, 16])
def test_traffic(once, report, monkeypatch, workers):
    """What a round sends and receives, with two small partitions on each worker."""
    from distributed.protocol import pickle

    from plgp._support.cluster import OnCluster

    passes, total = [], OnCluster.total

    def counted(self, job, combine):
        def size(value):
            return len(pickle.dumps(value))

        def combine_and_count(results):
            if len(results) == len(self.futures):  # and not those already combined
                samples = sum(size(one.sample) for one in results if hasattr(one, "sample"))
                sums = (sum(map(size, results)) - samples) / len(results)
                passes.append((size(job), sums, samples))
            return combine(results)

        return total(self, job, combine_and_count)

    monkeypatch.setattr(OnCluster, "total", counted)
    table, marks = frame(512_000, 256_000 // workers), []
    with cluster_of(workers):
        model = plgp.PLGPRegressor(plgp.FittedPLGP(formulas=False), generations=16)
        mark = lambda _: marks.append((len(passes), time.process_time()))  # noqa: E731
        once(lambda: model.fit(table[COLUMNS], table.y, callbacks=mark))
    (first, started), (last, ended), rounds = marks[0], marks[-1], len(marks) - 1
    sent, sums, samples = np.sum(passes[first:last], axis=0) / rounds / 1000
    report(
        f"{table.npartitions} partitions, {rounds} rounds, {len(passes)} passes in all. A round "
        f"has {(last - first) / rounds:.1f} passes, {sent:.0f} kB to each partition and "
        f"{sums:.0f} kB from it, {samples:.0f} kB of sample in all, and "
        f"{(ended - started) / rounds:.2f} s of CPU in the caller and scheduler"
    )
