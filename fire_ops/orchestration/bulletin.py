"""The bulletin."""

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import Step


def definitions(graph: Graph) -> dg.Definitions:
    shown = graph.newest(
        "weather", "detections", "fire_risk", "line_risk", "lightning_index", "forecast_weather", "outlook"
    )

    @dg.asset(**graph.options("bulletin", "nightly", shown))
    def bulletin(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """The duty officer's page for today, or for the day in the run tag fire_ops/issue_day."""
        from fire_ops.products.bulletin import issue

        with Step(context, graph.region, "bulletin") as step:
            path, day = issue(step.pipeline, step.issue_day)
        return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(path), "valid_day": str(day)})

    return dg.Definitions(assets=[bulletin])
