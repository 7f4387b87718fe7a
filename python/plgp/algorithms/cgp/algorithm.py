"""The settings of CGP, and their checks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from ... import _core
from ..._support.checks import check_choice, check_integer, check_number
from ...evolution.search import Algorithm, Context, Search
from ...problem import Problem
from ...program import Program
from ...program.instructions import LARGEST, single
from ...program.operators import operator_set
from ..selection import Selection, check_selection
from .crossover import CROSSOVERS, variable_rate
from .genome import GENE_TYPES, NODE_GENES, Layout
from .search import MUTATIONS, SCHEMES, Breeding
from .stopping import Tolerance

MAX_NODES = _core.MAX_REGISTERS - 1
# Past these sizes of a batch, Python's share of the time is too small to be worth the memory.
_LOCKSTEP_GENES = 2**21
_LOCKSTEP_ROWS = 2**23


@dataclass(frozen=True, kw_only=True)
class CGP(Algorithm):
    """Cartesian GP: each genome wires up a grid of nodes. The defaults are Clegg's settings.

    Parameters
    ----------
    nodes : int, optional
        The number of nodes: 10, unless `columns` is given.
    rows, columns : int
        The grid. By default the nodes form one row.
    levels_back : int, optional
        How many earlier columns a node may read. The default is all. Constants and features are
        always in reach, and an output may read any node.
    operators : sequence of str
        The functions of nodes. "div1" divides, with ``x / 0 = 1``. An "if" node gives 1 where its
        first input is less than its second, and else 0.
    constants : sequence of float
        The terminals besides the features.
    encoding : "real" or "integer"
        A real gene lies in [0, 1], and picks ``floor(gene * choices)``.
    scheme : "generational", "1+lambda" or "random"
        "generational" selects parents, crosses and mutates. "1+lambda" mutates the best genome,
        which any child that is as good replaces. "random" draws new genomes, as a control.
    population : int
        The number of genomes. "1+lambda" ignores it, and has one more than `offspring`.
    offspring : int, optional
        Children per generation. The best of the old genomes fill the other places. The default
        leaves two such places, and is 4 for "1+lambda".
    selection, tournament_size
        As for `plgp.algorithms.linear.LinearAlgorithm`. Only "generational" selects and crosses.
    crossover : str or None
        For real genes, "arithmetic" or "arithmetic_per_gene". For integers, "one_point",
        "node_point", "node_swap" or "uniform". None or "none" turns it off. "auto" is
        "arithmetic" for real genes, and none for integers.
    crossover_rate : float, "variable" or callable
        The share of pairs of parents that are crossed, or a function from the generation to that
        share. "variable" falls from 0.9 at generation 1 to 0 at generation 180.
    mutation : "point", "one_gene" or "active"
        "point" redraws each gene of a child with the probability `mutation_rate`. "one_gene"
        redraws one gene with that probability. "active" changes genes until it hits an active one.
    mutation_rate : float
        See `mutation`.
    tolerance : float, optional
        For regression. The run ends, with ``run.stopped == "finished"``, once every error of its
        best program on the training rows is under this. Clegg's is 0.01.
    """

    nodes: int | None = None
    rows: int = 1
    columns: int | None = None
    levels_back: int | None = None
    operators: tuple[str, ...] = ("+", "-", "*", "div1")
    constants: tuple[float, ...] = (1.0,)
    encoding: str = "real"
    scheme: str = "generational"
    population: int = 50
    offspring: int | None = None
    selection: Selection = "tournament"
    tournament_size: int = 20
    crossover: str | None = "auto"
    crossover_rate: float | str | Callable[[int], float] = 0.5
    mutation: str = "point"
    mutation_rate: float = 0.2
    tolerance: float | None = None

    def __post_init__(self) -> None:
        check_choice("encoding", self.encoding, GENE_TYPES)
        check_choice("scheme", self.scheme, SCHEMES)
        check_integer("population", self.population, 2)
        if self.offspring is not None:
            check_integer("offspring", self.offspring)
            check_integer("offspring", self.offspring, 1, self.individuals)
        check_selection(self.selection, self.tournament_size)
        if isinstance(self.crossover_rate, str):
            check_choice("crossover_rate as text", self.crossover_rate, ["variable"])
        elif not callable(self.crossover_rate):
            check_number("crossover_rate", self.crossover_rate, 0, 1)
        check_choice("mutation", self.mutation, MUTATIONS)
        check_number("mutation_rate", self.mutation_rate, 0, 1)
        if self.tolerance is not None and check_number("tolerance", self.tolerance) == 0:
            raise ValueError("tolerance must be above 0; to stop at an exact fit, give target=0")
        vars(self).update(
            nodes=self._checked_nodes(),
            operators=operator_set(self.operators),
            constants=self._checked_constants(),
            crossover=self._checked_crossover(),
        )

    def _checked_nodes(self) -> int:
        rows = check_integer("rows", self.rows)
        if self.levels_back is not None:
            check_integer("levels_back", self.levels_back)
        grid = None if self.columns is None else rows * check_integer("columns", self.columns)
        nodes = (grid or 10) if self.nodes is None else self.nodes
        nodes = check_integer("nodes", nodes, 1, MAX_NODES)
        if grid not in (None, nodes):
            raise ValueError(f"nodes is {nodes}, but rows × columns is {grid}")
        if nodes % rows:
            raise ValueError(f"{nodes} nodes do not fill {rows} rows: give columns, or other nodes")
        return nodes

    def _checked_constants(self) -> tuple[float, ...]:
        given: object = self.constants
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise TypeError(f"constants must be a list of numbers, not {given!r}")
        return tuple(
            single(check_number("each constant", value, -LARGEST, LARGEST)) for value in given
        )

    def _checked_crossover(self) -> str | None:
        if self.crossover is None:
            return None
        check_choice("crossover", self.crossover, ["auto", "none", *CROSSOVERS])
        if self.crossover not in CROSSOVERS:
            return "arithmetic" if (self.crossover, self.encoding) == ("auto", "real") else None
        needed = CROSSOVERS[self.crossover].encoding
        if needed != self.encoding:
            suited = [name for name, kind in CROSSOVERS.items() if kind.encoding == self.encoding]
            raise ValueError(
                f"the crossover {self.crossover!r} needs encoding={needed!r}; "
                f"the {self.encoding} encoding takes {', '.join(map(repr, suited))} or None"
            )
        return self.crossover

    @property
    def individuals(self) -> int:
        """The number of genomes in a generation."""
        return int(1 + (self.offspring or 4) if self.scheme == "1+lambda" else self.population)

    def crossover_rate_at(self, generation: int) -> float:
        """Return the crossover rate with which a generation is bred."""
        rate = variable_rate if isinstance(self.crossover_rate, str) else self.crossover_rate
        if not callable(rate):
            return rate
        return check_number(f"crossover_rate at generation {generation}", rate(generation), 0, 1)

    def decode(self, genome: ArrayLike, features: int = 1, outputs: int = 1) -> Program:
        """Return the program of a genome's active nodes.

        Parameters
        ----------
        genome : array-like
            A function and two inputs for each node, column by column, and then the outputs.
            Functions count through `operators`. Inputs and outputs count through the constants,
            the features and the nodes.
        features, outputs : int
            How many the problem has.

        Returns
        -------
        Program

        Examples
        --------
        >>> print(CGP(nodes=2, encoding="integer").decode([0, 0, 1, 2, 2, 2, 3]))
        r1 = 1 + x0
        r0 = r1 * r1
        """
        layout = self.layout(check_integer("features", features), check_integer("outputs", outputs))
        return layout.program(layout.read(genome))

    def layout(self, features: int, outputs: int) -> Layout:
        """Return what the genes mean on a problem of that shape."""
        assert self.nodes is not None
        columns = self.nodes // self.rows
        grid = self.rows, columns, self.levels_back or columns
        return Layout(self.encoding, *grid, self.operators, self.constants, features, outputs)

    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""
        problem = context.problem
        elites = 1 if self.scheme == "1+lambda" else min(2, self.population - 1)
        breeding = Breeding(
            individuals=self.individuals,
            offspring=int(self.offspring or self.individuals - elites),
            selection=self.selection,
            tournament_size=self.tournament_size,
            crossover=self.crossover,
            crossover_rate=self.crossover_rate_at,
            mutation=MUTATIONS[self.mutation],
            mutation_rate=self.mutation_rate,
        )
        tolerance = None if self.tolerance is None else Tolerance(self.tolerance, problem)
        layout = self.layout(problem.features, problem.outputs)
        return SCHEMES[self.scheme](context, layout, breeding, tolerance)

    def lockstep_runs(self, problem: Problem) -> int:
        """Return how many runs one search can advance together."""
        assert self.nodes is not None
        genes = NODE_GENES * self.nodes + problem.outputs
        return max(
            min(_LOCKSTEP_GENES // genes, _LOCKSTEP_ROWS // problem.rows) // self.individuals, 1
        )
