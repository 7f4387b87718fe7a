import re
import shutil
import subprocess

import exported
import numpy as np
import pandas as pd
import pytest

from plgp import FittedPLGP, PLGPRegressor, Program
from plgp.export import export
from plgp.model import Model
from plgp.preparation.columns import Column
from plgp.preparation.features import Number
from plgp.preparation.inputs import Inputs
from plgp.preparation.targets import Quantities, Quantity
from samples import AWKWARD_NAMES


def latex(equation, names, low=1.0):
    """Return the LaTeX of a formula that was fitted to columns from `low` to `low` + 2."""
    columns = tuple(Column(name, quantiles=tuple(np.linspace(low, low + 2, 9))) for name in names)
    inputs = Inputs(columns, tuple(map(Number, range(len(names)))))
    target = Quantities((Quantity(equation.split(" = ")[0]),), is_vector=True)
    model = Model(Program.from_formula(equation, names), inputs, target, extrapolates=True)
    return export(model, "latex").removesuffix("\n")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("N", "N"),
        ("Nu", r"\mathrm{Nu}"),
        ("nu", r"\nu"),
        ("Beta", r"\mathrm{Beta}"),
        ("Lambda", r"\Lambda"),
        ("µ", r"\mu"),
        ("pi", r"\mathrm{pi}"),
        ("T_c", "T_{c}"),
        ("alpha_max", r"\alpha_{\mathrm{max}}"),
        ("x12", "x_{12}"),
        ("CO2", r"\mathrm{CO2}"),
        ("flow rate", r"\text{flow rate}"),
        ("flow_rate", r"\text{flow\_rate}"),
        ("T (°C)", r"\text{T (\ensuremath{{}^\circ}C)}"),
    ],
)
def test_a_name_is_set_as_typed(name, expected):
    assert latex(f"y = `{name}`", [name]) == f"y = {expected}"


@pytest.mark.parametrize(
    ("equation", "names", "expected"),
    [
        ("T = 2*pi*sqrt(l/g)", "l g", r"T = 2 \pi \sqrt{\frac{l}{g}}"),
        ("k = 3.2123456789e9*exp(-5.1/T)", "T", r"k = 3.21235 \times 10^{9} e^{- \frac{5.1}{T}}"),
        (
            "Nu = 0.023*Re^0.8*Pr",
            "Re Pr",
            r"\mathrm{Nu} = 0.023 \cdot \mathrm{Pr} \cdot \mathrm{Re}^{0.8}",
        ),
        (
            "M = -2.43*log10(P) + ln(P)",
            "P",
            r"M = - 2.43 \log_{10}\left(P\right) + \ln{\left(P \right)}",
        ),
        ("y = exp(-e/2.7)", "e", r"y = \exp\left(- \frac{e}{2.7}\right)"),
        ("y = 10*(x > 2)", "x", r"y = 10 \left[x > 2\right]"),
        ("y = x0/x_0", "x0 x_0", r"y = \frac{\text{x0}}{\text{x\_0}}"),
    ],
)
def test_a_formula_is_one_line_for_a_paper(equation, names, expected):
    assert latex(equation, names.split()) == expected


def test_constants_keep_the_digits_that_matter():
    assert "2020.12346" in latex("y = (t - 2020.123456789)^2", ["t"], low=2020)


def test_a_long_formula_is_still_one_line():
    assert "\n" not in latex("y = " + "sin(1.1*" * 12 + "x" + ")" * 12, ["x"])


def worked_out(text, row):
    """Return what a reader makes of a table model's LaTeX. A row has None for a missing value."""
    rewrites = [
        (r" \\\\\n&\\quad|\\left|\\right|\\(begin|end)\{aligned\}", ""),
        (r"\\text\{ is missing\}", "is None"),
        (r"\\text\{ or \}", ","),
        (r"\\text\{if \}", "if"),
        (r"\\text\{otherwise\}", "if True"),
        (r"(?<!&)= (\\text\{\w+\}( , \\text\{\w+\})*)", r"in (\1,)"),
        (r"\\text\{(\w+)\}", r"'\1'"),
        (r" \\times 10\^\{(-?\d+)\}", r"e\1"),
        (r"\\(?:mathsf|operatorname)\{(\w+)\}_\{(\d+)\}", r"\1\2"),
        (r"\\mathrm\{(\w+)\}", r"\1"),
        (r"(table\d+)\(\w+\)", r"\1"),
        (r"\^\{2\}", "**2"),
        (r"\\cdot", "*"),
        (r"\\(min|max)", r"\1"),
        (r"\[(.*?)\]", r"(\1)"),
    ]
    for old, new in rewrites:
        text = re.sub(old, new, text)
    lines = [line.strip().split(" &= ") for line in text.split("\\\\")]
    known = {}
    for name, value in (line for line in lines if "quad" in line[1]):
        number, condition = value.split(r" \quad if ")
        if eval(condition, dict(row)):
            known.setdefault(name, float(number))
    for name, value in (line for line in lines if "quad" not in line[1]):
        known[name] = eval(value, row | known if "is None" not in value else known | row)
    return known["price"]


def test_a_table_model_can_be_worked_out_from_its_text():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": rng.uniform(30, 200, 600), "age": rng.uniform(0, 80, 600)})
    town, agent = rng.integers(9, size=(2, 600))
    y = 3 * X["area"].clip(upper=150) - X["age"] + 20 * town + 9 * agent + rng.normal(0, 5, 600)
    X["town"], X["agent"] = [f"t{code}" for code in town], [f"a{code}" for code in agent]
    X.loc[:40, "age"] = X.loc[30:60, "town"] = None
    y[:41] += 200
    model = PLGPRegressor(FittedPLGP(evolved_terms=False)).fit(X, y.rename("price"))
    text = model.export("latex")
    assert {"table}_{1}", "table}_{2}", "missing}]"} <= set(
        re.findall(r"table}_{.}|missing}]", text)
    )
    assert "10^{38}" not in text
    X.loc[70:75, "agent"], X.loc[75:80, "area"] = "new", 250
    rows = X[:100].astype(object).where(X.notna(), None).to_dict("records")
    assert [worked_out(text, row) for row in rows] == pytest.approx(
        model.predict(X[:100]), abs=0.01
    )


def test_every_function_in_the_text_is_defined():
    text = export(exported.every_operator(), "latex")
    guarded = set(re.findall(r"\\operatorname\{\w+\}\^\{\*\}", text))
    assert len(guarded) == 6
    assert guarded == set(re.findall(r"(?m)^(\S+)\(a(?:, b)?\) &= ", text))
    text = export(exported.calendar_model()[0], "latex")
    assert r"\text{weekday}(\mathrm{when}) &= \text{0 on Monday to 6 on Sunday, in UTC-5.5}" in text
    text = export(exported.table_model(0, 9, classes=2)[0], "latex")
    assert r"P(y = k) &= 0.99 \, \frac{\exp(\operatorname{score}(k) / 1.5)}" in text


def test_names_stay_text():
    text = export(exported.awkward()[0], "latex")
    assert r"\text{*/ \textbackslash{}input\{x\} }" in text
    assert r"\text{50\% ??/}" in text
    assert r"\text{größe\_\$}" in text
    assert not set(re.sub(r"\\.", "", text)) & set("$%#")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_pdflatex_compiles_it(tmp_path):
    alphabets = ["".join(map(chr, range(start, start + 64))) for start in range(0, 0x440, 64)]
    names = [*AWKWARD_NAMES, *alphabets, "温度", "ΔT₂ – m²", "😀", "T_c"]
    models = [
        *map(Program.from_formula, exported.FORMULAS),
        *(exported.every_operator(), exported.random_program(2)[0], exported.awkward()[0]),
        *(exported.table_model(0, 9, classes=2)[0], exported.calendar_model()[0]),
    ]
    texts = [export(model, "latex") for model in models]
    texts += [latex(f"y = 2.5*`{name.replace('`', '``')}`^2", [name]) for name in names]
    body = "".join(f"\\[ {text} \\]\n" for text in texts)
    document = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = [
        "pdflatex",
        "-halt-on-error",
        "-no-shell-escape",
        "-interaction=nonstopmode",
        "paper.tex",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
