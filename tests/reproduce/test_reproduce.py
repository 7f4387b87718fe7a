import sys
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import datasets

import plgp
from plgp.cli import main
from plgp.reproduce.claims import discover
from plgp.reproduce.claims.disruption import MEASURES, disturbance
from plgp.reproduce.lab import Lab
from plgp.reproduce.sources import NamedTable
from plgp.reproduce.speedups import time_caches

IRIS = datasets.load_iris(as_frame=True)


@pytest.fixture(autouse=True)
def offline_in_a_folder_with_a_table(monkeypatch, tmp_path):
    def refuse(**_):
        raise URLError("no network")

    monkeypatch.setattr(datasets, "fetch_openml", refuse)
    monkeypatch.chdir(tmp_path)
    IRIS.frame.to_csv("yeast.csv", index=False)


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def test_list_and_unknown_names():
    listed = [line.split()[0] for line in run("reproduce --list").stdout.splitlines()]
    assert {"sizes", "topologies", "crossover", "disruption", "trace-cache"} < set(listed)
    assert "Did you mean 'sizes'" in run("reproduce size").stderr
    assert run("reproduce").exit_code == 2


def test_all_writes_a_table_and_a_plot_for_each_claim(tmp_path):
    pytest.importorskip("matplotlib")
    result = run("reproduce all --quick --data . --runs 2 -j 1")
    assert result.exit_code == 0
    for name in discover():
        assert (tmp_path / f"results/{name}.md").read_text("utf-8") in result.stdout
        assert len(pd.read_csv(f"results/{name}.csv"))
        assert (tmp_path / f"results/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_claims_share_runs_and_need_no_matplotlib(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = run("reproduce crossover topologies --quick --data . --runs 2 -j 1")
    assert result.exit_code == 0
    assert 'pip install ".[plot]"' in result.stderr
    # Two kinds of crossover, LGP and three topologies, one of which is among the first two.
    assert len(list(tmp_path.glob("results/runs/*"))) == 2 * 5


def test_offline_uses_the_bundled_digits():
    result = run("reproduce crossover --quick --runs 2 -j 1")
    assert "bundled digits" in result.stderr
    assert "| digits " in result.stdout


def test_tables_come_from_openml(monkeypatch, tmp_path):
    def fetch(*, data_id, return_X_y, n_retries):
        assert data_id in (28, 181)
        if data_id == 28:
            raise TimeoutError("timed out")
        return IRIS.data, IRIS.target.astype(str).astype("category")

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    result = run("reproduce crossover --runs 2 --generations 1 -j 1")
    assert pd.read_csv("results/crossover.csv")["table"].tolist() == ["yeast"]
    assert "could not fetch optdigits" in result.stderr
    assert "without artificial_characters" in result.stderr


def test_tables_come_from_a_folder_or_its_subfolders(tmp_path):
    (tmp_path / "sub").mkdir()
    assert "have none of optdigits.csv" in run("reproduce sizes --data sub").stderr
    IRIS.frame.to_csv("sub/optdigits.csv", index=False)
    notes = []
    tables = Lab(tmp_path, data=tmp_path, note=notes.append).tables
    assert [table.name for table in tables] == ["optdigits", "yeast"]
    assert "artificial_characters.csv" in notes[0]


def test_disturbance_on_a_worked_example():
    parents = np.tile(np.float32([[1, 0], [0, 1]]), (4, 1, 1))
    children = parents.copy()
    children[2, 0] = 3, 0  # the same class, and a change of 2 / 4 on one of two rows
    children[3, 1] = 1, 0  # another class, and a change of 2 / 2
    found = disturbance(parents, np.full(4, 0.5), children, np.array([0.5, 0.5, 0.5, 1]))
    assert dict(zip(MEASURES, found, strict=True)) == {
        "no worse": 0.75,
        "active": 0.5,
        "output change if active": 0.375,
        "classes changed if active": 0.25,
        "no worse if active": 0.5,
        "better": 0,
    }


def test_timing_refuses_a_cache_that_changes_the_result(tmp_path):
    lab, table = Lab(tmp_path, quick=True), NamedTable("iris", IRIS.data, IRIS.target)
    plain, cached = plgp.PLGP(population=20, cache="none"), plgp.PLGP(population=20, cache="basic")
    assert (time_caches(lab, table, plain, {"basic": cached}, 5)["basic"].instructions > 2).all()
    with pytest.raises(RuntimeError, match="changed the result"):
        time_caches(lab, table, plain, {"other": plgp.PLGP(population=20, factors=2)}, 5)
