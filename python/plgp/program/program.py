"""Programs: lists of factors whose outputs are summed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._support.arrays import Code, Singles
from .._support.checks import check_choice, check_integer, check_memory, make_workers, real_matrix
from .instructions import decode, format_instruction, format_number, single
from .operators import OPERATORS, SPELLED
from .syntax import SEPARATOR, parse_text

_ARITY = np.array([operator.arity for operator in OPERATORS])
_TRANSFORMS = [operator.spelling for operator in OPERATORS if operator.arity == 1]


def _singles(values: Iterable[float] | None) -> Any:
    return None if values is None else tuple(map(single, values))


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
    """

    code: Code
    weights: tuple[float, ...] | None = None
    clip: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        code = np.array(self.code, np.uint32)
        code.flags.writeable = False
        vars(self).update(code=code, weights=_singles(self.weights), clip=_singles(self.clip))
        if self.clip is not None and not (len(self.clip) == 2 and self.clip[0] <= self.clip[1]):
            raise ValueError(f"clip needs a low end and then a high end, not {self.clip}")


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A model: factors whose outputs are summed. Call it on a table to run it.

    Programs do not change, compare equal when their text does, and can be pickled.

    Parameters
    ----------
    factors : sequence of Factor
        They are added in order.
    outputs : int
        The number of outputs.
    fixed : (float, float), optional
        A step and a limit. Each factor's outputs are clamped to the limit, rounded to whole steps
        and added as integers, so that the order of addition does not matter.
    bias : tuple of float, optional
        Where each output's sum starts.
    transform : str, optional
        An operator of one operand, applied to the sums.
    scaling : mapping of int to (float, float), optional
        For a feature, its shift and scale. Factors read it as ``(value - shift) * scale``.

    Examples
    --------
    >>> program = Program.parse("r1 = 3 + x0; if x1 < r1; r0 = r1 * x1", outputs=2)
    >>> program([[1, 2], [1, 5]]).tolist()
    [[8.0, 4.0], [0.0, 4.0]]
    """

    factors: Sequence[Factor]
    outputs: int = 1
    _: KW_ONLY
    fixed: tuple[float, float] | None = None
    bias: tuple[float, ...] | None = None
    transform: str | None = None
    scaling: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    _native: _core.Program = field(init=False)

    def __post_init__(self) -> None:
        if self.transform is not None:
            check_choice("transform", self.transform, _TRANSFORMS)
        vars(self).update(
            factors=tuple(self.factors),
            outputs=check_integer("outputs", self.outputs, 1, _core.MAX_REGISTERS),
            fixed=_singles(self.fixed),
            bias=_singles(self.bias),
            scaling={int(index): _singles(pair) for index, pair in sorted(self.scaling.items())},
        )
        if not self.factors:
            raise ValueError("a program needs at least one factor, though it may be empty")
        vars(self)["_native"] = _core.Program(
            [(factor.code, factor.weights or (), factor.clip) for factor in self.factors],
            self.outputs,
            self.fixed,
            self.bias or (),
            None if self.transform is None else SPELLED[self.transform].opcode,
            [(index, *pair) for index, pair in self.scaling.items()],
        )

    @classmethod
    def parse(cls, text: str, outputs: int | None = None) -> "Program":
        """Read a program from its text.

        Parameters
        ----------
        text : str
            One instruction per line or ``;``. A line ``---`` starts the next factor.
        outputs : int, optional
            The number of outputs, if the text has no ``outputs`` line. The default is 1.

        Returns
        -------
        Program
        """
        header, factors = parse_text(text)
        if outputs is not None and header.setdefault("outputs", outputs) != outputs:
            raise ValueError(f"outputs is {outputs}, but the text says {header['outputs']}")
        return cls([Factor(**fields) for fields in factors], **header)

    @classmethod
    def from_code(
        cls, code: Code, outputs: int, fixed: tuple[float, float] | None = None
    ) -> "Program":
        """Return the live code of one member of a population.

        Parameters
        ----------
        code : ndarray of uint32, shape (factors, length, 4)
            Its instructions.
        outputs, fixed
            As for `Program`.

        Returns
        -------
        Program
        """
        return cls([Factor(_core.live_code(part, outputs)) for part in code], outputs, fixed=fixed)

    def __call__(self, X: ArrayLike, n_jobs: int | None = 1) -> Singles:
        """Run the program on each row.

        Parameters
        ----------
        X : array-like, shape (rows, features)
            Finite values within the range of float32.
        n_jobs : int
            The number of threads, or -1 for every core.

        Returns
        -------
        ndarray of float32, shape (rows, outputs)
            Always finite: overflow gives the largest float32 of its sign, and NaN the lowest.
        """
        features = real_matrix("X", X)
        check_memory("the program's output", 4 * len(features) * self.outputs)
        return _core.predict((self._native,), features, make_workers(n_jobs))[0]

    def live(self) -> "Program":
        """Return the same program without the code and scalings that cannot affect its outputs."""
        factors = [replace(factor, code=self._live_code(factor)) for factor in self.factors]
        scaling = {index: self.scaling[index] for index in self.features if index in self.scaling}
        return replace(self, factors=factors, scaling=scaling)

    def _live_code(self, factor: Factor) -> Code:
        return _core.live_code(factor.code, self.outputs if factor.weights is None else 1)

    @cached_property
    def features(self) -> tuple[int, ...]:
        """The features that live code reads, in order."""
        code = np.concatenate([self._live_code(factor) for factor in self.factors])
        words = np.concatenate([code[:, 2], code[_ARITY[code[:, 0]] == 2, 3]])
        return tuple((np.unique(words[words >= _core.FEATURE_TAG]) - _core.FEATURE_TAG).tolist())

    @cached_property
    def size(self) -> int:
        """The number of live instructions plus the number of non-zero weights."""
        weights = sum(weight != 0 for factor in self.factors for weight in factor.weights or ())
        return self._native.instructions + weights

    def format(self, names: Sequence[str] | None = None) -> str:
        """Return the program's text.

        Parameters
        ----------
        names : sequence of str, optional
            What to call each feature. Without names, the text parses back.

        Returns
        -------
        str
        """
        name = "x{}".format if names is None else names.__getitem__

        def line(keyword: str, numbers: Sequence[float] | None) -> list[str]:
            return [" ".join([keyword, *map(format_number, numbers)])] if numbers else []

        lines = [f"outputs {self.outputs}"] if self.outputs != 1 else []
        lines += line("fixed", self.fixed) + line("bias", self.bias)
        lines += [f"transform {self.transform}"] if self.transform else []
        for index, pair in self.scaling.items():
            lines += line(f"standardize {name(index)}", pair)
        for position, factor in enumerate(self.factors):
            lines += [SEPARATOR] if position else []
            lines += [format_instruction(instruction, name) for instruction in decode(factor.code)]
            lines += line("clip", factor.clip) + line("weights", factor.weights)
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.format()

    def __repr__(self) -> str:
        return f"<Program: factors={len(self.factors)}, outputs={self.outputs}, size={self.size}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program.parse, (str(self),)
