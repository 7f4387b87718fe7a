"""Formulas in ordinary notation: reading, printing and building programs of them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plgp import Program
from plgp.program.formula import Constant, Operation, Unknown, Variable, nodes, substitute
from plgp.program.notation import MAX_LENGTH, parse_formula
from plgp.program.printing import format_formula, format_name

X, Y = 0.7, 2.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2 + 2^-y", -(X**2) + 2**-Y),
        ("2^x**y", 2**X**Y),
        ("x/y/3*2 - y - 1", X / Y / 3 * 2 - Y - 1),
        ("T = 2*pi*sqrt(x/y)", 2 * math.pi * math.sqrt(X / Y)),
        ("1.5e-3*x + .5E+1 + 2.", 1.5e-3 * X + 7),
        ("e^x + e", math.exp(X) + math.e),
        (
            "ln(x) + log(y) + log10(y) + log2(y) + log(y, 3)",
            math.log(X * Y) + math.log10(Y) + math.log2(Y) + math.log(Y, 3),
        ),
        ("exp[-x] * arctan(y)", math.exp(-X) * math.atan(Y)),
        ("π·x² − y³ ÷ 2 × 1e−1", math.pi * X**2 - Y**3 / 20),
        ("(x < y) + 2*(x > y) + 4*(x <= 0.7) + 8*(y >= 3)", 5),
        ("min(y, 1, x) + max(x, y)", X + Y),
        ("asinh(-y) + acosh(y) * atanh(x)", math.asinh(-Y) + math.acosh(Y) * math.atanh(X)),
        ("cbrt(-y) + sign(-x) + step(x)", math.cbrt(-Y)),
        ("cot(x) + sec(x)*csc(y)", 1 / math.tan(X) + 1 / math.cos(X) / math.sin(Y)),
        ("coth(x) - sech(y)", 1 / math.tanh(X) - 1 / math.cosh(Y)),
        ("(-y)^3", -(Y**3)),
        ("4", 4),
    ],
)
def test_ordinary_notation(text, expected):
    assert Program.from_formula(text, ["x", "y"])([[X, Y]]).item() == pytest.approx(expected, 1e-14)


def test_awkward_names():
    names = ["flow rate", "T (K)", "Sepal.Length", "a`b", "pi", "log", "m²", "2"]
    text = "flow rate + 'T (K)'*Sepal.Length + `a``b`*pi + log(log) + m²*\"2\""
    assert Program.from_formula(text, names)([[1, 2, 3, 4, 5, 1, 7, 8]]).item() == 83


@given(st.text())
def test_any_name_can_be_written(name):
    assert parse_formula(f"{format_name(name)} + 1", [name]).operands[0] == Variable(0)


@pytest.mark.parametrize(
    ("text", "message", "place"),
    [
        ("2x", r"\* is missing", 1),
        ("x + ", "ends where it needs a number", 4),
        ("", "ends where", 0),
        ("sin(x + (y", "never closed", 8),
        ("x + y)", "not '\\)'", 5),
        ("x * speeed", "did you mean 'speed'", 4),
        ("sine(x)", "did you mean 'sin'", 0),
        ("sin x", "needs brackets", 0),
        ("x(y + 1)", "a product needs", 0),
        ("1 + T (K)", "`T \\(K\\)` needs quotes", 7),
        ("atan(x, y)", "takes 1 argument", 0),
        ("0 < x < 1", "as a product", 6),
        ("x + log(0)", "undefined", 4),
        ("x + 1e999", "too large", 4),
        ("x * 'y", "never closed", 4),
        ("x.__class__", "cannot read '.'", 1),
        ("__import__(x)", "no function", 0),
        ("2*twice", "several columns", 2),
        ("(" * 5000 + "x", "100 levels", 101),
        ("-" * 5000 + "x", "100 levels", 101),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_point_at_the_place(text, message, place):
    with pytest.raises(ValueError, match=message) as caught:
        Program.from_formula(text, ["x", "y", "speed", "T (K)", "twice", "twice"])
    first, line, mark = str(caught.value).split("\n")
    assert first.endswith(f"at character {place + 1}:")
    assert line[len(mark) - 1 :] == text[place : place + 40]


def test_long_formulas_work_up_to_the_limit():
    text = "sqrt(" + " + ".join(f"{k}*x0" for k in range(3000)) + ")"
    program = Program.from_formula(text)
    assert program([[1]]).item() == math.sqrt(sum(range(3000)))
    assert Program.from_formula(format_formula(program.trees()[0])) == program
    assert Program.from_formula("sign(" * 90 + "x0" + ")" * 90).size == 2 * 268 + 2
    with pytest.raises(ValueError, match="written out"):
        format_formula(parse_formula("sign(" * 90 + "x0" + ")" * 90))
    with pytest.raises(ValueError, match="limit"):
        Program.from_formula("1" * (MAX_LENGTH + 1))


def test_a_sum_becomes_weighted_factors_that_share_repeated_parts():
    program = Program.from_formula("3*sin(x0 + 1)*(x0 + 1) - 2/x1 + 0.5")
    assert str(program).split("\n") == [
        *("as written", "bias 0.5", "r0 = x0 + 1", "r1 = sin(r0)", "r0 = r1 * r0", "weights 3"),
        *("---", "r0 = inv(x1)", "weights -2"),
    ]
    assert format_formula(program.trees()[0]) == "3*sin(x0 + 1)*(x0 + 1) - 2/x1 + 0.5"


def test_outputs_share_their_terms():
    program = Program.from_trees([parse_formula(t) for t in ("-0.5*x0*x1", "0.5*x0*x1 - 0.2*x1")])
    assert [factor.weights for factor in program.factors] == [(-0.5, 0.5), (0, -0.2)]
    np.testing.assert_allclose(program.evolvable()([[2, 3]]), [[-3, 2.4]], 1e-6)


def test_a_template_has_unknowns():
    tree = parse_formula("A*exp(-e*t) + f(t, pi)", ["t"], template=True)
    unknowns = [node for node in nodes(tree) if isinstance(node, Unknown)]
    assert [(node.name, node.place) for node in unknowns] == [("A", 0), ("e", 7), ("f", 14)]
    assert unknowns[2].operands == (Variable(0), Constant(math.pi))
    filled = substitute(tree.operands[0], {Unknown("A"): Constant(2), Unknown("e"): Constant(3)})
    assert format_formula(filled, ["t"]) == "2*exp(-3*t)"
    with pytest.raises(ValueError, match="A has no value"):
        Program.from_trees([tree])


def _combined(parts):
    return st.one_of(
        st.tuples(parts, st.sampled_from(["+", "-", "*", "/", "**"]), parts).map(" ".join),
        st.tuples(st.sampled_from(["", "-", "sin", "abs", "sqrt"]), parts).map(
            "{0[0]}({0[1]})".format
        ),
        parts.map("-{}".format),
    )


@settings(max_examples=200)
@given(
    st.recursive(st.sampled_from(["x0", "x1", "x0", "2.0", "0.5", "1.0"]), _combined, max_leaves=9)
)
@np.errstate(all="ignore")
def test_formulas_mean_what_python_means_and_print_back(text):
    row = np.array([X, Y])
    try:
        tree = parse_formula(text)
    except ValueError as error:
        assert "undefined" in str(error)
        return
    expected = eval(text, {"x0": row[0], "x1": row[1], "sin": np.sin, "sqrt": np.sqrt})
    program = Program.from_trees([tree])
    again = Program.from_formula(format_formula(tree))
    rebuilt = Program.from_trees(program.trees())
    if np.isfinite(expected):
        for each in program, again, rebuilt:
            assert each.raw_outputs([row]).item() == pytest.approx(expected, 1e-9, 1e-12)


PIECES = [
    *"+-*/^()[],<>=.'\"`²π \n\0٣e",
    "**",
    "x0",
    "x99999999",
    "sin",
    "min",
    "log",
    "if",
    "1e308",
    "0",
    "f",
    "if_less",
    "sign",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(), st.booleans())
def test_any_text_is_read_or_refused_at_a_place(text, template):
    try:
        tree = parse_formula(text, template=template)
    except ValueError as error:
        assert "at character" in str(error)
        return
    assert isinstance(tree, Constant | Variable | Operation | Unknown)
    if not template:
        assert np.isfinite(Program.from_trees([tree])(np.ones((1, 1)))).all()
