"""Fire events that are so close that they are one large fire, or one outbreak."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.features.grid import Grid

OUTBREAK_M, OUTBREAK_DAYS = 10_000, 3


def close_pairs(x_m: np.ndarray, y_m: np.ndarray, dates: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Take fires in order of date. Return the positions of the earlier and the later of each pair in one outbreak."""
    day = dates.to_numpy().astype("datetime64[D]").astype(int)
    box = np.column_stack([x_m / OUTBREAK_M, y_m / OUTBREAK_M, day / OUTBREAK_DAYS])
    earlier, later = KDTree(box).query_pairs(1.001, p=np.inf, output_type="ndarray").T
    near = np.hypot(x_m[earlier] - x_m[later], y_m[earlier] - y_m[later]) <= OUTBREAK_M
    return earlier[near], later[near]


def outbreaks(grid: Grid, fires: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Take `date` and `cell` in order of date. Return which fires are new, and each one's share of its outbreak."""
    x_m, y_m = (axis[fires["cell"]] for axis in grid.centres_m)
    earlier, later = close_pairs(x_m, y_m, fires["date"])
    # Years stay apart, so that nothing about a fire depends on those of another fold.
    year = fires["date"].dt.year.to_numpy()
    same_year = year[earlier] == year[later]
    before, after = (np.bincount(side[same_year], minlength=len(fires)) for side in (later, earlier))
    return before == 0, 1 / (1 + before + after)
