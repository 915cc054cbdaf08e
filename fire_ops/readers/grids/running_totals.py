"""Whether rain and radiation are the amounts of each hour, as in ERA5, or totals since 00 UTC, as in ERA5-Land.

No attribute tells, and either product is also passed on in the other's form. So each UTC day is asked what
it shows, and all the days decide together.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.schema.days import describe

Form = Literal["hourly", "running"]
Sign = Literal["falls", "climbs and rests", "never falls", "steady", "unclear"]
Signs = Mapping[Sign, list[str]]
"""The days that show each sign."""

NOISE = {"tp": 5e-5, "ssr": 1e4}
"""In ECMWF's units: far above what packing adds to a value."""
RESTING_CHANGE = 0.01
LONG_REST_H, SHORT_REST_H, LONG_CLIMB_H = 6, 3, 12
LAND_STEP_DEG = 0.1


def month_hours(month: pd.Period) -> pd.DatetimeIndex:
    """The hours that `signs` needs. A day's total is complete at 00 UTC of the next."""
    return pd.date_range(month.start_time, (month + 1).start_time, freq="h")


def signs(field: xr.DataArray) -> Signs:
    """Sort whole UTC days by what they show. Those that read the same in either form are left out."""
    found = defaultdict[Sign, list[str]](list)
    values, times = field.values.reshape(len(field), -1), field.indexes["time"]
    for start in range(0, len(times) - 24, 24):
        if sign := _sign(values[start : start + 25], NOISE[str(field.name)]):
            found[sign].append(str(times[start].date()))
    return found


def _sign(day: np.ndarray, noise: float) -> Sign | None:
    """Judge 25 hours by point, of which the first belongs to the day before."""
    before, change = day[1:-1], np.diff(day[1:], axis=0)
    wet = (before > noise) & np.isfinite(change)
    if not wet.any():
        return None
    if (change < -np.maximum(noise, RESTING_CHANGE * before)).any():
        return "falls"
    if not (abs(np.diff(day, axis=0)) > 0).any():
        return "steady" if np.isfinite(day[:2].sum(0)).any() else "unclear"
    resting, climbs_h = wet & (abs(change) <= RESTING_CHANGE * before), (wet & (change > noise)).sum(0)
    # Hourly drizzle can look level for hours, but real rain cannot.
    if (((resting & (before >= 20 * noise)).sum(0) >= LONG_REST_H) & (climbs_h > 0)).any():
        return "climbs and rests"
    if ((wet.sum(0) >= SHORT_REST_H) & resting.any(0) | (wet.sum(0) >= LONG_CLIMB_H)).any():
        return "never falls"
    return "unclear"


def forms(shown: Mapping[str, Signs], step_deg: float) -> dict[str, Form]:
    """Decide for each variable, by its own days or else by the product. Absent are those for which it is all one."""
    decided = {name: form for name, days in shown.items() if (form := _own_form(name, days))}
    by_grid: Form | None = "running" if np.isclose(step_deg, LAND_STEP_DEG, atol=1e-3) else None
    product = next(iter(decided.values()), by_grid)
    for name in shown.keys() - decided.keys():
        if product:
            decided[name] = product
        elif "unclear" in shown[name]:
            raise FireOpsError(
                f"The ERA5 files do not tell whether {name} on {_some(shown[name]['unclear'])} is the amount of each "
                "hour, as in ERA5, or a running total, as in ERA5-Land: add more days of the same product."
            )
    return decided


def _own_form(name: str, days: Signs) -> Form | None:
    if "falls" in days and "climbs and rests" in days:
        raise FireOpsError(
            f"In the ERA5 files, {name} is a running total on {_some(days['climbs and rests'])}, as in ERA5-Land, but "
            f"the amount of each hour on {_some(days['falls'])}, as in ERA5: use one product for all days."
        )
    if "falls" in days:
        return "hourly"
    is_total = "climbs and rests" in days or "never falls" in days
    if is_total and "steady" in days:
        raise FireOpsError(
            f"In the ERA5 files, {name} never falls, and does not start afresh at 01 UTC on {_some(days['steady'])}: "
            "give the amount of each hour, or totals since 00 UTC."
        )
    return "running" if is_total else "hourly" if "steady" in days else None


def _some(days: list[str]) -> str:
    return describe(map(date.fromisoformat, days))


def hourly_amounts(total: xr.DataArray) -> xr.DataArray:
    """Turn a running total at consecutive hours into the amount of each hour."""
    starts_afresh = (total.time.dt.hour == 1) | (total <= 0)
    return total - total.shift(time=1).where(~starts_afresh, 0)
