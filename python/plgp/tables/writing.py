"""Writes CSV that is safe to open in a spreadsheet."""

import re
import unicodedata

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# A signed number or a lone sign is no formula.
_FORMULA = re.compile(r"(?![-+](\d+\.?\d*([eE][-+]?\d+)?|\.\d+)?\Z)(\s*[-+=@]|[\t\r])")
_SEPARATOR = re.compile('[",;\t\r\n]')


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    """Return a table as CSV, with numbers at full precision.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    fields = [_fields(column) for _, column in table.items()]
    rows = pc.binary_join_element_wise(*fields, ",").to_pylist() if len(table) else []
    names = [",".join(map(_field, table.columns))] if header else []
    return "\n".join([*names, *rows, ""])


def _fields(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column).cast(pa.string()).fill_null("")
    codes, distinct = column.factorize()
    return pa.array([*map(_field, distinct.tolist()), ""], pa.string()).take(
        codes % (len(distinct) + 1)
    )


def _field(value: object) -> str:
    # Some spreadsheets take full-width signs, such as ＝, for the usual ones.
    is_formula = _FORMULA.match(unicodedata.normalize("NFKC", str(value)))
    text = f"'{value}" if is_formula else str(value)
    # Semicolons and tabs too: where they are the separator, what follows could start a formula.
    return '"' + text.replace('"', '""') + '"' if not text or _SEPARATOR.search(text) else text
