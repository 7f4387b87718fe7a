from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from . import Dataset, Program, Workers

_Key = tuple[int, int, int]

class Alphabet:
    def __init__(
        self,
        opcodes: Sequence[int],
        registers: int,
        features: int,
        constants: tuple[float, float],
        /,
    ) -> None: ...

class Variation:
    def __init__(
        self,
        crossover_rate: float,
        whole_factor_rate: float,
        free_crossover: bool,
        longest_run: int,
    ) -> None: ...

def uniform(
    seeds: NDArray[np.uint64], generation: int, purpose: int, count: int, /
) -> NDArray[np.float64]: ...
def random_population(
    size: int, factors: int, length: int, alphabet: Alphabet, key: _Key, workers: Workers, /
) -> NDArray[np.uint32]: ...
def breed(
    parents: NDArray[np.uint32],
    first: NDArray[np.int64],
    second: NDArray[np.int64],
    alphabet: Alphabet,
    variation: Variation,
    key: _Key,
    workers: Workers,
    /,
) -> NDArray[np.uint32]: ...
def extent(code: NDArray[np.uint32], /) -> tuple[int, int]: ...
def errors_by_row(
    programs: tuple[Program, ...], data: Dataset, workers: Workers, /
) -> NDArray[np.float32]: ...
def lexicase(
    errors: NDArray[np.float32],
    weights: NDArray[np.float64],
    tolerant: bool,
    count: int,
    key: _Key,
    workers: Workers,
    /,
) -> NDArray[np.int64]: ...
def pareto_standings(
    fitness: NDArray[np.float64], sizes: NDArray[np.int64], /
) -> NDArray[np.float64]: ...
