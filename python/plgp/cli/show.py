"""``plgp show``."""

import click

from .console import write
from .options import load_model, model_options


@click.command()
@model_options
@click.option("--all", "whole", is_flag=True, help="Print all of it, and not only one screen.")
@click.option("--program", is_flag=True, help="Print its register code.")
@click.option("--front", is_flag=True, help="List the size and score of each program it holds.")
@click.option("--columns", is_flag=True, help="List its columns, with the importance of each.")
def show(
    model: str, max_size: int | None, whole: bool, program: bool, front: bool, columns: bool
) -> None:
    """Print a saved model as an equation or a scorecard, with its scores."""
    import pandas as pd

    from ..model import display
    from ..model.explaining.explanation import Explanation
    from ..model.model import quoted

    saved = load_model(model, max_size)
    explanation = Explanation(saved.front, saved.evidence)
    tables = [saved.front.table()] if front else []
    if columns:
        inputs = saved.front.inputs.columns
        table = pd.DataFrame({"column": quoted(item.name), "kind": item.kind} for item in inputs)
        tables.append(table.assign(importance=explanation.column_shares()))
    texts = [table.to_string(index=False, float_format="%.4f", na_rep="") for table in tables]
    texts += [str(explanation.model)] if program else []
    if whole or not texts:
        lines = None if whole else display.SCREEN_LINES
        texts.append(display.as_text(explanation, lines, advice=display.IN_A_SHELL))
    write(["\n\n".join(texts), "\n"])
