"""The assets from the sources to the features and the labels."""

import dagster as dg

from fire_ops.orchestration.graph import Graph

LONGEST_LOOK_BACK_DAYS = 3 * 366


def definitions(graph: Graph) -> dg.Definitions:
    region = graph.region
    assets = [
        graph.layer("region_grid", "static", "The equal-area grid and the outline of the region."),
        graph.layer(
            "static_layers",
            "static",
            "Terrain, land cover, and distances to roads and settlements.",
            ["region_grid"],
        ),
        graph.daily(
            "weather",
            "sources",
            "The local day's weather, on its own grid.",
            ["region_grid"],
            "local_weather",
        ),
        graph.daily(
            "detections",
            "sources",
            "The day's detected or recorded fires. A day that the source does not cover has the status 'no data'.",
            ["region_grid"],
            "fire_records" if region.fires.source == "records" else "firms_detections",
            optional=True,
        ),
        graph.layer(
            "weather_normals",
            "features",
            "Means and spreads of fire weather in the reference years.",
            ["weather"],
        ),
        graph.daily(
            "feature_grid",
            "features",
            "Weather, fire indices, recent rain and anomalies. Needs the weather since 1 January two years before.",
            [graph.earlier("weather", LONGEST_LOOK_BACK_DAYS), "weather_normals", "static_layers"],
        ),
        graph.daily(
            "fire_events",
            "features",
            f"The first point of each new fire: {region.label_name}.",
            [graph.earlier("detections", region.labels.merge_days), "static_layers"],
            optional=True,
        ),
    ]
    return dg.Definitions(assets=assets)
