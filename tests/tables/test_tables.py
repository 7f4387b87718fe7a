import csv
import gzip
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal

from plgp.cli.summary import summary
from plgp.preparation.columns import Column
from plgp.tables import FileOptions, csv_text, delimited, read_batches, read_table

ROWS = 40
RANDOM = np.random.default_rng(0)
HOUSES = pd.DataFrame(
    {
        "area": RANDOM.uniform(500, 3000, ROWS).round(2),
        "rooms": RANDOM.integers(1, 7, ROWS).astype(float),
        "town": RANDOM.choice(["North End", "Zürich", "None"], ROWS),
        "code": RANDOM.choice(["007", "012", "100"], ROWS),
        "price": RANDOM.uniform(1000, 5000, ROWS),
    }
)
HOUSES.loc[3, "area"] = HOUSES.loc[5, "town"] = np.nan
CLEAN = HOUSES.to_csv(index=False)
SPACED = HOUSES.to_csv(index=False, sep=" ", na_rep="NA")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, target="price", **more: read_table(write(content), target, **more)


def with_line(number, line):
    lines = CLEAN.split("\n")
    lines.insert(number - 1, line)
    return "\n".join(lines)


def assert_houses(table):
    expected = HOUSES.drop(columns="price").astype({"town": "category", "code": "category"})
    assert_frame_equal(table.X.rename(columns=str.lower), expected, check_exact=True)
    assert_series_equal(table.y, HOUSES["price"], check_exact=True, check_names=False)
    assert table.task == "regression"


def grouped(spacer, mark):
    def spell(number):
        return f"{number:_}".replace(".", mark).replace("_", spacer)

    return HOUSES.to_csv(index=False, sep=";" if mark == "," else ",", float_format=spell)


SAME = {
    "clean": CLEAN,
    "semicolons": HOUSES.to_csv(index=False, sep=";"),
    "decimal commas": HOUSES.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": HOUSES.to_csv(index=False, decimal=","),
    "thousands commas": grouped(",", "."),
    "thousands points": grouped(".", ","),
    "thousands spaces": grouped("\u00a0", ","),
    "currency": HOUSES.assign(price=[f"${price}" for price in HOUSES.price]).to_csv(index=False),
    "tabs": HOUSES.to_csv(index=False, sep="\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "all quoted": HOUSES.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "title": "Houses, sold\n\n" + CLEAN,
    "title that is the target": "Price,,,,\n" + CLEAN,
    "particulars that name the target": "Target,price,,,\nYear,2024,,,\n\n" + CLEAN,
    "a full line that names the target": "Report,on,the,house,Price\n" + CLEAN,
    "title on two lines": '"Houses\nsold"\r\n\r\n' + CLEAN,
    "empty rows": "\n" + with_line(4, "\n,,,,\n  \n,,") + "\n\n",
    "names": " Area ,ROOMS,Town, code,PRICE \n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "NA": HOUSES.to_csv(index=False, na_rep="NA"),
    "spare separators": CLEAN.replace("\n", ",\n"),
    "spare separators in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spare separators in header": HEADER + ",\n" + BODY,
    "saved index": HOUSES.to_csv(),
    "units": with_line(2, "m2,count,,,EUR"),
    "header again": with_line(20, HEADER),
    "no-break space": CLEAN.replace("North End", "North\u00a0End", 1),
    "full-width digits": CLEAN.replace(",1.0,", ",１．０,"),
    "comments": '# a 5" gauge\n#\n# price, in euros\n' + with_line(7, "# 1,2,a,007,5\n#note"),
    "many comments": "# the price of a house\n" * 500 + CLEAN,
    "header in a comment": "# sold in 2024\n# " + CLEAN,
    "footnotes": CLEAN + "\nSource: the land registry\n(40 rows)\n-----\n",
    "joined files with marks": "\ufeff" + with_line(20, "\ufeff" + HEADER),
    "single spaces": SPACED,
    "spaces under comments": "#run 4\n#" + SPACED.replace(" ", " \t", 2) + "# end\n",
    "MATLAB comments and a remark": "% run 4\n% " + SPACED[:-1] + " # checked twice\n",
    "aligned": HOUSES.to_string(index=False, float_format=str, col_space=22),
    "aligned with an index": HOUSES.to_string(float_format=str, col_space=22),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
}


@pytest.mark.parametrize("variant", SAME)
def test_untidy_files_equal_the_clean_one(read, variant):
    assert_houses(read(SAME[variant]))


def test_a_power_is_not_read_as_a_digit(read):
    assert np.isnan(read(with_line(2, "10²,1,Zürich,007,5")).X.area[0])


def test_the_clean_file_needs_no_notes(read):
    assert read(CLEAN).notes == ()


def test_other_formats_equal_the_csv(tmp_path, write, monkeypatch):
    HOUSES.to_parquet(tmp_path / "a.parquet")
    assert_houses(read_table(tmp_path / "a.parquet", "price"))
    assert_houses(read_table(write(gzip.compress(CLEAN.encode()), "a.csv.gz"), "price"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_houses(read_table("-", "price"))


def test_a_workbook_is_searched_for_its_table(tmp_path, read):
    houses = HOUSES.round(6)  # workbooks hold 15 digits
    book = openpyxl.Workbook()
    book.active.append(["Notes on the price"])
    sheet = book.create_sheet("Data")
    for row in [[], ["Houses"], list(houses), *houses.to_numpy().tolist()]:
        sheet.append([None, *(None if cell != cell else cell for cell in row)])
    sheet["B7"] = "ask"
    book.save(path := tmp_path / "a.XLSX")
    table = read_table(path, "price")
    assert_frame_equal(table.X, read(CLEAN).X)
    assert table.y.tolist() == houses.price.tolist()
    assert "'Data'" in table.notes[0]
    assert "'ask' on row 7" in table.notes[-1]
    with pytest.raises(ValueError, match="no sheet is named 'x'; there are 'Sheet', 'Data'"):
        read_table(path, "price", options=FileOptions(sheet="x"))


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "Windows-1252"), ("utf-16", "UTF-16")])
def test_excels_encodings_are_found_and_named(read, encoding, name):
    table = read(CLEAN.encode(encoding))
    assert_houses(table)
    assert f"read the text as {name}" in table.notes[0]
    late = read(("x,y\n" + "1,a\n" * 50_000 + "2,é").encode(encoding), "y")
    assert late.y.iloc[-1] == "é"


@pytest.mark.parametrize("encoding", ["cp850", "utf-16-be"])
def test_another_encoding_can_be_named(read, encoding):
    assert_houses(read(CLEAN.encode(encoding), options=FileOptions(encoding=encoding)))


@settings(max_examples=60)
@given(
    st.text("aZ éüÃ°µ€±§½ß", min_size=1).map("<{}>".format), st.sampled_from(["utf-8", "utf-16"])
)
def test_unicode_is_never_garbled(tmp_path_factory, name, encoding):
    path = tmp_path_factory.getbasetemp() / "accents.csv"
    path.write_text(f"{name},y\n1,2\n3,4.5\n", encoding)
    assert list(read_table(path, "y").X) == [name]


LONG = CLEAN + BODY * 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "no rows below the header"),
        (HEADER + "\n\n", "no rows below the header"),
        (BODY, "no header, since line 1 looks like data.*begins '2092.4,5.0.*--no-header"),
        ("a:b:price\n1:2:3\n", "no column is named 'price'.*begins 'a:b:price'.*--separator"),
        ('x\tn\tprice\n1\t"\t3\n2\t"\t4\n5\ta\t6\n', "line 2: a quote joins whole rows"),
        ('x,n,price\n1,"5,3\n2,6",4\n5,a,6\n', "line 2: a quote joins whole rows"),
        (CLEAN + "North End\n" + BODY, "line 42 has 1 field"),
        ("x,price\n10%,1\n0,2.5\n12,3\n", "'10%' on line 2 is a percentage, but '12' on line 4"),
        (CLEAN + "rooms,area,town,price,code\n" + BODY, "another table .* 'code' on line 42"),
        (CLEAN + "\na,b,c,d,e\n" + BODY, "another table .* 'e' on line 43"),
        (CLEAN + "2092.", "line 42 has 1 field"),
        ("x n price\n1 2 3\n4   6\n7 8 9\n", "line 3 has 2 fields"),
        (CLEAN.replace("price", "prize"), "did you mean 'prize'"),
        (CLEAN.replace("rooms", "area"), "columns 1 and 2 are both named 'area'"),
        (with_line(2, "1,2,a,007,5,6"), "line 2 has 6 fields, but the header has 5"),
        (with_line(9, "\n\n1,2,a"), "line 11 has 3 fields, but the header has 5"),
        (CLEAN.replace("area,", ""), "line 2 has 5 fields, but the header has 4"),
        (with_line(9, '1,2,a,007,"5'), "line 9: a quote is not closed"),
        (with_line(9, '1,2,"a,007,5'), "line 9: a quote is not closed"),
        (LONG.encode() + b"1,2,\xe9,007,5\n", "line 442: byte 0xe9"),
        (LONG.encode() + b"1,2,\xe9\n", "line 442: byte 0xe9"),
        ("price\n1\n2\n3.5\n", "no column to learn from"),
        ("x,price\n1,\n2,NA\n", "'price' has no values"),
        ("x,price\n1,2\n", "only one row"),
        ("x,price\n1,a\n2,a\n", "only one class"),
        ("x,price\n" + "".join(f"1,{n}.5 kg\n" for n in range(30)), "unit.*'0.5 kg' on line 2"),
        (with_line(3, "a" * 2**25), "line 3 is past the limit of 16 MiB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize("start", [b"PK\3\4", b"PAR1", b"\0\1"])
def test_a_damaged_file_is_refused(write, start):
    with pytest.raises(ValueError, match=r"table\.csv"):
        read_table(write(start + CLEAN.encode()), "price")


def test_the_content_tells_the_format(tmp_path, write):
    assert_houses(read_table(write(CLEAN, "a.xls"), "price"))
    assert_houses(read_table(write(HOUSES.to_parquet(), "a.parquet.snappy"), "price"))


@pytest.mark.parametrize("word", ["ten", "inf", "1.2.3", "1e999"])
def test_a_stray_word_is_missing_and_its_line_is_named(read, word, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 300)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 9)
    table = read(f'Title\n{HEADER}\n \n1,2,"two\r\nlines",007,5\n\n{BODY} \n1,{word},a,007,5\n')
    assert np.isnan(table.X.rooms.iloc[-1])
    assert table.X.rooms.iloc[1:-1].tolist() == HOUSES.rooms.tolist()
    assert f"'{word}' on line 48" in table.notes[-1]


@settings(max_examples=60)
@given(st.lists(st.text('a ,"\n#', min_size=1, max_size=9), min_size=3), st.integers(1, 40))
def test_quoted_cells_survive_wherever_a_block_ends(tmp_path_factory, texts, size):
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    texts = [f"<{text}>" for text in texts]
    pd.DataFrame({"x": range(len(texts)), "text": texts}).to_csv(path, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", size)
        patch.setattr(delimited, "HEAD_ROWS", 2)
        features, copies, _ = batches(path, [Column("x")], copied=["text"])
    assert pd.concat(features).x.tolist() == list(range(len(texts)))
    assert copies["text"].tolist() == texts


def test_long_columns_are_judged_as_short_ones_are(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2**16)
    rows = [f"P{row},c{row % 9000},{row % 50:03},{row}.5,{row % 2}\n" for row in range(27_000)]
    rows[20_000] = "P,c0,000,oops,0\n"
    table = read("who,shop,code,x,y\n" + "".join(rows), "y")
    assert table.X.nunique().to_dict() == {"shop": 9000, "code": 50, "x": 26_999}
    assert table.X.x[26_999] == 26_999.5
    assert "identifier" in table.notes[0]
    assert "'oops' on line 20002" in table.notes[1]


def test_the_summary_says_what_was_inferred(read):
    assert summary(read(CLEAN)) == [
        "Read 40 rows; the inputs are 2 numeric, 2 categorical ('town', 'code').",
        "Found 2 missing values, in 'area', 'town'.",
        "Task: regression of 'price', as it has 40 different numbers; --task overrides.",
    ]


def test_rows_without_a_target_are_left_out(read):
    table = read(with_line(3, "1,2,None,007,\n1,2,None,007,ask"))
    assert_houses(table)
    assert "line 3" in table.notes[0]
    assert "'ask' on line 4" in table.notes[1]


@pytest.mark.parametrize(
    ("text", "decimal", "first"),
    [
        ("x;y\n1,234;1\n2,345;2\n", None, 1.234),
        ("x;y\n1.234;1\n2.345;2\n", None, 1.234),
        ("x;y\n1.234;1,5\n2.345;2\n", None, 1234),
        ("x;y\n1.234;1\n2.345;2\n", ",", 1234),
        ('x,y\n"1,234",1\n"2,345",2\n', None, 1234),
        ('x,y\n"1,234",1\n"2,345",2\n', ",", 1.234),
        ("x;y\n1.234;1\n950;2\n1.050;3\n", None, 1234),
        ("x,y\n1.234,1\n950,2\n1.050,3\n", None, 1.234),
    ],
)
def test_a_mark_that_could_be_either(read, text, decimal, first):
    table = read(text, "y", options=FileOptions(decimal=decimal))
    assert table.X.x[0] == first
    is_doubtful = first == 1234 or (";" in text and not decimal)
    assert any(f"as {first}" in note for note in table.notes) == is_doubtful


@pytest.mark.parametrize(
    ("usual", "cell", "value"),
    [
        ((100, 20_000), "4.500", 4500),
        ((0, 20_000), "4.501", 4501),
        ((0.5, 20_000), "4.501", 4.501),
        ((1, 9), "4.500", 4.5),
        ((1.5, 9), "4,500", 4.5),
        ((100, 20_000), "4,500", 4500),
    ],
)
def test_training_values_settle_a_mark_that_could_be_either(write, usual, cell, value):
    columns = [Column("km", quantiles=usual), Column("age")]
    (features,), _, (note,) = batches(write(f"km;age\n{cell};3\n"), columns)
    assert features.km[0] == value
    assert f"as {value}" in note


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_numbers_keep_their_value_beside_text(tmp_path, decimal):
    pd.DataFrame({"x": [1.125, "2,5", "3,5", 1.96], "y": 0.5 + np.arange(4)}).to_excel(
        path := tmp_path / "a.xlsx", index=False
    )
    table = read_table(path, "y", options=FileOptions(decimal=decimal))
    assert table.X.x.tolist() == [1.125, 2.5, 3.5, 1.96]
    assert table.y.tolist() == [0.5, 1.5, 2.5, 3.5]


def test_amounts_of_money(read):
    amounts = {
        " $   137.00 ": 137,
        " $ 1,096.00 ": 1096,
        " $ -   ": 0,
        " $ (37.50)": -37.5,
        "($37)": -37,
        "-$2": -2,
        "R$ 37.50": 37.5,
        "US$37": 37,
        "€\u00a01.5": 1.5,
        "−1.5\u202f%": -0.015,
        "₹1,10,500": 110_500,
        "￥１，０２３": 1023,
    }
    table = read(pd.DataFrame({"x": list(amounts), "y": [0.5, 1] * 6}).to_csv(index=False), "y")
    assert table.X.x.tolist() == list(amounts.values())


@pytest.mark.parametrize(
    ("name", "values", "note", "kept"),
    [
        ("id", RANDOM.permutation(ROWS), "row identifier", False),
        ("customerId", range(ROWS), "row identifier", False),
        ("who", [f"P{row}" for row in range(ROWS)], "identifier", False),
        ("mass", [f"{row}.5 kg" for row in range(ROWS)], "unit", False),
        ("nothing", np.nan, "no values", False),
        ("t", range(ROWS), "counts the rows", True),
        ("floors", ["1", "2", "3", "4+"] * 10, "mixes numbers with text", True),
    ],
)
def test_doubtful_columns_are_reported(read, name, values, note, kept):
    text = HOUSES.assign(**{name: values}).to_csv(index=False)
    table = read(text)
    assert (name in table.X) == kept
    assert note in table.notes[0]
    assert name in read(text, categorical=[name]).X


def test_the_user_can_set_a_columns_kind(read):
    X = read(CLEAN, ignore=["AREA"], numeric=["code"], categorical=["rooms"]).X
    assert list(X.dtypes.astype(str).items()) == [
        ("rooms", "category"),
        ("town", "category"),
        ("code", "float64"),
    ]
    with pytest.raises(ValueError, match="'price' is the target and ignored"):
        read(CLEAN, ignore=["price"])


def test_true_and_false_are_one_and_zero(read):
    X = read("x,y\nTRUE,1\nfalse,2\n,1\n-,1\n1,2\n", "y").X
    np.testing.assert_array_equal(X.x, [1, 0, np.nan, np.nan, 1])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1 0 1.0 0.00", [1, 0, 1, 0]),
        ("Yes yes Yes no NO no", ["Yes", "Yes", "Yes", "no", "no", "no"]),
        ("Sea Sea SEA Land", ["Sea", "Sea", "Sea", "Land"]),
        ("A a b", ["A", "a", "b"]),
        ("AaBb AABB aabb", ["AaBb", "AABB", "aabb"]),
    ],
)
def test_spellings_of_one_value_are_joined_unless_case_may_matter(read, typed, meant):
    table = read("x,y\n" + "".join(f"{word},{word}\n" for word in typed.split()), "y")
    assert table.y.tolist() == table.X.x.tolist() == meant
    assert ("kept apart" in table.notes[0]) == (typed.split() == meant)


def test_only_headings_are_left_out_of_a_table_of_classes(read):
    rows = "".join(f"{row}.5,{row % 7},{'ab'[row % 2]}\n" for row in range(30))
    table = read(f"u,v,y\nm,s,kind\n{rows}unknown,unknown,a\n{rows}", "y")
    assert table.y.value_counts().to_dict() == {"a": 31, "b": 30}
    assert read("u,y\n1,a\nu,y\n2,b\n", "y").y.tolist() == ["a", "b"]
    assert len(read("0,1\n0,1\n1,0\n", "1").y) == 2


@pytest.mark.parametrize("words", ["1,2", "free,3", "free,now"])
def test_a_label_may_be_the_targets_name(read, words):
    assert len(read("a,b,spam\n" + f"{words},spam\n{words},ham\n" * 5, "spam").y) == 10


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["007", "7", "12"], "classification"),
        (["1.50", "2.0"], "classification"),
        (["True", "False"], "classification"),
        (["+", "-", "None"], "classification"),
        ([-1, 0, 10], "classification"),
        (list(range(26)), "classification"),
        (list(range(60)), "regression"),
        ([0.5, 1.5, 2.5], "regression"),
    ],
)
def test_the_task_is_inferred_and_labels_stay_as_typed(read, labels, task):
    table = read("x,y\n" + "".join(f"1,{label}\n" for label in labels * 20), "y")
    assert (table.task, table.y.tolist()) == (task, labels * 20)


def test_the_task_can_be_given(read):
    assert read("x,y\n" + "1,1\n2,2\n" * 9, "y", task="regression").y.dtype == float
    with pytest.raises(ValueError, match=r"regression needs numbers.*'town' has"):
        read(CLEAN, "town", task="regression")


@settings(max_examples=40)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9),
    st.sampled_from([",.", ";,", "\t.", "\t,", "|."]),
)
def test_numbers_are_read_exactly(tmp_path_factory, numbers, marks):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    frame = pd.DataFrame({"x": [0.5, *numbers], "y": 0.25})
    frame.to_csv(path, index=False, sep=marks[0], decimal=marks[1])
    assert read_table(path, "y").X.x.tolist() == frame.x.tolist()


def batches(path, columns, **more):
    notes = []
    features, copies = zip(*read_batches(path, columns, notes.append, **more), strict=True)
    return features, pd.concat(copies), notes


def test_new_rows_come_in_order_and_typed_as_in_training(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 5)
    rows = [f"{row:03};{'7' if row % 2 else 'new'};{row},5;TRUE\n" for row in range(100)]
    path = write("Title\nid;Code; X ;flag\n" + "".join(rows))
    columns = [
        Column("x"),
        Column("flag", "category", ("False", "True")),
        Column("code", "category", ("007", "012")),
    ]
    features, copies, notes = batches(path, columns, copied=["id"])
    assert len(features) > 5
    assert pd.concat(features).to_numpy().tolist() == [
        [row + 0.5, "True", "007" if row % 2 else "new"] for row in range(100)
    ]
    assert copies["id"].tolist() == [f"{row:03}" for row in range(100)]
    assert notes[1:] == ["column 'code': 'new' on line 3 is new to the model"]


TRAINED = [
    Column("area"),
    Column("rooms"),
    Column("town", "category", ("None", "North End", "Zürich")),
]


@pytest.mark.parametrize("variant", SAME)
def test_untidy_new_rows_equal_the_clean_ones(write, variant):
    (features,), copies, _ = batches(write(SAME[variant]), TRAINED, copied=["code"])
    assert_frame_equal(features, HOUSES[["area", "rooms", "town"]].astype({"town": "category"}))
    assert copies["code"].str.strip().tolist() == HOUSES["code"].tolist()


@pytest.mark.parametrize(("line", "row"), [(2, "ask,ask,Zürich,007,1"), (9, "ask,ask,,007,1")])
def test_a_new_row_with_words_for_numbers_keeps_its_place(write, line, row):
    (features,), _, _ = batches(write(with_line(line, row)), TRAINED)
    assert len(features) == ROWS + 1
    assert features.loc[line - 2, ["area", "rooms"]].isna().all()


def test_new_rows_of_true_and_false_all_count(write):
    path = write("a,b\nTrue,True\nFALSE,-\n0,unknown\n")
    (features,), _, _ = batches(path, [Column("a"), Column("b")])
    np.testing.assert_array_equal(features, [[1, 1], [0, np.nan], [0, np.nan]])


def test_a_category_is_first_sought_as_it_was_typed(write):
    column = Column("c", "category", ("NA", "a", "a "))
    (features,), _, _ = batches(write("c,z\na ,1\na,1\nNA,1\nNULL,1\n"), [column])
    assert features.c.cat.add_categories("-").fillna("-").tolist() == ["a ", "a", "NA", "-"]


def test_durations_are_read_from_every_format(tmp_path, write):
    frame = pd.DataFrame({"c": pd.to_timedelta([1800, 90_000.5, None], "s"), "z": 1})
    frame.to_parquet(tmp_path / "a.parquet")
    typed = "c,z\n00:30:00,1\n90000.5s,1\n,1\n"
    for path in tmp_path / "a.parquet", write(frame.to_csv()), write(typed, "b.csv"):
        (features,), _, _ = batches(path, [Column("c", "duration")])
        np.testing.assert_array_equal(features.c.dt.total_seconds(), [1800, 90_000.5, np.nan])


@pytest.mark.parametrize(("kind", "form"), [("time", "a date"), ("duration", "a duration")])
def test_a_bare_number_is_no_time(write, kind, form):
    with pytest.raises(ValueError, match=f"needs {form} like .*, not '1800' on line 2"):
        batches(write("c\n1800\n"), [Column("c", kind)])


def test_a_unit_in_another_column_marks_a_row_of_units(write):
    (features,), _, _ = batches(write(with_line(2, "-,-,,,$")), TRAINED)
    assert len(features) == ROWS


def test_units_alone_give_no_rows(write):
    (features,), _, (note,) = batches(write(f"{HEADER}\nm2,count,,,EUR\n"), TRAINED)
    assert features.empty
    assert note.endswith("from line 2")


def test_a_single_column_may_have_decimal_commas(write):
    (features,), _, (note,) = batches(write("x\n1,5\nNA\n2,25\n"), [Column("x")])
    np.testing.assert_array_equal(features.x, [1.5, np.nan, 2.25])
    assert note.startswith("line 3 is the first with missing values, in 'x'")


def test_new_rows_must_have_the_columns_and_their_kind(write):
    with pytest.raises(ValueError, match="no column is named 'age', 'size'"):
        batches(write(CLEAN), [Column("area"), Column("age"), Column("size")])
    with pytest.raises(ValueError, match=r"'town' held numbers in training, but has .* on line 2"):
        batches(write("town\n" + "Bern\n" * 20), [Column("town")])


def test_written_text_cannot_act_as_a_formula():
    unsafe = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "-1\n+A1", "＝1+1", "＠A1", "－A1"]
    safe = ["007", "-1", "+2.5", "-", 'a "b", c', "a\nb"]
    text = csv_text(pd.DataFrame({"=name": unsafe + safe}))
    assert [cell for (cell,) in csv.reader(io.StringIO(text))] == [
        "'" + cell for cell in ["=name", *unsafe]
    ] + safe


def test_written_numbers_keep_every_digit():
    lines = csv_text(HOUSES[["price", "town"]], header=False).splitlines()
    assert [float(line.split(",")[0]) for line in lines] == HOUSES.price.tolist()
    assert lines[5].endswith(",")
