"""The lightning model and its daily index."""

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.retraining import model_asset


def definitions(graph: Graph) -> dg.Definitions:
    if not graph.region.lightning:
        return dg.Definitions()

    lightning_model = model_asset(
        graph,
        "lightning",
        "A flow trained and calibrated on the lightning fires up to the end of the year: the challenger.",
        ["feature_grid"],
        library="pytorch",
        train="fire_ops.training.lightning:train",
    )
    lightning_index = graph.daily(
        "lightning_index",
        "risk",
        "How typical the weather is of past lightning fires (MCI, not danger) and lift, where the records reach.",
        ["feature_grid"],
        champion="lightning",
        optional=True,
    )
    return dg.Definitions(assets=[lightning_model, lightning_index])
