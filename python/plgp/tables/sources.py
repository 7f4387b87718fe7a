"""Opens a file of any format."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import pyarrow as pa

from .._support.files import StrPath
from ..preparation.spelling import Style
from . import parquet, workbooks
from .cells import LayoutError, Request, Source, listed
from .delimited import open_delimited
from .rows import without_filler


@contextmanager
def open_source(path: StrPath, request: Request) -> Iterator[Source]:
    """Open a file, or standard input for "-". Errors inside the block get the file's name."""
    source = None
    with ExitStack() as stack:
        try:
            source = _open(os.fspath(path), request, stack)
            if line := source.data_as_header:
                raise LayoutError(
                    f"there seems to be no header, since {source.unit} {line} looks like data (if "
                    f"it is the header, say --skip-lines {line - 1})"
                )
            if mark := request.options.decimal:
                source.style = Style(mark, "")
            if not source.is_declared:
                source.blocks = without_filler(source.blocks, source)
            yield source
        except (ValueError, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            hint = ""
            if isinstance(error, LayoutError) and source and source.beginning:
                hint = (
                    f". The file begins {listed(source.beginning[:3])}; --skip-lines, --no-header "
                    "and --separator set its layout"
                )
            raise ValueError(f"{path}: {error}{hint}") from None
        except OSError as error:  # which is also how Arrow reports damaged data
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def _open(path: str, request: Request, stack: ExitStack) -> Source:
    """Tell the format by how the file starts, since its name may say nothing or be wrong."""
    is_several = path != "-" and (os.path.isdir(path) or not os.path.exists(path))
    parts = (is_several and parquet.parts_of(path)) or [_regular_file(path, stack)]
    for part in parts:
        with open(part, "rb") as file:
            start = file.read(4)
        if is_several and start != parquet.SIGNATURE:
            raise ValueError(f"several files can be read only if they are Parquet, unlike {part}")
    if start == parquet.SIGNATURE:
        return parquet.open_parquet(parts, request)
    if start in workbooks.SIGNATURES:
        return workbooks.open_workbook(part, request)
    return open_delimited(part, request, stack)


def _regular_file(path: str, stack: ExitStack) -> str:
    """Return a file that can be read twice. What comes from a pipe is copied to one."""
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
        if path != "-" and os.path.isfile(path):
            return path
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), Path(path).name)
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
    return str(copy)
