"""The doctor's look at a region's files one by one, so that no fault hides another."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from fire_ops.config.base import Files, TableFiles, matching
from fire_ops.config.sources import LandCoverFiles, RasterFiles
from fire_ops.features.grid import Grid
from fire_ops.products.layers import require_near
from fire_ops.readers.coordinates import WGS84
from fire_ops.readers.grids import rasters
from fire_ops.readers.lines.network import read_shapes


def unmatched(section: BaseModel, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Yield each key of a region file, with its pattern, that names no file."""
    for key, value in section:
        if isinstance(value, Files):
            yield from ((f"{prefix}{key}", pattern) for pattern in value.files if not matching(pattern))
        if isinstance(value, BaseModel):
            yield from unmatched(value, f"{prefix}{key}.")


def read_alone(files: RasterFiles | TableFiles, grid: Grid) -> str:
    """Raise whatever is wrong with one static layer's files."""
    window = grid.gdal_crs, grid.transform, grid.inside.shape
    if isinstance(files, LandCoverFiles):
        rasters.read_cover(files, window)
    elif isinstance(files, RasterFiles):
        rasters.read_elevation_m(files, window)
    else:
        require_near(
            pd.concat([read_shapes(path, files).to_crs(WGS84) for path in files.paths()]), grid, files
        )
    return "readable"
