import os
from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.config.sources import FireFiles
from fire_ops.errors import FireOpsError
from fire_ops.occurrence.events import credible, events_on, require_steady_satellites
from fire_ops.schema.days import between, describe
from fire_ops.sources.fires.fire_files import LocalFires

START = pd.Timestamp("2021-08-01")


def events(points):
    """Return the (day, x) of the events among (day, x) points."""
    fires = pd.DataFrame(
        [(START + pd.Timedelta(days=day), x_m, 0) for day, x_m in points], columns=["date", "x_m", "y_m"]
    )
    found = pd.concat(events_on(day, fires, 1, 1000) for day in fires["date"].unique())
    return sorted(zip((found["date"] - START).dt.days, found["x_m"], strict=True))


def test_the_earliest_point_of_a_fire_is_its_event():
    assert events([(0, 0), (0, 900), (0, 1800), (1, 2800), (2, 3700)]) == [(0, 0)]
    assert events([(0, 0), (0, 1001), (2, 0)]) == [(0, 0), (0, 1001), (2, 0)]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 6000)), min_size=1, unique=True), st.randoms())
def test_events_ignore_row_order_and_the_future(points, random):
    found = events(points)
    assert events(random.sample(points, len(points))) == found
    assert [event for event in events([*points, (6, 3000)]) if event[0] < 6] == found


def test_industry_doubt_and_other_satellites_are_left_out():
    rows = [("Aqua", 90, 0), ("Aqua", 89, 0), ("Aqua", 100, 2), ("NOAA-20", 90, 0), ("Terra", 95, None)]
    detections = pd.DataFrame(rows, columns=["satellite", "confidence_pct", "type"])
    assert credible(detections, ["Terra", "Aqua"], 90).index.tolist() == [0, 4]


def local_fires(tmp_path, rows, **period):
    """Take rows of date, UTC time, satellite, version and type, all at one place."""
    lines = [
        f"40,0,{day},{time},{satellite},95,{version},9,{kind}" for day, time, satellite, version, kind in rows
    ]
    (path := tmp_path / "firms.csv").write_text(
        "\n".join(["latitude,longitude,acq_date,acq_time,satellite,confidence,version,frp,type", *lines])
    )
    return LocalFires(
        FireFiles(source="firms_files", files=path, **period), (-1, 39, 1, 41), ["Aqua"], 8, tmp_path
    )


def test_a_missing_year_or_the_days_beyond_are_not_days_without_fires(tmp_path):
    rows = [
        (day, "0300", "Aqua", "6.1", 0) for day in ("2016-03-01", "2016-11-01", "2018-02-01", "2018-08-01")
    ]
    rows.append(("2017-06-01", "0300", "Terra", "6.1", 0))
    days = between(date(2015, 1, 1), date(2020, 12, 31))
    assert (
        describe(local_fires(tmp_path, rows).origins(days))
        == "2016-03-01 to 2016-11-01, 2018-02-01 to 2018-08-01"
    )
    stated = local_fires(tmp_path, rows, first_day=date(2016, 1, 1), last_day=date(2020, 12, 31))
    assert describe(stated.origins(days)) == "2016-01-01 to 2016-11-01, 2018-02-01 to 2018-08-01"


def test_local_days_better_data_and_heat_sources(tmp_path):
    rows = [
        ("2021-01-31", "1600", "Aqua", "6.1", 2),
        ("2021-01-31", "1601", "Aqua", "6.1NRT", ""),
        ("2021-03-01", "1559", "Aqua", "6.1NRT", ""),
    ]
    fires, days = local_fires(tmp_path, rows), [date(2021, 2, 1), date(2021, 3, 1)]
    assert [(row.date.date(), row.type) for row in fires.read(days).itertuples()] == [
        (days[0], 2),
        (days[1], 2),
    ]
    assert [origin.status for origin in fires.origins(days).values()] == ["final", "preliminary"]


def test_a_satellite_that_stops_is_never_used_silently():
    days = pd.date_range("2026-01-01", "2027-12-31", freq="2D")
    seen = pd.concat(pd.DataFrame({"date": days, "satellite": name}) for name in ("Terra", "Aqua"))
    require_steady_satellites(seen, ["Terra", "Aqua"])
    ended = seen[(seen["satellite"] == "Aqua") | (seen["date"] < "2027-03-01")]
    require_steady_satellites(ended, ["Aqua"])
    with pytest.raises(FireOpsError, match="Terra saw nothing from 2027-03-01 to 2027-12-30"):
        require_steady_satellites(ended, ["Terra", "Aqua"])


def test_a_file_cut_in_the_fire_season_leaves_its_days_unknown(tmp_path):
    summers = [pd.date_range(f"{year}-06-01", f"{year}-09-30", freq="2D") for year in (2016, 2017, 2018)]
    days = between(date(2016, 6, 1), date(2018, 9, 29))

    def known(summers):
        rows = [(f"{day:%F}", "0300", "Aqua", "6.1", 0) for summer in summers for day in summer]
        return describe(local_fires(tmp_path, rows, longest_silence_days=400).origins(days))

    assert known(summers) == "2016-06-01 to 2018-09-29"  # quiet winters are real
    assert (
        known([summers[0], summers[1][:16], summers[2]])
        == "2016-06-01 to 2017-07-01, 2018-06-01 to 2018-09-29"
    )


def test_a_file_says_nothing_of_the_days_after_it_was_written(tmp_path):
    fires = local_fires(tmp_path, [("2021-08-01", "0300", "Aqua", "6.1", 0)], last_day=date(2021, 12, 31))
    os.utime(tmp_path / "firms.csv", (0, pd.Timestamp("2021-08-10").timestamp()))
    assert describe(fires.origins(between(date(2021, 8, 1), date(2021, 8, 31)))) == "2021-08-01 to 2021-08-10"


def test_an_outage_is_unknown_even_after_a_longer_one(tmp_path):
    days = between(date(2021, 1, 1), date(2021, 12, 31))
    outages = {*days[100:130], *days[200:212]}
    rows = [(day, "0300", "Aqua", "6.1", 0) for day in days[::2] if day not in outages]
    unknown = set(days[:-1]) - local_fires(tmp_path, rows).origins(days).keys()
    assert unknown == outages | {days[99], days[199]}


def test_galicias_quiet_spells_are_no_outages(real_data, tmp_path):
    settings = FireFiles(source="firms_files", files=real_data / "spain/firms/modis_*_Spain.csv")
    galicia = LocalFires(settings, (-9.4, 41.7, -6.6, 43.9), ["Terra", "Aqua"], 1, tmp_path)
    days = between(date(2016, 1, 5), date(2021, 12, 25))
    assert list(galicia.origins(days)) == days


def test_days_that_a_file_rolled_past_unread_are_unknown(tmp_path):
    days = between(date(2021, 8, 1), date(2021, 8, 10))
    local_fires(tmp_path, [(days[0], "0300", "Aqua", "6.1", 0)], first_day=days[0]).fetch(days)
    rolled = local_fires(tmp_path, [(days[-1], "0300", "Aqua", "6.1", 0)], first_day=days[0])
    assert list(rolled.origins(days)) == days[-1:]
