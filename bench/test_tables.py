"""Accuracy, size and fitting time of the default estimators, beside their peers."""

import time
from functools import partial

import pandas as pd
import pytest

import peers
import plgp

pytestmark = pytest.mark.filterwarnings("ignore")  # the peers warn about convergence


def measure(model, X, X_test, y, y_test):
    started = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - started
    size = (
        peers.tree_nodes(model) if hasattr(model, "_predictors") else getattr(model, "size_", None)
    )
    return {"score": model.score(X_test, y_test), "size": size, "seconds": seconds}


def estimator(classifies, **settings):
    return (plgp.PLGPClassifier if classifies else plgp.PLGPRegressor)(**settings)


CONTENDERS = {
    "plgp": estimator,
    "unevolved": partial(estimator, algorithm=plgp.FittedPLGP(evolved_terms=False, formulas=False)),
    "capped": partial(estimator, max_size=100, time_limit=1),
    "boosting": peers.boosting,
    "catboost": peers.catboost,
    "network": peers.network,
    "operon": lambda classifies: None if classifies else peers.operon_for_tables(),
}


@pytest.mark.parametrize("name", CONTENDERS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_clean_tables(benchmark, report, data_folder, split, task, name):
    make = partial(CONTENDERS[name], task == "classification")
    if make() is None:
        pytest.skip("it has no classifier")
    tables = [path.stem for path in sorted(data_folder.glob(f"{task}/*.csv"))]
    results = benchmark.pedantic(
        lambda: {table: measure(make(), *split(table)) for table in tables}
    )
    table = pd.DataFrame(results, dtype=float).T.dropna(axis=1)
    report("\n" + pd.concat([table, table.agg(["mean"])]).round(4).to_string())
