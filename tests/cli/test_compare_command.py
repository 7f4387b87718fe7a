import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import datasets

import plgp
from plgp.cli import main
from plgp.experiment.settings import read_settings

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
def in_a_folder_with_a_table(monkeypatch, tmp_path):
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
        ("[algorithms.a]\nestimator = 'RandomForestClasifier'", "mean 'RandomForestClassifier'"),
        ("[algorithms.a]\nestimator = 'no_such.Model'", "cannot be imported"),
        ("[algorithms.a]\nestimator = 'pathlib.Path'", "not a scikit-learn estimator"),
        ("[algorithms.a]\nestimator = 'PCA'", "makes no predictions"),
        ("[algorithms.a]\nestimator = 'SVC'\nc = 1", "unexpected keyword argument 'c'"),
        ("[algorithms.a]\nestimator = 'Ridge'", "does not suit the task"),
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


def test_settings_may_name_baselines_and_selection_schemes(tmp_path):
    (tmp_path / "e.toml").write_text(
        "runs = 2\ngenerations = 2\n[algorithms.lgp]\npopulation = 20\nselection = 'lexicase'\n"
        "[algorithms.stump]\nestimator = 'DecisionTreeClassifier'\nmax_depth = 1\n"
        "[algorithms.guess]\nestimator = 'sklearn.dummy.DummyClassifier'"
    )
    assert run("compare yeast.csv e.toml --target target -o out -j 1").exit_code == 0
    scores = pd.read_csv("out/summary.csv", index_col="algorithm")["train"]
    assert scores[["stump", "guess"]].tolist() == pytest.approx([2 / 3, 1 / 3], abs=0.02)
