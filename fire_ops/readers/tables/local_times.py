"""Whole columns of dates and times of day, as the region's days and times."""

import numpy as np
import pandas as pd

from fire_ops.readers.tables.clocks import Clock

HOUR_S, DAY_S = 3_600, 86_400
DAYS_THAT_SHOW_A_HABIT = 3


def local_times(
    moments: pd.Series, clocks: pd.Series, stated_s: np.ndarray, utc_offset_hours: float
) -> pd.DataFrame:
    """Each row's `date` at local midnight, and its `local_time` where it has a time of day.

    `moments` are the date column's and `clocks` the time column's. Only a time with a zone, in its cell or
    among the offsets `stated_s`, can move a date to another day.
    """
    days = np.array([moment.day.toordinal() if moment else np.nan for moment in moments.tolist()], float)
    own_s, own_zone_s = _seconds([moment and moment.clock for moment in moments.tolist()])
    apart_s, apart_zone_s = _seconds(clocks.tolist())
    region_s = utc_offset_hours * HOUR_S

    # Databases export a plain date as midnight, in some zone or other.
    local_s = own_s - own_zone_s + region_s
    timed, untimed = own_s >= 0, own_s == 0
    if _always_local_midnight(days[timed], local_s[timed]):
        days, untimed = days + np.nan_to_num(np.round(local_s / DAY_S)), timed
    elif timed.sum() > untimed.sum() and untimed.sum() < max(DAYS_THAT_SHOW_A_HABIT, timed.sum() / 2):
        untimed = np.zeros_like(timed)  # among real times, midnight is one too
    own_s, own_zone_s = np.where(untimed, np.nan, [own_s, own_zone_s])

    # A date with its own time and zone is complete. Otherwise the time column tells the time.
    apart = ~np.isnan(apart_s) & ~((own_s > 0) & ~np.isnan(own_zone_s))
    zone_s = np.where(apart & ~np.isnan(apart_zone_s), apart_zone_s, own_zone_s)
    zone_s = np.where(np.isnan(zone_s), stated_s, zone_s)
    time_s = np.where(apart, apart_s, own_s) + np.nan_to_num(region_s - zone_s)
    midnight_s = (days - pd.Timestamp(0).toordinal()) * DAY_S
    columns = {"date": midnight_s + np.nan_to_num(time_s) // DAY_S * DAY_S, "local_time": midnight_s + time_s}
    return pd.DataFrame(
        {name: seconds.astype("datetime64[s]").astype("datetime64[ns]") for name, seconds in columns.items()},
        moments.index,
    )


def _seconds(clocks: list[Clock | None]) -> tuple[np.ndarray, np.ndarray]:
    """The time since midnight and the zone's offset, NaN where they are not given."""
    since_midnight = [clock.since_midnight.total_seconds() if clock else np.nan for clock in clocks]
    zones = [clock.utc_offset if clock else None for clock in clocks]
    offsets = [np.nan if zone is None else zone.total_seconds() for zone in zones]
    return np.array(since_midnight, float), np.array(offsets, float)


def _always_local_midnight(days: np.ndarray, local_s: np.ndarray) -> bool:
    """Summer time's midnight is 23:00 at the region's fixed offset, which is still the day before."""
    at_midnight = np.isin(local_s % DAY_S, [0, DAY_S - HOUR_S])
    return bool(at_midnight.all()) and len(np.unique(days)) >= DAYS_THAT_SHOW_A_HABIT
