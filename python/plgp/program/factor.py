"""Factors: the lists of instructions that a program sums."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._support.arrays import Code, Floats
from .instructions import LARGEST, Instruction, are_constants, decode, double, single


def rounded(values: Iterable[float] | None, as_written: bool = False) -> Any:
    """Return numbers as a tuple of what a program can hold."""
    return None if values is None else tuple(map(double if as_written else single, values))


@dataclass(frozen=True, eq=False)
class Factor:
    """A list of instructions that runs on registers of its own, which start at 0.

    Parameters
    ----------
    code : ndarray of uint32, shape (instructions, 4)
        The opcode, target register and two operands of each instruction.
    weights : tuple of float, optional
        One per output of the program. With them, the factor's result is ``r0`` times each weight.
        Without, it is its first registers.
    clip : (float, float), optional
        Results are clipped to this range before they are weighted. NaN becomes the lower end.
    constants : ndarray, shape (instructions, 2), optional
        The float64 value of each operand that is a constant. With them, the factor is computed as
        written, and `code` holds the nearest float32 of each.
    """

    code: Code
    weights: tuple[float, ...] | None = None
    clip: tuple[float, float] | None = None
    constants: Floats | None = None

    def __post_init__(self) -> None:
        code, constants = np.array(self.code, np.uint32), self.constants
        if constants is not None:
            if code.shape[1:] != (4,) or np.shape(constants) != (len(code), 2):
                raise ValueError("code must be length x 4, and constants length x 2")
            constants = np.where(are_constants(code), np.asarray(constants, float), 0)
            if not np.isfinite(constants).all():
                raise ValueError("a program's constants must be finite")
            constants.flags.writeable = False
            code = with_constants(code, constants.clip(-LARGEST, LARGEST))
        code.flags.writeable = False
        weights = rounded(self.weights, constants is not None)
        vars(self).update(code=code, weights=weights, clip=rounded(self.clip), constants=constants)
        if self.clip is not None and not (len(self.clip) == 2 and self.clip[0] <= self.clip[1]):
            raise ValueError(f"clip needs a low end and then a high end, not {self.clip}")

    def instructions(self) -> Iterator[Instruction]:
        """Yield the instructions, with their constants in full."""
        return decode(self.code, self.constants)

    def live(self, outputs: int) -> "Factor":
        """Return the factor without the code that cannot affect a program of that many outputs."""
        results = outputs if self.weights is None else 1
        if self.constants is None:
            return replace(self, code=_core.live_code(self.code, results))
        values, positions = np.unique(self.constants, return_inverse=True)
        code = _core.live_code(with_constants(self.code, positions.reshape(-1, 2)), results)
        kept = np.where(are_constants(code), code[:, 2:], 0).view(np.float32).astype(int)
        return replace(self, code=code, constants=values[kept])


def with_constants(code: Code, values: Any) -> Code:
    """Return the code with other constants, given for each instruction's two operands."""
    code = code.copy()
    np.copyto(code[:, 2:], values.astype(np.float32).view(np.uint32), where=are_constants(code))
    return code
