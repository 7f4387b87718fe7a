"""What `plgp fit` on a small file takes besides the fit."""

import compileall
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import plgp
from plgp.cli.samples import houses


def falls():
    rng = np.random.default_rng(0)
    seconds = rng.uniform(1, 5, 30)
    return pd.DataFrame({"t": seconds, "drop": rng.normal(4.9 * seconds**2, 0.5)})


def iris():
    data = load_iris(as_frame=True)
    return data.data.assign(species=data.target_names[data.target])


@pytest.mark.parametrize("make", [falls, iris, houses])
def test_start(race, report, tmp_path, make):
    """Target: 1.5 times the import of pandas, plus the fit."""
    compileall.compile_dir(Path(plgp.__file__).parent, quiet=1)  # as pip does
    table, path = make(), tmp_path / "table.csv"
    table.to_csv(path, index=False)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    model = (plgp.PLGPClassifier if make is iris else plgp.PLGPRegressor)(n_jobs=-1)
    arguments = ["fit", path, "-t", y.name, "--holdout", "0", "-o", tmp_path / "model.json"]

    def python(*words):
        return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)

    command, pandas, fit = race(
        7,
        command=python("-m", "plgp", *arguments),
        pandas=python("-c", "import pandas"),
        fit=lambda: model.fit(X, y),
    ).values()
    report(
        f"the command {command:.2f} s and the fit {fit:.2f} s: the rest is "
        f"{(command - fit) / pandas:.2f}× the {pandas:.2f} s of importing pandas"
    )
