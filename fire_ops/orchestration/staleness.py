"""Show which published days are stale, and refresh exactly those.

Dagster sees a new champion or a remade input, but not a corrected file or setting. The store sees all of them.
"""

import json
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any

import dagster as dg

from fire_ops.errors import FireOpsError, OutageError
from fire_ops.orchestration import checks
from fire_ops.orchestration.backfills import days_of_run
from fire_ops.orchestration.graph import BACKGROUND, UNFINISHED, Graph
from fire_ops.orchestration.step import step
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import describe, stretches

CURRENT = "days_are_current"
INTERVAL_S = 30
UNSUCCESSFUL = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
RUNS_MENDED = 20


def definitions(graph: Graph) -> dg.Definitions:
    """Return the champions' assets, the check `days_are_current`, its sensor, and the job `NAME_refresh`."""
    resources = {graph.resource_key}
    champions = [
        graph.spec(
            graph.key(f"{kind}_champion"),
            "models",
            [graph.key(f"{kind}_model")],
            f"The version of the {kind} model that has the alias champion in MLflow.",
            kinds={"mlflow"},
        )
        for kind in graph.models
    ]
    description = (
        f"No published day would come out otherwise now. {graph.named('refresh')} remakes any that would."
    )
    specs = [dg.AssetCheckSpec(CURRENT, asset=key, description=description) for key in graph.keys.values()]

    @dg.multi_asset_check(
        name=graph.named(CURRENT), specs=specs, can_subset=True, required_resource_keys=resources
    )
    def current(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with step(context.op_execution_context, graph) as resource:
            for found in _results(graph, resource.pipeline(), context.instance):
                if dg.AssetCheckKey(found.asset_key, CURRENT) in context.selected_asset_check_keys:  # type: ignore[arg-type]
                    yield found

    @dg.op(name=graph.named("stale_days"), required_resource_keys=resources)
    def refresh(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Make again the published days that are stale, and those that Dagster shows but the store has lost."""
        from fire_ops.orchestration.events import Reporter
        from fire_ops.products import plan

        with step(context, graph) as resource:
            reporter = Reporter(graph, pipeline := resource.pipeline(), context.instance)
            stale, missing = plan.stale(pipeline), _missing(graph, pipeline, context.instance)
            names = plan.makeable(
                pipeline, [name for name in graph.products if name in stale or missing[name]]
            )
            wanted = {name: {*stale.get(name, []), *missing[name]} for name in names}
            for name, days in wanted.items():
                context.log.info(f"Stale: {name} {describe(days)}")
            for update in plan.backfill(pipeline, wanted):
                yield from reporter.of_update(update, owed=wanted.get(update.name, ()))
            yield from map(checks.evaluation, _results(graph, resource.pipeline(), context.instance))
            yield dg.Output(None)

    @dg.job(name=graph.named("refresh"), description=refresh.description, run_tags=BACKGROUND)
    def refresh_job() -> None:
        refresh()

    return dg.Definitions(
        assets=champions, asset_checks=[current], jobs=[refresh_job], sensors=[_sensor(graph)]
    )


def _missing(graph: Graph, pipeline: Pipeline, instance: dg.DagsterInstance) -> dict[str, list[date]]:
    """Dagster cannot forget a single partition, so a day that was deleted or withdrawn stays materialized."""
    missing: dict[str, list[date]] = {}
    for name, key in graph.keys.items():
        shown = set(map(date.fromisoformat, instance.get_materialized_partitions(key)))
        missing[name] = sorted(shown - pipeline.store.records(name, shown).keys())
    return missing


def _results(graph: Graph, pipeline: Pipeline, instance: dg.DagsterInstance) -> Iterator[dg.AssetCheckResult]:
    from fire_ops.products import plan

    stale, missing = plan.stale(pipeline), _missing(graph, pipeline, instance)
    for name, entry in graph.products.items():
        days, faults = stale.get(name, []), []
        if name in stale:
            faults.append(f"Stale: {describe(days)}." if days else "Stale.")
        if missing[name]:
            faults.append(f"No longer in the store: {describe(missing[name])}.")
        if faults or (pipeline.store.days(name) if entry.daily else getattr(pipeline, name).record):
            periods = [describe(run) for run in stretches(days)]
            about = {"stale_days": len(days), "stale_periods": periods, "missing_days": len(missing[name])}
            yield checks.result(graph.keys[name], CURRENT, faults, **about)


def _sensor(graph: Graph) -> dg.SensorDefinition:
    @dg.sensor(
        name=graph.named("stale_days"),
        minimum_interval_seconds=INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys={graph.resource_key},
    )
    def stale_days(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Keep the champions, the check days_are_current and the days of ended runs true of the store."""
        try:
            return look_at_store(graph, getattr(context.resources, graph.resource_key).pipeline(), context)
        except (FireOpsError, OutageError) as error:
            return dg.SkipReason(str(error))

    return stale_days


def look_at_store(graph: Graph, pipeline: Pipeline, context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Reading every record takes seconds, so do it only after a champion, a file or the store has changed."""
    from fire_ops.orchestration.events import Reporter
    from fire_ops.products.files import region_stamps
    from fire_ops.store import fingerprint

    instance, reporter = context.instance, Reporter(graph, pipeline, context.instance)
    cursor, now = json.loads(context.cursor or "{}"), datetime.now(UTC)
    since = datetime.fromisoformat(cursor["at"]) if cursor else None
    for record in instance.get_run_records(
        dg.RunsFilter(statuses=UNSUCCESSFUL, updated_after=since), RUNS_MENDED
    ):
        run = record.dagster_run  # one that was killed, or never started, could not do this itself
        if graph.is_backfill(run):
            reporter.after_failure(
                graph.selected(run.asset_selection or graph.keys.values()), days_of_run(run.tags)
            )
    events: list[Any] = [event for kind in graph.models for event in reporter.of_champion(kind)]
    newest = [
        found.storage_id
        for key in graph.keys.values()
        for found in instance.fetch_materializations(key, 1).records
    ]
    champions = [pipeline.registry.champion(kind) for kind in graph.models]
    state = fingerprint(
        champions, newest, pipeline.region.model_dump(), region_stamps(pipeline.region), now.date()
    )
    is_busy = any(map(graph.is_backfill, instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))))
    if state != cursor.get("state") and not is_busy:
        events += map(checks.evaluation, _results(graph, pipeline, instance))
        cursor["state"] = state
    return dg.SensorResult(
        asset_events=events, cursor=json.dumps(cursor | {"at": now.isoformat(timespec="seconds")})
    )
