"""``plgp compare``."""

from contextlib import ExitStack
from pathlib import Path

import click

from .console import say, write
from .options import TableSource, connect, scheduler_option, table_options

jobs_option = click.option(
    "-j", "--jobs", type=int, default=-1, metavar="N", help="Runs at once. Default: one per core."
)


@click.command()
@table_options
@click.argument("settings", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Keep finished runs, tables and a plot here. A restart then does only what is missing.",
)
@jobs_option
@scheduler_option
def compare(
    source: TableSource, settings: Path, output: Path | None, jobs: int, scheduler: str | None
) -> None:
    """Compare algorithms on a table, over many runs.

    DATA is a table, or "digits". SETTINGS is a TOML file such as:

    \b
      runs = 30
      generations = 200     # or evaluations, or time_limit in seconds
      [algorithms.lgp]
      length = 100
      [algorithms.wide]
      algorithm = "plgp"    # needed when the section has another name
      factors = 25
      length = 4
      [algorithms.forest]
      estimator = "RandomForestClassifier"    # a baseline from scikit-learn
    """  # noqa: D301
    from .. import experiment
    from ..experiment.settings import read_settings
    from ..reproduce.reports import write_comparison

    arguments = read_settings(settings)
    table = source.read()
    with ExitStack() as stack:
        connect(scheduler, stack)
        folder = output / "runs" if output else None
        result = experiment.compare(
            X=table.X, y=table.y, task=table.task, n_jobs=jobs, folder=folder, **arguments
        )
    if output:
        write_comparison(result, output, say)
        say(f"Results are in {output}, which had {result.reused} of {len(result.runs)} runs.")
    write([result.to_markdown()])
    if len(result.algorithms) > 1:
        write(["\n", result.to_markdown("tests")])
    if len(result.failures):
        raise click.ClickException(f"{len(result.failures)} of the runs failed")
