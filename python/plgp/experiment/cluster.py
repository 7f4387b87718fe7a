"""Runs trials on the cluster behind joblib's Dask backend.

joblib would scatter the data, which is then lost with the worker that holds it. A plugin is kept
by the scheduler, which gives it once to each worker, including those that join or restart later.
"""

import threading
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from distributed import KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker

from .data import Data
from .trial import Failure, Record, Trial

_PATIENCE_SECONDS = 2


class _DataPlugin(WorkerPlugin):
    def __init__(self, data: Data) -> None:
        self.data = data


def on_cluster(
    trials: Mapping[int, Trial], data: Data, client: Any, options: Mapping[str, Any]
) -> Iterator[tuple[int, Record | Failure]]:
    """Yield each trial's key and outcome. Dask reruns the trials of a worker that dies."""
    name = f"plgp-{uuid.uuid4().hex}"
    client.register_plugin(_DataPlugin(data), name=name)
    is_over = threading.Event()
    threading.Thread(target=_revive_workers, args=(client.cluster, is_over), daemon=True).start()
    try:
        blamed = []
        for key, outcome in _submit(trials, name, client, options):
            if isinstance(outcome, Failure) and outcome.error.startswith(KilledWorker.__name__):
                blamed.append(key)
            else:
                yield key, outcome
        # Dask also blames trials that only waited on a worker that died, so each goes again alone.
        for key in blamed:
            yield from _submit({key: trials[key]}, name, client, options)
    finally:
        is_over.set()
        client.unregister_worker_plugin(name)


def _revive_workers(cluster: Any, is_over: threading.Event) -> None:
    """A local cluster gives up on workers that keep dying, and its tasks then wait for ever."""
    while isinstance(cluster, LocalCluster) and not is_over.wait(_PATIENCE_SECONDS):
        if cluster.worker_spec and not cluster.workers:
            cluster.scale(len(cluster.worker_spec))


def _submit(
    trials: Mapping[int, Trial], plugin: str, client: Any, options: Mapping[str, Any]
) -> Iterator[tuple[int, Record | Failure]]:
    tasks = [f"plgp-{uuid.uuid4().hex}" for _ in trials]
    futures = client.map(_attempt, list(trials.values()), plugin=plugin, key=tasks, **options)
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


def _attempt(trial: Trial, plugin: str) -> Record | Failure:
    return trial.attempt(get_worker().plugins[plugin].data)
