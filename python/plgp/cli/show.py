"""``plgp show``."""

import click

from .console import write
from .options import load_model, model_options


@click.command()
@model_options
@click.option("--front", is_flag=True, help="List the size and score of each program it holds.")
@click.option("--columns", is_flag=True, help="List its columns, with the importance of each.")
def show(model: str, max_size: int | None, front: bool, columns: bool) -> None:
    """Print a saved model's program."""
    import pandas as pd

    from ..model.display import as_text
    from ..model.model import quoted
    from ..preparation.targets import Classes

    programs = load_model(model, max_size).front
    tables = [programs.table()] if front else []
    if columns:
        inputs = programs.inputs.columns
        table = pd.DataFrame({"column": quoted(item.name), "kind": item.kind} for item in inputs)
        tables.append(table.assign(importance=programs.model.importances))
    texts = [table.to_string(index=False, float_format="%.4f", na_rep="") for table in tables]
    kind = "PLGPClassifier" if isinstance(programs.target, Classes) else "PLGPRegressor"
    write(["\n\n".join(texts) or as_text(kind, programs), "\n"])
