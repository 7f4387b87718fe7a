import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import plgp
from plgp import PLGPClassifier, PLGPRegressor
from plgp.algorithms import NAMES
from samples import BRIEF, QUICK, Finds, mixed_table, with_program

SPLIT = "rows are held out at random, so weighting a row differs from repeating it"
IRIS = load_iris(return_X_y=True, as_frame=True)


@estimator_checks.parametrize_with_checks(
    [PLGPClassifier(BRIEF), PLGPRegressor(BRIEF), PLGPClassifier(**QUICK), PLGPRegressor(**QUICK)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": SPLIT},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [PLGPClassifier, PLGPRegressor])
def test_scikit_learn_conventions_on_column_names(kind):
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind(**QUICK))


@pytest.mark.parametrize("name", NAMES)
def test_every_algorithm_fits_saves_and_exports(name, tmp_path):
    X, y = mixed_table(120)
    for kind, target in (PLGPRegressor, y), (PLGPClassifier, y > y.median()):
        model = kind(name, generations=3).fit(X, target)
        model.save(tmp_path / "model.json")
        np.testing.assert_array_equal(
            plgp.load(tmp_path / "model.json").predict(X), model.predict(X)
        )
        assert "def predict" in model.export("python")


def test_a_grid_search_reaches_the_algorithms_settings():
    pipeline = make_pipeline(StandardScaler(), PLGPClassifier(**QUICK))
    grid = {"plgpclassifier__algorithm__factors": [1, 5]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*IRIS)
    best = search.best_estimator_[-1]
    assert len(best.program_.factors) == search.best_params_["plgpclassifier__algorithm__factors"]
    assert best.algorithm.population == QUICK["algorithm"].population
    with pytest.raises(ValueError, match="Did you mean 'factors'"):
        best.set_params(algorithm__factor=2)


def test_a_seed_fixes_the_model_whatever_the_threads():
    X, y = mixed_table()
    model = PLGPRegressor(**QUICK).fit(X, y)
    assert clone(model).set_params(n_jobs=2).fit(X, y).program_ == model.program_
    assert clone(model).set_params(random_state=1).fit(X, y).program_ != model.program_
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["007", "7", "=1"]),
        np.array([-5, 2**62, 3]),
        np.array([1.0, 2.0, 1e20]),
        np.array([3, 1, 2], object),
        np.array(["2020-01-01", "1999-01-01", "2021-05-05"], "datetime64[D]"),
    ],
)
def test_labels_come_back_as_given(labels, tmp_path):
    X = np.eye(3)[IRIS[1]]
    model = PLGPClassifier(Finds(text="r0 = x0; r1 = x1; r2 = x2"), generations=0)
    y = np.sort(labels)[IRIS[1]]
    model.fit(X, y).save(tmp_path / "model.json")
    for fitted in model, plgp.load(tmp_path / "model.json"):
        assert fitted.predict(X).tolist() == y.tolist()


def test_probabilities_of_plain_programs_are_calibrated():
    model = PLGPClassifier(plgp.PLGP(population=100), generations=30).fit(*IRIS)
    probabilities = model.predict_proba(IRIS[0])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(IRIS[0]))
    assert probabilities.max(axis=1).mean() == pytest.approx(model.score(*IRIS), abs=0.12)
    assert log_loss(IRIS[1], probabilities) < np.log(3) / 2


def test_class_and_sample_weights_shift_the_decision():
    X, y = np.zeros((90, 1)), np.array(["a"] * 60 + ["b"] * 30)
    model = PLGPClassifier(**QUICK)
    assert set(model.fit(X, y).predict(X)) == {"a"}
    assert set(model.fit(X, y, np.where(y == "b", 3, 1)).predict(X)) == {"b"}
    assert set(model.set_params(class_weight={"b": 3}).fit(X, y).predict(X)) == {"b"}
    model.set_params(class_weight="balanced").fit(X, y)
    assert model.front_["training_score"].item() == pytest.approx(0.5)


def test_rows_without_weight_change_nothing():
    X, y = mixed_table()
    weights = (np.arange(len(X)) % 3 > 0) * 1.0
    spoilt = X.assign(length=X["length"].where(weights > 0, 1e30))
    model = PLGPRegressor(**QUICK).fit(spoilt, y.where(weights > 0, 1e300), weights)
    expected = PLGPRegressor(**QUICK).fit(X[weights > 0], y[weights > 0])
    np.testing.assert_allclose(model.predict(X), expected.predict(X))


def test_warm_start_continues_with_the_same_features():
    X, y = mixed_table(90)
    model = PLGPRegressor(**QUICK, warm_start=True).fit(X, y)
    before = model.score(X, y)
    assert model.set_params(generations=0).fit(X, y).score(X, y) == pytest.approx(before, abs=1e-3)
    assert model.set_params(generations=40).fit(X, y).score(X, y) > before
    columns = model.model_.inputs.columns
    assert model.fit(*mixed_table(seed=1)).model_.inputs.columns == columns
    with pytest.raises(ValueError, match="length"):
        model.fit(X.drop(columns="length"), y)
    classifier = PLGPClassifier(**QUICK, warm_start=True).fit(*IRIS)
    assert len(classifier.fit(IRIS[0][50:], IRIS[1][50:]).classes_) == 3
    with pytest.raises(ValueError, match="new label '3'"):
        classifier.fit(IRIS[0], IRIS[1] + 1)


def test_a_time_limit_replaces_the_count_of_generations():
    model = PLGPClassifier(QUICK["algorithm"], time_limit=0.05).fit(*IRIS)
    assert model.run_.stopped == "time"
    assert len(model.set_params(time_limit=0).fit(*IRIS).predict(IRIS[0])) == 150


def test_ctrl_c_keeps_the_best_model_and_stops_a_grid_search(tmp_path):
    def press(progress):
        if progress.generation == 3:
            signal.raise_signal(signal.SIGINT)

    model = PLGPClassifier(**QUICK)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*IRIS, callbacks=press)
    assert model.program_ == clone(model).set_params(generations=3).fit(*IRIS).program_
    model.save(tmp_path / "model.json")
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(model, {"random_state": [0, 1]}, cv=2).fit(*IRIS, callbacks=press)


def test_a_refused_fit_keeps_the_earlier_model():
    model = PLGPClassifier(**QUICK).fit(*IRIS)
    expected = model.predict(IRIS[0])
    with pytest.raises(ValueError, match="infinite"):
        model.fit([[np.inf], [1]], ["a", "b"])
    np.testing.assert_array_equal(model.predict(IRIS[0]), expected)


def test_switching_between_the_programs_of_the_front():
    X = np.random.default_rng(0).random((50, 2))
    model = with_program("r0 = x0 * x1; r0 = r0 + x0", X, X[:, 0] * X[:, 1] + X[:, 0])
    model.program_ = plgp.Program.parse("r0 = x1")
    assert model.front_[["size", "chosen"]].to_numpy().tolist() == [[1, True], [2, False]]
    np.testing.assert_allclose(model.predict(X), X[:, 1], rtol=1e-6)
    assert model.feature_importances_.tolist() == [0, 1]
    assert model.select(-1).size_ == 2
    assert model.select(max_size=1).size_ == 1
    assert model.select(max_size=50).size_ == 2
    with pytest.raises(ValueError, match="smallest program of front_ has size 1"):
        model.select(max_size=0)
    with pytest.raises(ValueError, match="x2"):
        model.program_ = plgp.Program.parse("r0 = x2")


def test_importances_follow_the_columns_effects():
    X = np.random.default_rng(0).normal(size=(2000, 4)) * [1, 100, 1, 1]
    model = with_program("r0 = x0 * 3; r1 = x1 * 0.01; r0 = r0 + r1", X, 9 * X[:, 0])
    np.testing.assert_allclose(model.feature_importances_, [0.75, 0.25, 0, 0], atol=0.04)


def test_printing_uses_the_column_names():
    X = pd.DataFrame({"age": [1, 2, 3], "r0": [1, np.nan, 2], "<b>\n": ["u", "v", "<i>"]})
    model = with_program("r0 = x0 * x1; r0 = r0 + x2; r0 = r0 - x5", X, [1, 2, 3])
    assert "y = (age*'r0' + ['<b>\\n' is '<i>'] - ['r0' is missing])" in str(model)
    page = model._repr_mimebundle_()["text/html"]
    assert "r0 = age *" in page
    assert "validation_score" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert str(PLGPRegressor(n_jobs=2)) == "PLGPRegressor(n_jobs=2)"
    assert "n_jobs" in PLGPRegressor(n_jobs=2)._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"algorithm": "plpg"}, "Did you mean 'plgp'"),
        ({"algorithm": plgp.PLGP}, "an instance such as"),
        ({"max_size": 10}, "max_size is for FittedPLGP"),
        ({"time_limit": -1}, "time_limit"),
        ({"random_state": -1}, "random_state"),
        ({"class_weight": "balance"}, "class_weight"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PLGPClassifier(**QUICK | parameters).fit(*IRIS)
