"""``plgp reproduce``."""

from pathlib import Path

import click

from .compare import jobs_option
from .console import say, write


@click.command()
@click.argument("names", nargs=-1, metavar="NAME...")
@click.option("--list", "listing", is_flag=True, help="List the claims, and run nothing.")
@click.option("--quick", is_flag=True, help="A few short runs, to try it out.")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Folder with optdigits.csv, artificial_characters.csv and yeast.csv, each with a column "
    "'target'. Without it optdigits and yeast come from OpenML, or offline the bundled digits "
    "stand in.",
)
@click.option(
    "--table", "tables", metavar="NAME", multiple=True, help="Use only these of the three."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="Folder for tables, plots and finished runs.",
)
@click.option("--runs", type=click.IntRange(2), help="Replace each claim's number of runs.")
@click.option("--generations", type=click.IntRange(1), help="Replace each claim's generations.")
@jobs_option
def reproduce(
    names: tuple[str, ...],
    listing: bool,
    quick: bool,
    data: Path | None,
    tables: tuple[str, ...],
    output: Path,
    runs: int | None,
    generations: int | None,
    jobs: int,
) -> None:
    """Rerun published claims, and write the table and plot of each.

    NAME is a claim from --list, or "all". A command that was stopped goes on where it left off.
    """
    if not names and not listing:
        raise click.UsageError('name a claim, or "all"; --list shows them')

    from .._support.checks import check_choice
    from ..reproduce import reports
    from ..reproduce.claims import discover
    from ..reproduce.lab import Lab
    from ..reproduce.sources import OPENML_IDS

    claims = discover()
    if listing:
        width = max(map(len, claims))
        write(f"{claim.name:{width}}  {claim.statement}\n" for claim in claims.values())
        return
    for name in names:
        check_choice("NAME", name, [*claims, "all"])
    for name in tables:
        check_choice("--table", name, OPENML_IDS)
    chosen = [name for name in OPENML_IDS if name in tables or not tables]
    lab = Lab(output, data, chosen, quick, runs, generations, jobs, say)
    for name in claims if "all" in names else dict.fromkeys(names):
        write([reports.reproduce(claims[name], lab), "\n"])
    say(f"Tables and plots are in {output}")
