"""A map with our tiles behind GDAL's header is the map that GDAL would have written."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyproj import CRS
from rasterio.io import MemoryFile

from fire_ops.features.grid import Grid
from fire_ops.schema.classes import DANGER
from fire_ops.store import geotiff

PROVENANCE = {"region": "Ávila <&>", "model_version": 3}


def as_gdal_sees(content):
    with MemoryFile(content) as file, file.open() as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        about = [raster.crs, raster.transform, str(raster.nodata), raster.descriptions, raster.colorinterp]
        about += [raster.tags(), raster.tags(1), raster.dtypes, raster.overviews(1)]
        images = [raster.read(1)]
        for level in range(len(raster.overviews(1))):
            with file.open(overview_level=level) as overview:
                images.append(overview.read(1))
        return about, [image.tobytes() for image in images]


@pytest.mark.parametrize("levels", [None, DANGER], ids=["numbers", "classes"])
@settings(max_examples=6)
@given(rows=st.integers(1, 600), columns=st.integers(1, 600), seed=st.integers(0, 99))
@example(rows=256, columns=257, seed=0)
@example(rows=1100, columns=515, seed=0)
def test_any_grid_gives_the_pixels_overviews_and_tags_of_gdal(levels, rows, columns, seed):
    rng = np.random.default_rng(seed)
    inside = rng.random((rows, columns)) < 0.7
    inside[0, 0] = True
    grid = Grid(CRS.from_epsg(3035), 5000, 3e6, 2e6, inside)
    numbers = np.where(rng.random(grid.size) < 0.1, np.nan, rng.random(grid.size)).astype(np.float32)
    values = rng.choice(list(DANGER), grid.size).astype(np.uint8) if levels else numbers
    nodata = geotiff.OUTSIDE if levels else np.nan

    ours = geotiff.write(grid, values, "A map", PROVENANCE, levels)

    theirs = geotiff._by_gdal(grid, grid.paint(values, nodata), nodata, "A map", PROVENANCE, levels or {})
    assert as_gdal_sees(ours) == as_gdal_sees(theirs)
    np.testing.assert_array_equal(geotiff.read(grid, ours), values)
