from datetime import datetime, time, timedelta, timezone

import geopandas as gpd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.watch.typed import parse_position, parse_time

ANDALUSIA, SICHUAN = (
    Grid.covering(gpd.GeoSeries([shapely.box(*box)], crs=4326), 10_000)
    for box in ((-7, 36, -2, 38.5), (100, 26, 103, 29))
)
NOW = datetime(2021, 9, 9, 14, 40, tzinfo=timezone(timedelta(hours=1)))


@pytest.mark.parametrize(
    "text",
    [
        "36.5125, -5.175",
        "36.5125,-5.175",
        "-5.175 36.5125",
        "(36.5125; −5.175)",
        "36,5125 -5,175",
        "36,5125, -5,175",
        "36.5125 5.175",
        "36.5125N5.175W",
        "N 36.5125 W 5.175",
        "5.175° O, 36.5125° N",
        "36°30'45\"N 5°10'30\"W",
        "36º 30′ 45″ N, 5º 10′ 30″ W",
        "36 30 45 -5 10 30",
        "N36 30.75 W005 10.5",
        "Lat: 36.5125 Lon: -5.175",
        "lon=-5.175, lat=36.5125",
        "36.5125 - 5.175",
        "https://www.google.com/maps/place/36°30'45.0\"N+5°10'30.0\"W/@36.6,-5.3,12z",
        "geo:36.5125,-5.175?z=15",
        "https://www.google.com/maps?q=36.5125%2C-5.175",
        "https://www.google.com/maps/place/X/@36.4,-5.3,14z/data=!3d36.5125!4d-5.175",
    ],
)
def test_a_position_in_any_usual_form(text):
    assert parse_position(text, ANDALUSIA) == (-5.175, 36.5125)


def test_positions_in_other_systems():
    assert parse_position("东经101度30分，北纬27度45分", SICHUAN) == (101.5, 27.75)
    assert parse_position("500000 4100000", ANDALUSIA, "EPSG:25830") == pytest.approx((-3, 37.0462), abs=1e-4)
    longitude, latitude = parse_position("101.5,27.75", SICHUAN, "GCJ-02")
    assert (longitude - 101.5, latitude - 27.75) == pytest.approx((-0.0013, 0.0033), abs=5e-4)


@given(
    st.floats(-6.9, -2.1), st.floats(36.1, 38.4), st.sampled_from([" ", ",", ", ", ";", "/"]), st.booleans()
)
def test_either_order_gives_the_position(longitude, latitude, gap, is_swapped):
    text = gap.join([f"{latitude:.5f}", f"{longitude:.5f}"][:: -1 if is_swapped else 1])
    assert parse_position(text, ANDALUSIA) == pytest.approx((longitude, latitude), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("46.5, -5.1", "outside the region"),
        ("36.5N 5.1E", "outside the region"),
        ("36,5", "not a position"),
        ("36.5", "not a position"),
        ("500000 4100000", "give the crs"),
        ("near Jubrique", "not a position"),
        ("1 " * 5000, "not a position"),
    ],
)
def test_a_bad_position_is_refused_with_its_cause(text, cause):
    with pytest.raises(FireOpsError, match=cause):
        parse_position(text, ANDALUSIA)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("now", "09 14:40"),
        ("14:05", "09 14:05"),
        ("14.05", "09 14:05"),
        ("1405", "09 14:05"),
        ("14:05h", "09 14:05"),
        ("2:05 pm", "09 14:05"),
        ("下午2点05分", "09 14:05"),
        ("13:05Z", "09 14:05"),
        ("15:30", "09 14:40"),  # a wall clock on summer time
        ("02:05", "09 02:05"),
        ("noon", "09 12:00"),
        ("1h30 ago", "09 13:10"),
        ("an hour ago", "09 13:40"),
        ("half an hour ago", "09 14:10"),
        ("yesterday 9:15", "08 09:15"),
        ("35 min ago", "09 14:05"),
        ("2小时前", "09 12:40"),
        ("2021-09-08T22:00+02:00", "08 21:00"),
        ("08/09/2021 22:00", "08 22:00"),
        ("9/8/2021 22:00", "08 22:00"),
        ("8 Sep 2021", "08 12:00"),
    ],
)
def test_a_time_in_any_usual_form(text, expected):
    assert f"{parse_time(text, NOW, time(12)):%Y-%m-%d %H:%M%z}" == f"2021-09-{expected}+0100"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2021 10:00", "day-first or month-first"),
        ("2021-09-10 10:00", "in the future"),
        ("2021-02-30 10:00", "not a time"),
        ("8/9 10:00", "not a time"),
        ("16:20", "would mean 2021-09-08 16:20"),
        ("2:05", "would mean 2021-09-09 02:05"),
        ("25:00", "not a time"),
        ("14", "not a time"),
        ("soon", "not a time"),
    ],
)
def test_a_bad_time_is_refused_with_its_cause(text, cause):
    with pytest.raises(FireOpsError, match=cause):
        parse_time(text, NOW, time(12))


def test_a_clock_shortly_before_midnight_is_yesterdays():
    assert parse_time("23:50", NOW.replace(hour=0, minute=10), time(12)) == NOW.replace(
        day=8, hour=23, minute=50
    )


def test_a_dash_that_may_be_a_minus_sign_is_refused():
    both_sides = Grid.covering(gpd.GeoSeries([shapely.box(-2, 41, 2, 42)], crs=4326), 10_000)
    with pytest.raises(FireOpsError, match="may be a minus sign"):
        parse_position("41.5 - 1.2", both_sides)
