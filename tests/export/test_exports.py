import ctypes
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest

import plgp
import reference
from plgp.export import FORMATS, export
from samples import AWKWARD_NAMES, QUICK, as_numbers, mixed_table, with_program

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


def run_python(text):
    namespace = {}
    exec(text, namespace)
    return namespace


@pytest.fixture
def run_c(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")

    def run(text, X, flags=(*STRICT, "-O1")):
        source = tmp_path / f"model{len(list(tmp_path.iterdir()))}.c"
        source.write_text(text, encoding="utf-8")
        library = source.with_suffix(".so")
        subprocess.run(["cc", *flags, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
        predict = ctypes.CDLL(str(library)).predict
        X = np.ascontiguousarray(X, float)
        out = np.empty((len(X), int(re.search(r"PLGP_OUTPUTS (\d+)", text)[1])))
        for row, result in zip(X, out, strict=True):
            predict(ctypes.c_void_p(row.ctypes.data), ctypes.c_void_p(result.ctypes.data))
        return out

    return run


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


@pytest.mark.parametrize("seed", range(60))
def test_python_equals_the_interpreter(seed):
    program, X = random_program(seed)
    predict = run_python(export(program, "python"))["predict"]
    np.testing.assert_array_equal(predict(X), program(X))


@pytest.mark.parametrize("seed", range(12))
def test_c_equals_the_interpreter(seed, run_c):
    program, X = random_program(seed)
    np.testing.assert_array_equal(run_c(export(program, "c"), X), program(X))


def test_c_stays_exact_where_the_compiler_could_fuse_operations(run_c):
    program, X = random_program(11)
    results = run_c(export(program, "c"), X, flags=["-O3", "-march=native"])
    np.testing.assert_array_equal(results, program(X))


def test_every_operator_exports(run_c):
    lines = [
        f"r{k} = x0 {op.spelling} x1"
        if not op.spelling.isidentifier()
        else f"r{k} = {op.spelling}({', '.join(['x0', 'x1'][: op.arity])})"
        for k, op in enumerate(op for op in plgp.OPERATORS if op.spelling != "if")
    ]
    program = plgp.Program.parse("\n".join(lines), outputs=len(lines))
    X = rows_with_zeros(np.random.default_rng(0), 2) * 3
    python = run_python(export(program, "python"))["predict"](X)
    for results in python, run_c(export(program, "c"), X):
        np.testing.assert_allclose(results, program(X), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "text", ["", "r0 = 2.5", "r0 = r1", "r0 = x0; r0 = r0", "r0 = x1; weights 0"]
)
def test_programs_that_do_next_to_nothing(text, run_c):
    program, X = plgp.Program.parse(text), np.array([[1.0, 2.0], [3.0, 4.0]])
    np.testing.assert_array_equal(run_python(export(program, "python"))["predict"](X), program(X))
    np.testing.assert_array_equal(run_c(export(program, "c"), X), program(X))
    assert export(program, "latex").startswith("y = ")
    assert "y0" in export(program, "dot")


def new_rows():
    X, _ = mixed_table(seed=1)
    X.loc[:20, "length"] = [np.nan, 1e300, -1e300] * 7
    X.loc[30:40, "colour"] = "unheard of"
    X.loc[40:45, "when"] = pd.NaT
    X["town"] = X["town"].cat.add_categories("elsewhere")
    X.loc[50:55, "town"] = ["elsewhere", None] * 3
    return X


@pytest.mark.parametrize("extrapolates", [False, True])
def test_every_kind_of_feature_is_prepared_as_in_predict(extrapolates, run_c):
    X, y = mixed_table()
    count = len(with_program("", X, y).model_.inputs.features)
    text = "\n---\n".join(f"r0 = x{index}; weights {1 / (index + 2)}" for index in range(count))
    model, new = with_program(text, X, y * 1e45, extrapolates), new_rows()
    predict = run_python(model.export("python"))["predict"]
    for rows in new, new.to_numpy(), new.to_numpy().tolist():
        np.testing.assert_array_equal(predict(rows), model.predict(new))
    results = run_c(model.export("c"), as_numbers(model, new))
    np.testing.assert_array_equal(results[:, 0], model.predict(new))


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
def test_evolved_classifiers_export(algorithm, run_c):
    X, y = mixed_table()
    labels = pd.cut(y, 3, labels=["it's", "*/ \n", "007"])
    model, new = plgp.PLGPClassifier(algorithm, generations=20).fit(X, labels), new_rows()
    module = run_python(model.export("python"))
    np.testing.assert_array_equal(module["predict"](new), model.predict(new))
    np.testing.assert_allclose(module["predict_proba"](new), model.predict_proba(new), atol=1e-12)
    scores = run_c(model.export("c"), as_numbers(model, new))
    np.testing.assert_array_equal(scores, model.decision_function(new))


def test_several_targets_export(run_c):
    X, y = mixed_table()
    model = plgp.PLGPRegressor(**QUICK).fit(X, np.column_stack([y, 1e-34 * y**2]))
    np.testing.assert_array_equal(
        run_python(model.export("python"))["predict"](X), model.predict(X)
    )
    np.testing.assert_array_equal(run_c(model.export("c"), as_numbers(model, X)), model.predict(X))


@pytest.fixture(scope="module")
def awkward():
    X = pd.DataFrame(np.random.default_rng(0).random((50, 8)), columns=AWKWARD_NAMES)
    X['"""; raise SystemExit #&lt;'] = (AWKWARD_NAMES * 7)[:50]
    text = "\n".join(f"r0 = r0 + x{index}" for index in range(16))
    return with_program(text, X, X["N"].rename("*/ \\input{x}\n") * 9), X


def test_names_stay_text_in_code(awkward, run_c):
    model, X = awkward
    module = run_python(model.export("python"))
    assert module["COLUMNS"] == list(X)
    np.testing.assert_array_equal(module["predict"](X), model.predict(X))
    results = run_c(model.export("c"), as_numbers(model, X))
    np.testing.assert_array_equal(results[:, 0], model.predict(X))


def test_names_stay_text_in_latex(awkward):
    text = awkward[0].export("latex")
    assert r"\text{*/ \textbackslash{}input\{x\} }" in text
    assert r"\text{50\% ??/}" in text
    assert r"\text{größe\_\$}" in text
    assert r"\input" not in text
    unescaped = re.sub(r"\\.", "", text)
    assert unescaped.count("{") == unescaped.count("}")
    assert not set(unescaped) & set("$%#")


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_names_stay_text_in_the_graph(awkward):
    model, X = awkward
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


def test_ten_thousand_instructions(run_c):
    lines = "r1 = r0 * r0; r2 = aq(x0, r1); if r2 < x1; r0 = r2 + r0; r0 = r0 / 1.5;" * 2000
    program = plgp.Program.parse(lines)
    assert program.size == 10_000
    texts = {to: export(program, to) for to in FORMATS}
    assert max(map(len, texts.values())) < 2_000_000
    X = np.random.default_rng(0).normal(size=(20, 2))
    np.testing.assert_array_equal(run_python(texts["python"])["predict"](X), program(X))
    np.testing.assert_array_equal(run_c(texts["c"], X, flags=STRICT), program(X))


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="Did you mean 'python'"):
        export(plgp.Program.parse("r0 = x0"), "pyton")
    with pytest.raises(ValueError, match="not fitted"):
        plgp.PLGPRegressor().export("c")
    predict = run_python(with_program("r0 = x0", np.eye(3), [1, 2, 3]).export("python"))["predict"]
    with pytest.raises(ValueError, match=r"shape \(rows, 3\)"):
        predict(np.eye(4))
