"""Time and peak memory of a whole fit, at a usual size and at ten times it. Needs Linux."""

import multiprocessing
import re
import time
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_friedman1

import plgp
from plgp.algorithms import NAMES

USUAL = {"rows": 5_000, "features": 20, "generations": 50}


def mebibytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cost(name, classifies, rows, features, generations):
    """Return the seconds of a fit, and the most memory that it adds to the process."""
    if classifies:
        data = make_classification(rows, features, n_informative=8, n_classes=5, random_state=0)
    else:
        data = make_friedman1(rows, features, noise=1, random_state=0)
    kind = plgp.PLGPClassifier if classifies else plgp.PLGPRegressor
    kind(name, generations=0).fit(data[0][:50], data[1][:50])  # imports
    model = kind(name, generations=None if name == "fitted" else generations)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, started = mebibytes("VmRSS"), time.perf_counter()
    model.fit(*data)
    return time.perf_counter() - started, mebibytes("VmHWM") - before


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_ten_times(benchmark, report, task):
    sizes = {"usual": USUAL} | {f"10x {key}": USUAL | {key: 10 * USUAL[key]} for key in USUAL}

    def measure(name, size):
        if name == "fitted" and size["generations"] != USUAL["generations"]:
            return ""  # it ends by itself
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, memory = pool.apply(cost, (name, task == "classification"), size)
        return f"{seconds:.2f} s, {memory:.0f} MiB"

    def table():
        return {key: {name: measure(name, size) for name in NAMES} for key, size in sizes.items()}

    report(f"\n{pd.DataFrame(benchmark.pedantic(table)).to_string()}")
