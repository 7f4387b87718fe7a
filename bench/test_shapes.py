"""Every algorithm through every interface, on shapes that nothing was tuned on."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import peers
import plgp
from plgp.algorithms import NAMES
from plgp.algorithms.registry import make_algorithm
from timing import seconds

GENERATIONS = 2
#: Rows, features, classes (0 for regression) and the values of one category.
SHAPES = {
    "30-rows": (30, 5, 0, 0),
    "2M-rows": (2_000_000, 5, 0, 0),
    "2000-features": (2_000, 2_000, 2, 0),
    "200-classes": (10_000, 10, 200, 0),
    "10000-categories": (50_000, 5, 0, 10_000),
}


def make_table(rows, features, classes, categories):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, features))).add_prefix("c")
    y = X["c0"] * X["c1"] + X["c2"] + rng.normal(0, 0.3, rows)
    if categories:
        codes = rng.integers(categories, size=rows)
        X["shop"], y = [f"s{code}" for code in codes], y + rng.normal(size=categories)[codes]
    return X, (pd.qcut(y, classes, labels=False) if classes else y).rename("y")


def time_model(model, X, path):
    return {
        "predict": seconds(lambda: model.predict(X)),
        "export": seconds(lambda: model.export("c")),
        "save": seconds(lambda: model.save(path)),
        "load": seconds(lambda: plgp.load(path)),
    }


@pytest.mark.parametrize("shape", SHAPES)
def test_interfaces(benchmark, report, tmp_path, shape):
    (X, y), classifies = make_table(*SHAPES[shape]), SHAPES[shape][2] > 0
    X.join(y).to_parquet(table := tmp_path / "table.parquet")
    pose = partial(plgp.Classification if classifies else plgp.Regression, X.filter(like="c"), y)
    task = "classification" if classifies else "regression"

    def one(name):
        kind = plgp.PLGPClassifier if classifies else plgp.PLGPRegressor
        settings = {} if name == "fitted" else {"population": 50}
        algorithm = make_algorithm(name, settings)
        model = kind(algorithm, generations=GENERATIONS)
        command = [sys.executable, "-m", "plgp", "fit", table, "--target", "y", "--task", task]
        command += ["--algorithm", name, "--generations", str(GENERATIONS)]
        command += [f"--set={key}={value}" for key, value in settings.items()]
        return {
            "evolve": seconds(lambda: plgp.evolve(algorithm, pose(), GENERATIONS)),
            "estimator": seconds(lambda: model.fit(X, y)),
            "command": seconds(lambda: subprocess.run(command, check=True, capture_output=True)),
        } | time_model(model, X, tmp_path / "model.json")

    results = benchmark.pedantic(lambda: {name: one(name) for name in NAMES})
    report(f"seconds\n{pd.DataFrame(results).T.round(3).to_string()}")


@pytest.mark.parametrize("length", [1_000, 10_000])
def test_long_programs(benchmark, report, tmp_path, length):
    X, y = make_table(100_000, 5, 0, 0)
    model = plgp.PLGPRegressor("lgp", generations=0).fit(X[:100], y[:100])
    text = "\n".join(f"r0 = r0 {'+*-'[i % 3]} {('x1', 0.5, 'x2')[i % 3]}" for i in range(length))
    parsing = seconds(lambda: setattr(model, "program_", plgp.Program.parse(text)))
    results = {"parse": parsing} | benchmark.pedantic(time_model, (model, X, tmp_path / "m.json"))
    report(", ".join(f"{name} {time:.3f} s" for name, time in results.items()))


def test_commands_that_use_a_model(race, report, tmp_path):
    X, y = make_table(*SHAPES["30-rows"])
    X.to_csv(table := tmp_path / "table.csv", index=False)
    plgp.PLGPRegressor().fit(X, y).save(model := tmp_path / "model.json")

    def run(*arguments):
        return partial(
            subprocess.run, [sys.executable, *arguments], check=True, capture_output=True
        )

    times = race(
        predict=run("-m", "plgp", "predict", model, table),
        show=run("-m", "plgp", "show", model),
        pandas=run("-c", "import pandas"),
    )
    report(", ".join(f"{name} {time:.2f} s" for name, time in times.items()))


@pytest.mark.parametrize("shape", SHAPES)
def test_default_fit_against_boosting(benchmark, report, shape):
    (X, y), classifies = make_table(*SHAPES[shape]), SHAPES[shape][2] > 0
    ours = plgp.PLGPClassifier() if classifies else plgp.PLGPRegressor()
    theirs, numbers = peers.boosting(classifies), X.filter(like="c")  # it takes 255 categories

    def both():
        return seconds(lambda: ours.fit(X, y)), seconds(lambda: theirs.fit(numbers, y))

    report("{:.2f} s against {:.2f} s".format(*benchmark.pedantic(both)))


def test_import(race, report):
    def run(code):
        return partial(subprocess.run, [sys.executable, "-c", code], check=True)

    times = race(
        3,
        evolve=run("from plgp import PLGP, evolve"),
        estimators=run("from plgp import PLGPClassifier"),
        sklearn=run("import sklearn.ensemble"),
    )
    report(", ".join(f"{name} {time:.2f} s" for name, time in times.items()))
