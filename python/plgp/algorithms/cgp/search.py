"""The schemes of CGP. Each advances any number of independent runs, as the first array axis."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._support.arrays import Floats, Indices, Mask
from ..._support.checks import check_memory
from ...evolution.search import Context, Scores, Search
from ...program import Program
from ..selection import Selection, ranking, select
from .crossover import cross
from .genome import GENE_TYPES, Genes, Layout
from .stopping import Tolerance

MUTATIONS = _core.cgp.Mutation.__members__
_REDRAW = _core.cgp.Mutation.point, 1.0


class Breeding(NamedTuple):
    """How one generation comes from the last. `CGP` describes these settings."""

    individuals: int
    offspring: int
    selection: Selection
    tournament_size: int
    crossover: str | None
    crossover_rate: Callable[[int], float]
    mutation: _core.cgp.Mutation
    mutation_rate: float


class CartesianSearch(Search):
    """What the schemes share: keep the elites, and score the children that are new programs."""

    saved = ("genomes", "fitness")

    def __init__(
        self, context: Context, layout: Layout, breeding: Breeding, tolerance: Tolerance | None
    ) -> None:
        self.context, self.layout, self.breeding = context, layout, breeding
        self.tolerance = tolerance
        runs, size, genes = len(context.seeds), breeding.individuals, layout.graph.genes
        check_memory(f"a population of {size:,} genomes", runs * size * (32 * genes + 128))
        context.check_room(size)
        self.genomes: Genes = np.zeros((runs, size, genes), GENE_TYPES[layout.encoding])
        self.fitness: Floats = np.empty((runs, 0))  # empty until `genomes` is scored
        self._mutate(self.genomes, size, generation=0, redraw=True)
        for place, program in enumerate(context.initial):
            layout.write(program, self.genomes[:, place])

    @abstractmethod
    def _breed(self, generation: int) -> tuple[Genes, Indices]:
        """Return the next genomes, and the parent of each as `_inherit` gives it."""

    def step(self, generation: int) -> Scores:
        """Make and score a generation."""
        if not self.fitness.size:
            return self._score(self.genomes, np.empty(0, np.int64))
        return self._score(*self._breed(generation))

    def program(self, run: int, individual: int) -> Program:
        """Return a member of the latest generation."""
        return self.layout.program(self.genomes[run, individual])

    def _inherit(self, parents: Indices, ranked: Indices) -> tuple[Genes, Indices]:
        """Return copies of each run's parents and then its elites, and their flat indices."""
        runs, size, genes = self.genomes.shape
        # Elites come last, so that an equally fit child displaces them: this is neutral drift.
        parent_of = np.concatenate([parents, ranked[:, : size - parents.shape[1]]], axis=1)
        parent_of += np.arange(0, runs * size, size)[:, None]
        return self.genomes.reshape(-1, genes).take(parent_of, axis=0), parent_of

    def _mutate(self, genomes: Genes, count: int, generation: int, redraw: bool = False) -> None:
        """Mutate the first genomes of each run, or redraw all their genes."""
        context, breeding = self.context, self.breeding
        kind, rate = _REDRAW if redraw else (breeding.mutation, breeding.mutation_rate)
        _, _, purpose = context.key(generation, "mutation")
        self.layout.graph.mutate(
            genomes, count, kind, rate, context.seeds, generation, purpose, context.workers
        )

    def _score(self, genomes: Genes, parent_of: Indices) -> Scores:
        """Score the genomes that differ from their parents, and make all the latest generation."""
        problem, workers, graph = self.context.problem, self.context.workers, self.layout.graph
        if callable(problem.loss):
            programs, instructions = graph.compile(genomes, self.genomes, parent_of)
            fitness: Floats = np.zeros(len(instructions))
            fitness[instructions > 0] = problem.score(tuple(programs), workers)
        else:
            fitness, instructions = graph.score(
                genomes, self.genomes, parent_of, problem.data, workers
            )
        shape = genomes.shape[:2]
        fitness, instructions = fitness.reshape(shape), instructions.reshape(shape)
        is_new = instructions > 0
        if parent_of.size:
            fitness = np.where(is_new, fitness, self.fitness.take(parent_of))
        finished = self._converged(genomes, fitness)
        self.genomes, self.fitness = genomes, fitness
        return Scores(fitness, is_new.sum(axis=1), instructions.sum(axis=1), finished)

    def _converged(self, genomes: Genes, fitness: Floats) -> bool | Mask:
        if self.tolerance is None:
            return False
        best = fitness.min(axis=1)
        converged = best <= self.tolerance.worst_fitness
        if not converged.any():
            return False
        if self.fitness.size:
            converged &= best != self.fitness.min(axis=1)  # or else it has been tried
        for run in converged.nonzero()[0]:
            program = self.layout.program(genomes[run, fitness[run].argmin()])
            converged[run] = self.tolerance.is_met_by(program)
        return converged


class Generational(CartesianSearch):
    """Clegg's scheme: each pair of selected parents has two children, crossed and then mutated."""

    def _breed(self, generation: int) -> tuple[Genes, Indices]:
        breeding, context, count = self.breeding, self.context, self.breeding.offspring
        scheme = breeding.selection, breeding.tournament_size
        parents = select(*scheme, self.fitness, count, context, generation, compiled=self._compiled)
        genomes, parent_of = self._inherit(parents, ranking(self.fitness))
        if breeding.crossover and count > 1 and (rate := breeding.crossover_rate(generation)):
            random = partial(context.uniform, generation)
            cross(breeding.crossover, rate, genomes, count // 2, self.layout.nodes, random)
        self._mutate(genomes, count, generation)
        return genomes, parent_of

    def _compiled(self, run: int) -> tuple[_core.Program, ...]:
        genomes = self.genomes[run : run + 1]
        return tuple(self.layout.graph.compile(genomes, genomes, np.empty(0, np.int64))[0])


class OnePlusLambda(CartesianSearch):
    """Every child is a mutant of the best genome."""

    redraws = False

    def _breed(self, generation: int) -> tuple[Genes, Indices]:
        ranked, count = ranking(self.fitness), self.breeding.offspring
        genomes, parent_of = self._inherit(ranked[:, :1].repeat(count, axis=1), ranked)
        self._mutate(genomes, count, generation, self.redraws)
        return genomes, parent_of


class RandomSearch(OnePlusLambda):
    """Every child is drawn afresh."""

    redraws = True


SCHEMES: dict[str, type[CartesianSearch]] = {
    "generational": Generational,
    "1+lambda": OnePlusLambda,
    "random": RandomSearch,
}
