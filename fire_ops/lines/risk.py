"""Two risks, kept apart: a line starting a fire (the paper's wind rule), and a fire reaching the line."""

import numpy as np
import pandas as pd
from scipy import sparse

from fire_ops.classes import HIGH, LINE, LOW, MODERATE, NOT_ASSESSED, UNKNOWN
from fire_ops.lines.spans import Overlay

# An unknown stretch could be anything, so only High outranks it.
WORST_FIRST = np.array([HIGH, UNKNOWN, MODERATE, LOW, NOT_ASSESSED], np.int8)
SEVERITY = np.argsort(WORST_FIRST)
"""For each line class, its place in `WORST_FIRST`."""


def wind_rule(
    danger_class: np.ndarray, wind_max_ms: np.ndarray, at_least_class: int, moderate_ms: float, high_ms: float
) -> np.ndarray:
    """Return each cell's line class, by section 4.4 of the Sichuan paper."""
    # Rounding keeps a wind of exactly a threshold from falling below it in 32 bits.
    wind_ms, dangerous = wind_max_ms.astype(float).round(4), danger_class <= at_least_class
    unknown = (danger_class == UNKNOWN) | np.isnan(wind_ms)
    conditions = [unknown, dangerous & (wind_ms >= high_ms), dangerous & (wind_ms >= moderate_ms)]
    return np.select(conditions, [UNKNOWN, HIGH, MODERATE], LOW).astype(np.int8)


def span_risk(
    overlay: Overlay,
    probability: np.ndarray,
    danger_class: np.ndarray,
    wind_max_ms: np.ndarray,
    line_class: np.ndarray,
) -> dict[str, np.ndarray]:
    """Carry cell values onto spans: the worst of the cells crossed, and the chance of a fire in the corridor."""
    crossed, assessed = overlay.crossed, np.diff(overlay.crossed.indptr) > 0
    # Fires spread evenly within a cell, so their rates add up by area.
    rate = overlay.corridor @ -np.log1p(-probability.astype(float))
    return {
        "line_class": WORST_FIRST[_across(crossed, np.minimum, SEVERITY[line_class], SEVERITY[NOT_ASSESSED])],
        "danger_class": _across(crossed, np.minimum, danger_class.astype(np.int8), UNKNOWN),
        "wind_max_ms": _across(crossed, np.maximum, wind_max_ms.astype(np.float32), np.nan),
        "corridor_probability": np.where(assessed, -np.expm1(-rate), np.nan).astype(np.float32),
    }


def rank_lines(spans: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each line, ranked by the chance of a fire at its worst span. Lines without one come last."""
    ordered = spans.sort_values(["corridor_probability", "span_id"], ascending=[False, True])
    worst = ordered.drop_duplicates("line_id").set_index("line_id")
    line_id, length_km = spans["line_id"], spans["length_m"] / 1000
    lines = worst[
        ["name", "voltage_kv", "span_id", "start_m", "corridor_probability", "danger_class"]
    ].assign(
        worst_class=spans["line_class"].map(SEVERITY.item).groupby(line_id).min().map(WORST_FIRST.item),
        wind_max_ms=spans["wind_max_ms"].groupby(line_id).max(),
        length_km=length_km.groupby(line_id).sum(),
    )
    for code, level in LINE.items():
        column = f"{level.name.lower().replace(' ', '_')}_km"
        lines[column] = length_km.where(spans["line_class"] == code, 0).groupby(line_id).sum()
    return lines.reset_index()


def _across(crossed: sparse.csr_array, reduction: np.ufunc, values: np.ndarray, outside: float) -> np.ndarray:
    result = np.full(crossed.shape[0], outside, values.dtype)
    assessed = np.diff(crossed.indptr) > 0
    result[assessed] = reduction.reduceat(values[crossed.indices], crossed.indptr[:-1][assessed])
    return result
