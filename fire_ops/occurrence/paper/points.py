"""One non-fire point for each fire, on the same day (section 2.2)."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid

BUFFER_M = 1000
MAX_DRAWS = 30
PLACE = ["x_m", "y_m"]


def matched_points(
    fires: pd.DataFrame,
    grid: Grid,
    land_type: np.ndarray,
    max_share_off_fuel: float,
    earlier: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return `date`, `cell`, `x_m`, `y_m` and `fire`, for the fires and as many random points.

    A random point keeps its distance from every fire, from the other random points, and from `earlier` points.
    """
    fires = fires[["date", "cell", *PLACE]]
    taken = pd.concat([fires, earlier])[PLACE].to_numpy()
    rng, land = np.random.default_rng(0), np.flatnonzero(np.isfinite(land_type))
    centres_m, half_m = np.column_stack(grid.centres_m), grid.cell_size_m / 2
    cells, places = np.empty(0, int), np.empty((0, 2))
    for _ in range(MAX_DRAWS):
        drawn = rng.choice(land, len(fires))
        spots = centres_m[drawn] + rng.uniform(-half_m, half_m, (len(drawn), 2))
        free = KDTree(np.vstack([taken, places])).query(spots)[0] >= BUFFER_M
        free[KDTree(spots).query_pairs(BUFFER_M, output_type="ndarray")[:, 1]] = False
        cells, places = np.r_[cells, drawn[free]], np.vstack([places, spots[free]])
        off_fuel = land_type[cells] == 0
        kept = np.flatnonzero(~off_fuel | (off_fuel.cumsum() <= max_share_off_fuel * len(fires)))
        cells, places = cells[kept], places[kept]
        if len(cells) >= len(fires):
            # The cap leaves the points off fuel at the front, where they would all get the earliest dates.
            order = rng.permutation(len(fires))
            quiet = fires.assign(cell=cells[order], x_m=places[order, 0], y_m=places[order, 1])
            return pd.concat([fires.assign(fire=True), quiet.assign(fire=False)], ignore_index=True)
    raise FireOpsError(
        f"The region has no room for {len(fires):,} points that are {BUFFER_M} m from every fire and from each "
        "other: use fewer years, or raise occurrence.max_share_off_fuel."
    )
