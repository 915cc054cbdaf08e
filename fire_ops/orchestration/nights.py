"""The night: its assets, its job and schedule, and the sensors that tell when there was none.

A night is one step, so that the button, the schedule, the command and any re-execution all do the whole of it.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import dagster as dg
from pydantic import Field

from fire_ops.config import Region
from fire_ops.errors import FireOpsError, going_on
from fire_ops.orchestration import checks
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import step
from fire_ops.schema.days import DAY, describe

ISSUE_DAY_TAG = "fire_ops/issue_day"
TONIGHT_TAG = "fire_ops/tonight"
"""Marks a night that was asked for on its own day."""
OVERDUE_CHECK_S = 15 * 60
DESCRIPTIONS = {
    "forecast_weather": "The weather foreseen for today and the days ahead, kept by day of issue.",
    "outlook": "Features and risks of the forecast days, by the same code as for past days. Never rewritten.",
    "bulletin": "The duty officer's page and the alerts. Materializing it runs a whole night.",
}


class NightConfig(dg.Config):
    """The launchpad's settings for a night."""

    day: str | None = Field(
        None, description="A past day to replay, as YEAR-MONTH-DAY. Leave it out for tonight."
    )


def night_of_run(graph: Graph, run: dg.DagsterRun, instance: dg.DagsterInstance) -> tuple[date, bool]:
    """Return a night's day, and whether it is a replay. A real one stays real past midnight, until the next is due."""
    region, record = graph.region, instance.get_run_record_by_id(run.run_id)
    started_s = record and (record.start_time or record.end_time)
    started = (
        datetime.fromtimestamp(started_s, region.timezone) if started_s else datetime.now(region.timezone)
    )
    config: Any = run.run_config.get("ops", {})
    asked = config.get(graph.named("night"), {}).get("config", {}).get("day")
    if not (text := asked or run.tags.get(ISSUE_DAY_TAG)):
        return started.date(), False
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise FireOpsError(f"{text} is not a day: write it as YEAR-MONTH-DAY, such as 2021-08-14.") from None
    is_late = TONIGHT_TAG in run.tags and not asked and started < region.night_of(day + DAY)
    return day, not (day in (region.today(), started.date()) or is_late)


def tonight_tags(day: date) -> dict[str, str]:
    """Return the tags of the real night of a day."""
    return {ISSUE_DAY_TAG: str(day), TONIGHT_TAG: "true"}


def definitions(graph: Graph) -> dg.Definitions:
    """Return the night's assets, the job `NAME_nightly`, its schedule and its sensors."""
    region, parents = graph.region, _parents(graph)

    def newest(key: dg.AssetKey) -> dg.AssetDep:
        is_daily = any(graph.products[name].daily for name in graph.selected([key]))
        return dg.AssetDep(key, partition_mapping=dg.LastPartitionMapping() if is_daily else None)

    @dg.multi_asset(
        name=graph.named("night"),
        specs=[
            graph.spec(graph.key(name), "nightly", map(newest, parents[name]), DESCRIPTIONS[name])
            for name in parents
        ],
        check_specs=[checks.unhindered_spec(graph.key(name)) for name in parents],
        can_subset=True,
        required_resource_keys={graph.resource_key},
    )
    def night(context: dg.AssetExecutionContext, config: NightConfig) -> Iterator[Any]:
        """Catch up on the last 30 days, issue the outlook and the bulletin, alert, and take up revised data."""
        with step(context.op_execution_context, graph) as resource:
            if context.selected_asset_keys:  # its checks alone have nothing to go by
                yield from _night(graph, resource.region, context)

    job = dg.define_asset_job(
        graph.named("nightly"),
        dg.AssetSelection.assets(night),
        description=night.op.description,
        run_tags={"dagster/priority": "10"},  # ahead of a queue of backfill runs
    )
    start = region.night_of(region.dates.first_day).astimezone(ZoneInfo(region.whole_hour_zone))

    @dg.schedule(
        name=graph.named("every_night"),
        job=job,
        cron_schedule=f"{start.minute} {start.hour} * * *",
        execution_timezone=region.whole_hour_zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def every_night(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Run the night at the region's `nightly_time`."""
        # The preview may offer tomorrow's tick.
        today = min(context.scheduled_execution_time.astimezone(region.timezone).date(), region.today())
        if today > (region.dates.last_day or today):
            return dg.SkipReason(f"The region's days ended on {region.dates.last_day}.")
        return dg.RunRequest(str(today), tags=tonight_tags(today))

    sensors = [_failure_sensor(graph), _overdue_sensor(graph)]
    return dg.Definitions(assets=[night], jobs=[job], schedules=[every_night], sensors=sensors)


def _parents(graph: Graph) -> dict[str, list[dg.AssetKey]]:
    """Return the night's assets that the region has, each with what it shows or is made from."""
    maps = [graph.keys[name] for name, entry in graph.products.items() if entry.models]
    shown = [graph.keys["weather"], graph.keys["detections"], *maps]
    if not graph.region.forecast:
        return {"bulletin": shown}
    return {
        "forecast_weather": [graph.keys["weather"], graph.keys["weather_normals"]],
        "outlook": [graph.key("forecast_weather"), graph.keys["feature_grid"], *maps],
        "bulletin": [graph.key("outlook"), *shown],
    }


def _night(graph: Graph, region: Region, context: dg.AssetExecutionContext) -> Iterator[Any]:
    from fire_ops.bulletin.night import Night
    from fire_ops.orchestration.events import Reporter

    night = Night(region, *night_of_run(graph, context.run, context.instance))
    reporter, parents = Reporter(graph, night.pipeline, context.instance), _parents(graph)

    def issued(name: str, **metadata: Any) -> dg.AssetMaterialization:
        about = {"issue_day": str(night.issue_day), "replay": night.replay, **metadata}
        return dg.AssetMaterialization(
            graph.key(name), metadata=about, tags=reporter.tags(parents[name], about)
        )

    def unhindered(key: dg.AssetKey, faults: list[str]) -> Any:
        for fault in faults:
            context.log.warning(fault)
        found = checks.result(key, checks.UNHINDERED, faults)
        is_planned = dg.AssetCheckKey(key, checks.UNHINDERED) in context.selected_asset_check_keys
        return found if is_planned else checks.evaluation(found)

    for update in night.catch_up():
        key = graph.keys[update.name]
        yield unhindered(key, night.notices[update.name])
        with going_on(context.log.warning):  # telling Dagster must not cost the bulletin
            yield from reporter.of_update(update, own={*night.days})
            if found := checks.intact(night.pipeline.store, key, update.name, update.days or [None]):
                yield checks.evaluation(found)
    for product, name, finding in night.check():
        faults = [finding.fault] if finding.fault else []
        yield checks.evaluation(checks.result(graph.keys[product], name, faults, **finding.figures))
    if region.forecast:
        outlook = night.issue_outlook()
        for name, daily in (("forecast_weather", outlook.weather), ("outlook", outlook.fire_risk)):
            if days := outlook.issued(daily):
                yield issued(name, valid_days=describe(days), edition=outlook.store.folder.rpartition("/")[2])
            yield unhindered(graph.key(name), night.notices.get(name, []))
    bulletin = night.issue_bulletin()
    warnings = [fault.message.text("en") for fault in bulletin.faults]
    yield issued(
        "bulletin",
        path=dg.MetadataValue.path(bulletin.path),
        valid_day=str(bulletin.valid_day),
        alerts_sent=bulletin.alerts_sent,
        has_champion=night.has_champion,
        warnings=warnings,
    )
    if not bulletin.failure:
        for update in night.revise():
            yield from reporter.of_update(update)
    grave = [text for text, fault in zip(warnings, bulletin.faults, strict=True) if fault.grave]
    yield unhindered(
        graph.key("bulletin"), [*grave, *night.notices["bulletin"], *night.notices.get("revisions", [])]
    )
    if bulletin.failure:
        raise FireOpsError(
            f"{bulletin.failure} The bulletin shows what could be done without it: {bulletin.path}"
        )


def _failure_sensor(graph: Graph) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=graph.named("nightly_failed"),
        monitor_all_code_locations=True,  # a command's run may fail before it has named its location
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def nightly_failed(context: dg.RunFailureSensorContext) -> None:
        """Send an alert when a real night fails."""
        run = context.dagster_run
        if run.job_name != graph.named("nightly") and graph.key("bulletin") not in (
            run.asset_selection or ()
        ):
            return
        day, replay = night_of_run(graph, run, context.instance)
        if replay or (run.tags.get("dagster/will_retry") == "true" and run.job_code_origin):
            return
        from fire_ops.bulletin.alerts import announce_failure

        # Only our own messages are sure to hold no key.
        failures = [event.step_failure_data.user_failure_data for event in context.get_step_failure_events()]
        causes = [failure.description or "" for failure in failures if failure]
        announce_failure(graph.region, day, " ".join(causes) or f"See run {run.run_id} in Dagster.")

    return nightly_failed


def _overdue_sensor(graph: Graph) -> dg.SensorDefinition:
    @dg.sensor(
        name=graph.named("bulletin_overdue"),
        minimum_interval_seconds=OVERDUE_CHECK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def bulletin_overdue() -> dg.SkipReason:
        """Send an alert when no new bulletin has come, and those that an address could not take."""
        from fire_ops.bulletin.alerts import announce_if_overdue
        from fire_ops.products.catalog import Pipeline

        return dg.SkipReason(f"Alerts sent: {announce_if_overdue(Pipeline(graph.region), datetime.now(UTC))}")

    return bulletin_overdue
