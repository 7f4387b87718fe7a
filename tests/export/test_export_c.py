import ctypes
import re
import shutil
import subprocess
from dataclasses import replace

import exported
import numpy as np
import pandas as pd
import pytest
from exported import STRICT, load_c, random_program, run_c, table_model

import plgp
import reference
from firmware import ATMEGA328P, CORTEX_M4F, WARNINGS
from plgp.export import export
from plgp.preparation.targets import Quantities, Quantity
from samples import as_numbers, with_program

SMALL = {"name": "m", "precision": "float32"}


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_equal_the_interpreter(seed, tmp_path):
    program, X = random_program(seed)
    precision = "float32" if seed < 4 else None
    text = export(program, "c", precision=precision)
    np.testing.assert_array_equal(run_c(tmp_path, text, X), program(X))


def test_it_stays_exact_where_the_compiler_could_fuse_operations(tmp_path):
    program, X = random_program(11)
    results = run_c(tmp_path, export(program, "c"), X, flags=["-O3", "-march=native"])
    np.testing.assert_array_equal(results, program(X))


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_every_operator(precision, tmp_path):
    program = exported.every_operator()
    X = (exported.rows_with_zeros(np.random.default_rng(0), 2) * 3).astype(np.float32)
    X[100:, 0] = np.linspace(-90, 90, 100)
    results = run_c(tmp_path, export(program, "c", precision=precision), X)
    np.testing.assert_allclose(results, program(X), rtol=2e-6, atol=1e-6)


@pytest.mark.parametrize(("name", "floor"), [("exp", 0), ("tanh", 0), ("sin", 6e-7), ("cos", 6e-7)])
def test_the_compact_functions_are_accurate(name, floor, tmp_path):
    rng = np.random.default_rng(0)
    X = (
        (rng.uniform(-1, 1, (1000, 6)) * [1e-9, 0.2, 2, 8, 90, 2**20])
        .astype(np.float32)
        .reshape(-1, 1)
    )
    text = export(plgp.Program.parse(f"r0 = {name}(x0)"), "c", precision="float32")
    assert "math.h" not in text
    expected = reference.APPROXIMATE[name](X)
    np.testing.assert_allclose(run_c(tmp_path, text, X), expected, rtol=1e-6, atol=floor)


@pytest.mark.parametrize("seed", range(3))
def test_evolved_terms_give_the_same_bits_from_tables(seed, tmp_path):
    program, X = exported.evolved_program(seed)
    text = export(program, "c", precision="float32" if seed else None)
    assert "plgp_code[]" in text
    np.testing.assert_array_equal(run_c(tmp_path, text, X), program(X))


@pytest.mark.parametrize("text", exported.FORMULAS)
def test_a_formula_is_computed_as_written(text, tmp_path):
    program, X = plgp.Program.from_formula(text), np.random.default_rng(0).uniform(1, 3, (50, 2))
    np.testing.assert_allclose(run_c(tmp_path, export(program, "c"), X), program(X), rtol=1e-14)


@pytest.mark.parametrize(
    ("terms", "classes"), [(1, 0), (2, 0), (2, 3), (40, 0), (41, 3), (201, 11)]
)
def test_plain_terms_give_the_same_bits_in_lines_and_in_tables(terms, classes, tmp_path):
    model, rows = table_model(terms, terms, classes)
    for options in {"name": "m"}, SMALL:
        text = export(model, "c", **options)
        assert ("m_steps[]" in text) == (terms > 2)
        np.testing.assert_array_equal(run_c(tmp_path, text, rows, "m_predict"), model.run(rows))


@pytest.mark.parametrize("extrapolates", [False, True])
def test_every_kind_of_feature_is_prepared_as_in_predict(extrapolates, tmp_path):
    model, new = exported.every_feature(extrapolates), exported.new_rows()
    results = run_c(tmp_path, model.export("c"), as_numbers(model, new))
    np.testing.assert_array_equal(results, exported.predictions(model.model_, new))


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_a_formula_has_no_guards_or_clips(precision, tmp_path):
    program, limits = plgp.Program.from_formula("sqrt(x0) + exp(x1)"), np.finfo(precision)
    X = [[-4, 0], [4, 1000], [limits.max, -1000], [4, 88.5]]
    results = run_c(tmp_path, export(program, "c", precision=precision), X)
    expected = [limits.min, limits.max, np.sqrt(limits.max), np.exp(88.5)]
    np.testing.assert_allclose(results[:, 0], expected, rtol=1e-6)


def test_the_calendar(tmp_path):
    model, table = exported.calendar_model()
    results = run_c(tmp_path, export(model, "c"), model.read(table))
    np.testing.assert_array_equal(results, exported.predictions(model, table))


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_a_classifier_gives_its_class_and_probabilities(precision, tmp_path):
    model, rows = table_model(0, 30, classes=3)
    text, scores = export(model, "c", name="m", precision=precision), model.run(rows)
    probabilities = run_c(tmp_path, text, rows, "m_predict_proba")
    np.testing.assert_allclose(probabilities, model.target.probabilities(scores), rtol=3e-6)
    classify = load_c(tmp_path, text).m_predict_class
    chosen = [classify(ctypes.c_void_p(row.ctypes.data)) for row in rows.astype(precision)]
    assert chosen == scores.argmax(axis=1).tolist()


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_two_models_link_from_c_and_share_one_file_of_cpp(tmp_path):
    (kind, _), (cost, _) = table_model(0, 30, classes=3), table_model(1, 30)
    for name, model in ("kind", kind), ("cost", cost):
        for to in "ch":
            (tmp_path / f"{name}.{to}").write_text(
                export(model, to, name=name, precision="float32")
            )
    main = """#include <stdio.h>
    int main() {
      float x[KIND_COLUMNS] = {0}, out[COST_OUTPUTS];
      x[COST_COLUMN_N2] = 1.5f;
      x[KIND_COLUMN_KIND] = KIND_CATEGORY_KIND_C;
      cost_predict(x, out);
      printf("%d %.9g", kind_predict_class(x) - KIND_CLASS_IT_S_0, (double)out[COST_OUTPUT_Y]);
    }"""
    row = np.array([[0, 0, 1.5, 0, 0, 0, 2]])
    subprocess.run(["cc", *STRICT, "-c", "kind.c", "cost.c"], cwd=tmp_path, check=True)
    for suffix, objects in ("h", ["kind.o", "cost.o"]), ("c", []):
        (tmp_path / "main.cpp").write_text(
            f'#include "kind.{suffix}"\n#include "cost.{suffix}"\n{main}'
        )
        subprocess.run(["c++", *WARNINGS, "main.cpp", *objects], cwd=tmp_path, check=True)
        chosen, value = subprocess.check_output(tmp_path / "a.out").split()
        assert (int(chosen), np.float32(value)) == (kind.run(row).argmax(), cost.run(row).item())


def test_names_stay_text(tmp_path):
    model, X = exported.awkward()
    results = run_c(tmp_path, model.export("c"), as_numbers(model, X))
    np.testing.assert_array_equal(results[:, 0], model.predict(X))


def test_names_that_look_alike_get_distinct_constants():
    X = pd.DataFrame(np.eye(4), columns=["a b", "A_B", "温度", "größe"])
    header = with_program("r0 = x0", X, [1, 2, 3, 4]).export("h")
    assert re.findall(r"PLGP_COLUMN_(\w+)", header) == ["A_B", "A_B_1", "2", "GRO_E"]


@pytest.mark.parametrize("flag", ["-Ofast", "-ffinite-math-only"])
def test_fast_math_is_refused(flag, tmp_path, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        load_c(tmp_path, export(table_model(0, 2)[0], "c"), [flag])
    assert "needs NaN" in capfd.readouterr().err


def test_float32_refuses_a_column_or_target_that_it_would_ruin():
    steps = np.arange(50.0)
    X = pd.DataFrame({"load": steps % 7, "clock": 1.7e9 + steps})
    with pytest.raises(ValueError, match="float32 cannot hold column 'clock'"):
        export(with_program("r0 = x0 + x1", X, steps), "c", **SMALL)
    with pytest.raises(ValueError, match="float32 cannot hold the predictions"):
        export(with_program("r0 = x0", X, 1e9 + steps), "c", **SMALL)
    with pytest.raises(ValueError, match="1e-50 is outside its range"):
        export(plgp.Program.from_formula("1e-50*x0"), "c", **SMALL)
    assert export(with_program("r0 = x0", X, steps), "c", **SMALL)


def test_float32_holds_a_formula_to_its_own_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"cents": rng.integers(10**8, 10**9, 40)})
    exact, noisy = (
        plgp.PLGPRegressor().fit(X, 2 * X["cents"] + rng.normal(0, noise, 40)) for noise in (0, 1e5)
    )
    assert noisy.program_.as_written
    assert export(noisy, "c", **SMALL)
    with pytest.raises(ValueError, match="float32 cannot hold column 'cents'"):
        export(exact, "c", **SMALL)


def test_bad_options_are_refused():
    program = plgp.Program.parse("r0 = x0")
    with pytest.raises(ValueError, match="name must be a letter"):
        export(program, "c", name="a; b")
    with pytest.raises(ValueError, match="precision must be one of"):
        export(program, "h", precision="half")
    with pytest.raises(ValueError, match="name does not apply to the format 'python'"):
        export(program, "python", name="m")


@pytest.mark.emulated
@pytest.mark.parametrize("board", [CORTEX_M4F, ATMEGA328P], ids=["Cortex-M4F", "ATmega328P"])
def test_microcontrollers_give_what_predict_gives(board, tmp_path):
    board.require()
    (classes, rows), (counts, _) = table_model(1, 60, classes=3), table_model(2, 2, transform="exp")
    counts = replace(counts, target=Quantities((Quantity("y", 0, 50, 1, 2),), is_vector=True))
    for model in classes, counts:
        text, expected = export(model, "c", **SMALL), model.run(rows[20:60])
        results = board.run(tmp_path, text, "m_predict", rows[20:60], expected.shape[1])
        np.testing.assert_allclose(results, expected, rtol=1e-5, atol=1e-6)
    X = np.nan_to_num(rows[30:50, :4]).astype(np.float32)
    for program in exported.every_operator(), exported.evolved_program(0)[0]:
        results = board.run(
            tmp_path, export(program, "c", **SMALL), "m_predict", X, program.outputs
        )
        np.testing.assert_allclose(results, program(X), rtol=1e-5, atol=2e-6)


def test_plain_terms_need_no_library_and_no_double(tmp_path):
    CORTEX_M4F.require()
    text = export(table_model(0, 30, classes=3, transform="exp")[0], "c", **SMALL)
    assert "double" not in text
    (tmp_path / "m.c").write_text(text)
    CORTEX_M4F.compile(*WARNINGS, "-c", tmp_path / "m.c", "-o", tmp_path / "m.o")
    assert not subprocess.check_output(["arm-none-eabi-nm", "--undefined-only", tmp_path / "m.o"])


def test_a_straight_line_takes_under_a_hundred_bytes(tmp_path):
    CORTEX_M4F.require()
    text = export(plgp.Program.from_formula("0.37*x0 - 12.5"), "c", **SMALL)
    assert 0 < CORTEX_M4F.flash(tmp_path, text, "m_predict") <= 100


def test_tables_take_no_ram_in_an_arduino_sketch(tmp_path):
    ATMEGA328P.require()
    macros = "min(a, b)", "max(a, b)", "abs(x)", "round(x)", "sq(x)", "bit(b)", "word(...)"
    arduino = "#include <math.h>\n" + "".join(f"#define {macro} not this\n" for macro in macros)
    (tmp_path / "tab.cpp").write_text(arduino + export(table_model(0, 60, 3)[0], "c", **SMALL))
    command = ["avr-g++", "-mmcu=atmega328p", "-std=gnu++11", "-Os", *WARNINGS, "-c", "tab.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    sections = subprocess.check_output(["avr-size", "-A", tmp_path / "tab.o"], text=True)
    sizes = {name: int(size) for name, size in re.findall(r"^(\.\S+) +(\d+)", sections, re.M)}
    assert sizes[".progmem.data"] > 500
    assert sizes[".data"] == sizes[".bss"] == sizes.get(".rodata", 0) == 0
