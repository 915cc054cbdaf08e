"""The nightly and backfill jobs, the schedule, and the sensor that follows a night with its revisions."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import BACKGROUND, FIRST_DAY_TAG, ISSUE_DAY_TAG, LAST_DAY_TAG, TONIGHT_TAG

if TYPE_CHECKING:
    from fire_ops.products.catalog import Pipeline

FIRE_WEATHER_ONLY = ("region_grid", "weather", "detections", "forecast_weather", "bulletin")
"""A night's products until there is a champion: the first backfill may still be in the queue."""


def range_tags(days: Sequence[date]) -> dict[str, str]:
    """Return the tags that make one run cover consecutive daily partitions."""
    return {FIRST_DAY_TAG: str(days[0]), LAST_DAY_TAG: str(days[-1])}


def daily_products(graph: Graph, pipeline: "Pipeline") -> list[str]:
    """Return the daily products that can be made with the champions there are."""
    kinds = {
        kind for kind in set(graph.champions.values()) if kind is None or pipeline.registry.champion(kind)
    }
    return [product for product, kind in graph.champions.items() if kind in kinds]


def nightly_run(graph: Graph, issue_day: date) -> tuple[list[str], dict[str, str]]:
    """Return a night's products and its run tags."""
    from fire_ops.products.catalog import Pipeline
    from fire_ops.products.plan import nightly_days

    try:
        daily = daily_products(graph, Pipeline(graph.region, issue_day))
    except Exception:
        daily = list(graph.champions)  # the run meets the same fault, where an operator sees it
    products = [
        name
        for name in graph.keys
        if graph.groups[name] != "models" and (name in daily or name not in graph.champions)
    ]
    if "fire_risk" not in daily:
        at_hand = [] if graph.region.downloads.layers else ["line_spans"]
        products = [name for name in products if name in (*FIRE_WEATHER_ONLY, *at_hand)]
    # The priority puts tonight's map ahead of a queue of backfill runs.
    tags = {ISSUE_DAY_TAG: str(issue_day), "dagster/priority": "10"}
    return products, range_tags(nightly_days(graph.region, issue_day)) | tags


def definitions(graph: Graph) -> dg.Definitions:
    region, name = graph.region, graph.region.name
    published = dg.AssetSelection.key_prefixes(name) - dg.AssetSelection.groups(f"{name}_models")
    nightly = dg.define_asset_job(
        f"{name}_nightly", published, description="Catch up on the last 30 days, then issue the bulletin."
    )
    backfill = dg.define_asset_job(
        f"{name}_backfill",
        published - dg.AssetSelection.groups(f"{name}_nightly"),
        description="Bring a range of days up to date. Add the tag fire_ops/force=true to recompute current days too.",
        run_tags=BACKGROUND,
    )
    features = dg.define_asset_job(
        f"{name}_features",
        dg.AssetSelection.groups(*(f"{name}_{group}" for group in ("static", "sources", "features"))),
        description="The first backfill: bring a range of days up to the features and labels, which need no model.",
        run_tags=BACKGROUND,
    )
    start = region.night_of(region.dates.first_day).astimezone(ZoneInfo(region.whole_hour_zone))

    @dg.schedule(
        name=f"{name}_every_night",
        job=nightly,
        cron_schedule=f"{start.minute} {start.hour} * * *",
        execution_timezone=region.whole_hour_zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def every_night(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Catch up on the days since the last run, then issue the bulletin."""
        today = context.scheduled_execution_time.astimezone(region.timezone).date()
        if today > (region.dates.last_day or today):
            return dg.SkipReason(f"The region's days ended on {region.dates.last_day}.")
        products, tags = nightly_run(graph, today)
        selection = [graph.keys[product] for product in products]
        return dg.RunRequest(str(today), tags=tags | {TONIGHT_TAG: "true"}, asset_selection=selection)

    @dg.run_status_sensor(
        name=f"{name}_revisions",
        run_status=dg.DagsterRunStatus.SUCCESS,
        monitored_jobs=[nightly],
        request_job=backfill,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def revisions(context: dg.RunStatusSensorContext) -> dg.RunRequest | dg.SkipReason:
        """After a night, refresh the days whose sources now have better data, and what depends on them."""
        from fire_ops.products.catalog import Pipeline
        from fire_ops.products.plan import revised_days

        pipeline, tags = Pipeline(region), context.dagster_run.tags
        products = daily_products(graph, pipeline)
        if ISSUE_DAY_TAG not in tags or "fire_risk" not in products:
            return dg.SkipReason("Revisions follow a night that had a champion.")
        if not (days := revised_days(pipeline, date.fromisoformat(tags[ISSUE_DAY_TAG]))):
            return dg.SkipReason("No source has revised a published day.")
        selection = [graph.keys[product] for product in (*products, *graph.layers("features"))]
        return dg.RunRequest(context.dagster_run.run_id, tags=range_tags(days), asset_selection=selection)

    return dg.Definitions(jobs=[nightly, backfill, features], schedules=[every_night], sensors=[revisions])
