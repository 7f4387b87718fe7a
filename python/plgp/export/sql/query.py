"""Lays out a query as steps, each of which adds named columns to those before."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlglot

from ..words import word
from .expressions import Sql

#: PostgreSQL allows 1,664 columns, and SQLite 2,000.
MAX_COLUMNS, MAX_STEPS = 1600, 100
#: A database may paste a name's definition wherever it is used, at a cost that multiplies with
#: each step. So every few steps are stored.
_PASTED_STEPS = 4
NATIVE_DIALECTS = ("postgres", "duckdb", "sqlite")


class Query:
    """One SELECT over the table ``input``, which has columns of those names."""

    def __init__(self, columns: Collection[str], dialect: str) -> None:
        self.dialect = dialect
        self._steps: dict[int, list[tuple[Sql, str]]] = defaultdict(list)
        self._names: dict[str, Sql] = {}
        self._room = MAX_COLUMNS - len(columns)
        self._prefix = "_"
        while any(column.startswith(self._prefix) for column in columns):
            self._prefix += "_"

    def named(self, value: Sql, description: str = "") -> Sql:
        """Return a name for the value, which is defined in the first step that can."""
        if value.value is not None or value.text.isidentifier():
            return value
        if value.text not in self._names:
            if len(self._names) >= self._room or value.level >= MAX_STEPS:
                raise ValueError(
                    f"as SQL, this model would need over {MAX_COLUMNS:,} columns or {MAX_STEPS} "
                    "steps, which databases refuse: choose a smaller model"
                )
            name = f"{self._prefix}{len(self._names)}_{word(description).lower()}".rstrip("_")
            self._steps[value.level].append((value, name))
            self._names[value.text] = Sql(name, level=value.level + 1)
        return self._names[value.text]

    def text(self, results: Sequence[tuple[Sql, str]]) -> str:
        """Return the query that gives those values under those names."""
        source, steps = "input", []
        for level, columns in sorted(self._steps.items()):
            is_stored = (level + 1) % _PASTED_STEPS == 0 and self.dialect in NATIVE_DIALECTS
            head = f"step{level + 1} AS{' MATERIALIZED' * is_stored}"
            steps.append(f"{head} (\n  SELECT *,\n{self._list(columns, 4)}\n  FROM {source}\n)")
            source = f"step{level + 1}"
        start = f"WITH {', '.join(steps)}\n" if steps else ""
        query = f"{start}SELECT\n{self._list(results, 2)}\nFROM {source}"
        if self.dialect not in NATIVE_DIALECTS:
            query = sqlglot.transpile(query, "postgres", self.dialect, pretty=True)[0]
        return query

    @staticmethod
    def _list(columns: Sequence[tuple[Sql, str]], indent: int) -> str:
        return ",\n".join(f"{' ' * indent}{value.text} AS {name}" for value, name in columns)
