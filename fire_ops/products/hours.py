"""The course of gusts and humidity through a day, from the forecast that the day's weather came from."""

from datetime import date
from typing import TYPE_CHECKING, cast

import xarray as xr

from fire_ops.config.sources import EcmwfService
from fire_ops.products.weather import Weather
from fire_ops.readers.grids.local_day import HOUR, ZERO_CELSIUS_K, relative_humidity_pct

if TYPE_CHECKING:
    from fire_ops.sources.weather.forecast import Forecast


def forecast_steps(weather: Weather, day: date) -> xr.Dataset | None:
    """Return `gust_ms` and `humidity_pct` by local time, latitude and longitude.

    There are none for observed weather and daily files, or once the run that made the day has been discarded.
    """
    record = weather.records([day]).get(day)
    if not (isinstance(weather.region.forecast, EcmwfService) and record):
        return None
    if record.provenance["status"] != "forecast" or weather.stale([day]):
        return None
    hourly = cast("Forecast", weather.forecast).hours(day, weather.origins([day])[day].revision)
    assert hourly is not None
    celsius = (hourly[name] - ZERO_CELSIUS_K for name in ("t2m", "d2m"))
    humidity_pct = xr.apply_ufunc(relative_humidity_pct, *celsius)
    steps = xr.Dataset({"gust_ms": hourly["fg10"], "humidity_pct": humidity_pct})
    local_times = steps.indexes["time"] + weather.region.utc_offset_hours * HOUR
    return steps.assign_coords(time=local_times).transpose("time", "latitude", "longitude")
