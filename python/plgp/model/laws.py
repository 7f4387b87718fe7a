"""What a model that is a formula says of itself: its text, its constants and its intervals."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._support.arrays import Floats
from ..program.printing import format_name

if TYPE_CHECKING:
    from .front import Front
    from .model import Model


def equations(model: "Model") -> list[str]:
    """Return each target's formula, with the values of its constants."""
    names = [column.name for column in model.inputs.columns]
    return [law.equation(names) for law in model.laws]


def constants_table(model: "Model") -> pd.DataFrame:
    """Return a row for each constant. A target or a unit gets a column only where it tells."""
    rows = [
        (target, one.name, one.value, one.error, one.unit)
        for target, law in zip(model.target.names, model.laws, strict=False)
        for one in law.constants
    ]
    table = pd.DataFrame(rows, columns=["target", "name", "value", "error", "unit"])
    idle = ["target"] * (len(model.laws) < 2) + ["unit"] * (not any(table["unit"]))
    return table.drop(columns=idle).astype({"value": float, "error": float})


def describe(front: "Front") -> list[str]:
    """Return lines on the chosen formula: its constants, its noise, and its rivals."""
    model, lines = front.model, []
    names = [column.name for column in model.inputs.columns]
    for target, law in zip(model.target.names, model.laws, strict=True):
        lines.append(f"{format_name(target)} = {law.equation(names)}")
        is_measured = law.noise != "none" or any(one.unit for one in law.constants)
        if law.constants and is_measured:
            lines.append(f"  that is {law.form(names)}, with")
            lines += [f"    {one.name} = {one}" for one in law.constants]
        lines.append(f"  {law.summary()}")
    if front.rivals:
        lines.append("The data fit these about as well; `select` takes the number:")
        for position in front.rivals:
            rival = front.candidates[position].laws[0]
            lines.append(f"  {position}: {rival.equation(names)}")
    return lines


def interval(model: "Model", matrix: NDArray[Any], coverage: float, noise: bool = True) -> Floats:
    """Return the ends of an interval for each row and target, with the shape (rows, targets, 2).

    It is for a new measurement, or without `noise` for the formula's own value.
    """
    from scipy.special import stdtrit  # slow to import

    predictions, features = model.run(matrix), model.all_features(matrix)
    widths = np.empty_like(predictions)
    for target, law in enumerate(model.laws):
        level = law.noise_levels(predictions[:, target]) if noise else 0.0
        # With error bars the noise is known, and not estimated.
        freedom = np.inf if law.noise == "given" else law.freedom
        spread = np.hypot(law.standard_errors(features), level)
        widths[:, target] = stdtrit(freedom, (1 + coverage) / 2) * spread
    return np.stack([predictions - widths, predictions + widths], axis=2)
