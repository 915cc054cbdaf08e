"""The days and fires that a model may learn from."""

import logging
from collections.abc import Sequence
from datetime import date

import pandas as pd

from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.occurrence.events import credible, require_steady_satellites
from fire_ops.occurrence.history import FireHistory
from fire_ops.occurrence.paper.points import matched_points
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between, describe


def training_end(region: Region, until_year: int) -> date:
    """Return the last day that a model trained until a year may see."""
    if region.dates.reference_years[1] > until_year:
        raise FireOpsError(
            f"dates.reference_years end in {region.dates.reference_years[1]}, so the model would see later "
            f"weather than {until_year}: train until a later year, or move them."
        )
    if until_year > region.last_day.year:
        raise FireOpsError(f"The region's days end on {region.last_day}: train until an earlier year.")
    return min(date(until_year, 12, 31), region.last_day)


def labelled_days(pipeline: Pipeline, first: date, until_year: int) -> list[date]:
    """Return the days from `first` to the end of a year that have fire labels, and weather beyond doubt."""
    last = training_end(pipeline.region, until_year)
    if days := pipeline.detections.available(between(first, last)):
        doubted = pipeline.weather.doubts(days)
        return [day for day in days if day not in doubted]
    raise FireOpsError(
        f"No day from {first} to {last} has fire labels: train until a later year, or add fires."
    )


def require_observed_features(pipeline: Pipeline, days: Sequence[date]) -> None:
    """Refuse days whose features are missing, out of date or from a forecast."""
    pipeline.feature_grid.require_current(days)
    records = pipeline.feature_grid.records(days)
    if forecast := [day for day in days if records[day].provenance["status"] == "forecast"]:
        raise FireOpsError(
            f"The weather of {describe(forecast)} is still a forecast: backfill those days once it has been "
            "observed, or train until an earlier year."
        )


def fire_events(pipeline: Pipeline, days: Sequence[date]) -> pd.DataFrame:
    """Return the events of days whose labels and features are fit to learn from, and refuse other days."""
    for product in (pipeline.detections, pipeline.fire_events):
        product.require_current(days)
    require_observed_features(pipeline, days)
    if pipeline.region.fires.source != "records":
        require_steady_satellites(pipeline.detections.read(days), pipeline.region.labels.satellites)
    return pipeline.fire_events.read(days)


def detections(pipeline: Pipeline, days: Sequence[date]) -> pd.DataFrame:
    """Return `date` and `cell` of all that the label's source saw in the region, at any confidence."""
    seen, grid = pipeline.detections.read(days), pipeline.grid
    if "satellite" in seen:
        seen = credible(seen, pipeline.region.labels.satellites, min_confidence_pct=0)
    cells = grid.cell_at(*grid.project(seen["longitude"].to_numpy(), seen["latitude"].to_numpy()))
    return pd.DataFrame({"date": seen["date"], "cell": cells})[cells >= 0]


def _listed_fires(pipeline: Pipeline, last: date) -> pd.DataFrame | None:
    """Return the fires of `[fire_sizes]` up to a day. They need no weather, so they may be older than the labels."""
    if not pipeline.region.fire_sizes:
        return None
    fires = pipeline.line_risk.fire_records.sizes.fires
    return fires[fires["date"].dt.date <= last]


def fire_history(pipeline: Pipeline, days: Sequence[date], events: pd.DataFrame) -> FireHistory:
    """Return where and when fires burned on some days, and tell of areas that an agency's records leave out."""
    cells, is_agency = pipeline.feature_grid.cell_features, pipeline.region.fires.source == "records"
    rain_mm = cells.regrid({"rain": pipeline.weather_normals.dataset["annual_rain_mm"].values})["rain"]
    seen, listed = detections(pipeline, days), _listed_fires(pipeline, days[-1])
    history = FireHistory.of(
        pipeline.grid, events, seen, cells.static["fuel_share"], is_agency, rain_mm, listed
    )
    if len(shares := history.blind.groupby("year").size() / pipeline.grid.size):
        logging.getLogger(__name__).warning(
            "The records seem to leave out parts of the region, which are not learned from: %s.",
            ", ".join(f"{share:.0%} in {year}" for year, share in shares.items()),
        )
    return history


def matched(pipeline: Pipeline, fires: pd.DataFrame, earlier: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return the fires and the paper's non-fire points, with their features."""
    land_type = pipeline.feature_grid.cell_features.static["land_type"]
    cap = pipeline.region.occurrence.max_share_off_fuel
    return pipeline.feature_grid.at_rows(matched_points(fires, pipeline.grid, land_type, cap, earlier))
