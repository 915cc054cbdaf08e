"""Ask the models why the worst spans of the top lines are at risk."""

import numpy as np
import pandas as pd

from fire_ops.bulletin.situation import DayRisk
from fire_ops.lines.drivers import main_drivers
from fire_ops.occurrence.history import DENSITIES
from fire_ops.products.catalog import Pipeline

EXPLAINED_LINES = 50


def explain_chances(pipeline: Pipeline, source: Pipeline, days: list[DayRisk]) -> None:
    """Set each day's `drivers`, by the version that made it, which after a promotion is not the champion."""
    registry, fire_risk, models = pipeline.registry, pipeline.fire_risk, {}
    for risk in days:
        if (number := int(risk.provenance["model_version"])) not in models:
            # The champion has a local copy, which outlasts the registry's server.
            is_champion = number == fire_risk.champion.number
            models[number] = (
                fire_risk.model if is_champion else registry.load(registry.version("occurrence", number))
            )
        top = risk.lines.dropna(subset="peak_per_km")["worst_span"].to_numpy()[:EXPLAINED_LINES]
        if not len(top):
            continue
        # Each span is explained by the cell that adds most to its chance.
        corridors = pipeline.line_spans.overlay.corridor[top]
        cells = corridors.multiply(source.fire_risk.read(risk.day)["probability"]).argmax(axis=1)
        columns, dates = source.feature_grid.at_cells(risk.day, cells), pd.DatetimeIndex([risk.day])
        history = models[number].history.columns(cells, dates)
        ratios = {name: (np.exp(log) - DENSITIES[name].floor).clip(0) for name, log in history.items()}
        values = pd.DataFrame(columns | ratios)
        drivers = main_drivers(models[number].explain(columns, cells, dates), values)
        risk.drivers = dict(zip(top.tolist(), drivers, strict=True))


def explain_line_risks(source: Pipeline, days: list[DayRisk]) -> None:
    """Set each day's `risk_drivers`, from each span's cell of highest risk."""
    for risk in days:
        if len(top := risk.riskiest_lines["riskiest_span"].to_numpy()[:EXPLAINED_LINES]):
            cells = source.line_risk.worst_cells(risk.day)[top]
            values = pd.DataFrame(source.feature_grid.at_cells(risk.day, cells))
            drivers = main_drivers(source.line_risk.explain(risk.day, cells), values)
            risk.risk_drivers = dict(zip(top.tolist(), drivers, strict=True))
