"""What every algorithm over fixed-length lists of instructions shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import _core
from .._support.arrays import Code
from .._support.checks import check_choice, check_flag, check_integer, check_memory, check_number
from ..evolution.search import Algorithm, Context
from ..problem import Problem
from ..program import Program
from ..program.instructions import LARGEST, decode, parse_instruction
from ..program.operators import IF, opcodes, operator_set
from .costs import live_length
from .selection import Selection, check_selection

MAX_LENGTH = 1_000_000
FEWEST_REGISTERS = 8

#: ``variation(parents, donors, fresh, rng)`` returns a child of each parent.
VariationFunction = Callable[[Code, Code, Code, np.random.Generator], Code]


@dataclass(frozen=True, kw_only=True)
class LinearAlgorithm(Algorithm):
    """Settings that LGP, PLGP and the coevolutionary algorithms share.

    Parameters
    ----------
    length : int
        Instructions per factor.
    population : int
        The number of programs.
    operators : sequence of str
        The operators that programs may use, by spelling or by name.
    registers : int, optional
        Registers per factor. The default is 8, or the number of outputs if that is more.
    constants : (float, float)
        The range of random constants.
    selection : str or callable
        "tournament", "proportional", "rank", "lexicase", "epsilon_lexicase" or "pareto". A callable
        is ``selection(fitness, count, rng)``, and returns the indices of the parents. It may also
        have the parameters `errors`, `weights` and `sizes`.
    tournament_size : int
        Entrants per tournament.
    elitism : float
        The share of the population that is copied unchanged.
    crossover_rate : float
        The share of the other children that come from crossover. The rest are mutants.
    longest_run : int
        The most consecutive instructions that one mutation or crossover replaces.
    variation : callable, optional
        Replaces mutation and crossover. ``variation(parents, donors, fresh, rng)`` gets arrays of
        code, the third of them random, and returns a child of each parent.
    remove_dead_code : bool
        Whether to skip instructions that cannot affect the outputs. It changes only the time.
    cache : str
        "auto" picks the fastest by a cost model. A cache changes only the time. With a loss
        written in Python, none is used.
    cache_memory : int
        The most bytes that the cache may hold.
    """

    caches: ClassVar[tuple[str, ...]] = ("auto", "none")

    length: int = 10
    population: int = 500
    operators: tuple[str, ...] = ("+", "-", "*", "/", "if")
    registers: int | None = None
    constants: tuple[float, float] = (-1.0, 1.0)
    selection: Selection = "tournament"
    tournament_size: int = 5
    elitism: float = 0.1
    crossover_rate: float = 0.5
    longest_run: int = 5
    variation: VariationFunction | None = None
    remove_dead_code: bool = True
    cache: str = "auto"
    cache_memory: int = 2**30

    def __post_init__(self) -> None:
        check_integer("length", self.length, 1, MAX_LENGTH)
        check_integer("population", self.population, 2)
        if self.registers is not None:
            check_integer("registers", self.registers, 1, _core.MAX_REGISTERS)
        check_selection(self.selection, self.tournament_size)
        if check_number("elitism", self.elitism, 0, 1) == 1:
            raise ValueError("elitism must be under 1, or no program would ever change")
        check_number("crossover_rate", self.crossover_rate, 0, 1)
        check_integer("longest_run", self.longest_run)
        if self.variation is not None and not callable(self.variation):
            raise TypeError(f"variation must be a function, not {self.variation!r}")
        check_flag("remove_dead_code", self.remove_dead_code)
        check_choice("cache", self.cache, self.caches)
        check_number("cache_memory", self.cache_memory, 0, 2**60)
        if not isinstance(self.constants, tuple | list) or len(self.constants) != 2:
            raise TypeError(f"constants must be (low, high), not {self.constants!r}")
        low = check_number("the low end of constants", self.constants[0], -LARGEST, LARGEST)
        high = check_number("the high end of constants", self.constants[1], low, LARGEST)
        vars(self).update(operators=operator_set(self.operators), constants=(low, high))

    def register_count(self, problem: Problem) -> int:
        """Return the number of registers on that problem."""
        registers = self.registers or max(FEWEST_REGISTERS, problem.outputs)
        if registers < problem.outputs:
            raise ValueError(
                f"registers is {registers}, but the problem needs {problem.outputs} outputs"
            )
        return registers

    def running_length(self, problem: Problem) -> float:
        """Return about how many of a factor's instructions run, for the cost models."""
        if not self.remove_dead_code:
            return self.length
        return live_length(self.length, self.register_count(problem), problem.outputs)

    def alphabet(self, problem: Problem) -> _core.variation.Alphabet:
        """Return what random instructions are drawn from."""
        return _core.variation.Alphabet(
            opcodes(self.operators), self.register_count(problem), problem.features, self.constants
        )

    def variation_rates(self) -> _core.variation.Variation:
        """Return the settings of the core's mutation and crossover."""
        return _core.variation.Variation(self.crossover_rate, 0, False, self.longest_run)

    def elites(self, size: int) -> int:
        """Return how many members of a population of that size are copied unchanged."""
        return min(max(round(self.elitism * size), self.elitism > 0), size - 1)

    def random_population(
        self, context: Context, size: int, factors: int, generation: int = 0
    ) -> Code:
        """Return random programs: size × factors × length instructions."""
        shape = f"a population of {size:,} programs of {factors * self.length:,} instructions"
        check_memory(shape, 2.5 * 16 * size * factors * self.length)
        alphabet, key = self.alphabet(context.problem), context.key(generation, "population")
        return _core.variation.random_population(
            size, factors, self.length, alphabet, key, context.workers
        )

    def first_population(self, context: Context, size: int, factors: int) -> Code:
        """Return the context's initial programs, and then random ones."""
        context.check_room(size)
        code = self.random_population(context, size, factors)
        for member, program in zip(code, context.initial, strict=False):
            self._write_program(program.evolvable(), member, self.register_count(context.problem))
        return code

    def _write_program(self, program: Program, member: Code, registers: int) -> None:
        extras = any(factor.weights or factor.clip for factor in program.factors)
        if extras or program.bias or program.transform or program.scaling:
            raise ValueError("an initial program may have only instructions, without weights")
        if len(program.factors) > len(member):
            raise ValueError(
                f"an initial program has {len(program.factors)} factors, "
                f"but the algorithm has {len(member)}"
            )
        member[:] = parse_instruction(f"r{registers - 1} = 0")  # changes nothing where it leads
        for slot, factor in zip(member, program.live().factors, strict=False):
            if len(factor.code) > self.length:
                raise ValueError(
                    f"an initial program has a factor of {len(factor.code)} live instructions, "
                    f"but length is {self.length}"
                )
            for operator, target, operands in decode(factor.code):
                read = [operand.number for operand in operands if operand.kind == "register"]
                if (highest := max([0 if operator == IF else target, *read])) >= registers:
                    raise ValueError(
                        f"an initial program uses r{highest}, but registers is {registers}"
                    )
            slot[self.length - len(factor.code) :] = factor.code
