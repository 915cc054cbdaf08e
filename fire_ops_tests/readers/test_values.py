"""Single cells: numbers, dates, times, coordinates and voltages."""

import math
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.readers.coordinates import parse_degrees
from fire_ops.readers.lines.voltages import parse_voltage_kv
from fire_ops.readers.numerals import parse_number
from fire_ops.readers.tables.clocks import parse_clock
from fire_ops.readers.tables.dates import parse_moment

NAN = math.nan


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("12,5", "point", 12.5),
        ("12.5", "comma", 12.5),
        ("1,234", "point", 1234),
        ("1,234", "comma", 1.234),
        ("0.123", "comma", 0.123),
        ("4.500.000,25", "point", 4500000.25),
        ("4\u00a0500\u00a0000", "point", 4500000),
        ("−１２．５", "point", -12.5),
        ("1,5E+02", "comma", 150),
        *((text, "point", NAN) for text in ["inf", "1e999", "1_000", "12 5", "about 3", "1,2,3"]),
    ],
)
def test_numbers(text, decimal, value):
    assert parse_number(text, decimal) == pytest.approx(value, nan_ok=True)


@given(
    st.dates(date(1969, 1, 1), date(2068, 12, 31)),
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y%m%d",
            "%Y年%m月%d日",
            "%d.%m.%Y",
            "%d/%m/%y",
            "%d-%b-%y",
            "%a, %B %d, %Y",
        ]
    ),
    st.sampled_from(["", " 23:59", "T00:00:00.000", " 4:05 PM", " 12:00:00+08"]),
)
def test_a_date_survives_its_spelling(day, spelling, clock):
    assert parse_moment(day.strftime(spelling) + clock, "day-first").day == day


@pytest.mark.parametrize(
    "text", ["44422", "44422,75", "14 de agosto de 2021", "14 août 2021", "202108141630"]
)
def test_other_spellings_of_a_date(text):
    assert parse_moment(text, "day-first").day == date(2021, 8, 14)


@pytest.mark.parametrize(
    "text", ["2021", "2021-08", "August 2021", "2021-02-30", "0201-08-14", "14/08", "12:30"]
)
def test_an_incomplete_or_impossible_date_is_not_completed(text):
    assert parse_moment(text, "day-first") is None


@pytest.mark.parametrize(
    ("text", "minutes"), [("0024", 24), ("24", 24), ("1305.0", 785), ("0:24:00", 24), ("12:05 a.m.", 5)]
)
def test_times(text, minutes):
    assert parse_clock(text) == (timedelta(minutes=minutes), None)


@given(
    st.integers(0, 179),
    st.integers(0, 59),
    st.integers(0, 599),
    st.sampled_from(
        ["-{}º{}'{}''", "{}°{}′{}″W", "W {} {} {}", "-{}:{}:{}", "西经{}度{}分{}秒", "{}° {}' {}\" west"]
    ),
)
def test_degrees_minutes_seconds(degrees, minutes, tenths, spelling):
    text = spelling.format(degrees, minutes, tenths / 10)
    assert parse_degrees(text, "longitude") == pytest.approx(-(degrees + minutes / 60 + tenths / 36000))


@pytest.mark.parametrize(
    ("text", "role", "unsigned", "value"),
    [
        ("33 30 0s", "latitude", False, -33.5),
        ("6°30,6'", "longitude", True, -6.51),
        ("2°30'E", "longitude", True, 2.5),
        ("6°30'O", "longitude", True, -6.5),
        ("6°30'O", "longitude", False, NAN),
        ("40.5N", "longitude", False, NAN),
        ("40°75'", "latitude", False, NAN),
        ("-40.5 N", "latitude", False, NAN),
        ("5.87-", "longitude", False, NAN),
    ],
)
def test_hemispheres(text, role, unsigned, value):
    assert parse_degrees(text, role, unsigned) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "kv"),
    [
        ("220000;400000", 400),
        ("500kV", 500),
        ("±800千伏", 800),
        ("66,000 V", 66),
        ("220.000", 220),
        ("13,8 kV", 13.8),
        ("400/220", 400),
        ("400 V", 0.4),
        ("high", NAN),
    ],
)
def test_voltages(text, kv):
    assert parse_voltage_kv(text) == pytest.approx(kv, nan_ok=True)


@given(st.text("0123456789 -/.:,°'TZ+eNW年", max_size=24) | st.text(max_size=12))
def test_no_cell_crashes_a_parser(text):
    parse_moment(text, "day-first")
    parse_clock(text)
    assert not math.isinf(parse_number(text, "comma"))
    parse_degrees(text, "latitude")
    parse_voltage_kv(text)
