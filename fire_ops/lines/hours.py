"""The hours of a day in which wind and dryness are worst together."""

from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.schema.days import DAY

NEARLY_AS_BAD = 0.8
"""The share of the day's worst from which an interval belongs to the window."""


class Hours(NamedTuple):
    """A window in local time, with its peak gust and its lowest humidity."""

    start: datetime
    end: datetime
    gust_max_ms: float
    humidity_min_pct: float


def worst_hours(
    day: date, times: pd.DatetimeIndex, gust_ms: np.ndarray, humidity_pct: np.ndarray
) -> Hours | None:
    """Return the window from the first to the last interval whose gust times dryness is near the day's worst.

    A gust is that of the interval which ends at its time, and a humidity that of the instant. A day with two bad
    spells gets one window over both, since protection that is eased between them would miss the second.
    """
    bounds = np.clip(times.to_numpy(), np.datetime64(day), np.datetime64(day + DAY))
    in_day = bounds[:-1] < bounds[1:]
    gusts, humidities = gust_ms[1:], np.minimum(humidity_pct[:-1], humidity_pct[1:])
    badness = np.where(in_day, gusts * (100 - humidities).clip(0), 0)
    if np.isnan(badness).any() or not in_day.any():
        return None
    first, last = np.flatnonzero(in_day & (badness >= NEARLY_AS_BAD * badness.max()))[[0, -1]]
    window = slice(first, last + 1)
    start, end = pd.DatetimeIndex(bounds[[first, last + 1]]).to_pydatetime()
    return Hours(start, end, float(gusts[window].max()), float(humidities[window].min()))
