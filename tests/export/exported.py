"""Programs and models that the tests of every export share."""

import ctypes
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import plgp
import reference
from plgp.model import Model
from plgp.preparation.columns import Column
from plgp.preparation.features import Calendar, Indicator, Lookup, Number
from plgp.preparation.inputs import Inputs
from plgp.preparation.targets import Classes, Quantities, Quantity
from plgp.program.pieces import Piece, Shape, clip_of, code_of
from samples import AWKWARD_NAMES, mixed_table, with_program

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]
FORMULAS = [
    "2.37*x0 - 12.5",
    "3.2e9*exp(-50.123456789012/x0) + x1^1.5",
    "exp(-0.11*(x0 + 2000.5) + 220)*sin(2*pi*x1)/2.7",
    "10*(x0 > 1.7) + atan(x1/3)^2 - log10(x0)/x1 + 1/3",
    "asin(x0/4) * acos(x1/4) + tan(x0/3) + sinh(x0) - cosh(x1)*tanh(x0) + min(x0, abs(x1 - 2))",
    "(x0 < x1)/(1 + (x1 < 2)) + sqrt(ln(x0 + 1)) - cos(x1) + max(x0, 2)^x1",
]


def run_python(text):
    namespace = {}
    exec(text, namespace)
    return namespace


def load_c(folder, text, flags=(*STRICT, "-O1")):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    source = folder / f"model{len(list(folder.iterdir()))}.c"
    source.write_text(text, encoding="utf-8")
    library = source.with_suffix(".so")
    subprocess.run(["cc", *flags, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def run_c(folder, text, X, function="predict", **options):
    predict = getattr(load_c(folder, text, **options), function)
    X = np.ascontiguousarray(X, float if "const double *x" in text else np.float32)
    out = np.empty((len(X), int(re.search(r"_OUTPUTS (\d+)", text)[1])), X.dtype)
    for row, result in zip(X, out, strict=True):
        predict(ctypes.c_void_p(row.ctypes.data), ctypes.c_void_p(result.ctypes.data))
    return out


def rows_with_zeros(rng, features):
    X = rng.normal(size=(200, features))
    X[:100] = X[:100].round()  # zeros and ties
    X[0] = 1e30
    return X


def random_program(seed):
    """Return a program of one of the three shapes: plain, fixed, or with weights."""
    rng = np.random.default_rng(seed)
    text = reference.random_text(rng, features=4, length=14, factors=1 + seed % 4 * 3)
    if seed % 3 == 1:
        text = f"fixed 0.001 100\n{text}\nclip 0.5 3"
    elif seed % 3 == 2:
        tails = [f"\nclip -3 4\nweights {rng.normal():.4f} 0 1e-3" for _ in text.split("---")]
        text = "\n---".join(map("".join, zip(text.split("\n---"), tails, strict=True)))
        text = f"bias 1 0.25 -2\ntransform inv\nstandardize x1 0.3 1.7\n{text}\n---\nweights 0 0 0"
    return plgp.Program.parse(text, outputs=3), rows_with_zeros(rng, 4)


def evolved_program(seed):
    """Return a program of many short weighted factors, of which the last has an ``if``."""
    rng = np.random.default_rng(seed)
    shape = {"features": 4, "length": 10, "registers": 3, "operators": list(reference.EXACT)}
    texts = [reference.random_text(rng, **shape) for _ in range(20)] + ["if x0 < x1; r0 = x2"]
    factors = [f"{text}\nclip -2 3\nweights {rng.normal()} 0.5" for text in texts]
    return plgp.Program.parse("\n---\n".join(factors), 2), rows_with_zeros(rng, 4)


def every_operator():
    """Return a program with an output for each operator."""
    operators = [operator for operator in plgp.OPERATORS if operator.spelling != "if"]
    lines = [f"r{k} = {op.name}({'x0, x1'[: 4 * op.arity - 2]})" for k, op in enumerate(operators)]
    return plgp.Program.parse("\n".join(lines), outputs=len(lines))


def new_rows():
    X, _ = mixed_table(seed=1)
    X.loc[:20, "length"] = [np.nan, 1e300, -1e300] * 7
    X.loc[30:40, "colour"] = "unheard of"
    X.loc[40:45, "when"] = pd.NaT
    X["town"] = X["town"].cat.add_categories("elsewhere")
    X.loc[50:55, "town"] = ["elsewhere", None] * 3
    return X


def every_feature(extrapolates=False, scale=1e45):
    """Return a regressor that reads each feature of the mixed table."""
    X, y = mixed_table()
    count = len(with_program("", X, y).model_.inputs.features)
    text = "\n---\n".join(f"r0 = x{index}; weights {1 / (index + 2)}" for index in range(count))
    return with_program(text, X, y * scale, extrapolates)


@cache
def awkward():
    X = pd.DataFrame(np.random.default_rng(0).random((50, 8)), columns=AWKWARD_NAMES)
    X['"""; raise SystemExit #&lt;'] = (AWKWARD_NAMES * 7)[:50]
    text = "\n".join(f"r0 = r0 + x{index}" for index in range(16))
    return with_program(text, X, X["N"].rename("*/ \\input{x}\n") * 9), X


def factor_of(pieces, weights):
    return plgp.Factor(code_of(tuple(pieces)), tuple(weights), clip_of(pieces))


def table_model(seed, terms, classes=0, transform=None):
    """Return a model of random plain terms and an evolved one, and rows for `model.run`."""
    rng = np.random.default_rng(seed)
    quantiles = tuple(np.linspace(-2, 2, 9))
    kinds = Column("kind", "category", tuple("abcde"), (0.0, 1.0, 2.0, 3.0, 4.0))
    columns = (*(Column(f"n{i}", quantiles=quantiles) for i in range(6)), kinds)
    features = (
        *(Number(i, 0.25, -2.5, 2.5) for i in range(6)),
        *(Indicator(6, code) for code in (0, 1, 2, 4, None)),
        Lookup(6, 0, (0.5, -1.25, 2.0, 0.1, 0.7, 0.0, -3.0)),
    )

    def piece():
        shape = Shape(rng.integers(len(Shape)))
        low, high = np.sort(rng.uniform(-2, 2, 2).round(rng.choice([0, 5]) if seed % 2 else 0))
        if shape == Shape.VALUE:
            return Piece(rng.integers(6, 12).item(), shape)
        ends = (rng.random(2) < 0.2).tolist()
        return Piece(rng.integers(6).item(), shape, low, high + 0.5, *ends)

    def weights():
        row = rng.normal(size=classes or 1) * (rng.random(classes or 1) < 0.4)
        row[rng.integers(len(row))] = rng.normal()
        return row / 4

    factors = [
        factor_of([piece() for _ in range(rng.integers(1, 4))], weights()) for _ in range(terms)
    ]
    evolved = plgp.Program.parse(
        "r0 = x0 * x1; r0 = square(r0); r0 = x2 - r0; clip -1 0.5"
    ).factors[0]
    factors.insert(terms // 2, replace(evolved, weights=weights()))
    program = plgp.Program(factors, classes or 1, bias=weights(), transform=transform)
    target = Quantities((Quantity("y"),), is_vector=True)
    if classes:
        target = Classes("y", np.array([f"it's {k}" for k in range(classes)]), 1.5, 0.01)
    rows = np.column_stack([rng.normal(0, 2, (120, 6)), rng.integers(-1, 5, 120)])
    rows[:40] = rows[:40].round()  # on the knots
    rows[rng.random(rows.shape) < 0.05] = np.nan
    return Model(program, Inputs(columns, features), target), rows


def calendar_model(utc_offset=-19800.0):
    """Return a model whose outputs are the parts of a date, and a table of times."""
    parts = ["hour", "weekday", "month", "day_of_year"]
    features = tuple(Calendar(0, part, utc_offset, 3.0) for part in parts)
    program = plgp.Program.parse("r0 = x0; r1 = x1; r2 = x2; r3 = x3", 4)
    target = Quantities(tuple(map(Quantity, parts)), is_vector=False)
    edges = [
        f"{year}-{day}" for year in (1900, 1969, 2000, 2023, 2024) for day in ("01-01", "03-01")
    ]
    seconds = np.array(edges, "datetime64[s]").astype(float) - utc_offset
    anywhere = np.random.default_rng(0).uniform(-3e9, 5e9, 300).round()
    seconds = np.concatenate([seconds, seconds - 1, anywhere, [0.5, np.nan]])
    table = pd.DataFrame({"when": pd.to_datetime(seconds, unit="s")})
    return Model(program, Inputs((Column("when", "time"),), features), target), table


def predictions(model, table):
    return model.run(model.read(table))
