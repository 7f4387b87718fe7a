"""Parquet: a file, a folder of them, or those that a pattern matches."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..preparation.spelling import Style
from .cells import Block, Request, Source, loose, tidy

SIGNATURE = b"PAR1"

_BLOCK_CELLS = 2**20


def parts_of(path: str) -> list[str]:
    """Return the files in a folder or of a pattern, with part-2 before part-10."""
    pattern = os.path.join(glob.escape(path), "**") if os.path.isdir(path) else path
    found = filter(os.path.isfile, glob.glob(pattern, recursive=True))
    parts = [part for part in found if not Path(part).name.startswith("_")]  # such as _SUCCESS
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda run: run[0].zfill(20), part))


class Piece(NamedTuple):
    """Consecutive row groups of one file."""

    path: str
    shared: dict[str, Any]  # the cells that the names of its folders give
    groups: range
    first: int  # the number of its first row in the table


class ParquetFiles:
    """Parquet files as one table. A folder named like year=2024 adds a column."""

    def __init__(self, parts: list[str], wanted: Collection[str]) -> None:
        import pyarrow.dataset as ds  # slow to import

        base = os.path.commonpath([os.path.dirname(part) for part in parts])
        dataset = ds.dataset(parts, partitioning="hive", partition_base_dir=base)
        schemas, self._files = [dataset.schema], []
        for part in dataset.get_fragments():
            schemas.append(part.physical_schema)
            shared = ds.get_partition_keys(part.partition_expression)
            sizes = [group.num_rows for group in part.row_groups]
            self._files.append((os.path.abspath(part.path), shared, sizes))
        self.rows = sum(sum(sizes) for *_, sizes in self._files)
        self.schema = pa.unify_schemas(schemas, promote_options="permissive")
        pandas = dataset.schema.pandas_metadata or {}
        self._types = {each["field_name"]: each for each in pandas.get("columns", [])}
        self.not_inputs, self.read, keys = {}, [], set(map(loose, wanted))
        for position, field in enumerate(self.schema):
            kind = str(field.type)
            if field.name in pandas.get("index_columns", []):
                self.not_inputs[position] = "it is the table's index"
            elif pa.types.is_nested(field.type) or re.search("binary|extension<(?!.*period)", kind):
                self.not_inputs[position] = "it holds binary or nested values"
            if position not in self.not_inputs or loose(field.name) in keys:
                self.read.append(field.name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_files": []}  # whoever reads a piece needs no list of the others

    def pieces(self, cells: int) -> list[Piece]:
        """Return all the rows, in pieces of about that many cells if the row groups allow."""
        pieces, first = [], 1
        for path, shared, sizes in self._files:
            start = rows = 0
            for stop, size in enumerate(sizes, 1):
                rows += size
                if rows and (rows * len(self.read) >= cells or stop == len(sizes)):
                    pieces.append(Piece(path, shared, range(start, stop), first))
                    start, first, rows = stop, first + rows, 0
        return pieces

    def blocks(self, piece: Piece, cells: int) -> Iterator[Block]:
        """Yield a piece's rows, in blocks of up to about that many cells."""
        schema, read, first = self.schema, self.read, piece.first
        rows = max(cells // max(len(read), 1), 256)
        # A dataset's own scanner reads ahead without a limit.
        from pyarrow.parquet import ParquetFile  # slow to import

        file = ParquetFile(piece.path, buffer_size=2**16, pre_buffer=False)
        for batch in file.iter_batches(rows, list(piece.groups), read, use_threads=False):
            columns = dict.fromkeys(schema.names, pa.nulls(len(batch), pa.string()))
            stored = dict(zip(batch.schema.names, batch.columns, strict=True))
            for name in read:
                column = stored.get(name) or pa.repeat(piece.shared.get(name), len(batch))
                column = column.cast(schema.field(name).type)
                columns[name] = _plain(column, self._types.get(name, {}))
            yield Block(pa.table(columns), np.arange(first, first := first + len(batch)))


def open_parquet(parts: list[str], request: Request) -> Source:
    """Open Parquet files as one table."""
    files = ParquetFiles(parts, request.wanted)
    pieces = files.pieces(_BLOCK_CELLS)
    return Source(
        request,
        list(map(tidy, files.schema.names)),
        (block for piece in pieces for block in files.blocks(piece, _BLOCK_CELLS)),
        style=Style(doubtful=","),
        is_declared=True,
        not_inputs=files.not_inputs,
        files=files,
    )


def _plain(column: Any, in_pandas: dict[str, Any]) -> pa.Array:
    """Return numbers, truth values and times as they are, and all else as text."""
    kind, types = column.type, pa.types
    is_categorical = in_pandas.get("pandas_type") == "categorical"
    if types.is_nested(kind) or (is_categorical and types.is_boolean(kind)):
        return pa.array([None if c is None else str(c) for c in column.to_pylist()], pa.string())
    if (dtype := str(in_pandas.get("numpy_type"))).startswith("period"):
        ordinals = column.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=dtype[7:-1]).start_time)
    if types.is_date(kind):
        return column.cast(pa.timestamp("us"))
    if types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    is_kept = types.is_primitive(kind) and not (types.is_time(kind) or types.is_null(kind))
    return column if is_kept and not is_categorical else column.cast(pa.string())
