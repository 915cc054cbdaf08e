"""The occurrence model and its daily risk."""

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.previews import preview
from fire_ops.orchestration.retraining import model_asset
from fire_ops.schema.classes import DANGER


def definitions(graph: Graph) -> dg.Definitions:
    occurrence_model = model_asset(
        graph,
        "occurrence",
        "A model trained on all labelled days up to the end of the year, registered as the challenger.",
        ["feature_grid", "fire_events"],
        library="lightgbm",
        train="fire_ops.training.occurrence:train",
    )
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
