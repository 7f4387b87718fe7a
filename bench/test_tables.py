"""Accuracy, size and fitting time of the default estimators, beside their peers."""

import time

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


def contenders(classifies):
    models = {
        "plgp": plgp.PLGPClassifier() if classifies else plgp.PLGPRegressor(),
        "boosting": peers.boosting(classifies),
        "network": peers.network(classifies),
    }
    if not classifies:
        models["size 100"] = plgp.PLGPRegressor(max_size=100, time_limit=1)
        models["operon"] = peers.operon_for_tables()
    return models


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_against_peers(benchmark, report, data_folder, split, task):
    def run():
        return pd.DataFrame(
            {"table": path.stem, "model": name, **measure(model, *split(path.stem))}
            for path in sorted(data_folder.glob(f"{task}/*.csv"))
            for name, model in contenders(task == "classification").items()
        ).pivot(index="table", columns="model")

    results = benchmark.pedantic(run)
    for column in "score", "size", "seconds":
        table = results[column].dropna(axis=1).astype(float)
        report(f"{column}\n{pd.concat([table, table.agg(['mean'])]).round(4).to_string()}")
    sizes, seconds = results["size"], results["seconds"].sum()
    report(f"median size {(sizes['plgp'] / sizes['boosting']).median():.3f} of boosting's")
    report(f"fitting takes {seconds['plgp'] / seconds['boosting']:.1f}x boosting's time")
