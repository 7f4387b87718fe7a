"""How long it takes to explain a model, and to write its report."""

import pandas as pd
import pytest

import plgp

CLASSIFICATION = ["optdigits", "yeast"]
REGRESSION = ["concrete", "cpu_activity", "power_plant"]
ROWS = 100_000


@pytest.fixture(scope="module", params=CLASSIFICATION + REGRESSION)
def fitted(request, split):
    X, X_test, y, y_test = split(request.param)
    X, X_test = (pd.DataFrame(part).add_prefix("c") for part in (X, X_test))
    kind = plgp.PLGPClassifier if request.param in CLASSIFICATION else plgp.PLGPRegressor
    return kind().fit(X, y), X_test, y_test


def test_report(fitted, race, report, tmp_path):
    """It comes first and runs once, so that it pays for all that is computed when first needed."""
    best = race(1, page=lambda: plgp.plot.report(*fitted, tmp_path / "report.html"))
    report(f"{best['page']:.1f} s (target 3)")


def test_contributions(fitted, race, report):
    model, X, _ = fitted
    X = X.sample(ROWS, replace=True, random_state=0)
    best = race(3, predict=lambda: model.predict(X), explain=lambda: model.contributions(X))
    report(
        f"{best['explain'] / best['predict']:.1f}x predict (target 3): "
        f"{1e3 * best['explain']:.0f} ms for {len(model.terms_)} terms"
    )
