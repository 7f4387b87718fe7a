import numpy as np
import pandas as pd
import pytest

import plgp


def shop(rows, seed):
    """Return a table with every kind of column, and its sales."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "price": rng.uniform(2, 9, rows).round(2),
            "rain": np.where(rng.random(rows) < 0.1, np.nan, rng.exponential(3, rows).round(1)),
            "staff": rng.integers(1, 7, rows),
            "store": rng.choice(["north", "south", "mall", None], rows, p=[0.7, 0.1, 0.1, 0.1]),
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1200, rows), "D"),
            "serial": 1e9 + rng.integers(0, 500, rows),
        }
    )
    sales = 100 + (X.day - X.day.min()).dt.days / 20 + 25 * (X.day.dt.day_of_week > 4)
    sales += (12 * (X.store == "mall") - 6) * np.minimum(X.price, 6) + 8 * X.rain.isna()
    sales += 9 * (X.staff == 3) + X.price * X.staff + (X.serial - 1e9) / 40
    return X, (sales + rng.normal(size=rows)).rename("sales")


@pytest.fixture(scope="session")
def table():
    return shop(1501, 0)


@pytest.fixture(scope="session", params=["value", "log", "odds", "classes", "targets"])
def fitted(request, table):
    """A model with each link, and a function for the sums that its terms should give."""
    X, y = table
    limit = {"max_terms": 30, "generations": 8}
    if request.param in ("odds", "classes"):
        labels = pd.qcut(y, 2 + (request.param == "classes"), False).map("abc".__getitem__)
        model = plgp.PLGPClassifier(**limit).fit(X, labels)

        def sums(rows):
            logs = np.log(model.predict_proba(rows))
            return np.diff(logs) if logs.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)

        return model, sums
    loss, link = ("gamma", np.log) if request.param == "log" else ("squared", np.array)
    y = pd.concat([y, 1e6 - X.price * X.staff], axis=1) if request.param == "targets" else y
    model = plgp.PLGPRegressor(loss=loss, **limit).fit(X, y)
    return model, lambda rows: link(model.predict(rows)).reshape(len(rows), -1)
