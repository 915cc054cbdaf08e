"""Train the ignition model on a region's line fires and its network, and submit it for review."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from fire_ops.line_fires import ignition
from fire_ops.line_fires.voltage import voltage_factors
from fire_ops.lines.risk import SEVERITY
from fire_ops.products.catalog import Pipeline
from fire_ops.products.line_fire_inputs import on_days
from fire_ops.products.lines import wind_rule
from fire_ops.schema.classes import UNKNOWN
from fire_ops.training.line_fires import days_of, provenance_of, review


def unfinished_labels(pipeline: Pipeline, days: Sequence[date]) -> list[date]:
    """Return the days for which the records of line fires are not complete."""
    return sorted(set(days).difference(pipeline.line_risk.fire_records.ignitions.days))


def train(pipeline: Pipeline, until_year: int) -> dict[str, Any]:
    """Register a challenger, and return the metadata of its asset."""
    inputs, settings = pipeline.line_risk.fire_records, pipeline.region.line_fires
    assert settings
    network, (fires, on_record) = inputs.network, inputs.ignitions
    covered, days = days_of(pipeline, on_record, until_year)
    table = pipeline.feature_grid.at_rows(network.sample(fires, days))
    provenance = provenance_of(pipeline, f"ignitions per km and day on {settings.describes}", table, days)
    trained = ignition.train(
        table, network.past(fires, covered), provenance, settings.describes, _papers_rule(pipeline, table)
    )
    factors = voltage_factors(network.places, on_days(fires, covered))
    trained = trained._replace(model=trained.model.with_facts(voltage_factors=factors or None))
    return review(pipeline, "ignition", until_year, trained, table, days)


def _papers_rule(pipeline: Pipeline, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Its danger classes come from the occurrence champion, so without one it is no baseline."""
    if not pipeline.registry.champion("occurrence"):
        return {}
    model = pipeline.fire_risk.model
    probability = model.probability(table, table["cell"].to_numpy(), pd.DatetimeIndex(table["date"]))
    rule = wind_rule(pipeline.region.thresholds)._replace(high_percentile=None)
    classes = rule(
        {"danger_class": model.classify(probability), "wind_max_ms": table["wind_max_ms"].to_numpy()}
    )
    return {"wind_rule": np.where(classes == UNKNOWN, np.nan, -SEVERITY[classes])}
