import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from plgp import PLGPClassifier, PLGPRegressor
from plgp.preparation.columns import as_table, find_columns
from plgp.preparation.inputs import fit_inputs
from plgp.preparation.outcomes import read_classes
from plgp.tables import read_table
from samples import QUICK, Finds, mixed_table, with_program

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def prepared(X, standardize=False, y=None):
    signals = np.zeros((len(X), 1)) if y is None else np.asarray(y, float)[:, None]
    return fit_inputs(as_table(X), signals, None, standardize)


def test_ordinary_columns_and_targets_pass_unchanged():
    X = np.random.default_rng(0).uniform(1, 2, (200, 5)) * [1, 1e-11, 1e12, -3, 0] + [
        0,
        0,
        0,
        2000,
        7,
    ]
    np.testing.assert_array_equal(prepared(X)[1], X.astype(np.float32))
    for column in range(5):
        model = with_program(f"r0 = x{column}", X, X[:, column])
        np.testing.assert_array_equal(model.predict(X), X[:, column].astype(np.float32))


@pytest.mark.parametrize(("offset", "size"), [(1.7e9, 60), (1.7e18, 1e9), (0, 1e45), (0, 1e-34)])
def test_what_float32_would_ruin_is_rescued(offset, size):
    values = offset + size * np.random.default_rng(0).random(200)
    model = with_program("r0 = x0", values[:, None], values)
    np.testing.assert_allclose(model.predict(values[:, None]), values, rtol=0, atol=1e-6 * size)
    assert (model.model_.inputs.features[0].shift == 0) == (offset == 0)


def test_one_wild_training_value_does_not_flatten_its_column():
    values = np.r_[1.7e9 + np.arange(200.0), 0, 1e300]
    features = prepared(values[:, None])[1][:, 0]
    np.testing.assert_array_equal(np.diff(features[:200]), 1)
    assert np.isfinite(features**2).all()


def test_other_algorithms_get_standard_scores():
    X = np.random.default_rng(0).normal(size=(500, 3)) * [1e200, 1e-200, 3] + [0, 0, 1e9]
    features = prepared(X, standardize=True)[1]
    np.testing.assert_allclose([features.mean(0), features.std(0)], [[0] * 3, [1] * 3], atol=1e-4)


@settings(max_examples=60)
@given(
    X=arrays(float, (6, 2), elements=FINITE | st.just(np.nan)),
    y=arrays(float, 6, elements=FINITE),
    new=arrays(float, (4, 2), elements=FINITE | st.just(np.nan)),
    way=st.sampled_from(["standardized", "as given", "formula"]),
)
def test_any_finite_data_give_finite_predictions(X, y, new, way):
    if way == "standardized":
        model = PLGPRegressor(QUICK["algorithm"], generations=1).fit(X, y)
    else:
        model = with_program("r0 = x0 / x1; r0 = r0 * x0", X, y, way == "formula")
    assert np.isfinite(model.predict(new)).all()
    assert np.isfinite(model.feature_importances_).all()


def test_outliers_are_clipped_unless_the_model_is_a_formula():
    X = np.linspace(1, 2, 50)[:, None]
    new = [[-1e300], [1.5], [100], [1e300]]
    assert with_program("r0 = x0 * x0", X, X[:, 0] ** 2).predict(new).tolist() == [1, 2.25, 4, 4]
    assert with_program("r0 = x0 * 1e9", X, X[:, 0]).predict(new).tolist() == [2.1] * 4
    formula = with_program("r0 = x0 * x0", X, X[:, 0] ** 2, extrapolates=True)
    assert formula.predict(new)[1:3].tolist() == [2.25, 10_000]


def test_missing_values_get_the_median_and_a_flag():
    features = prepared([[1.0, 5], [np.nan, 6], [2, 7], [90, 8]])[1]
    assert features.tolist() == [[1, 5, 0], [2, 6, 1], [2, 7, 0], [90, 8, 0]]


def test_kinds_of_column():
    X = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 3], "Int64"),
            "maybe": [True, None, False],
            "code": ["007", "7", None],
            "level": pd.Categorical([3, 1, 3]),
            "mixed": [1.0, "one", 1],
            "day": [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 3)],
            "zoned": pd.to_datetime(["1970-01-01 01:00:05+01:00"] * 3),
            "lasts": pd.to_timedelta([1, 2, None], "m"),
            "empty": [None] * 3,
        }
    )
    inputs, features = prepared(X)
    assert [column.categories for column in inputs.columns[2:5]] == [
        ("007", "7"),
        ("1", "3"),
        ("1", "one"),
    ]
    assert features[0, :9].tolist() == [1, 1, 1, 0, 1, 86400, 5, 60, 0]


def test_arrays_and_lists_may_mix_numbers_and_text():
    rows = [[1.5, "a"], [2.5, "b"], [0.5, "a"]]
    for X in rows, np.array(rows), np.array(rows, object):
        assert prepared(X)[1].tolist() == [[1.5, 1, 0], [2.5, 0, 1], [0.5, 1, 0]]


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["1", "2.5"], "number"),
        (["007", "12"], "category"),
        (["1", "many"], "category"),
        (["2024-01-31", "2024-02-01"], "time"),
    ],
)
def test_an_array_of_text_is_guessed_as_a_file_is_but_a_frame_is_declared(tmp_path, texts, kind):
    frame = pd.DataFrame({"x": texts * 2, "y": [0.5, 1.5, 2.5, 3.5]})
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    tables = read_table(path, "y").X, as_table(np.array([texts]).T), frame
    assert [find_columns(table)[0][0][1] for table in tables] == [kind, kind, "category"]


def test_any_column_names():
    X = pd.DataFrame(np.eye(5), columns=["a", "a", 3, ("b", 1), ""])
    model = with_program("r0 = x1", X, X.iloc[:, 1])
    assert model.feature_names_in_.tolist() == ["a", "a.1", "3", "('b', 1)", ""]
    assert model.predict(X).tolist() == [0, 1, 0, 0, 0]


def test_many_categories_become_their_mean_target():
    rng = np.random.default_rng(0)
    effects, codes = rng.normal(size=2000), rng.integers(2000, size=30_000)
    X = pd.DataFrame({"shop": codes.astype(str)})
    model = with_program("r0 = x0", X, effects[codes] + rng.normal(0, 0.3, len(codes)))
    assert len(model.model_.inputs.features) == 1
    assert model.score(X, effects[codes]) > 0.98
    assert model.predict(pd.DataFrame({"shop": ["new", None]})) == pytest.approx(0, abs=0.1)


def test_categories_do_not_leak_the_target_into_training():
    rng = np.random.default_rng(0)
    y = rng.normal(size=4000)
    X = pd.DataFrame({"noise": rng.integers(1500, size=4000).astype(str)})
    X["id"] = [f"row {row}" for row in range(4000)]
    inputs, features = prepared(X, y=y)
    assert abs(np.corrcoef(features[:, 0], y)[0, 1]) < 0.06
    assert inputs.columns[1].categories == ()


@pytest.mark.parametrize(
    "texts",
    [
        [*map(str, range(50)), "oops"],
        [*map(str, range(30)), *(f"about {number}" for number in range(20))],
        [*map(str, range(50)), "?"] * 20,
        [f"0,{number}" for number in range(50)],
        pd.date_range("2020", periods=50).astype(str),
    ],
)
def test_numbers_and_dates_held_as_text_get_a_warning(texts):
    with pytest.warns(UserWarning, match="column 'size' is read as categories"):
        prepared(pd.DataFrame({"size": texts}))


def test_codes_that_lost_their_zeros_are_refused():
    model = with_program("r0 = x0", pd.DataFrame({"zip": ["01234", "20000"]}), [1.0, 0.0])
    assert model.predict(pd.DataFrame({"zip": [20000, 5]})).tolist() == [0, 0]
    with pytest.raises(ValueError, match="number 1234, but training had the text '01234'"):
        model.predict(pd.DataFrame({"zip": [1234]}))


def test_a_date_is_no_duration():
    X = pd.DataFrame({"wait": pd.to_timedelta([1, 2], "m")})
    model = with_program("r0 = x0", X, [60.0, 120.0])
    assert model.predict(X).tolist() == [60, 120]
    with pytest.raises(ValueError, match="'wait' must hold durations"):
        model.predict(X + pd.Timestamp("2024"))


@pytest.mark.parametrize("times", [pd.date_range("2024", periods=2), pd.to_timedelta([1, 2], "m")])
@pytest.mark.parametrize("number", [[20240301], [1.5], pd.array([7], "Int64"), [Decimal(3)]])
def test_a_number_is_no_time(times, number):
    model = with_program("r0 = x0", pd.DataFrame({"when": times}), [1.0, 2.0])
    with pytest.raises(ValueError, match=r"'when' must hold .* it holds numbers"):
        model.predict(pd.DataFrame({"when": number}))
    assert np.isfinite(model.predict(pd.DataFrame({"when": [np.nan]}))).all()


def test_periods_and_every_type_of_number_are_quantities():
    months = pd.PeriodIndex(["1970-01", None, "1970-02"], freq="M")
    X = pd.DataFrame(
        {
            "months": months,
            "objects": months.astype(object),
            "amounts": [0, None, Decimal("0.25")],
            "shares": [Fraction(1, 2), 1.5, Decimal(2)],
        }
    )
    headings, numbers = find_columns(X)
    assert [kind for _, kind, _ in headings] == ["time", "time", "number", "number"]
    seconds = [0, np.nan, 31 * 86400]
    np.testing.assert_array_equal(numbers.T, [seconds, seconds, [0, np.nan, 0.25], [0.5, 1.5, 2]])


def test_a_label_that_differs_in_most_rows_is_refused():
    with pytest.raises(ValueError, match="'who' has 4,000 different labels in 5,000 rows"):
        read_classes(pd.Series(np.arange(5000) % 4000, name="who"))
    assert len(read_classes(list("0123456789"))[0].labels) == 10
    assert len(read_classes(np.arange(5000) % 1000)[0].labels) == 1000


def spoil(frame, column, value):
    return frame.assign(**{column: [value, *frame[column][1:]]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: spoil(X, "gappy", -np.inf), "column 'gappy' has an infinite value, at row 0"),
        (lambda X: spoil(X, "length", "oops"), "column 'length' must hold real numbers.*oops"),
        (lambda X: spoil(X, "when", "soon"), "column 'when' must hold times"),
        (lambda X: X.assign(length=X["when"]), "column 'length' must hold real numbers"),
        (lambda X: X.assign(length=1j), "column 'length' must hold real numbers"),
        (lambda X: X.drop(columns="town"), "town"),
        (lambda X: X.assign(extra=1), "extra"),
        (lambda X: X.iloc[:, ::-1], "same order"),
        (lambda X: X[:0], "no rows"),
    ],
)
def test_bad_new_rows_are_named(change, message):
    X, y = mixed_table()
    with pytest.raises(ValueError, match=message):
        with_program("r0 = x0", X, y).predict(change(X))


@pytest.mark.parametrize(
    ("kind", "X", "y", "message"),
    [
        (
            PLGPRegressor,
            [[1, 2], [3, np.inf]],
            [1, 2],
            "column 'x1' has an infinite value, at row 1",
        ),
        (PLGPRegressor, np.eye(2), pd.Series([1, None], name="price"), "'price' has a missing"),
        (PLGPRegressor, np.eye(2), [[1, 2], [3, np.inf]], "'y1' has an infinite"),
        (PLGPRegressor, np.eye(2), ["a", "b"], "'y' must hold real numbers"),
        (PLGPRegressor, np.eye(2), [1, 2, 3], "X has 2 rows, but y has 3"),
        (PLGPRegressor, scipy.sparse.eye(2), [1, 2], "[Ss]parse"),
        (PLGPClassifier, np.eye(2), [0.5, 1.7], "continuous.*PLGPRegressor"),
        (PLGPClassifier, np.eye(2), ["a", None], "missing value.*row 1"),
        (PLGPClassifier, np.eye(2), ["a", np.nan], "missing value.*row 1"),
        (PLGPClassifier, np.eye(2), pd.Series(["a", 1]), "different types"),
        (PLGPClassifier, np.eye(2), ["a", "a"], "only one class"),
    ],
)
def test_bad_training_data_are_named(kind, X, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kind(Finds(), generations=0).fit(X, y)
