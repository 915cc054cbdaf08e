"""The grid, static layers and regridding, against cases worked out by hand."""

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from fire_ops.config.sources import LandCoverFiles, RasterFiles
from fire_ops.errors import FireOpsError
from fire_ops.features import static
from fire_ops.features.cells import Regridder
from fire_ops.features.grid import Grid
from fire_ops.readers.grids import rasters
from fire_ops.schema.legends import COVERS

OUTLINE = gpd.GeoSeries([shapely.box(9.8, 44.8, 10.2, 45.2)], crs=4326)
GRID = Grid.covering(OUTLINE, 5000)
MIDDLE = GRID.cell_at(np.array([2500.0]), np.array([2500.0]))[0]


def window(samples):
    return (
        GRID.gdal_crs,
        GRID.transform @ Affine.scale(1 / samples),
        tuple(np.multiply(GRID.inside.shape, samples)),
    )


def write_raster(path, values, transform, crs="EPSG:4326"):
    with rasterio.open(
        path, "w", "GTiff", values.shape[1], values.shape[0], 1, crs, transform, values.dtype
    ) as raster:
        raster.write(values, 1)
    return path


@pytest.mark.parametrize(
    ("east", "north", "aspect"), [(0, 0.1, 180), (0, -0.1, 0), (0.1, 0, 270), (-0.1, -0.1, 45)]
)
def test_a_plane_given_in_degrees_has_its_slope_and_aspect(tmp_path, east, north, aspect):
    longitude, latitude = np.meshgrid(
        np.arange(9.5, 10.5, 0.005) + 0.0025, np.arange(45.5, 44.5, -0.005) - 0.0025
    )
    # At 45° N, a degree is 78,847 m to the east and 111,132 m to the north.
    plane_m = 4400 + east * (longitude - 10) * 78_847 + north * (latitude - 45) * 111_132
    path = write_raster(tmp_path / "dem.tif", plane_m.clip(0, 8800), Affine(0.005, 0, 9.5, 0, -0.005, 45.5))
    layers = static.terrain(GRID, rasters.read_elevation_m(RasterFiles(files=path), window(5)))
    assert layers["slope_deg"][MIDDLE] == pytest.approx(
        np.degrees(np.arctan(np.hypot(east, north))), abs=0.05
    )
    assert (layers["aspect_deg"][MIDDLE] - aspect + 180) % 360 - 180 == pytest.approx(0, abs=0.5)
    assert layers["elevation_m"][MIDDLE] == pytest.approx(4400 + 2500 * (east + north), abs=10)


def test_distances_agree_with_the_ellipsoid():
    longitude, latitude = GRID.centres_lon_lat
    town = gpd.GeoSeries([shapely.Point(10.3, 45.1)], crs=4326).to_crs(32632)
    exact_m = Geod(ellps="WGS84").inv(
        longitude, latitude, np.full(GRID.size, 10.3), np.full(GRID.size, 45.1)
    )[2]
    np.testing.assert_allclose(static.distance_m(GRID, town), exact_m, atol=2)
    meridian = gpd.GeoSeries([shapely.LineString([(10, 44), (10, 46)])], crs=4326)
    assert static.distance_m(GRID, meridian)[MIDDLE] == pytest.approx(2500, abs=0.1)


def test_cover_shares_from_tiles_and_a_users_legend(tmp_path):
    for name, code, west_m in (("west", 7, -30_000), ("east", 9, 1500)):
        transform = Affine(500, 0, west_m, 0, -500, 30_000)
        write_raster(tmp_path / f"{name}.tif", np.full((120, 63), code, "uint8"), transform, GRID.gdal_crs)
    files = LandCoverFiles(files=tmp_path / "*.tif", legend={"shrub": [7], "crops": [9]})
    layers = static.land_cover(GRID, rasters.read_cover(files, window(10)))
    assert [layers[name][MIDDLE] for name in ("shrub_share", "crops_share", "fuel_share", "land_type")] == [
        0.3,
        0.7,
        0.3,
        0,
    ]
    cover = rasters.cover_at(files, np.array([9.9, 10.1, 20]), np.array([45.0, 45, 45]))
    np.testing.assert_array_equal(cover, [COVERS.index("shrub"), COVERS.index("crops"), np.nan])
    with pytest.raises(FireOpsError, match=r"codes 7, 9, which static\.land_cover\.legend lacks"):
        rasters.read_cover(LandCoverFiles(files=tmp_path / "*.tif", legend="WorldCover"), window(10))


@pytest.mark.parametrize(
    ("size_m", "crs", "message"),
    [
        (5000, "EPSG:3857", "not equal-area"),
        (5000, "EPSG:4326", "not equal-area"),
        (5000, "x", "no known CRS"),
        (10, None, "limit"),
    ],
)
def test_unfit_grids_are_refused(size_m, crs, message):
    with pytest.raises(FireOpsError, match=message):
        Grid.covering(OUTLINE, size_m, crs)


@given(st.floats(9.81, 10.19), st.floats(44.81, 45.19))
def test_every_place_in_the_region_has_a_cell(longitude, latitude):
    x_m, y_m = GRID.project([longitude], [latitude])
    (cell,) = GRID.cell_at(x_m, y_m)
    assert cell >= 0
    assert max(abs(GRID.centres_m[0][cell] - x_m[0]), abs(GRID.centres_m[1][cell] - y_m[0])) <= 2500


def test_regridding_is_bilinear_keeps_the_coast_and_hides_no_hole():
    axes = {"latitude": np.arange(44.5, 45.6, 0.25), "longitude": np.arange(9.5, 10.6, 0.25)}
    land = xr.DataArray(np.ones((5, 5), bool), axes)
    plane = (2 * land.latitude + 3 * land.longitude).values.astype("f4")
    longitude, latitude = GRID.centres_lon_lat
    np.testing.assert_allclose(
        Regridder(GRID, land)({"t": plane})["t"], 2 * latitude + 3 * longitude, rtol=1e-6
    )

    coast = land & (land.longitude < 10.1)
    np.testing.assert_allclose(Regridder(GRID, coast)({"t": np.where(coast, 7, np.nan)})["t"], 7, rtol=1e-6)
    assert np.isnan(Regridder(GRID, land)({"t": np.where(coast, 7, np.nan)})["t"][MIDDLE])
    northerly = np.where(coast, 350.0, 10.0)
    assert set(Regridder(GRID, land)({"wind_from_deg": northerly})["wind_from_deg"]) == {350, 10}
