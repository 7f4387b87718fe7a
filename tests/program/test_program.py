import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plgp
import reference
from plgp import Factor, Program
from plgp.program.instructions import format_number

FIGURE_2_6 = "r0 = 3.1 + x0; r2 = x1 / r0; r1 = r0 * r0; r0 = x0 - x0; r0 = r0 - 1.5; r1 = r1 + r0"
EVERYTHING = """outputs 2
bias 1 -2.5
transform sqrt
standardize x1 3 0.5
r0 = sin(x1)
clip -0.5 0.5
weights 2 0
---
---
if x0 < 1e-05
r1 = min(x0, -3)
r0 = r1"""


def test_worked_example():
    outputs = Program.parse(FIGURE_2_6, outputs=3)([[0.1, 3, 1]])
    np.testing.assert_allclose(outputs, [[-1.5, 8.74, 0.9375]], rtol=1e-6)
    problem = plgp.Classification([[0.1, 3, 1]] * 4, [0, 1, 1, 2])
    assert problem.fitness(Program.parse(FIGURE_2_6, outputs=3)) == 0.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("r0 = 5; if x0 < 1; r0 = 7", [7, 5, 5]),
        ("r0 = 5; if 0 < x0; if x0 < 2; r0 = 7; r0 = r0 + 1", [6, 8, 6]),
        ("r0 = x0; if x0 < 1", [0, 1, 2]),
        ("r0 = 4 / x0", [0, 4, 2]),
        ("r0 = div1(4, x0)", [1, 4, 2]),
        ("r1 = 9; r0 = 1 \n---\n r0 = r1 + x0", [1, 2, 3]),
        ("r0=x0--1 # a comment", [1, 2, 3]),
        ("fixed 0.5 1.5; r0 = x0 + 0.3", [0.5, 1.5, 1.5]),
        ("fixed 1 8; r0 = 1e30 * 1e30; r0 = r0 - r0", [-8, -8, -8]),
        ("", [0, 0, 0]),
    ],
)
def test_small_programs(text, expected):
    assert Program.parse(text)([[0], [1], [2]])[:, 0].tolist() == expected


def test_overflow_stays_finite():
    program = Program.parse("r0 = 1e30 * 1e30; r1 = 0 - r0; r2 = r0 + r1", outputs=3)
    largest = reference.LARGEST
    assert program([[0]]).tolist() == [[largest, -largest, -largest]]


def test_every_kind_of_line_round_trips():
    program = Program.parse(EVERYTHING)
    assert str(program) == EVERYTHING
    assert pickle.loads(pickle.dumps(program)) == program
    X = np.random.default_rng(0).normal(size=(50, 2))
    np.testing.assert_allclose(program(X), reference.run(EVERYTHING, X), rtol=1e-5)
    assert (program.size, program.features) == (5, (0, 1))
    assert "r0 = sin(height)" in program.format(["width", "height"])


@given(st.integers(0, 2**32))
def test_random_programs_round_trip(seed):
    rng, operators = np.random.default_rng(seed), [*reference.OPERATORS, "if"]
    text = reference.random_text(rng, features=3, length=8, factors=3, operators=operators)
    program = Program.parse(text, outputs=2)
    again = Program.parse(str(program))
    assert again.outputs == 2
    for ours, theirs in zip(program.factors, again.factors, strict=True):
        np.testing.assert_array_equal(ours.code, theirs.code)


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_constants_print_exactly(value):
    assert np.float32(float(format_number(value))) == value


@given(st.integers(0, 2**32))
def test_live_code_computes_the_same(seed):
    rng = np.random.default_rng(seed)
    text, X = reference.random_text(rng, features=3, length=30), rng.normal(size=(20, 3))
    live = Program.parse(text).live()
    assert live.size == len(live.factors[0].code)
    np.testing.assert_array_equal(reference.run(live, X), reference.run(text, X))


def test_a_guarded_assignment_does_not_kill_its_target():
    program = Program.parse("r0 = 1; r0 = 2; if x0 < 0; r3 = 4; if x0 < 1; r0 = 3")
    assert str(program.live()) == "r0 = 2\nif x0 < 1\nr0 = 3"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r0 = 1\nr0 = x0 +", "line 2"),
        ("x0 = 1", "expected the form"),
        ("r0 = sine(x0)", "Did you mean 'sin'"),
        ("r0 = x0 % 2", "operator"),
        ("r0 = min(x0)", "2 operands"),
        ("r0 = 1e39", "finite float32"),
        ("r0 = nan", "expected the form"),
        ("r65536 = 1", "limit"),
        ("r0 = x99999999", "limit"),
        ("if x0 > 1", "expected the form"),
        ("outputs 0", "outputs"),
        ("outputs 2; outputs 2", "twice"),
        ("outputs 2; bias 1", "one number per output"),
        ("weights 1 2", "one number per output"),
        ("fixed 0 1", "positive STEP"),
        ("fixed 1e-9 1000", "overflows"),
        ("fixed 1 8; weights 1", "fixed cannot"),
        ("clip 2 1", "low end"),
        ("transform min", "transform"),
        ("standardize r0 1 1", "not a feature"),
    ],
)
def test_malformed_text(text, message):
    with pytest.raises(ValueError, match=message):
        Program.parse(text)


TOKENS = [*"=+-/(),<;\n٣\0", "r0", "r70000", "x9", "---", "if", "min", "-2.5", "1e38", "0", "inf"]
KEYWORDS = ["outputs", "fixed", "bias", "clip", "weights", "transform", "standardize"]


@given(st.lists(st.tuples(st.integers(0, 60), st.sampled_from(TOKENS + KEYWORDS)), max_size=3))
def test_damaged_text_runs_or_is_refused(edits):
    words = EVERYTHING.replace("\n", " \n ").split(" ")
    for position, token in edits:
        words[position % len(words)] = token
    try:
        outputs = Program.parse(" ".join(words))(np.ones((3, 2)))
    except ValueError:
        return
    assert np.isfinite(outputs).all()


@pytest.mark.parametrize("code", [[[99, 0, 0, 0]], [[0, 2**20, 0, 0]], [[0, 0, 0]], []])
def test_malformed_code(code):
    with pytest.raises(ValueError, match=r"operator|register|length x 4"):
        Program([Factor(code)])


def test_a_missing_feature_is_named():
    with pytest.raises(ValueError, match="x7, but X has only 2 columns"):
        Program.parse("r0 = x7")(np.ones((1, 2)))


def test_no_rows_give_no_outputs():
    assert Program.parse("r0 = x0", outputs=2)(np.ones((0, 1))).shape == (0, 2)
