"""The tests of plausibility on arrays: false weather fails them, and true weather passes."""

from collections import Counter
from datetime import date
from functools import cache

import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.config.sources import WeatherFiles
from fire_ops.demo import seasons
from fire_ops.demo.island import Island
from fire_ops.features.forecast_units import against_earlier
from fire_ops.features.plausibility import judge
from fire_ops.features.signs import TEMPERATURES, WINDS, climate, signs
from fire_ops.readers.grids.weather_values import canonical_values
from fire_ops.schema.days import DAY, between
from fire_ops.schema.variables import AXES, WEATHER
from fire_ops.sources.weather.daily_netcdf import DailyFiles
from fire_ops_tests.features.spoilings import BIASES, SPOILINGS, changed, detection, repeated

HARD_ON_THE_ISLAND = {"temperature frozen, with noise", "m/s labelled knots"}
"""Its temperatures change less in a day than real ones, and its winds more."""
OFTEN_WITHIN_REAL_WEATHER = {"m/s labelled knots", "mm labelled inches", "humidity doubled"}


def canonical(weather):
    days = weather.indexes["time"]
    fields = {
        name: (AXES, canonical_values(weather[short].values, weather[short].units, name, "demo", days))
        for name, variable in WEATHER.items()
        if (short := variable.short_name) in weather
    }
    return xr.Dataset(fields, {"time": days, "latitude": weather.lat.values, "longitude": weather.lon.values})


@cache
def simulated(north_deg=39):
    """The island's 2025 as its files have it and as it is read, and the climate of the years before."""
    island = Island(north_deg)
    *before, year = (seasons.weather(island, year) for year in range(2021, 2026))
    return year, canonical(year), climate(lambda: map(canonical, before))


def doubts(weather, reference, one_file=()):
    return judge(signs(weather, reference["usual"]), reference, one_file)


@pytest.mark.parametrize("name", sorted(SPOILINGS.keys() - HARD_ON_THE_ISLAND))
def test_most_spoiled_weeks_are_found_and_few_other_days_accused(name):
    _, weather, reference = simulated()
    weeks, _, _, others = detection(weather, reference, SPOILINGS[name])
    assert weeks > 0.5
    assert others < 0.02


@settings(max_examples=10)
@given(st.sampled_from([39, -34]), st.dates(date(2025, 3, 1), date(2025, 12, 20)))
def test_the_islands_weather_and_forecasts_pass(north_deg, day):
    files, weather, reference = simulated(north_deg)
    record = weather.sel(time=slice(str(day - 59 * DAY), str(day - DAY)))
    forecast, earlier = (canonical(seasons.forecast(files, each)) for each in (day, day - DAY))
    assert doubts(xr.concat([record, forecast], "time"), reference, between(day, day + 9 * DAY)) == {}
    assert against_earlier(forecast, earlier, record) is None


@settings(max_examples=10)
@given(st.sampled_from(list(SPOILINGS)), st.integers(20, 50))
def test_no_verdict_depends_on_a_later_day(name, length):
    _, weather, reference = simulated()
    spoilt = weather.isel(time=slice(60)).copy(deep=True)
    SPOILINGS[name](spoilt, slice(20, 40))
    last = spoilt.indexes["time"].date[length - 1]
    so_far = {day: doubt for day, doubt in doubts(spoilt, reference).items() if day <= last}
    assert doubts(spoilt.isel(time=slice(length)), reference) == so_far


@pytest.mark.parametrize(
    ("spoil", "first", "unknown", "words"),
    [
        (SPOILINGS["all frozen"], 0, True, "The weather repeats"),
        (repeated(TEMPERATURES), 1, True, "temperature repeats"),
        (
            SPOILINGS["lowest and mean humidity swapped"],
            0,
            True,
            "lowest humidity is above the mean humidity",
        ),
        (SPOILINGS["a third of the wind zeroed"], 0, True, "wind"),
        (changed(WINDS, lambda values: values * 8), 0, False, "wind is far too high"),
    ],
)
def test_the_true_first_copy_stands_and_a_doubt_names_its_cause(spoil, first, unknown, words):
    _, weather, reference = simulated()
    spoilt = weather.isel(time=slice(200, 230)).copy(deep=True)
    spoil(spoilt, slice(20, 27))
    found = doubts(spoilt, reference)
    assert list(found) == list(spoilt.indexes["time"].date[20 + first : 27])
    assert all(doubt.unknown == unknown and words in doubt.reason for doubt in found.values())


@pytest.mark.parametrize(
    ("copy", "original", "change", "unknown"),
    [
        ("humidity_min_pct", "humidity_mean_pct", 0, True),
        ("temperature_max_c", "temperature_mean_c", 0, True),
        ("temperature_max_c", "temperature_min_c", 0, True),
        ("temperature_min_c", "temperature_mean_c", 0, False),
        ("temperature_mean_c", "temperature_max_c", 5, False),
        ("humidity_mean_pct", "humidity_min_pct", -15, False),
    ],
)
def test_one_variable_given_for_another_is_found(copy, original, change, unknown):
    _, weather, reference = simulated()
    spoilt = weather.isel(time=slice(200, 221)).copy(deep=True)
    spoilt[original][-1] += change
    spoilt[copy][-1] = spoilt[original][-1]
    ((day, doubt),) = doubts(spoilt, reference).items()
    assert (day, doubt.unknown) == (spoilt.indexes["time"].date[-1], unknown)
    assert "given for both" in doubt.reason


def test_holes_raise_no_doubt():
    _, weather, reference = simulated()
    assert doubts(weather.where((weather.time.dt.day > 7) | (weather.longitude < -20)), reference) == {}


def test_the_forecast_before_shows_rain_in_a_wrong_unit():
    files, weather, _ = simulated()
    day = date(2025, 3, 1)
    forecast, earlier = (canonical(seasons.forecast(files, each)) for each in (day, day - DAY))
    in_cm = forecast.assign(rain_mm=forecast["rain_mm"] * 10)
    assert "rain" in against_earlier(in_cm, earlier, weather.sel(time=slice(str(day - DAY)))).reason


@pytest.fixture(
    params=[("spain", 2008, 2017, 2024), ("california", 2014, 2019, 2025)], ids=lambda each: each[0]
)
def real_weather(request, real_data):
    """A region's weather, and the climate of its reference years. Run with -s for the figures of docs/weather.md."""
    region, first, reference_until, last = request.param
    files = DailyFiles(WeatherFiles(source="files", files=real_data / region / "weather/daily_*.nc"), None)
    weather = files.read(list(files.origins(between(date(first, 1, 1), date(last, 12, 31)))))
    return weather, climate(
        lambda: (weather.sel(time=str(year)) for year in range(first, reference_until + 1))
    )


@pytest.mark.long
def test_real_weather_passes(real_weather):
    weather, reference = real_weather
    found = {
        day: doubt.reason
        for year in weather.indexes["time"].year.unique()
        for day, doubt in doubts(weather.sel(time=slice(str(year - 2), str(year))), reference).items()
        if day.year == year
    }
    print(weather.sizes["time"], "days", found)
    assert max(Counter(day.year for day in found).values(), default=0) <= 1


@pytest.mark.study
def test_spoilings_of_real_weather_do_not(real_weather):
    weather, reference = real_weather
    rates = pd.DataFrame(
        [detection(weather.sel(time="2023"), reference, spoil) for spoil in (SPOILINGS | BIASES).values()],
        [*SPOILINGS, *BIASES],
        ["weeks", "days", "first days", "other days"],
    )
    print(rates.round(2).to_string())
    assert (rates.loc[list(BIASES), "days"] < 0.02).all()
    assert (rates.loc[list(SPOILINGS.keys() - OFTEN_WITHIN_REAL_WEATHER), "days"] > 0.8).all()
    assert (rates["other days"] < 0.01).all()
