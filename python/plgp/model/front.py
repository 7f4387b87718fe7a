"""What a fitted estimator knows: its programs of each size, and which of them is in use."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._support.checks import check_integer
from ..preparation.features import Number
from ..preparation.inputs import Inputs
from ..preparation.targets import Target
from ..program import Program
from ..program.law import Law, are_rivals
from .laws import equations
from .model import Model, features_named

_NUMBERS = ("validation_score", "validation_loss", "training_score")


@dataclass(frozen=True)
class Candidate:
    """A program with its accuracy or R² on training and validation rows, where known."""

    program: Program
    training_score: float | None = None
    validation_score: float | None = None
    extrapolates: bool = False
    validation_loss: float | None = None  # what it was fitted by; for classes, the log loss
    trends: tuple[int, ...] = ()  # as for `Model`
    laws: tuple[Law, ...] = ()
    is_approximation: bool = False  # its errors are a pattern rather than noise


@dataclass(frozen=True, eq=False)
class Front:
    """Programs that share their inputs and their target.

    Attributes
    ----------
    inputs, target
        As for `Model`.
    candidates : tuple of Candidate
        Smallest first.
    chosen : int
        The position of the one that predicts.
    """

    inputs: Inputs
    target: Target
    candidates: tuple[Candidate, ...]
    chosen: int

    def __post_init__(self) -> None:
        if not 0 <= self.chosen < len(self.candidates):
            raise ValueError(f"it chooses program {self.chosen}, but has {len(self.candidates)}")
        for candidate in self.candidates:
            self._model(candidate)  # refuses a program that does not suit the inputs or target

    def _model(self, candidate: Candidate) -> Model:
        return Model(
            candidate.program,
            self.inputs,
            self.target,
            candidate.extrapolates,
            trends=candidate.trends,
            laws=candidate.laws,
        )

    @cached_property
    def model(self) -> Model:
        """The chosen model."""
        return self._model(self.candidates[self.chosen])

    @property
    def rivals(self) -> list[int]:
        """The positions of the other formulas that fit about as well as the chosen one."""
        laws, others = self.candidates[self.chosen].laws, enumerate(self.candidates)
        return [at for at, one in others if at != self.chosen and are_rivals(laws, one.laws)]

    def inputs_in_use(self) -> Inputs:
        """Return the inputs without the last features, if only other candidates need them."""
        features = list(self.inputs.features)
        needed = max(len(self.inputs.columns), features_named(self.model.program))
        is_fitted = any(isinstance(feature, Number) and feature.reach for feature in features)
        while (
            is_fitted
            and len(features) > needed
            and self.inputs.columns[features[-1].column].categories
        ):
            features.pop()
        return replace(self.inputs, features=tuple(features))

    def select(self, index: int) -> "Front":
        """Return the front with another candidate chosen. A negative index counts from the end."""
        count = len(self.candidates)
        return replace(self, chosen=check_integer("index", index, -count, count - 1) % count)

    def best_within(self, max_size: int | None) -> int:
        """Return the position of the candidate that scores best among those up to that size."""
        table = self.table()
        small = table[table["size"] <= check_integer("max_size", max_size, 0)]
        if small.empty:
            raise ValueError(f"the smallest program of front_ has size {table['size'].min()}")
        if small["validation_loss"].notna().any():
            return small["validation_loss"].idxmin()
        return small["validation_score"].fillna(small["training_score"]).fillna(-np.inf).idxmax()

    def with_program(self, program: Program) -> "Front":
        """Return the front with that program chosen, and added if it is new."""
        candidates = list(self.candidates)
        if program not in (candidate.program for candidate in candidates):
            candidates.append(Candidate(program))
            candidates.sort(key=lambda candidate: candidate.program.size)
        chosen = [candidate.program for candidate in candidates].index(program)
        return replace(self, candidates=tuple(candidates), chosen=chosen)

    def table(self) -> pd.DataFrame:
        """Return a row for each candidate."""
        rows = [
            {
                "size": candidate.program.size,
                "validation_score": candidate.validation_score,
                "validation_loss": candidate.validation_loss,
                "training_score": candidate.training_score,
                "extrapolates": candidate.extrapolates,
                "chosen": position == self.chosen,
                "formula": "; ".join(equations(self._model(candidate))),
            }
            for position, candidate in enumerate(self.candidates)
        ]
        return pd.DataFrame(rows).astype(dict.fromkeys(_NUMBERS, float))

    def __reduce__(self) -> tuple[Any, ...]:
        return Front, (self.inputs, self.target, self.candidates, self.chosen)
