"""Parquet: a file, a folder of them, or those that a pattern matches."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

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


def open_parquet(parts: list[str], request: Request) -> Source:
    """Open Parquet files as one table. A folder named like year=2024 adds a column."""
    import pyarrow.dataset as ds  # slow to import

    base = os.path.commonpath([os.path.dirname(part) for part in parts])
    dataset = ds.dataset(parts, partitioning="hive", partition_base_dir=base)
    schemas = [dataset.schema, *(part.physical_schema for part in dataset.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    pandas = dataset.schema.pandas_metadata or {}
    types = {each["field_name"]: each for each in pandas.get("columns", [])}
    not_inputs, read, keys = {}, [], set(map(loose, request.wanted))
    for position, field in enumerate(schema):
        kind = str(field.type)
        if field.name in pandas.get("index_columns", []):
            not_inputs[position] = "it is the table's index"
        elif pa.types.is_nested(field.type) or re.search("binary|extension<(?!.*period)", kind):
            not_inputs[position] = "it holds binary or nested values"
        if position not in not_inputs or loose(field.name) in keys:
            read.append(field.name)

    def blocks() -> Iterator[Block]:
        first, rows = 1, max(_BLOCK_CELLS // max(len(read), 1), 256)
        for part in dataset.get_fragments():  # a dataset's own scanner reads ahead without a limit
            file = pyarrow.parquet.ParquetFile(part.path, buffer_size=2**16, pre_buffer=False)
            shared = ds.get_partition_keys(part.partition_expression)
            for batch in file.iter_batches(rows, columns=read, use_threads=False):
                columns = dict.fromkeys(schema.names, pa.nulls(len(batch), pa.string()))
                stored = dict(zip(batch.schema.names, batch.columns, strict=True))
                for name in read:
                    cells = stored.get(name) or pa.repeat(shared.get(name), len(batch))
                    columns[name] = _plain(cells.cast(schema.field(name).type), types.get(name, {}))
                yield Block(pa.table(columns), np.arange(first, first := first + len(batch)))

    names, style = list(map(tidy, schema.names)), Style(doubtful=",")
    return Source(request, names, blocks(), style=style, is_declared=True, not_inputs=not_inputs)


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
