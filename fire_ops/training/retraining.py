"""Whether a year is complete enough to train on."""

from collections.abc import Sequence
from datetime import date

from fire_ops.products.base import Daily
from fire_ops.products.catalog import MODELS, Pipeline
from fire_ops.schema.days import between, describe


def awaited(pipeline: Pipeline, kind: str, year: int) -> str | None:
    """Say what a year still lacks, if anything."""
    days = between(max(date(year, 1, 1), pipeline.region.dates.first_day), date(year, 12, 31))
    lacking = {
        "final weather": unfinished(pipeline.feature_grid, days),
        "final labels": MODELS[kind].training.unfinished_labels(pipeline, days),
    }
    return " and ".join(f"{what} for {describe(days)}" for what, days in lacking.items() if days) or None


def shortfall(pipeline: Pipeline, kind: str, year: int) -> str | None:
    """Say why an optional model has too few fires to learn from up to a year, if it has."""
    return MODELS[kind].training.shortfall(pipeline, year) if MODELS[kind].optional else None


def unfinished(product: Daily, days: Sequence[date]) -> list[date]:
    """Return the days that a product lacks, or has from data that may still change."""
    final = {day for day, record in product.records(days).items() if record.provenance["status"] == "final"}
    return [day for day in days if day not in final]
