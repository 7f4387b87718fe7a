"""Transforms of the target under which a formula may be a short sum, and the way back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ...._support.arrays import Floats
from .fit import Fit
from .rows import Rows
from .terms import Term, TooLargeError, apply, argument, feature, number

_NEAR = 0.03  # a ratio or power this close to a simple one is taken for it; tuning follows


class View(NamedTuple):
    """A transform of the target."""

    transform: Callable[[Floats], Floats]
    stretch: Callable[[Floats], Floats]  # how far the target moves as the transform moves by 1
    plain_term: Callable[[int], Term]  # what a feature contributes in the simplest case
    undo: Callable[[list[Term], Floats], Term]  # from a bias and weights, up to a factor
    needs: frozenset[str]  # operators

    @np.errstate(all="ignore")
    def rows(self, rows: Rows) -> Rows:
        """Return the rows with the transformed target."""
        y, stretch = self.transform(rows.y), np.abs(self.stretch(rows.y[0]))
        # Noise in the target is magnified where it moves little, so those rows count for less.
        trust = np.minimum(stretch / np.median(stretch), 1) ** 2
        usable = (np.abs(y[0]) < 1e100) & (trust > 0)
        weights = np.where(usable, trust, 0) * rows.weights + 1e-200
        return replace(rows, y=np.where(usable, y, 0), weights=weights)

    def terms(self, fit: Fit) -> list[Term]:
        """Return terms whose weighted sum models the target as the fit models its transform."""
        if self is PLAIN or not fit.terms:
            return fit.terms
        weights = fit.plain_weights()[:, 0]
        sizes = np.hypot(fit.summary[:, 2], fit.summary[:, 3])
        if abs(weights[0]) < 1e-2 * np.abs(weights * sizes).max() * (self is not LOG):
            weights[0] *= abs(weights[0]) > 30 * np.sqrt(fit.mean_loss / len(fit.rows))
        try:
            return [self.undo(fit.terms, weights)]
        except TooLargeError:
            return []


def weighted_sum(terms: list[Term], weights: Floats) -> Term:
    """Return a bias plus weighted terms as one term."""

    def add(total: Term | None, pair: tuple[Term, float]) -> Term:
        term, weight = pair
        if total is not None and abs(weight + 1) < _NEAR / 10:
            return apply("-", total, term)
        scaled = term if abs(weight - 1) < _NEAR / 10 else apply("*", number(weight), term)
        return scaled if total is None else apply("+", total, scaled)

    total = reduce(add, zip(terms, weights[1:], strict=True), None)
    assert total is not None
    return apply("+", total, number(weights[0]))


def _function_of_sum(spelling: str, terms: list[Term], weights: Floats) -> Term:
    return apply(spelling, weighted_sum(terms, weights / weights[1]))


def _power(base: Term, exponent: int) -> Term:
    if exponent == 1:
        return base
    even = apply("square", _power(base, exponent // 2))
    return apply("*", even, base) if exponent % 2 else even


def _product(terms: list[Term], weights: Floats) -> Term:
    """Return exp of the sum, with each logarithm of a whole or half weight as a plain power."""
    powers: dict[bool, list[tuple[Term, int]]] = {False: [], True: []}  # by whether under a root
    others, other_weights = [], [0.0]
    for term, weight in zip(terms, weights[1:], strict=True):
        base, halves = argument(term, "log"), round(2 * weight)
        if base is not None and 0 < abs(halves) <= 12 and abs(2 * weight - halves) < 2 * _NEAR:
            powers[halves % 2 == 1].append((base, halves if halves % 2 else halves // 2))
        else:
            others.append(term)
            other_weights.append(weight)
    whole = powers[False]
    if powers[True]:
        whole.append((apply("sqrt", _quotient(powers[True])), 1))
    if others:
        whole.append((apply("exp", weighted_sum(others, np.array(other_weights))), 1))
    return _quotient(whole)


def _quotient(powers: list[tuple[Term, int]]) -> Term:
    product = number(1)
    for base, exponent in sorted(powers, key=lambda power: -power[1]):
        product = apply("*" if exponent > 0 else "/", product, _power(base, abs(exponent)))
    return product


_SUMS = frozenset("+-*")
PLAIN = View(np.positive, np.ones_like, feature, lambda terms, _: terms[0], frozenset())
LOG = View(
    lambda y: np.log(np.abs(y)),
    np.positive,
    lambda index: apply("log", feature(index)),
    _product,
    _SUMS | {"/", "log", "exp", "sqrt", "square"},
)
INVERSE = View(np.reciprocal, np.square, feature, partial(_function_of_sum, "inv"), _SUMS | {"inv"})
SQUARE = View(
    np.square, np.reciprocal, feature, partial(_function_of_sum, "sqrt"), _SUMS | {"sqrt"}
)
EXP = View(np.exp, lambda y: np.exp(-y), feature, partial(_function_of_sum, "log"), _SUMS | {"log"})
