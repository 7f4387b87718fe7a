"""Each feature through Python and the command line, on tables that nothing was tuned on."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import plgp
from timing import seconds

pytestmark = pytest.mark.parametrize("rows", [300, 200_000])

#: The estimator's parameters, and the same as options.
TABLE_FITS = {
    "default": ({}, []),
    "max_terms": ({"max_terms": 10}, ["--max-terms", "10"]),
    "monotonic": ({"monotonic_cst": {"km": 1}}, ["--monotonic", "km=1"]),
    "gamma": ({"loss": "gamma"}, ["--loss", "gamma"]),
    "huber": ({"loss": "huber"}, ["--loss", "huber"]),
    "quantile": ({"loss": "quantile", "quantile": 0.9}, ["--quantile", "0.9"]),
}
LAW_FITS = {
    "formula": ({}, []),
    "template": ({"template": "a*sqrt(L)*f(angle)"}, ["--template", "a*sqrt(L)*f(angle)"]),
    "units": (
        {"units": {"L": "m"}, "target_unit": "m^0.5"},
        ["--unit", "L=m", "--target-unit", "m^0.5"],
    ),
}


def deliveries(rows):
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(
        {"km": rng.lognormal(1.5, 0.8, rows).round(1), "kg": rng.gamma(2, 3, rows).round(2)}
    )
    X["sent"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 17_000, rows), "h")
    depot = rng.zipf(1.5, rows) % 300
    X["depot"], X["van"] = [f"d{one}" for one in depot], rng.choice(["bike", "car", "truck"], rows)
    minutes = 12 + 2.5 * X.km.clip(upper=15) + 0.4 * X.kg * (X.van == "bike") + np.sin(depot) * 4
    minutes += 9 * X.sent.dt.hour.isin([8, 17]) - 4 * (X.sent.dt.day_of_week > 4)
    X.loc[rng.random(rows) < 0.05, "kg"] = np.nan
    return X, (minutes * rng.gamma(30, 1 / 30, rows)).round(1).rename("y")


def swings(rows):
    rng = np.random.default_rng(rows)
    X = pd.DataFrame({"L": rng.uniform(0.2, 2, rows), "angle": rng.uniform(0.1, 1.4, rows)})
    return X, (2 * np.sqrt(X.L) * (1 + X.angle**2 / 16) + rng.normal(0, 0.005, rows)).rename("y")


def command(*arguments):
    words = [sys.executable, "-m", "plgp", *map(str, arguments)]
    return seconds(partial(subprocess.run, words, check=True, capture_output=True))


def tabulate(benchmark, report, measure):
    table = pd.DataFrame(benchmark.pedantic(lambda: dict(measure())), ["Python", "command"]).T
    report(f"seconds\n{table.round(3).to_string(na_rep='')}")


@pytest.mark.parametrize(
    ("make", "fits"), [(deliveries, TABLE_FITS), (swings, LAW_FITS)], ids=["table", "law"]
)
def test_fitting(benchmark, report, tmp_path, rows, make, fits):
    (X, y), path = make(rows), tmp_path / "table.csv"
    X.join(y).to_csv(path, index=False)

    def measure():
        for name, (parameters, options) in fits.items():
            in_python = seconds(plgp.PLGPRegressor(**parameters).fit, X, y)
            yield (
                name,
                (in_python, command("fit", path, "-t", "y", "--holdout", 0, "-j", 1, *options)),
            )

    tabulate(benchmark, report, measure)


@pytest.mark.parametrize("task", ["numbers", "classes"])
def test_using_a_model(benchmark, report, tmp_path, rows, task):
    (X, y), path, saved = deliveries(rows), tmp_path / "table.csv", tmp_path / "model.json"
    if task == "classes":
        y = pd.qcut(y, 3, ["early", "usual", "late"]).astype(str)
    X.join(y).to_csv(path, index=False)
    model = (plgp.PLGPClassifier if task == "classes" else plgp.PLGPRegressor)()
    predict, page = partial(command, "predict", saved, path), tmp_path / "report.html"
    fit = partial(command, "fit", path, "-t", "y", "--holdout", 0, "-j", 1, "-o", saved)

    def measure():
        yield "fit", (seconds(model.fit, X, y), fit())
        yield "save", (seconds(model.save, saved), np.nan)
        yield "print", (seconds(str, model), command("show", saved))
        yield "predict", (seconds(model.predict, X), predict())
        yield "explain", (seconds(model.contributions, X), predict("--explain"))
        if task == "numbers":
            yield "interval", (seconds(model.predict_interval, X), predict("--interval"))
        for to in "c", "sql", "python", "latex":
            yield to, (seconds(model.export, to), command("export", saved, "--to", to))
        yield "report", (seconds(plgp.plot.report, model, X, y, page), np.nan)

    tabulate(benchmark, report, measure)


def test_hooks(benchmark, report, tmp_path, rows):
    (X, y), path = swings(rows), tmp_path / "table.csv"
    X.join(y).to_csv(path, index=False)
    problem, arithmetic = plgp.Regression(X, y), list("+-*/")
    plgp.operator("hill", "a**2 / (1 + a**2)")

    def measure():
        for name in "tournament", "lexicase", "epsilon_lexicase", "pareto":
            run = partial(plgp.evolve, plgp.LGP(population=100, selection=name), problem, 10)
            options = "--algorithm", "lgp", "--set", "population=100", "--set", f"selection={name}"
            yield (
                name,
                (
                    seconds(run),
                    command("fit", path, "-t", "y", "-j", 1, "--generations", 10, *options),
                ),
            )
        own = plgp.LGP(population=100, operators=[*arithmetic, "hill"])
        yield "operator", (seconds(plgp.evolve, own, problem, 10), np.nan)

    tabulate(benchmark, report, measure)
