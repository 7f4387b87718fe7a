"""A fitted formula as a scientist reports it: its constants with their errors, and its noise."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._support.arrays import Floats
from .formula import Constant, Tree, Unknown, Variable, nodes, substitute
from .notation import parse_formula
from .printing import format_formula
from .program import Program

#: "given" is by the user's error bars, and "none" is for an exact fit.
Noise = Literal["constant", "relative", "given", "none"]

#: Formulas whose descriptions differ by less than this are rivals: the odds are under 20 to 1.
RIVAL_NATS = 3.0
FEWEST_DIGITS, _EXACT_DIGITS = 4, 10
#: A multiple of π that needs no brackets where it stands.
_BARE_PI = re.compile(r"(?<![/^\w])\((\d+\*pi)\)(?!\^)")
#: A derivative is taken over this share of the last digit that matters.
_NUDGE = 0.1


@dataclass(frozen=True)
class Estimate:
    """A constant of a formula.

    Attributes
    ----------
    name : str
        As in the template, or else a letter.
    value : float
        Its fitted value.
    error : float or None
        Its standard error, or None if the data do not determine it.
    digits : int
        How many of its digits the predictions depend on.
    unit : str
        Empty if it has none, or if no units were given.
    """

    name: str
    value: float
    error: float | None
    digits: int = _EXACT_DIGITS
    unit: str = ""

    def __str__(self) -> str:
        return f"{self._measurement()} {self.unit}".strip()

    def _measurement(self) -> str:
        if self.error is None:
            return f"{self.value:.{self.digits}g} (not determined)"
        if not self.error > 10.0**-_EXACT_DIGITS * abs(self.value):
            return f"{self.value:.{_EXACT_DIGITS}g}"
        # The error gets two digits if they are under 36, as the Particle Data Group does it.
        last = math.floor(math.log10(self.error / 3.55))
        power = math.floor(math.log10(max(abs(self.value), self.error)))
        power *= not (power >= -3 and last <= 0 and power < 6)
        value, error = (
            f"{number / 10.0**power:.{max(power - last, 0)}f}"
            for number in (self.value, self.error)
        )
        return f"({value} ± {error})e{power}" if power else f"{value} ± {error}"


@dataclass(frozen=True)
class Law:
    """The formula of one target, with what is known of its constants and its noise.

    Attributes
    ----------
    formula : str
        In the features ``x0, x1, …`` and the constants ``c0, c1, …``.
    constants : tuple of Estimate
        In that order.
    correlations : tuple of tuple of float
        Between the constants.
    noise : "constant", "relative", "given" or "none"
        How the rows scatter about the formula.
    scatter : float
        The residual standard error. It is a share of the prediction if the noise is relative, and
        the root of the reduced χ² if it was given.
    error_bar : float
        The median of the error bars, if they were given.
    rows : int
        How many rows it was fitted to.
    nats : float
        The length of the description of the formula and its errors. The least is chosen.
    denominators : tuple of str
        Formulas that were positive on every row. Where one is negative, a pole has been crossed.
    inside : tuple of float
        The features of a row in the middle of the data, up to the last that the formula reads.
    """

    formula: str
    constants: tuple[Estimate, ...]
    correlations: tuple[tuple[float, ...], ...]
    noise: Noise
    scatter: float
    error_bar: float
    rows: int
    nats: float
    denominators: tuple[str, ...]
    inside: tuple[float, ...]

    def __post_init__(self) -> None:
        count = len(self.constants)
        if [len(row) for row in self.correlations] != [count] * count:
            raise ValueError("a formula needs a correlation for each pair of its constants")
        if not all(1 <= constant.digits <= 17 for constant in self.constants):
            raise ValueError("a constant has from 1 to 17 digits")
        for node in (node for tree in (self.tree(), *self._denominators) for node in nodes(tree)):
            is_stray = isinstance(node, Variable) and node.index >= len(self.inside)
            if is_stray or isinstance(node, Unknown):
                raise ValueError("a formula names a constant or a feature that it does not have")

    @property
    def freedom(self) -> int:
        """The degrees of freedom of its residuals."""
        return max(self.rows - len(self.constants), 1)

    @cached_property
    def _parsed(self) -> Tree:
        return parse_formula(self.formula, template=True)

    @cached_property
    def _denominators(self) -> list[Tree]:
        return [parse_formula(text) for text in self.denominators]

    def _with(self, constants: Sequence[Tree]) -> Tree:
        return substitute(self._parsed, {Unknown(f"c{i}"): one for i, one in enumerate(constants)})

    def tree(self) -> Tree:
        """Return the formula with its constants' values."""
        return self._with([Constant(constant.value) for constant in self.constants])

    def form(self, names: Sequence[str] | None = None) -> str:
        """Return its text, with the names of its constants. `names` are those of the features."""
        tree = self._with([Unknown(constant.name) for constant in self.constants])
        return _BARE_PI.sub(r"\1", format_formula(tree, names, format_exact))

    def equation(self, names: Sequence[str] | None = None) -> str:
        """Return its text, with as many digits of each constant as the predictions depend on."""
        digits = self._joined_digits() | {abs(one.value): one.digits for one in self.constants}

        def number(size: float) -> str:
            return f"{size:.{digits[size]}g}" if size in digits else format_exact(size)

        return _BARE_PI.sub(r"\1", format_formula(self.tree(), names, number))

    def _joined_digits(self) -> dict[float, int]:
        """Return the digits of each number that is made of constants, as 2*s^2 or 1 + r is.

        It needs those that the last digit of one of its constants would move.
        """
        values, digits = [Constant(one.value) for one in self.constants], dict[float, int]()
        parts = list(nodes(self.tree()))
        for index, one in enumerate(self.constants):
            nudged = Constant(one.value * (1 + 10.0**-one.digits))
            moved = nodes(self._with([*values[:index], nudged, *values[index + 1 :]]))
            for old, new in zip(parts, moved, strict=False):
                if isinstance(old, Constant) and isinstance(new, Constant) and old != new:
                    size = abs(old.value)
                    needed = round(math.log10(max(size / abs(new.value - old.value), 1)))
                    digits[size] = min(max(needed, FEWEST_DIGITS), digits.get(size, 15))
        return digits

    def summary(self) -> str:
        """Return a line on how closely it fits."""
        return {
            "none": "exact",
            "constant": f"residual error {self.scatter:.3g}, as constant noise",
            "relative": f"residual error {100 * self.scatter:.3g}%, as relative noise",
            "given": f"reduced χ² {self.scatter**2:.3g}, with {self.freedom} degrees of freedom",
        }[self.noise]

    def guards(self, used: Sequence[int]) -> list[Tree]:
        """Return the denominators, for rows that have only the features numbered `used`."""
        places: dict[Tree, Tree] = {Variable(index): Variable(at) for at, index in enumerate(used)}
        return [substitute(tree, places) for tree in self._denominators]

    def noise_levels(self, predictions: Floats) -> Floats:
        """Return the standard deviation of a new measurement about each prediction."""
        if self.noise == "relative":
            return self.scatter * np.abs(predictions)
        level = self.error_bar * max(self.scatter, 1) if self.noise == "given" else self.scatter
        return np.full(len(predictions), level)

    @np.errstate(all="ignore")
    def standard_errors(self, features: NDArray[Any]) -> Floats:
        """Return the standard error of its value at each row, from those of its constants."""
        values = np.array([constant.value for constant in self.constants])
        effects = np.zeros((len(values), len(features)))
        for index, constant in enumerate(self.constants):
            if not constant.error:
                continue
            step = np.zeros(len(values))
            step[index] = _NUDGE * 10.0 ** -min(constant.digits, 8) * abs(constant.value or 1)
            trees = [
                self._with(list(map(Constant, (values + way).tolist()))) for way in (step, -step)
            ]
            above, below = Program.from_trees(trees).raw_outputs(features).T
            effects[index] = (above - below) / (2 * step[index]) * constant.error
        correlations = np.reshape(self.correlations, (len(values), len(values)))
        return np.nan_to_num(np.sqrt(np.abs((effects * (correlations @ effects)).sum(axis=0))))


def are_rivals(laws: Sequence[Law], others: Sequence[Law]) -> bool:
    """Return whether the data cannot tell two formulas for one target apart."""
    return len(laws) == len(others) == 1 and abs(laws[0].nats - others[0].nats) < RIVAL_NATS


def simple_ratio(size: float) -> tuple[float, float] | None:
    """Return a number as a small fraction, with π above or below if it needs it."""
    for above, below in (1.0, 1.0), (math.pi, 1.0), (1.0, math.pi):
        ratio = Fraction(min(size * below / above, 1e6)).limit_denominator(8)
        if (
            0 < ratio.numerator <= 12
            and ratio.denominator != 5
            and math.isclose(ratio * above / below, size, rel_tol=1e-14)
        ):
            return ratio.numerator * above, ratio.denominator * below
    return None


def format_exact(size: float) -> str:
    """Return a number that is not measured: as a decimal, or if shorter as a fraction or by π."""
    decimal, ratio = f"{size:.15g}", simple_ratio(size)
    if len(decimal) < 8 or ratio is None:
        return decimal
    above, below = (
        f"{part:g}" if part % 1 == 0 else f"{part / math.pi:g}*pi".removeprefix("1*")
        for part in ratio
    )
    text = above if below == "1" else f"{above}/({below})" if "*" in below else f"{above}/{below}"
    return text if text == "pi" else f"({text})"
