"""A model's features in SQL."""

import re

from ...model import Model
from ...preparation.columns import Column
from ...preparation.features import Calendar, Indicator, Lookup, Number
from ..statements import real_bounds
from .expressions import (
    NEW_LINE,
    Sql,
    as_double,
    case,
    identifier,
    infix,
    made_of,
    number,
    past_bounds,
    step,
    string,
)
from .query import NATIVE_DIALECTS, Query

_TRUTH_VALUES = {"False": ("False", "false", "0"), "True": ("True", "true", "1")}
#: By part, its field in PostgreSQL and DuckDB, and its format in SQLite.
_DATE_FIELDS = {"month": ("MONTH", "%m"), "day_of_year": ("DOY", "%j")}


def feature_names(model: Model, query: Query) -> dict[int, Sql]:
    """Define each feature that the program reads, and return its name."""
    columns, names = model.inputs.columns, {}
    values = {
        index: query.named(_read(columns[index], query.dialect), f"{columns[index].name} read")
        for index in sorted(model.columns_read)
    }
    for index, feature in model.features.items():
        column, value = columns[feature.column], values[feature.column]
        is_missing = made_of(f"{value.text} IS NULL", [value])
        match feature:
            case Number():
                low, high = (None if end is None else number(end) for end in real_bounds(feature))
                fill = min(max(feature.fill, feature.low), feature.high)
                value = case(
                    [(is_missing, number(fill)), *past_bounds(value, low, high)], value, NEW_LINE
                )
                value = infix(value, "-", number(feature.shift)) if feature.shift else value
                value = infix(value, "/", number(feature.unit)) if feature.unit != 1 else value
            case Indicator(code=code):
                value = as_double(step(is_missing if code is None else _is(value, column, code)))
            case Lookup():
                *entries, unseen, missing = map(number, feature.table)
                tests = [(_is(value, column, k), v) for k, v in enumerate(entries) if v != unseen]
                value = as_double(case([(is_missing, missing), *tests], unseen, NEW_LINE))
            case Calendar():
                part = _calendar(feature, value, query.dialect)
                value = as_double(case([(is_missing, number(feature.fill))], part))
        if index in model.program.scaling:
            shift, scale = map(number, model.program.scaling[index])
            value = infix(infix(value, "-", shift), "*", scale)
        names[index] = query.named(value, model.feature_names[index])
    return names


def _read(column: Column, dialect: str) -> Sql:
    """Return a column as text or as a number."""
    # Without the table's name, SQLite would take a column that is not there for a text.
    value = f"input.{identifier(column.name)}"
    text = f"CAST({value} AS TEXT)"
    if column.kind == "category":
        return Sql(text)
    if column.kind == "number":
        if set(column.quantiles) <= {0, 1, None}:  # PostgreSQL does not cast a boolean to a float
            value = f"CASE {text} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {text} END"
    elif dialect not in NATIVE_DIALECTS:
        raise ValueError(
            f"column {column.name!r} holds {column.kind}s, which the SQL export reads only in "
            f"the dialects {', '.join(NATIVE_DIALECTS)}"
        )
    elif dialect != "sqlite":
        value = f"EXTRACT(EPOCH FROM {value})"
    elif column.kind == "time":
        value = f"STRFTIME('%s', {value}) + (STRFTIME('%f', {value}) - STRFTIME('%S', {value}))"
    return as_double(Sql(value))


def _is(value: Sql, column: Column, code: int) -> Sql:
    """Test for a category, however the database writes a truth value or a whole number."""
    category = column.categories[code]
    spellings: tuple[str, ...] = (category,)
    if len(column.categories) <= 2 and _TRUTH_VALUES.keys() >= set(column.categories):
        spellings = _TRUTH_VALUES[category]
    elif re.fullmatch("0|-?[1-9][0-9]*", category) and column.codes_of([f"{category}.0"])[0] < 0:
        spellings = (category, f"{category}.0")
    listed = ", ".join(map(string, spellings))
    return made_of(f"{value.text} {f'IN ({listed})' if spellings[1:] else f'= {listed}'}", [value])


def _calendar(feature: Calendar, seconds: Sql, dialect: str) -> Sql:
    local = infix(seconds, "+", number(feature.utc_offset)) if feature.utc_offset else seconds
    days = f"FLOOR({infix(local, '/', number(86400)).text})"
    if feature.part == "hour":
        text = f"({local.text} - 86400 * {days}) / 3600"
    elif feature.part == "weekday":
        text = f"{days} + 3 - 7 * FLOOR(({days} + 3) / 7)"
    elif dialect == "sqlite":
        text = f"STRFTIME('{_DATE_FIELDS[feature.part][1]}', 86400 * {days}, 'unixepoch')"
    else:
        date = f"DATE '1970-01-01' + CAST({days} AS INTEGER)"
        text = f"EXTRACT({_DATE_FIELDS[feature.part][0]} FROM {date})"
    return made_of(text, [seconds])
