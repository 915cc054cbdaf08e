"""The features that change daily, on the weather's own grid. One function serves training and prediction."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise

import numpy as np
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.features.indices import fwi_system, kbdi_mm
from fire_ops.schema.variables import WEATHER

RAIN_WINDOWS_DAYS = (3, 10, 30, 90)
SPELL_DAYS = 10
SPELLS = {"temperature_max_c": "temperature_max_10d_c", "humidity_min_pct": "humidity_min_10d_pct"}
WETTING_RAIN_MM = 1.0
LEAST_ANNUAL_RAIN_MM = 5
# Feature: its anomaly, in local standard deviations from the mean of the whole year or of the season.
YEAR_ANOMALIES = {"fwi": "fwi_anomaly", "isi": "isi_anomaly", "vpd_max_hpa": "vpd_anomaly"}
SEASON_ANOMALIES = {
    "fwi": "fwi_season_anomaly",
    "dc": "dc_season_anomaly",
    "temperature_max_c": "temperature_season_anomaly",
    "humidity_min_pct": "humidity_season_anomaly",
    "rain_90d_mm": "rain_90d_season_anomaly",
    "humidity_mean_pct": "humidity_mean_season_anomaly",
    "wind_max_ms": "wind_season_anomaly",
    "temperature_max_10d_c": "temperature_10d_season_anomaly",
    "humidity_min_10d_pct": "humidity_10d_season_anomaly",
}
_REQUIRED = [name for name, variable in WEATHER.items() if variable.required]
_NORMALISED = list(YEAR_ANOMALIES | SEASON_ANOMALIES)


def daily_features(weather: xr.Dataset, normals: xr.Dataset, days: Sequence[date]) -> xr.Dataset:
    """Return the features of `days` from consecutive weather that reaches back to their look-back's start.

    Each value depends on its own day and earlier ones alone.
    """
    history = _bridged(weather)
    features = _fire_weather(weather, history, days)
    drought = kbdi_mm(history, normals["annual_rain_mm"]).sel(time=features["time"])
    features["kbdi_mm"] = drought.where(features["fwi"].notnull())

    # Monthly means stand at mid-month, with straight lines between them.
    month = features["time"].dt.dayofyear / 365.25 * 12 - 0.5
    before, onward = np.floor(month).astype(int), month % 1
    for name, anomaly in YEAR_ANOMALIES.items():
        with xr.set_options(use_numbagg=False):  # which compiles for longer than this takes
            normal = normals[f"{name}_mean"].astype(float).mean("month").astype(np.float32)
        features[anomaly] = (features[name] - normal) / normals[f"{name}_spread"]
    for name, anomaly in SEASON_ANOMALIES.items():
        if name not in features or f"{name}_mean" not in normals:  # an optional variable
            continue
        means = normals[f"{name}_mean"].drop_vars("month")
        normal = means.isel(month=before % 12) * (1 - onward) + means.isel(month=(before + 1) % 12) * onward
        features[anomaly] = (features[name] - normal) / normals[f"{name}_spread"]
    return features.astype(np.float32).transpose("time", "latitude", "longitude")


def normals(years: Iterable[tuple[xr.Dataset, Sequence[date]]]) -> xr.Dataset:
    """Return monthly means, the spread over all days, and annual rain, from each year's weather and days."""
    moments, variables = [], set(WEATHER)
    for weather, days in years:
        variables &= set(weather)
        normalised = [name for name in _NORMALISED if name in variables or name not in WEATHER]
        values = fire_weather(weather, days)[[*normalised, "rain_mm"]].astype(float)
        moments.append(xr.concat([values, values**2], "power").groupby("time.month").mean())
    yearly = xr.concat([year[[*normalised, "rain_mm"]] for year in moments], "year")
    mean, square = (yearly.mean("year").isel(power=power) for power in (0, 1))
    # The floor keeps anomalies finite where a variable never changes.
    spread = (square.mean("month") - mean.mean("month") ** 2).clip(min=1e-2) ** 0.5
    annual_rain_mm = mean["rain_mm"].mean("month", skipna=False) * 365.25
    if annual_rain_mm.max() < LEAST_ANNUAL_RAIN_MM:
        raise FireOpsError(
            f"The wettest place gets {float(annual_rain_mm.max()):.2g} mm of rain a year, which is impossible: "
            "state the true units of rain_mm under weather.variables."
        )
    layers = {f"{name}_mean": mean[name] for name in normalised}
    layers |= {f"{name}_spread": spread[name] for name in normalised}
    result = xr.Dataset({**layers, "annual_rain_mm": annual_rain_mm}).astype(np.float32)
    return result.assign_coords(month=result["month"].astype(np.int32)).assign_attrs(
        weather=" ".join(sorted(variables))
    )


def vapour_pressure_deficit_hpa(temperature_c: xr.DataArray, humidity_pct: xr.DataArray) -> xr.DataArray:
    """Magnus's formula, with the constants of Alduchov and Eskridge."""
    saturation_hpa = 6.1094 * xr.ufuncs.exp(17.625 * temperature_c / (temperature_c + 243.04))
    return saturation_hpa * (1 - humidity_pct.clip(0, 100) / 100)


def fire_weather(weather: xr.Dataset, days: Sequence[date]) -> xr.Dataset:
    """Return the features that need no normals. All are NaN where the day's own weather is incomplete."""
    return _fire_weather(weather, _bridged(weather), days)


def _fire_weather(weather: xr.Dataset, history: xr.Dataset, days: Sequence[date]) -> xr.Dataset:
    wanted = {"time": np.array(days, dtype="datetime64[s]")}
    today = weather.sel(wanted)
    derived = fwi_system(history).sel(wanted)
    derived["vpd_max_hpa"] = vapour_pressure_deficit_hpa(
        today["temperature_max_c"], today["humidity_min_pct"]
    )
    for length in RAIN_WINDOWS_DAYS:
        derived[f"rain_{length}d_mm"] = _trailing_sum(history["rain_mm"], length).sel(wanted)
    number = xr.DataArray(np.arange(history.sizes["time"]), {"time": history["time"]})
    for name, spell in SPELLS.items():
        derived[spell] = (_trailing_sum(history[name], SPELL_DAYS) / (number + 1).clip(max=SPELL_DAYS)).sel(
            wanted
        )
    last_wet = number.where(history["rain_mm"] >= WETTING_RAIN_MM, -1)
    dry_days = number - last_wet.copy(data=np.maximum.accumulate(last_wet.values, axis=0))
    derived["days_since_rain"] = dry_days.clip(max=max(RAIN_WINDOWS_DAYS)).sel(wanted)
    complete = today[_REQUIRED].to_dataarray().notnull().all("variable")
    return today.drop_attrs().assign(derived.where(complete).data_vars)


def _trailing_sum(values: xr.DataArray, length_days: int) -> xr.DataArray:
    total = values.copy(data=np.nancumsum(values.values, values.get_axis_num("time"), float))
    return total - total.shift(time=length_days, fill_value=0)


def _bridged(weather: xr.Dataset) -> xr.Dataset:
    """Carry the drought codes over holes in the weather, as dry days like the last known one.

    A hole would otherwise end them for good, or restart them wet.
    """
    filled = weather.assign(rain_mm=weather["rain_mm"].fillna(0).clip(min=0))
    mild_day = {"temperature_max_c": 15, "humidity_min_pct": 50, "wind_mean_ms": 2}
    return filled.assign({name: _last_known(weather[name]).fillna(value) for name, value in mild_day.items()})


def _last_known(field: xr.DataArray) -> xr.DataArray:
    """Like `ffill`, which would compile in every process."""
    values = field.transpose("time", ...).copy()
    for before, today in pairwise(values.values):
        np.copyto(today, before, where=np.isnan(today))
    return values
