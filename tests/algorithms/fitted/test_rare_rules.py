import numpy as np
import pandas as pd
import pytest

import plgp
from plgp.algorithms.fitted.tables import rare

RULES = {
    "tail": lambda X: X.b > 0.9992,
    "corner": lambda X: (X.b < 0.03) & (X.c > 0.97),
    "category": lambda X: (X.k == 7) & (X.c < 0.02),
}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 3)), columns=list("abc"))
    return X.assign(k=pd.Categorical(rng.integers(25, size=rows))), rng


@pytest.fixture(autouse=True)
def on_small_tables(monkeypatch):
    monkeypatch.setattr(rare, "FEWEST_ROWS", 0)
    monkeypatch.setattr(rare, "_WILD_SHARE", 2e-3)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_rare_effect_is_found_and_stays_within_its_rule(rule):
    (X, rng), (new, _) = table(40_000, 0), table(200_000, 1)
    y = 3 * X.a - 20 * rule(X) + rng.normal(size=len(X))
    model = plgp.PLGPRegressor(plgp.FittedPLGP(formulas=False)).fit(X, y)
    effects = model.predict(new) - 3 * new.a
    assert np.median(effects[rule(new)]) == pytest.approx(-20, abs=2)
    assert (effects[~rule(new)] < -10).sum() < 0.2 * rule(new).sum()


def test_a_rare_cause_of_a_rare_class_is_found():
    (X, rng), (new, _), rule = table(40_000, 0), table(200_000, 1), RULES["corner"]
    model = plgp.PLGPClassifier().fit(X, rule(X) | (rng.random(len(X)) < 0.005))
    assert (model.predict(new) != rule(new)).sum() < 0.3 * rule(new).sum()
