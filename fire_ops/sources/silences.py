"""Stretches without a single fire that are too long to believe: a cut file, or a satellite's outage."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from datetime import date, timedelta
from statistics import median

from fire_ops.days import describe, stretches

TELLING_FIRE_DAYS = 15
"""A wet season can pass without fires where other years had a few days of them, but not this many."""
YEAR = timedelta(days=365)
YEARS_COMPARED = 5


def suspect_days(covered: Collection[date], with_fires: Collection[date], source: str) -> set[date]:
    """Return the days of silences in whose season the years before, or else the next, had many days with fires."""
    seen, suspect = sorted(with_fires), set()

    def fire_days(first: date, last: date, years: int) -> list[int]:
        start, end = first + years * YEAR, last + years * YEAR
        known = start in covered and end in covered
        return [bisect_right(seen, end) - bisect_left(seen, start)] if known else []

    for silence in stretches(set(covered).difference(with_fires)):
        if len(silence) >= TELLING_FIRE_DAYS:
            ends = silence[0], silence[-1]
            before = [count for years in range(-YEARS_COMPARED, 0) for count in fire_days(*ends, years)]
            if median(before or fire_days(*ends, 1) or [0]) >= TELLING_FIRE_DAYS:
                suspect.update(silence)
    if suspect:
        logging.getLogger(__name__).warning(
            "%s: no fire at all in %s, unlike other years. Those days count as unknown.",
            source,
            describe(suspect),
        )
    return suspect
