"""`init` from a boundary and a feature's name, or from a folder of files. It calls no service."""

import shutil
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from fire_ops.config import load_region, region_path
from fire_ops.schema.legends import LEGENDS
from fire_ops.upkeep.areas import standard_offset
from fire_ops_tests.homes import TODAY, fire_ops, on_morning, use_home, words_of
from fire_ops_tests.standins.world import World


@pytest.fixture(autouse=True)
def fresh_home(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path / "home", tmp_path / "region.toml")


@pytest.fixture
def provinces(tmp_path):
    rows = {
        "name": ["León", "Lugo", "A Coruña", "Galicia"],
        "region": ["Castilla y León", "Galicia", "Galicia", "Elsewhere"],
    }
    shapes = [shapely.box(west, 42, west + 1, 43) for west in (-6.5, -7.5, -8.5, -4)]
    gpd.GeoDataFrame(rows, geometry=shapes, crs=4326).to_crs(25829).to_file(
        path := tmp_path / "provinces.gpkg"
    )
    return path


@pytest.fixture
def folder(island_home, tmp_path):
    return shutil.copytree(
        island_home / "demo", tmp_path / "my [files]", ignore=shutil.ignore_patterns("*.toml")
    )


def names(files):
    return [path.name for path in files.paths()]


@pytest.mark.parametrize(
    ("features", "name", "west", "east"),
    [
        (["a coruna"], "a_coruna", -8.5, -7.5),
        (["region=Galicia"], "galicia", -8.5, -6.5),
        (["LEON", "Lugo"], "leon_lugo", -7.5, -5.5),
    ],
)
def test_features_are_cut_by_their_names(provinces, features, name, west, east):
    fire_ops("init", "--boundary", provinces, *(word for each in features for word in ("--feature", each)))
    region = load_region()
    assert (region.name, region.utc_offset_hours, region.weather.source) == (name, 1, "era5")
    assert gpd.read_file(*region.boundary.paths()).total_bounds == pytest.approx([west, 42, east, 43])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            ["--feature", "Galicia"],
            "could be 1 feature of provinces.gpkg whose name is Galicia, or 2 features",
        ),
        (["--feature", "Lugoo"], "did you mean Lugo?"),
        (["--feature", "Lugo", "--name", "Not valid"], "--name takes up to 40"),
        (["--utc-offset", 5.3], "--utc-offset takes hours"),
        (["--box", 1, 2, 3, 4], "Give one area"),
        (["sichuam"], "sichuam is no folder"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(provinces, tmp_path, arguments, words):
    assert words in fire_ops("init", "--boundary", provinces, *arguments, ok=False)
    assert list(tmp_path.iterdir()) == [provinces]


@pytest.mark.parametrize(
    ("longitude", "latitude", "hours"),
    [
        (-8, 42.8, 1),
        (-8, 39.5, 0),
        (-120, 37, -8),
        (147, -33, 10),
        (78, 22, 5.5),
        (-8, 53.3, 0),
        (102, 30, 8),
    ],
)
def test_the_offset_is_that_of_standard_time(longitude, latitude, hours):
    assert standard_offset(shapely.Point(longitude, latitude).buffer(0.1))[0] == hours


def test_the_demos_folder_gives_the_demos_region(folder, island_home):
    (folder / "notes.csv").write_text("Ask Ana about the pumps\n")
    shutil.copy(folder / "lines.geojson", folder / ".lines_old.geojson")
    gpd.read_file(folder / "roads.geojson").to_file(folder / "rivers.gpkg")
    other = xr.load_dataset(folder / "weather_2021.nc")["tasmax"].drop_attrs().rename("ndvi")
    other.assign_coords(time=other["time"] - np.timedelta64(3000, "D")).to_netcdf(folder / "greenness.nc")
    with on_morning():
        output = fire_ops("init", folder, "--utc-offset", -1)
    region, demo = load_region(), load_region(island_home / "demo/region.toml")
    for key in ("boundary", "weather", "forecast", "fires", "lines"):
        assert names(getattr(region, key)) == names(getattr(demo, key))
    assert [names(files) for _, files in region.static] == [names(files) for _, files in demo.static]
    assert (region.static.land_cover.legend, region.labels) == (demo.static.land_cover.legend, demo.labels)
    assert names(region.bulletin.districts) == ["districts.geojson"]
    assert (region.dates.first_day, region.dates.last_day) == (demo.dates.first_day, None)
    assert region.dates.reference_years == (2023, TODAY.year - 2)
    assert (region.name, 'data_folder = "my [files]"' in region_path().read_text()) == ("my_files", True)
    for unused in ("lightning_*.csv (fire records)", "rivers.gpkg (other lines)", "notes.csv ("):
        assert f"not used: {unused}" in output
    assert "exists already" in fire_ops("init", folder, ok=False)


def test_what_a_folder_lacks_comes_from_the_services(folder):
    for pattern in ("**/*.nc", "*.tif", "modis*"):
        for path in folder.glob(pattern):
            path.unlink()
    assert "weather: no file, so ERA5, which needs CDSAPI_KEY" in fire_ops("init", folder)
    region = load_region()
    assert [region.weather.source, region.forecast.source, region.fires.source] == ["era5", "ecmwf", "firms"]
    assert (region.downloads.layers, region.labels.satellites) == (("elevation", "land_cover"), ("NOAA-20",))
    assert (region.dates.first_day, names(region.lines)) == (date(2017, 1, 1), ["lines.geojson"])


def test_a_folder_of_another_area_is_refused(folder):
    assert "can serve this area" in fire_ops("init", folder, "--box", 20, 40, 21, 41, ok=False)
    assert "give --boundary FILE, or a folder" in fire_ops("init", "--feature", "Galicia", ok=False)
    assert not region_path().exists()


def test_hourly_era5_files_give_the_days_that_they_hold_whole(folder):
    for path in folder.glob("weather_*.nc"):
        path.unlink()
    for year in (2021, 2022, 2023, 2024):
        hours = pd.DatetimeIndex([f"{year}-01-01", f"{year}-12-31T23"])
        World().weather(hours, [38.0, 39.0], [-20.0, -19.0]).to_netcdf(folder / f"era5_{year}.nc")
    fire_ops("init", folder, "--utc-offset", -1)
    region = load_region()
    assert (region.weather.source, len(region.weather.paths())) == ("era5_files", 4)
    assert (region.dates.first_day, region.dates.last_day) == (date(2021, 1, 2), date(2024, 12, 30))
    assert region.dates.reference_years == (2023, 2023)


def test_californias_folder(real_data):
    fire_ops("init", real_data / "california")
    region = load_region()
    assert (region.name, region.utc_offset_hours, region.dates.reference_years) == (
        "california",
        -8,
        (2016, 2019),
    )
    assert (region.fires.source, names(region.fires)) == ("records", ["agency_fires_2014_2021.csv"])
    assert region.static.land_cover.legend == LEGENDS["igbp"]
    assert names(region.bulletin.districts) == ["counties.geojson"]


@pytest.mark.study
def test_galicia_from_spains_files_to_a_bulletin(real_data):
    fire_ops("init", real_data / "spain", "--feature", "Galicia")
    assert names(load_region().static.land_cover) == ["land_cover_corine_2012.tif"]
    assert fire_ops("doctor").endswith("Next: fire-ops start\n")
    fire_ops("start", "--until-bulletin")
    page = words_of(fire_ops("nightly", "--date", "2017-10-15").split("Bulletin: ")[1].strip())
    assert "Ourense" in page or "Orense" in page
    assert "fire weather alone" not in page
