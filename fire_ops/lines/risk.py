"""Two risks, kept apart: a line starting a fire (the paper's wind rule), and a fire reaching the line."""

from collections.abc import Mapping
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
    """Carry cell values onto spans: the worst of the cells crossed, and the chance of a fire in the corridor.

    A number that `cells` lacks is unknown.
    """
    unknown = np.full(overlay.crossed.shape[1], np.nan, np.float32)
    # Fires spread evenly within a cell, so their rates add up by area.
    rate = overlay.corridor @ fire_rate(cells.get("probability", unknown))
    severity = overlay.reduce(np.minimum, SEVERITY[cells["line_class"]], SEVERITY[NOT_ASSESSED])
    return {
        "line_class": WORST_FIRST[severity],
        "danger_class": _span_danger(overlay, cells["danger_class"]),
        "corridor_probability": np.where(overlay.assessed, -np.expm1(-rate), np.nan).astype(np.float32),
        **{name: overlay.highest(cells.get(name, unknown)) for name in PEAKS},
    }


def fire_rate(probability: np.ndarray) -> np.ndarray:
    """Return the expected number of fires that gives a chance of at least one."""
    return -np.log1p(-probability.astype(float))


def chance_per_km(probability: np.ndarray, length_m: np.ndarray) -> np.ndarray:
    """Return the chance along one kilometre, by which stretches of any length can be compared."""
    return -np.expm1(-fire_rate(np.asarray(probability)) * 1000 / np.asarray(length_m))


def fire_weather_class(fwi: np.ndarray) -> np.ndarray:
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
