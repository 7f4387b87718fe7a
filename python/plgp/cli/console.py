"""Standard output, standard error, output files and signals."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import click

from .._support.files import atomic_file


def say(message: str) -> None:
    """Write one line to standard error. If nobody is reading, the work goes on."""
    try:
        click.echo(" ".join(map(str.strip, message.strip().splitlines())), err=True)
    except OSError:
        _discard(sys.stderr)


def describe(error: BaseException) -> str:
    """Return an error's cause, in the user's terms."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory ({error})" if str(error) else "out of memory"
    return str(error)


def write(parts: Iterable[str], path: str | None = None) -> None:
    """Write a result as UTF-8: to standard output, or to a file that appears only when whole."""
    if path not in (None, "-"):
        with atomic_file(path) as file:
            file.writelines(part.encode() for part in parts)
        return
    if sys.stdout is None:
        raise OSError("standard output is closed")
    for part in parts:
        rest = memoryview(part.encode())
        try:
            while rest:  # an unbuffered stream may take only some
                rest = rest[sys.stdout.buffer.write(rest) :]
            sys.stdout.buffer.flush()
        except OSError as error:
            _discard(sys.stdout)
            error.filename = "standard output"
            raise


def _discard(stream: IO[str]) -> None:
    """Send what is left in a broken stream nowhere, or Python would complain again at exit."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def check_output(path: str | None, *others: str | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or is one of `others`."""
    if path is None or path == "-":
        return
    file = Path(path)
    for other in filter(None, others):
        both_exist = file.exists() and os.path.exists(other)
        if file.samefile(other) if both_exist else file.resolve() == Path(other).resolve():
            raise click.UsageError(f"writing to {path} would overwrite {other}")
    if file.is_dir() or path.endswith(os.sep):
        raise click.UsageError(f"cannot write to {path!r}: it is a folder")
    if file.exists() and not os.access(file, os.W_OK):
        raise click.UsageError(f"cannot write to {path}: it is read-only")
    if file.is_file() or not file.exists():
        try:
            tempfile.TemporaryFile(dir=file.resolve().parent).close()
        except OSError as error:
            raise click.UsageError(f"cannot write to {path}: {error.strerror}") from None


@contextmanager
def handling(handler: Callable[[int, Any], object], *signals: signal.Signals) -> Iterator[None]:
    """Handle those signals inside the block."""
    allowed = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handler) for number in signals if allowed}
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)
