"""Sets rows aside, to test a model on."""

from typing import Any

import numpy as np
import pandas as pd

from .._support.arrays import Mask
from .._support.splitting import copy_groups, held_out_rows

#: With fewer rows, none are held out.
FEWEST_ROWS = 10


def rows_to_test_on(
    X: Any, y: pd.Series, share: float, seed: int, by_class: bool, groups: Any = None
) -> Mask:
    """Choose that share of the rows at random, keeping copies and `groups` on one side."""
    if not share or len(y) < FEWEST_ROWS:
        return np.zeros(len(y), bool)
    values = y.factorize(sort=True)[0] if by_class else y.to_numpy(float)
    groups = copy_groups(X, values, groups)
    count = len(y) if groups is None else groups.max() + 1
    return held_out_rows(
        len(y),
        max(share, 2 / count),  # R² needs two rows
        np.random.default_rng(seed),
        strata=values if by_class else None,
        groups=groups,
    )
