import sys
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import datasets

import plgp
from plgp.cli import main
from plgp.experiment.settings import read_settings
from plgp.reproduce.claims import discover
from plgp.reproduce.claims.disruption import MEASURES, disturbance
from plgp.reproduce.lab import Lab
from plgp.reproduce.sources import Table
from plgp.reproduce.speedups import time_caches

IRIS = datasets.load_iris(as_frame=True)
SETTINGS = """
runs = 3
generations = 4
[algorithms.lgp]
population = 20
[algorithms."=wide"]
algorithm = "plgp"
population = 20
operators = ["+", "*"]
"""


@pytest.fixture(autouse=True)
def offline_in_a_folder_with_a_table(monkeypatch, tmp_path):
    def refuse(**_):
        raise URLError("no network")

    monkeypatch.setattr(datasets, "fetch_openml", refuse)
    monkeypatch.chdir(tmp_path)
    IRIS.frame.to_csv("yeast.csv", index=False)


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def test_compare_equals_the_function_and_resumes(tmp_path):
    (tmp_path / "e.toml").write_text(SETTINGS)
    command = "compare yeast.csv e.toml --target target -o out -j 1"
    first, second = run(command), run(command)
    assert (first.exit_code, first.stdout) == (0, second.stdout)
    assert "had 0 of 6 runs" in first.stderr
    assert "had 6 of 6 runs" in second.stderr
    assert first.stdout.startswith((tmp_path / "out/summary.md").read_text("utf-8"))
    algorithms = [plgp.LGP(population=20), plgp.PLGP(population=20, operators=("+", "*"))]
    expected = plgp.compare(algorithms, IRIS.data, IRIS.target, 3, 4).runs
    written = pd.read_csv("out/runs.csv")
    assert written["test"].tolist() == pytest.approx(expected["test"].tolist())
    assert written["algorithm"].unique().tolist() == ["lgp", "'=wide"]


def test_compare_on_a_scheduler_equals_one_process(tmp_path, dask_cluster):
    (tmp_path / "e.toml").write_text(SETTINGS)
    command = "compare yeast.csv e.toml --target target"
    with dask_cluster(1) as cluster:
        assert run(f"{command} -o far --scheduler {cluster.scheduler_address}").exit_code == 0
        assert cluster.scheduler.n_tasks == 6
    run(f"{command} -o near -j 1")
    far, near = (
        pd.read_csv(f"{name}/runs.csv").drop(columns="seconds") for name in ("far", "near")
    )
    assert far.equals(near)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("runs = ", "e.toml: Invalid value"),
        ("runs = 3", "no section such as"),
        ("run = 3\n[algorithms.lgp]", "Did you mean 'runs'"),
        ("runs = 2.5\n[algorithms.lgp]", "runs must be an integer"),
        ("[algorithms]\nlgp = 3", "section of its own"),
        ("[algorithms.lgp-0.5]", 'needs quotes, as in [algorithms."lgp-0.5"]'),
        ("[algorithms.lgp]\npublished = true", "not 'published'"),
        ("[algorithms.mine]", "in [algorithms.mine]: algorithm must be one of"),
        ("[algorithms.lgp]\nlenght = 3", "Did you mean 'length'"),
        ("runs = 1\n[algorithms.lgp]\nregisters = 1", "every run failed"),
    ],
)
def test_compare_names_what_is_wrong_with_the_settings(tmp_path, text, cause):
    (tmp_path / "e.toml").write_text(text)
    result = run("compare yeast.csv e.toml --target target -j 1")
    assert result.exit_code == 1
    assert cause in result.stderr


def test_settings_may_name_the_published_variant_and_use_exponents(tmp_path):
    text = "evaluations = 1e3\n[algorithms.bs]\npublished = true\nfactors = 3\nmax_speed = 1e-1"
    (tmp_path / "e.toml").write_text(text)
    settings = read_settings(tmp_path / "e.toml")
    assert type(settings["evaluations"]) is int
    assert settings["algorithms"] == {"bs": plgp.BSPLGP.published(factors=3, max_speed=0.1)}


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
        if data_id == 1459:
            raise TimeoutError("timed out")
        return IRIS.data, IRIS.target.astype(str).astype("category")

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    result = run("reproduce crossover --runs 2 --generations 1 -j 1")
    assert pd.read_csv("results/crossover.csv")["table"].tolist() == ["optdigits", "yeast"]
    assert "could not fetch artificial_characters" in result.stderr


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
    lab, table = Lab(tmp_path, quick=True), Table("iris", IRIS.data, IRIS.target)
    plain, cached = plgp.PLGP(population=20, cache="none"), plgp.PLGP(population=20, cache="basic")
    assert (time_caches(lab, table, plain, {"basic": cached}, 5)["basic"].instructions > 2).all()
    with pytest.raises(RuntimeError, match="changed the result"):
        time_caches(lab, table, plain, {"other": plgp.PLGP(population=20, factors=2)}, 5)
