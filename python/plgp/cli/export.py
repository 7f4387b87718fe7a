"""``plgp export``."""

import click

from .console import check_output, write
from .options import load_model, model_options, output_option


@click.command()
@click.option(
    "--to",
    "language",
    type=click.Choice(["python", "c", "latex", "dot"], case_sensitive=False),
    required=True,
    help="Python needs only NumPy, and C only libm. Graphviz draws dot.",
)
@output_option
@model_options
def export(model: str, max_size: int | None, language: str, output: str | None) -> None:
    """Translate a saved model into Python, C, LaTeX or a graph."""
    check_output(output, model)
    from ..export import export as translate

    text = translate(load_model(model, max_size).front.model, language)
    write([text.removesuffix("\n"), "\n"], output)
