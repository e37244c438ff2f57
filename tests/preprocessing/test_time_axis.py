import numpy as np
import pytest

from helpers.typed_tables import get_rules, make_typed_table
from sargent.preprocessing.time_axis import find_time_axis

rng = np.random.default_rng(0)
TIMES = np.datetime64("2019-11-20T00:00") + np.sort(rng.choice(900_000, 120, replace=False)).astype("m8[m]")
MEASUREMENTS = {"temp": rng.normal(15, 4, 120).round(1), "wind": rng.gamma(4, 2, 120).round(1)}


def format_times(pattern):
    return [time.strftime(pattern) for time in TIMES.tolist()]


@pytest.mark.parametrize(
    ("patterns", "resolution"),
    [
        ({"year": "%Y", "month": "%m", "day": "%d", "hour": "%H"}, "h"),
        ({"YY": "%y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M"}, "m"),
        ({"Jahr": "%Y", "Monat": "%m"}, "M"),
        ({"arrival_year": "%Y", "arrival_month": "%B", "arrival_day_of_month": "%d", "arrival_weekday": "%a"}, "D"),
        ({"MonthSold": "%m", "DaySold": "%d", "YearSold": "%Y"}, "D"),
        ({"Year": "%Y", "DOY": "%j", "Hour": "%H"}, "h"),
        ({"Date": "%Y-%m-%d", "Time": "%H:%M:00"}, "m"),
        ({"date": "%Y-%m-%d", "hour": "%H"}, "h"),
    ],
)
def test_date_parts_are_one_time_axis_and_no_features(patterns, resolution):
    table = make_typed_table({name: format_times(pattern) for name, pattern in patterns.items()} | MEASUREMENTS)
    assert get_rules(table).keys() == patterns.keys()
    expected = TIMES.astype(f"M8[{resolution}]").astype("M8[m]").astype(float) / 1_440
    np.testing.assert_allclose(find_time_axis(table).epoch_days, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "names", [("calls per day", "trips per month"), ("day temperature", "month temperature"), ("min", "sec")]
)
def test_amounts_that_are_named_after_periods_are_features(names):
    table = make_typed_table({name: rng.integers(1, 13, 120) for name in names} | MEASUREMENTS)
    assert get_rules(table) == {} and find_time_axis(table) is None
