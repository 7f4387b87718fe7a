"""Adding columns to a least-squares fit, and dropping them, by the sweep operator."""

import copy

import numpy as np
from scipy.linalg import blas

from ...._support.arrays import Floats, Mask


class Stepwise:
    """A subset of columns for the loss ``w' gram w - 2 w' moments``, summed over outputs.

    Attributes
    ----------
    chosen : ndarray of bool
        The columns in the fit.
    gain : float
        How far the fit lowers the loss.
    table : ndarray
        Among the other columns, their products once the chosen ones are projected out.
    """

    def __init__(self, gram: Floats, moments: Floats, first: int) -> None:
        """Start with that many leading columns chosen."""
        inverse = np.linalg.inv(gram[:first, :first])
        explained = inverse @ gram[:first, first:]
        rest = gram[first:, first:] - gram[first:, :first] @ explained
        self.table = np.empty(gram.shape, order="F")
        self.table[:first, :first], self.table[:first, first:] = -inverse, explained
        self.table[first:, :first], self.table[first:, first:] = explained.T, rest
        weights = inverse @ moments[:first]
        self._right = np.concatenate([weights, moments[first:] - gram[first:, :first] @ weights])
        self._floor = 1e-12 * gram.diagonal()
        self.chosen: Mask = np.arange(len(gram)) < first
        self.gain = float(np.vdot(weights, moments[:first]))

    def copy(self) -> "Stepwise":
        """Return a fit that changes independently."""
        other = copy.copy(self)
        other.table, other._right = self.table.copy("F"), self._right.copy()
        other.chosen = self.chosen.copy()
        return other

    @property
    def weights(self) -> Floats:
        """The best weights of the chosen columns."""
        return self._right[self.chosen]

    @property
    def unexplained(self) -> Floats:
        """The other columns' moments, once the chosen ones are projected out."""
        return self._right[~self.chosen]

    def changes(self) -> Floats:
        """Return the gain from adding each column, or the (negative) gain from dropping it."""
        pivots = self.table.diagonal()
        usable = np.where(self.chosen, pivots < 0, pivots > self._floor)
        return np.einsum("jk,jk->j", self._right, self._right) / np.where(usable, pivots, np.inf)

    def toggle(self, index: int) -> None:
        """Add a column, or drop it."""
        column, right = self.table[:, index].copy(), self._right[index].copy()
        pivot, sign = column[index], -1.0 if self.chosen[index] else 1.0
        self.chosen[index] ^= True
        if pivot == 0:
            return
        self.gain += float(right @ right / pivot)
        self.table = blas.dger(-1 / pivot, column, column, a=self.table, overwrite_a=True)
        self._right -= column[:, None] * (right / pivot)
        self.table[index] = self.table[:, index] = column * (sign / pivot)
        self.table[index, index] = -1 / pivot
        self._right[index] = right * (sign / pivot)
