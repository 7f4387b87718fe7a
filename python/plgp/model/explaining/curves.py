"""The sum of products on one axis, as a curve: where it bends or jumps, and its values there."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._support.arrays import Floats
from .axes import Axis, Ramp, Step
from .scorecard import Product

#: Changes under this share of a curve's size are the rounding of float32.
ROUNDING = 1e-6

Summands = list[tuple[Product, float]]


class Point(NamedTuple):
    """A curve's values just before, at and just after a place."""

    place: float
    before: float
    at: float
    after: float
    is_knot: bool = True  # or else the curve only passes through it


class Curve(NamedTuple):
    """Points that fix a curve, and its slopes past the first and the last of them."""

    points: list[Point]
    trends: tuple[float, float]

    @classmethod
    def of(cls, axis: Axis, summands: Summands) -> "Curve":
        """Return the curve of that sum."""
        ends = [axis.low, axis.high]
        for part in (part for parts, _ in summands for part in parts):
            ends += [part.at] if isinstance(part, Step) else [part.low, part.high]  # type: ignore[union-attr]
        reach = (-math.inf, math.inf) if axis.goes_on else (axis.low, axis.high)
        knots = np.unique(np.clip(list(filter(math.isfinite, ends)), *reach))
        inner = _inner_places(knots, summands)
        places = np.unique([*knots, *inner])
        margin = np.ptp(places) or 1.0
        sides = (np.nextafter(places, -np.inf), places, np.nextafter(places, np.inf))
        before, at, after = (total(summands, side.clip(*reach)) for side in sides)
        far = total(summands, (places[[0, -1]] + [-margin, margin]).clip(*reach))
        noise = ROUNDING * np.abs([before, at, after]).max()
        at[np.abs(at) <= noise] = 0
        for side in before, after:
            side[:] = np.where(np.abs(side - at) > noise, side * (np.abs(side) > noise), at)
        rises = np.r_[before[0] - far[0], before[1:] - after[:-1], far[1] - after[-1]]
        slopes = rises * (np.abs(rises) > noise) / np.r_[margin, np.diff(places), margin]
        is_inner = np.isin(places, inner)
        kept = ~np.isclose(slopes[:-1], slopes[1:], rtol=10 * ROUNDING, atol=0)
        kept |= (before != at) | (after != at) | (np.convolve(is_inner, [1, 1, 1])[1:-1] > 0)
        kept[[0, -1]] |= slopes[[0, -1]] != 0  # a trend is shown from the ends of the data
        kept[0] |= not kept.any()
        fields = (field[kept].tolist() for field in (places, before, at, after, ~is_inner))
        return cls(list(map(Point, *fields)), (float(slopes[0]), float(slopes[-1])))

    @property
    def slopes(self) -> Floats:
        """From each point to the next."""
        places, before, _, after, _ = np.transpose(self.points)
        rises = before[1:] - after[:-1]
        return rises * (np.abs(rises) > ROUNDING * np.abs([before, after]).max()) / np.diff(places)

    def by_weight(self, axis: Axis) -> list[int]:
        """Return the positions of the points, such that the first few best sketch the curve.

        Distances along the axis count by the rows that lie there, and a little by their length.
        """
        places, before, _, after, _ = np.transpose(self.points)
        ranks = np.sort(axis.typical).searchsorted(places) / len(axis.typical)
        x = ranks + (places - places[0]) / (np.ptp(places) or 1)
        order = list(dict.fromkeys([0, len(x) - 1]))
        while len(order) < len(x):
            known = np.sort(order)
            sketch = np.interp(x, x[known].repeat(2), np.c_[before, after][known].ravel())
            right = known.searchsorted(np.arange(len(x))).clip(1)
            misses = np.maximum(np.abs(before - sketch), np.abs(after - sketch))
            misses *= x[known[right]] - x[known[right - 1]]
            misses[known] = -1
            order.append(int(misses.argmax()))
        return order


def total(summands: Summands, x: Any) -> Floats:
    """Return the sum at those values of its axis."""
    result = np.zeros(len(x))
    for parts, weight in summands:
        result += weight * math.prod(part(x) for part in parts)
    return result


def _inner_places(knots: Floats, summands: Summands) -> list[float]:
    """Return round places between knots: one for a parabola, and two for a cubic."""
    middles, degrees = knots[:-1] / 2 + knots[1:] / 2, np.ones(len(knots) - 1, int)
    for parts, _ in summands:
        ramps = [part for part in parts if isinstance(part, Ramp)]
        if len(ramps) > 1:
            sloping = sum((ramp.low < middles) & (middles < ramp.high) for ramp in ramps)
            degrees = np.maximum(degrees, sloping * (total([(parts, 1)], middles) != 0))
    places = []
    for low, high, degree in zip(knots[:-1].tolist(), knots[1:].tolist(), degrees, strict=True):
        decimals = -math.floor(math.log10((high - low) / 6))
        near = (round(low + (high - low) * k / degree, decimals) for k in range(1, degree))
        places += [float(np.float32(place)) for place in near]
    return places
