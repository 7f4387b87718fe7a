"""What is known of a problem's rows beyond their float32 features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats, Indices
from .._support.splitting import copy_groups
from ..problem import Problem
from .columns import Column
from .features import Number
from .inputs import Inputs
from .targets import Quantities, Target


@dataclass(frozen=True, eq=False)
class Measured:
    """The table behind a problem. An estimator leaves it in ``problem.measured``.

    Attributes
    ----------
    inputs : Inputs
        The columns, and the features that are the problem's X.
    matrix : ndarray, shape (rows, columns)
        The columns as numbers, unrounded: times in seconds, categories as codes, NaN if missing.
    y : ndarray
        The problem's y, unrounded.
    given_groups : ndarray of int or None
        The user's groups of rows.
    target : Classes, Quantities or None
        What y stands for.
    sigma : ndarray or None
        The user's error bar for each row.
    """

    inputs: Inputs
    matrix: NDArray[Any]
    y: NDArray[Any]
    given_groups: Indices | None = None
    target: Target | None = None
    sigma: Floats | None = None

    @classmethod
    def of(cls, problem: Problem) -> "Measured":
        """Return what an estimator left in the problem, or else its own numbers."""
        if problem.measured is not None:
            return problem.measured
        indices = range(problem.features)
        inputs = Inputs(tuple(Column(f"x{i}") for i in indices), tuple(map(Number, indices)))
        y = problem.y.astype(np.float64) if problem.y.ndim == 2 else problem.y
        return cls(inputs, problem.X, y)

    @property
    def target_names(self) -> list[str]:
        """What the user calls each output."""
        return self.target.names if self.target else []

    def decoded(self, y: Floats) -> Floats:
        """Return numeric targets in the user's units."""
        return self.target.decode(y) if isinstance(self.target, Quantities) else y  # type: ignore[arg-type]

    def encoded(self, values: Floats) -> Floats:
        """Undo `decoded`."""
        return self.target.encode(values) if isinstance(self.target, Quantities) else values

    def groups_of(self, rows: Indices) -> Indices | None:
        """Return which of some rows must stay on one side of a split: groups, and copies."""
        if len(rows) == len(self.y):
            return copy_groups(self.matrix, self.y, self.given_groups)
        given = None if self.given_groups is None else self.given_groups[rows]
        return copy_groups(self.matrix[rows], self.y[rows], given)
