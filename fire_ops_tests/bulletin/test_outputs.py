"""No command writes over an input, the region file or the state."""

import os
from pathlib import Path

import pytest

from fire_ops.config import load_region
from fire_ops.errors import FireOpsError
from fire_ops.reports.outputs import require_free
from fire_ops_tests.homes import TODAY, fire_ops, use_home

REGION = """
name = "valley"
utc_offset_hours = 1
boundary = "boundary.gdb"
store = "../maps"
dates = { first_day = 2020-01-01, reference_years = [2020, 2020] }
weather = { source = "files", files = "weather/*/day_*.nc" }
fires = { source = "records", files = "*s.csv" }
static = { elevation = "dem.tif", land_cover = { files = "cover.tif", legend = "corine" } }
lines = { files = ["lines.geojson", "north.shp"] }
bulletin = { districts = "districts.gpkg" }
"""


@pytest.fixture
def region(tmp_path, monkeypatch):
    """A region whose folder has brackets in its name, and some of whose files lie behind links."""
    folder = tmp_path / "valley [new]"
    for name in ("weather", "boundary.gdb", "../archive", "../other_store"):
        (folder / name).mkdir(parents=True)
    for name in (
        "lines.geojson",
        "north.shp",
        "north.dbf",
        "dem.tif",
        "../gis.gpkg",
        "../other_store/store.json",
    ):
        (folder / name).write_text("precious")
    (folder / "region.toml").write_text(REGION)
    (folder / "districts.gpkg").symlink_to(tmp_path / "gis.gpkg")
    (folder / "weather" / "2020").symlink_to(tmp_path / "archive")
    (folder / "link.geojson").symlink_to("lines.geojson")
    (folder / "dangling.csv").symlink_to("new_fires.csv")
    os.link(folder / "lines.geojson", folder / "twin.geojson")
    (tmp_path / "shortcut").symlink_to(folder)
    use_home(monkeypatch, tmp_path, folder / "region.toml")
    monkeypatch.chdir(folder)
    return load_region()


@pytest.mark.parametrize(
    "output",
    [
        *("lines.geojson", "region.toml", "dem.tif", "cover.tif", "weather/../lines.geojson"),
        *("link.geojson", "twin.geojson", "../shortcut/lines.geojson", "../gis.gpkg", "districts.gpkg"),
        *("north.dbf", "north.PRJ", "north.shx", "dem.tif.aux.xml", "../gis.gpkg-wal", "boundary.gdb/a.csv"),
        *("spans.csv", "dangling.csv", "weather/2021/day_1.nc", "../archive/day_1.nc"),
        *(
            "../maps/valley/fire_risk/a.tif",
            "../other_store/a.nc",
            "../mlflow/mlflow.db",
            "../downloads/a.tif",
        ),
    ],
)
def test_refused(region, output):
    with pytest.raises(FireOpsError, match="choose another"):
        require_free([Path(output)], region)


@pytest.mark.parametrize(
    "output",
    ["north.csv", "lines.gpkg", "dem.nc", "out/spans.csv", "weather/day_1.nc", "../a.nc", "../maps/a.nc"],
)
def test_allowed_and_allowed_again(region, output):
    for _ in range(2):
        require_free([path := Path(output)], region)
        path.parent.mkdir(exist_ok=True)
        path.write_text("an export")


@pytest.mark.parametrize(
    "command",
    [
        ("export", "lines", TODAY, TODAY, "lines.geojson"),
        ("verify", TODAY, TODAY, "--out", "region.toml"),
        ("study", "occurrence", "--out", "."),
        ("study", "lightning", "--out", "."),
    ],
)
def test_every_command_with_an_output_asks_first(region, command):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    assert "is an input" in fire_ops(*command, ok=False)
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before
