"""Which days a backfill, a nightly run or a revision has to cover."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.products.base import REVISION_HORIZON, Daily
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between, by_year, stretches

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


def nightly_days(region: Region, issue_day: date) -> list[date]:
    return between(max(region.dates.first_day, issue_day - (CATCH_UP_DAYS - 1) * DAY), issue_day)


def groundwork(pipeline: Pipeline, days: list[date]) -> Iterator[tuple[Daily, list[date]]]:
    """Yield the source days to publish before a range, a year at most at a time, the most recent first."""
    weather, for_normals = pipeline.weather, pipeline.weather_normals.weather_days()
    needed = weather.groundwork(days)
    if not pipeline.region.weather.is_live:
        # This finds a missing day now, not after years of work. Only today may be yet to come.
        weather.recipes([day for day in needed if day < pipeline.region.today()])
        needed = sorted(
            set(needed) - set(days).difference(for_normals)
        )  # the range's own runs publish the rest
    earlier_fires = [day for day in pipeline.detections.groundwork(days) if day < days[0]]
    for product, wanted in ((weather, needed), (pipeline.detections, earlier_fires)):
        due = product.due(wanted)
        if product is not weather and not pipeline.region.fires.is_live:
            due &= product.origins(wanted).keys()  # no fetch will bring the others
        yield from ((product, year) for stretch in stretches(due)[::-1] for year in by_year(stretch)[::-1])


def revised_days(pipeline: Pipeline, issue_day: date) -> list[date]:
    """Return the days from the first published one whose source has changed up to the newest.

    Later days are among them because the drought codes carry a change forward.
    """
    recent = between(max(pipeline.region.dates.first_day, issue_day - REVISION_HORIZON), issue_day)
    products = [
        pipeline.weather,
        pipeline.detections,
        *([pipeline.cems_fire_indices] if pipeline.region.cems else []),
    ]
    mapped = list(pipeline.feature_grid.records(recent))
    # A revision that was cut short leaves features behind their weather.
    revised = []
    with suppress(FireOpsError):
        revised += pipeline.feature_grid.outdated(mapped)
    for product in products:
        # Data that comes late counts too, as when CEMS resumes.
        wanted = sorted({*product.records(recent), *mapped})
        with suppress(
            FireOpsError
        ):  # the night has told of a faulty source, which must not hold up the others
            revised += product.outdated(list(product.origins(wanted)))
    return between(min(revised), max(pipeline.weather.records(recent), default=issue_day)) if revised else []
