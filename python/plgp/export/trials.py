"""Rows on which an export checks that rounding has left a model as it was."""

from dataclasses import replace

import numpy as np

from .._support.arrays import Floats
from ..model import Model
from ..preparation.targets import Classes

_FEWEST_ROWS = 10


def results(model: Model, rows: Floats) -> Floats:
    """Return predictions or probabilities. As in an export, no row is moved into a domain."""
    values = replace(model, laws=()).run(rows)
    return model.target.probabilities(values) if isinstance(model.target, Classes) else values


def trial_rows(model: Model) -> Floats:
    """Return rows like the training rows, for `results`.

    Their columns are shuffled, which can take a formula far from its data, or leave it undefined.
    Such rows are left out.
    """
    rows = model.typical_rows()
    if not model.program.as_written or isinstance(model.target, Classes):
        return rows
    values, (low, high, _, _) = results(model, rows), model.target.fields()
    is_defined = (np.abs(values) < np.finfo(float).max).all(axis=1)
    is_usual = is_defined & ((low <= values) & (values <= high)).all(axis=1)
    return next((rows[kept] for kept in (is_usual, is_defined) if kept.sum() >= _FEWEST_ROWS), rows)
