import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from plgp import Factor, Program, _core
from plgp.program.pieces import Piece, Shape, clip_of, code_of, pieces_of

X = np.random.default_rng(0).integers(-12, 13, (200, 3)) / 2


@st.composite
def pieces(draw, shapes=tuple(Shape), opens=True):
    shape, low = draw(st.sampled_from(shapes)), float(draw(st.integers(-4, 4)))
    feature = draw(st.integers(0, 2))
    if shape > Shape.FALLING:
        return Piece(feature, shape, 0.0 if shape == Shape.VALUE else low)
    ends = [opens and draw(st.booleans()) for _ in range(2)]
    return Piece(feature, shape, low, low + draw(st.integers(1, 3)), *ends)


def value(piece):
    x = X[:, piece.feature]
    held = x.clip(
        -np.inf if piece.open_below else piece.low, np.inf if piece.open_above else piece.high
    )
    is_near, is_far = np.abs(x - piece.low) < 0.5, np.abs(x - piece.low) > 0.5
    with np.errstate(invalid="ignore"):
        ramps = held - piece.low, piece.high - held
    return [*ramps, x > piece.low, x < piece.low, is_near, is_far, x][piece.shape]


def product(factors):
    return np.prod([value(piece) for piece in factors], axis=0)


@given(st.lists(pieces(), min_size=1, max_size=3))
def test_a_product_is_written_and_read_back(written):
    factor = Factor(code_of(tuple(written)), (1,), clip_of(written))
    np.testing.assert_array_equal(Program([factor])(X)[:, 0], product(written))
    np.testing.assert_array_equal(product(pieces_of(factor)), product(written))


@given(st.lists(pieces(tuple(Shape)[:-1], opens=False), min_size=1, max_size=3))
def test_the_solver_sees_the_same_product_scaled(written):
    basis = _core.tables.Basis([_core.tables.Term([piece[:4] for piece in written], None, None)])
    widths = np.prod([piece.high - piece.low for piece in written if piece.is_ramp])
    values = basis.evaluate(_core.tables.Columns(X), None)[0][0]
    np.testing.assert_allclose(values * widths, product(written), rtol=1e-6)


def test_other_factors_are_not_plain():
    for text in "r0 = sin(x0)", "r0 = x0 + x1", "r0 = max(x0, 2); r0 = r0 - 1", "r0 = x0; clip 1 2":
        assert pieces_of(Program.parse(f"{text}; weights 1").factors[0]) is None
