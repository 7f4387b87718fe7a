from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Workers

_Code = NDArray[np.uint32]
_Floats = NDArray[np.float64]
_Singles = NDArray[np.float32]

PARENTS: int

class Columns:
    def __init__(self, matrix: NDArray[Any], /) -> None: ...
    @property
    def values(self) -> _Singles: ...

class Term:
    def __init__(
        self,
        pieces: Sequence[tuple[int, int, float, float]],
        table: tuple[int, NDArray[Any]] | None,
        evolved: tuple[_Code, float, float] | None,
        /,
    ) -> None: ...

class Basis:
    def __init__(self, terms: Sequence[Term], /) -> None: ...
    def evaluate(
        self, columns: Columns, weights: NDArray[Any] | None, /
    ) -> tuple[_Singles, _Singles]: ...
    def level_sums(
        self,
        columns: Columns,
        tables: Sequence[tuple[int, int]],
        gradients: NDArray[Any],
        curvature: NDArray[Any],
        /,
    ) -> _Floats: ...
    def propose(
        self,
        sample: Columns,
        gradients: NDArray[Any],
        followed: Sequence[int],
        curvature: NDArray[Any],
        searched: _Floats,
        guides: NDArray[np.int64],
        knots: int,
        worths: Sequence[float],
        prior: float,
        table_prior: float,
        seed: int,
        workers: Workers,
        /,
    ) -> _Singles: ...

class Breeding:
    def __init__(
        self, populations: int, candidates: int, survivors: int, longest: int, overhead: float
    ) -> None: ...

def for_each(items: int, work: float, task: Callable[[int], None], workers: Workers, /) -> None: ...
def draw(
    columns: Columns, gradient: _Singles, curvature: _Singles, count: float, offset: float
) -> tuple[_Singles, _Singles, _Singles]: ...
def evolve(
    sample: Columns,
    vectors: Columns,
    basis: int,
    ridge: float,
    fewest_rows: float,
    opcodes: Sequence[int],
    scalings: Sequence[tuple[int, float, float]],
    genomes: Sequence[_Code],
    breeding: Breeding,
    kept: int,
    seed: int,
    workers: Workers,
    /,
) -> tuple[list[tuple[_Code, _Code, float, float, float]], int, int]: ...
def descend(
    gram: _Floats,
    moments: _Floats,
    penalties: _Floats,
    signs: _Floats,
    start: _Floats,
    sweeps: int,
    tolerance: float,
    /,
) -> _Floats: ...
def eliminate(
    inverse: _Floats,
    start: _Floats,
    prices: _Floats,
    sizes: _Floats,
    most_terms: float,
    most_size: float,
    /,
) -> _Floats: ...
