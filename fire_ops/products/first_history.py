"""What a new region needs before its first full bulletin, and how long that takes to fetch."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

from fire_ops.config import Region
from fire_ops.products.base import LONGEST_DELAY
from fire_ops.products.catalog import Pipeline
from fire_ops.products.periods import first_settled_day, look_back, normals_days
from fire_ops.schema.days import DAY, between
from fire_ops.sources.fires.live_fires import LiveFires
from fire_ops.sources.opening import open_cems, open_weather
from fire_ops.sources.progress import Wait, wait_for_requests

BYTES_PER_VALUE = 4
BYTES_PER_S = 5e6
"""An ordinary office line."""


class Estimate(NamedTuple):
    """What is left to fetch of ERA5 before the first full bulletin."""

    queued_requests: int
    without_store: int
    """The requests if the fast store is down."""
    later_requests: int
    """For CEMS, after that bulletin."""
    size_gb: float
    wait: Wait
    wait_without_store: Wait

    def __str__(self) -> str:
        text = f"the first full bulletin takes {self.queued_requests} queued requests"
        if self.queued_requests:
            text += f" and about {self.size_gb:.2g} GB of weather: {self.wait}"
        if self.without_store != self.queued_requests:
            text += f". If ECMWF's fast store fails, it takes {self.without_store}: {self.wait_without_store}"
        return text + (f". CEMS follows, in about {self.later_requests} more" if self.later_requests else "")


def labelled_period(pipeline: Pipeline) -> tuple[date, date]:
    """Return the first day that can have both settled features and fire labels, and the region's last."""
    region = pipeline.region
    first = max(first_settled_day(region.dates), region.fires.first_day or date.min)
    if isinstance(fires := pipeline.detections.source, LiveFires):
        first = max(first, fires.first_day)
    return min(first, region.last_day), region.last_day


def weather_days(pipeline: Pipeline) -> list[date]:
    """Return the days of weather that the first model and its normals rest on."""
    dates = pipeline.region.dates
    return sorted({*look_back(dates, labelled_period(pipeline)), *normals_days(dates)})


def last_whole_year(region: Region) -> int:
    """Return the newest year whose weather has been observed to its end."""
    observed = min(region.last_day, region.today() - LONGEST_DELAY)
    return max((observed + DAY).year - 1, region.dates.reference_years[1])


def estimate(pipeline: Pipeline) -> Estimate:
    """Count the requests that `fire-ops start` would queue for a region on live ERA5. This needs no key or network."""
    from fire_ops.sources.weather.era5 import NOT_IN_STORE, Era5

    site = replace(pipeline.region_grid.site, issue_day=None)  # a night's sources would do without the store
    era5 = open_weather(site)
    assert isinstance(era5, Era5)
    lacking = era5.foreseen(era5.utc_days(weather_days(pipeline)))
    all_queued = era5.fields_of(era5.batches(lacking))
    size_b = sum(all_queued) * era5.points * BYTES_PER_VALUE
    stored, absent = era5.from_store(lacking), tuple(name for name in era5.names if name in NOT_IN_STORE)
    lacking |= dict.fromkeys(stored, absent)
    queued = era5.fields_of(era5.batches({day: names for day, names in lacking.items() if names}))
    if stored:  # its check has two days of each year
        queued.append(2 * len({day.year for day in stored}) * len(era5.names) * era5.times_a_day)
    later = 0
    if pipeline.region.cems:
        cems = open_cems(site)
        later = len(cems.batches(cems.foreseen(between(*labelled_period(pipeline)))))
    waits = (wait_for_requests(fields, size_b / BYTES_PER_S) for fields in (queued, all_queued))
    return Estimate(len(queued), len(all_queued), later, size_b / 1e9, *waits)
