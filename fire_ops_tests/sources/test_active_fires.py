"""Tonight's fires from local files, and when their silence cannot be trusted."""

import os
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.config.sources import FireFiles
from fire_ops.schema.days import DAY, between
from fire_ops.sources.fires.active_files import active_in_files
from fire_ops.sources.fires.fire_files import LocalFires

TODAY = date(2025, 8, 14)
AT = datetime(2025, 8, 14, 5, tzinfo=UTC)
SUMMER = between(date(2025, 6, 1), TODAY - DAY)
SPAIN, SICHUAN = (-4.0, 40.0), (102.0, 30.0)


def detection(day, place=SPAIN, **other):
    row = {"latitude": place[1], "longitude": place[0], "acq_date": day, "acq_time": "1330"}
    return row | {"satellite": "Aqua", "confidence": 95, "frp": 20, "version": "6.1NRT"} | other


def far_off(days, place=SPAIN, **other):
    """A fire a day outside the region."""
    return [detection(day, (place[0] + 3 + day.day / 20, place[1]), **other) for day in days]


def write(path, rows, age_h=1):
    pd.DataFrame(rows).to_csv(path, index=False)
    os.utime(path, (0, (AT - timedelta(hours=age_h)).timestamp()))


def opened(folder, place=SPAIN, source="firms_files", utc_offset_h=0, **settings):
    bounds = place[0] - 1, place[1] - 1, place[0] + 1, place[1] + 1
    files = FireFiles(source=source, files=folder / "*.csv", **settings)
    return LocalFires(files, bounds, ["Terra", "Aqua"], utc_offset_h, folder)


def active(source, at=AT, is_replay=False):
    return active_in_files(source, at, TODAY, None, is_replay)


def test_a_quiet_region_is_known_until_its_file_was_written(tmp_path):
    write(tmp_path / "modis.csv", far_off(SUMMER))
    fires, known_until, fault = active(opened(tmp_path))
    assert (len(fires), known_until, fault) == (0, AT - timedelta(hours=1), None)


def test_any_satellite_counts_and_each_must_be_fresh(tmp_path):
    write(tmp_path / "modis.csv", far_off(SUMMER[:-1]), age_h=33)
    write(tmp_path / "viirs.csv", [detection(TODAY - DAY, satellite="N20", confidence="l")])
    fires, known_until, fault = active(opened(tmp_path))
    assert list(fires["satellite"]) == ["NOAA-20"]
    assert known_until == AT - timedelta(hours=33)
    assert fault == "Fires may be missing: the MODIS data was last written 33 hours ago."


def test_a_feed_that_is_rewritten_with_nothing_new_is_stale(tmp_path):
    write(tmp_path / "modis.csv", far_off(SUMMER[:-3]))
    _, known_until, fault = active(opened(tmp_path))
    assert known_until == datetime(2025, 8, 11, tzinfo=UTC)
    assert "has nothing after 2025-08-10" in fault


SPOILERS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_text(""),
    "only its header": lambda path: path.write_text(path.read_text().splitlines()[0]),
    "cut at a row": lambda path: path.write_text("\n".join(path.read_text().splitlines()[:-2])),
    "cut in a row": lambda path: path.write_text(path.read_text()[:-25]),
    "an error page": lambda path: path.write_text("<html>Down for maintenance</html>"),
    "of another place": lambda path: write(path, far_off(SUMMER, SICHUAN)),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_a_bad_file_is_named_and_hides_no_other(tmp_path, spoil):
    write(tmp_path / "east.csv", far_off(SUMMER))
    write(tmp_path / "west.csv", [detection(TODAY - DAY)])
    opened(tmp_path).fetch([])
    spoil(tmp_path / "east.csv")
    opened(tmp_path).fetch([])
    fires, _, fault = active(opened(tmp_path))
    assert len(fires) == 1
    assert "east.csv" in fault
    assert str(tmp_path) not in fault


def test_no_file_at_all_is_a_fault(tmp_path):
    fires, known_until, fault = active(opened(tmp_path))
    assert (len(fires), known_until, fault) == (0, None, "Fires may be missing: no file matches *.csv.")


def test_a_file_that_makes_way_for_a_new_one_is_no_fault(tmp_path):
    write(tmp_path / "monday.csv", far_off(SUMMER[:-1]))
    opened(tmp_path).fetch([])
    (tmp_path / "monday.csv").unlink()
    write(tmp_path / "tuesday.csv", far_off(SUMMER[1:]))
    assert active(opened(tmp_path)).fault is None


@pytest.mark.parametrize("place", [SPAIN, SICHUAN])
def test_swapped_axes_are_put_right(tmp_path, place):
    rows = pd.DataFrame([*far_off(SUMMER, place), detection(TODAY - DAY, place)])
    write(tmp_path / "modis.csv", rows.rename(columns={"latitude": "longitude", "longitude": "latitude"}))
    fires, _, fault = active(opened(tmp_path, place))
    assert (fires[["longitude", "latitude"]].to_numpy().tolist(), fault) == ([list(place)], None)


def test_rows_that_were_added_with_swapped_axes_are_put_right(tmp_path):
    write(tmp_path / "modis.csv", [*far_off(SUMMER), detection(TODAY - DAY, SPAIN[::-1])])
    assert list(active(opened(tmp_path)).fires["longitude"]) == [SPAIN[0]]


def test_a_fire_beside_a_heat_source_counts(tmp_path):
    steelworks = [detection(day) for day in between(date(2025, 3, 1), TODAY - DAY)]
    beside, on_top = detection(TODAY - DAY, (-4, 40.006)), detection(TODAY, acq_time="0200", frp=300)
    write(tmp_path / "modis.csv", [*steelworks, beside, on_top])
    fires = active(opened(tmp_path)).fires
    assert fires[["latitude", "frp_mw"]].to_numpy().tolist() == [[40.006, 20], [40, 300]]


@given(st.sets(st.integers(-72, 23), min_size=1), st.integers(0, 23))
def test_a_replay_sees_nothing_before_yesterday_or_after_the_issue(tmp_path_factory, hours, issue_hour):
    midnight, folder = AT.replace(hour=0), tmp_path_factory.mktemp("fires")
    times = [midnight + timedelta(hours=hour) for hour in sorted(hours)]
    write(
        folder / "modis.csv", [detection(time.date(), acq_time=f"{time:%H%M}") for time in times], age_h=-99
    )
    fires, known_until, _ = active(opened(folder), at := midnight + timedelta(hours=issue_hour), True)
    assert list(fires["time_utc"].dt.tz_localize(UTC)) == [t for t in times if midnight - DAY <= t <= at]
    assert known_until is None or known_until <= at


@pytest.mark.parametrize(("is_replay", "latitudes"), [(False, [40.0, 40.1, 40.3]), (True, [40.0, 40.1])])
def test_an_agencys_later_fires_are_not_seen(tmp_path, is_replay, latitudes):
    times = [(TODAY - DAY, ""), (TODAY, "04:10"), (TODAY, "23:19"), (TODAY, "")]
    rows = [
        {"date": day, "time": time, "longitude": -4, "latitude": 40 + number / 10}
        for number, (day, time) in enumerate(times)
    ]
    write(tmp_path / "records.csv", rows)
    assert (
        list(active(opened(tmp_path, source="records"), is_replay=is_replay).fires["latitude"]) == latitudes
    )


def test_the_sound_rows_of_a_cut_file_still_count(tmp_path):
    write(path := tmp_path / "modis.csv", [detection(TODAY - DAY), *far_off(SUMMER[-1:])])
    SPOILERS["cut in a row"](path)
    fires, _, fault = active(opened(tmp_path))
    assert (len(fires), fault) == (1, "Fires may be missing: modis.csv cannot be read.")


def test_spains_replays_have_no_fault(real_data, tmp_path):
    files = FireFiles(source="firms_files", files=real_data / "spain/firms/modis_*_Spain.csv")
    spain = LocalFires(files, (-9.6, 35.7, 4.6, 44.1), ["Terra", "Aqua"], 1, tmp_path)
    for day in (date(2016, 11, 28), date(2020, 2, 2), date(2021, 9, 8)):  # two end the longest silences
        at = datetime(day.year, day.month, day.day, 4, tzinfo=UTC)
        assert active_in_files(spain, at, day, None, True)[1:] == (at, None)


@pytest.mark.parametrize("source", ["firms_files", "records"])
def test_the_fires_of_a_missed_night_are_seen(tmp_path, source):
    days = SUMMER[-3:]
    write(tmp_path / "fires.csv", [detection(day, date=day) for day in days])
    fires = active_in_files(opened(tmp_path, source=source), AT, TODAY, None, False, since=days[1]).fires
    assert list(fires["date"].dt.date) == days[1:]


LAST_YEAR = between(date(2024, 6, 1), date(2024, 8, 31))
EAST = (SPAIN[0] + 2, SPAIN[1])


@pytest.mark.parametrize("old_rows", [far_off(LAST_YEAR), pd.DataFrame(far_off(LAST_YEAR))[:0]])
def test_an_old_file_that_is_touched_vouches_for_nothing(tmp_path, old_rows):
    write(tmp_path / "modis_2024.csv", old_rows)
    write(tmp_path / "modis_2025.csv", [detection(SUMMER[0]), *far_off(SUMMER[:-1])], age_h=39)
    source = opened(tmp_path, first_day=SUMMER[0], last_day=TODAY)
    fault = "Fires may be missing: the MODIS data was last written 39 hours ago."
    assert active(source)[1:] == (AT - timedelta(hours=39), fault)
    assert max(source.complete_days) == SUMMER[-2]


@pytest.mark.parametrize(
    ("dead", "alive", "other"),
    [("east", "west", {}), ("06001", "06003", {}), ("terra", "aqua", {"satellite": "Terra"})],
)
def test_a_fresh_file_hides_no_dead_one_beside_it(tmp_path, dead, alive, other):
    write(tmp_path / f"{dead}.csv", far_off(SUMMER[:-1], EAST, **other), age_h=39)
    write(tmp_path / f"{alive}.csv", far_off(SUMMER))
    fault = f"Fires may be missing: {dead}.csv was last written 39 hours ago."
    assert active(opened(tmp_path))[1:] == (AT - timedelta(hours=39), fault)


def test_a_countys_daily_files_that_stop_are_missed(tmp_path):
    for age, day in enumerate(reversed(SUMMER[-5:])):
        write(tmp_path / f"west_{day}.csv", far_off([day]), age_h=1 + 24 * age)
        if age > 1:
            write(tmp_path / f"east_{day}.csv", far_off([day], EAST), age_h=1 + 24 * age)
    assert active(opened(tmp_path)).fault == (
        "Fires may be missing: east_2025-08-11.csv was last written 49 hours ago."
    )


SUCCESSIONS = {
    "months": {"july": SUMMER[:-13], "august": SUMMER[-13:]},
    "downloads that overlap": {"archive": SUMMER[:-2], "latest": SUMMER[-7:]},
    "downloads with nothing new": {"0812": SUMMER[:-1], "0814": SUMMER[:-1]},
    "a quiet day's empty file": {"0812": SUMMER[:-1], "0814": []},
}


@pytest.mark.parametrize("files", SUCCESSIONS.values(), ids=SUCCESSIONS)
def test_a_file_that_another_continues_need_not_be_fresh(tmp_path, files):
    for (name, days), age_h in zip(files.items(), (49, 1), strict=True):
        write(tmp_path / f"{name}.csv", pd.DataFrame(far_off(days), columns=list(detection(TODAY))), age_h)
    assert active(opened(tmp_path))[1:] == (AT - timedelta(hours=1), None)


@pytest.mark.parametrize(("source", "utc_offset_h"), [("firms_files", 8), ("records", -8)])
def test_a_fire_stamped_in_the_wrong_zone_is_shown_with_a_fault(tmp_path, source, utc_offset_h):
    rows = [
        detection(TODAY, acq_time="1100", date=TODAY, time="03:00"),
        detection(TODAY - DAY, date=TODAY - DAY),
    ]
    table = pd.DataFrame(rows)
    write(tmp_path / "fires.csv", table if source == "records" else table.drop(columns=["date", "time"]))
    files = opened(tmp_path, source=source, utc_offset_h=utc_offset_h)
    fires, _, fault = active(files)
    assert len(fires) == 2
    assert "fires.csv has times in the future" in fault
    replay = active(files, is_replay=True)
    assert pd.Timestamp(TODAY) not in set(replay.fires["date"])
    assert replay.fault is None


@pytest.mark.parametrize("place", [(-20.0, 39.0), (147.0, -36.0), (-71.0, -34.0)])
def test_rows_that_lost_their_minus_signs_are_put_right(tmp_path, place):
    write(tmp_path / "modis.csv", [*far_off(SUMMER, place), detection(TODAY - DAY, tuple(map(abs, place)))])
    fires, _, fault = active(opened(tmp_path, place))
    assert (fires[["longitude", "latitude"]].to_numpy().tolist(), fault) == ([list(place)], None)


def test_a_file_that_runs_on_across_the_meridian_is_not_mirrored(tmp_path):
    write(tmp_path / "modis.csv", [detection(TODAY - DAY, (longitude, 40)) for longitude in range(-5, 10)])
    assert active(opened(tmp_path, (-8.0, 40.0))).fires.empty
