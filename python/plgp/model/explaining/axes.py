"""Plain terms in the user's words: products of parts, each a function of one axis.

An axis is a column, a part of a date, or whether a column is missing.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.arrays import Floats
from ...preparation.columns import Column
from ...preparation.features import (
    Calendar,
    Encoder,
    Feature,
    Indicator,
    Lookup,
    Number,
    table_rows,
)
from ...program.pieces import Piece, Shape
from ..model import Model, quoted

DAY = 86400
_PERIODS = {"year": 365.25 * DAY, "day": DAY, "hour": 3600, "second": 1}
_CYCLES = {"hour": (0, 24, "hour"), "day_of_year": (1, 366, "day")}
NAMES = {
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
}
#: Which parts of a date are shown together. Its trend, like any other column, has the aspect "".
ASPECTS = {"weekday": "weekday", "month": "season", "day_of_year": "season", "hour": "hour"}
#: A centre is rounded by up to this share of its axis's spread.
_CENTRE_SLACK = 0.005
#: Float32 holds every whole number up to this.
_WHOLE_SINGLES = 2**24
OTHER, MISSING = "any other", "missing"
_STEPS = {Shape.ABOVE: ">", Shape.BELOW: "<", Shape.EQUAL: "is", Shape.UNEQUAL: "is not"}
_OPPOSITES = {">": "≤", "<": "≥", "is": "is not", "≤": ">", "≥": "<", "is not": "is"}

#: The position of a column, and an aspect of it.
Topic = tuple[int, str]


def topic_of(feature: Feature) -> Topic:
    """Return what a feature is about."""
    return feature.column, ASPECTS[feature.part] if isinstance(feature, Calendar) else ""


@dataclass(frozen=True, eq=False)
class Axis:
    """What parts are functions of.

    An axis with `labels` reads the position of a row's label. Any other reads its `feature`, as the
    program does. `low` and `high` are the ends of the training data, and it `goes_on` past them if
    the feature is not clipped there.
    """

    name: str
    position: int
    column: Column
    feature: Number | Calendar | None = None
    labels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    goes_on: bool = False

    def read(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the axis at those values of its column."""
        if self.feature is None:
            is_coded = self.column.kind == "category"
            return table_rows(values, len(self.labels) - 2) if is_coded else np.isnan(values) * 1
        read = Encoder([replace(self.feature, column=0)])(values[:, None])[:, 0].astype(float)
        if self.labels:
            return (read - self.low).clip(0, len(self.labels) - 1).astype(np.intp)
        return read

    @cached_property
    def typical(self) -> NDArray[Any]:
        """The axis at the quantiles of its column."""
        return self.read(np.array(self.column.quantiles, float))

    @cached_property
    def centre(self) -> Any:
        """The commonest label's position, or a round value near the median."""
        if self.labels:
            return np.bincount(self.typical).argmax()
        values = np.sort(self.typical)
        slack = _CENTRE_SLACK * (values[-len(values) // 4] - values[len(values) // 4])
        near = (self._round(values[len(values) // 2], slack) - self._shift) / self.unit
        return float(np.float32(min(max(near, values[0]), values[-1])))

    @property
    def topic(self) -> Topic:
        """What it is about."""
        return topic_of(self.feature) if self.feature else (self.position, "")

    @property
    def is_time(self) -> bool:
        """Whether its values are written as dates."""
        return self.column.kind == "time" and isinstance(self.feature, Number)

    @property
    def unit(self) -> float:
        """How many of the column's units make one of the axis."""
        return self.feature.unit if isinstance(self.feature, Number) else 1.0

    @property
    def _shift(self) -> float:
        return self.feature.shift if isinstance(self.feature, Number) else 0.0

    def text(self, value: float, slack: float = 0) -> str:
        """Return the shortest number or date that the program reads as that value, or near it."""
        return (date_text if self.is_time else number_text)(self._round(value, slack))

    @np.errstate(all="ignore")
    def _round(self, value: float, slack: float) -> float:
        """Return a round value in the column's units. A whole number is never moved."""
        own = min(max(float(value) * self.unit + self._shift, -1e308), 1e308)
        if own.is_integer() and abs(own) < _WHOLE_SINGLES and not self.is_time:
            return own
        candidates = [float(f"{own:.{digits}g}") for digits in range(1, 17)]
        if self.is_time:
            candidates = [float(round(own / step) * step) for step in (DAY, 3600, 60, 1)]
        elif own.is_integer():
            slack = 0
        read = (np.array(candidates) - self._shift) / self.unit
        suits = (read.astype(np.float32) == np.float32(value)) | (np.abs(read - value) < slack)
        return candidates[suits.argmax()] if suits.any() else own

    def stride(self, width: float, multiplies: bool) -> tuple[float, str]:
        """Return a distance along the axis to give slopes for, and its name."""
        if isinstance(self.feature, Calendar):
            return 1, _CYCLES[self.feature.part][2]
        width = min(width, float(np.std(self.typical)) * 3 or width) * self.unit
        if self.column.kind != "number":
            name = next((name for name, size in _PERIODS.items() if size <= width), "second")
            return _PERIODS[name] / self.unit, name
        size = 10.0 ** math.floor(math.log10(min(max(width, 1e-300), 1e300)) + 1e-6)
        if 1 <= size < (100 if multiplies else 1e6):
            return 1 / self.unit, "unit"
        return size / self.unit, number_text(size)


def number_text(value: float) -> str:
    """Return a column's value in full."""
    return repr(float(value) + 0.0).removesuffix(".0")


def date_text(seconds: float) -> str:
    """Return a time in UTC, without the zeros that it ends with."""
    text = str(np.datetime64(round(min(max(seconds, -9e12), 9e12) * 1e6), "us"))
    return text.removesuffix(".000000").removesuffix(":00").removesuffix("T00:00")


@dataclass(frozen=True)
class Ramp:
    """``clip(x, low, high) - origin``."""

    axis: Axis
    low: float
    high: float
    origin: float
    is_condition = False

    def __call__(self, x: NDArray[Any]) -> Floats:
        """Return the part at those values of its axis."""
        return x.clip(self.low, self.high) - self.origin

    def less(self, amount: float) -> tuple[float, "Part"]:
        """Return a sign and a part whose product is this part less one of its values."""
        return 1, replace(self, origin=float(np.float32(self.origin + amount)))


@dataclass(frozen=True)
class Step:
    """1 where a comparison holds. "is" holds within a half."""

    axis: Axis
    relation: str
    at: float
    is_condition = True

    def __call__(self, x: NDArray[Any]) -> Floats:
        """Return the part at those values of its axis."""
        if self.relation in (">", "<", "is"):
            gap = x - self.at
            return 1.0 * {">": gap > 0, "<": gap < 0, "is": abs(gap) < 0.5}[self.relation]
        return 1 - self.less(1)[1](x)

    def less(self, amount: float) -> tuple[float, "Part"]:
        """As for `Ramp`."""
        return -1, replace(self, relation=_OPPOSITES[self.relation])


@dataclass(frozen=True)
class Levels:
    """A number for each label of an axis. They are held as bytes, so that equal parts merge."""

    axis: Axis
    data: bytes

    @classmethod
    def of(cls, axis: Axis, values: NDArray[Any]) -> "Levels":
        """Return the part with those numbers."""
        return cls(axis, (values.astype(float) + 0.0).tobytes())

    @property
    def values(self) -> Floats:
        """The numbers."""
        return np.frombuffer(self.data)

    @cached_property
    def is_condition(self) -> bool:
        """Whether each number is 0 or 1."""
        return bool(((self.values == 0) | (self.values == 1)).all())

    def __call__(self, x: NDArray[Any]) -> Floats:
        """Return the part at those values of its axis."""
        return self.values[x]

    def less(self, amount: float) -> tuple[float, "Part"]:
        """As for `Ramp`."""
        sign = -1 if self.is_condition else 1
        return sign, self.of(self.axis, sign * (self.values - amount))


Part = Ramp | Step | Levels


class Axes:
    """Turns the pieces of a model's terms into parts. Pieces count the features that it reads."""

    def __init__(self, model: Model) -> None:
        self.model, self.indices = model, list(model.features)
        self._axes: dict[Any, Axis] = {}
        self._parts: dict[Piece, tuple[float, Part]] = {}

    def product(self, pieces: Iterable[Piece]) -> tuple[float, list[Part]]:
        """Return a sign and parts whose product is that of the pieces."""
        sign, parts = 1.0, dict[Any, Part]()
        for position, piece in enumerate(pieces):
            own, part = self.part(piece)
            sign *= own
            if isinstance(part, Levels) and isinstance(other := parts.get(part.axis), Levels):
                part = Levels.of(part.axis, part.values * other.values)
            parts[part.axis if isinstance(part, Levels) else position] = part
        return sign, list(parts.values())

    def part(self, piece: Piece) -> tuple[float, Part]:
        """Return a sign and a part whose product is the piece."""
        if piece not in self._parts:
            axis = self.axis(piece.feature)
            sign, part = self._parts[piece] = on_axis(piece, axis)
            if axis.labels:
                values = sign * part(self._levels(piece.feature, axis))
                self._parts[piece] = 1, Levels.of(axis, values)
        return self._parts[piece]

    def _levels(self, number: int, axis: Axis) -> NDArray[Any]:
        """Return a feature's value at each label."""
        feature, positions = self.model.features[self.indices[number]], np.arange(len(axis.labels))
        if isinstance(feature, Indicator):
            return 1.0 * (positions == (positions[-1] if feature.code is None else feature.code))
        return np.array(feature.table) if isinstance(feature, Lookup) else positions + axis.low

    def axis(self, number: int) -> Axis:
        """Return the axis of a feature."""
        index = self.indices[number]
        feature = self.model.features[index]
        key = index if isinstance(feature, Number | Calendar) else (feature.column,)
        if key not in self._axes:
            self._axes[key] = self._new_axis(index)
        return self._axes[key]

    def _new_axis(self, index: int) -> Axis:
        feature, trained = self.model.features[index], self.model.inputs.features[index]
        column = self.model.inputs.columns[feature.column]
        name = quoted(column.name)
        if isinstance(feature, Calendar):
            named = f"{feature.part}({name})", feature.column, column, feature
            if feature.part in NAMES:
                return Axis(*named, NAMES[feature.part], low=feature.part == "month")
            return Axis(*named, (), *_CYCLES[feature.part][:2])
        if isinstance(feature, Number) and isinstance(trained, Number):
            ends = (np.array([trained.low, trained.high]) - feature.shift) / feature.unit
            low, high = ends.clip(-3.4e38, 3.4e38).astype(np.float32).tolist()
            name = f"seconds({name})" if column.kind == "duration" else name
            return Axis(name, feature.column, column, feature, (), low, high, feature != trained)
        known = (*map(repr, column.categories), OTHER) if column.kind == "category" else ("known",)
        return Axis(name, feature.column, column, labels=(*known, MISSING))


def on_axis(piece: Piece, axis: Axis) -> tuple[float, Ramp | Step]:
    """Return a sign and a function of the piece's feature, whose product is the piece."""
    low, high = (float(np.float32(end)) for end in (piece.low, piece.high))
    if piece.shape in _STEPS:
        return 1, Step(axis, _STEPS[piece.shape], low)
    if piece.shape == Shape.VALUE:
        return 1, Ramp(axis, -math.inf, math.inf, 0)
    ends = -math.inf if piece.open_below else low, math.inf if piece.open_above else high
    rises = piece.shape == Shape.RISING
    return (1, Ramp(axis, *ends, low)) if rises else (-1, Ramp(axis, *ends, high))


def ramp_text(ramp: Ramp, is_brief: bool = False) -> tuple[float, str]:
    """Return a multiplier and an expression in the column's units, whose product is the ramp.

    A brief one leaves out the ends that are those of the training data.
    """
    axis = ramp.axis

    def written(value: float) -> str:
        return repr(axis.text(value)) if axis.is_time else axis.text(value)

    has_low = ramp.low > (axis.low if is_brief else -math.inf)
    has_high = ramp.high < (axis.high if is_brief else math.inf)
    ends = [written(end) for end, has in ((ramp.low, has_low), (ramp.high, has_high)) if has]
    function = "clip" if has_low and has_high else "max" if has_low else "min"
    held = f"{function}({', '.join([axis.name, *ends])})" if ends else axis.name
    origin = written(ramp.origin)
    if axis.is_time:
        return DAY / axis.unit, f"days({held} - {origin})"
    less = f"+ {origin[1:]}" if origin.startswith("-") else f"- {origin}"
    return 1 / axis.unit, held if origin == "0" else f"({held} {less})"


def condition_text(part: Part) -> str:
    """Return where a part that is 0 or 1 is 1."""
    axis = part.axis
    if isinstance(part, Step):
        value = axis.text(part.at)
        return f"{axis.name} {part.relation} {repr(value) if axis.is_time else value}"
    assert isinstance(part, Levels)
    holds = part.values > 0
    # Labels are listed from the side that does not stand for all the others.
    is_negated = holds[-2] if axis.feature is None else holds.mean() > 0.5
    labels = [axis.labels[at] for at in np.flatnonzero(holds != is_negated)] or ["nothing"]
    return f"{axis.name} is " + (
        "not " + " nor ".join(labels) if is_negated else " or ".join(labels)
    )
