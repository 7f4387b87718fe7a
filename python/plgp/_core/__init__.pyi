from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import cache as cache
from . import cgp as cgp
from . import coevolution as coevolution
from . import formulas as formulas
from . import tables as tables
from . import variation as variation

_Pair = tuple[float, float]

OPERATORS: list[tuple[str, str, int, str, str]]
INSTRUCTION_SET: str
INSTRUCTION_SETS: list[str]
REGISTER_TAG: int
FEATURE_TAG: int
MAX_REGISTERS: int
MAX_FEATURES: int

class OutOfTime(Exception): ...

class Loss:
    errors: ClassVar[Loss]
    squared: ClassVar[Loss]
    absolute: ClassVar[Loss]

class Workers:
    def __init__(self, threads: int, /) -> None: ...
    @property
    def threads(self) -> int: ...
    def set_time_limit(self, seconds: float, /) -> None: ...
    def check(self) -> None: ...

class Dataset:
    def __init__(
        self,
        features: NDArray[Any],
        targets: NDArray[Any],
        weights: NDArray[Any] | None,
        loss: Loss,
        outputs: int,
        /,
    ) -> None: ...
    @property
    def features(self) -> NDArray[np.float32]: ...
    @property
    def targets(self) -> NDArray[np.float32]: ...

class Program:
    def __init__(
        self,
        factors: Sequence[tuple[NDArray[np.uint32], Sequence[float], _Pair | None]],
        outputs: int,
        fixed: _Pair | None,
        bias: Sequence[float],
        transform: int | None,
        scalings: Sequence[tuple[int, float, float]],
        numbers: Sequence[float],
        /,
    ) -> None: ...
    @property
    def features(self) -> int: ...
    @property
    def instructions(self) -> int: ...

def compile_population(
    code: NDArray[np.uint32], outputs: int, fixed: _Pair | None, remove_dead_code: bool, /
) -> list[Program]: ...
def define_operator(
    opcode: int, code: NDArray[np.uint32], constants: Sequence[float], /
) -> None: ...
def value_and_slopes(opcode: int, a: float, b: float, /) -> tuple[float, float, float]: ...
def predict_written(
    program: Program, features: NDArray[Any], workers: Workers, /
) -> NDArray[np.float64]: ...
def live_code(code: NDArray[np.uint32], outputs: int, /) -> NDArray[np.uint32]: ...
def score(
    programs: tuple[Program, ...], data: Dataset, workers: Workers, /
) -> NDArray[np.float64]: ...
def predict(
    programs: tuple[Program, ...], features: NDArray[Any], workers: Workers, /
) -> NDArray[np.float32]: ...
