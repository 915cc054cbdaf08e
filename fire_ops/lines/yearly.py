"""From daily values to those of a typical year, whatever the period and its gaps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

from fire_ops.lines.risk import UNKNOWN_FROM_SHARE

LEAST_KNOWN_SHARE = 1 / 3
"""Of a month's days in the period. Fewer cannot stand for the rest."""


def days_a_year(days: Sequence[date]) -> np.ndarray:
    """Return how many days each month adds to one year: all of them, or only the dates that the period has."""
    times = Counter((day.month, day.day) for day in days)
    leap_days = times.pop((2, 29), 0)
    counts = np.bincount([month - 1 for month, _ in times], minlength=12).astype(float)
    counts[1] += leap_days / max(times[2, 28], leap_days, 1)
    return counts


class YearlySums:
    """Adds up daily arrays by month, so that a season which the period holds twice does not count twice.

    NaN is unknown. Such a day counts as the mean of its month's known days, and never as zero.
    """

    def __init__(self) -> None:
        self.days: list[date] = []
        self._sums: dict[str, np.ndarray] = {}
        self._known_days: dict[str, np.ndarray] = {}

    def add(self, day: date, values: Mapping[str, np.ndarray]) -> None:
        self.days.append(day)
        for name, value in values.items():
            if name not in self._sums:
                self._sums[name] = np.zeros((12, len(value)))
                self._known_days[name] = np.zeros((12, len(value)), np.int16)
            known, sums = ~np.isnan(value), self._sums[name][day.month - 1]
            np.add(sums, value, out=sums, where=known)
            self._known_days[name][day.month - 1] += known

    def by_month(self, name: str) -> np.ndarray:
        """Return what each month adds to a year, as months by items. One outside the period adds nothing."""
        known = self._known_days[name]
        days = np.bincount([day.month - 1 for day in self.days], minlength=12)[:, None]
        means = np.where(known >= LEAST_KNOWN_SHARE * days, self._sums[name] / known.clip(1), np.nan)
        return means * days_a_year(self.days)[:, None]

    def per_year(self, name: str) -> np.ndarray:
        """Return each item's sum over one year's dates, as far as the period has them."""
        return self.by_month(name).sum(axis=0)

    def unknown_days(self, name: str) -> np.ndarray:
        return len(self.days) - self._known_days[name].sum(axis=0)


def mean_along(values: np.ndarray, length_km: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each group's mean by length, over its known spans. It is unknown if a tenth of the group is."""
    known_km = np.where(np.isnan(values), 0, length_km)
    total, known, whole = (
        np.bincount(groups, each) for each in (np.nan_to_num(values) * known_km, known_km, length_km)
    )
    stands = whole - known < UNKNOWN_FROM_SHARE * whole
    return np.divide(total, known, out=np.full(len(total), np.nan), where=stands)


def any_along(flags: np.ndarray, length_km: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return 1 for each group with a flagged span, and else 0, or NaN if too much of it is unknown to say so."""
    return np.where(np.bincount(groups, flags == 1) > 0, 1, mean_along(flags, length_km, groups))
