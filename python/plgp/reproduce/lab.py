"""What a claim is measured with: its sizes, its data and the runs that claims share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from ..evolution.identity import describe
from ..evolution.search import Algorithm
from ..experiment.comparison import compare
from ..experiment.results import Comparison
from ..experiment.store import Store
from .sources import OPENML_IDS, NamedTable, thesis_tables

T = TypeVar("T")

_QUICK_RUNS = 3
_QUICK_GENERATIONS = 10


@dataclass(frozen=True)
class Lab:
    """The options of ``plgp reproduce``, and the ways to run things under them.

    Attributes
    ----------
    folder : Path
        Where tables and plots go. Finished runs are kept in its subfolder ``runs``.
    data : Path or None
        The folder with the thesis's tables.
    table_names : sequence of str
        Which of those to use.
    quick : bool
        Whether to run at a size that takes seconds, and proves nothing.
    runs_wanted, generations_wanted : int or None
        Replace each claim's own number.
    n_jobs : int or None
        How many runs go on at once.
    note : callable
        Tells the user a line of text.
    """

    folder: Path
    data: Path | None = None
    table_names: Sequence[str] = tuple(OPENML_IDS)
    quick: bool = False
    runs_wanted: int | None = None
    generations_wanted: int | None = None
    n_jobs: int | None = None
    note: Callable[[str], None] = print

    def pick(self, full: T, quick: T) -> T:
        """Return whichever suits the size."""
        return quick if self.quick else full

    def runs(self, full: int = 30, quick: int = _QUICK_RUNS) -> int:
        """Return how many runs to make."""
        return self.runs_wanted or self.pick(full, quick)

    def generations(self, full: int, quick: int = _QUICK_GENERATIONS) -> int:
        """Return how many generations a run gets."""
        return self.generations_wanted or self.pick(full, quick)

    @cached_property
    def tables(self) -> list[NamedTable]:
        """The thesis's tables, the digits first. A quick run has only the first."""
        tables = thesis_tables(self.data, self.table_names, self.note)
        return self.pick(tables, tables[:1])

    def alone(self) -> "Lab":
        """Return the lab for timings: one run at a time, and none that was made under load."""
        return replace(self, n_jobs=1, folder=self.folder / "timed")

    def compare(
        self, algorithms: Mapping[str, Algorithm], table: NamedTable, **budget: Any
    ) -> Comparison:
        """Return `plgp.compare` on unscaled features. Runs that any claim has made are reused."""
        options: dict[str, Any] = {"runs": self.runs(), "standardize": False} | budget
        result = compare(
            algorithms,
            table.X,
            table.y,
            task="classification",
            n_jobs=self.n_jobs,
            folder=self.folder / "runs",
            **options,
        )
        if len(result.failures):
            raise RuntimeError(f"a run on {table.name} failed: {result.failures['error'][0]}")
        return result

    def stored(self, measure: Callable[[], T], **depends_on: object) -> T:
        """Return what `measure` gives, in the types of JSON, unless the folder has it already.

        `depends_on` must hold all that the result depends on: algorithms, numbers and text.
        """
        store = Store(self.folder / "runs")
        identity = {name: describe(value) for name, value in depends_on.items()}
        if (value := store.load(identity)) is None:
            store.save(identity, value := measure())
        return value
