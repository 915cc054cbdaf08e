"""The runs of days that features, normals and nights rest on."""

from collections.abc import Sequence
from datetime import date

from fire_ops.config import Region
from fire_ops.config.region import Dates
from fire_ops.schema.days import DAY, between

CATCH_UP_DAYS = 30
SPIN_UP_DAYS = 730
"""The drought code forgets its starting value to within 1 after this long."""


def first_settled_day(dates: Dates) -> date:
    """Return the first day after the spin-up at the start of the record."""
    return dates.first_day + SPIN_UP_DAYS * DAY


def look_back_start(dates: Dates, day: date) -> date:
    """The drought codes start on 1 January two years earlier, so a day's values do not depend on the run it is in."""
    return max(dates.first_day, date(day.year - 2, 1, 1))


def look_back(dates: Dates, days: Sequence[date]) -> list[date]:
    """Return the days of weather that the features of `days` need."""
    return between(look_back_start(dates, min(days)), max(days))


def normals_days(dates: Dates) -> list[date]:
    """Return the days of weather that the normals need: the reference years and their look-back."""
    return look_back(dates, dates.reference_period)


def nightly_days(region: Region, issue_day: date) -> list[date]:
    """Return the days on which a night catches up."""
    return between(max(region.dates.first_day, issue_day - (CATCH_UP_DAYS - 1) * DAY), issue_day)
