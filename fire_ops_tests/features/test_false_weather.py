"""What the products make of weather that is possible but false."""

import os
import shutil
from datetime import UTC, date, datetime, time

import numpy as np
import pytest
import xarray as xr

from fire_ops import home
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook, issue_days
from fire_ops.schema.classes import UNKNOWN
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import TODAY, edit_region

WINDS, TEMPERATURES = ("sfcWind", "sfcWindmax", "wsgsmax"), ("tas", "tasmax", "tasmin")
WEEK = between(TODAY - 9 * DAY, TODAY - 3 * DAY)
RECENT = between(TODAY - 12 * DAY, TODAY)


def change(name, how):
    path = home.home() / "demo" / name
    weather = xr.load_dataset(path)
    how(weather)
    weather.to_netcdf(path)


def during(days):
    return slice(str(days[0]), str(days[-1]))


def labelled(units, names=WINDS):
    def relabel(weather):
        for name in names:
            weather[name].attrs["units"] = units

    return relabel


def celsius_as_fahrenheit(weather):
    for name in TEMPERATURES:
        weather[name] = (weather[name] - 273.15).assign_attrs(units="degF")


def flip(weather):
    weather["lat"] = weather["lat"].values[::-1]


def stall_on_a_wet_day(weather):
    wettest = weather.isel(time=int(weather["pr"].values.mean((1, 2)).argmax()))
    for name in weather:
        weather[name].loc[during(WEEK)] = wettest[name].values


def updated(region, days, products=("weather", "feature_grid", "fire_risk", "line_risk")):
    for name in products:
        getattr(Pipeline(region), name).update(days)
    return Pipeline(region)


def issued(region, day=TODAY, **options):
    outlook = Outlook(region, day, **options)
    outlook.issue_weather()
    return outlook


@pytest.mark.long
def test_a_stalled_feed_is_unknown_wets_nothing_and_comes_right(island):
    original = (path := home.home() / "demo/weather_2025.nc").read_bytes()
    clean = Pipeline(island)
    records, drought = clean.fire_risk.records(RECENT), clean.feature_grid.fields(TODAY)["dc"]
    change("weather_2025.nc", stall_on_a_wet_day)
    pipeline = updated(island, RECENT)

    doubts = pipeline.weather.doubts(RECENT)
    assert list(doubts) == WEEK
    for day in WEEK:
        assert doubts[day].unknown
        assert pipeline.line_risk.records([day])[day].provenance["doubt"] == doubts[day].reason
        assert {*pipeline.fire_risk.read(day)["danger_class"], *pipeline.line_risk.read_cells(day)} == {
            UNKNOWN
        }
    assert pipeline.fire_risk.records(RECENT[:3]) == {day: records[day] for day in RECENT[:3]}
    assert (pipeline.feature_grid.fields(TODAY)["dc"] > 0.95 * drought).all()
    assert UNKNOWN not in pipeline.fire_risk.read(TODAY)["danger_class"]

    in_one_run = pipeline.feature_grid.records(RECENT)
    shutil.rmtree(home.home() / "cache")
    for chunk in (RECENT[8:], WEEK[1:2]):
        Pipeline(island).feature_grid.update(chunk, force=True)
    assert [(r.recipe, r.digest) for r in pipeline.feature_grid.records(RECENT).values()] == [
        (r.recipe, r.digest) for r in in_one_run.values()
    ]

    path.write_bytes(original)
    mended = updated(island, RECENT).fire_risk.records(RECENT)
    assert [r.digest for r in mended.values()] == [r.digest for r in records.values()]


def test_a_day_of_fill_values_is_unknown_and_stops_nothing(island):
    def fill(weather):
        weather["pr"].loc[str(WEEK[0])] = 999 / 86_400

    change("weather_2025.nc", fill)
    pipeline = updated(island, RECENT, ("weather", "feature_grid", "fire_risk", "lightning_index"))
    assert "rain is impossible everywhere" in pipeline.weather.doubts(RECENT)[WEEK[0]].reason
    assert np.isnan(pipeline.lightning_index.read(WEEK[0])["mci"]).all()
    assert [day for day in RECENT if UNKNOWN in pipeline.fire_risk.read(day)["danger_class"]] == WEEK[:1]


def test_a_day_that_errs_toward_danger_keeps_its_class(island):
    def fractions(weather):
        for name in ("hurs", "hursmin"):
            weather[name].loc[str(TODAY)] /= 100

    change("weather_2025.nc", fractions)
    pipeline = updated(island, [TODAY])
    assert not pipeline.weather.doubts([TODAY])[TODAY].unknown
    assert "humidity is far too low" in pipeline.fire_risk.records([TODAY])[TODAY].provenance["doubt"]
    assert UNKNOWN not in pipeline.fire_risk.read(TODAY)["danger_class"]


def test_false_days_are_left_out_of_the_wind_climate(island):
    month = between(date(2024, 3, 1), date(2024, 3, 31))

    def zero(weather):
        for name in WINDS:
            weather[name].loc[during(month)] = 0

    change("weather_2024.nc", zero)
    Pipeline(island).weather.update(month)
    assert Pipeline(island).wind_climate.update()
    assert (Pipeline(island).wind_climate.percentile(np.full((10, 13), 0.1)) == 0).all()


@pytest.mark.parametrize("has_normals", [True, False])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (labelled("km h-1"), "wind is far too low"),
        (labelled("knots"), "wind is far too low"),
        (celsius_as_fahrenheit, "temperature is far too low"),
        (flip, "flipped"),
    ],
)
def test_a_false_forecast_is_unknown_on_every_day(island, spoil, cause, has_normals):
    if not has_normals:
        Pipeline(island).store.withdraw("weather_normals", None)
    change(f"forecasts/{TODAY}.nc", spoil)
    outlook = issued(island)
    doubts = outlook.weather.doubts(outlook.days)
    assert list(doubts) == outlook.days
    assert all(doubt.unknown and cause in doubt.reason for doubt in doubts.values())
    if not has_normals:
        assert np.isnan(list(outlook.fire_weather().values())).all()


def test_forecasts_that_all_state_knots_are_found_by_the_days_before(island):
    assert issued(island, TODAY - DAY).weather.doubts(RECENT) == {}
    for day in between(TODAY - 3 * DAY, TODAY):
        change(f"forecasts/{day}.nc", labelled("knots"))
    assert issued(island).weather.doubts([TODAY])[TODAY].unknown


@pytest.mark.long
def test_fire_weather_outlasts_a_change_of_grid(island):
    before = issued(island, replay=True).fire_weather()[TODAY]
    region = edit_region('boundary = "boundary.geojson"', "bounding_box = [-20.1, 38.9, -19.9, 39.1]")
    Pipeline(region).store.withdraw("weather_normals", None)
    Pipeline(region).region_grid.update()
    Pipeline(region).weather.update(RECENT)
    after = issued(region).fire_weather()[TODAY]
    assert before.min() <= after.min() <= after.max() <= before.max()


@pytest.mark.parametrize("days_later", [0, 1])
def test_an_old_forecast_under_a_new_name_is_passed_over(island, days_later):
    old = xr.load_dataset(home.home() / f"demo/forecasts/{TODAY - DAY}.nc")
    old["time"] = old["time"] + np.timedelta64(days_later, "D")
    old.to_netcdf(home.home() / f"demo/forecasts/{TODAY}.nc")
    forecast = Pipeline(island, TODAY).weather.forecast
    assert forecast.origins([TODAY])[TODAY].source == f"forecast of {TODAY - DAY}"
    with pytest.raises(FireOpsError, match=f"only repeats the forecast of {TODAY - DAY}"):
        forecast.fetch([TODAY])


def test_todays_forecast_is_missed_unless_files_come_in_the_evening(island):
    def deliver_at(hour):
        for day in (TODAY - 2 * DAY, TODAY - DAY):
            written = datetime.combine(day, time(hour), UTC).timestamp()
            os.utime(home.home() / f"demo/forecasts/{day}.nc", (written, written))
        Pipeline(island, TODAY).weather.forecast.fetch([TODAY])

    (home.home() / f"demo/forecasts/{TODAY}.nc").unlink()
    deliver_at(20)
    with pytest.raises(FireOpsError, match=f"newest forecast was issued on {TODAY - DAY}"):
        deliver_at(3)


def test_a_replay_is_kept_apart_follows_its_inputs_and_knows_nothing_later(island):
    day = TODAY - 2 * DAY
    replay = issued(island, day, replay=True)
    records = replay.weather.records(replay.days)
    assert {record.provenance["source"] for record in records.values()} == {f"forecast of {day}"}
    assert replay.store.folder.endswith(f"/replays/outlook/2025/{day}")
    assert issue_days(replay.store, RECENT) == []

    (home.home() / f"demo/forecasts/{day}.nc").unlink()
    again = issued(island, day, replay=True).weather.records([day])
    assert again[day].provenance["source"] == f"forecast of {day - DAY}"


def test_a_replay_reads_the_first_edition_and_adds_nothing(island):
    first = issued(island)
    issued(island, anew=True)
    replay = issued(island, replay=True)
    replay.issue(replay.feature_grid)
    assert (replay.store.folder, replay.issued(replay.feature_grid)) == (first.store.folder, [])
