"""Rasters as providers deliver them: undeclared voids, feet, ASCII grids, zips, and legends of other products."""

import json
import zipfile

import numpy as np
import pytest
import rasterio
import shapely
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.config import load_region
from fire_ops.config.sources import LandCoverFiles, RasterFiles
from fire_ops.errors import FireOpsError
from fire_ops.features import static
from fire_ops.products.catalog import Pipeline
from fire_ops.readers.grids import rasters
from fire_ops.schema.legends import COVERS, LEGENDS
from fire_ops.upkeep.gridded_inspection import gridded_kind
from fire_ops_tests.features.test_ground import GRID, MIDDLE, window, write_raster
from fire_ops_tests.homes import fire_ops, use_home

PLACE = Affine(0.005, 0, 9.5, 0, -0.005, 45.5)
HOLE = np.s_[80:110, 90:125]
REGION = """
name = "small"
utc_offset_hours = 1
{outline}
dates = {{ first_day = 2018-01-01, last_day = 2020-03-04, reference_years = [2019, 2019] }}
weather = {{ source = "era5_files", files = "era5*.nc" }}
fires = {{ source = "records", files = "fires.csv" }}
static = {{ elevation = "dem.tif", land_cover = {{ files = "cover.tif", legend = "worldcover" }} }}
"""


def plateau(dtype="float32", height=2500):
    return np.full((200, 200), height, dtype)


def heights(path, **options):
    return rasters.read_elevation_m(RasterFiles(files=path, **options), window(5))


def small_region(monkeypatch, folder, outline="bounding_box = [9.8, 44.8, 10.2, 45.2]"):
    (folder / "region.toml").write_text(REGION.format(outline=outline))
    (folder / "fires.csv").write_text("date,longitude,latitude\n2019-03-01,10,45\n")
    write_raster(folder / "dem.tif", plateau(), PLACE)
    write_raster(folder / "cover.tif", plateau("uint8", 10), PLACE)
    use_home(monkeypatch, folder / "home", folder / "region.toml")
    return Pipeline(load_region())


@pytest.mark.parametrize(
    ("dtype", "sentinel"),
    [
        *[("int16", value) for value in (-9999, -999, -32768, -32767, 9999, 32767)],
        *[("float32", value) for value in (-9999, -999.9, -99999, -3.4028235e38, 9.96921e36, -np.inf)],
        ("uint16", 65535),
        ("float64", -1.7e308),
    ],
)
def test_an_undeclared_void_is_unknown_and_makes_no_slope(tmp_path, dtype, sentinel):
    values = plateau(dtype)
    values[HOLE] = values[::17, ::13] = sentinel
    layers = static.terrain(GRID, heights(write_raster(tmp_path / "dem.tif", values, PLACE)))
    assert np.isnan(layers["elevation_m"][MIDDLE])
    known = np.isfinite(layers["elevation_m"])
    assert known.mean() > 0.85
    np.testing.assert_allclose(layers["elevation_m"][known], 2500, atol=0.01)
    np.testing.assert_allclose(layers["slope_deg"][known], 0, atol=0.001)


@given(seed=st.integers(0, 1000), share=st.floats(0.001, 0.5))
def test_voids_give_the_same_whether_declared_or_not(tmp_path_factory, seed, share):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("voids")
    values = np.where(random.random((200, 200)) < share, -9999, random.integers(0, 3000, (200, 200)))
    undeclared = heights(path := write_raster(folder / "dem.tif", values.astype("float32"), PLACE))
    with rasterio.open(path, "r+") as raster:
        raster.nodata = -9999
    np.testing.assert_allclose(undeclared, heights(path), atol=0.01)


def test_the_next_tile_fills_a_void(tmp_path):
    for name, values, sentinel in (("dem", plateau("int16"), -9999), ("cover", plateau("int16", 10), 0)):
        write_raster(tmp_path / f"{name}_b.tif", values, PLACE)
        values[HOLE] = sentinel
        write_raster(tmp_path / f"{name}_a.tif", values, PLACE)
        write_raster(tmp_path / f"{name}_far.tif", values, PLACE @ Affine.translation(900, 0))
    np.testing.assert_allclose(heights(tmp_path / "dem_*.tif"), 2500, atol=0.01)
    cover = LandCoverFiles(files=tmp_path / "cover_*.tif", legend="worldcover")
    assert (rasters.read_cover(cover, window(10)) == COVERS.index("forest")).all()
    assert rasters.cover_at(cover, np.array([10.02]), np.array([45.02])) == COVERS.index("forest")


def test_the_sea_bed_keeps_its_depth_of_999_m(tmp_path):
    values = plateau("int16", -900) - np.arange(200, dtype="int16")
    depths_m = heights(write_raster(tmp_path / "dem.tif", values, PLACE))
    assert depths_m.min() < -999 < depths_m.max()
    assert np.isfinite(depths_m).all()


@pytest.mark.parametrize("stated", ["ft", "US survey foot", "tag", "vertical CRS"])
def test_feet_are_converted(tmp_path, stated):
    values = plateau("int16", 9900) + np.arange(200, dtype="int16")  # 9,999 ft is a true height here
    crs = "EPSG:4269+6360" if stated == "vertical CRS" else "EPSG:4269"
    with rasterio.open(write_raster(tmp_path / "feet.tif", values, PLACE, crs), "r+") as raster:
        if stated == "tag":
            raster.update_tags(1, UNITS="Feet")
        elif stated != "vertical CRS":
            raster.units = [stated]
    in_metres = write_raster(tmp_path / "metres.tif", values * 0.3048, PLACE, "EPSG:4269")
    np.testing.assert_allclose(heights(tmp_path / "feet.tif"), heights(in_metres), atol=0.02)


def test_feet_that_are_not_stated_are_refused_where_they_show(tmp_path):
    with pytest.raises(FireOpsError, match="elevation of 12000: it must be in metres or state its units"):
        heights(write_raster(tmp_path / "dem.tif", plateau(height=12_000), PLACE))


def ascii_grid(path, corner="xllcorner 9.5\nyllcorner 44.5\ncellsize 0.25"):
    path.write_text(f"NCOLS 4\nNROWS 4\n{corner}\nNODATA_value -32767\n" + "700 700 700 700\n" * 4)
    return path


@pytest.mark.parametrize("name", ["gebco.asc", "srtm.txt", "gebco.zip"])
def test_an_esri_ascii_grid_is_a_raster(tmp_path, name):
    path = ascii_grid(tmp_path / name)
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(ascii_grid(tmp_path / "gebco.asc"), "GEBCO/gebco.asc")
            archive.writestr("GEBCO/terms_of_use.pdf", "%PDF")
    np.testing.assert_allclose(heights(path), 700)
    assert "Raster: 4 by 4 pixels, 1 band(s), 0% without data, longitude 9.50" in fire_ops("inspect", path)


def test_other_asc_files_are_tables_and_a_projected_grid_needs_its_crs(tmp_path):
    (table := tmp_path / "MCD14ML.asc").write_text("YYYYMMDD HHMM sat lat lon\n")
    assert gridded_kind(table) is None
    path = ascii_grid(tmp_path / "utm.asc", "xllcorner 500000\nyllcorner 4900000\ncellsize 40000")
    with pytest.raises(FireOpsError, match="has no CRS"):
        heights(path)
    np.testing.assert_allclose(heights(path, crs="EPSG:32632"), 700)


def test_inspect_counts_voids_as_no_data(tmp_path):
    values = plateau("int16")
    values[:50] = -9999
    shown = fire_ops("inspect", write_raster(tmp_path / "dem.tif", values, PLACE))
    assert "25% without data" in shown
    assert "-9999" not in shown


def test_a_netcdf_of_several_maps_is_refused_as_such(tmp_path):
    field = xr.DataArray(np.ones((2, 2)), {"lat": [44.0, 46], "lon": [9.0, 11]})
    xr.Dataset({"elevation": field, "tid": field}).to_netcdf(tmp_path / "two.nc")
    with pytest.raises(FireOpsError, match="holds 2 maps"):
        heights(tmp_path / "two.nc")


# Per cent of each code.
LANDSCAPES = {
    "igbp": {
        "mountains": {1: 40, 5: 15, 8: 20, 9: 10, 10: 15},
        "mixed": {1: 10, 2: 10, 6: 5, 7: 15, 8: 10, 10: 25, 12: 15, 13: 3, 17: 7},
        "farmland": {12: 80, 14: 5, 10: 9, 13: 5, 17: 1},
        "desert": {16: 80, 7: 15, 10: 5},
    },
    "esri": {
        "mountains": {1: 1, 2: 70, 5: 4, 7: 2, 11: 23},
        "farmland": {1: 2, 2: 5, 5: 80, 7: 8, 11: 5},
        "desert": {8: 80, 11: 19, 7: 1},
        "city": {1: 5, 2: 15, 5: 20, 7: 55, 11: 5},
    },
    "corine": {
        "farmland": {2: 4, 12: 80, 18: 6, 20: 8, 23: 2},
        "city": {1: 8, 2: 35, 3: 12, 4: 2, 6: 2, 10: 4, 11: 3, 12: 22, 23: 10, 40: 2},
        "three digits": {112: 5, 211: 50, 311: 45},
    },
    "worldcover": {"farmland": {40: 90, 30: 7, 10: 3}, "desert": {60: 95, 20: 5}, "hills": {10: 70, 30: 30}},
    "glc_fcs30d": {"farmland": {10: 40, 11: 20, 20: 35, 190: 5}, "desert": {200: 70, 201: 20, 150: 10}},
}


def cover_under(legend, per_cent, folder):
    codes = np.repeat(list(per_cent), list(per_cent.values())).astype("int16")
    values = np.random.default_rng(0).choice(codes, (200, 200))
    files = LandCoverFiles(files=write_raster(folder / "cover.tif", values, PLACE), legend=legend)
    return rasters.read_cover(files, window(10))


@pytest.mark.parametrize(("product", "name"), [(p, name) for p, own in LANDSCAPES.items() for name in own])
def test_a_product_passes_under_its_own_legend_only(tmp_path, product, name):
    per_cent = LANDSCAPES[product][name]
    forest = sum(per_cent.get(code, 0) for code in LEGENDS[product]["forest"]) / 100
    assert (cover_under(product, per_cent, tmp_path) == COVERS.index("forest")).mean() == pytest.approx(
        forest, abs=0.02
    )
    for other in LEGENDS.keys() - {product}:
        with pytest.raises(FireOpsError, match=f'probably .*"{product}"'):
            cover_under(other, per_cent, tmp_path)


@pytest.mark.parametrize(
    "per_cent",
    [{12: 100}, {2: 5, 12: 70, 13: 10, 15: 5, 17: 10}, {1: 10, 2: 35, 3: 12, 6: 3, 10: 5, 11: 5, 12: 30}],
)
def test_corine_without_any_fuel_passes(tmp_path, per_cent):
    covers = cover_under("corine", per_cent, tmp_path)
    assert set(np.unique(covers)) <= {COVERS.index("crops"), COVERS.index("built")}


def test_codes_that_cannot_tell_fuel_from_none_warn(tmp_path, caplog):
    assert (cover_under("glc_fcs30d", {10: 100}, tmp_path) == COVERS.index("crops")).all()
    assert 'no fuel as "glc_fcs30d", but mostly fuel as "worldcover"' in caplog.text


@pytest.mark.parametrize(("legend", "fill"), [("worldcover", -9999), ("corine", -128), ("esri", 10)])
def test_fill_codes_and_clouds_are_unknown(tmp_path, legend, fill):
    covers = cover_under(legend, {LEGENDS[legend]["forest"][0]: 95, fill: 5}, tmp_path)
    assert np.isnan(covers).mean() == pytest.approx(0.05, abs=0.01)


def region_within(monkeypatch, folder, *boxes):
    shape = shapely.MultiPolygon([shapely.box(*box) for box in boxes])
    (folder / "outline.geojson").write_text(json.dumps(shapely.geometry.mapping(shape)))
    return small_region(monkeypatch, folder, 'boundary = "outline.geojson"')


@pytest.mark.parametrize(
    "edges",
    [[(179.5, 180.3)], [(-180.5, -179.7)], [(179.5, 180), (-180, -179.7)], [(179, 179.5), (181, 182)]],
)
def test_a_boundary_across_the_date_line_is_refused_however_it_is_written(tmp_path, monkeypatch, edges):
    pipeline = region_within(monkeypatch, tmp_path, *[(west, -17, east, -16.5) for west, east in edges])
    with pytest.raises(FireOpsError, match="crosses the date line: split it"):
        pipeline.region_grid.update()


def test_a_boundary_in_longitudes_up_to_360_lies_in_the_west(tmp_path, monkeypatch):
    pipeline = region_within(monkeypatch, tmp_path, (240, 37, 240.5, 37.5))
    pipeline.region_grid.update()
    assert list(pipeline.region_grid.outline.total_bounds) == [-120, 37, -119.5, 37.5]
