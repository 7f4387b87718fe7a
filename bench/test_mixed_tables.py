"""The default estimators on real tables, beside CatBoost, EBM, LightGBM and a linear model."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, r2_score

import mixed_tables
import peers
import plgp
from plgp.program.pieces import pieces_of

pytestmark = pytest.mark.filterwarnings("ignore")  # the peers warn about convergence

SETTINGS = {
    "plgp": {},
    "unevolved": {"algorithm": plgp.FittedPLGP(evolved_terms=False, formulas=False)},
    "short": {"max_terms": 15},
    **{f"seed{seed}": {"random_state": seed} for seed in (1, 2, 3)},
}


@pytest.fixture
def wheels(request):
    return request.config.cache.mkdir("wheels")


def measure(name, classifies, X, X_test, y, y_test):
    """Return the share of a constant's test loss that a model removes, and what it took."""
    if name in SETTINGS:
        model = (plgp.PLGPClassifier if classifies else plgp.PLGPRegressor)(**SETTINGS[name])
    else:
        model, both = peers.for_mixed_table(name, classifies, pd.concat([X, X_test]))
        X, X_test = both.iloc[: len(X)], both.iloc[len(X) :]
    started = time.process_time()
    model.fit(X, y)
    result = {"seconds": time.process_time() - started}
    if classifies:
        shares = y.value_counts(normalize=True)
        constant = -np.log(y_test.map(shares)).mean()
        score = 1 - log_loss(y_test, model.predict_proba(X_test)) / constant
    else:
        score = r2_score(y_test, model.predict(X_test))
    if name in SETTINGS:
        factors = model.program_.factors
        result |= {"terms": len(factors), "evolved": sum(not pieces_of(one) for one in factors)}
    return {"score": max(score, 0), **result}


@pytest.mark.parametrize("name", [*SETTINGS, "lightgbm", "linear", "catboost", "ebm"])
def test_twelve_tables(benchmark, report, wheels, name):
    def run():
        return pd.DataFrame(
            {
                table: measure(name, source.has_classes, *mixed_tables.split(table, wheels))
                for table, source in mixed_tables.SOURCES.items()
            }
        ).T

    results = benchmark.pedantic(run)
    report("\n" + pd.concat([results, results.agg(["mean", "median"])]).round(3).to_string())


def test_all_of_flight_delay(benchmark, report, wheels):
    parts = mixed_tables.split("flight_delay", wheels, most_rows=10**6)
    results = benchmark.pedantic(
        lambda: {name: measure(name, False, *parts) for name in ("plgp", "lightgbm")}
    )
    report("\n" + pd.DataFrame(results).T.round(3).to_string())


def test_two_threads(race, report):
    X, y = make_friedman1(100_000, 20, noise=1, random_state=0)
    fits = {f"threads_{n}": lambda n=n: plgp.PLGPRegressor(n_jobs=n).fit(X, y) for n in (1, 2)}
    one, two = race(rounds=3, **fits).values()
    report(f"{one:.2f} s on one thread, and {one / two:.2f} times as fast on two")


FIT_ALONE = """
import re, sys, time, plgp
from sklearn.datasets import make_friedman1
X, y = make_friedman1(*map(int, sys.argv[1:]), noise=1, random_state=0)
plgp.PLGPRegressor().fit(X[:20, :5], y[:20])
started = time.process_time()
plgp.PLGPRegressor().fit(X, y)
peak = re.search("VmHWM:(.*) kB", open("/proc/self/status").read())[1]  # getrusage has the parent's
print(time.process_time() - started, int(peak) / 1024)
"""


@pytest.mark.parametrize(
    "shapes", [[(10**5, 20), (10**6, 20)], [(100, 2000), (100, 20_000)]], ids=["rows", "columns"]
)
def test_ten_times_the_table(benchmark, report, shapes):
    def run(shape):
        printed = subprocess.check_output([sys.executable, "-c", FIT_ALONE, *map(str, shape)])
        return "{} x {}: {:.2f} s, {:.0f} MiB".format(*shape, *map(float, printed.split()))

    report("; ".join(benchmark.pedantic(lambda: list(map(run, shapes)))))
