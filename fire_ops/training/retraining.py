"""Whether a year is complete enough to train on."""

import pkgutil
from collections.abc import Sequence
from datetime import date

from fire_ops.products.base import Daily
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between, describe

UNFINISHED_LABELS = {
    "occurrence": "fire_ops.training.retraining:unfinished_fire_events",
    "lightning": "fire_ops.products.lightning:unfinished_labels",
}
"""For each kind of model, a function of a pipeline and days that returns those still without final labels."""


def awaited(pipeline: Pipeline, kind: str, year: int) -> str | None:
    """Say what a year still lacks, if anything."""
    days = between(max(date(year, 1, 1), pipeline.region.dates.first_day), date(year, 12, 31))
    lacking = {
        "final weather": _unfinished(pipeline.feature_grid, days),
        "final labels": pkgutil.resolve_name(UNFINISHED_LABELS[kind])(pipeline, days),
    }
    return " and ".join(f"{what} for {describe(days)}" for what, days in lacking.items() if days) or None


def unfinished_fire_events(pipeline: Pipeline, days: Sequence[date]) -> list[date]:
    return _unfinished(pipeline.fire_events, days)


def _unfinished(product: Daily, days: Sequence[date]) -> list[date]:
    final = {day for day, record in product.records(days).items() if record.provenance["status"] == "final"}
    return [day for day in days if day not in final]
