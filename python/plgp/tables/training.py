"""Reads a whole file into features and a target."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from .._support.arrays import Indices
from .._support.checks import check_choice
from .._support.files import StrPath
from ..preparation import kinds
from ..preparation.spelling import MISSING
from .categories import unified
from .cells import Block, FileOptions, LayoutError, Request, Source, listed, note_rows, quote
from .header import find_columns
from .rows import refuse_second_table, summary_rows, wordy_rows
from .sources import open_source
from .values import Column

TASKS = ("classification", "regression")

#: A row of totals is named in one of the first few columns that have text.
_LABEL_COLUMNS = 2


@dataclass(frozen=True)
class Table:
    """Data to learn from.

    Attributes
    ----------
    X : DataFrame
        Columns of float64, categories, dates and durations. Any may have missing values.
    y : Series
        The target, under its name, with none missing.
    task : str
        "classification" or "regression".
    reason : str
        Why that task was inferred. It is empty if the task was given.
    notes : tuple of str
        All that was skipped or not read at face value. Show these to the user.
    groups, sigma : Series or None
        The columns that were set aside under those names.
    lines : ndarray of int or None
        Where each row is in the file.
    """

    X: pd.DataFrame
    y: pd.Series
    task: str
    reason: str = ""
    notes: tuple[str, ...] = ()
    groups: pd.Series | None = None
    sigma: pd.Series | None = None
    lines: Indices | None = None


def read_table(
    path: StrPath,
    target: str | None,
    task: str | None = None,
    *,
    ignore: Sequence[str] = (),
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    groups: str | None = None,
    sigma: str | None = None,
    options: FileOptions | None = None,
    narrow: Callable[[Source, dict[int, str]], None] | None = None,
) -> Table:
    """Read a text, Excel or Parquet file.

    Parameters
    ----------
    path : path
        A file, a folder or pattern of Parquet files, or "-" for standard input.
    target : str
        The column to predict. Here and below, letter case and spacing need not match. None is
        refused, with a list of the columns.
    task : "classification" or "regression", optional
        By default, the target's values decide.
    ignore, numeric, categorical : sequence of str
        Columns to leave out, or to read in that way. The cells decide for the others.
    groups, sigma : str, optional
        Columns that are no inputs, but name each row's group or give its target's standard error.
    options : FileOptions, optional
        The layout, and how numbers and dates are spelled.
    narrow : callable, optional
        Gets the open file and the roles of its columns, and may leave only some rows to be read.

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
    given = {
        "the target": [target] if target else [],
        "the groups": [groups] if groups else [],
        "sigma": [sigma] if sigma else [],
        "numeric": numeric,
        "categorical": categorical,
        "dates": options.dates,
    }
    wanted = {name for names in given.values() for name in names}
    with open_source(path, Request(wanted, options, notes.append, MISSING)) as source:
        if not target:
            last = f", ending with {quote(source.names[-1])}" if len(source.names) > 12 else ""
            choice = listed(source.names) + last
            raise LayoutError(f"name the column to predict with --target: one of {choice}")
        roles = _roles(source, given | {"ignored": ignore})
        if narrow:
            narrow(source, roles)
        columns = _usable_rows(_read_columns(source), roles)
        special = {role: columns[position] for position, role in roles.items()}
        task, reason = (task, "") if task else _infer_task(special["the target"])
        y = _read_target(special["the target"], task)
        X = _read_features(columns, roles)
        known = y.notna().to_numpy()
        group_of_row, bars = (
            read_aside(special[role].filter(known), role) if role in special else None
            for role in ("the groups", "sigma")
        )
    if not known.all():
        X, y = X[known].reset_index(drop=True), y[known].reset_index(drop=True)
    return Table(X, y, task, reason, tuple(notes), group_of_row, bars, columns[0].lines[known])


def _roles(source: Source, given: dict[str, Sequence[str]]) -> dict[int, str]:
    """Return what the user said of the column at each position."""
    roles: dict[int, str] = {}
    for role, names in given.items():
        for index in find_columns(names, source.names) if names else ():
            if roles.setdefault(index, role) != role:
                raise ValueError(f"{quote(source.names[index])} is {roles[index]} and {role}")
    used = [name for at, name in enumerate(source.names) if name and roles.get(at) != "ignored"]
    find_columns(used, source.names)  # refuses a name that is there twice
    return roles


def _read_columns(source: Source) -> list[Column]:
    blocks = list(source.blocks)
    if not sum(len(block.lines) for block in blocks):
        raise ValueError("there are no rows below the header")
    cells = pa.concat_tables(block.cells for block in blocks)
    lines = np.concatenate([block.lines for block in blocks])
    return [Column.of(source, Block(cells, lines), at) for at in range(len(source.names))]


def _usable_rows(columns: list[Column], roles: dict[int, str]) -> list[Column]:
    """Keep the rows that have a target, and are not a row of units, a heading or a total."""
    target = next(columns[at] for at, role in roles.items() if role == "the target")
    source, lines = target.source, target.lines
    if target.kind == "number":
        dropped = np.isnan(target.numbers.values) & ~target.numbers.strays
    else:
        dropped = target.text.codes < 0
    if dropped.all():
        raise ValueError(f"the target {quote(target.name)} has no values")
    note_rows(source, lines[dropped], "row", f"where {quote(target.name)} is missing")
    if not source.is_declared:
        numeric = [column for column in columns if column.kind == "number"]
        headings = wordy_rows(numeric, len(lines)) & ~dropped
        if headings.any() and target.kind != "number":  # a row of a known class is data
            headings &= ~np.isin(target.text.codes, target.text.codes[~headings])
        refuse_second_table(headings, target)
        note_rows(source, lines[headings], "row", "with words in place of all numbers")
        free = (column for at, column in enumerate(columns) if roles.get(at) != "categorical")
        labels = [each for each in free if each.kind != "number" or each.numbers.strays.any()]
        totals = summary_rows(labels[:_LABEL_COLUMNS], numeric, target) & ~dropped
        note_rows(source, lines[totals], "row", "of totals or statistics")
        dropped |= headings | totals
    if (~dropped).sum() < 2:
        raise ValueError("there is only one row to learn from")
    return [column.filter(~dropped) for column in columns] if dropped.any() else columns


def _not_categories(column: Column) -> str:
    """Say why a column is no set of categories, if it is none."""
    if column.kind != "category":
        return f"it holds {column.kind}s"
    if not column.source.is_declared and kinds.has_units(column.sample.cast(pa.string())):
        return f"its numbers have a unit or other text, such as {column.cite(column.filled)}"
    return "nearly every row has its own value, like an identifier" * column.is_identifier


def _categories(column: Column, noun: str) -> pd.Categorical:
    text = unified(column)
    if column.source.is_declared:
        if kind := kinds.mistaken_kind(column.name, text.categories.tolist(), len(text)):
            column.say(f"it looks like {kind}s, but is stored as text, so its values are {noun}")
    elif 2 * column.has(r"\d").sum() >= len(text.dropna()):
        values, strays, _ = column.numbers
        if 0 < strays.sum() <= np.isfinite(values).sum():
            column.say(f"it mixes numbers with text, such as {column.cite(strays)}, so has {noun}")
    return text


def _infer_task(column: Column) -> tuple[str, str]:
    """Return the task that a target suggests, and why."""
    if column.kind == "number":
        return kinds.task_of_numbers(column.numbers.values)
    if reason := _not_categories(column):
        fault = f"the target {quote(column.name)} is neither numbers nor classes"
        raise ValueError(f"{fault}: {reason}; correct it, or set --task")
    return "classification", "holds labels"


def _read_target(column: Column, task: str) -> pd.Series:
    name = quote(column.name)
    if task == "classification":
        labels = _categories(column, "labels")
        if len(labels.categories) < 2:
            raise ValueError(f"the target {name} has only one class, {column.cite(0)}")
        if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", label) for label in labels.categories):
            labels = labels.rename_categories(labels.categories.astype(np.int64))
        return pd.Series(labels.categories.take(labels.codes), name=column.name)
    values = column.as_numbers("whose rows are left out")
    if (gaps := np.isnan(values)).mean() >= 0.5:
        raise ValueError(f"regression needs numbers, but the target {name} has {column.cite(gaps)}")
    return pd.Series(values, name=column.name)


def read_aside(column: Column, role: str) -> pd.Series:
    """Return the groups or the error bars."""
    values = column.as_numbers() if role == "sigma" else unified(column)
    if (gaps := pd.isna(values)).any():
        raise ValueError(f"{quote(column.name)} is {role}, but lacks a value: {column.cite(gaps)}")
    return pd.Series(values, name=column.name)


def _read_features(columns: list[Column], roles: dict[int, str]) -> pd.DataFrame:
    features = {}
    for position, column in enumerate(columns):
        kind = roles.get(position)
        if kind is None and (reason := _not_input(column, position)) is not None:
            if reason:
                name = quote(column.name) if column.name else position + 1
                column.note(f"left out column {name}: {reason}")
        elif kind == "categorical":
            features[column.name] = column.text
        elif (kind := kind or column.kind) in ("numeric", "number"):
            features[column.name] = column.as_numbers()
        elif kind == "category":
            features[column.name] = _categories(column, "categories")
        elif kind in ("dates", "time", "duration"):
            features[column.name] = column.as_times("time" if kind == "dates" else kind)
    if not features:
        unused = len(columns) > len(roles)
        hint = "; --numeric or --categorical keeps a column that was left out" if unused else ""
        raise ValueError(f"there is no column to learn from but the target{hint}")
    return pd.DataFrame(features, copy=False)


def _not_input(column: Column, position: int) -> str | None:
    """Say why a model should not see a column. A spare one needs no words."""
    if not column.name:
        return f"it has {column.cite(column.filled)} but no name" if column.filled.any() else ""
    if reason := column.source.not_inputs.get(position):
        return reason
    if column.kind == "category" and (reason := _not_categories(column)):
        return f"{reason}; --categorical keeps it"
    if column.kind == "number":
        if np.isnan(values := column.numbers.values).all():
            return "it has no values"
        if kinds.numbers_the_rows(column.name, values):
            return "it looks like a row identifier; --numeric keeps it"
        if len(values) > 9 and values[-1] == values[-2] // 1 + 1 and (np.diff(values) == 1).all():
            column.say("it counts the rows; if it is an identifier, --ignore it")
    return None
