"""Which local files of fires can vouch for today.

Files may follow one another, as years do, or run side by side, as counties do.
Only the first kind speak for each other.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import pandas as pd

from fire_ops.sources.fires.deliveries import LATELY, Delivery
from fire_ops.sources.fires.file_spans import name_of

QUIET_SPELL = timedelta(days=60)
"""A file that is still being written may go this long without a fire and be a feed, not an archive."""


def newest(deliveries: Sequence[Delivery]) -> Delivery:
    """Return the file with the newest fire."""
    return max((each for each in deliveries if len(each.tail)), key=lambda each: (each.last, each.written))


def delivering(deliveries: Sequence[Delivery], today: date) -> list[Delivery]:
    """Return the files that are expected to go on, or to be continued by another."""
    return [
        each
        for each in deliveries
        if len(each.tail)
        and each.last.date() >= today - QUIET_SPELL
        and max(each.written.date(), each.last.date()) >= today - LATELY
    ]


def last_written(file: Delivery, deliveries: Sequence[Delivery]) -> datetime:
    """Return when a file, or one that continues it, was last written."""
    latest_first = sorted(deliveries, key=lambda each: each.written, reverse=True)
    return next(each.written for each in latest_first if each is file or _continues(each, file, deliveries))


def _continues(later: Delivery, file: Delivery, deliveries: Sequence[Delivery]) -> bool:
    is_of_series = _series(later) == _series(file)
    if later.tail.empty:  # only its name can tell which days it would hold
        is_archive = file.last.date() < later.written.date() - LATELY
        return name_of(later.path) > name_of(file.path) if is_of_series else is_archive
    if later.last < file.last:
        return False
    if (first := later.passes["time"].min()) < file.last or later.last == file.last:
        return _holds_most(later, file.tail[file.tail["time"] >= first])
    return is_of_series or not any(
        each.passes["time"].between(file.last - LATELY, file.last, "neither").any()
        for each in deliveries
        if _series(each) == _series(later)
    )


def _holds_most(file: Delivery, fires: pd.DataFrame) -> bool:
    """Files of one area hold the same fires where their days overlap."""
    return len(fires.merge(file.tail)) > len(fires) / 2


def _series(file: Delivery) -> str:
    """Names that differ only in their numbers are usually those of years or days."""
    return re.sub(r"\d+", "", name_of(file.path))
