"""A model's terms, merged into one entry for each set of columns.

The product of two ramps holds most of the effect of each column alone, and so does a product with
a condition that holds for most rows. So such a part is split into its typical value and the rest,
and the product is multiplied out. That changes no sum, and leaves in the entry of several columns
only what they do together.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats
from .axes import Axis, Part, Step, Topic
from .terms import Terms

#: A condition is split if it holds for more than this share of the rows.
_NEARLY_ALWAYS = 0.6
#: A ramp is split unless its median is under this share of its mean size.
_NEARLY_ZERO = 0.25

Product = tuple[Part, ...]


@dataclass(eq=False)
class Entry:
    """All that a model does with one set of columns. Each aspect of a date counts as one.

    Attributes
    ----------
    products : dict
        The weights of each product of parts.
    evolved : list of int
        The positions of the terms that are not plain. Each counts from its mean.
    offsets : dict
        What is taken off the products of a single axis, so that they are 0 at its centre.
    """

    topics: tuple[Topic, ...]
    products: dict[Product, Floats] = field(default_factory=dict)
    evolved: list[int] = field(default_factory=list)
    offsets: dict[Axis, Floats] = field(default_factory=dict)

    @property
    def columns(self) -> list[int]:
        """The positions of its columns."""
        return sorted({column for column, _ in self.topics})


class Scorecard:
    """A start and entries, which add up to a model's sums."""

    def __init__(self, terms: Terms, means: Floats) -> None:
        self.terms, self.means, self.start = terms, means, terms.bias.copy()
        self._entries: dict[tuple[Topic, ...], Entry] = {}
        self._split = cache(_split)
        for position, term in enumerate(terms.items):
            if term.pieces:
                sign, parts = terms.axes.product(term.pieces)
                self._multiply_out(parts, sign * term.weights)
            else:
                self._entry(term.topics).evolved.append(position)
                self.start += means[position] * term.weights
        self.entries = list(self._entries.values())
        for entry in self.entries:
            for product, weights in entry.products.items():
                if is_curve(product):
                    axis = product[0].axis
                    centre = np.array([axis.centre])
                    offset = weights * math.prod(float(part(centre)[0]) for part in product)
                    entry.offsets[axis] = entry.offsets.get(axis, 0) + offset
                    self.start += offset

    def _entry(self, topics: tuple[Topic, ...]) -> Entry:
        return self._entries.setdefault(topics, Entry(topics))

    def _multiply_out(self, parts: list[Part], weights: Floats) -> None:
        is_whole = is_curve(tuple(parts))
        choices = [[(1.0, part)] if is_whole else self._split(part) for part in parts]
        for chosen in itertools.product(*choices):
            kept = tuple(sorted((part for _, part in chosen if part), key=_order))
            own = weights * math.prod(amount for amount, _ in chosen)
            if _is_impossible(kept):
                continue
            if kept:
                products = self._entry(tuple(sorted({p.axis.topic for p in kept}))).products
                products[kept] = products.get(kept, 0) + own
            else:
                self.start += own

    def effects(self, matrix: NDArray[Any], outputs: Any) -> Floats:
        """Return what each entry adds to each row, in one sum or in a sum for each row."""
        return np.reshape(
            [
                (values * weights[:, np.atleast_1d(outputs)]).sum(axis=0)
                for values, weights in self.values(matrix)
            ],
            (len(self.entries), len(matrix)),
        )

    def values(self, matrix: NDArray[Any]) -> Iterator[tuple[Floats, Floats]]:
        """Yield for each entry the values of its summands in those rows, and their weights."""
        read = cache(lambda axis: axis.read(matrix[:, axis.position].astype(float)))
        value = cache(lambda part: part(read(part.axis)))
        features = cache(lambda: self.terms.features(matrix))
        for entry in self.entries:
            values = [math.prod(map(value, parts)) for parts in entry.products]
            weights = list(entry.products.values())
            if entry.offsets:
                values.append(np.ones(len(matrix)))
                weights.append(-sum(entry.offsets.values(), 0 * self.start))
            if evolved := [self.terms.items[at] for at in entry.evolved]:
                values += list(
                    self.terms.values(features(), evolved) - self.means[entry.evolved, None]
                )
                weights += [term.weights for term in evolved]
            yield np.array(values), np.array(weights)


def is_curve(parts: Product) -> bool:
    """Return whether a product is of one axis, and singles out no value of it."""
    return all(part.axis is parts[0].axis and not is_point(part) for part in parts)


def is_point(part: Part) -> bool:
    """Return whether a part singles out one value of a number."""
    return isinstance(part, Step) and part.relation in ("is", "is not")


def _is_impossible(parts: Product) -> bool:
    """Return whether two steps exclude each other, as those that are split often do."""
    for first, second in itertools.combinations(parts, 2):
        if isinstance(first, Step) and isinstance(second, Step) and first.axis is second.axis:
            edges = np.sort(np.add.outer([first.at, second.at], [-0.5, 0, 0.5]), axis=None)
            places = np.r_[-np.inf, edges, (edges[:-1] + edges[1:]) / 2, np.inf]
            if not (first(places) * second(places)).any():
                return True
    return False


def _split(part: Part) -> list[tuple[float, Part | None]]:
    """Return multiples of parts that add up to that one. None stands for 1."""
    values = part(part.axis.typical)
    middle = float(part(np.array([part.axis.centre]))[0])
    if part.is_condition:
        middle, is_split = 1.0, values.mean() > _NEARLY_ALWAYS
    else:  # a category's table has its centre at 0 already
        is_split = part.axis.feature and abs(middle) > _NEARLY_ZERO * np.abs(values).mean()
    return [(middle, None), part.less(middle)] if is_split else [(1.0, part)]


def _order(part: Part) -> tuple[Any, ...]:
    _, *fields = vars(part).values()
    return part.axis.position, part.axis.name, type(part).__name__, *fields[:1]
