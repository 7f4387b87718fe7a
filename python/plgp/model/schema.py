"""The keys of a model file: a record for each class that it stores.

A record has the fields of the class that it `holds`, so saving fails if one lacks its line here.
A field with a default may be absent from a file. To keep a key when its field is renamed, write
``new: int = msgspec.field(name="old")``. After a release, any change here needs a new version.
"""
# ruff: noqa: D101, D102

import dataclasses
import sys
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..preparation import columns, features, inputs, kinds, targets
from ..program import Program, law
from . import front
from .explaining.evidence import Evidence

_LARGEST = sys.float_info.max
Finite = Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]


class Record(msgspec.Struct, forbid_unknown_fields=True):
    """An object of the file. Its tag is the value of its key "type"."""

    holds: ClassVar[type]

    def restored(self) -> Any:
        """Return the object that it holds, which checks its own values."""
        return self.holds(**self._fields())

    def _fields(self) -> dict[str, Any]:
        return {name: _restored(getattr(self, name)) for name in self.__struct_fields__}


class Column(Record, tag="column"):
    holds = columns.Column
    name: str
    kind: kinds.Kind = "number"
    categories: tuple[str, ...] = ()
    quantiles: tuple[Finite | None, ...] = (0.0,)


class Number(Record, tag="number"):
    holds = features.Number
    column: int
    fill: Finite = 0.0
    low: Finite = -features.UNBOUNDED
    high: Finite = features.UNBOUNDED
    shift: Finite = 0.0
    unit: Finite = 1.0
    reach: Finite = 0.0


class Indicator(Record, tag="indicator"):
    holds = features.Indicator
    column: int
    code: int | None


class Lookup(Record, tag="lookup"):
    holds = features.Lookup
    column: int
    part: int
    table: tuple[Finite, ...]


class Calendar(Record, tag="calendar"):
    holds = features.Calendar
    column: int
    part: features.CalendarPart
    utc_offset: Finite = 0.0
    fill: Finite = 0.0


class Inputs(Record, tag="inputs"):
    holds = inputs.Inputs
    columns: tuple[Column, ...]
    features: tuple[Number | Indicator | Lookup | Calendar, ...]
    whole_percentages: bool = False


class Quantity(Record, tag="quantity"):
    holds = targets.Quantity
    name: str
    low: Finite = -_LARGEST
    high: Finite = _LARGEST
    shift: Finite = 0.0
    unit: Finite = 1.0


class Quantities(Record, tag="quantities"):
    holds = targets.Quantities
    items: tuple[Quantity, ...]
    is_vector: bool


class Classes(Record, tag="classes"):
    holds = targets.Classes
    name: str
    labels: NDArray[Any]
    temperature: Finite = 1.0
    smoothing: Finite = 0.0

    def restored(self) -> Any:
        labels = self.labels.tolist()
        if self.labels.ndim != 1 or len(set(labels)) < max(len(labels), 2):
            raise ValueError("it needs a list of at least two labels, all different")
        if not all(np.isfinite(label) for label in labels if isinstance(label, float)):
            raise ValueError("a label is not finite")
        return super().restored()


class Estimate(Record, tag="estimate"):
    holds = law.Estimate
    name: str
    value: Finite
    error: Finite | None
    digits: int
    unit: str = ""


class Law(Record, tag="law"):
    holds = law.Law
    formula: str
    constants: tuple[Estimate, ...]
    correlations: tuple[tuple[Finite, ...], ...]
    noise: law.Noise
    scatter: Finite
    error_bar: Finite
    rows: int
    nats: Finite
    denominators: tuple[str, ...]
    inside: tuple[Finite, ...]


class Candidate(Record, tag="candidate"):
    holds = front.Candidate
    program: tuple[str, ...]  # its lines
    training_score: Finite | None = None
    validation_score: Finite | None = None
    extrapolates: bool = False
    validation_loss: Finite | None = None
    trends: tuple[int, ...] = ()
    laws: tuple[Law, ...] = ()
    is_approximation: bool = False

    def _fields(self) -> dict[str, Any]:
        return super()._fields() | {"program": Program.parse("\n".join(self.program))}


class Front(Record, tag="front"):
    holds = front.Front
    inputs: Inputs
    target: Quantities | Classes
    candidates: tuple[Candidate, ...]
    chosen: int


class Document(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A whole file."""

    format: str
    version: int
    parameters: dict[str, Any] = {}
    named_columns: bool
    front: Front
    evidence: tuple[Evidence | None, ...] = ()  # for each candidate


_RECORDS = {record.holds: record for record in Record.__subclasses__()}


def recorded(value: Any) -> Any:
    """Return a value with a record in place of each object."""
    if isinstance(value, Program):
        return str(value).split("\n")
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.init)
        return _RECORDS[type(value)](**{name: recorded(getattr(value, name)) for name in fields})
    if isinstance(value, tuple) and value and dataclasses.is_dataclass(value[0]):
        return tuple(map(recorded, value))
    return value


def _restored(value: Any) -> Any:
    if isinstance(value, tuple) and value and isinstance(value[0], Record):
        return tuple(item.restored() for item in value)
    return value.restored() if isinstance(value, Record) else value
