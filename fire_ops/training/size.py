"""Train the size model on a region's complete list of fires, and submit it for review."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from fire_ops.line_fires import size
from fire_ops.products.catalog import Pipeline
from fire_ops.products.line_fire_inputs import on_days
from fire_ops.training.line_fires import days_of, provenance_of, review


def unfinished_labels(pipeline: Pipeline, days: Sequence[date]) -> list[date]:
    """Return the days for which the list of fires is not complete."""
    return sorted(set(days).difference(pipeline.line_risk.fire_records.sizes.days))


def train(pipeline: Pipeline, until_year: int) -> dict[str, Any]:
    """Register a challenger, and return the metadata of its asset."""
    assert pipeline.region.fire_sizes
    least_ha, (fires, on_record) = (
        pipeline.region.fire_sizes.least_area_ha,
        pipeline.line_risk.fire_records.sizes,
    )
    _, days = days_of(pipeline, on_record, until_year)
    table = pipeline.feature_grid.at_rows(
        on_days(fires, days)[["date", "cell", "area_ha"]].reset_index(drop=True)
    )
    label = f"the chance that a fire of {least_ha:g} ha or more reaches {size.LARGE_HA} ha"
    trained = size.train(table, least_ha, pipeline.grid, provenance_of(pipeline, label, table, days))
    trained = trained._replace(model=trained.model.with_facts(least_area_ha=least_ha))
    return review(pipeline, "size", until_year, trained, table, days)
