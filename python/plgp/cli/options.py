"""Arguments that several commands share."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import click

from .._support.extras import require
from . import samples
from .console import say

if TYPE_CHECKING:
    from ..model.file import Contents
    from ..tables import Table
    from ..tables.large import LargeTable

Command = Callable[..., None]
Decorator = Callable[[Any], Any]


def _all(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def _separator(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text or "", text)


_column_option = functools.partial(click.option, metavar="COLUMN", multiple=True)

#: Adds the arguments of `plgp.tables.FileOptions`.
file_options = _all(
    click.option(
        "--skip-lines", type=click.IntRange(min=0), metavar="N", help="Skip the first N lines."
    ),
    click.option(
        "--no-header", "header", flag_value=False, default=True, help="Name the columns x0, x1, ..."
    ),
    click.option(
        "--separator", callback=_separator, metavar="TEXT", help="A character, `tab` or `space`."
    ),
    click.option("--encoding", help="If not UTF-8, UTF-16 or Windows-1252."),
    click.option("--decimal", type=click.Choice(".,"), help="The decimal mark, if it is in doubt."),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="The order of day, month and year, if it is in doubt.",
    ),
    _column_option("--date", "dates", help="Read this column as dates."),
    click.option("--sheet", metavar="NAME", help="Which sheet of a workbook to read."),
)

#: Adds the arguments of `load_model`.
model_options = _all(
    click.argument("model"),
    click.option(
        "--max-size",
        type=click.IntRange(min=0),
        metavar="N",
        help="Use the model's best program of at most this size; see `plgp show --front`.",
    ),
)

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)


def connect(scheduler: str | None, cleanup: ExitStack) -> Any:
    """Return a client of any cluster at that address, and make it joblib's backend."""
    if not scheduler:
        return None
    import joblib

    client = cleanup.enter_context(require("distributed", "dask").Client(scheduler))
    cleanup.enter_context(joblib.parallel_config(backend="dask"))
    return client


output_option = click.option(
    "-o", "--output", metavar="FILE", help="Write to this file, and not to standard output."
)


def load_model(model: str, max_size: int | None) -> Contents:
    """Read a model, and choose among its programs. An estimator would be slow to import."""
    from ..model import file as model_file

    contents = model_file.read(model)
    if max_size is None:
        return contents
    return replace(contents, front=contents.front.select(contents.front.best_within(max_size)))


@dataclass(frozen=True)
class TableSource:
    """A table to learn from, as the user described it."""

    data: str
    columns: dict[str, Any]  # what `read_table` is told of them
    options: dict[str, Any]  # of `FileOptions`

    def read(self, large: LargeTable | None = None, **aside: str | None) -> Table:
        """Read it, and say what was made of it. `aside` names columns that are no inputs."""
        from ..tables import FileOptions, read_table
        from .summary import summary

        arguments: Any = dict(self.columns, **aside, options=FileOptions(**self.options))
        arguments["narrow"] = large and large.narrow
        if self.data in samples.TARGETS and not os.path.isfile(self.data):
            arguments["target"] = arguments["target"] or samples.TARGETS[self.data]
            with samples.sample_file(self.data) as path:
                table = read_table(path, **arguments)
        else:
            table = read_table(self.data, **arguments)
        if large and large.rows:
            say(f"The table has {large.rows:,} rows, so it is read in parts. First, a sample:")
        for note in table.notes:
            say(f"Note: {note}")
        for line in summary(table):
            say(line)
        return table


def table_options(command: Command) -> Command:
    """Add the arguments of a `TableSource`, which the command gets as `source`."""

    @functools.wraps(command)
    def with_source(data: str, **arguments: Any) -> None:
        from ..tables import FileOptions

        options = {field.name: arguments.pop(field.name) for field in fields(FileOptions)}
        names = "target", "task", "ignore", "numeric", "categorical"
        columns = {name: arguments.pop(name) for name in names}
        command(source=TableSource(data, columns, options), **arguments)

    return _all(
        click.argument("data"),
        click.option("-t", "--target", metavar="COLUMN", help="The column to predict."),
        click.option(
            "--task",
            type=click.Choice(["classification", "regression"], case_sensitive=False),
            help="By default, the target's values decide.",
        ),
        _column_option("--ignore", help="Leave this column out. Repeat for more."),
        _column_option("--numeric", help="Read this column as numbers."),
        _column_option("--categorical", help="Read this column as categories."),
        file_options,
    )(with_source)
