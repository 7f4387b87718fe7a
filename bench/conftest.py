"""Shared fixtures. Every case times its contenders in turns, and reports their ratio."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

REPORT = []


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="folder with classification/ and regression/ tables")


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("results")
    for line in REPORT:
        terminalreporter.write_line(line)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def usual_float_errors():
    """Importing emlearn makes NumPy raise on all of them."""
    with np.errstate(all="warn", under="ignore"):
        yield


@pytest.fixture(scope="session")
def data_folder(request):
    return request.config.getoption("--data") or pytest.skip("needs --data FOLDER")


@pytest.fixture(scope="session")
def split(data_folder):
    """split(name) gives X_train, X_test, y_train, y_test of a table's standard split."""

    def load(name):
        (path,) = data_folder.glob(f"*/{name}.csv")
        table = pd.read_csv(path)
        X, y = table.drop(columns="target").to_numpy(float), table["target"].to_numpy()
        strata = y if path.parent.name == "classification" else None
        return train_test_split(X, y, test_size=0.3, random_state=0, stratify=strata)

    return load


@pytest.fixture
def report(request, benchmark):
    """report(text) adds a line to the summary and to the benchmark's saved results."""

    def add(text):
        REPORT.append(f"{request.node.name}: {text}")
        benchmark.extra_info.setdefault("report", []).append(text)

    return add


@pytest.fixture
def race(benchmark):
    """race(name=function, ...) gives each function's best time in seconds."""

    def run(rounds=5, **contenders):
        best = dict.fromkeys(contenders, float("inf"))

        def one_round():
            for name, function in contenders.items():
                started = time.perf_counter()
                function()
                best[name] = min(best[name], time.perf_counter() - started)

        benchmark.pedantic(one_round, rounds=rounds)
        return best

    return run
