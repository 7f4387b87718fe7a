"""The thesis's three tables: from a folder, from OpenML, or else the bundled digits."""

import warnings
from collections.abc import Callable, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple

from sklearn import datasets

from ..tables import read_table

#: The name of each table's file, and its number on OpenML. OpenML's artificial characters (1459)
#: have a row per line segment, where the thesis has one per character.
OPENML_IDS = {"optdigits": 28, "artificial_characters": None, "yeast": 181}
_TARGET = "target"


class NamedTable(NamedTuple):
    """A classification table."""

    name: str
    X: Any
    y: Any


def thesis_tables(
    folder: Path | None, names: Sequence[str], note: Callable[[str], None]
) -> list[NamedTable]:
    """Return those of the named tables that can be had, and note any that cannot."""
    if folder is not None:
        return _from_folder(folder, names, note)
    tables = []
    for name in names:
        if OPENML_IDS[name] is None:
            note(f"going on without {name}, which can come only from a --data folder")
            continue
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "A network error")  # the note below says so
                X, y = datasets.fetch_openml(data_id=OPENML_IDS[name], return_X_y=True, n_retries=1)
        except (OSError, HTTPException, ValueError) as error:
            note(f"could not fetch {name} from OpenML: {error}")
        else:
            tables.append(NamedTable(name, X, y))
    if not tables:
        note("no table was fetched: using scikit-learn's bundled digits instead")
        tables.append(bundled_digits())
    return tables


def bundled_digits() -> NamedTable:
    """Return the third of the thesis's digits that comes with scikit-learn."""
    return NamedTable("digits", *datasets.load_digits(return_X_y=True))


def _from_folder(
    folder: Path, names: Sequence[str], note: Callable[[str], None]
) -> list[NamedTable]:
    paths = {
        name: [*folder.glob(f"{name}.csv"), *sorted(folder.glob(f"*/{name}.csv"))] for name in names
    }
    absent = ", ".join(f"{name}.csv" for name in names if not paths[name])
    if not any(paths.values()):
        raise FileNotFoundError(f"{folder} and its subfolders have none of {absent}")
    if absent:
        note(f"going on without what {folder} lacks: {absent}")
    tables = []
    for name in filter(paths.get, names):
        try:
            table = read_table(paths[name][0], _TARGET, "classification")
        except ValueError as error:
            raise ValueError(f"{paths[name][0]}: {error}") from None
        for text in table.notes:
            note(f"{name}: {text}")
        tables.append(NamedTable(name, table.X, table.y))
    return tables
