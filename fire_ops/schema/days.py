"""Calendar days, and the clock."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from itertools import groupby

DAY = timedelta(days=1)


def between(first: date, last: date) -> list[date]:
    """Return the days from `first` to `last`, both included."""
    return [first + n * DAY for n in range((last - first).days + 1)]


def by_year(days: Iterable[date]) -> list[list[date]]:
    """Split days by their year, in order."""
    return [list(group) for _, group in groupby(sorted(days), key=lambda day: day.year)]


def stretches(days: Iterable[date]) -> list[list[date]]:
    """Split days into runs without gaps."""
    numbered = enumerate(sorted(days))
    return [[day for _, day in run] for _, run in groupby(numbered, key=lambda pair: pair[1] - pair[0] * DAY)]


def describe(days: Iterable[date]) -> str:
    """Name days briefly, as in `2021-01-01 to 2021-01-31, 2021-03-05`."""
    names = [str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in stretches(days)]
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more periods" if len(names) > 3 else "")


def utc_now() -> datetime:
    """Return the present instant."""
    return datetime.now(UTC)
