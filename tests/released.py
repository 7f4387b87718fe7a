"""The data behind the files in data/ that releases wrote. None of it may change."""

import numpy as np
import pandas as pd

import plgp


def _spread(rows, prime):
    """Return numbers in [0, 1) that no version of NumPy or kind of CPU changes."""
    return (np.arange(1, rows + 1) ** 3 * prime % 1021) / 1024


def table(rows):
    """Return a table with every kind of column, and a target."""
    a, b, c, d, e, f, g = (_spread(rows, prime) for prime in (37, 101, 211, 307, 401, 503, 601))
    town = (20 * e).astype(int)
    X = pd.DataFrame(
        {
            "length": 1 + 8 * a,
            "count": (4 * b).astype(int),
            "gappy": np.where(c < 0.2, np.nan, g),
            "colour": np.array(["red", "green", "blue", None])[(4 * d).astype(int)],
            "town": [f"t{number}" for number in town],
            "flag": f < 0.5,
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(1024 * g, "h"),
            "wait": pd.to_timedelta(1024 * c, "s"),
        }
    )
    return X, (X["length"] + 3 * (d < 0.25) + town % 3 + 2 * (c < 0.2) - 2 * g).rename("price")


def new_rows():
    """Return rows with gaps, unseen categories and values far from the training rows."""
    X = table(168)[0][160:].reset_index(drop=True)
    X.loc[0, ["colour", "town"]] = "new"
    X.loc[1, ["length", "town", "when", "wait"]] = None
    X.loc[2, ["length", "count", "when"]] = 500, -40, pd.Timestamp("2040-01-01")
    return X


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


_X = np.transpose([_spread(200, 37), 50 + 20 * _spread(200, 101), _spread(200, 211) / 8])
_Y = 100 + 30 * abs(_X[:, 0] - 0.4) + _X[:, 0] * _X[:, 1] / 4 + 4 * _spread(200, 307)
_LABELS = np.array(["low", "middle", "high"])[np.digitize(_Y, [112, 122])]
#: A release saved a run of FittedPLGP on each of these, after its growth had started again.
FITTED_PROBLEMS = {
    "regression": plgp.Regression(_X[:150], _Y[:150], validation=(_X[150:], _Y[150:])),
    "classes": plgp.Classification(_X[:150], _LABELS[:150], (_X[150:], _LABELS[150:])),
    "weighted": plgp.Regression(_X, _Y, sample_weight=np.arange(200) % 4),
}
