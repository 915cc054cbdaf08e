"""The spans of the transmission lines and their daily risk."""

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.previews import preview
from fire_ops.schema.classes import LINE


def definitions(graph: Graph) -> dg.Definitions:
    if not graph.region.lines:
        return dg.Definitions()
    line_spans = graph.layer(
        "line_spans", "static", "The transmission lines, cut into spans.", ["region_grid"]
    )
    wind_climate = graph.layer(
        "wind_climate", "features", "Percentiles of the daily peak wind in the reference years.", ["weather"]
    )
    line_risk = graph.daily(
        "line_risk",
        "risk",
        "Each span's risk of starting a fire, and the chance of a fire in its corridor.",
        ["fire_risk", "feature_grid", "line_spans", "wind_climate"],
        report=lambda pipeline, day: preview(pipeline, day, pipeline.line_risk.read_cells(day), LINE),
        champion="occurrence",
    )
    return dg.Definitions(assets=[line_spans, wind_climate, line_risk])
