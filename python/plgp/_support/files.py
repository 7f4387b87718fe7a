"""Writing files so that a crash or a full disk never leaves half of one."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_file(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file that appears at `path` once the block ends without error.

    An existing file keeps its owner and mode, and a read-only one is refused. A device, a pipe or
    an open stream such as /dev/stdout is written to directly.
    """
    target = Path(path)
    try:
        if (descriptor := _descriptor(target)) is not None:
            if sys.stdout:
                sys.stdout.flush()  # what was printed earlier comes first
            opened: Any = open(descriptor, "wb", closefd=False)  # noqa: SIM115
        elif target.exists() and not target.is_file():
            opened = target.open("wb")
        else:
            opened = _replacing(target.resolve())
        with opened as file:
            yield file
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(path)
        raise


def _descriptor(path: Path) -> int | None:
    """Return the open file that a path stands for. Opening it anew would empty a file of logs."""
    while path.exists():
        if path.parent.resolve() == Path("/dev/fd").resolve() and path.name.isdigit():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    old = target.stat() if target.exists() else None
    if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):  # root may write anything
        raise PermissionError(errno.EACCES, "The file is read-only")
    temporary = target.with_name(f".plgp-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if old:
                with suppress(OSError):
                    os.chown(temporary, old.st_uid, old.st_gid)
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        new = temporary.stat()
        if old and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            shutil.copyfile(temporary, target)  # only root can give a new file to another user
        else:
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
