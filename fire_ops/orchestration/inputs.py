"""The assets from the sources to the features and the labels."""

import dagster as dg

from fire_ops.config.services import download_path
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import Step

LONGEST_LOOK_BACK_DAYS = 3 * 366


def definitions(graph: Graph) -> dg.Definitions:
    region = graph.region
    assets = [graph.layer("region_grid", "static", "The equal-area grid and the outline of the region.")]
    if region.downloads.layers:
        assets.append(_static_downloads(graph))
    if region.cems:
        description = (
            "CEMS's seven fire indices, for comparison. Days that it has not published have no data."
        )
        assets.append(
            graph.daily(
                "cems_fire_indices", "sources", description, ["region_grid"], optional=True, pool="ewds"
            )
        )
    assets += [
        graph.layer(
            "static_layers",
            "static",
            "Terrain, land cover, and distances to roads and settlements.",
            ["region_grid"],
        ),
        graph.daily(
            "weather",
            "sources",
            "The local day's weather, on its own grid. Forecasts stand in for the days that it has not reached.",
            ["region_grid"],
            "local_weather" if region.weather.source == "files" else "era5_weather",
            optional=True,  # without it, the bulletin is stale and says so
            pool="cds" if region.weather.source == "era5" else None,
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
            [
                graph.earlier("weather", LONGEST_LOOK_BACK_DAYS),
                "weather_normals",
                "static_layers",
                *(["cems_fire_indices"] if region.cems else []),
            ],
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


def _static_downloads(graph: Graph) -> dg.AssetsDefinition:
    @dg.asset(**graph.options("static_downloads", "static", ["region_grid"]))
    def static_downloads(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """Elevation, land cover and OpenStreetMap's layers for the region, fetched once."""
        with Step(context, graph.region, "static_downloads") as step:
            new = not all(
                download_path(graph.region.name, layer).exists() for layer in graph.region.downloads.layers
            )
            paths = {}
            with step.degrading():
                paths = {
                    layer: step.pipeline.sources.fetch_static(layer)
                    for layer in graph.region.downloads.layers
                }
        return dg.MaterializeResult(
            metadata={
                "recomputed": new,
                **{layer: dg.MetadataValue.path(path) for layer, path in paths.items()},
            }
        )

    return static_downloads
