import geopandas as gpd
import netCDF4
import numpy as np
import pytest
import rasterio
import shapely

from fire_ops.config.sources import RasterFiles
from fire_ops.errors import FireOpsError
from fire_ops.readers.grids.rasters import read_elevation_m
from fire_ops.readers.lines.network import read_lines
from fire_ops.sources.ground.osm import choose_extracts, fetch_osm
from fire_ops.sources.ground.tiles import fetch_elevation, fetch_land_cover
from fire_ops_tests.features.test_ground import write_raster


def sample(path, points):
    with rasterio.open(path) as raster:
        return np.ma.concatenate(list(raster.sample(points, masked=True)))


def test_tiles_join_across_greenwich_and_the_equator(services, settings, world, tmp_path):
    bounds, static = (-0.2, -0.2, 0.2, 0.2), services.static
    points = (np.array([(-20, -11), (-7, 15), (13, 4), (9, -18)]) + 0.5) / 120  # centres of the tiles' pixels
    static.sea = {(0, -1)}
    elevation = fetch_elevation(bounds, tmp_path, static.dem_url, settings["limits"])
    np.testing.assert_allclose(sample(elevation, points)[:3], world.elevation_m(*points.T)[:3], atol=0.51)
    assert list(sample(elevation, points).mask) == [False, False, False, True]
    cover = fetch_land_cover(bounds, tmp_path, static.cover_url, settings["limits"])
    np.testing.assert_array_equal(sample(cover, points), world.land_cover(*points.T))
    static.calls.clear()
    assert fetch_land_cover(bounds, tmp_path, static.cover_url) == cover
    assert static.calls == []


def test_a_real_worldcover_tile_is_read_in_a_window(services, settings, formats, tmp_path):
    tile = formats / "static/ESA_WorldCover_10m_2021_v200_N00E006_Map.tif"
    services.static.files[f"/cover/v200/2021/map/{tile.name}"] = tile.read_bytes()
    bounds = (6.5, 0.25, 6.75, 0.5)
    path = fetch_land_cover(bounds, tmp_path, services.static.cover_url, settings["limits"])
    with rasterio.open(path) as ours, rasterio.open(tile) as full:
        coarse, fine = ours.read(1), full.read(1, window=full.window(*bounds))
    assert coarse.shape == (300, 300)
    assert (fine == 10).mean() > 0.2
    for code in (10, 30, 50, 80):
        assert (coarse == code).mean() == pytest.approx((fine == code).mean(), abs=0.015)


def test_gebco_serves_as_elevation_although_its_latitudes_ascend(formats):
    (path,) = (formats / "static").glob("gebco_*.nc")
    with netCDF4.Dataset(path) as file:
        west, north, step = file["lon"][0], file["lat"][-1], 1 / 240
        truth_m = file["elevation"][::-1]
    transform = rasterio.Affine(step, 0, west - step / 2, 0, -step, north + step / 2)
    window = (rasterio.CRS.from_epsg(4326), transform, truth_m.shape)
    np.testing.assert_allclose(read_elevation_m(RasterFiles(files=[path]), window), truth_m, atol=0.01)


def test_no_tile_at_all_is_an_error(services, world, tmp_path):
    with pytest.raises(FireOpsError, match=r"has no tile within .* check the address"):
        fetch_elevation(world.bounds, tmp_path, f"{services.static.url}/elsewhere")
    assert list(tmp_path.iterdir()) == []


def test_osm_layers_share_one_download(services, world, tmp_path):
    boundary, url = shapely.box(*world.bounds), services.static.osm_url
    roads = gpd.read_file(fetch_osm("roads", boundary, tmp_path, url))
    assert list(roads.highway) == ["primary", "tertiary"]
    places = gpd.read_file(fetch_osm("settlements", boundary, tmp_path, url))
    assert list(places.geometry.x) == pytest.approx([101.2, 101.4, 101.6])
    lines = read_lines(fetch_osm("power_lines", boundary, tmp_path, url))
    assert dict(zip(lines.name, lines.voltage_kv, strict=True)) == {"South": 500, "North": 220}
    assert services.static.calls == ["GET /index-v1.json", "GET /province.osm.pbf"]


def test_a_real_extract(services, world, formats, tmp_path):
    world.bounds = (9.4, 47.0, 9.7, 47.3)
    extract = formats / "static/liechtenstein-2013-08-03.osm.pbf"
    services.static.files["/province.osm.pbf"] = extract.read_bytes()
    roads, places, power = (
        gpd.read_file(fetch_osm(layer, shapely.box(*world.bounds), tmp_path, services.static.osm_url))
        for layer in ("roads", "settlements", "power_lines")
    )
    lines = gpd.read_file(extract, layer="lines")
    assert lines.highway.count() == 2751
    assert len(roads) == lines.highway.isin(["primary", "secondary", "tertiary", "unclassified"]).sum()
    assert len(power) == lines.other_tags.str.contains('"power"=>"line"').sum() > 0
    vaduz = places.set_index("name").geometry["Vaduz"]
    assert (vaduz.x, vaduz.y) == pytest.approx((9.52, 47.14), abs=0.01)


def test_the_smallest_extracts_are_chosen_and_the_sea_adds_none():
    boxes = {
        "continent": (-50, -50, 50, 50),
        "west": (0, 0, 4, 4),
        "east": (4, 0, 8, 4),
        "neighbour": (0, 2.999, 4, 6),
        "bundle": (0, -1, 9, 6),
    }
    index = gpd.GeoDataFrame(
        {"id": list(boxes), "parent": [None] + ["continent"] * 4, "urls": [{"pbf": name} for name in boxes]},
        geometry=[shapely.box(*box) for box in boxes.values()],
    )
    assert sorted(choose_extracts(index, shapely.box(3, -2, 5, 3))) == ["east", "west"]


def test_voids_in_a_downloaded_tile_stay_voids(services, settings, tmp_path):
    heights_m = np.full((1200, 1200), 800, "float32")
    heights_m[1100:, :100], heights_m[1100:, 100:200] = np.nan, -3.4e38
    place = rasterio.Affine(1 / 1200, 0, 101, 0, -1 / 1200, 28)
    name = "Copernicus_DSM_COG_30_N27_00_E101_00_DEM"
    services.static.files[f"/dem/{name}/{name}.tif"] = write_raster(
        tmp_path / "tile.tif", heights_m, place
    ).read_bytes()
    path = fetch_elevation((101, 27, 101.25, 27.25), tmp_path, services.static.dem_url, settings["limits"])
    assert sample(path, [(101.04, 27.04), (101.12, 27.04), (101.2, 27.04)]).tolist() == [None, None, 800]
