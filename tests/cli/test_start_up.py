"""The commands leave out the libraries that take longer to import than a small table to fit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

RUN = """
import atexit, sys
from plgp.cli import main
atexit.register(lambda: print("\\nloaded:", *sorted({name.split(".")[0] for name in sys.modules})))
main()
"""


def loaded(*arguments):
    command = [sys.executable, "-c", RUN, *map(str, arguments)]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return set(text.rpartition("loaded:")[2].split())


@pytest.mark.parametrize("target", ["y", "kind"])
def test_fitting_and_predicting_need_neither_scikit_learn_nor_scipy(tmp_path, target):
    rng, data, model = np.random.default_rng(0), tmp_path / "data.csv", tmp_path / "model.json"
    x = rng.uniform(1, 5, 60)
    columns = {"y": rng.normal(x**2, 0.3), "kind": np.array(list("abc"))[x.astype(int) % 3]}
    pd.DataFrame({"x": x, target: columns[target]}).to_csv(data, index=False)
    for arguments in ("fit", data, "-t", target, "-o", model), ("predict", model, data):
        modules = loaded(*arguments)
        assert "pandas" in modules
        assert not modules & {"sklearn", "scipy", "sympy", "matplotlib"}


def test_help_needs_no_numerical_library():
    assert not loaded("--help") & {"numpy", "pandas"}
