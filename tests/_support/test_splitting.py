import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plgp
from plgp._support.splitting import ALWAYS_TRAINING, copy_groups, fold_numbers, held_out_rows
from plgp.cli.holdout import rows_to_test_on
from plgp.estimators.training import Task, prepare_run
from plgp.experiment.data import Data

LABELLED = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 15)), min_size=1).map(np.transpose)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(LABELLED, st.integers(2, 6), st.floats(0, 1), st.booleans())
def test_groups_stay_whole_and_no_class_is_all_held_out(labels, count, share, grouped):
    (classes, groups), rng = labels, np.random.default_rng(count)
    options = {"strata": classes, "groups": groups if grouped else None}
    folds = fold_numbers(len(classes), count, rng, **options)
    assert set(folds) <= {ALWAYS_TRAINING, *range(count)}
    held_out = held_out_rows(len(classes), share, rng, **options)
    for held in held_out, *(folds == fold for fold in range(count)):
        assert set(classes[~held]) == set(classes)
        assert not (grouped and set(groups[held]) & set(groups[~held]))


@given(st.lists(st.integers(2, 30), min_size=1, max_size=5), st.integers(2, 6))
def test_folds_share_out_each_class(sizes, count):
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    folds = fold_numbers(len(classes), count, rng, strata=classes)
    for rows in classes >= 0, *(classes == label for label in range(len(sizes))):
        assert np.ptp(np.bincount(folds[rows], minlength=count)) <= 1


def test_uneven_groups_give_about_the_share_and_spread_a_rare_class(rng):
    groups = np.arange(400).repeat(rng.geometric(0.1, 400))
    classes = (groups < 5) * (np.diff(groups, prepend=-1) > 0)
    assert held_out_rows(len(groups), 0.2, rng, groups=groups).mean() == pytest.approx(0.2, 0.1)
    folds = fold_numbers(len(groups), 5, rng, strata=classes, groups=groups)
    assert sorted(folds[classes == 1]) == [0, 1, 2, 3, 4]
    assert np.bincount(folds) / len(folds) == pytest.approx([0.2] * 5, 0.1)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, np.float32, pd.DataFrame])
@pytest.mark.parametrize("classifies", [False, True])
def test_copies_are_found(rng, form, classifies):
    X = rng.integers(2, size=(300, 40)).astype(float)
    X[:, 1] = np.where(X[:, 1], np.nan, 0)
    y = rng.integers(2, size=300) if classifies else rng.normal(size=300)
    assert copy_groups(form(X), y) is None
    drawn = rng.integers(300, size=900)
    assert copy_groups(form(X[drawn]), y[drawn]).tolist() == pd.factorize(drawn)[0].tolist()


def test_an_oversampled_class_is_copies(rng):
    drawn = np.r_[np.arange(500), np.arange(500, 510).repeat(50)]
    assert (copy_groups(rng.normal(size=(510, 3))[drawn], 1 * (drawn >= 500)) == drawn).all()


def test_groups_that_share_a_copy_are_merged():
    X, labels = np.c_[[1, 2, 2, 3, 4, 5]], ["a", "a", "b", "b", "c", "d"]
    assert copy_groups(X, X / 2, labels).tolist() == [0, 0, 0, 0, 1, 2]
    assert copy_groups(X, np.arange(6), labels).tolist() == [0, 0, 1, 1, 2, 3]


@pytest.mark.parametrize("columns", [3, 7])
def test_rows_that_are_equal_by_chance_are_not_copies(rng, columns):
    X = rng.integers(2, size=(5000, columns))
    assert copy_groups(X, 1 * (rng.random(5000) < 0.03 + 0.3 * X[:, 0])) is None
    assert copy_groups(X[:, :3], X[:, :3] @ [1.5, 2, 7]) is None
    assert copy_groups(X, rng.normal(size=5000)) is None
    mostly_empty = rng.normal(size=(5000, columns)) * X[:, :1]
    assert copy_groups(mostly_empty, mostly_empty[:, 0]) is None


def test_every_split_keeps_copies_on_one_side(rng):
    X = pd.DataFrame({"a": rng.normal(size=150), "town": rng.integers(30, size=150).astype(str)})
    X, y = X.loc[X.index.repeat(5)], rng.normal(size=150).repeat(5)
    held = rows_to_test_on(X, pd.Series(y), 0.2, 0, by_class=False)
    train, test = Data.read(X, y, None, 0.3).split(0)
    problem = prepare_run(X, Task.of_quantities(["y"], y, None, True), True, 0)[2]
    sides = [(y[~held], y[held]), (y[train], y[test]), (problem.y, problem.validation.y)]
    assert [len(second) for _, second in sides] == [150, 225, 150]
    assert not any(np.isin(first, second).any() for first, second in sides)
    assert np.corrcoef(problem.X[:, 1], problem.y[:, 0])[0, 1] < 0.15  # the town's mean is noise


def test_a_score_on_few_distinct_rows_is_that_of_new_rows(rng):
    X = rng.integers(2, size=(5000, 3))
    y = X[:, 0] ^ (rng.random(5000) < 0.2)
    runs = plgp.compare([plgp.PLGP(factors=2, population=60)], X, y, 3, 10).runs
    assert runs["test"].tolist() == pytest.approx([0.8] * 3, abs=0.03)
