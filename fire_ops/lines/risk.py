"""The paper's wind rule, and how spans take their risks from the cells."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.lines.spans import Overlay
from fire_ops.schema.classes import FIRE_WEATHER_BREAKS, HIGH, LOW, MODERATE, NOT_ASSESSED, UNKNOWN

# An unknown stretch could be anything, so only High outranks it.
WORST_FIRST = np.array([HIGH, UNKNOWN, MODERATE, LOW, NOT_ASSESSED], np.int8)
SEVERITY = np.argsort(WORST_FIRST)
"""For each line class, its place in `WORST_FIRST`."""
PEAKS = ("wind_max_ms", "gust_max_ms", "wind_percentile", "fwi")
"""The cell values of which a span takes the highest."""
LEARNED = ("line_ignition_per_km", "large_fire_chance", "line_risk_per_km")
"""The values that a span takes from its cell of highest risk."""
CLASSES = ("line_class", "wind_rule_class", "danger_class")
NUMBERS = ("corridor_probability", *PEAKS, *LEARNED)
UNKNOWN_FROM_SHARE = 0.1
"""Less may be a coarse coastline, which would turn its lines and districts grey for good."""


class WindRule(NamedTuple):
    """Section 4.4 of the Sichuan paper. A percentile that also counts as high wind is our addition."""

    danger_class: int
    moderate_ms: float
    high_ms: float
    high_percentile: float | None = None

    def __call__(self, cells: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return each cell's line class."""
        # Rounding keeps a wind of exactly a threshold from falling below it in 32 bits.
        wind_ms = cells["wind_max_ms"].astype(float).round(4)
        unknown = (cells["danger_class"] == UNKNOWN) | np.isnan(wind_ms)
        dangerous, strong = cells["danger_class"] <= self.danger_class, wind_ms >= self.high_ms
        if self.high_percentile:
            strong |= cells["wind_percentile"].astype(float).round(4) >= self.high_percentile
        conditions = [unknown, dangerous & strong, dangerous & (wind_ms >= self.moderate_ms)]
        return np.select(conditions, [UNKNOWN, HIGH, MODERATE], LOW).astype(np.int8)


def span_risk(overlay: Overlay, cells: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Carry cell values onto spans: the worst of the cells crossed, and the chance of a fire in the corridor."""
    return span_classes(overlay, cells) | span_numbers(overlay, cells)


def span_classes(overlay: Overlay, cells: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return each span's `CLASSES`, by the worst of its cells."""
    by_wind_rule = cells.get("wind_rule_class", np.full(overlay.crossed.shape[1], UNKNOWN))
    return {
        "line_class": _worst_class(overlay, cells["line_class"]),
        "wind_rule_class": _worst_class(overlay, by_wind_rule),
        "danger_class": _span_danger(overlay, cells["danger_class"]),
    }


def span_numbers(
    overlay: Overlay, cells: Mapping[str, np.ndarray], names: Collection[str] = NUMBERS
) -> dict[str, np.ndarray]:
    """Return those of each span's `NUMBERS` that are named. One that `cells` lacks is unknown."""
    unknown, spans = np.full(overlay.crossed.shape[1], np.nan, np.float32), {}
    if "corridor_probability" in names:
        # Fires spread evenly within a cell, so their rates add up by area.
        rate = overlay.corridor @ fire_rate(cells.get("probability", unknown))
        spans["corridor_probability"] = np.where(overlay.assessed, -np.expm1(-rate), np.nan).astype(
            np.float32
        )
    spans |= {name: overlay.highest(cells.get(name, unknown)) for name in PEAKS if name in names}
    if learned := [name for name in LEARNED if name in names]:
        # All come from one cell, so that a span's risk is still the others' product.
        worst = worst_cells(overlay, cells.get("line_risk_per_km", unknown))
        spans |= {name: np.append(cells.get(name, unknown), np.float32(np.nan))[worst] for name in learned}
    return spans


def worst_cells(overlay: Overlay, risk: np.ndarray) -> np.ndarray:
    """Return each span's cell of highest risk, or -1 if it has no cells. An unknown one comes first."""
    # Complex numbers are ordered by their real part first, so the highest carries its cell along.
    risk_and_cell = np.where(np.isnan(risk), np.inf, risk) + 1j * np.arange(len(risk))
    return overlay.reduce(np.maximum, risk_and_cell, -1j).imag.astype(int)  # type: ignore[arg-type]


def span_class(
    overlay: Overlay, risk: np.ndarray, classify: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return each span's class by its highest risk, which `classify` takes with a value for each span."""
    known = classify(overlay.highest_known(risk))
    stands = (known == HIGH) | ~np.isnan(overlay.highest(risk))
    return np.select([~overlay.assessed, stands], [NOT_ASSESSED, known], UNKNOWN).astype(np.int8)


def _worst_class(overlay: Overlay, line_class: np.ndarray) -> np.ndarray:
    return WORST_FIRST[overlay.reduce(np.minimum, SEVERITY[line_class], SEVERITY[NOT_ASSESSED])]


def fire_rate(probability: np.ndarray) -> np.ndarray:
    """Return the expected number of fires that gives a chance of at least one."""
    return -np.log1p(-probability.astype(float))


def chance_per_km(probability: np.ndarray, length_m: np.ndarray) -> np.ndarray:
    """Return the chance along one kilometre, by which stretches of any length can be compared."""
    return -np.expm1(-fire_rate(np.asarray(probability)) * 1000 / np.asarray(length_m))


def fire_weather_class(fwi: np.ndarray) -> np.ndarray:
    """Return EFFIS's class of each Fire Weather Index."""
    below = np.sum([fwi < np.float32(start) for start in FIRE_WEATHER_BREAKS], axis=0)
    return np.where(np.isnan(fwi), UNKNOWN, below + 1).astype(np.int8)


def worst_danger(danger_class: np.ndarray, sizes: np.ndarray, groups: np.ndarray) -> pd.Series:
    """Return by group the worst class of its parts. Parts without size do not count."""
    unknown = danger_class == UNKNOWN
    worst_known = pd.Series(danger_class).where(~unknown & (sizes > 0)).groupby(groups).min()
    share = pd.Series(sizes * unknown).groupby(groups).sum() / pd.Series(sizes).groupby(groups).sum()
    return pd.Series(_unless_unknown(worst_known.to_numpy(), share.to_numpy()), worst_known.index)


def _span_danger(overlay: Overlay, danger_class: np.ndarray) -> np.ndarray:
    """A span crosses so few cells that any unknown one counts in full."""
    unknown = danger_class == UNKNOWN
    worst_known = overlay.reduce(np.fmin, np.where(unknown, np.nan, danger_class), np.nan)
    return _unless_unknown(worst_known, overlay.highest(unknown))


def _unless_unknown(worst_known: np.ndarray, unknown_share: np.ndarray) -> np.ndarray:
    """The unknown part could be anything, so only the highest class outranks it."""
    stands = (worst_known == 1) | (unknown_share < UNKNOWN_FROM_SHARE)
    return np.where(stands, worst_known, UNKNOWN).astype(np.int8)
