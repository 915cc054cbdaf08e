"""Ask the models why the worst spans of the top lines, and the places to patrol, are at risk."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fire_ops.bulletin.patrols import DayPatrols
from fire_ops.bulletin.situation import DayRisk
from fire_ops.lines.drivers import main_drivers
from fire_ops.occurrence.history import DENSITIES
from fire_ops.products.catalog import Pipeline

MOST_EXPLAINED = 50
"""Of a day's lines, and of its places."""

Wanted = Iterable[tuple[DayRisk, np.ndarray]]
"""Days, each with the positions of the spans to explain."""


def explain_chances(pipeline: Pipeline, source: Pipeline, days: list[DayRisk]) -> None:
    """Add the top lines' worst spans to each day's `drivers`."""
    worst = [risk.lines.dropna(subset="peak_per_km")["worst_span"].to_numpy() for risk in days]
    _chances(pipeline, source, zip(days, worst, strict=True))


def explain_line_risks(source: Pipeline, days: list[DayRisk]) -> None:
    """Add the top lines' riskiest spans to each day's `risk_drivers`."""
    _line_risks(source, [(risk, risk.riskiest_lines["riskiest_span"].to_numpy()) for risk in days])


def explain_places(
    pipeline: Pipeline, source: Pipeline, days: list[DayRisk], lists: list[DayPatrols]
) -> None:
    """Add the pins of each day's places to the drivers of the score that listed them."""

    def pins(reason: str) -> Wanted:
        for risk, patrols in zip(days, lists, strict=False):  # a region without lines has no lists
            yield risk, np.array([place.spans[0] for place in patrols.places if place.reason == reason], int)

    _chances(pipeline, source, pins("new_fire"))
    _line_risks(source, pins("line_fire"))


def _chances(pipeline: Pipeline, source: Pipeline, wanted: Wanted) -> None:
    """Ask the version that made each day, which after a promotion is not the champion."""
    registry, fire_risk, models = pipeline.registry, pipeline.fire_risk, {}
    for risk, spans in wanted:
        if not len(top := spans[:MOST_EXPLAINED]):
            continue
        if (number := int(risk.provenance["model_version"])) not in models:
            # The champion has a local copy, which outlasts the registry's server.
            is_champion = number == fire_risk.champion.number
            models[number] = (
                fire_risk.model if is_champion else registry.load(registry.version("occurrence", number))
            )
        # Each span is explained by the cell that adds most to its chance.
        corridors = pipeline.line_spans.overlay.corridor[top]
        cells = corridors.multiply(source.fire_risk.read(risk.day)["probability"]).argmax(axis=1)
        columns, dates = source.feature_grid.at_cells(risk.day, cells), pd.DatetimeIndex([risk.day])
        history = models[number].history.columns(cells, dates)
        ratios = {name: (np.exp(log) - DENSITIES[name].floor).clip(0) for name, log in history.items()}
        values = pd.DataFrame(columns | ratios)
        drivers = main_drivers(models[number].explain(columns, cells, dates), values)
        risk.drivers |= zip(top.tolist(), drivers, strict=True)


def _line_risks(source: Pipeline, wanted: Wanted) -> None:
    """Each span is explained by its cell of highest risk."""
    for risk, spans in wanted:
        if len(top := spans[:MOST_EXPLAINED]):
            cells = source.line_risk.worst_cells(risk.day)[top]
            values = pd.DataFrame(source.feature_grid.at_cells(risk.day, cells))
            drivers = main_drivers(source.line_risk.explain(risk.day, cells), values)
            risk.risk_drivers |= zip(top.tolist(), drivers, strict=True)
