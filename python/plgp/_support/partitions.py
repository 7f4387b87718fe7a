"""A table in parts, of which no process holds all. Nothing here imports Dask."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import islice, starmap
from typing import Any, TypeVar

Result = TypeVar("Result")
#: Takes a partition's number and its contents.
Job = Callable[[int, Any], Result]

#: Results are combined in runs of this many. It is fixed, so that sums repeat exactly.
FAN_IN = 32


class Partitions:
    """Partitions that this process reads one at a time, anew for each pass.

    `cleanup` removes whatever they, and those made of them, have stored.
    """

    #: How many can be worked on at once.
    width = 1

    def __init__(self, read: Callable[[], Iterable[Any]], cleanup: ExitStack) -> None:
        self.read, self.cleanup = read, cleanup

    def total(self, job: Job[Result], combine: Callable[[list[Result]], Result]) -> Result:
        """Return a job's results for all the partitions, combined in their order."""
        return combined_in_runs(starmap(job, enumerate(self.read())), combine)

    def mapped(self, job: Job[Any]) -> "Partitions":
        """Return partitions that are a job's results."""
        return Partitions(lambda: starmap(job, enumerate(self.read())), self.cleanup)

    def replaced(self, job: Job[Any]) -> "Partitions":
        """Return what `mapped` does, stored for many passes. These are then not used again."""
        folder = spill_folder(self.cleanup)
        paths = [spill(folder, *item) for item in enumerate(self.mapped(job).read())]
        return spilled(paths, self.cleanup)


def combined_in_runs(
    results: Iterable[Result], combine: Callable[[list[Result]], Result]
) -> Result:
    """Combine each run of `FAN_IN` results, and then the runs."""
    remaining, runs = iter(results), []
    while run := list(islice(remaining, FAN_IN)):
        runs.append(combine(run))
    return combine(runs)


def spill_folder(cleanup: ExitStack) -> str:
    """Return a temporary folder that only this user can read."""
    return cleanup.enter_context(tempfile.TemporaryDirectory(prefix="plgp-"))


def spill(folder: str, number: int, contents: Any) -> str:
    """Write a partition to a file, and return its path."""
    path = os.path.join(folder, str(number))
    try:
        with open(path, "wb") as file:
            pickle.dump(contents, file, pickle.HIGHEST_PROTOCOL)
    except OSError as error:
        advice = f"{error.strerror}; set TMPDIR to a folder with room for the table"
        raise OSError(error.errno, advice, folder) from None
    return path


def spilled(paths: Iterable[str], cleanup: ExitStack) -> Partitions:
    """Return the partitions that `spill` wrote."""

    def load(path: str) -> Any:
        with open(path, "rb") as file:
            return pickle.load(file)

    return Partitions(lambda: map(load, paths), cleanup)


def is_dask(value: object) -> bool:
    """Return whether a value is a Dask DataFrame, Series or array."""
    return hasattr(type(value), "__dask_graph__") and hasattr(type(value), "to_delayed")


def joblib_client() -> Any:
    """Return the client of joblib's Dask backend, if that is active and this is no worker."""
    if "distributed" not in sys.modules:
        return None
    from distributed import get_worker
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend()
    if type(backend).__name__ != "DaskDistributedBackend":
        return None
    try:
        get_worker()  # a task that waited for others could hold up the last free thread
    except ValueError:
        return backend.client
    return None
