"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_file(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` once the block ends without error."""
    if Path(path).exists() and not Path(path).is_file():  # a device or pipe cannot be replaced
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".plgp-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)
