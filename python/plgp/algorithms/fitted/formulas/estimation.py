"""Turns a formula into a law: its constants refitted on all rows, with their standard errors."""

import math
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from .... import _core
from ...._support.arrays import Floats, Indices
from ....program import Program
from ....program.formula import Constant, Operation, Tree, Unknown, apply, nodes, substitute
from ....program.law import FEWEST_DIGITS, Estimate, Law, Noise
from ....program.printing import format_formula
from . import tuning
from .expression import Sum, numbers_of, to_tree
from .observations import Observations
from .target_search import Candidate
from .template import Template
from .units import Units

_ALL_DIGITS = 17


@dataclass(frozen=True)
class Fit:
    """A formula at its least squares. The residuals and their derivatives are weighted."""

    formula: Sum
    values: Floats
    constants: Floats
    names: list[int]  # each constant's place among a template's, or -1
    residuals: Floats
    jacobian: Floats  # constants × rows
    unit: float  # of the residuals

    @property
    def is_defined(self) -> bool:
        """Whether nothing overflowed. The core gives no constants if their derivatives did."""
        is_lost = not len(self.constants) and any(number[1] for number in numbers_of(self.formula))
        is_finite = np.isfinite(self.residuals).all() and np.isfinite(self.jacobian).all()
        return bool(is_finite) and not is_lost


def refit(
    formula: Sum, noise: str, data: Observations, steps: int, rows: Indices | slice = slice(None)
) -> Fit:
    """Return the least-squares fit. Relative errors are shares of the fitted values."""
    X, y, precision = data.X[rows], data.y[rows], data.precision[rows]
    sizes = np.abs(_core.formulas.values(formula, X)) if noise == "relative" else np.ones(len(y))
    for _ in range(tuning.REWEIGHTINGS if noise == "relative" and steps else 1):
        weights = precision / sizes
        unit = float(np.abs(weights * y).max()) or 1.0
        sample = _core.formulas.Sample(X, y, weights / unit)
        formula, values, constants, names, jacobian = _core.formulas.fit(formula, sample, steps)
        sizes = np.abs(values) if noise == "relative" else sizes
    return Fit(formula, values, constants, names, weights / unit * (y - values), jacobian, unit)


@dataclass(frozen=True)
class Setting:
    """What a law is written in."""

    inputs: Sequence[Tree]  # what the search's features stand for
    taken_names: frozenset[str]  # which no constant may get
    template: Template | None
    units: Units | None
    features: Floats  # of the rows, up to the last that any formula reads


def law_of(candidate: Candidate, fit: Fit, data: Observations, setting: Setting) -> Law:
    """Return a fitted formula with its errors."""
    tree, order, signs = _symbolic(fit, setting)
    values = (signs * fit.constants[order]).tolist()
    squares = float(fit.residuals @ fit.residuals)
    scatter = math.sqrt(squares / max(len(data) - len(order), 1))
    is_exact = candidate.is_exact and scatter < tuning.EXACT_SCATTER and candidate.noise != "given"
    noise: Noise = "none" if is_exact else candidate.noise  # type: ignore[assignment]
    level = 1 / fit.unit if noise == "given" else scatter
    errors, correlations, resolutions = _uncertainty(signs[:, None] * fit.jacobian[order], level)
    keys = [f"c{index}" for index in range(len(order))]
    units = [""] * len(keys)
    if setting.units:
        units = setting.units.of_constants(tree, dict(zip(keys, values, strict=True)))
    digits = [_digits(*pair, is_exact) for pair in zip(values, resolutions, strict=True)]
    digits = _keeping_steps(tree, values, digits, setting.features)
    names = _names(setting)
    constants = tuple(
        Estimate(next(names), value, error if math.isfinite(error) else None, shown, unit)
        for value, error, shown, unit in zip(values, errors.tolist(), digits, units, strict=True)
    )
    return Law(
        formula=format_formula(tree),
        constants=constants,
        correlations=tuple(map(tuple, correlations.tolist())),
        noise=noise,
        scatter=scatter * fit.unit,
        error_bar=float(np.median(1 / data.precision)) if noise == "given" else 0.0,
        rows=len(data),
        nats=candidate.score,
        denominators=_denominators(_numeric(tree, values), setting.features),
        inside=tuple(setting.features[data.middle].tolist()),
    )


def _symbolic(fit: Fit, setting: Setting) -> tuple[Tree, Indices, Floats]:
    """Return the tree with constants c0, c1, …, and the place and sign of each in the fit."""
    template = setting.template
    order = [fit.names.index(name) for name in range(len(template.constants) if template else 0)]
    signs = [1.0] * len(order)
    places = {
        abs(value): at for at, value in enumerate(fit.constants.tolist()) if fit.names[at] < 0
    }

    def constant(value: float) -> Tree:
        place = places[abs(value)]
        if place not in order:
            order.append(place)
            signs.append(1.0 if value == fit.constants[place] else -1.0)
        index = order.index(place)
        symbol = Unknown(f"c{index}")
        return symbol if value == signs[index] * fit.constants[place] else apply("*", -1, symbol)

    def written(formula: Sum) -> Tree:
        return to_tree(formula, setting.inputs, constant)

    if template:
        tree = template.filled(list(map(written, template.found_functions(fit.formula))))
    else:
        tree = written(fit.formula)
    return tree, np.array(order, np.intp), np.array(signs)


def _names(setting: Setting) -> Iterator[str]:
    given = setting.template.constants if setting.template else []
    yield from given
    letters = string.ascii_lowercase.translate(str.maketrans("", "", "efijloxyz"))
    names = (f"{letter}{number or ''}" for number in count() for letter in letters)
    yield from (name for name in names if name not in setting.taken_names and name not in given)


def _uncertainty(jacobian: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """Return the standard errors, their correlations, and each error if the others were known."""
    if not len(jacobian):
        return np.zeros(0), np.zeros((0, 0)), np.zeros(0)
    largest = np.abs(jacobian).max(axis=1, keepdims=True).clip(1e-300)
    lengths = np.linalg.norm(jacobian / largest, axis=1).clip(1) * largest[:, 0]
    triangle = np.linalg.qr((jacobian / lengths[:, None]).T, mode="r")
    _, strengths, directions = np.linalg.svd(triangle)
    strengths = np.pad(strengths, (0, len(directions) - len(strengths)))
    is_known = strengths > tuning.WEAKEST_DIRECTION
    roots = directions[is_known] / strengths[is_known, None]
    spreads = np.linalg.norm(roots, axis=0).clip(1e-300)
    is_free = (np.abs(directions[~is_known]) > 1e-4).any(axis=0)
    errors = np.where(is_free, np.inf, level * spreads / lengths)
    return errors, (roots / spreads).T @ (roots / spreads), level / lengths


def _digits(value: float, resolution: float, is_exact: bool) -> int:
    needed = math.log10(abs(value) + 1e-300) - math.log10(resolution + 1e-300) + tuning.SPARE_DIGITS
    return int(np.clip(np.ceil(np.nan_to_num(needed)), FEWEST_DIGITS, 10 if is_exact else 15))


def _numeric(tree: Tree, values: Sequence[float]) -> Tree:
    return substitute(tree, {Unknown(f"c{at}"): Constant(value) for at, value in enumerate(values)})


def _keeping_steps(
    tree: Tree, values: list[float], digits: list[int], features: Floats
) -> list[int]:
    """Return digits that leave every row on its side of each step, which no derivative shows."""
    steps = [node for node in nodes(tree) if isinstance(node, Operation) and node.spelling == "<"]
    named = {node.name for step in steps for node in nodes(step) if isinstance(node, Unknown)}

    def sides(values: list[float]) -> Floats:
        return Program.from_trees([_numeric(step, values) for step in steps]).raw_outputs(features)

    for least in range(FEWEST_DIGITS, _ALL_DIGITS + 1) if named else ():
        digits = [max(own, least * (f"c{at}" in named)) for at, own in enumerate(digits)]
        shown = [float(f"{value:.{own}g}") for value, own in zip(values, digits, strict=True)]
        if np.array_equal(sides(shown), sides(values), equal_nan=True):
            break
    return digits


def _denominators(tree: Tree, features: Floats) -> tuple[str, ...]:
    """Return the factors of the formula's divisors that keep one sign, each made positive."""
    divisors: list[Tree] = []
    for node in nodes(tree):
        match node:
            case Operation("/" | "inv", (*_, divisor)):
                divisors.append(divisor)
            case Operation("pow", (base, Constant(power))) if power < 0:
                divisors.append(base)
            case Operation("tan", (angle,)):
                divisors.append(apply("cos", angle))
    factors: list[Tree] = []
    while divisors:
        match divisor := divisors.pop():
            case Operation("*", operands):
                divisors += operands
            case Operation("pow" | "square" | "sqrt" | "/" | "abs", (base, *_)):
                divisors.append(base)
            case Constant() | Operation("exp"):
                pass
            case _ if divisor not in factors:
                factors.append(divisor)
    if not factors:
        return ()
    values = Program.from_trees(factors).raw_outputs(features)
    signs = (values >= 0).all(axis=0).astype(int) - (values <= 0).all(axis=0)
    pairs = zip(factors, signs.tolist(), strict=True)
    return tuple(
        format_formula(one if sign > 0 else apply("*", -1, one)) for one, sign in pairs if sign
    )
