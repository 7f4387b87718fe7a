"""Opens a file of any format."""

import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import pyarrow as pa

from .._support.files import StrPath
from . import parquet, workbooks
from .cells import FileOptions, Note, Source
from .delimited import open_delimited
from .headings import without_empty_rows, without_header_again


@contextmanager
def open_source(
    path: StrPath,
    wanted: Collection[str],
    options: FileOptions,
    note: Note,
    nulls: Sequence[str] = ("",),
) -> Iterator[Source]:
    """Open a file, or standard input for "-". Errors inside the block get the file's name.

    Cells among `nulls` may be read as empty, which is faster than finding them later.
    """
    with ExitStack() as stack:
        file = _regular_file(path, stack)
        try:
            if file.suffix.lower() in parquet.SUFFIXES:
                yield parquet.open_parquet(file)  # which has no layout, so every row counts
                return
            if file.suffix.lower() in workbooks.SUFFIXES:
                source = workbooks.open_workbook(file, wanted, options.sheet, note)
            else:
                source = open_delimited(file, wanted, options.encoding, nulls, note)
            source = source._replace(blocks=without_empty_rows(source, note))
            yield source._replace(blocks=without_header_again(source, note))
        except (ValueError, pa.ArrowNotImplementedError) as error:
            raise ValueError(f"{path}: {error}") from None
        except OSError as error:  # which is also how Arrow reports damaged data
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def _regular_file(path: StrPath, stack: ExitStack) -> Path:
    """Return a file that can be read twice. What comes from a pipe is copied to one."""
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
        if path != "-" and Path(path).is_file():
            return Path(path)
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), Path(path).name)
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
    return copy
