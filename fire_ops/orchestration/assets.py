"""A region's assets, from its sources to the bulletin. What a region does not configure is absent."""

from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg

from fire_ops.classes import DANGER, LINE, UNKNOWN, Level
from fire_ops.orchestration.graph import Graph

if TYPE_CHECKING:
    import numpy as np

    from fire_ops.products.pipeline import Pipeline

ISSUE_DAY_TAG = "fire_ops/issue_day"
LONGEST_LOOK_BACK_DAYS = 3 * 366


def region_assets(graph: Graph) -> list[dg.AssetsDefinition]:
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
        ),
        _occurrence_model(graph),
        graph.daily(
            "fire_risk",
            "risk",
            "Each cell's chance of a fire and its danger class, from the champion occurrence model.",
            ["feature_grid"],
            report=lambda pipeline, day: _preview(
                pipeline, day, pipeline.fire_risk.read(day)["danger_class"], DANGER
            ),
        ),
    ]
    if region.lines:
        assets += [
            graph.layer("line_spans", "static", "The transmission lines, cut into spans.", ["region_grid"]),
            graph.daily(
                "line_risk",
                "risk",
                "Each span's risk of starting a fire, and the chance of a fire in its corridor.",
                ["fire_risk", "feature_grid", "line_spans"],
                report=lambda pipeline, day: _preview(
                    pipeline, day, pipeline.line_risk.read_cells(day), LINE
                ),
            ),
        ]
    return [*assets, _bulletin(graph)]


def _occurrence_model(graph: Graph) -> dg.AssetsDefinition:
    @dg.asset(
        **graph.options("occurrence_model", "models", ["feature_grid", "fire_events"]),
        partitions_def=graph.years,
        kinds={"lightgbm", "mlflow"},
    )
    def occurrence_model(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """A model trained on all labelled days up to the end of the year, registered as the challenger."""
        from fire_ops.products.occurrence import train

        with graph.pipeline() as pipeline:
            version, metrics = train(pipeline, int(context.partition_key))
        return dg.MaterializeResult(metadata={"model": version.name, "version": version.number, **metrics})

    return occurrence_model


def _bulletin(graph: Graph) -> dg.AssetsDefinition:
    risks = [product for product in ("fire_risk", "line_risk") if product in graph.keys]
    deps = [
        dg.AssetDep(graph.keys[product], partition_mapping=dg.LastPartitionMapping()) for product in risks
    ]

    @dg.asset(**graph.options("bulletin", "risk", deps))
    def bulletin(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """The duty officer's page for today, or for the day in the run tag fire_ops/issue_day."""
        from fire_ops.products.bulletin import issue

        issue_day = date.fromisoformat(context.run.tags.get(ISSUE_DAY_TAG, str(graph.region.last_day)))
        with graph.pipeline() as pipeline:
            path, day = issue(pipeline, issue_day)
        return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(path), "valid_day": str(day)})

    return bulletin


def _preview(
    pipeline: "Pipeline", day: date, classes: "np.ndarray", levels: dict[int, Level]
) -> dict[str, Any]:
    from fire_ops.reports.maps import class_map, data_url

    figure = class_map(pipeline.grid, classes, levels, f"{pipeline.region.display_name}, {day}")
    return {
        "map": dg.MetadataValue.md(f"![map]({data_url(figure, dpi=70)})"),
        "share_in_highest_class": float((classes == 1).mean()),
        "share_unknown": float((classes == UNKNOWN).mean()),
    }
