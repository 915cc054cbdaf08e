"""Hourly weather in ECMWF's names and units, reduced to the canonical local day."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.readers.grids.ecmwf_files import DIMENSIONS

HOUR = pd.Timedelta(hours=1)
ZERO_CELSIUS_K = 273.15
REQUIRED = ("t2m", "d2m", "u10", "v10", "tp")
HOURLY = (*REQUIRED, "sp", "fg10", "ssr")
ACCUMULATED = ("tp", "ssr")


def midnight_utc(day: date, utc_offset_h: float) -> pd.Timestamp:
    """Return when a local day starts."""
    return pd.Timestamp(day) - pd.Timedelta(hours=utc_offset_h)


def hours_needed(first: date, last: date, utc_offset_h: float) -> pd.DatetimeIndex:
    """The UTC hours from the noon before the first day, where its noon rain starts, to the last's end."""
    start = midnight_utc(first, utc_offset_h) - 12 * HOUR
    end = midnight_utc(last, utc_offset_h) + 24 * HOUR
    return pd.date_range(start.floor("h"), end.ceil("h"), freq="h")


def relative_humidity_pct(temperature_c: np.ndarray, dew_point_c: np.ndarray) -> np.ndarray:
    """Over water, by the Magnus formula with the constants of Alduchov and Eskridge (1996)."""
    log_ratio = 17.625 * (dew_point_c / (243.04 + dew_point_c) - temperature_c / (243.04 + temperature_c))
    return np.minimum(100 * np.exp(log_ratio), 100)


def to_local_days(hourly: xr.Dataset, days: Sequence[date], utc_offset_h: float) -> xr.Dataset:
    """Rain, radiation and gusts are those of the hour that ends at their time. A missing hour gives NaN."""
    reduced = []
    for day in days:
        hours = hours_needed(day, day, utc_offset_h)
        local_h = ((hours - midnight_utc(day, utc_offset_h)) / HOUR).to_numpy()
        fields = {str(name): field.values.astype(float) for name, field in hourly.reindex(time=hours).items()}
        reduced.append(_reduce(fields, local_h))
    return xr.Dataset(
        {name: (DIMENSIONS, np.array([day[name] for day in reduced], "float32")) for name in reduced[0]},
        {"time": pd.DatetimeIndex(days).as_unit("ns"), **{a: hourly[a].values for a in DIMENSIONS[1:]}},
    )


def _reduce(fields: dict[str, np.ndarray], local_h: np.ndarray) -> dict[str, np.ndarray]:
    def weighted(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.tensordot(weights[weights > 0], values[weights > 0], 1)

    def at_noon(values: np.ndarray) -> np.ndarray:
        return weighted(values, 1 - abs(local_h - 12))

    def total(name: str, from_h: int, to_h: int) -> np.ndarray:
        # With an offset such as +5:30, the hours at both ends count in part.
        shares = np.minimum(local_h, to_h) - np.maximum(local_h - 1, from_h)
        return weighted(fields[name], shares).clip(0)

    in_day = (local_h >= 0) & (local_h < 24)
    temperature_c = fields["t2m"] - ZERO_CELSIUS_K
    humidity_pct = relative_humidity_pct(temperature_c, fields["d2m"] - ZERO_CELSIUS_K)
    wind_ms = np.hypot(fields["u10"], fields["v10"])
    east_ms, north_ms = fields["u10"][in_day].mean(0), fields["v10"][in_day].mean(0)
    day = {
        "temperature_mean_c": temperature_c[in_day].mean(0),
        "temperature_max_c": temperature_c[in_day].max(0),
        "temperature_min_c": temperature_c[in_day].min(0),
        "humidity_mean_pct": humidity_pct[in_day].mean(0),
        "humidity_min_pct": humidity_pct[in_day].min(0),
        "rain_mm": 1000 * total("tp", 0, 24),
        "wind_mean_ms": wind_ms[in_day].mean(0),
        "wind_max_ms": wind_ms[in_day].max(0),
        "wind_from_deg": np.degrees(np.arctan2(-east_ms, -north_ms)) % 360,
        "noon_temperature_c": at_noon(temperature_c),
        "noon_humidity_pct": at_noon(humidity_pct),
        "noon_wind_ms": at_noon(wind_ms),
        "noon_rain_mm": 1000 * total("tp", -12, 12),
    }
    if "sp" in fields:
        day["pressure_pa"] = fields["sp"][in_day].mean(0)
    if "fg10" in fields:
        day["gust_max_ms"] = fields["fg10"][(local_h > 0) & (local_h <= 24)].max(0)
    if "ssr" in fields:
        day["net_solar_j_m2"] = total("ssr", 0, 24)
    return day
