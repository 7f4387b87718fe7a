"""Runs trials on the cluster behind joblib's Dask backend.

joblib would scatter the data, which is then lost with the worker that holds it. A plugin is kept
by the scheduler, which gives it once to each worker, including those that join or restart later.
"""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from distributed import KilledWorker, WorkerPlugin, as_completed, get_worker

from .._support.cluster import version_check
from .._support.version import __version__
from .data import Data
from .trial import Failure, Record, Trial


class _DataPlugin(WorkerPlugin):
    def __init__(self, data: Data) -> None:
        self.data = data


def on_cluster(
    trials: Mapping[int, Trial], data: Data, client: Any, options: Mapping[str, Any]
) -> Iterator[tuple[int, Record | Failure]]:
    """Yield each trial's key and outcome. Dask reruns the trials of a worker that dies."""
    name, check = f"plgp-{uuid.uuid4().hex}", version_check(__version__)
    attempt = partial(_attempt, plugin=name, check=check)
    client.run(check)
    try:
        client.register_plugin(_DataPlugin(data), name=name)
        blamed = []
        for key, outcome in _submit(attempt, trials, client, options):
            if isinstance(outcome, Failure) and outcome.error.startswith(KilledWorker.__name__):
                blamed.append(key)
            else:
                yield key, outcome
        # Dask also blames trials that only waited on a worker that died, so each goes again alone.
        for key in blamed:
            yield from _submit(attempt, {key: trials[key]}, client, options)
    finally:
        with suppress(KeyError, ValueError):  # from a worker or scheduler that it never reached
            client.unregister_worker_plugin(name)


def _submit(
    attempt: Callable[..., object],
    trials: Mapping[int, Trial],
    client: Any,
    options: Mapping[str, Any],
) -> Iterator[tuple[int, Record | Failure]]:
    tasks = [f"plgp-{uuid.uuid4().hex}" for _ in trials]
    futures = client.map(attempt, list(trials.values()), key=tasks, **options)
    keys = dict(zip(futures, trials, strict=True))
    try:
        for future in as_completed(futures):
            try:
                outcome = future.result()
            except Exception as error:  # such as a trial that has killed several workers
                outcome = Failure.of(error)
            yield keys.pop(future), outcome
            future.release()
    finally:
        client.cancel(list(keys))


def _attempt(trial: Trial, plugin: str, check: Callable[[], None]) -> Record | Failure:
    check()  # the worker may have joined late
    return trial.attempt(get_worker().plugins[plugin].data)
