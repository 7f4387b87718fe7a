"""``plgp predict``."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from .console import check_output, say, write
from .options import file_options, load_model, model_options, output_option

if TYPE_CHECKING:
    from ..model.file import Contents
    from ..tables import FileOptions

_REASONS, _COVERAGE = 3, 0.9
#: The most cells in a part of the output, and the most rows if they are explained.
_PART_CELLS, _EXPLAINED_ROWS = 2**18, 4096


class _Extras(NamedTuple):
    """What to write beside each prediction."""

    probabilities: bool
    coverage: float | None
    reasons: bool


class _Command(click.Command):
    """Lets a bare --interval come before a file's name, which Click would take for its share."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = list(args)
        for at, word in enumerate(args[:-1]):
            if word == "--interval" and not re.fullmatch(r"[-+]?[\d.,][-+\d.,eE]*%?", args[at + 1]):
                words[at] = f"--interval={_COVERAGE}"
        return super().parse_args(ctx, words)


@click.command(cls=_Command)
@output_option
@click.option("--probabilities", is_flag=True, help="Add a column for each class's probability.")
@click.option("--explain", is_flag=True, help="Add the three leading reasons for each prediction.")
@click.option(
    "--interval",
    "coverage",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    is_flag=False,
    flag_value=_COVERAGE,
    metavar="[SHARE]",
    help=f"Add the ends between which this share of the true values lie.  [default: {_COVERAGE}]",
)
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="Copy this column, such as an identifier, to the output. Repeat for more.",
)
@model_options
@click.argument("data")
@file_options
def predict(
    model: str,
    data: str,
    output: str | None,
    probabilities: bool,
    explain: bool,
    coverage: float | None,
    keep: tuple[str, ...],
    max_size: int | None,
    **reading: Any,
) -> None:
    """Write a saved model's prediction for each row of DATA, as CSV.

    DATA is a text, Excel or Parquet file, or - for standard input. The columns that the model
    reads are found by name, and others are ignored. The rows stay in order, and need not fit in
    memory.
    """
    check_output(output, model, data)
    from ..preparation.targets import Classes
    from ..tables import FileOptions

    saved = load_model(model, max_size)
    if probabilities and not isinstance(saved.front.target, Classes):
        raise click.UsageError(f"--probabilities needs a classifier, but {model} is a regressor")
    if coverage is not None and isinstance(saved.front.target, Classes):
        raise click.UsageError(f"--interval needs a regressor, but {model} is a classifier")
    extras = _Extras(probabilities, coverage, explain)
    with warnings.catch_warnings():
        note = functools.cache(lambda text: say(f"Note: {text}"))  # once, and not for each batch
        warnings.showwarning = lambda message, *_, **__: note(str(message))
        write(_predictions(saved, data, FileOptions(**reading), keep, extras), output)


def _predictions(
    saved: Contents,
    data: str,
    options: FileOptions,
    keep: tuple[str, ...],
    extras: _Extras,
) -> Iterator[str]:
    import pandas as pd

    from ..model.explaining.explanation import Explanation
    from ..preparation.targets import Classes
    from ..tables import csv_text, read_batches

    model, n_jobs = saved.front.model, saved.parameters.get("n_jobs")
    columns, target = model.inputs.columns, model.target
    names = [*keep, *([target.name] if isinstance(target, Classes) else target.names)]
    names += [f"P({label})" for label in target.names if extras.probabilities]
    names += [
        f"{name} {end}" for name in target.names for end in ("low", "high") if extras.coverage
    ]
    explanation = Explanation(saved.front, saved.evidence)
    explained = [None] if isinstance(target, Classes) or len(target.names) == 1 else target.names
    explained = explained if extras.reasons else []
    names += [
        f"{name or ''} reason {at + 1}".strip() for name in explained for at in range(_REASONS)
    ]
    # The header waits for the first rows, so that a file that does not suit gives no output.
    header = csv_text(pd.DataFrame(columns=names))
    batches = read_batches(
        data,
        columns,
        lambda note: say(f"Note: {note}"),
        needed=explanation.interval_columns if extras.coverage else model.columns_read,
        copied=keep,
        options=options,
        whole_percentages=model.inputs.whole_percentages,
    )
    for X, copies in batches:
        # A part at a time, as the probabilities of many classes can far outgrow the input.
        step = max(_PART_CELLS // len(names), 1)
        step = min(step, _EXPLAINED_ROWS) if explained else step
        for rows in (slice(first, first + step) for first in range(0, len(X), step)):
            parts = [] if copies.empty else [copies[rows].reset_index(drop=True)]
            matrix = model.read(X[rows])
            outputs = model.run(matrix, n_jobs)
            if isinstance(target, Classes):
                parts.append(target.labels[outputs.argmax(axis=1)])
                parts += [target.probabilities(outputs)] if extras.probabilities else []
            else:
                parts.append(outputs)
            if extras.coverage:
                ends = explanation.intervals(X[rows], extras.coverage, n_jobs)
                parts.append(ends.reshape(len(ends), -1))
            for name in explained:
                reasons = explanation.leading_reasons(matrix, outputs, _REASONS, name)
                parts.append(
                    pd.DataFrame([*row, *[None] * (_REASONS - len(row))] for row in reasons)
                )
            yield header + csv_text(pd.concat(map(pd.DataFrame, parts), axis=1), header=False)
            header = ""
    yield header
