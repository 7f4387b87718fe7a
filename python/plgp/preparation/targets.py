"""Targets: the classes or quantities that a program's outputs stand for."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats, Indices, Singles
from .._support.checks import check_number


@dataclass(frozen=True)
class Quantity:
    """A numeric target. Its prediction is ``output * unit + shift``, clipped."""

    name: str
    low: float = -sys.float_info.max
    high: float = sys.float_info.max
    shift: float = 0.0
    unit: float = 1.0

    def __post_init__(self) -> None:
        if not (self.low <= self.high and self.unit > 0):
            raise ValueError("a target needs an ordered range and a positive unit")

    def unclipped(self) -> "Quantity":
        """Return the same target, held only to what float64 can represent."""
        return Quantity(self.name, shift=self.shift, unit=self.unit)


@dataclass(frozen=True)
class Quantities:
    """The targets of a regression, one per output.

    Attributes
    ----------
    items : tuple of Quantity
        The targets.
    is_vector : bool
        Whether predictions have one dimension, as `y` had.
    """

    items: tuple[Quantity, ...]
    is_vector: bool

    def __post_init__(self) -> None:
        if self.is_vector and len(self.items) != 1:
            raise ValueError("only a single target can be a vector")

    @property
    def names(self) -> list[str]:
        """What each output is called."""
        return [item.name for item in self.items]

    def fields(self) -> Floats:
        """Return every target's low, high, shift and unit, as four rows."""
        return np.array([(item.low, item.high, item.shift, item.unit) for item in self.items]).T

    @np.errstate(over="ignore")
    def encode(self, values: Floats) -> Floats:
        """Return targets as programs should output them."""
        _, _, shift, unit = self.fields()
        return (values - shift) / unit

    @np.errstate(over="ignore")
    def decode(self, outputs: Singles) -> Floats:
        """Return the predictions that a program's outputs stand for."""
        low, high, shift, unit = self.fields()
        return np.clip(outputs * unit + shift, low, high)


@dataclass(frozen=True, eq=False)
class Classes:
    """The target of a classification. Each class has an output, and the largest wins.

    Attributes
    ----------
    name : str
        The target's name.
    labels : ndarray
        The sorted labels.
    temperature : float
        Probabilities are the softmax of the outputs divided by this.
    smoothing : float
        The share of probability that is spread evenly, since evolved scores have wild outliers.
    """

    name: str
    labels: NDArray[Any]
    temperature: float = 1.0
    smoothing: float = 0.0

    def __post_init__(self) -> None:
        check_number("the temperature", self.temperature, 1e-100, 1e100)
        check_number("the smoothing", self.smoothing, 0, 1)

    @property
    def names(self) -> list[str]:
        """What each output is called."""
        return [str(label) for label in self.labels]

    def decode(self, outputs: Singles) -> Floats:
        """Return the class scores."""
        return outputs.astype(np.float64)

    def probabilities(self, scores: Floats) -> Floats:
        """Return the probability of each class."""
        shares = softmax(scores / self.temperature)
        return (
            shares * (1 - self.smoothing) + self.smoothing / len(self.labels)
            if self.smoothing
            else shares
        )

    def calibrated(self, scores: Floats, indices: Indices, weights: Floats | None) -> "Classes":
        """Return the classes with the temperature and smoothing of least log loss on those rows."""
        gaps = scores.max(axis=1, keepdims=True) - scores
        typical = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        temperatures = typical * 2 ** np.arange(6, -8.5, -0.5)
        smoothings = np.geomspace(1 / (len(scores) + 2), 0.9, 16)
        losses = []
        for temperature in temperatures:
            right = softmax(scores / temperature)[np.arange(len(scores)), indices]
            blended = np.outer(right, 1 - smoothings) + smoothings / len(self.labels)
            losses.append(-np.average(np.log(blended), axis=0, weights=weights))
        row, column = divmod(int(np.argmin(losses)), len(smoothings))
        return replace(
            self, temperature=float(temperatures[row]), smoothing=float(smoothings[column])
        )


Target = Quantities | Classes


def softmax(scores: Floats) -> Floats:
    """Return each row's chances. SciPy's takes longer to import than a small table to fit."""
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)
