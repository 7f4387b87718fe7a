"""Partitions and jobs on Dask.

Every result is a task's, and nothing is scattered, so Dask recomputes what a dead worker held.
"""

import importlib
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import dask
import distributed
from distributed.protocol import pickle

from .allocator import reusing_memory
from .partitions import (
    FAN_IN,
    Job,
    Partitions,
    Result,
    combined_in_runs,
    spill,
    spill_folder,
    spilled,
)
from .version import __version__

#: More results than this are combined on the workers first, which costs a round trip.
_MOST_GATHERED = 2 * FAN_IN
_FETCHED_AT_ONCE = 12


class OnCluster(Partitions):
    """Partitions that stay on a cluster's workers."""

    def __init__(self, client: Any, futures: Sequence[Any], cleanup: ExitStack) -> None:
        self.client, self.futures, self.cleanup = client, futures, cleanup
        cleanup.callback(_release, futures)

    @property
    def width(self) -> int:  # type: ignore[override]
        """How many can be worked on at once."""
        return max(min(sum(self.client.nthreads().values()), len(self.futures)), 1)

    def total(self, job: Job[Result], combine: Callable[[list[Result]], Result]) -> Result:
        """Return a job's results for all the partitions, combined in their order."""
        with ExitStack() as cleanup:
            futures = _submit(self.client, job, self.futures)
            cleanup.callback(_release, futures)
            while len(futures) > _MOST_GATHERED:
                runs = [futures[at : at + FAN_IN] for at in range(0, len(futures), FAN_IN)]
                combined = _submit(self.client, partial(_combine, combine), runs)
                cleanup.callback(_release, combined)
                _release(futures)
                futures = combined
            return combined_in_runs(_gather(self.client, futures), combine)

    def mapped(self, job: Job[Any]) -> Partitions:
        """Return partitions that are a job's results, in place of these."""
        # The job may be large, so each worker fetches it once.
        shared = _submit(self.client, partial(_constant, job), [None])
        futures = _submit(self.client, _apply, self.futures, shared=shared[0])
        results = OnCluster(self.client, futures, self.cleanup)
        _release([*self.futures, *shared])
        return results

    replaced = mapped


def partitions_of(delayed: Sequence[Any], cleanup: ExitStack) -> Partitions:
    """Compute partitions on the current client's cluster, or without one to temporary files."""
    try:
        client = distributed.get_client()
    except ValueError:
        write = dask.delayed(partial(spill, spill_folder(cleanup)), pure=False)
        return spilled(dask.compute(*(write(*item) for item in enumerate(delayed))), cleanup)
    client.run(version_check())
    return OnCluster(client, client.compute(list(delayed)), cleanup)


def partitions_on(
    client: Any, job: Job[Any], items: Sequence[Any], cleanup: ExitStack
) -> Partitions:
    """Return partitions that are a job's results for some items."""
    client.run(version_check())
    return OnCluster(client, _submit(client, job, items), cleanup)


def results_on(
    client: Any, job: Job[Result], items: Sequence[Any], check: Callable[[], None]
) -> list[Result]:
    """Return a job's result for each item and its number, unless `check` raises meanwhile."""
    futures = _submit(client, job, items)
    try:
        return _gather(client, futures, check)
    finally:
        _release(futures)


def version_check(wanted: str = __version__) -> Callable[[], None]:
    """Return a function that raises on a worker without this version of plgp."""

    def check() -> None:  # nested, so that Dask sends its code, and a worker needs no plgp for it
        try:
            found = f"plgp {importlib.import_module('plgp').__version__}"
        except ImportError:
            found = "no plgp"
        if found != f"plgp {wanted}":
            raise RuntimeError(f"a Dask worker has {found}: install plgp {wanted} on every worker")

    return check


def _submit(client: Any, job: Any, items: Sequence[Any], /, **options: Any) -> list[Any]:
    # Dask learns how long tasks take by the first words of their keys.
    name = f"plgp-{getattr(job, 'func', job).__name__.strip('_')}-{uuid.uuid4().hex}"
    numbers = range(len(items))
    # As bytes, the scheduler need not rebuild the job and then pickle it again for each task.
    task = partial(_run, pickle.dumps(job))
    return client.map(
        task, numbers, items, key=[(name, at) for at in numbers], pure=False, **options
    )


def _gather(
    client: Any, futures: Sequence[Any], check: Callable[[], None] = lambda: None
) -> list[Any]:
    """Fetch results while others are still being made. `check` may raise, to give up."""
    results, ready = dict[Any, Any](), []
    # Ctrl-C within a `gather` of unfinished futures would leave it waiting, and later logging.
    for future in distributed.as_completed(futures, loop=client.loop):
        check()
        ready.append(future)
        is_last = len(results) + len(ready) == len(futures)
        if is_last or len(ready) == _FETCHED_AT_ONCE or future.status == "error":
            results.update(zip(ready, client.gather(ready), strict=True))
            ready = []
    return [results[future] for future in futures]


def _run(job: bytes, number: int, item: Any, **options: Any) -> Any:
    with reusing_memory():
        return pickle.loads(job)(number, item, **options)


def _constant(value: Any, *_: Any) -> Any:
    return value


def _apply(number: int, contents: Any, shared: Job[Result]) -> Result:
    return shared(number, contents)


def _combine(combine: Callable[[list[Result]], Result], _: int, results: list[Result]) -> Result:
    return combine(results)


def _release(futures: Sequence[Any]) -> None:
    for future in futures:
        future.release()
