"""The sample of rows that proposes terms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from plgp._core.tables import Columns, draw

ROWS = 500
NUMBERED = Columns(np.arange(ROWS, dtype=np.float32)[:, None])


def test_sums_over_the_sample_are_unbiased_and_wild_rows_are_always_in_it():
    rng = np.random.default_rng(0)
    gradient, curvature = rng.normal(size=(2, ROWS)), rng.uniform(0.1, 1, ROWS)
    gradient[:, 7] = 200
    drawn = [draw(NUMBERED, gradient, curvature, 60, offset) for offset in np.arange(2000) / 2000]
    assert all(7 in rows and abs(rows.size - 60) < 2 for rows, _, _ in drawn)
    moments = np.mean([slopes @ rows[0] for rows, slopes, _ in drawn], axis=0)
    np.testing.assert_allclose(moments, gradient @ np.arange(ROWS), atol=200)
    assert np.mean([bends.sum() for *_, bends in drawn]) == pytest.approx(curvature.sum(), 1e-3)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(arrays(np.float32, (2, ROWS)), st.floats(), st.floats())
def test_any_numbers_give_distinct_rows(values, count, offset):
    rows = draw(NUMBERED, values[:1], values[1], count, offset)[0][0]
    assert (np.diff(rows) > 0).all()
    assert set(rows) <= set(range(ROWS))
