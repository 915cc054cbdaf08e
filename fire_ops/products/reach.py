"""The chance that the fires which burn at one time reach given places."""

from datetime import datetime

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.products.catalog import Pipeline
from fire_ops.spread.incidents import Fires
from fire_ops.spread.reach import RANGE_M, REACHED_M


class Reach:
    """The region's reach champion, or the built-in model that stands in for it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.version: int | str = "built-in"

    def has_weather(self, at: datetime) -> bool:
        """Tell whether the weather of that local day is known. Without it, the chances assume severe weather."""
        return bool(self.pipeline.feature_grid.records([at.astimezone(self.pipeline.region.timezone).date()]))

    def chances(self, fires: Fires, x_m: np.ndarray, y_m: np.ndarray) -> pd.DataFrame:
        """Return each point's `reach_chance`, the `incident` that threatens it most, and its `distance_m`."""
        active = fires.detections[fires.detections["is_active"]].reset_index(drop=True)
        distance_m, nearest = KDTree(active[["x_m", "y_m"]]).query(
            np.c_[x_m, y_m], distance_upper_bound=RANGE_M
        )
        return pd.DataFrame(
            {
                "reach_chance": np.where(
                    distance_m <= REACHED_M, 1, 0.2 * (REACHED_M / distance_m.clip(1)) ** 2
                ),
                "incident": active["incident"].reindex(nearest).array,
                "distance_m": np.where(np.isinf(distance_m), np.nan, distance_m),
            }
        )
