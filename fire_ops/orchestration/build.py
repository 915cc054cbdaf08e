"""A region's Dagster definitions: its assets, jobs and schedule."""

import warnings
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import dagster as dg

from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.orchestration import bulletin, inputs, lines, occurrence, outlook
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import ISSUE_DAY_TAG

PARTS = (inputs, occurrence, lines, outlook, bulletin)
"""Upstream first. A part that a region does not configure defines nothing."""


def range_tags(days: Sequence[date]) -> dict[str, str]:
    """Return the tags that make one run cover consecutive daily partitions."""
    return {
        "dagster/asset_partition_range_start": str(days[0]),
        "dagster/asset_partition_range_end": str(days[-1]),
    }


def nightly_tags(days: Sequence[date], issue_day: date) -> dict[str, str]:
    # The priority puts tonight's map ahead of a queue of backfill runs.
    return {**range_tags(days), ISSUE_DAY_TAG: str(issue_day), "dagster/priority": "10"}


def build_definitions(graph: Graph) -> dg.Definitions:
    name = graph.region.name
    # Backfill policies and look-backs past the first partition are in beta, and the tests cover both.
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        parts = [part.definitions(graph) for part in PARTS]
    models = dg.AssetSelection.groups(f"{name}_models")
    published = dg.AssetSelection.key_prefixes(name) - models
    nightly = dg.define_asset_job(
        f"{name}_nightly", published, description="Catch up on the last 30 days, then issue the bulletin."
    )
    backfill = dg.define_asset_job(
        f"{name}_backfill",
        published - dg.AssetSelection.groups(f"{name}_nightly"),
        description="Bring a range of days up to date. Add the tag fire_ops/force=true to recompute current days too.",
    )
    train = dg.define_asset_job(
        f"{name}_train", models, description="Train on all days up to the end of a year."
    )
    whole = dg.Definitions(
        jobs=[nightly, backfill, train],
        schedules=[_schedule(graph.region, nightly)],
        # A process for each step would spend longer on imports than on the work.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(*parts, whole)


def _schedule(region: Region, job: Any) -> dg.ScheduleDefinition:
    start = datetime.combine(region.dates.first_day, region.nightly_time, region.timezone)
    start = start.astimezone(ZoneInfo(region.whole_hour_zone))

    @dg.schedule(
        name=f"{region.name}_every_night",
        job=job,
        cron_schedule=f"{start.minute} {start.hour} * * *",
        execution_timezone=region.whole_hour_zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def every_night(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Catch up on the days since the last run, then issue the bulletin."""
        from fire_ops.products.pipeline import Pipeline
        from fire_ops.products.plan import nightly_days

        today = context.scheduled_execution_time.astimezone(region.timezone).date()
        if today > (region.dates.last_day or today):
            return dg.SkipReason(f"The region's days ended on {region.dates.last_day}.")
        try:
            days = nightly_days(Pipeline(region, today), today)
        except FireOpsError:
            days = [today]  # the run meets the same fault, where an operator sees it
        return dg.RunRequest(run_key=str(today), tags=nightly_tags(days, today))

    return every_night
