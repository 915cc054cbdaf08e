"""What does not change from day to day: terrain, land cover, and distances to people.

Rasters arrive on a finer grid, with a whole number of samples along each side of a cell.
"""

import geopandas as gpd
import numpy as np
import shapely
from scipy import ndimage

from fire_ops.features.grid import Grid
from fire_ops.schema.legends import COVERS, FUELS

TERRAIN_SAMPLES = 5
COVER_SAMPLES = 10
SURROUNDINGS_M = 10_000


def cell_means(grid: Grid, fine: np.ndarray) -> np.ndarray:
    """Average each cell's samples, leaving out NaN."""
    rows, columns = grid.inside.shape
    blocks = fine.reshape(rows, fine.shape[0] // rows, columns, -1).swapaxes(1, 2)[grid.inside]
    with np.errstate(invalid="ignore"):
        return np.nansum(blocks, axis=(1, 2), dtype=float) / np.isfinite(blocks).sum(axis=(1, 2))


def smooth(grid: Grid, values: np.ndarray, sigma_m: float) -> np.ndarray:
    """Average cell values with Gaussian weights. Missing cells and the outside do not count as zero."""
    known = np.isfinite(values)
    counted = np.ones(grid.size) if known.all() else known.astype(float)  # once for all layers, if it can be
    total, weight = (
        ndimage.gaussian_filter(
            grid.paint(layer, 0), sigma_m / grid.cell_size_m, mode="constant", axes=(-2, -1)
        )
        for layer in (np.where(known, values, 0.0), counted)
    )
    with np.errstate(invalid="ignore"):
        return total[..., grid.inside] / weight[..., grid.inside]


def terrain(grid: Grid, elevation_m: np.ndarray) -> dict[str, np.ndarray]:
    """Return mean elevation, mean slope, and the bearing from grid north that the cell faces as a whole."""
    land_m = np.maximum(elevation_m, 0)  # GEBCO's sea bed would make cliffs of the coast
    step_m = grid.cell_size_m * grid.inside.shape[0] / land_m.shape[0]
    rise_south, rise_east = np.gradient(land_m, step_m)
    mean_m = cell_means(grid, land_m)
    slope = cell_means(grid, np.degrees(np.arctan(np.hypot(rise_east, rise_south))))
    aspect = np.degrees(np.arctan2(-cell_means(grid, rise_east), cell_means(grid, rise_south))) % 360
    # An islet too small for a gradient is flat.
    slope, aspect = (np.where(np.isnan(mean_m), np.nan, np.nan_to_num(layer)) for layer in (slope, aspect))
    return {"elevation_m": mean_m, "slope_deg": slope, "aspect_deg": aspect}


def land_cover(grid: Grid, cover: np.ndarray) -> dict[str, np.ndarray]:
    """Return each cover's share, and the paper's land type: 0 other, 1 forest, 2 shrub or 3 grass."""
    unknown = np.where(np.isnan(cover), cover, 0)
    shares = {name: cell_means(grid, (cover == code) + unknown) for code, name in enumerate(COVERS)}
    fuel = np.sum([shares[name] for name in FUELS], axis=0)
    land_type = np.argmax([1 - fuel, *(shares[name] for name in FUELS)], axis=0)
    return {
        **{f"{name}_share": share for name, share in shares.items() if name != "other"},
        "fuel_share": fuel,
        "fuel_share_around": smooth(grid, fuel, SURROUNDINGS_M),
        "land_type": np.where(np.isnan(fuel), np.nan, land_type),
    }


def distance_m(grid: Grid, shapes: gpd.GeoSeries) -> np.ndarray:
    """Return the distance from each cell's centre to the nearest shape."""
    tree = shapely.STRtree(shapes.to_crs(grid.crs).values)
    return tree.query_nearest(shapely.points(*grid.centres_m), return_distance=True, all_matches=False)[1]
