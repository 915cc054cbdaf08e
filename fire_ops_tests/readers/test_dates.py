"""Columns of dates as exports and offices write them."""

import json

import pandas as pd
import pytest

from fire_ops.errors import FireOpsError
from fire_ops.readers.tables.records import read_fire_records


def read(write, header, cells, offset):
    path = write(f"lon;lat;{header}\n" + "".join(f"-121;44;{cell}\n" for cell in cells))
    return read_fire_records(path, utc_offset_hours=offset, timed=True)


def days(fires):
    return fires.date.dt.strftime("%F").tolist()


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("date", "%Y/%m/%d 00:00:00+00"),
        ("date", "%Y-%m-%dT00:00:00.000Z"),
        ("date", "%Y-%m-%dT00:00:00-07:00"),
        ("date (UTC)", "%Y-%m-%d 00:00"),
        ("date;time", "%Y/%m/%d 00:00:00+00;03:15"),
        ("date;time", "%Y/%m/%d 00:00:00+00;"),
        ("date", "%Y-%m-%dT07:00Z"),  # midnight in summer time
        ("date", "%Y%j"),
        ("year;month;day", "%Y;%m;%d"),
        ("Day;Month;Year", "%d;%B;%Y"),
        ("年;月;日", "%y;%m;%d"),
        ("起火时间;;;;\n;;年;月;日;时;分", "%Y;%m;%d;15;5"),
    ],
)
def test_plain_dates_stay_on_their_day(write, header, spelling):
    expected = ["2021-08-14", "2021-07-03", "2022-01-01"]
    assert days(read(write, header, pd.to_datetime(expected).strftime(spelling), -8)) == expected


def test_midnight_among_other_times_is_a_time(write):
    fires = read(write, "date", ["2021-08-14T00:00Z", "2021-08-14T21:10Z"], -8)
    assert days(fires) == ["2021-08-13", "2021-08-14"]


def test_one_real_time_leaves_the_plain_dates_around_it_alone(write):
    fires = read(write, "date", [*(f"2021-08-1{day}T00:00Z" for day in "456"), "2021-08-20T03:00Z"], -8)
    assert days(fires) == ["2021-08-14", "2021-08-15", "2021-08-16", "2021-08-19"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2021-08-14T00:00:00Z", "2021-07-13T00:00:00Z"], ["2021-08-14", "2021-07-13"]),
        ([1628992800000, 1629079200000], ["2021-08-14", "2021-08-15"]),
        ([1628899200000, -86400000000], ["2021-08-14", "1967-04-07"]),
    ],
)
def test_dates_in_geojson(write, values, expected):
    point = {"type": "Point", "coordinates": [-120.5, 38.7]}
    features = [{"type": "Feature", "properties": {"discovery_date": v}, "geometry": point} for v in values]
    path = write(json.dumps({"type": "FeatureCollection", "features": features}), "fires.geojson")
    assert days(read_fire_records(path, utc_offset_hours=-8)) == expected


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2020年3月16号", None),
        ("20年3月16日", None),
        ("2020年3月16日 星期一", None),
        ("2020年3月16日（周一）", None),
        ("二〇二〇年三月十六日", None),
        ("16-3月 -20", None),
        ("2458924.5", None),
        ("2020年3月16日15时", "15:00"),
        ("2020年3月16日15时5分", "15:05"),
        ("2020年03月16日 15点05分许", "15:05"),
        ("2020年3月16日下午3点半左右", "15:30"),
        ("2020/3/16 星期一 上午 12:05:00", "00:05"),
        ("2020-03-16 24:00", "23:59"),
        ("2020031615", "15:00"),
        ("20200316150500", "15:05"),
        ("16MAR2020:15:05:00", "15:05"),
        ("16-MAR-20 03.05.00.000000 PM", "15:05"),
        ("March 16, 2020 at 3 PM", "15:00"),
        ("Mon Mar 16 15:05:00 CST 2020", "15:05"),
        ("Mon Mar 16 2020 15:05:00 GMT+0800 (中国标准时间)", "15:05"),
        ("2020-03-15 23:05:00 +0000 UTC", "07:05"),
        ("2020-03-16T15:05:00+08:00[Asia/Shanghai]", "15:05"),
        ("1584313500", "07:05"),
        ("1584313500000.0", "07:05"),
        ("/Date(1584313500000)/", "07:05"),
        ("43906.75", "18:00"),
    ],
)
def test_spellings(write, text, time):
    fire = read(write, "起火时间", [text], 8).iloc[0]
    assert fire.date == pd.Timestamp("2020-03-16")
    assert (None if pd.isna(fire.local_time) else f"{fire.local_time:%H:%M}") == time


def test_a_time_column_beside_a_julian_day_or_a_complete_time(write):
    assert read(write, "date;time", ["2455378.5;0915"], -8).local_time[0] == pd.Timestamp("2010-07-01 09:15")
    complete = read(write, "date;time", ["2021-08-14T03:00Z;19:00"], -8)
    assert complete.local_time[0] == pd.Timestamp("2021-08-13 19:00")


@pytest.mark.parametrize("text", ["2020316", "1899-12-30", "1900-01-01", "9999-12-31", "0", "1.58431E+12"])
def test_slips_and_placeholders_are_no_dates(write, text):
    with pytest.raises(FireOpsError, match=r"row 3: .* is not a date"):
        read(write, "date", ["20200316", text], 0)
