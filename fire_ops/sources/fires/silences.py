"""Stretches without a single fire that are too long to believe: a cut file, a frozen feed, or a satellite's outage.

A source is judged by all that it delivers, inside the region or not, and against its own habits.
"""

from collections.abc import Collection
from datetime import date
from statistics import median

import numpy as np

from fire_ops.schema.days import stretches

TELLING_FIRE_DAYS = 15
"""A wet season can pass without fires where other years had a few days of them, but not this many."""
YEAR_DAYS, YEARS_COMPARED = 365, 5
SEASON_DAYS = 60
"""On either side of a silence."""
HABIT_DAYS, STEADY_HABIT_DAYS = 5, 30
"""With fires, before anything is usual for a season, and for a source."""
STEADY_PAUSE_DAYS = 7
"""A source that is never silent for longer does not depend on the weather: it has a large area, or industry."""


def suspect_days(complete: Collection[date], delivered: Collection[date]) -> set[date]:
    """Return the complete days that lie in a silence which is unlike the source."""
    silences = stretches(set(complete).difference(delivered))
    if not silences:
        return set()
    habits, suspect = _Habits(complete, delivered, silences), set[date]()
    # The longest come first, so that an outage does not make a shorter one look usual.
    for number in np.argsort(-habits.pauses, kind="stable"):
        if habits.rule_out(number):
            habits.pauses[number] = 0
            suspect.update(silences[number])
    return suspect


class _Habits:
    """When a source delivers, and when it pauses. Days are ordinals."""

    def __init__(
        self, complete: Collection[date], delivered: Collection[date], silences: list[list[date]]
    ) -> None:
        self.complete = set(map(date.toordinal, complete))
        self.delivered = np.sort([day.toordinal() for day in delivered])
        self.starts, self.ends = (np.array([run[end].toordinal() for run in silences]) for end in (0, -1))
        self.pauses = self.ends - self.starts + 1

    def rule_out(self, number: int) -> bool:
        """Judge one of the silences by the others."""
        first, last, length = self.starts[number], self.ends[number], self.pauses[number]
        if length == 1:
            return False
        shifts = self._other_years(first, last)
        if median([self._fire_days(first + by, last + by) for by in shifts] or [0]) >= TELLING_FIRE_DAYS:
            return True

        def in_season(shift: int) -> np.ndarray:
            return (self.ends >= first + shift - SEASON_DAYS) & (self.starts <= last + shift + SEASON_DAYS)

        lengths, others = self.ends - self.starts + 1, np.where(self.starts == first, 0, self.pauses)
        in_other_years = median([lengths[in_season(by)].max(initial=0) for by in shifts] or [0])
        longest, usual = (max(own.max(initial=0), in_other_years) for own in (others, others[in_season(0)]))
        # Real wet spells in Spain's and California's detections and records stay under both limits.
        is_steady = len(self.delivered) >= STEADY_HABIT_DAYS and longest <= STEADY_PAUSE_DAYS
        has_habit = self._fire_days(first - SEASON_DAYS, last + SEASON_DAYS) >= HABIT_DAYS
        return (is_steady and length >= max(1.5 * longest, longest + 2)) or (
            has_habit and length >= 2 * usual + 4
        )

    def _other_years(self, first: int, last: int) -> list[int]:
        """Return the shifts to the same dates in the years before, or else the next."""
        shifts = [
            shift
            for shift in YEAR_DAYS * np.r_[-YEARS_COMPARED:0, 1]
            if {first + shift, last + shift} <= self.complete
        ]
        return [shift for shift in shifts if shift < 0] or shifts

    def _fire_days(self, first: int, last: int) -> int:
        return int(np.diff(self.delivered.searchsorted([first, last + 1]))[0])
