"""The values of daily weather: their units, and what they cannot be."""

import logging

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.readers.units import converted
from fire_ops.schema.days import describe
from fire_ops.schema.variables import VARIABLES

DAILY_TOTALS = ("rain_mm", "noon_rain_mm", "net_solar_j_m2")
MOST_BAD_DAYS, MOST_BAD_SHARE = 10, 0.05
"""In one year of one file."""
INTERPOLATION_SLACK = 1.0


def canonical_values(
    values: np.ndarray, units: str | None, name: str, where: str, days: pd.DatetimeIndex
) -> np.ndarray:
    """Convert to the canonical units, which the values must fit, but for a few that become holes."""
    variable = VARIABLES[name]
    fix = f'State the true ones, as in weather.variables.{name} = {{ name = "NAME", units = "{variable.units}" }}.'
    if units is None and variable.units != "1":
        raise FireOpsError(f"{where} has no units. {fix}")
    if variable.units not in (units, "1"):
        try:
            values = converted(values, str(units), variable.units, "day" if name in DAILY_TOTALS else None)
        except ValueError:
            raise FireOpsError(f"{where} has the units {units!r}, which {name} cannot have. {fix}") from None
    impossible, known = (values < variable.lowest) | (values > variable.highest), np.isfinite(values)
    if name.endswith("_pct") and not (values > 1.5).any():  # fractions that claim to be per cent
        impossible = known
    if impossible.any():
        fault = f"{where} in {units!r} gives an impossible {values[impossible][0]:g} {variable.units}"
        _tolerate(impossible, known, days, fault, fix)
    return np.where(impossible, np.nan, values).astype(np.float32)


def without_contradictions(weather: xr.Dataset, where: str) -> xr.Dataset:
    """Make holes of maxima below their means or minima."""
    for low, high in (("temperature_min_c", "temperature_max_c"), ("wind_mean_ms", "wind_max_ms")):
        wrong = weather[low] > weather[high] + INTERPOLATION_SLACK
        if wrong.any():
            fault, known = f"{where}: {low} is above {high}", weather[high].notnull()
            _tolerate(
                wrong.values, known.values, weather.indexes["time"], fault, "Check their names and units."
            )
            weather = weather.assign(weather[[low, high]].where(~wrong).data_vars)
    return weather


def _tolerate(wrong: np.ndarray, known: np.ndarray, days: pd.DatetimeIndex, fault: str, fix: str) -> None:
    """Tell a few bad values, such as undeclared fill values, from a variable that is wrong throughout."""
    bad_days = days[wrong.any(axis=(1, 2))].date
    if len(bad_days) > MOST_BAD_DAYS or wrong.sum() > MOST_BAD_SHARE * known.sum():
        raise FireOpsError(f"{fault} on {describe(bad_days)}. {fix}")
    logging.getLogger(__name__).warning("%s on %s. Those values count as missing.", fault, describe(bad_days))
