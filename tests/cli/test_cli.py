import csv
import errno
import io
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error, mean_pinball_loss, r2_score

import plgp
from plgp.algorithms import NAMES
from plgp.cli import main
from plgp.cli.holdout import rows_to_test_on
from plgp.estimators.learners import Learner
from plgp.tables import delimited

PLGP = [sys.executable, "-m", "plgp"]
QUICK = ["--algorithm", "plgp", "--generations", "15", "--set", "population=100", "-j", "1"]
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def run(*arguments, status=0, **more):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **more)
    assert result.exit_code == status, result.output
    return result


def fit(path, *arguments, target="price", **more):
    return run("fit", path, "--target", target, *QUICK, *arguments, **more)


def rows(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def houses():
    random = np.random.default_rng(0)
    area, town = random.uniform(50, 300, 200).round(1), random.choice(["Bern", "Zürich"], 200)
    price = (3 * area + 200 * (town == "Bern") + random.normal(0, 20, 200)).round(2)
    return pd.DataFrame({"area": area, "town": town, "price": price})


@pytest.fixture(scope="module")
def data(houses, tmp_path_factory):
    houses.to_csv(path := tmp_path_factory.mktemp("data") / "houses.csv", index=False)
    return path


@pytest.fixture(scope="module")
def model(data):
    fit(data, "-o", path := data.with_name("model.json"))
    return path


def scores_in(printed, measure):
    """Return the model's, the linear model's and the constant's."""
    pattern = rf"^{measure}: (\S+) \(linear model (\S+), constant (\S+)\)$"
    return [float(text.replace(",", "")) for text in re.search(pattern, printed, re.M).groups()]


def test_digits_are_learnt():
    result = run("fit", "digits", "--max-size", "400", "--generations", "12")
    score, linear, constant = scores_in(result.stdout, "Test accuracy")
    assert min(score, linear) > 0.8 > 0.12 > constant
    assert re.search(r"%  .*pixel_", result.stdout)
    assert len(result.stdout.splitlines()) <= 45
    assert "Task: classification" in result.stderr
    assert "generation" in result.stderr
    assert os.listdir() == []


def test_the_score_is_that_of_the_saved_model_on_rows_it_never_saw(houses, data):
    printed = fit(data, "-o", "a.json", "--seed", "3").stdout
    held = rows_to_test_on(houses[["area", "town"]], houses.price, 0.2, 3, by_class=False)
    predicted = plgp.load("a.json").predict(houses[["area", "town"]][held])
    trivial = np.full(40, houses.price[~held].mean())
    score, baseline = (r2_score(houses.price[held], guess) for guess in (predicted, trivial))
    assert scores_in(printed, "Test R²")[::2] == pytest.approx([score, baseline], abs=1e-4)
    assert printed.splitlines()[-1].startswith("Test ")
    assert printed.split("Scored on")[0] == run("show", "a.json").stdout.split("Scored on")[0]

    houses.assign(price=houses.price + 1000 * held).to_csv("changed.csv", index=False)
    fit("changed.csv", "-o", "b.json", "--seed", "3")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()


def test_the_sample_s_model_reads_as_its_true_rule():
    printed = run("fit", "houses", "--max-terms", 5, "-o", "m.json").stdout
    assert float(re.search(r"age: .*; (\S+) per unit", printed)[1]) == pytest.approx(-600, abs=80)
    assert "counts as its column's median" in run("show", "m.json", "--all").stdout
    assert "weights" in run("show", "m.json", "--program").stdout


def test_predictions_come_with_reasons_and_intervals(houses, data):
    fit(data, "-o", "m.json")
    printed = run("predict", "m.json", data, "--explain", "--interval").stdout
    table, model = pd.read_csv(io.StringIO(printed)), plgp.load("m.json")
    expected = model.predict_interval(houses[["area", "town"]])
    np.testing.assert_allclose(table[["price low", "price high"]], expected)
    assert table.columns[3:].tolist() == ["reason 1", "reason 2", "reason 3"]
    largest = houses.area.argmax()
    assert re.fullmatch(
        rf"area = {houses.area[largest]}( with .+)?: \+\d+", table["reason 1"][largest]
    )
    narrow = pd.read_csv(io.StringIO(run("predict", "m.json", data, "--interval", 0.5).stdout))
    assert (narrow["price high"] < table["price high"]).all()


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_bare_interval_may_stand_anywhere(data, model, place):
    words = [model, data]
    words.insert(place, "--interval")
    assert run("predict", *words).stdout == run("predict", "--interval", 0.9, model, data).stdout
    assert "range" in run("predict", "--interval", 90, model, data, status=2).stderr


def test_intervals_are_written_without_the_noise_of_a_sum(houses, data, model):
    ends = [row[1:] for row in rows(run("predict", model, data, "--interval").stdout)[1:]]
    assert max(len(end) for pair in ends for end in pair) <= 12
    expected = plgp.load(model).predict_interval(houses[["area", "town"]])
    assert np.array(ends, float).tolist() == expected.tolist()


def test_predict_needs_only_the_columns_that_the_model_reads(houses):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(9, size=200), "D")
    idle = {"door": random.normal(size=200), "day": days, "agent": random.choice(["a", "b"], 200)}
    houses.assign(**idle).to_csv("all.csv", index=False)
    houses[["town", "area"]].to_csv("few.csv", index=False)
    houses[["area", "town"]].to_parquet("few.parquet")
    houses.assign(door="unknown").to_csv("other.csv", index=False)
    run("fit", "all.csv", "-t", "price", "--max-terms", 2, "-o", "m.json")
    expected = run("predict", "m.json", "all.csv", "--explain").stdout
    for path in "few.csv", "few.parquet", "other.csv":
        result = run("predict", "m.json", path, "--explain")
        assert (result.stdout, result.stderr) == (expected, "")


def test_without_a_header_no_column_may_be_left_out(houses):
    table = houses[["price", "area"]].assign(door=np.random.default_rng(0).normal(size=200))
    table.to_csv("all.csv", index=False, header=False)
    table[["area", "door"]].to_csv("shifted.csv", index=False, header=False)
    run("fit", "all.csv", "--no-header", "-t", "x0", "--max-terms", 1, "-o", "m.json")
    assert "'x2'" in run("predict", "m.json", "shifted.csv", "--no-header", status=1).stderr


def test_a_class_s_reasons_speak_for_it(houses):
    houses.assign(price=houses.area > houses.area.median()).to_csv("c.csv", index=False)
    run("fit", "c.csv", "-t", "price", "--max-terms", 1, "-o", "m.json")
    table = pd.read_csv(io.StringIO(run("predict", "m.json", "c.csv", "--explain").stdout))
    for row in houses.area.argmin(), houses.area.argmax():
        factor = table["reason 1"].fillna("odds ×1")[row].split("odds ×")[1]
        assert float(factor.replace(",", "")) >= 1
    assert "needs a regressor" in run("predict", "m.json", "c.csv", "--interval", status=2).stderr


def test_without_held_out_rows_the_score_says_so(data):
    assert "\nTraining R²" in fit(data, "--holdout", "0").stdout


@given(st.lists(st.integers(0, 6), min_size=10), st.floats(0.01, 0.9), st.integers(0, 9))
def test_each_class_is_held_out_in_proportion_and_never_whole(labels, share, seed):
    y = pd.Series(labels)
    held = rows_to_test_on(pd.DataFrame({"row": y.index}), y, share, seed, by_class=True)
    assert set(y[~held]) == set(y)
    spare = y.value_counts() - 1
    assert held.sum() == min(max(round(share * len(y)), 2), spare.sum())
    for label, count in spare.items():
        assert abs((y[held] == label).sum() - held.sum() * count / spare.sum()) <= 1


def test_an_untidy_file_gives_the_same_model(houses, model):
    text = houses.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    Path("untidy.csv").write_bytes(f"\ufeffHouses\r\n\r\n{text};;\r\n".encode())
    fit("untidy.csv", "-o", "untidy.json", target=" PRICE")
    assert Path("untidy.json").read_bytes() == model.read_bytes()


@pytest.mark.parametrize("algorithm", NAMES)
def test_every_algorithm_gives_a_model_that_predicts(data, algorithm):
    run("fit", data, "-t", "town", "--algorithm", algorithm, "--generations", 2, "-o", "m.json")
    header, *labels = rows(run("predict", "m.json", data).stdout)
    assert (header, len(labels)) == (["town"], 200)
    assert {label for (label,) in labels} <= {"Bern", "Zürich"}


def test_settings_reach_the_algorithm(data):
    fit(data, "--set", "operators=+,*", "--set", "remove-dead-code=False", "-o", "m.json")
    algorithm = plgp.load("m.json").algorithm
    assert algorithm == plgp.PLGP(population=100, operators=["+", "*"], remove_dead_code=False)


@pytest.mark.parametrize(
    ("option", "share", "measure"),
    [
        ("--quantile=0.9", 0.9, lambda *values: mean_pinball_loss(*values, alpha=0.9)),
        ("--loss=absolute", 0.5, mean_absolute_error),
    ],
)
def test_a_model_is_scored_by_what_its_loss_aims_at(houses, data, option, share, measure):
    printed = run("fit", data, "-t", "price", option, "--holdout", 0, "-o", "m.json").stdout
    predicted = plgp.load("m.json").predict(houses[["area", "town"]])
    guesses = predicted, np.full(200, houses.price.quantile(share))
    numbers = scores_in(printed, r"Training \D+")[::2]
    expected = [measure(houses.price, guess) for guess in guesses]
    assert numbers == pytest.approx(expected, rel=2e-3)
    assert (houses.price <= predicted).mean() == pytest.approx(share, abs=0.08)


def test_constraints_reach_the_estimator(data):
    run("fit", data, "-t", "price", "--max-terms", 3, "--monotonic", "AREA=1", "-o", "m.json")
    model = plgp.load("m.json")
    assert (model.max_terms, model.monotonic_cst) == (3, {"area": 1})


def test_a_group_is_held_out_whole_and_is_no_input(houses, monkeypatch):
    houses.assign(owner=np.arange(200) // 10).to_csv("owned.csv", index=False)
    seen, original = {}, Learner._learn

    def spy(self, given, *more):
        seen.update(columns=list(given.X), sizes=given.groups.value_counts().tolist())
        return original(self, given, *more)

    monkeypatch.setattr(Learner, "_learn", spy)
    fit("owned.csv", "--groups", "owner")
    assert seen["columns"] == ["area", "town"]
    assert [size for size in seen["sizes"] if size] == [10] * 16


def test_predictions_match_columns_by_name_and_keep_the_order(houses, model, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    ids = [f"{row:04}" for row in range(200)]
    new = pd.DataFrame({"TOWN ": houses.town, "id": ids, "Area": houses.area})
    result = run("predict", model, "-", "--keep", "id", input=new.to_csv(index=False))
    expected = plgp.load(model).predict(houses[["area", "town"]])
    header, *lines = rows(result.stdout)
    assert header == ["id", "price"]
    assert [(name, float(value)) for name, value in lines] == list(zip(ids, expected, strict=True))
    assert result.stderr == ""


def test_a_model_from_an_older_file_still_reads_45_percent_as_45():
    old = Path(__file__).parents[1] / "data" / "model-version-2-formula.json"
    (estimator := plgp.load(old)).save("again.json")
    kinds = {column.name: column.kind for column in estimator.model_.inputs.columns}

    def predicted(model, cell):
        row = [cell if kind == "number" else "" for kind in kinds.values()]
        text = f"{','.join(kinds)}\n{','.join(row)}\n"
        return run("predict", model, "-", input=text).stdout

    for model in old, "again.json":
        assert predicted(model, "2%") == predicted(model, "2") != predicted(model, "0.02")


def test_a_file_without_rows_gives_the_header(model):
    assert run("predict", model, "-", input="area,town\n").stdout == "price\n"


def test_labels_come_back_as_typed_but_never_as_formulas():
    labels = ["007", "7", "=1+1"]
    Path("a.csv").write_text("x,@y\n" + "".join(f"{x % 3},{labels[x % 3]}\n" for x in range(90)))
    fit("a.csv", "-o", "m.json", target="@y")
    run("predict", "m.json", "a.csv", "--probabilities", "-o", "out.csv")
    header, *lines = rows(Path("out.csv").read_text())
    assert header == ["'@y", "P(007)", "P(7)", "P(=1+1)"]
    assert [line[0] for line in lines] == ["007", "7", "'=1+1"] * 30
    chances = np.array([line[1:] for line in lines], float)
    assert chances.argmax(axis=1).tolist() == [0, 1, 2] * 30


def test_models_from_python_predict_files_too(houses):
    X = houses[["area"]].assign(sold=pd.date_range("2020", periods=200), new=houses.area > 99)
    targets = houses[["price"]].assign(twice=2 * houses.price)
    for features in X, X[["area"]].to_numpy():
        estimator = plgp.PLGPRegressor("plgp", generations=3).fit(features, targets)
        estimator.save("m.json")
        output = run("predict", "m.json", "-", input=X.assign(x0=X.area).to_csv()).stdout
        header, *lines = rows(output)
        assert header == ["price", "twice"]
        np.testing.assert_array_equal(np.array(lines, float), estimator.predict(features))


@pytest.mark.parametrize("language", ["python", "c", "latex", "dot"])
def test_export_prints_what_the_model_exports(model, language):
    expected = plgp.load(model).export(language)
    assert run("export", model, "--to", language).stdout.rstrip() == expected.rstrip()


def test_a_smaller_program_can_be_chosen(data):
    run("fit", data, "-t", "price", "--generations", 6, "-o", "m.json")
    sizes = [
        int(line.split()[0]) for line in run("show", "m.json", "--front").stdout.split("\n")[1:-1]
    ]
    assert sizes == plgp.load("m.json").front_["size"].tolist()
    assert f"of size {sizes[0]}," in run("show", "m.json", "--max-size", sizes[0]).stdout
    assert re.search(r"town +category", run("show", "m.json", "--columns").stdout)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -t y", "absent.csv: No such file"),
        ("fit . -t y", "only if they are Parquet"),
        ("fit DATA", "--target: one of 'area', 'town', 'price'"),
        ("fit DATA -t prize", "did you mean 'price'"),
        ("fit DATA -t price --algorithm plgb", "'plgb' is not one of"),
        ("fit DATA -t price --algorithm plgp --set factor=3", "Did you mean 'factors'"),
        ("fit DATA -t price --algorithm plgp --set factors=x", "must be an integer"),
        ("fit DATA -t price --algorithm plgp --set population=2000000000", "memory|at most"),
        ("fit DATA -t price --time-limit -1", "--time-limit"),
        ("fit DATA -t price --monotonic area", "area=1"),
        ("fit DATA -t price --loss huber --quantile 0.9", "does not go with"),
        ("fit DATA -t town --task classification --loss huber", "for regression"),
        ("fit DATA -t price --separator ::", "one ASCII character"),
        ("fit DATA -t price --holdout nan", "--holdout"),
        ("fit DATA -t price --encoding latin-99", "not a text encoding"),
        ("fit DATA -t price -o DATA", "would overwrite"),
        ("fit DATA -t price -o link", "would overwrite"),
        ("fit DATA -t price -o m --report ./m", "would overwrite"),
        ("fit DATA -t price -o absent/m.json", "cannot write to absent/m.json"),
        ("fit DATA -t price --report .", "it is a folder"),
        ("predict MODEL DATA -o DATA", "would overwrite"),
        ("predict MODEL DATA --probabilities", "needs a classifier"),
        ("predict MODEL short.csv", "no column is named 'town'"),
        ("predict DATA MODEL", "houses.csv"),
        ("show absent.json", "absent.json: No such file"),
        ("export MODEL", "Missing option '--to'. Choose from: python, c"),
        ("export MODEL --to c -o MODEL", "would overwrite"),
        ("fitt", "No such command"),
    ],
)
def test_an_error_is_one_line(data, model, command, message):
    Path("short.csv").write_text("area\n1\n")
    Path("link").symlink_to(data)
    before = data.read_bytes(), model.read_bytes()
    words = [str({"DATA": data, "MODEL": model}.get(word, word)) for word in command.split()]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code in (1, 2)
    assert result.stdout == ""
    *progress, last = result.stderr.splitlines()
    assert re.match(f"Error: .*({message})", last)
    assert not progress or "population" in command
    assert (data.read_bytes(), model.read_bytes()) == before


@pytest.mark.parametrize(
    "command", ["show {model}", "predict {model} {data}", "export {model} --to c"]
)
def test_using_a_model_does_not_wait_for_scikit_learn(data, model, command):
    arguments = command.format(data=data, model=model).split()
    traced = [sys.executable, "-X", "importtime", "-m", "plgp", *arguments]
    imports = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
    assert "plgp.model.file" in imports
    assert "sklearn" not in imports


def test_predict_uses_the_threads_that_the_model_was_given(houses, model, monkeypatch):
    pd.concat([houses] * 10).to_csv("long.csv", index=False)
    asked, make_workers = [], plgp.program.program.make_workers
    monkeypatch.setattr(
        "plgp.program.program.make_workers", lambda n: asked.append(n) or make_workers(n)
    )
    run("predict", model, "long.csv")
    assert asked == [1]


def test_a_missing_extra_is_named_before_the_search(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    (line,) = fit(data, "--report", "r.html", status=1).stderr.splitlines()
    assert 'pip install ".[plot]"' in line


def test_a_fault_late_in_the_data_leaves_the_old_output(data, model, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    Path("out.csv").write_text("old")
    result = run("predict", model, "-", "-o", "out.csv", input=data.read_bytes() + b"1\n", status=1)
    assert "line 202 has 1 field" in result.stderr
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "old")


@needs_full_device
def test_a_full_disk_does_not_lose_the_fit(data, model, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = fit(data, "-o", "/dev/full", status=1)
    rescued = re.search(r"No space left on device\. It is in (.*) instead", result.stderr)[1]
    assert Path(rescued).read_bytes() == model.read_bytes()
    assert "Test R²" in result.stdout


def test_ctrl_c_while_saving_waits(data, model, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    fit(data, "-o", "m.json", status=130)
    assert Path("m.json").read_bytes() == model.read_bytes()


def test_ctrl_c_before_the_search_leaves_the_old_model(data, monkeypatch):
    monkeypatch.setattr(Learner, "_learn", lambda *_: signal.raise_signal(signal.SIGINT))
    Path("m.json").write_text("old")
    assert fit(data, "-o", "m.json", status=130).stdout == ""
    assert Path("m.json").read_text() == "old"


def test_running_out_of_memory_is_one_line(data, monkeypatch):
    monkeypatch.setattr(Learner, "_learn", lambda *_: bytearray(2**60))
    assert fit(data, status=1).stderr.endswith("\nError: out of memory\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_search_saves_its_best_model(houses, data, number):
    command = [*PLGP, "fit", data, "-t", "price", *QUICK, "--generations", "999999", "-o", "m.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b"generation" in line)
        process.send_signal(number)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output[:4]) == (130, b"PLGP")
    assert b"Traceback" not in errors
    assert plgp.load("m.json").score(houses[["area", "town"]], houses.price) > 0


def test_closed_pipes_lose_neither_the_model_nor_the_report(data, model):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PLGP, "fit", data, "-t", "price", *QUICK, "-o", "m.json", "--report", "r.html"]
    assert subprocess.run(command, stdout=writer, stderr=writer).returncode == 1
    quiet = subprocess.run([*PLGP, "predict", model, data], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert Path("m.json").read_bytes() == model.read_bytes()
    assert "Test R²" in Path("r.html").read_text("utf-8")
    assert (quiet.returncode, quiet.stderr) == (1, b"")


@needs_full_device
def test_a_full_standard_output_is_one_line(model):
    with open("/dev/full", "w") as full:
        result = subprocess.run([*PLGP, "show", model], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert result.stderr.decode() == f"Error: standard output: {os.strerror(errno.ENOSPC)}\n"


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "-h"], ["--version"]])
def test_help_imports_nothing_slow(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "plgp", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pandas", "pyarrow", "scipy", "sklearn", "matplotlib"}
    assert (plgp.INSTRUCTION_SET if arguments == ["--version"] else "Usage: plgp") in result.stdout
