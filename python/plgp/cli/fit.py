"""``plgp fit``: its arguments."""

import json
from contextlib import ExitStack
from typing import Any

import click

from .._support.extras import require
from ..algorithms import NAMES
from .console import check_output
from .options import TableSource, connect, scheduler_option, table_options

_HOLDOUT = 0.2
#: The options that only a regressor has. Giving one sets the task.
_FOR_REGRESSION = ("quantile", "loss", "noise", "template", "target_unit")


def _parse_settings(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        name, equals, text = map(str.strip, pair.partition("="))
        if not equals:
            raise click.BadParameter(f"expected the form factors=20, not {pair!r}")
        try:
            value = json.loads(text.lower())
        except ValueError:
            value = text
        settings[name.replace("-", "_")] = value
    return settings


def _parse_directions(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, int]:
    directions = {}
    for pair in pairs:
        name, _equals, sign = map(str.strip, pair.rpartition("="))
        if not name or sign not in ("1", "+1", "-1", "0"):
            raise click.BadParameter(f"expected the form area=1 or age=-1, not {pair!r}")
        directions[name] = int(sign)
    return directions


def _parse_units(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, str]:
    units = {}
    for pair in pairs:
        name, _equals, unit = map(str.strip, pair.rpartition("="))
        if not name:
            raise click.BadParameter(f"expected the form g=m/s^2, not {pair!r}")
        units[name] = unit
    return units


@click.command()
@table_options
@click.option("-o", "--output", metavar="FILE", help="Save the model here, as JSON.")
@click.option("--report", metavar="FILE", help="Write a page of pictures here, as HTML.")
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Search for this long. Without it, the work is fixed, and the seed fixes the model.",
)
@click.option(
    "--max-size",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most instructions plus weights, for the default algorithm.",
)
@click.option(
    "--max-terms",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most terms, for a short model.",
)
@click.option(
    "--loss",
    type=click.Choice(
        ["squared", "absolute", "huber", "poisson", "gamma", "tweedie", "quantile"], False
    ),
    help="What a regression minimises.  [default: squared]",
)
@click.option(
    "--quantile",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Predict the value that this share of the targets lie under.",
)
@click.option(
    "--monotonic-cst",
    "--monotonic",
    "monotonic_cst",
    metavar="COLUMN=1",
    multiple=True,
    callback=_parse_directions,
    help="Predictions only rise (1) or only fall (-1) with this column. Repeat for more.",
)
@click.option(
    "--groups",
    metavar="COLUMN",
    help="Rows with the same value here, such as one patient's, stay on one side of every split.",
)
@click.option(
    "--noise",
    type=click.Choice(["auto", "constant", "relative"], False),
    help="How the rows scatter about a formula.  [default: auto]",
)
@click.option("--sigma", metavar="COLUMN", help="The column of the target's error bars.")
@click.option(
    "--template",
    metavar="FORM",
    help="The formula's form, such as 'A*exp(-g*t)*f(t)', with constants and functions to find.",
)
@click.option(
    "--units",
    "--unit",
    "units",
    metavar="COLUMN=UNIT",
    multiple=True,
    callback=_parse_units,
    help="A column's unit, such as g=m/s^2. Repeat for more.",
)
@click.option("--target-unit", metavar="UNIT", help="The target's unit.")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 0.9),
    metavar="SHARE",
    help="The share of rows kept aside to test on. 0 learns from all.  "
    f"[default: {_HOLDOUT}, or 0 with --sigma, --template or units]",
)
@click.option(
    "--algorithm",
    type=click.Choice(NAMES, case_sensitive=False),
    default="fitted",
    show_default=True,
    help="The default is the most accurate. The others are the published ones.",
)
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="A setting of the algorithm, such as population=200 or operators=+,-,*.",
)
@click.option(
    "--generations", type=click.IntRange(min=0), metavar="N", help="Stop after this many."
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    show_default=True,
    help="Fixes the held-out rows and the search.",
)
@click.option(
    "-j", "--jobs", default=-1, metavar="N", help="Threads to use.  [default: every core]"
)
@scheduler_option
def fit(
    source: TableSource,
    output: str | None,
    report: str | None,
    holdout: float | None,
    algorithm: str,
    settings: dict[str, Any],
    seed: int,
    jobs: int,
    scheduler: str | None,
    groups: str | None,
    monotonic_cst: dict[str, int],
    sigma: str | None,
    units: dict[str, str],
    **options: Any,
) -> None:
    """Learn a model from a table, and print it with its test scores.

    DATA is a text, Excel or Parquet file, - for standard input, or `houses` or `digits` for
    a sample table. Ctrl-C stops the search and keeps the best model so far.
    """
    if "-" in (output, report):
        raise click.UsageError("--output and --report need a file's name")
    check_output(output, source.data)
    check_output(report, source.data, output)
    if report:
        require("matplotlib", "plot")
    from .._support.checks import check_number
    from ..algorithms.registry import make_algorithm
    from ..tables.header import find_columns
    from ..tables.large import LargeTable
    from .fitting import fit_table

    if holdout is None:  # a measurement of constants should use every row
        is_measurement = sigma or units or options["template"] or options["target_unit"]
        holdout = 0.0 if is_measurement else _HOLDOUT
    check_number("--holdout", holdout)  # click's ranges let NaN through
    parameters = {name: value for name, value in options.items() if value is not None}
    parameters |= {"algorithm": make_algorithm(algorithm, settings), "n_jobs": jobs}
    if "quantile" in parameters and parameters.setdefault("loss", "quantile") != "quantile":
        raise click.UsageError(f"--quantile does not go with --loss {parameters['loss']}")
    given = [name for name in _FOR_REGRESSION if name in parameters]
    if name := next(iter(given + ["sigma"] * bool(sigma) + ["units"] * bool(units)), None):
        if source.columns["task"] == "classification":
            raise click.UsageError(f"--{name.replace('_', '-')} is for regression")
        source.columns["task"] = "regression"
    if scheduler and not parameters["algorithm"].reads_tables:
        raise click.UsageError("--scheduler is for the default algorithm")
    with ExitStack() as cleanup:
        large = LargeTable(seed, connect(scheduler, cleanup), cleanup)
        may_stream = parameters["algorithm"].reads_tables
        table = source.read(large if may_stream else None, groups=groups, sigma=sigma)
        for parameter, by_column in ("monotonic_cst", monotonic_cst), ("units", units):
            if by_column:
                names = table.X.columns[find_columns(list(by_column), list(table.X))]
                parameters[parameter] = dict(zip(names, by_column.values(), strict=True))
        fit_table(table, large, parameters, seed, holdout, output, report)
