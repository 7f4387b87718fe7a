"""Tables to try things on."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

#: The name of each table, and its target.
TARGETS = {"houses": "price", "digits": "digit"}


def houses(rows: int = 1000) -> Any:
    """Return made-up sales, whose true rule a model can be checked against."""
    import numpy as np  # slow to import
    import pandas as pd

    rng = np.random.default_rng(0)
    premiums = pd.Series({"suburb": 0, "centre": 60_000, "harbour": 35_000, "hills": -25_000})
    district = rng.choice(premiums.index, rows, p=[0.4, 0.2, 0.2, 0.2])
    area, age = rng.integers(35, 221, rows), rng.integers(0, 81, rows)
    garden = rng.choice(["no", "yes"], rows)
    price = 90_000 + 2100 * np.minimum(area, 120) + 800 * np.maximum(area - 120, 0) - 600 * age
    price += premiums[district].to_numpy() + 70_000 * ((district == "centre") & (garden == "yes"))
    columns = {"area": area, "age": age, "district": district, "garden": garden}
    unrelated = {"door_number": rng.integers(1, 200, rows)}
    return pd.DataFrame(columns | unrelated).assign(price=rng.normal(price, 12_000).round(-2))


def digits() -> Any:
    """Return scikit-learn's handwritten digits."""
    from sklearn.datasets import load_digits  # slow to import

    return load_digits(as_frame=True).frame.rename(columns={"target": "digit"}).astype(int)


@contextmanager
def sample_file(name: str) -> Iterator[str]:
    """Provide one of the tables as a CSV file."""
    table = houses() if name == "houses" else digits()
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := os.path.join(folder, f"{name}.csv"), index=False)
        yield path
