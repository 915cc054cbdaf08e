"""A day of weather that no source has is Unknown, never makes later days look safer, and gives way to its own."""

from datetime import date

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from fire_ops import home
from fire_ops.bulletin.night import Night
from fire_ops.config.sources import WeatherFiles
from fire_ops.errors import FireOpsError
from fire_ops.features.daily import fire_weather
from fire_ops.features.lost_days import bridge, days_around, short_holes
from fire_ops.products.catalog import Pipeline
from fire_ops.products.doubts import is_bridged
from fire_ops.schema.classes import UNKNOWN
from fire_ops.schema.days import DAY, between
from fire_ops.sources.weather.daily_netcdf import DailyFiles
from fire_ops_tests.homes import TODAY, on_morning, words_of

LOST = [TODAY - 3 * DAY, TODAY - 2 * DAY]


def digests(product, days):
    return [record.digest for record in product.records(days).values()]


@given(st.sets(st.integers(0, 60)))
def test_only_short_holes_between_known_days_are_bridged(numbers):
    bridged = {(day - TODAY).days for hole in short_holes({TODAY + n * DAY for n in numbers}) for day in hole}
    assert bridged == {
        n
        for n in set(range(60)) - numbers
        if any(before < n < after <= before + 11 for before in numbers for after in numbers)
    }


@pytest.mark.long
def test_a_night_bridges_lost_days_and_the_next_replaces_them(island):
    pipeline, path, days = Pipeline(island), home.home() / "demo/weather_2025.nc", between(LOST[0], TODAY)
    true_fwi = pipeline.feature_grid.read(days)["fwi"]
    true_maps, whole = digests(pipeline.fire_risk, days), path.read_bytes()
    xr.load_dataset(path).drop_sel(time=list(map(str, LOST))).to_netcdf(path, engine="scipy")
    assert Pipeline(island, TODAY).weather.available(LOST) == []  # what is published is not given up
    for day in LOST:
        pipeline.store.withdraw("weather", day)
    with pytest.raises(FireOpsError, match="no complete weather for 2025-08-11 to 2025-08-12"):
        Pipeline(island).weather.update(days)

    with on_morning():
        night = Night(island, TODAY, replay=False)
        list(night.catch_up())
        night.issue_outlook()
        issued = night.issue_bulletin()
    pipeline = Pipeline(island)
    assert issued.failure is None
    assert "No source has delivered it" in words_of(issued.path)
    assert list(pipeline.weather.doubts(days)) == LOST
    assert {record.provenance["source"] for record in pipeline.fire_risk.records(LOST).values()} == {
        "bridged"
    }
    assert (pipeline.fire_risk.read(LOST[0])["danger_class"] == UNKNOWN).all()
    assert (pipeline.line_risk.read(LOST[0])["line_class"] == UNKNOWN).all()
    assert (pipeline.fire_risk.read(TODAY)["danger_class"] != UNKNOWN).mean() > 0.95
    excess = (pipeline.feature_grid.read(days)["fwi"] - true_fwi)[2:]
    assert 0 <= excess.min() < excess.mean() < 15
    assert pipeline.weather.update(days) == []  # a backfill lets the bridge stand

    path.write_bytes(whole)
    with on_morning():
        list(Night(island, TODAY, replay=False).catch_up())
    assert digests(Pipeline(island).fire_risk, days) == true_maps


def test_a_day_that_only_a_forecast_ever_had_is_bridged_once_the_files_pass_it(island):
    path, days = home.home() / "demo/weather_2025.nc", between(TODAY - 5 * DAY, TODAY)
    weather = xr.load_dataset(path)
    weather.sel(time=slice(None, str(LOST[0] - DAY))).to_netcdf(path, engine="scipy")
    for day in days[2:]:  # the island as it was on that night
        Pipeline(island).store.withdraw("weather", day)
    (then := Pipeline(island, LOST[0]).weather).update(days[:3])
    assert then.records(LOST)[LOST[0]].provenance["source"].startswith("forecast of")

    weather.drop_sel(time=str(LOST[0])).to_netcdf(path, engine="scipy")
    (now := Pipeline(island, TODAY).weather).update(days)
    assert [day for day, record in now.records(days).items() if is_bridged(record)] == LOST[:1]
    assert np.nanmax(now.fields(LOST[0])["rain_mm"]) == 0


@pytest.mark.long
def test_the_day_after_a_bridge_is_no_safer_than_it_was_in_spain(real_data):
    files = WeatherFiles(source="files", files=real_data / "spain/weather/daily_201[78].nc")
    days = between(date(2017, 1, 1), date(2018, 12, 31))
    weather = DailyFiles(files, None).read(days).thin(latitude=3, longitude=3)
    lost = days[60:-1:13]
    bridges = [bridge(weather.sel(time=list(map(str, days_around([day])))), [day]) for day in lost]
    bridged = xr.concat([weather.drop_sel(time=list(map(str, lost))), *bridges], "time").sortby("time")
    after = [day + DAY for day in lost]
    excess = (fire_weather(bridged, after)["fwi"] - fire_weather(weather, after)["fwi"]).values
    excess = excess[np.isfinite(excess)]
    print(
        f"{len(lost)} days, {len(excess)} values: {np.mean(excess < -0.01):.2%} lower, by {-excess.min():.1f} at most"
    )
    print(f"the median is {np.median(excess):.1f} higher")
    assert excess.min() > -1
    assert np.mean(excess < -0.01) < 0.002
