"""Keeps BLAS to one thread, so that `n_jobs` alone sets the threads and never the result."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds
_lock = threading.Lock()
_holders: list[Any] = []


def _limit() -> Any:
    return _controller().limit(limits=1)


def _on_a_passing_thread(action: Callable[[], object]) -> None:
    # threadpoolctl ignores other threads for as long as the one that set a shared limit lives.
    thread = threading.Thread(target=action)  # an executor takes no work once the script has ended
    thread.start()
    thread.join()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP until the last Python thread that asked for it is done."""
    with _lock:
        if _holders:
            _holders.append(_holders[0])
        else:
            _on_a_passing_thread(lambda: _holders.append(_limit()))
    try:
        with _limit():  # again, as some libraries limit per thread
            yield
    finally:
        with _lock:
            limiter = _holders.pop()
            if not _holders:
                _on_a_passing_thread(limiter.restore_original_limits)
