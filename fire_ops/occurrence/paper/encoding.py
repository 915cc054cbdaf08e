"""The 20 drivers of Table 1, with one-hot land type and z-scores from the training rows (section 3.5 (1))."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fire_ops.features.cells import Columns

LAND_TYPE, LAND_TYPES = "land_type", 4
DRIVERS = (
    *("wind_mean_ms", "wind_from_deg", "rain_mm", "temperature_mean_c", "humidity_mean_pct"),
    *("pressure_pa", "net_solar_j_m2", "ffmc", "dmc", "dc", "isi", "bui", "fwi", "kbdi_mm"),
    *("settlement_distance_m", "road_distance_m", "aspect_deg", "slope_deg", "elevation_m", LAND_TYPE),
)


def drivers_among(available: Collection[str]) -> list[str]:
    """Return the drivers that a region has, with CEMS's own indices where those are available."""
    return [f"cems_{name}" if f"cems_{name}" in available else name for name in DRIVERS if name in available]


class Encoding(NamedTuple):
    """Turns the drivers into a learner's numeric inputs, as they were in training."""

    continuous: list[str]
    means: list[float]
    spreads: list[float]

    @classmethod
    def fit(cls, table: pd.DataFrame, drivers: Sequence[str]) -> Self:
        values = table[[name for name in drivers if name != LAND_TYPE]].astype(float)
        return cls(list(values), values.mean().tolist(), values.std(ddof=0).replace(0, 1).tolist())

    def __call__(self, columns: Columns) -> np.ndarray:
        scaled = (np.column_stack([columns[name] for name in self.continuous]) - self.means) / self.spreads
        one_hot = np.asarray(columns[LAND_TYPE])[:, None] == np.arange(LAND_TYPES)
        return np.hstack([scaled, one_hot], dtype=np.float32)

    def average_rows(self) -> np.ndarray:
        """Return the mean training row, encoded, on each land type."""
        return np.hstack([np.zeros((LAND_TYPES, len(self.continuous))), np.eye(LAND_TYPES)])

    def merge(self, contributions: np.ndarray) -> pd.DataFrame:
        """Name the SHAP values of encoded rows, and add up those of land type (section 3.5 (5))."""
        merged = pd.DataFrame(contributions[:, :-LAND_TYPES], columns=self.continuous)
        return merged.assign(**{LAND_TYPE: contributions[:, -LAND_TYPES:].sum(axis=1)})
