"""Arguments that several commands share."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import click

from .console import say

if TYPE_CHECKING:
    from ..model.file import Contents
    from ..tables import Table

Command = Callable[..., None]
Decorator = Callable[[Any], Any]


def _all(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


#: Adds the arguments of `plgp.tables.FileOptions`.
file_options = _all(
    click.option("--encoding", default="utf-8", help="A text file's encoding, if not UTF-8."),
    click.option("--decimal", type=click.Choice(".,"), help="The decimal mark, if it is in doubt."),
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
    target: str | None = None
    task: str | None = None
    ignore: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None

    def read(self) -> Table:
        """Read it, and say what was made of it."""
        from ..tables import FileOptions, read_table
        from ..tables.samples import digits_file

        is_sample = self.data == "digits" and not os.path.isfile(self.data)
        with digits_file() if is_sample else nullcontext(self.data) as path:
            table = read_table(
                path,
                self.target or ("digit" if is_sample else None),
                self.task,
                ignore=self.ignore,
                numeric=self.numeric,
                categorical=self.categorical,
                options=FileOptions(encoding=self.encoding, decimal=self.decimal, sheet=self.sheet),
            )
        for note in table.notes:
            say(f"Note: {note}")
        for line in table.summary():
            say(line)
        return table


def table_options(command: Command) -> Command:
    """Add the arguments of a `TableSource`, which the command gets as `source`."""

    @functools.wraps(command)
    def with_source(**arguments: Any) -> None:
        given = {field.name: arguments.pop(field.name) for field in fields(TableSource)}
        command(source=TableSource(**given), **arguments)

    column = functools.partial(click.option, metavar="COLUMN", multiple=True)
    return _all(
        click.argument("data"),
        click.option("-t", "--target", metavar="COLUMN", help="The column to predict."),
        click.option(
            "--task",
            type=click.Choice(["classification", "regression"], case_sensitive=False),
            help="By default, the target's values decide.",
        ),
        column("--ignore", help="Leave this column out. Repeat for more."),
        column("--numeric", help="Read this column as numbers."),
        column("--categorical", help="Read this column as categories."),
        file_options,
    )(with_source)
