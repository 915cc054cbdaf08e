"""Fire danger indices, by xclim, from consecutive days of weather."""

import inspect

import numpy as np
import xarray as xr
from numba.np.ufunc.dufunc import DUFunc
from xclim.compute.fire import fire_weather_ufunc, keetch_byram_drought_index

KMH_PER_MS = 3.6
FWI_CODES = ("ffmc", "dmc", "dc", "isi", "bui", "fwi")

# Every process would compile xclim's moisture codes anew, which takes longer than running them for three years.
for _, _code in inspect.getmembers(
    inspect.getmodule(fire_weather_ufunc), lambda each: isinstance(each, DUFunc)
):
    _code._dispatcher.enable_caching()


def fwi_system(weather: xr.Dataset, start: dict[str, xr.DataArray] | None = None) -> xr.Dataset:
    """Return the six codes of the Canadian Fire Weather Index System, run without a winter break as CEMS does.

    The system is defined on noon weather and the 24 hours of rain before it. Where a source has no noon values,
    the day's highest temperature, lowest humidity, mean wind and rain stand in. Daily mean humidity never does.
    """

    start = start or {}

    def noon(name: str, stand_in: str) -> xr.DataArray:
        return (weather[name].fillna(weather[stand_in]) if name in weather else weather[stand_in]).astype(
            float
        )

    with np.errstate(invalid="ignore", divide="ignore"):
        codes = fire_weather_ufunc(
            tas=noon("noon_temperature_c", "temperature_max_c"),
            hurs=noon("noon_humidity_pct", "humidity_min_pct").clip(0, 100),
            sfcWind=noon("noon_wind_ms", "wind_mean_ms") * KMH_PER_MS,
            pr=noon("noon_rain_mm", "rain_mm"),
            lat=weather["latitude"],
            indexes=[code.upper() for code in FWI_CODES],
            ffmc0=start.get("ffmc"),
            dmc0=start.get("dmc"),
            dc0=start.get("dc"),
        )
    return xr.Dataset(
        {code: codes[code.upper()].transpose("time", ...).astype(np.float32) for code in FWI_CODES}
    )


def kbdi_mm(weather: xr.Dataset, annual_rain_mm: xr.DataArray, start_mm: float = 0) -> xr.DataArray:
    """Return the Keetch-Byram drought index in millimetres of missing water, 0 to 203.2."""
    with np.errstate(invalid="ignore"):  # the sea is NaN
        index = keetch_byram_drought_index(
            weather["rain_mm"].drop_attrs().assign_attrs(units="mm/day"),
            weather["temperature_max_c"].drop_attrs().assign_attrs(units="degC"),
            annual_rain_mm.drop_attrs().assign_attrs(units="mm/year"),
            xr.full_like(annual_rain_mm, start_mm).drop_attrs().assign_attrs(units="mm/day"),
        )
    return index.transpose("time", ...).astype(np.float32).drop_attrs()
