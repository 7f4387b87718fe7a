import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import plgp
from plgp.experiment.data import Data

X, y = load_wine(return_X_y=True, as_frame=True)
LABELS = y.map({0: "barolo", 1: "grignolino", 2: "barbera"})
LGP = plgp.LGP(length=10, population=20)


def assert_scores(result, estimators, X, y):
    data = Data.read(X, y, None, 0.3)
    for row, estimator in zip(result.runs.itertuples(), estimators, strict=True):
        found = cross_validate(estimator, X, y, cv=[data.split(row.run)], return_train_score=True)
        expected = *found["train_score"], *found["test_score"]
        assert (row.train, row.test) == pytest.approx(expected, abs=1e-5)


def test_a_classifier_gets_the_split_the_seed_and_the_labels():
    def forest(seed):
        return RandomForestClassifier(2, class_weight={"barolo": 9}, random_state=seed)

    result = plgp.compare(
        {"free": forest(None), "fixed": forest(7)}, X, LABELS, 2, standardize=False
    )
    assert_scores(result, map(forest, [0, 1, 7, 7]), X, LABELS)


@pytest.mark.parametrize("targets", [1, 2])
def test_a_regressor_is_not_clipped(targets):
    rng = np.random.default_rng(0)
    features = rng.lognormal(size=(60, 4))
    values = (features @ rng.normal(size=(4, targets)) + rng.normal(size=(60, targets))).squeeze()
    result = plgp.compare([LinearRegression()], features, values, 3)
    assert_scores(result, [LinearRegression()] * 3, features, values)


def test_a_pipeline_gets_the_table_as_given():
    columns = make_column_transformer((StandardScaler(), ["alcohol", "hue"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [0.01, 1]}, cv=2)
    assert_scores(plgp.compare([pipeline, search], X, LABELS, 1), [pipeline, search], X, LABELS)


def test_a_bare_estimator_gets_categories_and_gaps_prepared():
    table = pd.DataFrame({"kind": np.resize(list("abc"), 90), "gaps": np.resize([1, np.nan], 90)})
    table["noise"] = np.arange(90.0)
    result = plgp.compare([LogisticRegression()], table, table["kind"] == "b", 1)
    assert result.runs["test"][0] == 1


def test_plgps_own_estimator_has_a_size():
    model = plgp.PLGPClassifier(LGP, generations=2, random_state=0)
    result = plgp.compare([model], X, y, 1)
    assert_scores(result, [model], X, y)
    assert result.runs["size"][0] >= 0


@pytest.mark.parametrize("others", [{}, {"lgp": LGP}])
def test_results_hold_baselines(others):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    baselines = {"guess": DummyClassifier(), "logistic": LogisticRegression()}
    result = plgp.compare(baselines | others, X, y, 3, 2)
    assert result.tests()["difference"][0] < -0.5
    assert result.summary()["size"].isna().tolist() == [True, True] + [False] * len(others)
    assert "nan" not in result.to_markdown() + result.to_latex("tests") + repr(result)
    assert set(result.at(generation=1)["algorithm"]) == set(result.curves()) == set(others)
    assert len(result.programs) == 3 * len(others)
    axes = result.plot(ax=figure.add_subplot())
    assert [text.get_text() for text in axes.get_legend().get_texts()] == result.algorithms
    assert axes.lines[1].get_ydata()[0] == pytest.approx(result.summary()["test"]["logistic"])


def test_a_stored_baseline_is_reused_only_if_it_is_the_same(tmp_path):
    features, target = load_diabetes(return_X_y=True, as_frame=True)

    def reused(power=1, depth=2, table=features, generations=1):
        step = FunctionTransformer(lambda table: table[["bmi"]] ** power)
        model = make_pipeline(step, DecisionTreeRegressor(max_depth=depth))
        return plgp.compare([model], table, target, 1, generations, folder=tmp_path).reused

    swapped = features.rename(columns={"bmi": "age", "age": "bmi"})
    assert [reused(), reused(power=2), reused(depth=3), reused(table=swapped)] == [0] * 4
    assert reused(table=features.copy(), generations=5) == 1


def test_an_estimator_for_the_other_task_is_refused():
    with pytest.raises(ValueError, match=r"'LinearRegression' does not suit.*classification"):
        plgp.compare([LinearRegression()], X, y)
    with pytest.raises(TypeError, match="instance"):
        plgp.compare({"a": LogisticRegression}, X, y)
