"""Computes a model's features in C, into an array ``f``."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from ...model import Model
from ...preparation.features import Calendar, Feature, Indicator, Lookup, Number
from .interface import Interface
from .source import Source, block, literal

#: From so many features of one kind on, a table and a loop are smaller than a call for each.
_FEWEST_IN_A_TABLE = 4


class _Call(NamedTuple):
    """A helper, and the constants that it takes after the column's value."""

    helper: str
    constants: tuple[float, ...] = ()


class Features:
    """The lines that set ``f``, and each feature's place in it.

    The features in `unclipped` need no clip.
    """

    def __init__(
        self, model: Model, interface: Interface, source: Source, unclipped: Collection[int]
    ) -> None:
        self.model, self.interface, self.source = model, interface, source
        self.places: dict[int, int] = {}
        self.lines: list[str] = []
        groups: dict[str, dict[int, _Call]] = defaultdict(dict)
        for index, feature in model.features.items():
            call = _call(feature, index in unclipped)
            groups[call.helper][index] = call
        if len(groups["filled"]) < _FEWEST_IN_A_TABLE <= len(groups["bounded"]):  # they join those
            groups["bounded"] |= {i: _call(model.features[i], False) for i in groups.pop("filled")}
        for helper, calls in groups.items():
            first = len(self.places)
            self.places |= {index: place for place, index in enumerate(calls, first)}
            if len(calls) >= _FEWEST_IN_A_TABLE and helper != "entry_of":
                self.lines.append(self._loop(helper, calls, first))
            else:
                self.lines += [self._line(index, call) for index, call in calls.items()]
        for index, pair in model.program.scaling.items():
            shift, scale = map(source.constant, pair)
            self.lines.append(f"{self.name(index)} = ({self.name(index)} - {shift}) * {scale};")

    def name(self, index: int) -> str:
        """Return the expression for a feature."""
        return f"f[{self.places[index]}]"

    def _line(self, index: int, call: _Call) -> str:
        source, feature = self.source, self.model.features[index]
        column = f"x[{self.interface.column(feature.column)}]"
        if isinstance(feature, Lookup):
            table = source.table(f"categories{index}", feature.table, source.work)
            value = table.read(f"{table.name}[entry_of({column}, {len(feature.table) - 2})]")
        else:
            value = self._applied(
                call.helper, column, [literal(c, source.real) for c in call.constants]
            )
        return f"{self.name(index)} = {value};"

    def _applied(self, helper: str, column: str, constants: list[str]) -> str:
        source = self.source
        cast = f"({source.work})" if source.work != source.real or helper.startswith("is_") else ""
        return f"{cast}{helper}({', '.join([column, *constants])})"

    def _loop(self, helper: str, calls: dict[int, _Call], first: int) -> str:
        source = self.source
        columns = source.table(f"{helper}_columns", [self.model.features[i].column for i in calls])
        values = [constant for call in calls.values() for constant in call.constants]
        constants = []
        if width := len(values) // len(calls):
            table = source.table(f"{helper}_constants", values, source.real)
            constants = [table.read(f"{table.name}[{width} * i + {k}]") for k in range(width)]
        value = self._applied(helper, f"x[{columns.read(f'{columns.name}[i]')}]", constants)
        return block(f"for (unsigned i = 0; i < {len(calls)}; ++i)", [f"f[{first} + i] = {value};"])


def _call(feature: Feature, is_unclipped: bool) -> _Call:
    match feature:
        case Number(_, fill, low, high, shift, unit):
            if shift != 0 or unit != 1:
                return _Call("scaled", (fill, low, high, shift, unit))
            if is_unclipped:
                return _Call("filled", (fill,))
            return _Call("bounded", (fill, low, high))
        case Indicator(code=code):
            return _Call("is_missing") if code is None else _Call("is_category", (code,))
        case Lookup():
            return _Call("entry_of")
        case Calendar(_, part, utc_offset, fill):
            return _Call(part, (utc_offset, fill))
