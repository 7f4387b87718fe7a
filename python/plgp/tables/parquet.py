"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .cells import Block, Source, tidy

SUFFIXES = (".parquet", ".pq")

_BLOCK_CELLS = 2**20
_WRITTEN_BY_PYTHON = pa.types.is_nested, pa.types.is_boolean, pa.types.is_duration


def open_parquet(path: Path) -> Source:
    """Open a Parquet file. Its numbers stay numbers, and other cells become text."""
    file = pyarrow.parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False)
    return Source(list(map(tidy, file.schema_arrow.names)), _blocks(file), doubtful_marks=",")


def _blocks(file: pyarrow.parquet.ParquetFile) -> Iterator[Block]:
    first, rows = 1, max(_BLOCK_CELLS // max(len(file.schema_arrow), 1), 256)
    for batch in file.iter_batches(rows, use_threads=False):
        columns = {str(position): _plain(column) for position, column in enumerate(batch.columns)}
        yield Block(pa.table(columns), np.arange(first, first + len(batch)))
        first += len(batch)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if any(test(column.type) for test in _WRITTEN_BY_PYTHON):
        cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
        return pa.array(cells, pa.string())
    return column.cast(pa.string())
