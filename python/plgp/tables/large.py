"""Reads Parquet that is too large for memory: a sample now, and the rest in partitions.

The sample decides how each column is read, as a whole file otherwise does.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._support.arrays import Indices, Mask
from .._support.partitions import Partitions
from .._support.splitting import ALWAYS_TRAINING, row_hashes
from .._support.ties import Keys, Ties
from ..preparation.survey import Part
from .cells import Block, Source
from .parquet import ParquetFiles, Piece
from .training import Table, read_aside
from .values import Column

#: A table with more cells than this stays in its files.
MOST_CELLS = 2**25
SAMPLE_ROWS, PARTITION_CELLS = 250_000, 2**22
_SAMPLE_CELLS = 2**23
#: The sample gets a row for each of up to this many targets, so that it shows every class.
_MOST_TARGETS = 1024


class _Glance(NamedTuple):
    drawn: Block
    targets: Block  # a row for each distinct one


@dataclass
class LargeTable:
    """Pass `narrow` to `read_table`. If `rows` is then set, the table it gave is only a sample."""

    seed: int
    client: Any  # of a Dask cluster, if there is one
    cleanup: ExitStack
    rows: int | None = None

    def narrow(self, source: Source, roles: dict[int, str]) -> None:
        """Leave only a sample in a source, if it is large and Parquet."""
        files: ParquetFiles | None = source.files
        if files is None or files.rows * len(files.read) <= MOST_CELLS:
            return
        self.rows, self._roles, self._blocks = files.rows, roles, self._partitions(files)
        size = min(SAMPLE_ROWS, max(_SAMPLE_CELLS / len(files.read), SAMPLE_ROWS / 25))
        target = next(at for at, role in roles.items() if role == "the target")
        drawn, targets = self._blocks.total(
            partial(_glance, target, size / files.rows, self.seed), partial(_merged, target)
        )
        others = _take(targets, np.flatnonzero(~np.isin(targets.lines, drawn.lines)))
        both, self._others = _joined([drawn, others]), others.lines
        source.blocks = iter([_take(both, both.lines.argsort())])
        # It shares what the sample will show of the order of dates.
        self._source = replace(
            source, request=source.request._replace(note=_unsaid), blocks=iter(()), files=None
        )

    def _partitions(self, files: ParquetFiles) -> Partitions:
        pieces = files.pieces(PARTITION_CELLS)
        if self.client is not None:
            from .._support.cluster import partitions_on  # needs Dask

            return partitions_on(self.client, partial(_whole, files), pieces, self.cleanup)

        def read() -> Iterator[Block]:
            for piece in pieces:
                yield from files.blocks(piece, PARTITION_CELLS)

        return Partitions(read, self.cleanup)

    def is_drawn(self, sample: Table) -> Mask:
        """Return which of the sample's rows were drawn at random."""
        assert sample.lines is not None
        return ~np.isin(sample.lines, self._others)

    def without(self, sample: Table, held: Mask) -> Partitions:
        """Return all the rows but some of the sample's, and their copies and groups."""
        positions = {
            name: at
            for at, name in enumerate(self._source.names)
            if self._roles.get(at) != "ignored"
        }
        keys = _keys(sample.lines, sample.X, sample.y, sample.groups)
        reader = _Reader(
            self._source,
            {name: (positions[name], dtype.kind) for name, dtype in sample.X.dtypes.items()},
            {role: at for at, role in self._roles.items()},
            sample.y.dtype.kind,
            Ties(keys, np.where(held, 0, ALWAYS_TRAINING)) if held.any() else None,
        )
        return self._blocks.mapped(partial(_read, reader))


class _Reader(NamedTuple):
    """What the sample has decided. Kinds are NumPy's letters."""

    source: Source
    inputs: dict[str, tuple[int, str]]  # the position and kind of each
    roles: dict[str, int]
    target_kind: str
    held: Ties | None


def _read(reader: _Reader, number: int, block: Block) -> Part:
    def column(at: int) -> Column:
        return Column.of(reader.source, block, at)

    target = column(reader.roles["the target"])
    y = pd.Series(_values(target, "f" if reader.target_kind == "f" else "O"), name=target.name)
    if not (known := y.notna().to_numpy()).all():
        block, y = _take(block, np.flatnonzero(known)), y[known].reset_index(drop=True)
    if reader.target_kind != "f":
        y = y.astype(np.int64 if reader.target_kind == "i" else object)
    inputs = {name: _values(column(at), kind) for name, (at, kind) in reader.inputs.items()}
    X = pd.DataFrame(inputs, copy=False)
    groups, sigma = (
        read_aside(column(reader.roles[role]), role) if role in reader.roles else None
        for role in ("the groups", "sigma")
    )
    part = Part.of(number, (X, y, None, groups, sigma))
    if reader.held is None or not part.rows:
        return part
    is_free = reader.held.folds_of(_keys(block.lines, X, y, groups)) == ALWAYS_TRAINING
    return part.take(np.flatnonzero(is_free))


def _values(column: Column, kind: str) -> Any:
    if kind in "Mm":
        return column.as_times("time" if kind == "M" else "duration")
    return column.as_numbers() if kind == "f" else column.text


def _keys(lines: Any, X: pd.DataFrame, y: pd.Series, groups: pd.Series | None) -> Keys:
    return Keys(lines, row_hashes(X, pd.util.hash_array(y.to_numpy())), groups)


def _unsaid(_: str) -> None:
    """The sample's notes stand for those of the partitions."""


def _whole(files: ParquetFiles, _: int, piece: Piece) -> Block:
    return _joined(list(files.blocks(piece, PARTITION_CELLS)))


def _glance(target: int, share: float, seed: int, number: int, block: Block) -> _Glance:
    # The fit's own sample must not be drawn with the same numbers.
    chances = np.random.default_rng([seed, number, 1]).random(len(block.lines))
    return _Glance(_take(block, np.flatnonzero(chances < share)), _distinct(block, target))


def _merged(target: int, glances: list[_Glance]) -> _Glance:
    drawn, targets = map(_joined, zip(*glances, strict=True))
    return _Glance(drawn, _distinct(targets, target))


def _distinct(block: Block, target: int) -> Block:
    is_first = ~block.cells[target].to_pandas().duplicated()
    return _take(block, np.flatnonzero(is_first)[:_MOST_TARGETS])


def _take(block: Block, rows: Indices) -> Block:
    return Block(block.cells.take(rows), block.lines[rows])


def _joined(blocks: Any) -> Block:
    cells, lines = zip(*blocks, strict=True)
    return Block(pa.concat_tables(cells), np.concatenate(lines))
