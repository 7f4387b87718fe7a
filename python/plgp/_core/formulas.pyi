from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Workers

_Floats = NDArray[np.float64]
_Sum = list[Any]

class Sample:
    def __init__(
        self, X: _Floats, y: _Floats, weights: _Floats, is_logarithmic: bool = False
    ) -> None: ...

class Evidence:
    def __init__(
        self,
        noises: Sequence[tuple[Sample, float]],
        surroundings: Sample,
        between: int,
        kinds: Sequence[str],
        has_quotients: bool,
        has_roots: bool,
        has_real_powers: bool,
        max_size: int,
        max_terms: int,
        units: Sequence[Sequence[float]],
        groups: _Sum,
        arguments: Sequence[int] | None,
    ) -> None: ...

class Plan:
    def __init__(
        self,
        evidence: Evidence,
        sample: Sample,
        rows: float,
        work: float,
        library_size: int,
        regrowth_share: float,
        expressions: int,
        features: int,
        seeds: list[_Sum],
        longest: float,
        kinds: Sequence[str],
        has_real_powers: bool,
        has_nesting: bool,
        outer: tuple[str, float, float] | None,
        starts: Sequence[_Floats],
    ) -> None: ...

def run(
    evidence: Evidence,
    plans: Sequence[Plan],
    front: Sequence[tuple[float, float]],
    key: tuple[int, int, int],
    workers: Workers,
    first: int,
) -> tuple[list[tuple[Any, ...]], float, int, int]: ...
def fit(
    formula: _Sum, sample: Sample, steps: int
) -> tuple[_Sum, _Floats, _Floats, list[int], _Floats]: ...
def values(formula: _Sum, X: _Floats) -> _Floats: ...
