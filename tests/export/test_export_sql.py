import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb
import exported
import numpy as np
import pandas as pd
import pg8000.dbapi
import pytest
import sqlglot
from exported import factor_of, predictions, table_model

import plgp
import reference
from plgp.export import export
from plgp.model import Model
from plgp.program.pieces import Piece, Shape
from samples import with_program

TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP", "m": "INTERVAL"}


def postgres_server():
    """Start a server of the test's own, which listens only on a socket in its folder."""
    places = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(places)) or pytest.skip("needs PostgreSQL")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        run([initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"])
        control = [Path(initdb).with_name("pg_ctl"), "-D", "data", "-l", "log"]
        run([*control, "-o", f"-k {folder} -c listen_addresses='' -c fsync=off", "start"])
        try:
            socket = f"{folder}/.s.PGSQL.5432"
            with closing(
                pg8000.dbapi.connect("test", database="postgres", unix_sock=socket)
            ) as link:
                link.autocommit = True
                yield link
        finally:
            run([*control, "-m", "immediate", "stop"])


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def connection(request):
    if request.param == "postgres":
        yield from (("postgres", link) for link in postgres_server())
    else:
        with closing(
            {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
        ) as link:
            yield request.param, link


@pytest.fixture
def score(connection):
    """score(model, table) loads the table, and returns the result of the model's query."""
    dialect, link = connection

    def literal(value):
        if pd.isna(value):
            return "NULL"
        if isinstance(value, pd.Timedelta):
            seconds = value.total_seconds()
            return str(seconds) if dialect == "sqlite" else f"'{seconds} seconds'"
        return str(value) if isinstance(value, bool) else "'" + str(value).replace("'", "''") + "'"

    def score(model, table, dialect=dialect):
        table = pd.DataFrame(table).rename(columns=lambda at: f"x{at}" if type(at) is int else at)
        quoted = ['"' + name.replace('"', '""') + '"' for name in table]
        kinds = [TYPES.get(dtype.kind, "TEXT") for dtype in table.dtypes]
        rows = (f"({', '.join(map(literal, row))})" for row in table.astype(object).to_numpy())
        cursor = link.cursor()
        cursor.execute("DROP TABLE IF EXISTS input")
        cursor.execute(f"CREATE TABLE input ({', '.join(map('{} {}'.format, quoted, kinds))})")
        cursor.execute(f"INSERT INTO input VALUES {', '.join(rows)}")
        cursor.execute(export(model, "sql", dialect=dialect))
        return pd.DataFrame(
            list(cursor.fetchall()), columns=[item[0] for item in cursor.description]
        )

    return score


def as_table(model, rows):
    table = pd.DataFrame(rows, columns=[column.name for column in model.inputs.columns])
    return table.assign(kind=table["kind"].map(dict(enumerate(["new", *"abcde"], -1))))


@pytest.mark.parametrize(("terms", "transform"), [(3, "exp"), (41, None), (1200, None)])
def test_plain_terms_in_the_default_dialect(terms, transform, score):
    model, rows = table_model(terms, terms, transform=transform)
    results = score(model, as_table(model, rows), dialect=None)
    assert list(results) == ["prediction"]
    np.testing.assert_allclose(results, model.run(rows), rtol=1e-5, atol=1e-7 * terms)


@pytest.mark.parametrize("classes", [2, 9])
def test_a_classifier_gives_labels_and_probabilities(classes, score):
    model, rows = table_model(0, 40, classes)
    results, scores = score(model, as_table(model, rows)), model.run(rows)
    assert results.pop("prediction").tolist() == model.target.labels[scores.argmax(axis=1)].tolist()
    assert list(results) == [f"probability_it's {k}" for k in range(classes)]
    np.testing.assert_allclose(results, model.target.probabilities(scores), rtol=1e-4)


@pytest.mark.parametrize("labels", [[False, True], [-1, 7], [0.5, 2.5]])
def test_labels_keep_their_type(labels, score):
    model, rows = table_model(0, 5, 2)
    model = replace(model, target=replace(model.target, labels=np.array(labels)))
    expected = [labels[k] for k in model.run(rows, labels=True)]
    assert score(model, as_table(model, rows))["prediction"].tolist() == expected


def test_every_kind_of_feature_is_prepared_as_in_predict(score):
    model, new = exported.every_feature().model_, exported.new_rows()
    np.testing.assert_allclose(score(model, new), predictions(model, new), rtol=1e-5, atol=1e40)


def test_the_calendar(score):
    model, table = exported.calendar_model()
    np.testing.assert_allclose(score(model, table), predictions(model, table), rtol=1e-7)


def test_durations_and_categories_that_are_not_text(score):
    X = pd.DataFrame({"zone": [3, 10, 3, 4], "flag": [True, False, False, True]}).astype("category")
    X["wait"] = pd.to_timedelta([1.5, 60, 90_000, 7], "s")
    count = len(with_program("", X, [0, 1, 2, 3]).model_.inputs.features)
    text = "\n---\n".join(f"r0 = x{index}; weights 0.0{index + 1}" for index in range(count))
    model = with_program(text, X, [-1e4, 1, 2, 1e4])
    for zone in int, float, str:
        results = score(model, X.astype({"zone": zone, "flag": bool}))
        np.testing.assert_allclose(results["prediction"], model.predict(X), rtol=1e-6)


def test_every_operator(score):
    program = exported.every_operator()
    X = (exported.rows_with_zeros(np.random.default_rng(0), 2)[1:] * 3).astype(np.float32)
    np.testing.assert_allclose(score(program, X.astype(float)), program(X), rtol=1e-5, atol=1e-6)


def test_random_programs(score):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        text = reference.random_text(rng, features=3, length=30, factors=2).replace("1e+30", "3")
        program, X = plgp.Program.parse(f"fixed 1e-6 100\n{text}", 3), rng.normal(size=(100, 3))
        X[rng.random(X.shape) < 0.2] = 0
        # Rounding decides ties and near-zero divisors differently in float64.
        assert np.isclose(score(program, X), program(X), rtol=1e-4, atol=1e-4).mean() >= 0.98


def test_formulas(score):
    X = np.random.default_rng(0).uniform(1, 3, (50, 2))
    for text in [*exported.FORMULAS, "exp(-900*x0) + 1"]:
        program = plgp.Program.from_formula(text)
        np.testing.assert_allclose(score(program, X), program(X), rtol=1e-12)


def test_a_step_at_a_rounded_data_value_falls_as_in_predict(score):
    X = np.random.default_rng(0).random((20, 1))
    shapes = Shape.ABOVE, Shape.BELOW
    program = plgp.Program([factor_of([Piece(0, s, x)], [1]) for x in X[:, 0] for s in shapes])
    np.testing.assert_array_equal(score(program, X), program(X))


def test_names_stay_text(score):
    model, X = exported.awkward()
    np.testing.assert_allclose(score(model, X)["prediction"], model.predict(X), rtol=1e-5)


def test_a_missing_column_is_an_error(score):
    with pytest.raises((sqlite3.Error, duckdb.Error, pg8000.dbapi.Error), match="x1"):
        score(plgp.Program.parse("r0 = x1"), np.ones((1, 1)))


def test_other_dialects_get_their_own_quotes():
    query = export(table_model(0, 5)[0], "sql", dialect="mysql")
    assert "input.`kind`" in query
    assert sqlglot.parse_one(query, "mysql").named_selects == ["prediction"]


def test_what_a_database_cannot_do_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'postgres'"):
        export(plgp.Program.parse("r0 = x0"), "sql", dialect="postgresql")
    with pytest.raises(ValueError, match="'when' holds times"):
        export(exported.calendar_model()[0], "sql", dialect="mysql")
    with pytest.raises(ValueError, match="only in case"):
        with_program("r0 = x1", pd.DataFrame(np.eye(2), columns=["t", "T"]), [0, 1]).export("sql")
    with pytest.raises(ValueError, match="choose a smaller model"):
        export(Model.of(plgp.Program.parse("r0 = x0 / r0; r0 = r0 + x1;" * 2000)), "sql")
