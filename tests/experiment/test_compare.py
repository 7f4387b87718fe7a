from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_diabetes, load_iris
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

import plgp
from faulty import Faulty
from plgp._support.version import code_digest
from plgp.algorithms import NAMES
from plgp.experiment.data import Data

X, y = load_iris(return_X_y=True)
LGP, PLGP = plgp.LGP(length=10, population=20), plgp.PLGP(factors=3, length=4, population=20)
PAIR = {"lgp": LGP, "plgp": PLGP}


@pytest.fixture
def faulty(tmp_path):
    return Faulty(folder=str(tmp_path))


def assert_same(first, second):
    for frame in "runs", "histories":
        assert_frame_equal(*(getattr(r, frame).drop(columns="seconds") for r in (first, second)))
    assert first.programs == second.programs


def test_runs_of_other_code_are_not_reused(tmp_path, monkeypatch):
    def reused():
        return plgp.compare([PLGP], X, y, 1, 1, folder=tmp_path / "runs").reused

    assert [reused(), reused()] == [0, 1]
    source, core = tmp_path / "plgp" / "deep" / "module.py", tmp_path / "core.so"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr("plgp._support.version.__file__", str(source))
    monkeypatch.setattr("plgp._core.__file__", str(core))
    for python, native, expected in ("a", "a", 0), ("b", "a", 0), ("b", "b", 0), ("a", "a", 1):
        source.write_text(python)
        core.write_text(native)
        monkeypatch.setattr("plgp.experiment.store._CODE", code_digest())
        assert reused() == expected


def test_a_run_is_evolve_on_its_split():
    result = plgp.compare(PAIR, X, y, runs=2, generations=8, seed=5, standardize=False)
    assert list(result.runs) == ["algorithm", "run", "train", "test", "size", "seconds"]
    assert result.runs["algorithm"].tolist() == ["lgp", "lgp", "plgp", "plgp"]
    for row in result.runs.itertuples():
        seed = 5 + row.run
        train, test = Data.read(X, y, None, 0.3).split(seed)
        X_train, X_test, y_train, y_test = X[train], X[test], y[train], y[test]
        seen = []
        problem = plgp.Classification(X_train, y_train)
        run = plgp.evolve(PAIR[row.algorithm], problem, 8, seed, callbacks=seen.append)
        assert result.programs[row.algorithm, row.run] == run.best
        assert (row.train, row.size) == (pytest.approx(1 - run.fitness), run.best.size)
        history = result.histories.query("algorithm == @row.algorithm and run == @row.run")
        assert history["best"].tolist() == run.history["best"].tolist()
        # Test rows are clipped to the training range, as the estimators do.
        X_test = X_test.clip(X_train.min(axis=0), X_train.max(axis=0))
        accuracy = [np.mean(step.best(X_test).argmax(axis=1) == y_test) for step in seen]
        assert history["test"].tolist() == pytest.approx(accuracy)
        assert row.test == pytest.approx(accuracy[-1])


def test_regression_is_scored_by_r2_whatever_the_scale():
    features = np.random.default_rng(0).integers(-3, 4, (200, 2)).astype(float)
    target = features[:, 0] * features[:, 1] + 0.5 * features[:, 0]
    result = plgp.compare([PLGP], features, target, 1, 20, standardize=False)
    _, test = Data.read(features, target, None, 0.3).split(0)
    rows, truth = features[test], target[test]
    margin = 0.1 * np.ptp(target)
    predicted = result.programs["PLGP", 0](rows).clip(target.min() - margin, target.max() + margin)
    assert result.runs["test"][0] == pytest.approx(r2_score(truth, predicted))
    plain, huge = (
        plgp.compare([PLGP], features, target * scale, 2, 5, task="regression")
        for scale in (1, 2.0**600)
    )
    assert huge.runs["test"].tolist() == pytest.approx(plain.runs["test"].tolist())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_every_algorithm_on_a_table_as_users_bring_it(name, task):
    table = pd.DataFrame(X, columns=["a b", "class", "c", "d"], index=np.arange(150)[::-1])
    table["c"] = table["c"].mask(table["a b"] > 7)
    table["colour"] = np.resize(["red", "green", None, "blue"], 150)
    table["when"] = pd.date_range("2020", periods=150)
    labels = np.array(["one", "two", "three"], object)[y]
    labels[0] = "alone"
    target = pd.Series(labels if task == "classification" else X[:, 2] * 1e6)
    result = plgp.compare([name], table, target, runs=1, generations=3)
    assert result.task == task
    assert np.isfinite(result.runs[["train", "test"]]).all(axis=None)
    assert result.runs["train"][0] > (0.35 if task == "classification" else -1)


def test_task_is_inferred_or_given():
    def task(target, **options):
        return plgp.compare([LGP], np.ones((len(target), 1)), target, 1, 0, **options).task

    assert task(y) == task(y > 0) == task(y.astype(float)) == "classification"
    assert task(load_diabetes().target) == task(X[:, :2]) == "regression"
    assert task(y, task="regression") == "regression"


def test_budgets():
    def ends(**budget):
        return plgp.compare([LGP], X, y, runs=1, **budget).histories.iloc[-2:]

    assert ends()["generation"].tolist() == [199, 200]
    before, after = ends(evaluations=5000)["evaluations"]
    assert before < 5000 <= after
    assert plgp.compare([LGP], X, y, runs=1, time_limit=0.2).runs["seconds"][0] >= 0.2


def test_validation_rows_choose_the_program():
    history = plgp.compare([LGP], X, y, 1, 3, validation=True).histories
    assert history["validation"].notna().all()


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_workers_give_the_same_results_on_one_thread_each(faulty, backend):
    algorithms = PAIR | {"logged": faulty}
    with threadpool_limits(2), joblib.parallel_config(backend):
        parallel = plgp.compare(algorithms, X, y, 4, 5, n_jobs=2)
    assert [threads for _, _, threads in faulty.starts()] == [1] * 4
    assert_same(parallel, plgp.compare(algorithms, X, y, 4, 5))


def test_a_restart_does_only_what_is_missing(faulty, tmp_path):
    folder = tmp_path / "results" / "new"
    faulty.order(2, "interrupt")
    with pytest.raises(KeyboardInterrupt):
        plgp.compare([faulty], X, y, 5, 4, folder=folder)
    assert faulty.seeds() == [0, 1, 2]
    faulty.order(2, "")
    resumed = plgp.compare([faulty], X, y, 5, 4, folder=folder)
    assert (faulty.seeds(), resumed.reused) == ([2, 3, 4], 2)
    assert_same(resumed, plgp.compare([faulty], X, y, 5, 4))
    renamed = plgp.compare({"other": faulty}, pd.DataFrame(X), y, 5, 4, folder=folder)
    assert renamed.reused == 5
    assert renamed.runs["seconds"].equals(resumed.runs["seconds"])


def test_damaged_files_are_run_again(tmp_path):
    first = plgp.compare([LGP], X, y, 4, 4, folder=tmp_path)
    cut, edited, other, _ = tmp_path.iterdir()
    cut.write_bytes(cut.read_bytes()[:100])
    edited.write_text(edited.read_text().replace('"size":', '"size":1'))
    other.write_text("[]")
    second = plgp.compare([LGP], X, y, 4, 4, folder=tmp_path)
    assert second.reused == 1
    assert_same(first, second)


def best_of(size):
    return lambda fitness, count, rng: rng.choice(np.argsort(fitness)[:size], count)


@pytest.mark.parametrize(
    "change",
    [
        {"X": np.vstack([X[:-1], X[-1] + 1e-9])},
        {"X": X[:, ::-1]},
        {"y": np.roll(y, 1)},
        {"algorithms": [replace(LGP, selection=best_of(4))]},
        {"algorithms": [replace(LGP, selection=best_of(3), cache="none")]},
        {"algorithms": [replace(LGP, selection=best_of(3), length=11)]},
        {"generations": 3},
        {"evaluations": 30},
        {"time_limit": 50},
        {"seed": 1},
        {"test_size": 0.4},
        {"task": "regression"},
        {"standardize": False},
        {"validation": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_never_reuses_a_result(tmp_path, change):
    algorithms = [replace(LGP, selection=best_of(3))]
    usual = {"algorithms": algorithms, "X": X, "y": y, "runs": 1, "generations": 2}
    reused = [
        plgp.compare(**call, folder=tmp_path).reused for call in (usual, usual | change, usual)
    ]
    assert reused == [0, 0, 1]


@pytest.mark.parametrize(
    ("fault", "n_jobs", "cause"), [("raise", 1, "ordered"), ("die", 2, "Term")]
)
def test_one_failed_run_does_not_lose_the_others(faulty, tmp_path, fault, n_jobs, cause):
    call = {"algorithms": {"a": faulty, "b": LGP}, "X": X, "y": y, "folder": tmp_path / "runs"}
    faulty.order(1, fault)
    with pytest.warns(RuntimeWarning, match=f"1 of 6 runs failed.*run 1 of 'a'.*{cause}"):
        result = plgp.compare(**call, runs=3, generations=2, n_jobs=n_jobs)
    assert result.failures[["algorithm", "run"]].to_numpy().tolist() == [["a", 1]]
    assert result.summary()["runs"].tolist() == [2, 3]
    assert result.tests()["runs"].tolist() == [2]
    faulty.order(1, "")
    assert plgp.compare(**call, runs=3, generations=2).reused == 5


def test_dask_survives_a_killed_worker_and_gets_the_data_once(faulty, monkeypatch, dask_cluster):
    algorithms = PAIR | {"logged": faulty}
    alone = plgp.compare(algorithms, X, y, 8, 5)
    faulty.starts()
    faulty.order(3, "die once")
    pickled = []
    monkeypatch.setattr(Data, "__getstate__", lambda data: pickled.append(1) or vars(data))
    with (
        dask_cluster(2) as cluster,
        cluster.get_client(),
        joblib.parallel_config(backend="dask"),
    ):
        assert_same(plgp.compare(algorithms, X, y, 8, 5), alone)
        assert not [name for name in cluster.scheduler.worker_plugins if "plgp" in name]
    first, second = (process for seed, process, _ in faulty.starts() if seed == 3)
    assert first != second
    assert len(pickled) == 1


def test_dask_runs_again_what_it_blamed_for_another_runs_crash(faulty, dask_cluster):
    faulty.order(0, "die once")
    with (
        dask_cluster(2, allowed_failures=0) as cluster,
        cluster.get_client(),
        joblib.parallel_config(backend="dask"),
    ):
        assert len(plgp.compare({"a": faulty, "b": LGP}, X, y, 4, 2).runs) == 8


def test_a_dask_worker_that_cannot_serve_is_named_and_left_as_it_was(dask_cluster):
    def call(cause, error=RuntimeError):
        with pytest.raises(error, match=cause):
            plgp.compare([LGP], X, y, 1, 1)
        assert not [name for name in cluster.scheduler.worker_plugins if "plgp" in name]

    def refuse_data():
        def refuse(data, state):
            raise MemoryError("no room for the data")

        Data.__setstate__ = refuse

    with (
        dask_cluster(1) as cluster,
        cluster.get_client() as client,
        joblib.parallel_config(backend="dask"),
    ):
        client.run(refuse_data)
        call("no room for the data", Exception)
        client.run(exec, "import plgp; plgp.__version__ = '0.0.1'")
        call("a Dask worker has plgp 0.0.1")
        client.run(exec, "import sys; sys.modules['plgp'] = None")
        call("a Dask worker has no plgp")


@pytest.mark.parametrize("budget", [{"time_limit": 0}, {"evaluations": 3}])
def test_a_budget_under_one_generation_gets_a_warning(budget):
    with pytest.warns(RuntimeWarning, match="too small to compare by: run 0 of 'LGP'"):
        assert len(plgp.compare([LGP], X, y, runs=2, **budget).runs) == 2


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"algorithms": {}}, ValueError, "empty"),
        ({"algorithms": LGP}, TypeError, "must be a dict"),
        ({"algorithms": {"a": plgp.LGP}}, TypeError, "instance"),
        ({"algorithms": [LGP, LGP]}, ValueError, "same name"),
        ({"algorithms": [replace(LGP, registers=2)]}, RuntimeError, "every run.*registers is 2"),
        ({"runs": 0}, ValueError, "runs must be at least 1"),
        ({"generations": -1}, ValueError, "generations"),
        ({"time_limit": "1"}, TypeError, "time_limit"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"test_size": 1}, ValueError, "test_size"),
        ({"task": "regresion"}, ValueError, "Did you mean"),
        ({"y": y[1:]}, ValueError, "150 rows, but y has 149"),
        ({"y": None}, ValueError, "y is None"),
        ({"y": ["a"] * 150}, ValueError, "one class"),
        ({"y": np.where(y, y, np.nan)}, ValueError, "missing"),
        ({"X": np.where(X > 7, np.inf, X)}, ValueError, "infinite value, at row 102"),
    ],
)
def test_bad_input(change, error, cause):
    with pytest.raises(error, match=cause):
        plgp.compare(**{"algorithms": PAIR, "X": X, "y": y, "runs": 2} | change)
