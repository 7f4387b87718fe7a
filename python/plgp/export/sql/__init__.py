"""Writes a model as one SELECT over a table called ``input``."""

from collections import Counter
from typing import Any

import numpy as np
import sqlglot

from ..._support.checks import check_choice
from ...model import Model
from ...preparation.targets import Classes, Quantities
from ..statements import real_bounds
from ..words import distinct
from .expressions import (
    LOWEST_EXPONENT,
    SUM,
    Sql,
    case,
    clipped,
    from_table,
    identifier,
    infix,
    made_of,
    number,
    string,
)
from .features import feature_names
from .query import Query
from .terms import Terms

_COMMENT = """\
-- A model exported by plgp. It scores each row of the table or view "input".
-- To keep a key, or any other column of "input", add it to the last SELECT."""
#: How many scores are compared in one step.
_RIVALS = 6
_DIALECTS = [dialect.value for dialect in sqlglot.Dialects if dialect.value]


def write(model: Model, dialect: str = "postgres") -> str:
    """Return a query that gives ``prediction``, and for classes their probabilities."""
    check_choice("dialect", dialect, _DIALECTS)
    names = [column.name for column in model.inputs.columns]
    uses = Counter(name.lower() for name in names)
    for name in (names[index] for index in model.columns_read):
        if uses[name.lower()] > 1:
            raise ValueError(
                f"column {name!r} differs from another only in case, which many databases "
                "ignore: rename one, and fit again"
            )
    query = Query(names, dialect)
    outputs = Terms(model.program, feature_names(model, query), query).outputs()
    if isinstance(model.result, Classes):
        results = _classify(model.result, outputs, query)
    else:
        results = _regress(model.result, outputs, query)
    return f"{_COMMENT}\n{query.text(results)}\n"


def _headings(prefix: str, names: list[str]) -> list[str]:
    return list(map(identifier, distinct(f"{prefix}_{name}" for name in names)))


def _regress(target: Quantities, outputs: list[Sql], query: Query) -> list[tuple[Sql, str]]:
    values = []
    for item, value in zip(target.items, outputs, strict=True):
        value = infix(value, "*", number(item.unit)) if item.unit != 1 else value
        value = infix(value, "+", number(item.shift)) if item.shift else value
        low, high = (None if end is None else number(end) for end in real_bounds(item))
        values.append(clipped(query.named(value, item.name), low, high) if low or high else value)
    headings = _headings("prediction", target.names) if values[1:] else ["prediction"]
    return list(zip(values, headings, strict=True))


def _classify(target: Classes, outputs: list[Sql], query: Query) -> list[tuple[Sql, str]]:
    scores = [
        query.named(v, f"score {name}") for v, name in zip(outputs, target.names, strict=True)
    ]
    best = _greatest(scores, query)
    wins = [
        (infix(s, "=", best), _label(label)) for s, label in zip(scores, target.labels, strict=True)
    ]
    odds = []
    for score, name in zip(scores, target.names, strict=True):
        gap = infix(score, "-", best)
        gap = infix(gap, "/", number(target.temperature)) if target.temperature != 1 else gap
        odds.append(
            query.named(
                from_table(f"where(a < {LOWEST_EXPONENT}, 0, exp(a))", [gap]), f"odds {name}"
            )
        )
    total = query.named(made_of(" + ".join(item.text for item in odds), odds, SUM), "total")
    shares = [infix(item, "/", total) for item in odds]
    if target.smoothing:
        kept, even = number(1 - target.smoothing), number(target.smoothing / len(shares))
        shares = [infix(infix(share, "*", kept), "+", even) for share in shares]
    probabilities = zip(shares, _headings("probability", target.names), strict=True)
    return [(case(wins[:-1], wins[-1][1]), "prediction"), *probabilities]


def _greatest(values: list[Sql], query: Query) -> Sql:
    """Return the name of the largest value. Databases do not agree on a function for it."""
    while len(values) > 1:
        groups = [values[at : at + _RIVALS] for at in range(0, len(values), _RIVALS)]
        values = [query.named(_first_unbeaten(group), "best") for group in groups]
    return values[0]


def _first_unbeaten(values: list[Sql]) -> Sql:
    branches = []
    for at, value in enumerate(values[:-1]):
        tests = [infix(value, ">=", rival) for rival in values[at + 1 :]]
        branches.append((made_of(" AND ".join(test.text for test in tests), tests), value))
    return case(branches, values[-1])


def _label(label: Any) -> Sql:
    if isinstance(label, bool | np.bool_):
        return Sql(str(label).upper())
    is_number = isinstance(label, int | float | np.integer | np.floating)
    return Sql(
        str(label) if is_number and not isinstance(label, np.timedelta64) else string(str(label))
    )
