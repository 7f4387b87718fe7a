"""Reads a whole file into features and a target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from .._support.arrays import Mask
from .._support.checks import check_choice
from .._support.files import StrPath
from .cells import Block, FileOptions, Note, Source, counted, find_columns, listed, quote
from .headings import note_headings, wordy_rows
from .kinds import holds_numbers, infer_task, read_feature, read_labels
from .sources import open_source
from .spelling import MISSING
from .values import Column

TASKS = ("classification", "regression")


@dataclass(frozen=True)
class Table:
    """Data to learn from.

    Attributes
    ----------
    X : DataFrame
        Columns of float64 and of categories. Either may have missing values.
    y : Series
        The target, under its name, with none missing.
    task : str
        "classification" or "regression".
    reason : str
        Why that task was inferred. It is empty if the task was given.
    notes : tuple of str
        All that was skipped or not read at face value. Show these to the user.
    """

    X: pd.DataFrame
    y: pd.Series
    task: str
    reason: str = ""
    notes: tuple[str, ...] = ()

    def summary(self) -> list[str]:
        """Return sentences on the table's shape, the kinds of its columns, and the task."""
        categories = self.X.columns[self.X.dtypes == "category"]
        kinds = f"{self.X.shape[1] - len(categories):,} numeric"
        if len(categories):
            kinds += f", {len(categories):,} categorical: {listed(categories, 6)}"
        lines = [f"Read {counted(len(self.X), 'row')}; the inputs are {kinds}."]
        gaps = self.X.isna().sum()
        if gaps.any():
            where = listed(gaps.index[gaps > 0], 6)
            lines.append(f"Found {counted(int(gaps.sum()), 'missing value')}, in {where}.")
        task = f"Task: {self.task} of {quote(self.y.name)}"
        if self.task == "classification":
            labels = sorted(self.y.unique().tolist())
            task += f" into {len(labels):,} classes ({listed(labels, 5)})"
        return [
            *lines,
            f"{task}, as it {self.reason}; --task overrides." if self.reason else f"{task}.",
        ]


def read_table(
    path: StrPath,
    target: str | None,
    task: str | None = None,
    *,
    ignore: Sequence[str] = (),
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    options: FileOptions | None = None,
) -> Table:
    """Read a CSV, TSV, Excel or Parquet file.

    Parameters
    ----------
    path : path
        Its ending tells the format. "-" is standard input.
    target : str
        The column to predict. Here and below, letter case and spacing need not match. None is
        refused, with a list of the columns.
    task : "classification" or "regression", optional
        By default, the target's values decide.
    ignore, numeric, categorical : sequence of str
        Columns to leave out, or to read in that way. The cells decide for the others.
    options : FileOptions, optional
        The encoding, decimal mark and sheet.

    Returns
    -------
    Table

    Raises
    ------
    ValueError
        If the file cannot be read without guessing. The message names the place and the cause.
    """
    if task is not None:
        check_choice("task", task, TASKS)
    options = options or FileOptions()
    notes: list[str] = []
    note = notes.append
    with open_source(path, [target] if target else [], options, note, MISSING) as source:
        if not target:
            last = f", ending with {quote(source.names[-1])}" if len(source.names) > 12 else ""
            choice = listed(source.names) + last
            raise ValueError(f"name the column to predict with --target: one of {choice}")
        (position,) = find_columns([target], source.names)
        kinds = {position: "the target"}
        for kind, names in ("ignored", ignore), ("numeric", numeric), ("categorical", categorical):
            for index in find_columns(names, source.names):
                if kinds.setdefault(index, kind) != kind:
                    raise ValueError(f"{quote(source.names[index])} is {kinds[index]} and {kind}")
        used = [name for at, name in enumerate(source.names) if name and kinds.get(at) != "ignored"]
        find_columns(used, source.names)  # refuses a name that is there twice
        columns = _read_columns(source, options.decimal)
        keep = _usable_rows(columns, columns[position], note)
        if not keep.all():
            columns = [column.filter(keep) for column in columns]
        if keep.sum() < 2:
            raise ValueError("there is only one row to learn from")
        reason = ""
        if task is None:
            task, reason = infer_task(columns[position])
        y = _read_target(columns[position], task, note)
        X = _read_features(columns, kinds, note)
    known = y.notna().to_numpy()
    if not known.all():
        X, y = X[known].reset_index(drop=True), y[known].reset_index(drop=True)
    return Table(X, y, task, reason, tuple(notes))


def _read_columns(source: Source, decimal: str | None) -> list[Column]:
    blocks = list(source.blocks)
    if not blocks:
        raise ValueError("there are no rows below the header")
    cells = pa.concat_tables(block.cells for block in blocks)
    lines = np.concatenate([block.lines for block in blocks])
    return [Column.of(source, Block(cells, lines), at, decimal) for at in range(len(source.names))]


def _usable_rows(columns: list[Column], target: Column, note: Note) -> Mask:
    """Find the rows that have a target, and are not a row of units or another heading."""
    if holds_numbers(target):
        absent = np.isnan(target.numbers.values) & ~target.numbers.strays
    else:
        absent = target.text.codes < 0
    if absent.all():
        raise ValueError(f"the target {quote(target.name)} has no values")
    if absent.any():
        note(
            f"left out {counted(int(absent.sum()), 'row')} where {quote(target.name)} is missing, "
            f"from {target.place(int(absent.argmax()))}"
        )
    headings = wordy_rows(list(filter(holds_numbers, columns)), len(absent)) & ~absent
    if headings.any() and not holds_numbers(target):  # a row of a known class is data
        headings &= ~np.isin(target.text.codes, target.text.codes[~headings])
    note_headings(headings, target, note)
    return ~(absent | headings)


def _read_target(column: Column, task: str, note: Note) -> pd.Series:
    name = quote(column.name)
    if task == "classification":
        labels = read_labels(column, note)
        if len(labels.categories) < 2:
            raise ValueError(f"the target {name} has only one class, {column.cite(0)}")
        return pd.Series(labels.categories.take(labels.codes), name=column.name)
    values = column.as_numbers(note, "whose rows are left out")
    if np.isnan(values).mean() >= 0.5:
        raise ValueError(
            f"regression needs numbers, but the target {name} has {column.cite(np.isnan(values))}"
        )
    return pd.Series(values, name=column.name)


def _read_features(columns: list[Column], kinds: dict[int, str], note: Note) -> pd.DataFrame:
    features = {}
    for position, column in enumerate(columns):
        kind = kinds.get(position)
        if kind == "numeric":
            features[column.name] = column.as_numbers(note)
        elif kind == "categorical":
            features[column.name] = column.text
        elif kind is None and not column.name:
            if len(column.text.categories):
                first = column.cite(column.text.codes >= 0)
                note(f"left out column {position + 1}, which has {first} but no name")
        elif kind is None and (values := read_feature(column, note)) is not None:
            features[column.name] = values
    if not features:
        unused = len(columns) > len(kinds)
        hint = "; --numeric or --categorical keeps a column that was left out" if unused else ""
        raise ValueError(f"there is no column to learn from but the target{hint}")
    return pd.DataFrame(features, copy=False)
