import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import exported
import numpy as np
import pandas as pd
import pyarrow
import pytest
from exported import STRICT, new_rows, random_program, run_c, run_python

import plgp
from plgp.export import FORMATS, export
from samples import AWKWARD_NAMES, QUICK, as_numbers, mixed_table, with_program


@pytest.mark.parametrize("seed", range(60))
def test_python_equals_the_interpreter(seed):
    program, X = random_program(seed)
    predict = run_python(export(program, "python"))["predict"]
    np.testing.assert_array_equal(predict(X), program(X))


def test_every_operator_in_python():
    program = exported.every_operator()
    X = exported.rows_with_zeros(np.random.default_rng(0), 2) * 3
    results = run_python(export(program, "python"))["predict"](X)
    np.testing.assert_allclose(results, program(X), rtol=2e-6, atol=1e-6)


@pytest.mark.parametrize("text", exported.FORMULAS)
def test_a_formula_is_computed_as_written_in_python(text):
    program, X = plgp.Program.from_formula(text), np.random.default_rng(0).uniform(1, 3, (50, 2))
    results = run_python(export(program, "python"))["predict"](X)
    np.testing.assert_allclose(results, program(X), rtol=1e-14)


def test_a_formula_takes_numbers_beyond_float32_in_python():
    predict = run_python(export(plgp.Program.from_formula("x0 / 2"), "python"))["predict"]
    assert predict([[1e300]]).item() == 5e299


def test_the_graph_has_a_formulas_constants_in_full():
    text = export(plgp.Program.from_formula("0.1234567890123*pow(x0, 1.0000000001)"), "dot")
    assert "0.1234567890123" in text
    assert "pow(a, 1.0000000001)" in text


def test_the_calendar_in_python_and_in_the_graph():
    model, table = exported.calendar_model()
    predict = run_python(export(model, "python"))["predict"]
    np.testing.assert_array_equal(predict(table), exported.predictions(model, table))
    assert "weekday(when)" in export(model, "dot")


@pytest.mark.parametrize(
    "text", ["", "r0 = 2.5", "r0 = r1", "r0 = x0; r0 = r0", "r0 = x1; weights 0"]
)
def test_programs_that_do_next_to_nothing(text, tmp_path):
    program, X = plgp.Program.parse(text), np.array([[1.0, 2.0], [3.0, 4.0]])
    np.testing.assert_array_equal(run_python(export(program, "python"))["predict"](X), program(X))
    np.testing.assert_array_equal(run_c(tmp_path, export(program, "c"), X), program(X))
    assert export(program, "latex").startswith("y = ")
    assert "y0" in export(program, "dot")


@pytest.mark.parametrize("extrapolates", [False, True])
def test_every_kind_of_feature_is_prepared_as_in_predict(extrapolates):
    model, new = exported.every_feature(extrapolates), new_rows()
    predict = run_python(model.export("python"))["predict"]
    for rows in new, new.to_numpy(), new.to_numpy().tolist(), pyarrow.table(new.iloc[:, ::-1]):
        np.testing.assert_array_equal(predict(rows), model.predict(new))


def test_python_finds_a_dataframes_columns_by_name():
    X = pd.DataFrame({"a": [1.5, 2.5], "id": pd.Categorical([2**60, 2**60 + 1])})
    X["wait"] = pd.to_timedelta([1, 2], "s")
    model = with_program("r0 = x0 + x1; r0 = r0 * x2", X, [0.0, 9.0])
    predict = run_python(model.export("python"))["predict"]
    for rows in X, X[["wait", "id", "a"]].assign(spare=0), X.set_axis(list("uvw"), axis=1):
        assert predict(rows).tolist() == [2.5, 5]
    with pytest.raises(ValueError, match="no column 'id'"):
        predict(X.set_axis(["wait", "b", "a"], axis=1))


@pytest.mark.parametrize("algorithm", [QUICK["algorithm"], plgp.LGP(length=60, population=60)])
def test_evolved_classifiers_export(algorithm, tmp_path):
    X, y = mixed_table()
    labels = pd.cut(y, 3, labels=["it's", "*/ \n", "007"])
    model, new = plgp.PLGPClassifier(algorithm, generations=20).fit(X, labels), new_rows()
    module = run_python(model.export("python"))
    np.testing.assert_array_equal(module["predict"](new), model.predict(new))
    np.testing.assert_allclose(module["predict_proba"](new), model.predict_proba(new), atol=1e-12)
    scores = run_c(tmp_path, model.export("c"), as_numbers(model, new))
    np.testing.assert_array_equal(scores, model.decision_function(new))


def test_several_targets_export(tmp_path):
    X, y = mixed_table()
    model = plgp.PLGPRegressor(**QUICK).fit(X, np.column_stack([y, 1e-34 * y**2]))
    np.testing.assert_array_equal(
        run_python(model.export("python"))["predict"](X), model.predict(X)
    )
    np.testing.assert_array_equal(
        run_c(tmp_path, model.export("c"), as_numbers(model, X)), model.predict(X)
    )


def test_names_stay_text_in_python():
    model, X = exported.awkward()
    module = run_python(model.export("python"))
    assert module["COLUMNS"] == list(X)
    np.testing.assert_array_equal(module["predict"](X), model.predict(X))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_names_stay_text_in_the_graph():
    model, X = exported.awkward()
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=model.export("dot").encode(), capture_output=True, check=True
    )
    assert not svg.stderr
    shown = {node.text for node in ElementTree.fromstring(svg.stdout).iterfind(".//{*}text")}
    assert {"lambda", "N", *map(repr, AWKWARD_NAMES[2:])} <= shown
    assert f"[{X.columns[-1]!r} is 'N']" in shown


def test_the_graph_follows_the_data():
    text = export(plgp.Program.parse("r1 = x0 * 2; r5 = x2; if x1 < 1; r0 = r1 - x1"), "dot")
    labels = dict(re.findall(r'(\w+) \[label="([^"]*)"', re.sub(r".* -> .*", "", text)))
    edges = {(labels[a], labels[b]) for a, b in re.findall(r"(\w+) -> (\w+)", text)}
    assert edges == {
        *[("x0", "a * 2"), ("a * 2", "a - b"), ("x1", "a - b"), ("x1", "a < 1")],
        *[("a < 1", "choose"), ("a - b", "choose"), ("0", "choose"), ("choose", "y\\nsum")],
    }


def test_ten_thousand_instructions(tmp_path):
    lines = "r1 = r0 * r0; r2 = aq(x0, r1); if r2 < x1; r0 = r2 + r0; r0 = r0 / 1.5;" * 2000
    program = plgp.Program.parse(lines)
    assert program.size == 10_000
    texts = {to: export(program, to) for to in FORMATS if to != "sql"}
    assert max(map(len, texts.values())) < 2_000_000
    X = np.random.default_rng(0).normal(size=(20, 2))
    np.testing.assert_array_equal(run_python(texts["python"])["predict"](X), program(X))
    np.testing.assert_array_equal(run_c(tmp_path, texts["c"], X, flags=STRICT), program(X))


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="Did you mean 'python'"):
        export(plgp.Program.parse("r0 = x0"), "pyton")
    with pytest.raises(ValueError, match="not fitted"):
        plgp.PLGPRegressor().export("c")
    predict = run_python(with_program("r0 = x0", np.eye(3), [1, 2, 3]).export("python"))["predict"]
    with pytest.raises(ValueError, match=r"shape \(rows, 3\)"):
        predict(np.eye(4))


def test_a_fitted_formula_exports_in_the_users_units(tmp_path):
    X = pd.DataFrame({"M": np.random.default_rng(0).uniform(1e29, 1e31, 30)})
    model = plgp.PLGPRegressor().fit(X, 6.674e-11 * X["M"] ** 2 / 1.37)
    assert model.program_.as_written
    expected = model.predict(X)
    np.testing.assert_array_equal(run_python(model.export("python"))["predict"](X), expected)
    np.testing.assert_array_equal(run_c(tmp_path, model.export("c"), X)[:, 0], expected)
    assert float(model.to_sympy().subs("M", X["M"][0])) == pytest.approx(expected[0], rel=1e-12)
    assert model.export("latex") == "M = 4.87153 \\times 10^{-11} M^{2}\n"
    assert not re.search("times|over|plus|minus", model.export("dot"))
