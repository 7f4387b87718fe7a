"""Shrinks a regression model by fitting fewer of its terms to its own outputs.

Those outputs have no noise, and can be had for made-up rows near the real ones. So the smaller
model keeps the smoothness of the larger, which fitting it to the targets would lose.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from . import growth
from .formulas.fit import Fit, Sum
from .formulas.rows import Rows
from .formulas.terms import Term

_ROWS = 4000


def imitation(teacher: Sum, terms: list[Term], rows: Rows) -> Fit:
    """Return the terms, weighted to match the teacher on and around the standardised rows."""
    copies = max(_ROWS // len(rows), 2)
    around = rows.subset(np.tile(np.arange(min(len(rows), 2 * _ROWS)), copies))
    noise = np.random.default_rng(0).normal(0, 0.05, around.X.shape)
    noise[: len(around) // copies] = 0
    around = replace(around, X=around.X + noise.astype(np.float32), loss="squared")
    lesson = replace(around, y=teacher.on(around).scores())
    return Fit.of(lesson, terms, 1e-5 * len(lesson)).refitted()


def imitations(teacher: Sum, rows: Rows) -> Iterator[Sum]:
    """Yield ever smaller models that imitate the teacher."""
    fit = imitation(teacher, teacher.terms, rows)
    while len(fit.terms) > 1:
        fit = growth.shrunk(fit, 0.7 * growth.size_of(fit))
        yield fit.detached()
