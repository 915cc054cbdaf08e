from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.readers.grids.local_day import hours_needed, relative_humidity_pct, to_local_days
from fire_ops.schema.days import between
from fire_ops.schema.variables import WEATHER
from fire_ops_tests.standins.world import World

START = pd.Timestamp("2024-02-27")


def counting_hours():
    """Hour n after START has n/10 °C, n mm of rain, and a west wind and a gust of n/10 m/s."""
    n = xr.DataArray(np.arange(120.0), {"time": pd.date_range(START, periods=120, freq="h")})
    fields = {"t2m": 273.15 + n / 10, "d2m": 263.15 + 0 * n, "u10": n / 10, "v10": 0 * n}
    hourly = xr.Dataset(fields | {"tp": n / 1000, "fg10": n / 10})
    return hourly.expand_dims(latitude=[0.0], longitude=[0.0], axis=[1, 2])


@pytest.mark.parametrize(("day", "midnight_utc_n"), [(date(2024, 2, 29), 48), (date(2024, 3, 1), 72)])
@pytest.mark.parametrize("offset_h", [8, -8, 5.5])
def test_the_day_and_its_noon_follow_the_offset(day, midnight_utc_n, offset_h):
    start_n = midnight_utc_n - offset_h
    got = to_local_days(counting_hours(), [day], offset_h).squeeze()
    assert got.time == np.datetime64(day)
    assert got.noon_temperature_c == pytest.approx((start_n + 12) / 10)
    assert got.temperature_min_c == pytest.approx(np.ceil(start_n) / 10)
    assert got.wind_max_ms == pytest.approx((np.ceil(start_n) + 23) / 10)
    assert got.gust_max_ms == pytest.approx((np.floor(start_n) + 24) / 10)
    assert got.rain_mm == pytest.approx(24 * (start_n + 12.5))
    assert got.noon_rain_mm == pytest.approx(24 * (start_n + 0.5))
    assert got.wind_from_deg == pytest.approx(270)


def test_a_missing_hour_gives_no_value():
    hourly = counting_hours().drop_sel(time=pd.Timestamp("2024-02-29T20"))
    got = to_local_days(hourly, [date(2024, 2, 29)], 0).squeeze()
    assert np.isnan([got.rain_mm, got.wind_max_ms, got.temperature_max_c]).all()
    assert got.noon_temperature_c == pytest.approx(6)


def test_humidity_agrees_with_vapour_pressure_tables():
    # Saturation pressures at 10 and 30 °C are 1.228 and 4.246 kPa.
    assert relative_humidity_pct(30.0, 10.0) == pytest.approx(100 * 1.228 / 4.246, abs=0.1)


@given(st.integers(-48, 56), st.dates(date(2001, 1, 1), date(2040, 1, 1)))
def test_days_are_possible_and_lose_no_rain(quarters, first):
    offset_h, days = quarters / 4, between(first, first + pd.Timedelta(days=2).to_pytimedelta())
    hours = hours_needed(days[0], days[-1], offset_h)
    hourly = World().weather(hours, [27.0], [101.0])
    got = to_local_days(hourly, days, offset_h)
    assert set(got) == set(WEATHER)
    assert all(v.lowest <= got[n].min() <= got[n].max() <= v.highest for n, v in WEATHER.items())
    local_h = (hours - pd.Timestamp(first)) / pd.Timedelta(hours=1) + offset_h
    before, after = np.interp([0, 72], local_h, 1000 * hourly.tp.values.cumsum(dtype=float))
    assert got.rain_mm.sum() == pytest.approx(after - before, abs=1e-3)
