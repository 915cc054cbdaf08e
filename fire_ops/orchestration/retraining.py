"""A model's yearly asset, and the sensor that materializes it once a year.

Sensors keep no state of their own: what is done stands in the registry, and what was tried in Dagster's runs.
"""

import time

import dagster as dg

from fire_ops.errors import FireOpsError
from fire_ops.orchestration.graph import BACKGROUND, UNFINISHED, Graph
from fire_ops.orchestration.step import step
from fire_ops.products.entries import Model

INTERVAL_S = 60
OPTIONAL_INTERVAL_S = 6 * 3600
"""Finding that the fires are still too few takes seconds."""
ATTEMPTS, RETRY_AFTER_S = 3, 6 * 3600


def definitions(graph: Graph) -> dg.Definitions:
    """Return each model's asset and sensor, and the job `NAME_train`."""
    assets = [_asset(graph, model) for model in graph.models.values()]
    train = dg.define_asset_job(
        graph.named("train"),
        dg.AssetSelection.assets(*assets),
        description="Train on all days up to the end of a year.",
        run_tags=BACKGROUND | {"dagster-celery/queue": "training"},  # for a worker with a GPU
    )
    return dg.Definitions(
        assets=assets, jobs=[train], sensors=[_sensor(graph, kind) for kind in graph.models]
    )


def _asset(graph: Graph, model: Model) -> dg.AssetsDefinition:
    inputs = [graph.keys[entry.name] for entry in model.inputs]
    key, kinds = graph.key(f"{model.kind}_model"), {model.library, "mlflow"}
    spec = graph.spec(key, "models", inputs, model.description, partitions_def=graph.years, kinds=kinds)

    @dg.multi_asset(
        name=key.to_python_identifier(), specs=[spec], required_resource_keys={graph.resource_key}
    )
    def train(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        with step(context.op_execution_context, graph) as resource:
            return dg.MaterializeResult(
                metadata=model.training.train(resource.pipeline(), int(context.partition_key))
            )

    return train


def _sensor(graph: Graph, kind: str) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{graph.region.name}_retrain_{kind}",
        job_name=f"{graph.region.name}_train",
        minimum_interval_seconds=OPTIONAL_INTERVAL_S if graph.models[kind].optional else INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def retrain(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Train a challenger once a year's final weather and labels are complete."""
        try:
            return next_step(graph, kind, context.instance)
        except FireOpsError as error:
            return dg.SkipReason(str(error))

    return retrain


def next_step(graph: Graph, kind: str, instance: dg.DagsterInstance) -> dg.RunRequest | dg.SkipReason:
    """Request the newest complete year that is newer than every version, or say what the next one lacks."""
    from fire_ops.products.catalog import Pipeline
    from fire_ops.training.retraining import awaited, shortfall

    region, pipeline = graph.region, Pipeline(graph.region)
    if any(map(graph.is_backfill, instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)))):
        return dg.SkipReason("Waiting for a backfill to end, since it may complete a newer year.")
    reviewed = [tags for tags in pipeline.registry.tags(kind).values() if "objections" in tags]
    trained = max((int(tags["complete_until"]) for tags in reviewed), default=0)
    first = max(trained + 1, region.dates.reference_years[1])
    waiting = f"Trained until {trained}, the region's last year."
    for year in range((region.dates.last_day or region.today()).year, first - 1, -1):
        if not (lacking := awaited(pipeline, kind, year)):
            lack = shortfall(pipeline, kind, year)
            return dg.SkipReason(lack) if lack else _request(graph, kind, year, instance)
        # With no version yet, the year that ended last is the one to tell of.
        if trained or year >= min(region.last_day.year, region.today().year - 1):
            waiting = f"{year} waits for {lacking}."
    return dg.SkipReason(waiting)


def _request(
    graph: Graph, kind: str, year: int, instance: dg.DagsterInstance
) -> dg.RunRequest | dg.SkipReason:
    key = graph.key(f"{kind}_model")
    of_year = instance.get_run_records(dg.RunsFilter(tags={"dagster/partition": str(year)}))
    tried = [
        record
        for record in of_year
        if key in (record.dagster_run.asset_selection or ())
        or (
            record.dagster_run.job_name == f"{graph.region.name}_train"
            and not record.dagster_run.asset_selection
        )
    ]
    if any(not record.dagster_run.is_finished for record in tried):
        return dg.SkipReason(f"Training until {year} is under way.")
    # A person's run may have been on part of the year.
    tried = [
        each
        for each in tried
        if not each.dagster_run.is_success or "dagster/sensor_name" in each.dagster_run.tags
    ]
    if any(record.dagster_run.is_success for record in tried):
        return dg.SkipReason(f"The version until {year} has left the registry: to have one, train it again.")
    if tried and (
        len(tried) >= ATTEMPTS or time.time() - tried[0].update_timestamp.timestamp() < RETRY_AFTER_S
    ):
        later = (
            "" if len(tried) >= ATTEMPTS else f", or wait {RETRY_AFTER_S // 3600} hours for the next attempt"
        )
        return dg.SkipReason(
            f"Training until {year} failed in run {tried[0].dagster_run.run_id}: mend its cause and "
            f"re-execute it{later}."
        )
    return dg.RunRequest(f"{year}-{len(tried) + 1}", partition_key=str(year), asset_selection=[key])
