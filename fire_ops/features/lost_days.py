"""Weather for a day that no source has, by which the fire indices of later days err toward danger."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date

import numpy as np
import xarray as xr

from fire_ops.schema.days import DAY, between, stretches

LONGEST_HOLE = 10 * DAY
"""The drought codes are carried over no more than this."""
DAYS_COMPARED = 30 * DAY
HOTTER_BY_C, HUMIDITY_SHARE = 2.0, 0.8
"""For a lost day that was more severe than all around it."""


def short_holes(known: Collection[date]) -> list[list[date]]:
    """Return the runs of days that lack between known ones, and are short enough to be bridged."""
    lacking = set(between(min(known), max(known))).difference(known) if known else ()
    return [hole for hole in stretches(lacking) if len(hole) <= LONGEST_HOLE.days]


def days_around(hole: Sequence[date]) -> list[date]:
    """Return the days from which a hole is bridged: the month before it, and the day after."""
    return [*between(hole[0] - DAYS_COMPARED, hole[0] - DAY), hole[-1] + DAY]


def bridge(around: xr.Dataset, days: Iterable[date]) -> xr.Dataset:
    """Return days without rain that are, at each point, hotter and drier than any `around`, and as windy.

    They have only what the fire indices carry forward. So they get no features themselves, and no class.
    """
    hottest_c = around["temperature_max_c"].max("time")
    severe = {
        "temperature_max_c": hottest_c + HOTTER_BY_C,
        "humidity_min_pct": around["humidity_min_pct"].min("time") * HUMIDITY_SHARE,
        "wind_mean_ms": around["wind_mean_ms"].max("time"),
        "rain_mm": hottest_c * 0,
    }
    blank = dict.fromkeys(around, hottest_c * np.nan)
    return xr.Dataset(blank | severe).expand_dims(time=np.array(list(days), "datetime64[s]"))
