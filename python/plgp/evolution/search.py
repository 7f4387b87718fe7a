"""What an algorithm gives to `evolve`, and what it gets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._support.arrays import Floats, Indices, Mask
from ..problem import Problem
from ..program import Program
from ..program.law import Law

State = dict[str, NDArray[Any]]


@dataclass
class Context:
    """What a search works on, and its source of randomness.

    Random numbers depend on the seed, the generation and a purpose, and on nothing that came
    before. So a search has no random state to save, and runs in lockstep stay independent.

    Attributes
    ----------
    problem : Problem
        The data and the loss.
    seeds : ndarray of uint64
        One for each run that is still going.
    workers : object
        The threads, for native calls. These raise when time is up, or on Ctrl-C.
    initial : tuple of Program
        Programs to start from.
    time_limit : float or None
        The seconds that the run may take.
    """

    problem: Problem
    seeds: NDArray[np.uint64]
    workers: _core.Workers
    initial: tuple[Program, ...] = ()
    time_limit: float | None = None

    def check_room(self, places: int) -> None:
        """Refuse more initial programs than a population has places for."""
        if len(self.initial) > places:
            raise ValueError(f"there are {len(self.initial)} initial programs for {places} places")

    def key(self, generation: int, purpose: str, run: int = 0) -> tuple[int, int, int]:
        """Return the key of a random stream, for native calls or ``numpy.random.default_rng``."""
        return int(self.seeds[run]), generation, crc32(purpose.encode())

    def uniform(self, generation: int, purpose: str, count: int) -> Floats:
        """Return numbers in [0, 1), with the shape (runs, count)."""
        return _core.variation.uniform(self.seeds, generation, crc32(purpose.encode()), count)


class Quality(NamedTuple):
    """A program's accuracy or R² on training and validation rows, and its mean loss on those."""

    training_score: float
    validation_score: float
    validation_loss: float


def r_squared(errors: Floats, variances: Floats) -> float:
    """Return the mean R² of targets with those mean squared errors. A constant target scores 0."""
    varies = variances > 0
    return float(
        np.mean(np.where(varies, 1 - errors / np.where(varies, variances, 1), errors == 0))
    )


class HeldOut(NamedTuple):
    """What models like a solution gave for rows that they were not fitted to."""

    rows: Indices  # of the problem
    folds: Indices  # which model gave each
    outputs: NDArray[Any]  # rows × outputs


class Solution(NamedTuple):
    """A program and how good it is.

    Attributes
    ----------
    program : Program
        The model.
    fitness, validation : float
        Its fitness on training and on validation rows. Without the latter, the second is NaN.
    extrapolates : bool
        Whether it is a formula, which is computed at any distance from the data.
    quality : Quality, optional
        Its scores, from a search that holds out its own validation rows.
    features : tuple
        Indicators and tables of categories that the search made, and numbered after the problem's
        own features. Only an estimator's problem has categories.
    trends : tuple of int
        The features in which the program goes on past the training data.
    held_out : HeldOut, optional
        Its cross-validated outputs, for intervals and reports.
    laws : tuple of Law
        For a formula, each target's constants and noise. Its program reads the columns and gives
        the targets in the user's own units, whatever the problem's are.
    is_approximation : bool
        Whether its errors are a pattern rather than noise, so that a closer model exists.
    """

    program: Program
    fitness: float
    validation: float
    extrapolates: bool = False
    quality: Quality | None = None
    features: tuple[Any, ...] = ()
    trends: tuple[int, ...] = ()
    held_out: HeldOut | None = None
    laws: tuple[Law, ...] = ()
    is_approximation: bool = False


class Scores(NamedTuple):
    """The outcome of one generation. Each count is one number, or one per run.

    Attributes
    ----------
    fitness : ndarray, shape (individuals,) or (runs, individuals)
        The training fitness of each individual.
    evaluations : int or ndarray
        How many programs were scored.
    instructions : int or ndarray
        How many instructions were run over the rows.
    finished : bool or ndarray
        Whether the algorithm's own stopping rule is met.
    chosen : Solution, optional
        The best so far, from a single run that weighs more than fitness in choosing it.
    """

    fitness: Floats
    evaluations: int | Indices
    instructions: int | Indices
    finished: bool | Mask = False
    chosen: Solution | None = None


class Search(ABC):
    """An algorithm at work: its population, and the step from one generation to the next.

    Attributes
    ----------
    saved : tuple of str
        The array attributes that the next generation depends on. A checkpoint stores them. In a
        lockstep search, the first axis of each is the run.
    """

    saved: ClassVar[tuple[str, ...]] = ()
    context: Context

    @abstractmethod
    def step(self, generation: int) -> Scores:
        """Make and score a generation. Generation 0 scores the first population."""

    @abstractmethod
    def program(self, run: int, individual: int) -> Program:
        """Return a member of the latest generation. Individual 0 must exist before any step."""

    def conclude(self, best: Solution) -> tuple[Solution, tuple[Solution, ...]]:
        """Return a run's final solution, given its best so far, and the best at each size."""
        return best, (best,)

    def state(self) -> State:
        """Return all that a checkpoint must store."""
        return {name: np.asarray(getattr(self, name)) for name in self.saved}

    def restore(self, state: State) -> None:
        """Continue from a `state`."""
        vars(self).update({name: state[name] for name in self.saved})

    def keep(self, runs: Mask) -> None:
        """Drop the other runs from a lockstep search."""
        self.context.seeds = self.context.seeds[runs]
        self.restore({name: array[runs] for name, array in self.state().items()})


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """The settings of an algorithm. Subclasses are frozen dataclasses with a default for each."""

    #: Whether a run ends by itself, with no limit from the caller.
    ends_by_itself: ClassVar[bool] = False
    #: Whether it copes with any scale of feature and target, so that estimators need not scale.
    standardizes: ClassVar[bool] = False
    #: Whether it makes its own features of categories, from ``problem.measured``.
    reads_tables: ClassVar[bool] = False

    @abstractmethod
    def start(self, context: Context) -> Search:
        """Return a search that is ready for generation 0."""

    def lockstep_runs(self, problem: Problem) -> int:
        """Return how many runs one search can advance together."""
        return 1
