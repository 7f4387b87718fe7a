"""Tells a template's misspelt column from a constant that merely looks like one.

Names cannot decide it, since `t` and `T` are often both meant. So the data do: if there is another
cause for doubt, the template is fitted again with the column in the constant's place.
"""

import math
from dataclasses import replace

import numpy as np

from ....evolution.search import Solution
from ....program.notation import error_at, similar_name
from ....program.printing import format_name
from .table import NumericTable
from .target_search import TargetSearch
from .template import Template

#: The column must describe the errors in so many nats fewer than the constant: odds of 400 to 1.
_DECISIVE_NATS = 6.0
#: The most rounds that such a fit gets. It never gets more than the template itself had.
_MOST_ROUNDS = 4


def refuse_misspelt_columns(
    template: Template, table: NumericTable, searches: list[TargetSearch], fit: Solution | None
) -> None:
    """Raise a ValueError if a constant is named like a column that fits far better than it does."""
    if all(search.best and search.best.is_fine for search in searches):
        return
    numeric = [one.name for one in table.measured.inputs.columns if one.kind != "category"]
    alike = {name: like for name in template.constants if (like := similar_name(name, numeric))}
    unread = {
        name: like
        for name, like in alike.items()
        if template.names.index(like) not in template.columns
    }
    doubtful = {*unread, *_ill_fitted(template, fit)}
    # Of two misspelt columns, either may be of no use without the other.
    readings = [{name: like} for name, like in alike.items() if name in doubtful]
    readings += [unread] * (len(unread) > 1)
    gains = [_gain(template, reading, table, searches) for reading in readings]
    if max(gains, default=0) > _DECISIVE_NATS:
        name, like = next(iter(readings[np.argmax(gains)].items()))
        problem = (
            f"{name!r} is no column, and the template fits far better with the column {like!r} "
            f"there: write {format_name(like)}, or give the constant another name"
        )
        raise error_at(template.text, template.places[name], problem)


def _ill_fitted(template: Template, fit: Solution | None) -> list[str]:
    """Return the constants that the data do not determine, or all if the fit has failed."""
    if fit is None or (fit.quality and fit.quality.training_score < 0):
        return template.constants
    return [one.name for law in fit.laws for one in law.constants if one.error is None]


def _gain(
    template: Template, reading: dict[str, str], table: NumericTable, searches: list[TargetSearch]
) -> float:
    """Return the nats that are saved by reading those constants as those columns."""
    try:
        other = Template(template.text, template.names, reading)
    except ValueError:  # it is then past a limit
        return 0.0
    X, gain = other.read(table.searched_features(other.columns)), 0.0
    for search in searches:
        grammar = replace(search.grammar, template=other)
        trial = TargetSearch(replace(search.data, X=X), grammar, [], search.workers)
        rng = np.random.default_rng(0)
        for _ in range(min(search.progress.rounds, _MOST_ROUNDS)):
            trial.advance(rng)
        if trial.best is None:
            return 0.0
        gain += (search.best.score if search.best else math.inf) - trial.best.score
    return gain
