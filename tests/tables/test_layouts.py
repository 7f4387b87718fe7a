"""Headers that are absent or given, and rows that are no data."""

import numpy as np
import pandas as pd
import pytest

from plgp.preparation.columns import Column
from plgp.tables import FileOptions, read_batches, read_table

RANDOM = np.random.default_rng(0)
SHOPS = pd.DataFrame(
    {
        "shop": np.repeat(["a", "b", "c"], 10),
        "area": RANDOM.uniform(30, 200, 30).round(1),
        "sales": RANDOM.uniform(100, 900, 30).round(1),
    }
)
TEXT = SHOPS.to_csv(index=False)
AREA, SALES = SHOPS.area.sum(), SHOPS.sales.sum()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.txt"


@pytest.fixture
def read(path):
    def read(text, target="sales", categorical=(), **options):
        path.write_text(text, "utf-8")
        return read_table(path, target, categorical=categorical, options=FileOptions(**options))

    return read


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_numpy_savetxt(path, delimiter):
    numbers = SHOPS[["area", "sales"]]
    header = f"sales by area\narea{delimiter}sales"
    np.savetxt(path, numbers, delimiter=delimiter, header=header, footer="the end")
    table = read_table(path, "sales")
    assert table.X.assign(sales=table.y).equals(numbers)
    assert "comment on line 2: 'area', 'sales'" in table.notes[1]


@pytest.mark.parametrize("separator", [",", " ", ";"])
@pytest.mark.parametrize("top", ["", "Shops\n\n", "# three of them\n"])
def test_without_a_header_no_row_is_lost(read, top, separator):
    text = top + SHOPS.to_csv(index=False, header=False, sep=separator)
    table = read(text, "x2", header=False)
    assert (list(table.X), table.y.tolist()) == (["x0", "x1"], SHOPS.sales.tolist())


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (SHOPS.to_csv(index=False, header=False), "a"),
        (SHOPS.to_csv(index=False, header=False), "b"),
        (SHOPS.to_csv(index=False, header=False), None),
        ("1,2,3\n4,5,7\n2,8,1\n", "3"),
        ("2024-01-01 5\n2024-01-02 7\n2024-01-03 6\n", "5"),
        ("a,b,c,0.5\nd,e,f,1.5\n", "0.5"),
        ("p,x,s\ne,x,y\np,b,s\n", "p"),
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(read, text, target):
    with pytest.raises(ValueError, match=r"no header.*--no-header"):
        read(text, target)


def test_a_value_is_no_name(read):
    with pytest.raises(ValueError, match="no column is named 'b'; the header has 'shop'"):
        read(TEXT, "b")


@pytest.mark.parametrize(
    "header", ["0,1,2", "2000,2005,2019", "400,410,420,430,440", "401.5,407.1,fat"]
)
def test_names_may_be_numbers(read, header):
    names = header.split(",")
    rows = pd.DataFrame(RANDOM.random((9, len(names)))).to_csv(index=False, header=False)
    assert list(read(f"{header}\n{rows}", names[-1]).X) == names[:-1]


def test_the_layout_can_be_given(read):
    assert list(read("7,3\n1,2.5\n3,4.5\n", "3", skip_lines=0).X) == ["7"]
    table = read(
        "x:y\n1:1\n2:2\n1.5D+01:7\n3:8.5\n4:9\n", "x1", skip_lines=3, header=False, separator=":"
    )
    assert (table.X.x0.tolist(), table.y.tolist()) == ([15, 3, 4], [7, 8.5, 9])
    with pytest.raises(ValueError, match="--skip-lines leaves no line"):
        read(TEXT, skip_lines=99)


def test_a_cell_may_start_with_a_hash(read):
    assert read("rank,x,y\n#1,2,3.5\n#N/A,4,5.5\n#1,6,7.5\n", "y").X.x.tolist() == [2, 4, 6]
    assert list(read("#,x,y\n5,2,3.5\n3,4,5.5\n", "y").X) == ["#", "x"]


def with_subtotals():
    parts = [
        part.to_csv(index=False, header=False)
        + f"{shop} Total,{part.area.sum():.1f},{part.sales.sum():.1f}\n"
        for shop, part in SHOPS.groupby("shop")
    ]
    return "".join(["shop,area,sales\n", *parts, f"Grand Total,{AREA:.1f},{SALES:.1f}\n"])


TOTALS = {
    "below": TEXT + f"Total,{AREA:.0f},{SALES:.0f}\n",
    "above": TEXT.replace("\n", f"\nTOTAL:,{AREA:.1f},{SALES:.1f}\n", 1),
    "sections": with_subtotals(),
    "in part": TEXT + f"\nTotal,,{SALES:.1f}\n",
    "unnamed": TEXT + f",,{SALES:.1f}\n",
    "in any language": TEXT + f"Yhteensä,{AREA:.1f},{SALES:.1f}\n",
    "of some rows": TEXT + "Total,900,7000\n",
    "statistics": TEXT + f"Sum,{AREA},{SALES}\nMean,110,500\nSD,50,200\n",
}


@pytest.mark.parametrize("variant", TOTALS)
def test_totals_are_left_out(read, variant):
    table = read(TOTALS[variant])
    assert table.y.tolist() == SHOPS.sales.tolist()
    assert table.X.shop.cat.categories.tolist() == ["a", "b", "c"]
    assert "of totals" in table.notes[-1]


@pytest.mark.parametrize("variant", ["below", "above", "sections"])
def test_totals_get_no_prediction(path, variant):
    path.write_text(TOTALS[variant])
    ((X, _),) = read_batches(path, [Column("area")], print)
    assert X.area.tolist() == SHOPS.area.tolist()


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\nb,", "\nTotal,"),
        TEXT.replace("\nc,", "\nAverage,"),
        TEXT.replace("\nb,", "\nTotal,", 1),
        "x,sales\n" + "".join(f"{n},{2**n}\n" for n in range(30)),
        "x,sales\n" + "".join(f"{n},{int(n in (3, 29))}\n" for n in range(30)),
    ],
)
def test_data_are_not_taken_for_totals(read, text):
    assert len(read(text).y) == 30


def test_totals_can_be_kept_as_a_category(read):
    assert len(read(TEXT + "Total,90,700\n", categorical=["shop"]).y) == 31


def test_groups_and_errors_are_set_aside(path):
    SHOPS.assign(error=0.5, sales=["ask", *SHOPS.sales[1:]]).to_csv(path, index=False)
    table = read_table(path, "sales", groups="Shop", sigma="error")
    assert list(table.X) == ["area"]
    assert (table.groups.tolist(), table.sigma.tolist()) == (SHOPS.shop[1:].tolist(), [0.5] * 29)
