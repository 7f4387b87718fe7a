"""Pairs of algorithms, judged by test accuracy at some point of their runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ..experiment.figures import panels
from ..experiment.markup import interval_text, mean_text, p_text
from ..experiment.results import Comparison
from ..experiment.statistics import holm


class Duel(NamedTuple):
    """Two algorithms of a comparison. Without `at`, they are judged at the end of their runs."""

    where: str
    result: Comparison
    first: str
    second: str
    at: Mapping[str, Any] = {}


def duel_table(duels: Sequence[Duel]) -> pd.DataFrame:
    """Return a row of text for each duel, with p corrected over all of them."""
    frame = pd.DataFrame(map(_row, duels))
    return frame.assign(**{"p (Holm)": list(map(p_text, holm(frame["p (Holm)"])))})


def _row(duel: Duel) -> dict[str, Any]:
    where, result, first, second, at = duel
    accuracy = (result.at(**at) if at else result.runs).set_index("algorithm")["test"]
    test, train = (
        result.tests(measure, [(first, second)], **at).iloc[0] for measure in ("test", "train")
    )
    moment = "".join(f"{clock} {limit:,}" for clock, limit in at.items())
    return {
        "table": where,
        "A against B": f"{first} against {second}",
        **({"at": moment} if at else {}),
        "A": mean_text(accuracy[[first]]),
        "B": mean_text(accuracy[[second]]),
        "A - B": interval_text(test["difference"], test["high"]),
        "p (Holm)": test["p"],
        "A - B in training": interval_text(train["difference"], train["high"]),
    }


def draw_duels(duels: Sequence[Duel], figure: Any, against: str = "generation") -> None:
    """Draw the convergence of each comparison that the duels come from."""
    titles = {duel.result: duel.where for duel in duels}
    for axes, result in zip(panels(figure, list(titles.values())), titles, strict=True):
        result.plot(against=against, ax=axes)
