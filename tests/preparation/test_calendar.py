import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plgp.preparation.columns import read_numbers
from plgp.preparation.features import Calendar, Encoder, calendar_features

PARTS = "weekday", "month", "day_of_year", "hour"


def learnt(times):
    column = pd.Series(times)
    seconds = read_numbers(column, "when", "time")
    return {feature.part: feature for feature in calendar_features(column, 0, seconds)}, seconds


@settings(max_examples=200)
@given(st.datetimes(), st.integers(-12, 14))
def test_parts_equal_those_of_the_standard_library(time, hours):
    time = time.replace(microsecond=0)
    seconds = (time - type(time)(1970, 1, 1)).total_seconds() - 3600 * hours
    encoder = Encoder([Calendar(0, part, 3600 * hours, fill=5) for part in PARTS])
    found, missing = encoder(np.array([[seconds], [np.nan]]))
    hour = time.hour + time.minute / 60 + time.second / 3600
    assert found == pytest.approx([time.weekday(), time.month, time.timetuple().tm_yday, hour])
    assert missing.tolist() == [5] * 4


@pytest.mark.parametrize(
    ("step", "count", "parts"),
    [
        ("min", 600, ""),
        ("h", 72, "hour"),
        ("D", 10, ""),
        ("D", 400, "weekday"),
        ("D", 730, "weekday month day_of_year"),
        ("7h", 2600, "weekday month day_of_year hour"),
        ("W", 110, "month day_of_year"),
        ("MS", 24, "month day_of_year"),
        ("YE", 30, ""),
    ],
)
@pytest.mark.parametrize("zone", [None, "Europe/Zurich"])
def test_a_part_must_vary_and_repeat(step, count, parts, zone):
    features, _ = learnt(pd.date_range("2021-01-01", periods=count, freq=step, tz=zone))
    assert list(features) == parts.split()


@pytest.mark.parametrize("zone", ["Europe/Zurich", "America/Los_Angeles", "Australia/Sydney"])
def test_weekdays_are_local_in_every_season(zone):
    days = pd.date_range("2021-01-01", periods=365, tz=zone)
    _, seconds = learnt(days)
    for season in days[:40], days[180:220]:
        assert learnt(season)[0]["weekday"](seconds).tolist() == days.day_of_week.tolist()


def test_hours_are_local():
    times = pd.date_range("2021-01-01", periods=99, freq="h", tz="Asia/Kolkata")
    features, seconds = learnt(times)
    assert features["hour"](seconds).tolist() == times.hour.tolist()
