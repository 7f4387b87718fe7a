"""Genomes, and their translation to and from programs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import _core
from ...program import Factor, Program
from ...program.instructions import Instruction, Operand, decode, format_number
from ...program.operators import COPY, IF, opcodes

#: Real or integer genomes. The last axis is the gene.
Genes = NDArray[Any]

GENE_TYPES = {"real": np.float32, "integer": np.int32}
NODE_GENES = 3

_ONE = Operand("constant", value=1.0)


@dataclass
class Layout:
    """What the genes of a genome mean, for a problem's features and outputs."""

    encoding: str
    rows: int
    columns: int
    levels_back: int
    operators: tuple[str, ...]
    constants: tuple[float, ...]
    features: int
    outputs: int

    def __post_init__(self) -> None:
        self.nodes = self.rows * self.columns
        self.terminals = len(self.constants) + self.features
        self.graph = _core.cgp.Graph(
            self.rows,
            self.columns,
            self.levels_back,
            opcodes(self.operators),
            self.constants,
            self.features,
            self.outputs,
        )

    def program(self, genome: Genes) -> Program:
        """Return the active nodes of a member of a population."""
        return Program([Factor(self.graph.code(genome))], self.outputs)

    def read(self, genome: ArrayLike) -> Genes:
        """Check every gene of a user's genome, active or not, and return it as integers."""
        genes = np.asarray(genome)
        if genes.shape != (self.graph.genes,):
            raise ValueError(
                f"a genome must be a flat list of {self.graph.genes} genes (3 for each of "
                f"{self.nodes} nodes, then {self.outputs} for the outputs), "
                f"not of the shape {genes.shape}"
            )
        is_real = self.encoding == "real"
        if genes.dtype.kind not in ("iuf" if is_real else "iu"):
            wanted = "numbers from 0 to 1" if is_real else "integers"
            raise ValueError(f"{self.encoding} genes must be {wanted}, not {genes.dtype}")
        return self.graph.integer_genes(genes.astype(np.float64 if is_real else np.int64))

    def write(self, program: Program, genomes: Genes) -> None:
        """Make `genomes` express the program. Their other nodes stay as they are."""
        wanted = _Placement(self, program).genes
        positions = list(wanted)
        genes = np.zeros(self.graph.genes, np.int32)
        genes[positions] = list(wanted.values())
        encoded = self.graph.real_genes(genes) if self.encoding == "real" else genes
        genomes[..., positions] = encoded[positions]


class _Placement:
    """Puts each instruction of a program in the first free node that can reach its operands."""

    def __init__(self, layout: Layout, program: Program) -> None:
        program = program.evolvable()
        if program != Program([Factor(program.factors[0].code)], program.outputs):
            raise ValueError(
                "an initial program for CGP must be one factor, with nothing but instructions"
            )
        self.layout = layout
        self.genes: dict[int, int] = {}  # by position
        self.addresses: dict[int, int] = {}  # by register
        self.filled = np.zeros(layout.columns, int)
        instructions = decode(program.live().factors[0].code)
        for operator, target, operands in instructions:
            inputs = [self._address(operand) for operand in operands]
            if operator == IF:
                target = self._comparison_target(instructions)
            is_alias = operator == COPY
            self.addresses[target] = inputs[0] if is_alias else self._add(operator.spelling, inputs)
        for output in range(layout.outputs):
            position = NODE_GENES * layout.nodes + output
            self.genes[position] = self._address(Operand("register", output))

    def _comparison_target(self, instructions: Iterator[Instruction]) -> int:
        operator, target, operands = next(instructions)
        if (operator, operands) != (COPY, (_ONE,)) or target in self.addresses:
            raise ValueError(
                "an initial program for CGP may use if only to set a new register to 1"
            )
        return target

    def _address(self, operand: Operand) -> int:
        constants = self.layout.constants
        if operand.kind == "feature":
            return len(constants) + operand.number
        if operand.kind == "register" and operand.number in self.addresses:
            return self.addresses[operand.number]
        if operand.value not in constants:  # a register that was never written has the value 0
            raise ValueError(
                f"an initial program uses the constant {format_number(operand.value)}, "
                "which is not among constants"
            )
        return constants.index(operand.value)

    def _add(self, spelling: str, inputs: list[int]) -> int:
        layout = self.layout
        if spelling not in layout.operators:
            raise ValueError(f"an initial program uses {spelling}, which is not among operators")
        nodes = [address - layout.terminals for address in inputs if address >= layout.terminals]
        first = max(nodes, default=-1) // layout.rows + 1
        last = min(nodes, default=layout.nodes) // layout.rows + layout.levels_back
        free = self.filled[first : last + 1] < layout.rows
        if not free.any():
            raise ValueError("an initial program does not fit: raise nodes or levels_back")
        column = first + int(free.argmax())
        node = column * layout.rows + int(self.filled[column])
        self.filled[column] += 1
        self.genes.update(enumerate([layout.operators.index(spelling), *inputs], NODE_GENES * node))
        return layout.terminals + node
