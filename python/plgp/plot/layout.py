"""Arranges a model's data flow as trees that grow leftwards from its outputs."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ..export.flow import Origin, factor_flow
from ..model import Model
from ..preparation.targets import Classes
from ..program import Factor

_MOST_STEPS = 12
_MOST_ROWS = 30


@dataclass(eq=False)
class Box:
    """A node. Its depth counts columns from the right, and its row counts from the top.

    Each box that it reads comes with the row along which the line from there runs.
    """

    label: str
    kind: Literal["input", "step", "output", "more"]
    depth: int
    row: float = 0
    reads: list[tuple["Box", float]] = field(default_factory=list)


class FactorLayout:
    """The boxes of one factor.

    An input has a box for each use, and a step that is read again from afar has a free row for
    that line, so no line runs behind a box. What lies too deep or too low is replaced by "…".
    """

    def __init__(self, model: Model, factor: Factor) -> None:
        self.boxes: list[Box] = []
        self.rows = 0
        self._names = [
            f"scaled {name}" if at in model.program.scaling or model.feature_steps(at) else name
            for at, name in enumerate(model.feature_names)
        ]
        self._steps, results = factor_flow(factor, model.program.outputs)
        self._placed: dict[int, Box] = {}
        kind = "class " if isinstance(model.target, Classes) else ""
        outputs = [kind + name for name in model.target.names]
        if factor.weights is None or len(results) < 2:
            ends = [
                (step, outputs[at], "" if weight is None else f"× {weight:.3g}")
                for step, at, weight in results
            ]
        else:
            ends = [(results[0][0], f"{len(results)} outputs", "× weights")]
        # A step lies left of all that read it. Steps come before their readers, so go backwards.
        self._depths = dict.fromkeys((step for step, _, _ in ends), 1)
        for step in reversed(range(len(self._steps))):
            for origin, _ in self._steps[step].reads:
                if isinstance(origin, int) and step in self._depths:
                    self._depths[origin] = max(self._depths.get(origin, 0), self._depths[step] + 1)
        for step, name, weight in ends:
            if self.rows >= _MOST_ROWS:
                self._add(Box("…", "more", 0), [])
                break
            self._add(Box(f"{weight} → {name}" if weight else name, "output", 0), [(step, "")])

    def _add(self, box: Box, reads: list[tuple[Origin, str]]) -> Box:
        """Place a box level with those that it is the first to read, or else on a new row."""
        rows = []
        for origin, _ in reads:
            is_new = origin not in self._placed
            source = self._source(origin, box.depth + 1)
            is_direct = is_new or source.depth == box.depth + 1
            box.reads.append((source, source.row if is_direct else self._new_row()))
            rows += [box.reads[-1][1]] if is_new or not is_direct else []
        box.row = sum(rows) / len(rows) if rows else self._new_row()
        self.boxes.append(box)
        return box

    def _new_row(self) -> int:
        self.rows += 1
        return self.rows - 1

    def _source(self, origin: Origin, depth: int) -> Box:
        if not isinstance(origin, int):
            return self._add(Box(self._names[origin.number], "input", depth), [])
        if origin not in self._placed:
            if self._depths[origin] > _MOST_STEPS or self.rows >= _MOST_ROWS:
                return self._add(Box("…", "more", depth), [])
            label, reads = self._steps[origin]
            label = re.sub(r"\d+\.\d+(e[-+]\d+)?", lambda number: f"{float(number[0]):.3g}", label)
            if label == "choose":
                label = ", ".join(role for _, role in reads)
            self._placed[origin] = self._add(Box(label, "step", self._depths[origin]), reads)
        return self._placed[origin]


def arrange(model: Model, factors: list[int]) -> dict[int, FactorLayout]:
    """Lay out as many of those factors as fit, in order, apart from any that add nothing."""
    layouts: dict[int, FactorLayout] = {}
    rows = 0
    for index in factors:
        layout = FactorLayout(model, model.program.factors[index])
        if layouts and rows + layout.rows > _MOST_ROWS:
            break
        if layout.rows:
            layouts[index] = layout
            rows += layout.rows
    return layouts
