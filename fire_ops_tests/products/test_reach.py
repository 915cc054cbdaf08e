"""The chance of being reached on the island: in `at`, for the watch, and where something is unknown."""

from datetime import UTC, date, datetime, timedelta

import dagster as dg
import numpy as np
import pandas as pd
import pytest

import fire_ops as package
from fire_ops.config import region_path
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.retraining import next_step
from fire_ops.products.catalog import Pipeline
from fire_ops.products.past_detections import published
from fire_ops.products.reach import Reach
from fire_ops.schema.days import DAY, between
from fire_ops.spread.incidents import track
from fire_ops_tests.homes import TODAY, edit_region, fire_ops


@pytest.fixture
def pipeline(island):
    return Pipeline(island)


@pytest.fixture
def fire(pipeline):
    """A detection of this summer with no other within 25 km in the days around it."""
    rows = published(pipeline, between(date(2025, 4, 1), TODAY - 5 * DAY))
    apart_m = np.hypot(*(np.subtract.outer(*[rows[axis].to_numpy()] * 2) for axis in ("x_m", "y_m")))
    close = (apart_m < 25_000) & (abs(np.subtract.outer(*[rows["time_utc"].to_numpy()] * 2)) < 5 * DAY)
    return rows[close.sum(axis=1) == 1].iloc[-1]


def reach_at(fire, times, north_deg=0.015):
    times = [f"{time:%Y-%m-%dT%H:%M}Z" if isinstance(time, datetime) else time for time in times]
    points = pd.DataFrame(
        {"time": times, "longitude": fire["longitude"], "latitude": fire["latitude"] + north_deg}
    )
    return package.at(points)["reach_chance"].to_numpy()


def test_at_knows_a_fire_from_its_time_on_and_agrees_with_the_watch(pipeline, fire, caplog):
    seen, day = fire["time_utc"], fire["date"].date()
    times = [seen - timedelta(minutes=1), day, seen + 2 * DAY, seen, day + DAY]
    *without, first, next_day = reach_at(fire, times)
    assert without == [0, 0, 0]
    assert 0 < next_day < 0.5
    assert "built-in model" in caplog.text
    assert reach_at(fire, [seen], north_deg=0.008) == 1

    fires = track(
        published(pipeline, between(day - 6 * DAY, day + DAY)), pipeline.grid, seen.replace(tzinfo=UTC)
    )
    places = pipeline.grid.project([fire["longitude"], 0], [fire["latitude"] + 0.015, 0])
    near, far = Reach(pipeline).chances(fires, *places).itertuples()
    assert (near.reach_chance, near.distance_m) == (first, pytest.approx(1665, abs=10))
    assert fires.incidents.loc[near.incident, "first_seen"] == seen
    assert (far.reach_chance, pd.isna(far.incident), pd.isna(far.distance_m)) == (0, True, True)


def test_removing_every_later_detection_changes_no_answer(pipeline):
    rows = published(pipeline, between(date(2025, 7, 1), date(2025, 7, 20))).query("satellite == 'Terra'")
    time = rows["time_utc"].max() + timedelta(hours=1)
    longitude, latitude = pipeline.grid.centres_lon_lat
    points = pd.DataFrame({"time": f"{time}Z", "longitude": longitude, "latitude": latitude})
    before = package.at(points)["reach_chance"]
    path = region_path().with_name("modis_2025.csv")
    file = pd.read_csv(path, dtype=str)
    file[pd.to_datetime(file["acq_date"] + " " + file["acq_time"]) <= time].to_csv(path, index=False)
    for day in between(time.date(), TODAY):
        pipeline.store.withdraw("detections", day)
    Pipeline(pipeline.region).detections.update(between(time.date(), TODAY))
    assert (before > 0).sum() > 20
    pd.testing.assert_series_equal(package.at(points)["reach_chance"], before, check_exact=True)


def test_a_day_that_is_not_published_yet_is_asked_of_the_source(pipeline, fire):
    before = reach_at(fire, [fire["time_utc"]])
    pipeline.store.withdraw("detections", fire["date"].date())
    assert reach_at(fire, [fire["time_utc"]]) == before


def test_a_silent_source_is_unknown_and_not_zero(pipeline, fire, caplog):
    day = fire["date"].date() - 10 * DAY
    path = region_path().with_name("modis_2025.csv")
    rows = pd.read_csv(path, dtype=str)
    rows[rows["acq_date"] < str(day)].to_csv(path, index=False)
    for each in between(day, TODAY):
        pipeline.store.withdraw("detections", each)
    edit_region(f"last_day = {TODAY}", f"last_day = {day - DAY}")
    found = reach_at(fire, [day - DAY, day + 2 * DAY, fire["time_utc"], TODAY + 5000 * DAY])
    assert np.isnan(found).tolist() == [False, True, True, True]
    assert "fires of the last two days are unknown" in caplog.text


def test_without_the_days_weather_at_is_empty_and_the_watch_is_wary(pipeline, fire):
    at, day = fire["time_utc"].replace(tzinfo=UTC), fire["date"].date()
    fires = track(published(pipeline, [day]), pipeline.grid, at)
    place = pipeline.grid.project([fire["longitude"]], [fire["latitude"] + 0.015])
    known = Reach(pipeline).chances(fires, *place)["reach_chance"].item()
    assert Reach(pipeline).has_weather(at)
    pipeline.store.withdraw("feature_grid", day)
    reach = Reach(Pipeline(pipeline.region))
    assert not reach.has_weather(at)
    assert reach.chances(fires, *place)["reach_chance"].item() > known
    assert np.isnan(reach_at(fire, [fire["time_utc"]]))


def test_an_agencys_record_counts_from_its_time_or_else_the_end_of_its_day(pipeline, fire):
    place, day = f"{fire['longitude']},{fire['latitude']}", fire["date"].date()
    rows = [f"{day},14:00,{place}", f"{day + 4 * DAY},,{place}"]
    region_path().with_name("records.csv").write_text("\n".join(["date,time,longitude,latitude", *rows]))
    edit_region('source = "firms_files"\nfiles = "modis_*.csv"', 'source = "records"\nfiles = "records.csv"')
    first_line = region_path().read_text().partition('"records.csv"\n')[2].partition("\n\n")[0]
    region = edit_region(first_line, f"first_day = {day - 3 * DAY}\nlast_day = {day + 5 * DAY}")
    Pipeline(region).detections.update(between(day - 6 * DAY, day + 5 * DAY))
    times = [f"{day} 13:59", f"{day} 14:00", f"{day + 4 * DAY} 23:00", day + 5 * DAY]
    assert (reach_at(fire, times) > 0).tolist() == [False, True, False, True]


def test_the_island_has_too_few_fires_for_a_model_of_its_own(pipeline):
    skipped = next_step(Graph(pipeline.region), "reach", dg.DagsterInstance.ephemeral())
    assert "keep the built-in model" in skipped.skip_message
    assert "keep the built-in model" in fire_ops("train", "reach", "--until", 2024, ok=False)
