"""Which days a backfill or a nightly run has to cover."""

from collections.abc import Iterator
from datetime import date

from fire_ops.config import Region
from fire_ops.days import DAY, between, by_year, stretches
from fire_ops.errors import FireOpsError
from fire_ops.products.base import Daily
from fire_ops.products.features import look_back
from fire_ops.products.pipeline import Pipeline

CATCH_UP_DAYS = 30


def days_of(region: Region, first: date, last: date) -> list[date]:
    if last < first:
        raise FireOpsError(f"{last} is before {first}: give the earlier day first.")
    if first < region.dates.first_day or last > region.last_day:
        raise FireOpsError(
            f"{region.name} runs from {region.dates.first_day} to {region.last_day}: choose days in that "
            "period, or change [dates] in the region file."
        )
    return between(first, last)


def groundwork(pipeline: Pipeline, days: list[date]) -> Iterator[tuple[Daily, list[date]]]:
    """Yield the source days that have to be published first, in runs of a year at most."""
    weather_days = {*pipeline.weather_normals.weather_days(), *look_back(pipeline.region.dates, days)}
    # Asking about all days first finds a missing one before hours of work.
    outdated_weather = set(pipeline.weather.outdated(sorted(weather_days)))
    # The range's own runs publish the rest.
    outdated_weather -= set(days).difference(pipeline.weather_normals.weather_days())
    earlier_fires = [day for day in pipeline.fire_events.look_back(days) if day < days[0]]
    for product, due in (
        (pipeline.weather, outdated_weather),
        (pipeline.detections, pipeline.detections.outdated(earlier_fires)),
    ):
        for stretch in stretches(due):
            for year in by_year(stretch):
                yield product, year


def nightly_days(pipeline: Pipeline, issue_day: date) -> list[date]:
    """Return the days to catch up on: they end with the newest weather, or else with the day that is missing."""
    region = pipeline.region
    recent = between(max(region.dates.first_day, issue_day - (CATCH_UP_DAYS - 1) * DAY), issue_day)
    newest = max(pipeline.weather.origins(recent), default=issue_day)
    return [day for day in recent if day <= newest]
