"""Fits of Dask collections. Without a client they take the same path, through temporary files."""

import os
import signal
import subprocess
import sys
import tempfile
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import r2_score

import plgp
from plgp.algorithms.fitted.formulas import tuning as formula_tuning
from plgp.cli import main
from plgp.estimators import partitioned
from plgp.tables import large

dd = pytest.importorskip("dask.dataframe")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

TABLES = plgp.FittedPLGP(formulas=False)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 8000)


@pytest.fixture(scope="module")
def started():
    clusters = []
    yield clusters
    for cluster in clusters:
        cluster.close()


@pytest.fixture
def cluster(dask_cluster, started):
    if not started:
        started.append(dask_cluster(2))
    return started[0]


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    X["k"] = rng.choice(list("uvwxyz"), rows)
    return X, (X.a.abs() + X.b + (X.c > 0) + (X.k == "u") + rng.normal(0, 0.5, rows)).rename("y")


def spread(*fields, cuts=(0.2, 0.2, 0.5)):
    """Cut frames alike. By default, the second partition is empty."""
    ends = [0, *(int(cut * len(fields[0])) for cut in cuts), len(fields[0])]
    runs = list(map(slice, ends, ends[1:]))
    return [dd.from_map(one.iloc.__getitem__, runs, meta=one.iloc[:0]) for one in fields]


def chosen(model):
    return model.front_[model.front_.chosen].iloc[0]


def tasks_left(cluster):
    deadline = time.monotonic() + 10
    while cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    return list(cluster.scheduler.tasks)


def test_it_scores_as_in_memory_though_partitions_are_sorted_by_the_target():
    X, y = table(40_000)
    order, test = y.argsort(), table(40_000, seed=1)
    model = plgp.PLGPRegressor().fit(*spread(X.iloc[order], y.iloc[order]))
    in_memory = plgp.PLGPRegressor().fit(X, y)
    assert model.score(*test) == pytest.approx(in_memory.score(*test), abs=0.002)
    assert chosen(model).training_score == pytest.approx(model.score(X, y), abs=1e-5)


def test_a_table_that_fits_the_sample_gives_the_model_of_memory():
    X, y = table(500)
    model = plgp.PLGPRegressor(TABLES).fit(*spread(X, y))
    assert model.program_ == plgp.PLGPRegressor(TABLES).fit(X, y).program_


@pytest.mark.parametrize("field", ["sample_weight", "sigma"])
def test_each_row_counts_once_with_its_weight(field):
    X, y = table(20_000)
    given = pd.Series(np.exp(X.a) * (X.b < 1 if field == "sample_weight" else 1))
    weights = given if field == "sample_weight" else given**-2
    X_parts, y_parts, parts = spread(X, y, given)
    model = plgp.PLGPRegressor(TABLES, generations=5).fit(X_parts, y_parts, **{field: parts})
    expected = r2_score(y, model.predict(X), sample_weight=weights)
    assert chosen(model).training_score == pytest.approx(expected, abs=1e-5)


def test_what_only_one_partition_has_is_known():
    X, y = table(60_000)
    labels = pd.Series(np.where(y > 1, "high", "low"))
    X["code"] = pd.Categorical(np.arange(len(X)) % 2)
    X.loc[[59_000, 100], "k"], labels[59_500] = "rare", "odd"
    X.loc[59_990, ["a", "b"]] = np.nan, 50.0
    model = plgp.PLGPClassifier(generations=2).fit(*spread(X, labels))
    expected = plgp.PLGPClassifier(generations=0).fit(X, labels).model_.inputs

    def facts(inputs):
        columns = [(one.name, one.kind, one.categories) for one in inputs.columns]
        return columns, [(one.low, one.high) for one in inputs.features[:3]], inputs.features[3:6]

    assert facts(model.model_.inputs) == facts(expected)
    assert "rare" in expected.columns[3].categories
    assert model.classes_.tolist() == ["high", "low", "odd"]


def test_classes_are_balanced_by_the_totals_of_all_rows():
    X, _ = table(50_000)
    y = pd.Series(np.arange(len(X)) % 5000 == 0)
    model = plgp.PLGPClassifier(class_weight="balanced", generations=0, max_size=1)
    model.fit(*spread(X[["a"]] * 0, y))
    assert model.predict_proba(X[["a"]][:1] * 0)[0] == pytest.approx([0.5, 0.5], abs=0.01)
    assert model.class_weight == "balanced"


@pytest.mark.parametrize("tie", ["groups", "copies"])
def test_validation_rows_have_no_relatives_in_training(tie):
    # Nothing can be learnt but each person's own level, which says nothing of other people.
    rng = np.random.default_rng(0)
    person = np.tile(np.arange(3000), 10)
    X = pd.DataFrame({"person": pd.Categorical(person), "a": rng.normal(size=3000)[person]})
    y = pd.Series(rng.normal(size=3000)[person])
    if tie == "groups":
        y += rng.normal(0, 0.1, len(y))
    fields = spread(X, y, pd.Series(person))
    model = plgp.PLGPRegressor(TABLES, generations=8)
    model.fit(*fields[:2], groups=fields[2] if tie == "groups" else None)
    assert model.front_.validation_score.max() < 0.02


def test_rows_that_are_equal_by_chance_all_train():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(30_000, 3))
    y = X[:, 0] ^ (rng.random(len(X)) < 0.1)
    model = plgp.PLGPClassifier().fit(da.from_array(X, (7000, 2)), da.from_array(y, 11_000))
    assert model.predict_proba([[1, 0, 0]])[0, 1] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("loss", ["huber", "quantile", "poisson"])
def test_other_losses_fit_as_in_memory(loss):
    X, y = table(20_000)
    y = y.clip(0)
    model = plgp.PLGPRegressor(TABLES, loss=loss, quantile=0.8, generations=10)
    expected = model.fit(X, y).predict(X)
    assert r2_score(expected, model.fit(*spread(X, y)).predict(X)) > 0.97


def test_predictions_are_lazy_and_outlast_a_refit():
    X, y = table(300)
    model = plgp.PLGPClassifier(generations=3).fit(X, y > 1)
    methods = model.predict, model.predict_proba, model.decision_function
    expected, lazy = ([method(rows) for method in methods] for rows in (X, spread(X)[0]))
    model.fit(X, y < 1)
    for array, values in zip(lazy, expected, strict=True):
        assert isinstance(array, da.Array)
        np.testing.assert_array_equal(array.compute(), values)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(spread(X[["b", "a", "c", "k"]])[0])


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("target", ["number", "numbers", "classes"])
def test_scores_are_those_of_memory(target, is_weighted):
    X, y = table(600)
    X, y = X.iloc[y.argsort()], y.sort_values() + 1e6
    y = {"number": y, "numbers": X[["a"]].assign(y=y), "classes": X.k}[target]
    kind = plgp.PLGPClassifier if target == "classes" else plgp.PLGPRegressor
    fields = [X[["b", "c"]], y, *[X.a.clip(0)] * is_weighted]
    model = kind(TABLES, generations=4).fit(*fields)
    assert model.score(*spread(*fields)) == pytest.approx(model.score(*fields), abs=1e-9)
    with pytest.raises(ValueError, match="no missing value"):
        model.score(*spread(fields[0], y.shift()))


def test_arrays_keep_their_chunks():
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = plgp.PLGPRegressor(TABLES, generations=3).fit(X, X[:, :2])
    lazy = model.predict(da.from_array(X, (60, 2)))
    assert lazy.chunks == ((60, 40), (2,))
    np.testing.assert_array_equal(lazy.compute(), model.predict(X))


def test_bad_input_is_named_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    X, y = table(10_000)
    (parts,), fit = spread(X), plgp.PLGPRegressor().fit
    with pytest.raises(TypeError, match="so y must be one"):
        fit(parts, y)
    with pytest.raises(ValueError, match="X has 4 partitions, but y has 2"):
        fit(parts, *spread(y, cuts=[0.5]))
    with pytest.raises(ValueError, match=r"rows in partition \d, but y has"):
        fit(parts, *spread(y, cuts=[0.1, 0.2, 0.3]))
    with pytest.raises(ValueError, match=r"in partition 3: the target has a missing .* row 7"):
        fit(*spread(X, y.mask(y.index == 5007)))
    with pytest.raises(ValueError, match="negative"):
        fit(*spread(X, y, pd.Series(np.where(y.index == 9000, -1, 1))))
    with pytest.raises(ValueError, match="X has no rows"):
        fit(*spread(X[:0], y[:0]))
    with pytest.raises(ValueError, match="LGP needs its rows in memory"):
        plgp.PLGPRegressor("lgp").fit(*spread(X, y))
    assert not os.listdir(tmp_path)


def test_memory_fits_do_not_import_dask():
    code = (
        "import sys, plgp; plgp.PLGPRegressor().fit([[0], [1], [2], [3]], [0, 1, 2, 3]);"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_killed_worker_costs_only_time(cluster):
    parts = spread(*table(20_000), cuts=np.arange(1, 6) / 6)
    model = plgp.PLGPRegressor(TABLES, generations=4)
    undisturbed, killed = model.fit(*parts).program_, []

    def kill(progress):
        if progress.generation == 2:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)

    with distributed.Client(cluster) as client:
        assert model.fit(*parts, callbacks=kill).program_ == undisturbed
        assert killed and killed[0] not in client.run(os.getpid).values()
        assert not tasks_left(cluster)


def test_a_fit_that_fails_or_is_interrupted_leaves_nothing(cluster, client):
    class Faulty(plgp.Loss):
        def value(self, y, score):
            if distributed.worker.thread_state.__dict__.get("key"):
                raise ArithmeticError("on a worker")
            return (y - score) ** 2

    def interrupt(progress):
        if progress.generation == 1:
            raise KeyboardInterrupt

    X, y = table(12_000)
    with pytest.raises(ArithmeticError, match="on a worker") as held:
        plgp.PLGPRegressor(loss=Faulty()).fit(*spread(X, y))
    assert held.traceback and not tasks_left(cluster)
    model = plgp.PLGPRegressor(TABLES)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*spread(X, y), callbacks=interrupt)
    assert model.score(X, y) > 0.1 and not tasks_left(cluster)


def test_many_partitions_add_up_as_they_do_here(cluster):
    X, y = table(12_000)
    parts = spread(X[["a", "b"]], y, cuts=np.arange(1, 70) / 70)
    model = plgp.PLGPRegressor(TABLES, generations=0)
    here = model.fit(*parts).program_
    with distributed.Client(cluster):
        assert model.fit(*parts).program_ == here


def test_formulas_are_the_same_on_a_cluster(cluster, client):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (200, 3))
    y = X[:, 0] * np.exp(-X[:, 1] / X[:, 2]) + rng.normal(0, 0.001, 200)
    model = plgp.PLGPRegressor(generations=6)
    expected = model.fit(X, y).front_, model.run_.history.evaluations.tolist()
    with joblib.parallel_config("dask"), distributed.get_task_stream(client) as stream:
        model.fit(X, y)
    pd.testing.assert_frame_equal(model.front_, expected[0])
    assert model.run_.history.evaluations.tolist() == expected[1]
    assert len({task["worker"] for task in stream.data}) == 2


def test_a_long_formula_search_has_wider_rounds_wherever_it_runs(client, monkeypatch):
    monkeypatch.setattr(formula_tuning, "ROUND_SHARE", 1e6)
    monkeypatch.setattr(formula_tuning, "MOST_RUNS", 30)
    X = np.random.default_rng(0).uniform(1, 3, (200, 3))
    y, model = np.sin(9 * X.prod(axis=1)), plgp.PLGPRegressor(units={}, generations=2)
    here = model.fit(X, y).run_.history.evaluations.tolist()
    with joblib.parallel_config("dask"), distributed.get_task_stream(client) as stream:
        assert model.fit(X, y).run_.history.evaluations.tolist() == here
    assert len(stream.data) >= 30


def test_a_round_on_a_cluster_can_be_given_up(cluster, client):
    from plgp._support.cluster import results_on

    def out_of_time():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        results_on(client, lambda _, seconds: time.sleep(seconds), [0.2] * 500, out_of_time)
    assert not tasks_left(cluster)


def test_the_command_line_uses_a_scheduler(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(large, "MOST_CELLS", 1000)
    monkeypatch.setattr(large, "PARTITION_CELLS", 10_000)
    monkeypatch.setattr(large, "SAMPLE_ROWS", 2000)
    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    X, y = table(12_000)
    X.assign(y=y).to_parquet("table.parquet", row_group_size=2000)
    arguments = ["fit", "table.parquet", "-t", "y", "--generations", "5"]
    here = CliRunner().invoke(main, arguments)
    done = cluster.scheduler.n_tasks
    there = CliRunner().invoke(main, [*arguments, "--scheduler", cluster.scheduler_address])
    assert here.exit_code == there.exit_code == 0, there.output
    assert there.stdout == here.stdout
    assert cluster.scheduler.n_tasks > done + 50 and not tasks_left(cluster)
