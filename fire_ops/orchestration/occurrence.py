"""The occurrence model and its daily risk."""

import dagster as dg

from fire_ops.classes import DANGER
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.previews import preview
from fire_ops.orchestration.step import Step


def definitions(graph: Graph) -> dg.Definitions:
    @dg.asset(
        **graph.options("occurrence_model", "models", ["feature_grid", "fire_events"]),
        partitions_def=graph.years,
        kinds={"lightgbm", "mlflow"},
    )
    def occurrence_model(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """A model trained on all labelled days up to the end of the year, registered as the challenger."""
        from fire_ops.products.occurrence import train

        with Step(context, graph.region, "occurrence_model") as step:
            return dg.MaterializeResult(metadata=train(step.pipeline, int(context.partition_key)))

    fire_risk = graph.daily(
        "fire_risk",
        "risk",
        "Each cell's chance of a fire and its danger class, from the champion occurrence model.",
        ["feature_grid"],
        report=lambda pipeline, day: preview(
            pipeline, day, pipeline.fire_risk.read(day)["danger_class"], DANGER
        ),
        champion="occurrence",
    )
    return dg.Definitions(assets=[occurrence_model, fire_risk])
