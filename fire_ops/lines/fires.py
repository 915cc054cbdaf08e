"""Active fires near lines."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from fire_ops.features.grid import Grid
from fire_ops.lines.spans import EARTH

SAME_FIRE_M = 3000
"""Detections this close, also through others, are one fire. A MODIS pixel is 1 to 5 km wide."""
DOWNWIND_DEG = 45
AT_THE_LINE_M = 500
"""Nearer than this, a detection's position cannot tell on which side of the line it lies."""
ADJACENT_M, STRONG_MW = 1500, 20
NEAR, DOWNWIND, AT_THE_LINE = range(3)


def fires_near_lines(
    fires: pd.DataFrame, spans: gpd.GeoDataFrame, grid: Grid, wind_from_deg: np.ndarray, within_m: float
) -> pd.DataFrame:
    """Return the closest approach of each fire to each line, nearest first.

    Takes detections with `longitude`, `latitude` and `seen`, spans in the grid's projection, and each cell's
    wind. Gives `span` (a position in `spans`), `distance_m`, `last_seen`, and `downwind`, which is 1 if the wind
    blows from the fire to the line, 0 if not, and NaN if that is unknown.
    """
    x_m, y_m = grid.project(fires["longitude"].to_numpy(), fires["latitude"].to_numpy())
    fires = fires.assign(fire=_fire_numbers(x_m, y_m))
    fires["last_seen"] = fires.groupby("fire")["seen"].transform("max")
    points, shapes = shapely.points(x_m, y_m), spans.geometry.to_numpy()
    point, span = spans.sindex.query(points, "dwithin", distance=within_m)
    pairs = fires.iloc[point].assign(
        point=point,
        span=span,
        line_id=spans["line_id"].iloc[span].to_numpy(),
        distance_m=shapely.distance(points[point], shapes[span]),
    )
    near = pairs.sort_values(["distance_m", "span"]).drop_duplicates(["fire", "line_id"], ignore_index=True)

    point = near.pop("point").to_numpy()
    on_line = gpd.GeoSeries(
        shapely.get_point(shapely.shortest_line(points[point], shapes[near["span"]]), 1), crs=grid.crs
    )
    # The wind's bearing is from true north, which is not the grid's.
    ends = shapely.get_coordinates(on_line.to_crs(4326).to_numpy())
    bearing_deg = np.asarray(EARTH.inv(list(near["longitude"]), list(near["latitude"]), *ends.T.tolist())[0])
    cell = grid.cell_at(x_m[point], y_m[point])
    off_deg = np.abs((bearing_deg - wind_from_deg[cell]) % 360 - 180)
    known = (cell >= 0) & np.isfinite(off_deg) & (near["distance_m"] >= AT_THE_LINE_M)
    return near.assign(downwind=np.where(known, off_deg <= DOWNWIND_DEG, np.nan))


def believed(fires: pd.DataFrame, grid: Grid, min_confidence_pct: float) -> np.ndarray:
    """Mark the detections that count as fires. An unsure one does if it is strong, or has another beside it."""
    # A detection that states no confidence may still be a fire.
    unsure = (fires["confidence_pct"] < min_confidence_pct).fillna(False).to_numpy(bool)
    points = np.column_stack(grid.project(fires["longitude"].to_numpy(), fires["latitude"].to_numpy()))
    is_alone = KDTree(points).query_ball_point(points, ADJACENT_M, return_length=True) == 1
    return ~(unsure & is_alone) | (fires["frp_mw"].astype(float) >= STRONG_MW).to_numpy()


def severity(near: pd.DataFrame) -> np.ndarray:
    """Grade the rows of `fires_near_lines`. Higher is graver."""
    return np.select(
        [near["distance_m"] < AT_THE_LINE_M, near["downwind"] == 1], [AT_THE_LINE, DOWNWIND], NEAR
    )


def _fire_numbers(x_m: np.ndarray, y_m: np.ndarray) -> list[int]:
    fires = DisjointSet(range(len(x_m)))
    for pair in KDTree(np.column_stack([x_m, y_m])).query_pairs(SAME_FIRE_M):
        fires.merge(*pair)
    return [fires[point] for point in range(len(x_m))]
