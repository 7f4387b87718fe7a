"""Extends a split of a sample to the rest of its table, so that copies and groups stay together."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .arrays import Indices
from .splitting import ALWAYS_TRAINING

#: If the split has parted this share of the rows from their equals, rows are equal by chance.
_CHANCE_SHARE = 0.01


class Keys(NamedTuple):
    """What ties rows together."""

    places: Any  # in the whole table
    contents: Any  # hashes of the features and the target
    groups: Any = None


class Ties:
    """The fold that a sample's split gives to each key."""

    def __init__(self, keys: Keys, folds: Indices) -> None:
        self.folds = [None if values is None else _held_out(values, folds) for values in keys]

    def folds_of(self, keys: Keys) -> Indices:
        """Return the fold of any rows, or `ALWAYS_TRAINING` if they are tied to none."""
        folds = np.full(len(keys.places), ALWAYS_TRAINING)
        for known, values in zip(reversed(self.folds), reversed(keys), strict=True):
            if known is not None and len(known):
                # Threads may share the ties, but not the table that an Index builds as it is used.
                found = pd.Index(known.index.to_numpy()).get_indexer(np.asarray(values))
                folds[found >= 0] = known.to_numpy()[found[found >= 0]]
        return folds


def _held_out(keys: Any, folds: Indices) -> pd.Series | None:
    """Return the fold of each key whose rows were held out together."""
    ends = pd.Series(folds, dtype=np.int8).groupby(np.asarray(keys), sort=False)
    ends = ends.agg(["min", "max", "size"])
    is_parted = ends["min"] < ends["max"]
    if ends["size"][is_parted].sum() > _CHANCE_SHARE * len(folds):
        return None
    return ends["min"][~is_parted & (ends["min"] != ALWAYS_TRAINING)]
