"""Writes the entries of a scorecard as lines of words."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._support.arrays import Floats
from .axes import OTHER, Axis, Levels, Ramp, Step, condition_text, ramp_text
from .curves import ROUNDING, Curve, Point, Summands, total
from .link import extra_digits, figure
from .scorecard import Entry, Product, Scorecard, is_curve, is_point

#: A curve with more straight stretches than this is given by its values, and not by its slopes.
_MOST_SLOPES = 4
#: A slope is given for so short a stride that the log of its factor is at most this.
_LARGEST_RATE = 3.0
_SIDES = "below", "above"


class Line(NamedTuple):
    """What a line is about, if its clauses do not say, and those clauses.

    If there is room for only some, they are taken in the order of `priority`, or else as they come.
    """

    subject: str
    clauses: list[str]
    priority: Sequence[int] = ()

    def cut(self, count: int) -> "Line":
        """Return the line with at most so many clauses, and one that counts the rest."""
        if count >= len(self.clauses):
            return self
        order = dict.fromkeys([*self.priority, *range(len(self.clauses))])
        kept = [self.clauses[at] for at in sorted(list(order)[:count])]
        return Line(self.subject, [*kept, f"… {len(self.clauses) - count:,} more"])


class Wording:
    """Words for what entries add to one of a model's sums, to so many digits."""

    def __init__(self, scorecard: Scorecard, output: int, digits: int) -> None:
        self.scorecard, self.output, self.digits = scorecard, output, digits
        self.link = scorecard.terms.link
        self.effect = partial(self.link.effect, digits=digits)

    def lines(self, entry: Entry) -> list[Line]:
        """Return the lines of an entry, the weightiest first. A row gets the effect of each."""
        families: dict[tuple[Product, Axis | None, bool], Summands] = defaultdict(list)
        uses = Counter(part.axis for part in {part for parts in entry.products for part in parts})
        for parts, weights in entry.products.items():
            if weight := float(weights[self.output]):
                axis, own = _varying(parts, uses)
                given = tuple(part for part in parts if part not in own)
                families[given, axis, any(map(is_point, own))].append((own, weight))
        for axis, offsets in entry.offsets.items():
            if offset := float(offsets[self.output]):
                families[(), axis, False].append(((), -offset))
        ranked = sorted(families.items(), key=lambda item: -_size(item[0][0], item[1]))
        lines = [self._evolved(at) for at in entry.evolved]
        lines += [self._line(*key, summands) for key, summands in ranked]
        return [line for line in lines if line.clauses]

    def _line(self, given: Product, axis: Axis | None, points: bool, summands: Summands) -> Line:
        (own, weight), *others = summands
        if own and not others and all(part.is_condition for part in own):
            given, axis = (*own, *given), None
        conditions = " and ".join(condition_text(part) for part in given if part.is_condition)
        scale, multiplier = self._multiplier(given)
        if axis is None and not multiplier:
            return Line(conditions, [self.effect(weight)])
        if axis is None:
            subject = f"if {conditions}" * bool(conditions)
            return Line(subject, [self._expression(weight * scale, multiplier)])
        subject = axis.name + f", per unit of {multiplier}" * bool(multiplier)
        subject += f", if {conditions}" * bool(conditions)
        if axis.labels:
            values = scale * total(summands, np.arange(len(axis.labels)))
            return levels_line(subject, axis, values, self.effect)
        if not points:
            return self._curve(subject, axis, Curve.of(axis, summands))
        effects = sorted((own[0].at, weight) for own, weight in summands)  # type: ignore[union-attr]
        return Line(subject, [f"{self.effect(w)} at exactly {axis.text(x)}" for x, w in effects])

    def _multiplier(self, parts: Product) -> tuple[float, str]:
        """Return a number and an expression whose product is that of the parts but conditions."""
        scale, texts = 1.0, []
        for part in parts:
            if isinstance(part, Ramp):
                own, text = ramp_text(part, is_brief=True)
                scale *= own
                texts.append(text)
            elif isinstance(part, Levels) and not part.is_condition:
                line = levels_line("", part.axis, part.values, partial(figure, digits=self.digits))
                texts.append(f"{{{part.axis.name} gives {', '.join(line.clauses)}}}")
        return scale, " × ".join(texts)

    def _expression(self, weight: float, text: str) -> str:
        text = f"{figure(weight, self.digits, '+')} × {text}"
        return f"×exp({text.removeprefix('+')})" if self.link.multiplies else text

    def _evolved(self, position: int) -> Line:
        terms = self.scorecard.terms
        term, mean = terms.items[position], float(self.scorecard.means[position])
        spread = float(np.ptp(terms.values(terms.typical_features, [term]).astype(float)))
        less = figure(-mean, self.digits + extra_digits(mean, spread), "+").replace(",", "")
        value = terms.formula(term, self.digits)
        value = f"({value} {less[0]} {less[1:]})" if mean else f"({value})"
        weight = float(term.weights[self.output])
        return Line("", [self._expression(weight, value)] if weight else [])

    def _curve(self, subject: str, axis: Axis, curve: Curve) -> Line:
        points, slopes = curve.points, curve.slopes
        if not (slopes.any() or any(curve.trends)):
            return Line(subject, self._steps(axis, points))
        is_simple = all(p.is_knot and p.before == p.at == p.after for p in points)
        is_simple &= len(slopes) <= _MOST_SLOPES
        rate = partial(self._rate, axis)
        if is_simple and len({rate(slope) for slope in (*slopes, *curve.trends)}) == 1:
            at = points[0].at + curve.trends[0] * (axis.centre - points[0].place)
            at *= abs(at) > ROUNDING * max(abs(point.at) for point in points)
            return Line(
                subject, [f"{self.effect(at)} at {axis.text(axis.centre)}", rate(curve.trends[0])]
            )
        # Where it does not jump, a place needs only as many digits as the effects have.
        gaps = np.diff([axis.low - 1e38, *(point.place for point in points), axis.high + 1e38])
        slacks = np.minimum(gaps[:-1], gaps[1:]).clip(0, axis.high - axis.low) / 10 ** (
            self.digits + 1
        )
        places = [
            axis.text(point.place, slack * (point.before == point.at == point.after))
            for point, slack in zip(points, slacks.tolist(), strict=True)
        ]
        clauses = list(map(self._point, points, places))
        if is_simple:
            clauses[1:] = (
                f"{rate(s)} up to {end}" for s, end in zip(slopes, places[1:], strict=True)
            )
        trends = defaultdict[str, list[str]](list)
        for side, trend, near in zip(_SIDES, curve.trends, (slopes[:1], slopes[-1:]), strict=True):
            is_alike = is_simple and [rate(trend)] == list(map(rate, near))
            trends["" if is_alike else f" at {rate(trend)}"] += [side] * bool(trend)
        clauses += [f"goes on {' and '.join(sides)}{how}" for how, sides in trends.items() if sides]
        return Line(subject, clauses, [] if is_simple else curve.by_weight(axis))

    def _rate(self, axis: Axis, slope: float) -> str:
        if not slope:
            return "level"
        farthest = _LARGEST_RATE / abs(slope) if self.link.multiplies else math.inf
        stride, unit = axis.stride(min(axis.high - axis.low, farthest), self.link.multiplies)
        return f"{self.effect(slope * stride)} per {unit}"

    def _point(self, point: Point, place: str) -> str:
        text = "through " * (not point.is_knot) + f"{self.effect(point.at)} at {place}"
        text = f"{self.effect(point.before)} → {text}" if point.before != point.at else text
        return f"{text} → {self.effect(point.after)}" if point.after != point.at else text

    def _steps(self, axis: Axis, points: list[Point]) -> list[str]:
        clauses = []
        for place, before, at, after, _ in points:
            clauses += [
                f"{self.effect(at)} {'from' if at == after else 'at'} {axis.text(place)}"
            ] * (at != before)
            clauses += [f"{self.effect(after)} over {axis.text(place)}"] * (after != at)
        place, before, at, *_ = points[0]
        if not clauses:
            return [self.effect(at)] * bool(at)
        return [
            f"{self.effect(before)} {'up to' if before == at else 'under'} {axis.text(place)}",
            *clauses,
        ]


def levels_line(subject: str, axis: Axis, values: Floats, write: Callable[[float], str]) -> Line:
    """Return a clause for each label: in order for days and months, and else from high to low."""
    values = np.where(np.abs(values) > ROUNDING * np.abs(values).max(), values, 0)
    order, rest = np.flatnonzero((values != 0) | ((values == 0).sum() == 1)), 0
    if not axis.feature:
        order, rest = np.argsort(-values, kind="stable"), values[-2]
        order = order[values[order] != rest]
    clauses = [f"{write(values[at])} for {axis.labels[at]}" for at in order.tolist()]
    # A label counts by its distance from the usual effect, and a common one counts more.
    rows = np.bincount(axis.typical, minlength=len(values)) + 0.2
    weights = (np.abs(values - values @ rows / rows.sum()) * np.sqrt(rows))[order]
    priority = np.argsort(-weights, kind="stable").tolist()
    return Line(subject, clauses + [f"{write(rest)} for {OTHER}"] * bool(rest), priority)


def _varying(parts: Product, uses: Counter[Axis]) -> tuple[Axis | None, Product]:
    """Return the axis that a product's line runs along, and its parts there, if it has one."""
    free = list(dict.fromkeys(part.axis for part in parts if not part.is_condition))
    tables = [axis for axis in free if axis.labels]
    axis = max(tables or free or (part.axis for part in parts), key=uses.__getitem__)
    own = tuple(part for part in parts if part.axis is axis)
    is_exact = len(own) == 1 and isinstance(own[0], Step) and own[0].relation == "is"
    return (axis, own) if tables or is_exact or (len(free) <= 1 and is_curve(own)) else (None, ())


def _size(given: Product, summands: Summands) -> float:
    """Return about how much a line adds, if its axes were independent."""

    def size(parts: Product) -> float:
        return math.prod(float(np.abs(part(part.axis.typical)).mean()) + 1e-9 for part in parts)

    return size(given) * sum(abs(weight) * size(own) for own, weight in summands)
