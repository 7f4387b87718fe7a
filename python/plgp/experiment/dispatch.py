"""Hands trials to joblib's workers, and yields each outcome as it arrives."""

from collections.abc import Generator, Mapping
from concurrent.futures.process import BrokenProcessPool
from itertools import islice

import joblib
from joblib.parallel import MultiprocessingBackend, get_active_backend

from .._support.blas import one_blas_thread
from .data import Data
from .trial import Failure, Record, Trial

Outcomes = Generator[tuple[int, Record | Failure], None, None]


def dispatch(trials: Mapping[int, Trial], data: Data, n_jobs: int | None) -> Outcomes:
    """Run the trials on joblib's active backend, and yield each one's key and outcome."""
    backend, _ = get_active_backend()
    if trials and type(backend).__name__ == "DaskDistributedBackend":
        from .cluster import on_cluster  # needs Dask

        yield from on_cluster(trials, data, backend.client, backend.submit_kwargs)
        return
    waiting = dict(trials)
    while waiting:
        try:
            for key, outcome in _on_workers(dict(waiting), data, n_jobs):
                del waiting[key]
                yield key, outcome
        except BrokenProcessPool:
            # A worker died, and took the pool with it. Run what was under way one by one, so that
            # only the trial that kills its worker fails.
            for key in list(islice(waiting, joblib.effective_n_jobs(n_jobs))):
                try:
                    yield from _on_workers({key: waiting.pop(key)}, data, n_jobs)
                except BrokenProcessPool as error:
                    yield key, Failure.of(error)


def _on_workers(trials: Mapping[int, Trial], data: Data, n_jobs: int | None) -> Outcomes:
    # The multiprocessing backend cannot yield results as they come, and hangs if a worker dies.
    backend = "loky" if isinstance(get_active_backend()[0], MultiprocessingBackend) else None
    parallel = joblib.Parallel(n_jobs, backend, return_as="generator_unordered", batch_size=1)
    with one_blas_thread():  # a limit that the caller has set yields only to this thread
        yield from parallel(joblib.delayed(_attempt)(*item, data) for item in trials.items())


def _attempt(key: int, trial: Trial, data: Data) -> tuple[int, Record | Failure]:
    return key, trial.attempt(data)
