"""The bulletin with its alerts, and the sensors that tell when there is none."""

from datetime import UTC, date, datetime
from typing import Any

import dagster as dg

from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import ISSUE_DAY_TAG, Step, is_tonight

OVERDUE_CHECK_S = 15 * 60


def definitions(graph: Graph) -> dg.Definitions:
    region = graph.region
    shown = graph.newest(
        "weather", "detections", "fire_risk", "line_risk", "lightning_index", "forecast_weather", "outlook"
    )
    options = graph.options("bulletin", "nightly", shown)

    @dg.asset(**options, check_specs=[Step.check_spec(options["key"])])
    def bulletin(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """The duty officer's page for today, or for the day in the run tag fire_ops/issue_day, and today's alerts."""
        from fire_ops.bulletin import alerts
        from fire_ops.bulletin.archive import issue
        from fire_ops.bulletin.faults import faults_of
        from fire_ops.bulletin.gathering import gather
        from fire_ops.bulletin.situation import NO_MAPS

        with Step(context, region, "bulletin") as step:
            situation = gather(step.pipeline, step.issue_day, step.is_replay)
            faults, is_live = faults_of(situation), step.is_nightly and not step.is_replay
            metadata: dict[str, Any] = {
                "valid_day": str(situation.today.day),
                "replay": step.is_replay,
                "warnings": [fault.message.text("en") for fault in faults],
            }
            try:
                metadata["path"] = dg.MetadataValue.path(path := issue(step.pipeline.store, situation))
            finally:  # a fire at a line is news even if the page cannot be written
                if is_live:
                    with step.degrading():
                        metadata["alerts_sent"] = alerts.announce(step.pipeline, situation)
            for name in (*graph.essential, NO_MAPS):
                if causes := situation.notices.get(name):
                    raise FireOpsError(
                        f"{causes[0]} The bulletin shows what could be done without it: {path}"
                    )
            step.notices += [fault.message.text("en") for fault in faults if fault.grave]
            # If alerts fail, so does the heartbeat, which is then the only way left to reach anyone.
            if is_live and not step.notices:
                with step.degrading():
                    alerts.ping_heartbeat(region)
        return dg.MaterializeResult(metadata=metadata, check_results=[step.check()])

    return dg.Definitions(assets=[bulletin], sensors=[_failure_sensor(region), _overdue_sensor(region)])


def _failure_sensor(region: Region) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=f"{region.name}_nightly_failed",
        monitor_all_code_locations=True,  # a run from the command line has no location
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def nightly_failed(context: dg.RunFailureSensorContext) -> None:
        """Send an alert when tonight's run fails."""
        run = context.dagster_run
        if run.job_name != f"{region.name}_nightly" or ISSUE_DAY_TAG not in run.tags:
            return
        if run.tags.get("dagster/will_retry") == "true" and run.job_code_origin:
            return
        if not is_tonight(region, run, context.instance):
            return
        from fire_ops.bulletin.alerts import announce_failure

        # Only our own messages are sure to hold no key.
        failures = [event.step_failure_data.user_failure_data for event in context.get_step_failure_events()]
        causes = [failure.description or "" for failure in failures if failure]
        cause = " ".join(causes) or f"See run {run.run_id} in Dagster."
        announce_failure(region, date.fromisoformat(run.tags[ISSUE_DAY_TAG]), cause)

    return nightly_failed


def _overdue_sensor(region: Region) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{region.name}_bulletin_overdue",
        minimum_interval_seconds=OVERDUE_CHECK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def bulletin_overdue() -> dg.SkipReason:
        """Send an alert when no new bulletin has come, and those that an address could not take."""
        from fire_ops.bulletin.alerts import announce_if_overdue
        from fire_ops.products.catalog import Pipeline

        return dg.SkipReason(f"Alerts sent: {announce_if_overdue(Pipeline(region), datetime.now(UTC))}")

    return bulletin_overdue
