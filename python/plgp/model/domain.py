"""Runs a formula in float64, and keeps its rows within its domain."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats, Mask
from ..preparation.features import Encoder, Feature, Number
from ..program import Program
from ..program.law import Law

_BLOCK_CELLS = 2**18
_BISECTIONS = 60
#: A formula has a finite limit at an edge if it changes by less than this share over the last
#: millionth of the way there.
_STEADY = 0.02
_NEAR_OVERFLOW = 1e200


class PlainEncoder(Encoder):
    """Computes features in float64. A number is its column as it is, or its fill."""

    def __init__(self, features: Sequence[Feature]) -> None:
        super().__init__(features)
        self.is_all_numbers = all(isinstance(feature, Number) for feature in features)

    def blocks(self, matrix: NDArray[Any]) -> Iterator[tuple[slice, Any]]:
        """Yield runs of rows with their features."""
        step = max(_BLOCK_CELLS // max(self.count, 16), 128)
        for first in range(0, len(matrix), step):
            yield slice(first, first + step), self(matrix[first : first + step])

    def __call__(self, matrix: NDArray[Any]) -> Any:
        """Return the features of every row."""
        features = np.empty((self.count, len(matrix)))
        if not self.is_all_numbers:
            features[:] = self._encode(matrix.T)
        numbers = matrix.T[self.columns].astype(np.float64, copy=False)
        filled = np.where(np.isnan(numbers), self.fields[0], numbers)
        features[self.places] = filled.clip(-sys.float_info.max, sys.float_info.max)
        return features.T


class Domain:
    """Where formulas are defined, finite, and on the data's side of every pole.

    `program` reads only the features numbered `used`, whose training ranges are `low` to `high`.
    """

    def __init__(
        self, program: Program, laws: Sequence[Law], used: Sequence[int], low: Floats, high: Floats
    ) -> None:
        self.program, self.low, self.high = program, low, high
        self.poles = [Program.from_trees(law.guards(used)) for law in laws if law.denominators]
        self.inside = np.array([laws[0].inside[at] for at in used])

    def run(self, features: Floats, n_jobs: int | None) -> tuple[Floats, Mask]:
        """Return each row's outputs, and which features took some row out of the domain.

        Such a row gets the value at the edge of the domain, or at the edge of the data if the
        formula grows without bound on the way.
        """
        outputs = self.program.raw_outputs(features, n_jobs)
        is_out = ~self._supports(features, outputs)
        if not is_out.any():
            return outputs, np.zeros(features.shape[1], bool)
        rows = features[is_out]
        near, moved = self._supported_near(rows)
        edge = _last_on_the_way(near, rows, self._supports)
        at_near, at_edge, before_edge = map(self.program, (near, edge, edge + 1e-6 * (near - edge)))
        with np.errstate(all="ignore"):
            is_steady = np.abs(at_edge - before_edge) <= _STEADY * np.abs(before_edge - at_near)
        outputs[is_out] = np.where(is_steady & (np.abs(at_edge) < _NEAR_OVERFLOW), at_edge, at_near)
        return outputs, np.asarray(moved.any(axis=0))

    def _supports(self, rows: Floats, outputs: Floats | None = None) -> Mask:
        outputs = self.program.raw_outputs(rows) if outputs is None else outputs
        is_in = np.asarray(np.isfinite(outputs).all(axis=1))
        for guards in self.poles:
            is_in &= ~(guards.raw_outputs(rows) < 0).any(axis=1)
        return is_in

    def _supported_near(self, rows: Floats) -> tuple[Floats, Mask]:
        """Return rows moved into the training ranges, in as few features as will do."""
        near = rows.clip(self.low, self.high)
        if (is_out := ~self._supports(near)).any():
            inside = np.broadcast_to(self.inside, near[is_out].shape)
            near[is_out] = (inside + _last_on_the_way(inside, near[is_out], self._supports)) / 2
        for feature in range(rows.shape[1]):
            restored = near.copy()
            restored[:, feature] = rows[:, feature]
            is_in = self._supports(restored)
            near[is_in] = restored[is_in]
        return near, near != rows


def _last_on_the_way(starts: Floats, ends: Floats, holds: Callable[[Floats], Mask]) -> Floats:
    for _ in range(_BISECTIONS):
        middles = starts / 2 + ends / 2
        is_in = holds(middles)[:, None]
        starts, ends = np.where(is_in, middles, starts), np.where(is_in, ends, middles)
    return starts
