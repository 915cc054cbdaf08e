"""The lightning model and its daily index."""

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import Step


def definitions(graph: Graph) -> dg.Definitions:
    if not graph.region.lightning:
        return dg.Definitions()

    @dg.asset(
        **graph.options("lightning_model", "models", ["feature_grid"]),
        partitions_def=graph.years,
        kinds={"pytorch", "mlflow"},
    )
    def lightning_model(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """A flow trained and calibrated on the lightning fires up to the end of the year: the challenger."""
        from fire_ops.products.lightning_training import train

        with Step(context, graph.region, "lightning_model") as step:
            return dg.MaterializeResult(metadata=train(step.pipeline, int(context.partition_key)))

    lightning_index = graph.daily(
        "lightning_index",
        "risk",
        "How typical the weather is of past lightning fires (MCI, not danger) and lift, where the records reach.",
        ["feature_grid"],
        champion="lightning",
        optional=True,
    )
    return dg.Definitions(assets=[lightning_model, lightning_index])
