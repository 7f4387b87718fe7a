"""A model: a program, with the preparation of its inputs and the meaning of its outputs."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import FEATURE_TAG
from .._support.arrays import Floats, Indices
from .._support.checks import check_memory
from .._support.warning import warn_caller
from ..preparation.columns import Column, Table, as_table, read_columns
from ..preparation.features import Calendar, Encoder, Feature, Indicator, Lookup, Number
from ..preparation.inputs import TREND_REACH, Inputs
from ..preparation.targets import Classes, Quantities, Quantity, Target
from ..program import Program
from ..program.law import Law
from .domain import Domain, PlainEncoder

_TYPICAL_ROWS = 1056


@dataclass(frozen=True, eq=False)
class Model:
    """All that a prediction depends on. Estimators hold one, and exports translate it.

    Attributes
    ----------
    program : Program
        It reads the features of `inputs`.
    inputs : Inputs
        The columns, and the features made of them.
    target : Classes or Quantities
        What the program's outputs stand for.
    extrapolates : bool
        Whether it is a formula, whose inputs and predictions are not clipped to their training
        ranges.
    is_bare : bool
        Whether it is only a program, with no training data behind it.
    trends : tuple of int
        The features that are clipped at their reach, and not at their training range.
    laws : tuple of Law
        For a fitted formula, each target's constants and noise.
    """

    program: Program
    inputs: Inputs
    target: Target
    extrapolates: bool = False
    is_bare: bool = False
    trends: tuple[int, ...] = ()
    laws: tuple[Law, ...] = ()

    def __post_init__(self) -> None:
        if self.program.outputs != len(self.target.names):
            raise ValueError(
                f"the program has {self.program.outputs} outputs, "
                f"but the target needs {len(self.target.names)}"
            )
        if (needed := features_named(self.program)) > len(self.inputs.features):
            raise ValueError(
                f"the program reads feature x{needed - 1}, "
                f"but there are only {len(self.inputs.features)} features"
            )

        needed = features_named(self.program)
        if self.laws and (
            len(self.laws) != self.program.outputs
            or not self.program.as_written
            or not all(needed <= len(law.inside) <= len(self.inputs.columns) for law in self.laws)
        ):
            raise ValueError("the formulas' constants and noise do not suit the program")

    @classmethod
    def of(cls, program: Program) -> "Model":
        """Return the model that runs a program on columns as they are."""
        program = program.live()
        indices = range(max(features_named(program), 1))
        inputs = Inputs(tuple(Column(f"x{i}") for i in indices), tuple(map(Number, indices)))
        names = ["y"] if program.outputs == 1 else [f"y{k}" for k in range(program.outputs)]
        target = Quantities(tuple(map(Quantity, names)), is_vector=False)
        return cls(program, inputs, target, is_bare=True)

    @property
    def clips(self) -> bool:
        """Whether inputs and predictions are held to their training ranges."""
        return not (self.extrapolates or self.is_bare or self.program.as_written)

    @cached_property
    def features(self) -> dict[int, Feature]:
        """The features that the program reads, by number, with the clipping that applies."""
        features = {index: self.inputs.features[index] for index in self.program.features}
        for index, item in features.items():
            if isinstance(item, Number) and self.program.as_written:
                features[index] = Number(item.column, item.fill)
            elif isinstance(item, Number) and (self.extrapolates or index in self.trends):
                features[index] = item.unclipped() if self.extrapolates else item.extended()
        return features

    @cached_property
    def _reaches(self) -> tuple[Indices, Floats, Floats]:
        """The columns that a table model reads as numbers, and the ends of its reach in each."""
        read = () if not self.clips else (self.inputs.features[at] for at in self.features)
        wide = [item.extended() for item in read if isinstance(item, Number) and item.reach]
        low, high = np.reshape([(item.low, item.high) for item in wide], (-1, 2)).T
        return np.array([item.column for item in wide], np.int64), low, high

    def _warn_past_reach(self, matrix: NDArray[Any]) -> None:
        columns, low, high = self._reaches
        if not len(columns) or not len(matrix):
            return
        is_far = np.fmin.reduce(matrix)[columns] < low
        is_far |= np.fmax.reduce(matrix)[columns] > high
        if is_far.any():
            warn_caller(
                f"{self._which_have(columns[is_far])} values far outside the training data. "
                f"No trend goes on for more than {TREND_REACH:g} times a column's training range, "
                "so these predictions are those of a nearer value."
            )

    def _which_have(self, columns: Indices) -> str:
        names = [repr(self.inputs.columns[column].name) for column in columns]
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
        return f"{listed} {'have' if names[1:] else 'has'}"

    @cached_property
    def result(self) -> Target:
        """The target, with the clipping that applies."""
        if self.program.as_written and isinstance(self.target, Quantities):
            return replace(self.target, items=tuple(map(Quantity, self.target.names)))
        if self.extrapolates and isinstance(self.target, Quantities):
            return replace(self.target, items=tuple(q.unclipped() for q in self.target.items))
        return self.target

    @cached_property
    def columns_read(self) -> frozenset[int]:
        """The positions of the columns that predictions depend on."""
        return frozenset(feature.column for feature in self.features.values())

    @cached_property
    def _runner(self) -> tuple[Encoder, Program]:
        """An encoder of only the features that are read, and the program renumbered to suit."""
        live, used = self.program.live(), np.array(list(self.features), np.int64)
        factors = []
        for factor in live.factors:
            code = factor.code.copy()
            words = code[:, 2:]
            is_feature = words >= FEATURE_TAG
            words[is_feature] = FEATURE_TAG + used.searchsorted(words[is_feature] - FEATURE_TAG)
            factors.append(replace(factor, code=code))
        scaling = {int(used.searchsorted(index)): pair for index, pair in live.scaling.items()}
        encoder = (PlainEncoder if live.as_written else Encoder)(list(self.features.values()))
        return encoder, replace(live, factors=factors, scaling=scaling)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (
            self.program,
            self.inputs,
            self.target,
            self.extrapolates,
            self.is_bare,
            self.trends,
            self.laws,
        )

    def read(self, table: Table) -> NDArray[Any]:
        """Return a table with the training columns as numbers, for `run`."""
        return read_columns(table, self.inputs.columns, self.columns_read)

    def run(
        self, matrix: NDArray[Any], n_jobs: int | None = 1, labels: bool = False
    ) -> NDArray[Any]:
        """Return the regression values, the class scores or the winning class of each row."""
        encoder, program = self._runner
        self._warn_past_reach(matrix)
        shape = (len(matrix),) if labels else (len(matrix), program.outputs)
        check_memory("the predictions", 8 * np.prod(shape, dtype=float))
        results = np.empty(shape, np.intp if labels else np.float64)
        is_outside = np.zeros(len(self.features), bool)
        features: Any  # float64 for a formula, and so are its outputs
        outputs: Any
        for rows, features in encoder.blocks(matrix):
            threads = n_jobs if len(features) > 1024 else 1
            if self.laws:
                outputs, is_moved = self._domain.run(features, threads)
                is_outside |= is_moved
            else:
                outputs = program(features, threads)
            results[rows] = outputs.argmax(axis=1) if labels else self.result.decode(outputs)
        if is_outside.any():
            columns = np.array([feature.column for feature in self.features.values()])
            warn_caller(
                f"{self._which_have(columns[is_outside])} values at which the formula is "
                "undefined, overflows or has crossed a pole. Those rows get its value at the "
                "nearest point that it supports."
            )
        return results

    @cached_property
    def _domain(self) -> Domain:
        used = list(self.features)
        numbers = [item for at in used if isinstance(item := self.inputs.features[at], Number)]
        low, high = np.reshape([(item.low, item.high) for item in numbers], (-1, 2)).T
        return Domain(self._runner[1], self.laws, used, low, high)

    def prepare(self, X: Any) -> NDArray[Any]:
        """Return the features that `program` reads for those rows. The others are 0.

        Parameters
        ----------
        X : DataFrame or array-like
            The training columns, in order.

        Returns
        -------
        ndarray, shape (rows, features)
            Float64 for a formula, and else float32.
        """
        return self.all_features(self.read(as_table(X)))

    def all_features(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Return what `prepare` does, for a table that `read` gave."""
        kind = np.float64 if self.program.as_written else np.float32
        features = np.zeros((len(matrix), len(self.inputs.features)), kind, order="F")
        features[:, list(self.features)] = self._runner[0](matrix)
        return features

    def typical_rows(self) -> Floats:
        """Return made-up rows for `run`, whose columns spread as they did in training."""
        rng = np.random.default_rng(0)
        rows = np.zeros((_TYPICAL_ROWS, len(self.inputs.columns)), order="F")
        for index in sorted(self.columns_read):
            values = np.array(self.inputs.columns[index].quantiles, float)
            rows[:, index] = rng.permutation(np.resize(values, _TYPICAL_ROWS))
        return rows

    @cached_property
    def feature_names(self) -> list[str]:
        """What each feature is called, in the user's column names and on one line."""
        return [self._feature_name(feature) for feature in self.inputs.features]

    def _feature_name(self, feature: Feature) -> str:
        column = self.inputs.columns[feature.column]
        name = quoted(column.name)
        match feature:
            case Indicator(code=None):
                return f"[{name} is missing]"
            case Indicator(code=int(code)):
                return f"[{name} is {column.categories[code]!r}]"
            case Lookup():
                return f"mean{feature.part or ''}[{name}]"
            case Calendar():
                return f"{feature.part}({name})"
        return name

    def feature_steps(self, index: int) -> list[str]:
        """Say how a feature is scaled, if it is."""
        feature = self.inputs.features[index]
        if not isinstance(feature, Number) or self.program.as_written:
            return []
        steps = [f"minus {feature.shift!r}"] if feature.shift else []
        return steps + ([f"over {feature.unit!r}"] if feature.unit != 1 else [])

    def output_steps(self, output: int) -> list[str]:
        """Say how an output is scaled, if it is."""
        if isinstance(self.target, Classes) or self.program.as_written:
            return []
        item = self.target.items[output]
        steps = [f"times {item.unit!r}"] if item.unit != 1 else []
        return steps + ([f"plus {item.shift!r}"] if item.shift else [])

    def __str__(self) -> str:
        notes = [
            f"{self.feature_names[index]} is read {', '.join(steps)}"
            for index in self.features
            if (steps := self.feature_steps(index))
        ]
        if isinstance(self.target, Classes):
            labels = ", ".join(map(repr, self.target.names))
            notes.append(
                f"{quoted(self.target.name)} is the class whose output is largest: {labels}"
            )
        else:
            notes += [
                ", ".join([f"{quoted(name)} is output {output}", *self.output_steps(output)])
                for output, name in enumerate(self.target.names)
            ]
        if self.clips:
            notes.append("values far from the training data are clipped")
        return "\n".join(
            [*(f"# {note}" for note in notes), self.program.format(self.feature_names)]
        )


def quoted(name: str) -> str:
    """Return a name as it is, or in quotes if it could be taken for something else."""
    return name if name.isidentifier() and not re.fullmatch(r"r\d+", name) else repr(name)


def features_named(program: Program) -> int:
    """Return one more than the highest feature in the program's text, dead code included."""
    words = np.concatenate([factor.code[:, 2:] for factor in program.factors])
    named = [int(words.max(initial=0)) - FEATURE_TAG, *program.scaling, -1]
    return max(named) + 1
