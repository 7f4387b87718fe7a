"""Workbooks and Parquet files."""

import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from plgp.preparation.columns import Column, find_columns
from plgp.tables import FileOptions, read_batches, read_table

ROWS = 24
TABLE = pd.DataFrame({"x": np.arange(ROWS) / 8, "y": np.arange(ROWS) * 1.5})


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def whole(table):
    return table.X.assign(y=table.y)


def test_parquet_gives_the_columns_that_python_would():
    days = pd.date_range("2024", periods=ROWS)
    X = pd.DataFrame(
        {
            "country": ["NA", "ZA", " za", None] * 6,
            "digits": ["1", "2"] * 12,
            "level": pd.Categorical([3, 1, 2] * 8),
            "flag": [True, False] * 12,
            "amount": [Decimal(n) / 4 for n in range(ROWS)],
            "day": days.date,
            "zoned": days.tz_localize("Asia/Tokyo"),
            "month": pd.period_range("2020-01", periods=ROWS, freq="M"),
            "wait": pd.to_timedelta([1, None] * 12, "m"),
            "count": pd.array([1, None, 7] * 8, "Int64"),
        }
    )
    X.assign(y=TABLE.y).to_parquet("a.parquet")
    headings, numbers = find_columns(X)
    ((new, _),) = read_batches("a.parquet", [Column(*each) for each in headings], print)
    for frame in read_table("a.parquet", "y").X, new:
        found = find_columns(frame)
        assert found[0] == headings
        np.testing.assert_array_equal(found[1], numbers)


@pytest.mark.parametrize("name", [None, "visit"])
def test_an_index_is_no_input_but_can_be_asked_for(name):
    TABLE.set_axis(pd.Index(np.arange(ROWS) // 2 * 3, name=name)).to_parquet("a.parquet")
    table = read_table("a.parquet", "y")
    assert whole(table).equals(TABLE)
    assert "index" in table.notes[0]
    name = name or "__index_level_0__"
    assert read_table("a.parquet", "y", numeric=[name]).X[name].iloc[-1] == 33


def test_binary_and_nested_columns_are_left_out():
    TABLE.assign(photo=b"\xff\xd8", tags=[[1, 2]] * ROWS).to_parquet("a.parquet")
    assert whole(read_table("a.parquet", "y")).equals(TABLE)
    ((X, copies),) = read_batches("a.parquet", [Column("x")], print, copied=["tags"])
    assert (len(X), copies.tags[0]) == (ROWS, "[1, 2]")


@pytest.mark.parametrize("path", ["parts", "parts/*.parquet"])
def test_parts_are_read_in_order(tmp_path, path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").touch()
    for number in range(12):
        part = TABLE[2 * number : 2 * number + 2]
        part.astype({"x": "float32" if number else float}).to_parquet(f"parts/p-{number}.parquet")
    assert whole(read_table(path, "y")).equals(TABLE)


def test_a_column_that_a_part_lacks_is_missing_there():
    TABLE[:12].to_parquet("p1.parquet")
    TABLE[12:].assign(z=2.5).to_parquet("p2.parquet")
    assert read_table("p?.parquet", "y").X.z.isna().tolist() == [True] * 12 + [False] * 12


def test_a_partition_is_a_column():
    TABLE.assign(town=np.repeat(["a", "b"], 12)).to_parquet("parts", partition_cols=["town"])
    assert read_table("parts", "y").X.town.tolist() == ["a"] * 12 + ["b"] * 12


def test_merged_cells_hold_their_value():
    book = openpyxl.Workbook()
    rows = [["y"], ["town", "x", "y"], ["a", 1, 1.5], [None, 2, 2.5], ["b", 7.5], [None, 4, 4.5]]
    for row in [[], *rows]:
        book.active.append([None, *row])
    for cells in "B2:D2", "B4:B5", "B6:B7", "C6:D6":
        book.active.merge_cells(cells)
    book.save("a.xlsx")
    found = whole(read_table("a.xlsx", "y")).to_numpy().tolist()
    assert found == [["a", 1, 1.5], ["a", 2, 2.5], ["b", 7.5, 7.5], ["b", 4, 4.5]]


def test_a_hidden_sheet_is_read_only_by_name():
    with pd.ExcelWriter("a.xlsx") as book:
        (TABLE * 2).to_excel(book, sheet_name="old", index=False)
        TABLE.to_excel(book, sheet_name="new", index=False)
        book.sheets["old"].sheet_state = "hidden"
    assert whole(read_table("a.xlsx", "y")).equals(TABLE)
    assert whole(read_table("a.xlsx", "y", options=FileOptions(sheet="old"))).equals(TABLE * 2)


def test_a_workbook_takes_the_layout_options_and_has_dates():
    days = pd.date_range("2024-01-01", periods=ROWS, freq="12h")
    TABLE.assign(x=days).to_excel("a.xlsx", index=False, startrow=2)
    table = read_table("a.xlsx", "x1", options=FileOptions(skip_lines=3, header=False))
    assert (table.X.x0.tolist(), table.y.tolist()) == (days.tolist(), TABLE.y.tolist())


def test_an_opendocument_sheet():
    cell = '<table:table-cell office:value-type="{}" office:{}value="{}"/>'
    rows = [[cell.format("string", "string-", name) for name in TABLE]]
    rows += [[cell.format("float", "", value) for value in row] for row in TABLE.to_numpy()]
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile("a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
    assert whole(read_table("a.ods", "y")).equals(TABLE)


@pytest.mark.parametrize(("is_old", "value"), [(False, 0.07), (True, 7)])
def test_a_percentage_is_a_share_unless_the_model_is_old(tmp_path, is_old, value):
    (tmp_path / "a.csv").write_text("x\n7%\n(7 %)\n")
    ((X, _),) = read_batches("a.csv", [Column("x")], print, whole_percentages=is_old)
    assert X.x.tolist() == [value, -value]
