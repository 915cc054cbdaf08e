"""Lines whose longitude and latitude are swapped, as the region's bounds show."""

import logging
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from fire_ops.readers.coordinates import WGS84

log = logging.getLogger(__name__)

Bounds = tuple[float, float, float, float]
NEIGHBOURHOOD_DEG = 2
"""A region may lie on its own mirror image, as in Nigeria. Lines this near are then just its neighbours'."""


def swap_back(shapes: gpd.GeoSeries, bounds_lon_lat: Bounds, path: Path) -> gpd.GeoSeries:
    """Swap the axes of a whole file, or of some of its shapes, where only that brings them into the region."""
    region, written = shapely.box(*bounds_lon_lat), shapes.to_crs(WGS84)
    if (inside := written.intersects(region)).all():
        return shapes
    swapped = shapes.transform(np.fliplr)
    mirrored = swapped.to_crs(WGS84).intersects(region)
    if inside.any():
        mirrored &= ~written.intersects(region.buffer(NEIGHBOURHOOD_DEG))
    elif mirrored.any():
        mirrored[:] = True
    if mirrored.any():
        report_swap(path, f"{mirrored.sum():,} of {len(shapes):,} features")
    return shapes.where(~mirrored, swapped)


def report_swap(path: Path, what: str) -> None:
    """Tell the user, who should mend the file."""
    log.warning("%s: longitude and latitude are swapped in %s, and were swapped back", path, what)
