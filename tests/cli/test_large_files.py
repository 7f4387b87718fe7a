"""Parquet that `plgp fit` reads in partitions."""

import os
import re
import tempfile
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import plgp
from plgp.cli import main
from plgp.cli.holdout import rows_to_test_on
from plgp.estimators import partitioned
from plgp.tables import large, read_table

ROWS = 24_000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch, tmp_path):
    monkeypatch.setattr(large, "MOST_CELLS", 1000)
    monkeypatch.setattr(large, "SAMPLE_ROWS", 4000)
    monkeypatch.setattr(large, "PARTITION_CELLS", 40_000)
    monkeypatch.setattr(partitioned, "SAMPLE_ROWS", 8000)
    monkeypatch.chdir(tmp_path)
    os.mkdir("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))


@pytest.fixture
def sales(small_limits):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "size": rng.normal(size=ROWS).astype(np.float32),
            "shop": rng.choice(["north", "south", None], ROWS),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(90, size=ROWS), "D"),
            "buyer": rng.integers(500, size=ROWS),
        }
    )
    table["price"] = 2 * table["size"] + (table.shop == "north") + rng.normal(0, 0.5, ROWS)
    table["grade"] = np.where(table.price > 0, 1, 2)
    table.loc[ROWS - 5, "grade"], table.loc[[7, 20_000], "price"] = 3, np.nan
    table = table.sort_values("price", ignore_index=True)
    os.mkdir("sales")
    for number, rows in enumerate([slice(9000), slice(0), slice(9000, None)]):
        table[rows].to_parquet(f"sales/{number}.parquet", row_group_size=2500)
    return table


def fit(*arguments, status=0):
    arguments = ["fit", "sales/*.parquet", "-o", "model.json", "-j", "1", *arguments]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert not os.listdir("scratch")
    return result


def partitions(holdout, **roles):
    with ExitStack() as cleanup:
        table = large.LargeTable(0, None, cleanup)
        sample = read_table("sales", "price", narrow=table.narrow, **roles)
        held = rows_to_test_on(sample.X, sample.y, holdout, 0, False, sample.groups)
        return sample, held, list(table.without(sample, held).read())


def test_partitions_hold_what_the_whole_file_does(sales):
    whole, (sample, _, parts) = read_table("sales", "price"), partitions(0)
    assert len(sample.y) < ROWS / 4 and len(parts) > 3
    X = pd.concat([part.X for part in parts], ignore_index=True)
    pd.testing.assert_frame_equal(X.astype(whole.X.dtypes), whole.X)
    np.testing.assert_array_equal(np.concatenate([part.y for part in parts]), whole.y)


def test_test_rows_and_their_copies_and_groups_are_left_out(sales):
    sales.to_parquet("sales/copy.parquet")
    sample, held, parts = partitions(0.2)
    learnt = pd.concat([part.y for part in parts])
    assert not learnt.isin(sample.y[held]).any()
    assert len(learnt) == 2 * (ROWS - 2 - sample.y[held].nunique())
    sample, held, parts = partitions(0.2, groups="buyer")
    learnt, tested = {*pd.concat([part.groups for part in parts])}, {*sample.groups[held]}
    assert not learnt & tested and len(learnt | tested) == 500


def test_it_fits_as_in_memory(sales, monkeypatch):
    result = fit("--target", "price", "--ignore", "grade", "--groups", "buyer")
    assert "24,000 rows, so it is read in parts" in result.stderr
    assert re.search(r"Test R²: 0\.9[45]", result.stdout)
    streamed, rows = plgp.load("model.json"), sales.dropna(subset="price")
    monkeypatch.setattr(large, "MOST_CELLS", 10**9)
    fit("--target", "price", "--ignore", "grade", "--groups", "buyer")
    X = rows[["size", "shop", "day"]]
    expected = plgp.load("model.json").score(X, rows.price)
    assert streamed.score(X, rows.price) == pytest.approx(expected, abs=0.002)


def test_a_class_of_one_row_is_known(sales):
    fit("--target", "grade", "--ignore", "price", "--generations", "3")
    assert plgp.load("model.json").classes_.tolist() == [1, 2, 3]


def test_a_time_limit_keeps_a_model(sales):
    fit("--target", "price", "--time-limit", "0")
    assert plgp.load("model.json").predict(sales[["size", "shop", "day", "buyer", "grade"]]).size


def test_a_fault_in_one_row_is_named(sales):
    sales.assign(bar=np.where(sales.index == 12_345, np.nan, 1)).to_parquet("sales/0.parquet")
    for name in "12":
        os.remove(f"sales/{name}.parquet")
    assert "row 12346" in fit("--target", "price", "--sigma", "bar", status=1).stderr
