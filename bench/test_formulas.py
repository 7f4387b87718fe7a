"""How many known formulas a default fit returns: exact, under noise, and from a few noisy rows.

The suites are under laws/ and nist/ of the data folder. engineering.csv, beside this file, was
written after the search was designed, and is never used to tune it. Times are CPU seconds.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit, least_squares

import plgp

pytestmark = pytest.mark.filterwarnings("ignore")  # wrong formulas overflow while they are checked

UNSEEN = Path(__file__).with_name("engineering.csv")
ROWS, LARGEST_SIZE = 2000, 80


def length(expression):
    return len(list(sympy.preorder_traversal(expression)))


def timed_fit(X, y, **settings):
    started = time.process_time()
    model = plgp.PLGPRegressor(**settings).fit(X, y)
    return model, time.process_time() - started


def tally(benchmark, report, attempt, cases):
    """Report how many of the cases hold. An attempt gives a name, a verdict and its seconds."""
    rows = benchmark.pedantic(lambda: [attempt(*case) for case in cases])
    table = pd.DataFrame(rows, columns=["name", "holds", "seconds"])
    seconds = table["seconds"]
    report(
        f"{table['holds'].sum()} of {len(table)}; seconds: median {seconds.median():.2f}, "
        f"mean {seconds.mean():.2f}, most {seconds.max():.2f}; "
        f"missed: {' '.join(table.query('not holds')['name'])}"
    )


class Law:
    """A row of a suite: a formula, and how its variables are drawn."""

    def __init__(self, row):
        self.row, self.names = row, row["variables"].split()
        self.symbols = [sympy.Symbol(name) for name in self.names]
        self.formula = sympy.sympify(
            row["formula"], dict(zip(self.names, self.symbols, strict=True))
        )

    def each(self, key, default=""):
        return self.row.get(key, f"{default} " * len(self.names)).split()

    def sample(self, rng):
        X = pd.DataFrame()
        fields = (
            self.each("lows"),
            self.each("highs"),
            self.each("kinds", "uniform"),
            self.each("signs", "pos"),
        )
        for name, low, high, kind, sign in zip(self.names, *fields, strict=True):
            there, back = (np.log, np.exp) if kind == "log" else (float, np.positive)
            sizes = back(rng.uniform(there(float(low)), there(float(high)), 2 * ROWS))
            signs = rng.choice({"pos": [1], "neg": [-1], "both": [1, -1]}[sign], 2 * ROWS)
            X[name] = signs * (np.floor(sizes) if kind == "integer" else sizes)
        y = pd.Series(sympy.lambdify(self.symbols, self.formula)(*X.to_numpy().T))
        kept = y.index[y.abs().between(1e-38, 3e38)][:ROWS]
        return X.loc[kept], y[kept].to_numpy()

    def is_matched_by(self, model, rng):
        """It is at most about twice as long, and exact once its decimals are refitted."""
        if model.size_ > LARGEST_SIZE:
            return False
        found = model.to_sympy()
        if length(found) > 2 * length(self.formula) + 4 or found.free_symbols - set(self.symbols):
            return False
        decimals = {decimal: sympy.Dummy() for decimal in found.atoms(sympy.Float)}
        run = sympy.lambdify([*self.symbols, *decimals.values()], found.xreplace(decimals))
        (X, y), starts = self.sample(rng), np.array(list(decimals), float)
        sizes = np.abs(y) + np.median(np.abs(y)) / 1000

        def errors(ratios):
            relative = (run(*X.to_numpy().T, *(ratios * starts)) - y) / sizes
            return np.nan_to_num(relative, nan=1e3).clip(-1e9, 1e9)

        ratios = np.ones(len(starts))
        if decimals:
            ratios = least_squares(errors, ratios, ftol=1e-15, xtol=1e-15, gtol=None, max_nfev=60).x
        return np.quantile(np.abs(errors(ratios)), 0.99) < 1e-9


def laws_in(path):
    return [(Law(row),) for row in pd.read_csv(path, dtype=str).to_dict("records")]


def recovery(law, noise=0.0, has_units=False, idle_columns=0, **settings):
    rng = np.random.default_rng(0)
    X, y = law.sample(rng)
    y = y + noise * np.sqrt(np.mean(y**2)) * rng.normal(size=len(y))
    for index in range(idle_columns):
        X[f"idle{index}"] = rng.uniform(1, 5, len(X))
    if has_units:
        units = dict(zip(law.names, law.each("units"), strict=True))
        settings |= {"units": units, "target_unit": law.row["target_unit"]}
    model, seconds = timed_fit(X, y, **settings)
    return law.row["name"], law.is_matched_by(model, rng), seconds


RECOVERIES = {
    "feynman": ("feynman", {}),
    "feynman_second_seed": ("feynman", {"random_state": 1}),
    "feynman_units": ("feynman", {"has_units": True}),
    "feynman_idle_columns": ("feynman", {"idle_columns": 3}),
    "feynman_1_percent": ("feynman", {"noise": 0.01}),
    "feynman_10_percent": ("feynman", {"noise": 0.1}),
    "srsd": ("srsd", {}),
    "engineering": ("engineering", {}),
}


@pytest.mark.parametrize("case", RECOVERIES)
def test_recovery(benchmark, report, data_folder, case):
    suite, settings = RECOVERIES[case]
    laws = laws_in(data_folder / "laws" / f"{suite}.csv")
    tally(benchmark, report, lambda law: recovery(law, **settings), laws)


def test_unseen_formulas(benchmark, report):
    tally(benchmark, report, recovery, laws_in(UNSEEN))


def test_found_against_time(benchmark, report, data_folder):
    """An exact fit ends a run, so one long run of each formula gives the whole curve."""
    laws = laws_in(data_folder / "laws" / "engineering.csv")
    rows = benchmark.pedantic(lambda: [recovery(law, time_limit=60) for (law,) in laws])
    times = np.array([seconds for _, holds, seconds in rows if holds])
    counts = (f"{(times <= limit).sum()} in {limit:g} s" for limit in (0.1, 0.3, 1, 3, 10, 30, 61))
    report(f"of {len(laws)}: {', '.join(counts)}")


def test_two_threads(race, report, data_folder):
    laws = laws_in(data_folder / "laws" / "engineering.csv")[:8]
    tables = [law.sample(np.random.default_rng(0)) for (law,) in laws]

    def fit_all(threads):
        return lambda: [plgp.PLGPRegressor(n_jobs=threads).fit(X, y) for X, y in tables]

    seconds = race(rounds=1, one=fit_all(1), two=fit_all(2))
    report(f"{seconds['one'] / seconds['two']:.2f} times as fast")


def is_short(model, form):
    return model.size_ <= LARGEST_SIZE and length(model.to_sympy()) <= 1.5 * length(form) + 4


class Curve:
    """A laboratory curve: its true form, and rows with noise."""

    def __init__(self, row):
        pairs = dict(pair.split("=") for pair in row.constants.split())
        self.row, self.truth = row, np.array(list(pairs.values()), float)
        self.form = sympy.sympify(row.form, {name: sympy.Symbol(name) for name in pairs})
        self.names = list(pairs)
        self.function = sympy.lambdify(sympy.symbols(["x", *pairs]), self.form)
        self.x = self.grid(1, row.rows)

    def grid(self, reach, count):
        steps, low, high = np.linspace(0, reach, count), self.row.low, self.row.high
        return (
            low * (high / low) ** steps if self.row.spacing == "log" else low + (high - low) * steps
        )

    def sigma(self, x):
        sizes = np.abs(self.function(x, *self.truth)) if self.row.noise == "relative" else 1 + 0 * x
        return self.row.level * sizes

    def measure(self, seed):
        noise = self.sigma(self.x) * np.random.default_rng(seed).normal(size=len(self.x))
        return pd.DataFrame({"x": self.x}), self.function(self.x, *self.truth) + noise


def curves_in(data_folder):
    return list(map(Curve, pd.read_csv(data_folder / "laws" / "curves.csv").itertuples()))


def test_laboratory_curves(benchmark, report, data_folder):
    """A short formula, about as near the truth as a fit of the true form, also past the data."""

    def attempt(curve, seed):
        X, y = curve.measure(seed)
        model, seconds = timed_fit(X, y)
        grid = curve.grid(1.1, 500)
        fitted = curve_fit(
            curve.function, curve.x, y, curve.truth, curve.sigma(curve.x), maxfev=10**5
        )[0]
        ours, best = (
            np.sqrt(
                np.mean(((values - curve.function(grid, *curve.truth)) / curve.sigma(grid)) ** 2)
            )
            for values in (model.predict(pd.DataFrame({"x": grid})), curve.function(grid, *fitted))
        )
        return curve.row.name, is_short(model, curve.form) and ours <= max(2 * best, 0.7), seconds

    tally(
        benchmark,
        report,
        attempt,
        [(one, seed) for one in curves_in(data_folder) for seed in range(3)],
    )


def test_coverage_of_constants(benchmark, report, data_folder):
    """How often Student's 95% interval about a constant holds its true value, given the form."""
    from scipy.stats import t

    def covered(curve, seed):
        model = plgp.PLGPRegressor(template=curve.row.form, random_state=seed).fit(
            *curve.measure(seed)
        )
        constants = model.constants_.set_index("name").loc[curve.names]
        reach = t.ppf(0.975, len(curve.x) - len(constants)) * constants["error"]
        return ((constants["value"] - curve.truth).abs() <= reach).tolist()

    # Two tones can change places, and then no constant is the one that its name suggests.
    curves = [curve for curve in curves_in(data_folder) if curve.row.name != "two_tones"]
    hits = benchmark.pedantic(
        lambda: [hit for one in curves for seed in range(30) for hit in covered(one, seed)]
    )
    report(f"{np.mean(hits):.1%} of {len(hits)} constants")


@pytest.mark.parametrize("is_given", [False, True], ids=["no_form", "form_given"])
def test_nist(benchmark, report, data_folder, is_given):
    def attempt(row):
        y, *columns = np.loadtxt(data_folder / "nist" / f"{row.name}.dat", skiprows=60).T
        X = pd.DataFrame(dict(zip(["x1", "x2"] if columns[1:] else ["x"], columns, strict=True)))
        y = np.log(y) if row.name == "Nelson" else y  # as NIST fits it
        model, seconds = timed_fit(X, y, noise="constant", template=row.form if is_given else None)
        excess = (np.sum((model.predict(X) - y) ** 2) - 1e-20) / row.rss
        if not is_given:
            return row.name, is_short(model, sympy.sympify(row.form)) and excess <= 1.2, seconds
        certified = sorted(map(float, row.errors.split()))
        agrees = sorted(model.constants_["error"]) == pytest.approx(certified, rel=0.02, abs=0)
        return row.name, excess <= 1.0001 and (agrees or row.rss < 1e-20), seconds

    rows = pd.read_csv(data_folder / "nist" / "certified.csv").itertuples()
    tally(benchmark, report, attempt, [(row,) for row in rows])


def test_historical_tables(benchmark, report, data_folder):
    """Kepler's law is a power of 1.5, and Hubble's and Leavitt's are straight lines."""

    def attempt(name, seed):
        table = pd.read_csv(data_folder / "laws" / f"{name}.csv")
        model, seconds = timed_fit(table.iloc[:, :1], table["target"], random_state=seed)
        found, x = model.to_sympy(), sympy.Symbol(table.columns[0])
        constant = found / x ** sympy.Rational(3, 2) if name == "kepler" else found.diff(x)
        return name, sympy.simplify(constant).is_number and constant != 0, seconds

    tally(
        benchmark,
        report,
        attempt,
        [(name, seed) for name in ("kepler", "hubble", "leavitt") for seed in range(5)],
    )
