import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plgp.preparation.columns import Column
from plgp.tables import FileOptions, delimited, read_batches, read_table

TIMES = pd.date_range("1998-12-20 00:05:07", periods=60, freq="29h")
DAYS, MONTHS = TIMES.normalize(), pd.date_range("1998-07", periods=30, freq="MS")
QUARTERS = pd.date_range("1998", periods=30, freq="QS")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def read(path, texts, name="when", **options):
    pd.DataFrame({name: texts, "y": 0.5 + np.arange(len(texts))}).to_csv(path, index=False)
    return read_table(path, "y", options=FileOptions(**options)).X[name]


def predicted(path, name="when", **options):
    batches = read_batches(path, [Column(name, "time")], print, options=FileOptions(**options))
    return pd.concat(X for X, _ in batches)[name]


SPELLINGS = {
    "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y%m%d|%Y年%m月%d日|%d/%m/%Y|%m/%d/%Y|%d-%m-%Y|%d.%m.%Y": DAYS,
    "%d/%m/%y|%m/%d/%y|%d.%m.%y|%y-%m-%d|%d %b %Y|%d-%b-%y|%d%b%Y|%B %d, %Y|%a, %d %B %Y": DAYS,
    "%Y-%m-%d %H:%M:%S|%Y-%m-%dT%H:%M:%S.%f|%m/%d/%Y %I:%M:%S %p|%d.%m.%Y, %H:%M:%S": TIMES,
    "%Y-%m|%Y/%m|%Y%m|%YM%m|%m/%Y|%m.%Y|%b %Y|%B %Y|%b-%y|%Y-%b": MONTHS,
}


@pytest.mark.parametrize(
    ("spelling", "times"),
    [(spelling, times) for key, times in SPELLINGS.items() for spelling in key.split("|")],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dates_in_common_spellings(path, spelling, times):
    assert read(path, times.strftime(spelling)).tolist() == times.tolist()
    assert predicted(path).tolist() == times.tolist()


def test_quarters(path):
    assert read(path, QUARTERS.to_period("Q").astype(str)).tolist() == QUARTERS.tolist()


@settings(max_examples=40)
@given(st.lists(st.dates(pd.Timestamp("1700").date(), pd.Timestamp("2200").date()), min_size=2))
def test_a_given_order_reads_every_date(tmp_path_factory, days):
    path = tmp_path_factory.getbasetemp() / "dates.csv"
    texts = [f"{day.month}/{day.day}/{day.year}" for day in days]
    assert read(path, texts, date_order="mdy").dt.date.tolist() == days


def test_offsets_keep_the_instant_and_the_local_day(path):
    days = pd.date_range("2024-01-01", periods=200, tz="Europe/Zurich")
    found = read(path, days.astype(str))
    assert found.tolist() == days.tolist()
    assert found.dt.day.tolist() == days.day.tolist()


@pytest.mark.parametrize(
    "texts",
    [
        MONTHS.strftime("%d/%m/%Y"),
        ["13/01/2024", "14/01/2024", "01/15/2024", "02/03/2024"],
        pd.date_range("2024-01-13", periods=15).strftime("%y-%m-%d"),
    ],
)
def test_an_order_in_doubt_is_never_guessed(path, texts):
    with pytest.raises(ValueError, match=r"'when'.* on line \d.*--date-order dmy"):
        read(path, texts)
    with pytest.raises(ValueError, match="--date-order"):
        predicted(path)


def test_later_batches_keep_the_order_of_the_first(path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 10)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 2)
    path.write_text("when\n01/31/2024\n" + "02/01/2024\n" * 9)
    assert predicted(path).dt.month.tolist() == [1] + [2] * 9


def test_gaps_and_stray_words_are_missing(path):
    found = read(path, ["", "-", "unknown", "31/02/1999", *DAYS.strftime("%d/%m/%Y")])
    assert found.isna().tolist() == [True] * 4 + [False] * 60


def test_serial_numbers_are_dates_by_name_or_by_option(path):
    serials = (DAYS - pd.Timestamp("1899-12-30")).days
    assert read(path, serials, "Order date").tolist() == DAYS.tolist()
    assert predicted(path, "Order date").tolist() == DAYS.tolist()
    assert read(path, serials, "sales to date").tolist() == serials.tolist()
    assert read(path, serials, dates=["when"]).tolist() == DAYS.tolist()
    with pytest.raises(ValueError, match="needs a date"):
        predicted(path)


@pytest.mark.parametrize(
    "texts",
    [
        ["1.2.10", "1.3.11", "2.1.12"],
        [f"{year}-{(year + 1) % 100:02}" for year in range(1995, 2025)],
        ["10-12", "5-9", "1-4"],
        ["May", "June", "July"],
        ["1/2", "3/4", "1/8"],
    ],
)
def test_codes_are_not_taken_for_dates(path, texts):
    assert read(path, texts * 5).tolist() == texts * 5


def test_durations(path):
    lengths = pd.to_timedelta([5, 3700, 90_000], "s")
    assert read(path, lengths).tolist() == lengths.tolist()
