import numpy as np
from numpy.typing import NDArray

from . import Dataset, Workers

#: slots × members × length × 4
_Subpopulations = NDArray[np.uint32]

def fingerprints(factors: _Subpopulations, outputs: int, /) -> NDArray[np.uint64]: ...
def program_names(
    factor_names: NDArray[np.uint64], blueprints: NDArray[np.int64], /
) -> NDArray[np.uint64]: ...
def nearest_neighbour_tours(factors: _Subpopulations, workers: Workers, /) -> NDArray[np.int64]: ...

class KnownFitness:
    def claim(self, names: NDArray[np.uint64], /) -> NDArray[np.int64]: ...
    def add(self, names: NDArray[np.uint64], fitness: NDArray[np.float64], /) -> None: ...
    def of(self, names: NDArray[np.uint64], /) -> NDArray[np.float64]: ...

class FactorCache:
    def __init__(
        self,
        shaped_like: _Subpopulations,
        data: Dataset,
        fixed: tuple[float, float],
        remove_dead_code: bool,
        budget_bytes: int,
        /,
    ) -> None: ...
    def load(self, factors: _Subpopulations, workers: Workers, /) -> NDArray[np.uint64]: ...
    def score(
        self, blueprints: NDArray[np.int64], workers: Workers, /
    ) -> tuple[NDArray[np.float64], float]: ...
    @property
    def fits(self) -> bool: ...
    @property
    def cached_bytes(self) -> int: ...
