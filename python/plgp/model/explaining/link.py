"""The scale on which a model's terms add up, and how a number on it is written."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..._support.arrays import Floats
from ...preparation.targets import Classes, Quantities, Target
from ..model import Model, quoted

DIGITS = 3
_LARGEST_LOG = 700


def figure(value: float, digits: int = DIGITS, sign: str = "") -> str:
    """Return a number to that many significant digits. With `sign` "+", it always has its sign."""
    if not value:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:{sign}.{digits}g}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    text = f"{round(value, decimals):{sign},.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if decimals > 0 else text


def extra_digits(value: float, spread: float) -> int:
    """Return how many more digits a value needs, to be as exact as one of the size `spread`."""
    if not (0 < spread < abs(value) < math.inf):
        return 0
    return min(math.ceil(math.log10(abs(value)) - math.log10(spread)), 12)


def percentage(share: float) -> str:
    """Return a share as a short percentage."""
    return f"{share:.1%}" if share < 0.0995 or 0.99 < share < 0.9995 else f"{share:.0%}"


@dataclass(frozen=True)
class Link:
    """What a model's terms sum to.

    That is each target, its logarithm, the log-odds of the second of two classes, or each of many
    classes' log-probability less the mean of those of all.
    """

    target: Target
    kind: Literal["value", "log", "odds", "score"]

    @classmethod
    def of(cls, model: Model) -> "Link":
        """Return a model's link."""
        target = model.result
        if isinstance(target, Classes):
            return cls(target, "odds" if len(target.labels) == 2 else "score")
        is_log = model.program.transform == "exp" and not any(q.shift for q in target.items)
        return cls(target, "log" if is_log else "value")

    @property
    def multiplies(self) -> bool:
        """Whether effects are read as factors."""
        return self.kind != "value"

    @property
    def names(self) -> list[str]:
        """The target or class of each sum."""
        return self.target.names[self.kind == "odds" :]

    def subject(self, output: int) -> str:
        """Return what the effects on one sum add to or multiply."""
        if isinstance(self.target, Quantities):
            return quoted(self.names[output])
        label = repr(self.names[output])
        if self.kind == "score":
            return f"weight of {label}"
        return f"odds that {quoted(self.target.name)} is {label}"

    @np.errstate(over="ignore")
    def of_outputs(self, outputs: Floats) -> Floats:
        """Return what amounts that are added to a program's outputs add to the sums."""
        if isinstance(self.target, Quantities):
            return outputs if self.multiplies else outputs * self.target.fields()[3]
        return self._contrasts(outputs / self.target.temperature)

    def offsets(self) -> Floats:
        """Return the sums of a program whose own sums are 0."""
        if isinstance(self.target, Classes):
            return np.zeros(len(self.names))
        _, _, shift, unit = self.target.fields()
        return np.log(unit) if self.multiplies else shift

    def of_results(self, results: Floats) -> Floats:
        """Return the sums that the results of `Model.run` stand for."""
        if isinstance(self.target, Classes):
            if not self.target.smoothing:
                return self.of_outputs(results)
            return self._contrasts(np.log(self.target.probabilities(results)))
        return np.log(results.clip(1e-300)) if self.multiplies else results

    def _contrasts(self, logs: Floats) -> Floats:
        return np.diff(logs) if self.kind == "odds" else logs - logs.mean(axis=-1, keepdims=True)

    def effect(self, amount: float, digits: int = DIGITS) -> str:
        """Return an amount that is added to a sum, as "+2.1" or as "×0.3"."""
        if not self.multiplies:
            return figure(amount, digits, "+")
        # A factor near 1 needs more digits to say as much.
        zeros = -math.floor(math.log10(abs(amount))) - 1 - (amount < 0) if amount else 0
        return "×" + self.total(amount, min(digits + max(zeros, 0), 16))

    def outcome(self, amount: float, digits: int = DIGITS) -> str:
        """Return a sum as `total` does, and odds with their chance."""
        chance = percentage(1 / (1 + math.exp(min(-amount, _LARGEST_LOG))))
        return self.total(amount, digits) + f" (a chance of {chance})" * (self.kind == "odds")

    def total(self, amount: float, digits: int = DIGITS) -> str:
        """Return a sum as the value, the odds or the weight that it stands for."""
        if not self.multiplies:
            return figure(amount, digits)
        if abs(amount) > _LARGEST_LOG:
            return f"exp({figure(amount, digits)})"
        return figure(math.exp(amount), digits)
