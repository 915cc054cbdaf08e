"""Published days outlast local files that roll on, or are cut or deleted."""

from datetime import date, datetime, time

import pandas as pd
import pytest
import xarray as xr

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import TODAY, edit_region

DAYS = between(TODAY - 40 * DAY, TODAY)


@pytest.fixture
def modis(island):
    return home.home() / "demo" / "modis_2025.csv"


def change(path, how):
    how(pd.read_csv(path, dtype=str)).to_csv(path, index=False)


def update(days=DAYS):
    """Return the days that a run makes again."""
    pipeline = Pipeline(load_region())
    pipeline.detections.fetch(days)
    made = pipeline.detections.update(days)
    pipeline.fire_events.update(days)
    pipeline.detections.require_current(days)
    return made


def fault():
    region = load_region()
    return Pipeline(region).detections.active(datetime.combine(TODAY, time(23), region.timezone)).fault


def since(day, rows_less=0):
    return lambda rows: rows[rows["acq_date"] >= str(day)][rows_less:]


@pytest.mark.parametrize("first_day_is_stated", [True, False])
def test_a_rolling_file_rewrites_nothing(modis, first_day_is_stated):
    if not first_day_is_stated:
        edit_region("first_day = 2023-01-01\n", "")
    for year in (2023, 2024):
        modis.with_name(f"modis_{year}.csv").unlink()
    before = Pipeline(load_region()).fire_events.records(DAYS)
    busiest = pd.read_csv(modis).query(f"'{DAYS[13]}' < acq_date < '{DAYS[25]}'")["acq_date"].mode()[0]
    for roll in (since(DAYS[0]), since(DAYS[2]), since(DAYS[13]), since(busiest, rows_less=1)):
        change(modis, roll)
        assert update() == []
    assert Pipeline(load_region()).fire_events.records(DAYS) == before
    assert fault() is None


@pytest.mark.parametrize("rows_cut", [1, 30, None])
def test_a_cut_or_deleted_file_rewrites_nothing_and_is_a_fault(modis, rows_cut):
    assert fault() is None
    change(modis, lambda rows: rows[: -rows_cut - 1]) if rows_cut else modis.unlink()
    assert fault()
    assert update() == []


@pytest.mark.parametrize("lines_left", [0, 1, None])
def test_published_fires_stay_active_without_any_file(modis, lines_left):
    pipeline = Pipeline(region := load_region())
    at = datetime.combine(TODAY, time(23), region.timezone)
    before = pipeline.detections.active(at).fires
    for path in modis.parent.glob("modis_*.csv"):
        lines = path.read_text().splitlines(keepends=True)
        path.unlink() if lines_left is None else path.write_text("".join(lines[:lines_left]))
    fires, _, fault = Pipeline(region).detections.active(at)
    assert sorted(fires["longitude"]) == sorted(before["longitude"]) != []
    assert fault


def test_better_data_replaces_a_day_and_new_fires_join_those_that_were_dropped(modis):
    fires = Pipeline(load_region()).detections.read(DAYS)
    days = fires["date"].dt.date
    first, corrected = days.iloc[0], days.iloc[len(fires) // 2]
    for year in (2023, 2024):
        modis.with_name(f"modis_{year}.csv").unlink()

    def rewrite(rows):
        late = rows[rows["acq_date"] == str(first)][:1].assign(acq_time="2200")
        return pd.concat([late, since(first + DAY)(rows[rows["acq_date"] != str(corrected)])])

    change(modis, rewrite)
    assert update() == [first, corrected]
    detections = Pipeline(load_region()).detections
    assert len(detections.read([first])) == (days == first).sum() + 1
    assert detections.read([corrected]).empty


def test_a_deleted_file_of_another_area_keeps_its_fires(modis):
    rows = pd.read_csv(modis, dtype=str)
    rows[::2].to_csv(modis, index=False)
    rows[1::2].to_csv(other := modis.with_name("modis_2025_east.csv"), index=False)
    assert update() == []
    other.unlink()
    assert update() == []
    assert "modis_2025_east.csv has been deleted" in fault()


def test_an_outage_that_was_published_as_quiet_is_withdrawn(modis):
    def without(days):
        change(modis, lambda rows: rows[~rows["acq_date"].isin(map(str, days))])
        detections = Pipeline(load_region()).detections
        detections.update(DAYS)
        return set(DAYS) - detections.records(DAYS).keys()

    later = pd.read_csv(modis, dtype=str)
    assert without([]) == set()
    store = Pipeline(load_region()).store
    for day in DAYS[-12:]:
        store.withdraw("detections", day)
    for notes in home.home().rglob("fire_files_*.json"):  # they would show a cut file, not an outage
        notes.unlink()
    # The feed stops, and for its first days nobody can tell.
    edit_region(f"last_day = {TODAY}", f"last_day = {DAYS[-11]}")
    assert without(DAYS[-12:]) == set(DAYS[-10:])
    edit_region(f"last_day = {DAYS[-11]}", f"last_day = {TODAY}")
    assert without([]) >= set(DAYS[-12:])
    later.to_csv(modis, index=False)
    assert without([]) == set()


def test_weather_that_rolls_or_is_cut_stands_and_no_forecast_replaces_it(island):
    days, folder = between(date(2024, 12, 1), TODAY), home.home() / "demo"
    before = Pipeline(island).weather.records(days)
    (folder / "weather_2024.nc").unlink()
    xr.load_dataset(path := folder / "weather_2025.nc").isel(time=slice(13, -3)).to_netcdf(path)
    weather = Pipeline(island, TODAY).weather
    assert weather.update(weather.ready(days)) == []
    assert weather.records(days) == before
    weather.require_current(days)
