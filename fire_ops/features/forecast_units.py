"""Wrong units in a forecast that are too small to stand out from the weather's own swings.

An earlier forecast shows them: it covers the new one's first days, and the last day of the record.
"""

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.features.plausibility import Doubt, wrong_unit
from fire_ops.features.signs import WET_MM

LARGEST_WIND_BIAS = {-1: np.log(1.6), 1: np.log(1.75)}
"""Downward and upward. Both are less than the factor of knots."""
DAYS_COMPARED = 3
LARGEST_RAIN_FACTOR, SAME_PATTERN = 8, 0.8


def against_earlier(forecast: xr.Dataset, earlier: xr.Dataset, record: xr.Dataset) -> Doubt | None:
    """Return the doubt about a whole forecast. All three lie on one grid."""
    land = record["wind_max_ms"][-1].notnull().drop_vars("time")
    forecast, earlier = forecast.where(land), earlier.where(land)
    return _rain(forecast["rain_mm"], earlier["rain_mm"]) or _wind(
        *map(_log_wind, (forecast, earlier, record))
    )


def _log_wind(weather: xr.Dataset) -> pd.Series:
    return np.log(weather["wind_max_ms"].to_series().groupby("time").mean().clip(0.1))


def _wind(new: pd.Series, old: pd.Series, past: pd.Series) -> Doubt | None:
    jump, offset = (new - old).dropna().iloc[:DAYS_COMPARED].mean(), (old - past).mean()
    sign = 1 if (bias := jump + offset) > 0 else -1
    # If both forecasts differ from the record, it may be the record's last days that are wrong.
    if abs(bias) > LARGEST_WIND_BIAS[sign] and (
        abs(jump) > abs(offset) or (new.mean() - past.median()) / bias > 0.25
    ):
        return wrong_unit("wind_max_ms", sign, "beside the days and the forecast before")
    return None


def _rain(new: xr.DataArray, old: xr.DataArray) -> Doubt | None:
    """A forecast may well turn wet overnight, but not with the same showers many times as heavy."""
    new_mm, old_mm = (each.values.ravel() for each in xr.align(new, old))
    both = pd.DataFrame({"new": new_mm, "old": old_mm}).dropna()
    is_heavier = (
        both["old"].max() > WET_MM / 10 and both["new"].sum() > LARGEST_RAIN_FACTOR * both["old"].sum()
    )
    if is_heavier and both["new"].corr(both["old"]) > SAME_PATTERN:
        return Doubt(
            "The rain is many times that of the forecast before: its unit is probably wrong.", unknown=True
        )
    return None
