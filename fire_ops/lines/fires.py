"""Which detections count as fires."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.features.grid import Grid

ADJACENT_M, STRONG_MW = 1500, 20


def believed(fires: pd.DataFrame, grid: Grid, min_confidence_pct: float) -> np.ndarray:
    """Mark the detections that count as fires. An unsure one does if it is strong, or has another beside it."""
    # A detection that states no confidence may still be a fire.
    unsure = (fires["confidence_pct"] < min_confidence_pct).fillna(False).to_numpy(bool)
    points = np.column_stack(grid.project(fires["longitude"].to_numpy(), fires["latitude"].to_numpy()))
    is_alone = KDTree(points).query_ball_point(points, ADJACENT_M, return_length=True) == 1
    return ~(unsure & is_alone) | (fires["frp_mw"].astype(float) >= STRONG_MW).to_numpy()
