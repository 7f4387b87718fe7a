"""Pictures of runs and models. They need matplotlib, which is the ``plot`` extra.

Each function draws on the `ax` it is given, or on a new pyplot figure, and returns the axes.
"""

from .accuracy import predictions
from .classes import calibration, precision_recall, roc
from .effects import effect, importances, pair
from .factors import contributions
from .flow import graph
from .laws import formula, residuals
from .page import report
from .reasons import waterfall
from .search import convergence, front

__all__ = [
    "calibration",
    "contributions",
    "convergence",
    "effect",
    "formula",
    "front",
    "graph",
    "importances",
    "pair",
    "precision_recall",
    "predictions",
    "report",
    "residuals",
    "roc",
    "waterfall",
]
