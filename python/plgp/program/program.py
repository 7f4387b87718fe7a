"""Programs: lists of factors whose outputs are summed."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._support.arrays import Code
from .._support.checks import check_choice, check_integer, check_memory, make_workers, real_matrix
from .building import single_factor, summed_trees, weighted_factors
from .definitions import defined_in, expand
from .factor import Factor, rounded, with_constants
from .formula import Operation, Tree
from .instructions import arities, format_double, format_instruction, format_number
from .notation import parse_formula
from .operators import IF, OPERATORS, SPELLED, Operator, check_distinct_names
from .syntax import AS_WRITTEN, SEPARATOR, parse_text

_TRANSFORMS = [operator.spelling for operator in OPERATORS if operator.arity == 1]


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
        vars(self)["factors"] = tuple(self.factors)
        if not self.factors:
            raise ValueError("a program needs at least one factor, though it may be empty")
        vars(self).update(
            outputs=check_integer("outputs", self.outputs, 1, _core.MAX_REGISTERS),
            fixed=rounded(self.fixed),
            bias=rounded(self.bias, self.as_written),
            scaling={int(index): rounded(pair) for index, pair in sorted(self.scaling.items())},
        )
        factors, bias, numbers = self._written_parts() if self.as_written else self._parts()
        vars(self)["_native"] = _core.Program(
            factors,
            self.outputs,
            self.fixed,
            bias,
            None if self.transform is None else SPELLED[self.transform].opcode,
            [(index, *pair) for index, pair in self.scaling.items()],
            numbers,
        )

    def _parts(self) -> tuple[Any, Any, Any]:
        return [(f.code, f.weights or (), f.clip) for f in self.factors], self.bias or (), ()

    def _written_parts(self) -> tuple[Any, Any, Any]:
        """Return the parts for the core, with each number as a position in one list."""
        positions = {0.0: 0}

        def place(numbers: Any) -> list[int]:
            return [positions.setdefault(float(number), len(positions)) for number in numbers]

        factors = []
        for factor in self.factors:
            assert factor.constants is not None
            if IF.opcode in factor.code[:, 0]:
                raise ValueError("a program as written has no if: use a step, as in r0 = x0 < 3")
            constants = np.reshape(place(factor.constants.flat), (-1, 2))
            code = with_constants(factor.code, constants)
            factors.append((code, place(factor.weights or ()), factor.clip))
        return factors, place(self.bias or ()), list(positions)

    @cached_property
    def as_written(self) -> bool:
        """Whether it is computed as written: in float64, and without guards."""
        kinds = {factor.constants is not None for factor in self.factors}
        if len(kinds) > 1:
            raise ValueError("either every factor has float64 constants, or none has")
        return True in kinds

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
    def from_formula(cls, text: str, names: Sequence[str] | None = None) -> "Program":
        """Read a formula in ordinary notation. The program is computed as written.

        Parameters
        ----------
        text : str
            Such as ``2*pi*sqrt(L/g)``. A name with signs in it goes in quotes or backquotes.
        names : sequence of str, optional
            The name of each column. The default is x0, x1 and so on.

        Returns
        -------
        Program

        Examples
        --------
        >>> Program.from_formula("m*v^2/2", ["m", "v"])([[3, 0.5]]).tolist()
        [[0.375]]
        """
        return cls.from_trees([parse_formula(text, names)])

    @classmethod
    def from_trees(cls, trees: Sequence[Tree]) -> "Program":
        """Return the program, computed as written, that has those formulas as its outputs.

        Parameters
        ----------
        trees : sequence of Tree
            From `plgp.program.formula`. Each term of a sum becomes a factor with a weight.

        Returns
        -------
        Program
        """
        factors, bias = weighted_factors(trees)
        return cls(factors, len(trees), bias=bias)

    def trees(self) -> list[Tree]:
        """Return the formula of each output, for a program that is computed as written."""
        if not self.as_written:
            raise ValueError("only a program that is computed as written has formulas")
        sums = summed_trees(self.factors, self.bias or [0] * self.outputs)
        return [Operation(self.transform, (tree,)) for tree in sums] if self.transform else sums

    def evolvable(self) -> "Program":
        """Return a program as written as one float32 factor with guards, and any other as it is."""
        if not self.as_written:
            return self
        factor = single_factor(self.trees())
        rounded(np.ravel(factor.constants))  # type: ignore[arg-type]  # which refuses huge ones
        return Program([Factor(factor.code)], self.outputs)

    def expanded(self) -> "Program":
        """Return the same program with each operator from `operator` spelled out."""
        if not self._defined:
            return self
        factors = [replace(f, code=expand(f.code, self.outputs)) for f in self.factors]
        return replace(self, factors=factors)

    @cached_property
    def _defined(self) -> list[Operator]:
        operators = defined_in(np.concatenate([factor.code for factor in self.factors]))
        check_distinct_names(operators)
        return operators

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

    def __call__(self, X: ArrayLike, n_jobs: int | None = 1) -> NDArray[Any]:
        """Run the program on each row.

        Parameters
        ----------
        X : array-like, shape (rows, features)
            Finite values: within the range of float32, unless the program is as written.
        n_jobs : int
            The number of threads, or -1 for every core.

        Returns
        -------
        ndarray, shape (rows, outputs)
            Float64 if the program is as written, and else float32. It is always finite: overflow
            gives the largest number of its sign, and NaN the lowest.
        """
        if self.as_written:
            return np.nan_to_num(self.raw_outputs(X, n_jobs), False, nan=-sys.float_info.max)
        features = real_matrix("X", X)
        check_memory("the program's output", 4 * len(features) * self.outputs)
        return _core.predict((self._native,), features, make_workers(n_jobs))[0]

    def raw_outputs(self, X: ArrayLike, n_jobs: int | None = 1) -> NDArray[np.float64]:
        """Run a program that is computed as written, and keep its NaNs and infinities.

        Parameters
        ----------
        X, n_jobs
            As for calling the program.

        Returns
        -------
        ndarray of float64, shape (rows, outputs)
            NaN where the formula is undefined, and infinite at a pole or where it overflows.
        """
        features = real_matrix("X", X)
        check_memory("the program's output", 8 * len(features) * self.outputs)
        return _core.predict_written(self._native, features, make_workers(n_jobs))

    def live(self) -> "Program":
        """Return the same program without the code and scalings that cannot affect its outputs."""
        factors = [factor.live(self.outputs) for factor in self.factors]
        scaling = {index: self.scaling[index] for index in self.features if index in self.scaling}
        return replace(self, factors=factors, scaling=scaling)

    @cached_property
    def features(self) -> tuple[int, ...]:
        """The features that live code reads, in order."""
        code = np.concatenate([factor.live(self.outputs).code for factor in self.factors])
        words = np.concatenate([code[:, 2], code[arities(code) == 2, 3]])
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
        number = format_double if self.as_written else format_number

        def line(keyword: str, numbers: Sequence[float] | None) -> list[str]:
            return [" ".join([keyword, *map(number, numbers)])] if numbers else []

        lines = [AS_WRITTEN] if self.as_written else []
        lines += [f"define {operator.spelling}" for operator in self._defined]
        lines += [f"outputs {self.outputs}"] if self.outputs != 1 else []
        lines += line("fixed", self.fixed) + line("bias", self.bias)
        lines += [f"transform {self.transform}"] if self.transform else []
        for index, pair in self.scaling.items():
            lines += line(f"standardize {name(index)}", pair)
        for position, factor in enumerate(self.factors):
            lines += [SEPARATOR] if position else []
            lines += [format_instruction(item, name, number) for item in factor.instructions()]
            lines += line("clip", factor.clip) + line("weights", factor.weights)
        return "\n".join(lines)

    @cached_property
    def _text(self) -> str:
        return self.format()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Program: factors={len(self.factors)}, outputs={self.outputs}, size={self.size}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program.parse, (str(self),)
