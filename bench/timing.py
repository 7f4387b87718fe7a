"""One timing, where a race of several would take too long."""

import time


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started
