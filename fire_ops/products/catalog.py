"""Every product and model, and what each is made from. Plans, Dagster's assets and the manual's diagram follow this."""

from datetime import date
from typing import TYPE_CHECKING, Any

from fire_ops.config import Region
from fire_ops.products.entries import Entry, Model

if TYPE_CHECKING:
    from fire_ops.features.grid import Grid
    from fire_ops.products import (
        downloads,
        features,
        fires,
        layers,
        lightning,
        line_reference,
        lines,
        risk,
        spans,
        wind,
    )
    from fire_ops.products.weather import CemsIndices, Weather
    from fire_ops.registry import Registry
    from fire_ops.store import Store


class Pipeline:
    """One region's products, upstream first. They keep what they have read, so make a new pipeline for each run."""

    region_grid: Entry["layers.RegionGrid"] = Entry(
        "layers:RegionGrid", "static", (), "The equal-area grid and the outline of the region.", daily=False
    )
    static_downloads: Entry["downloads.StaticDownloads"] = Entry(
        "downloads:StaticDownloads",
        "static",
        (region_grid,),
        "Elevation, land cover and OpenStreetMap's layers for the region, fetched once.",
        daily=False,
        optional=True,
        when=lambda region: region.downloads.layers,
    )
    static_layers: Entry["layers.StaticLayers"] = Entry(
        "layers:StaticLayers",
        "static",
        (region_grid, static_downloads),
        "Terrain, land cover, and distances to roads and settlements.",
        daily=False,
    )
    line_spans: Entry["spans.LineSpans"] = Entry(
        "spans:LineSpans",
        "static",
        (region_grid, static_downloads),
        "The transmission lines, cut into spans.",
        daily=False,
        when=lambda region: region.lines,
    )
    weather: Entry["Weather"] = Entry(
        "weather:Weather",
        "sources",
        (region_grid,),
        "The local day's weather, on its own grid. Forecasts stand in for the days that it has not reached.",
        optional=True,  # without it, the bulletin is stale and says so
        asset=lambda region: "local_weather" if region.weather.source == "files" else "era5_weather",
    )
    cems_fire_indices: Entry["CemsIndices"] = Entry(
        "weather:CemsIndices",
        "sources",
        (region_grid,),
        "CEMS's seven fire indices, for comparison. A day that it has not published stays missing.",
        optional=True,
        when=lambda region: region.cems,
    )
    detections: Entry["fires.Detections"] = Entry(
        "fires:Detections",
        "sources",
        (region_grid,),
        "The day's detected or recorded fires. A day that the source does not cover stays missing.",
        optional=True,
        asset=lambda region: "fire_records" if region.fires.source == "records" else "firms_detections",
    )
    weather_normals: Entry["features.WeatherNormals"] = Entry(
        "features:WeatherNormals",
        "features",
        (weather,),
        "Means and spreads of fire weather in the reference years.",
        daily=False,
    )
    wind_climate: Entry["wind.WindClimate"] = Entry(
        "wind:WindClimate",
        "features",
        (weather,),
        "Percentiles of the daily peak wind in the reference years.",
        daily=False,
        when=lambda region: region.lines,
    )
    feature_grid: Entry["features.FeatureGrid"] = Entry(
        "features:FeatureGrid",
        "features",
        (region_grid, static_layers, weather, cems_fire_indices, weather_normals),
        "Weather, fire indices, recent rain and anomalies, from the weather since 1 January two years before.",
    )
    fire_events: Entry["fires.FireEvents"] = Entry(
        "fires:FireEvents",
        "features",
        (region_grid, static_layers, detections),
        "The first point of each new fire, by the rule of the region's label.",
        optional=True,
    )
    line_risk_reference: Entry["line_reference.LineRiskReference"] = Entry(
        "line_reference:LineRiskReference",
        "features",
        (region_grid, static_layers, weather, weather_normals),
        "A sample of the reference years' km-days and their weather, from which the line classes get their breaks.",
        daily=False,
        optional=True,
        when=lambda region: region.lines,
    )
    fire_risk: Entry["risk.FireRisk"] = Entry(
        "risk:FireRisk",
        "risk",
        (region_grid, static_layers, feature_grid),
        "Each cell's chance of a fire and its danger class.",
        model="occurrence",
    )
    lightning_index: Entry["lightning.LightningIndex"] = Entry(
        "lightning:LightningIndex",
        "risk",
        (region_grid, weather, weather_normals, feature_grid),
        "How typical the weather is of past lightning fires (MCI, not danger) and lift, where the records reach.",
        model="lightning",
        optional=True,
        when=lambda region: region.lightning,
    )
    line_risk: Entry["lines.LineRisk"] = Entry(
        "lines:LineRisk",
        "risk",
        (region_grid, line_spans, wind_climate, feature_grid, line_risk_reference, fire_risk),
        "Each span's risk of starting a large fire, the paper's wind rule, and the chance of a fire in its corridor.",
        built_in=("ignition", "size"),
        when=lambda region: region.lines,
    )

    def __init__(self, region: Region, issue_day: date | None = None, store: "Store | None" = None) -> None:
        """`issue_day` is the day of a night, which sees no forecast from after it."""
        from fire_ops.products.context import Context

        self.context = Context(region, issue_day, store)
        self.region, self.issue_day, self.store = region, issue_day, self.context.store

    @property
    def grid(self) -> "Grid":
        return self.region_grid.grid

    @property
    def registry(self) -> "Registry":
        return self.context.registry


PRODUCTS: dict[str, Entry[Any]] = {
    name: entry for name, entry in vars(Pipeline).items() if isinstance(entry, Entry)
}
MODELS = {
    model.kind: model
    for model in (
        Model(
            "occurrence",
            (Pipeline.feature_grid, Pipeline.fire_events),
            "occurrence.model:OccurrenceModel",
            "lightgbm",
            "A model trained on all labelled days up to the end of the year, registered as the challenger.",
        ),
        Model(
            "lightning",
            (Pipeline.feature_grid,),
            "products.lightning:LightningVersion",
            "pytorch",
            "A flow trained and calibrated on the lightning fires up to the end of the year: the challenger.",
            when=lambda region: region.lightning,
            needs="[lightning]",
        ),
        Model(
            "ignition",
            (Pipeline.feature_grid,),
            "line_fires.model:IgnitionModel",
            "lightgbm",
            "Ignitions per km of line, learned from the line fires up to the end of the year: the challenger.",
            when=lambda region: region.line_network,
            needs="[line_fires] with a network",
        ),
        Model(
            "size",
            (Pipeline.feature_grid,),
            "line_fires.model:SizeModel",
            "lightgbm",
            "The chance that a fire grows large, learned from the fires up to the end of the year: the challenger.",
            when=lambda region: region.fire_sizes,
            needs="[fire_sizes]",
        ),
        Model(
            "reach",
            (Pipeline.feature_grid, Pipeline.detections),
            "spread.model:ReachModel",
            "scipy",
            "The chance that fire reaches a place, learned from the fires up to the end of the year: the challenger.",
            when=lambda region: region.fires.source != "records",
            needs="satellite detections under [fires]",
            optional=True,
        ),
    )
}


def products_of(region: Region) -> dict[str, Entry[Any]]:
    """Return the products that a region has, upstream first."""
    return {name: entry for name, entry in PRODUCTS.items() if entry.when(region)}


def models_of(region: Region) -> dict[str, Model]:
    """Return the kinds of model that a region can train."""
    return {kind: model for kind, model in MODELS.items() if model.when(region)}


def diagram() -> str:
    """Return the graph in Mermaid's words. The grid is left out as an input, since nearly everything has it."""
    lines = ["flowchart LR"]
    for name, entry in PRODUCTS.items():
        sources = [each.name for each in entry.inputs if each.name != "region_grid" or len(entry.inputs) == 1]
        sources += [f"{kind}_model" for kind in entry.kinds]
        lines += [f"  {' & '.join(sources)} --> {name}"] if sources else []
    for kind, model in MODELS.items():
        lines.append(f"  {' & '.join(each.name for each in model.inputs)} --> {kind}_model([{kind}_model])")
    return "\n".join(lines)
