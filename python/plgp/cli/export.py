"""``plgp export``."""

import click

from ..export import FORMATS
from ..export import export as translate
from .console import check_output, write
from .options import load_model, model_options, output_option


@click.command()
@click.option(
    "--to",
    "language",
    type=click.Choice(FORMATS, case_sensitive=False),
    required=True,
    help="Python needs only NumPy. h is the header of c. Graphviz draws dot.",
)
@click.option("--name", help="For C: what its names start with, as in NAME_predict.")
@click.option(
    "--precision",
    type=click.Choice(["float64", "float32"]),
    help="For C: float32 uses no double, for microcontrollers.  [default: float64]",
)
@click.option(
    "--dialect",
    help="For SQL: postgres, duckdb, sqlite, or another that sqlglot has.  [default: postgres]",
)
@output_option
@model_options
def export(
    model: str, max_size: int | None, language: str, output: str | None, **options: str | None
) -> None:
    """Translate a saved model into Python, C, SQL, LaTeX or a graph."""
    check_output(output, model)
    text = translate(load_model(model, max_size).front.model, language, **options)
    write([text.removesuffix("\n"), "\n"], output)
