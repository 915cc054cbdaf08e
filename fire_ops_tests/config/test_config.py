import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from fire_ops.config import Region, load_region
from fire_ops.errors import FireOpsError
from fire_ops.schema.table_format import TableFormat
from fire_ops_tests.homes import SPAIN, fire_ops, use_home

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs" / "configuration.md"


def spain_with(tmp_path, old, new, **options):
    assert old in SPAIN.read_text()
    (path := tmp_path / "region.toml").write_text(SPAIN.read_text().replace(old, new), **options)
    return load_region(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("utc_offset_hours = 1", "", "utc_offset_hours: is missing"),
        ("utc_offset_hours = 1", "utc_offset_hours = 60", "utc_offset_hours: Input should be less"),
        ('crs = "EPSG:3035"', "cell_size = 5", "grid.cell_size: is not a known key"),
        ('crs = "EPSG:3035"', "cell_size_m = 5", "grid.cell_size_m: Input should be greater"),
        ("[2010, 2017]", "[2017, 2010]", "dates.reference_years: must go from"),
        ("[2010, 2017]", "[2001, 2017]", "dates: reference_years must be whole years"),
        ('legend = "corine"', 'legend = "mine"', "static.land_cover.legend: must be one of"),
        ('legend = "corine"', "legend = { forest = [1], grass = [1] }", r"codes \[1\] to more than one"),
        ("cems_fwi =", "wind =", "weather.variables: has no variable wind"),
        ('source = "firms_files"', 'source = "modis"', "fires.source: must be one of"),
        ('source = "firms_files"', "", "fires.source: is missing"),
        ("last_day = 2021-12-31", "last_day = 2001-12-31", "fires: last_day is before"),
        ('boundary = "static/boundary.geojson"', "bounding_box = [4, 36, -9, 44]", "bounding_box: must be"),
        ('boundary = "static/boundary.geojson"', "", "either boundary or bounding_box"),
        ("[grid]", '[labels]\nsatellites = ["NOAA-20"]\n[grid]', "labels.min_confidence_pct"),
        ("[grid]", "[grid", "is not TOML"),
    ],
)
def test_errors_name_the_key(tmp_path, old, new, message):
    with pytest.raises(FireOpsError, match=message):
        spain_with(tmp_path, old, new)


def test_paths_follow_the_file_or_the_variable(tmp_path, monkeypatch):
    monkeypatch.delenv("FIRE_OPS_TEST_DATA", raising=False)
    as_notepad_saves = {"encoding": "utf-8-sig", "newline": "\r\n"}
    region = spain_with(tmp_path, "../../../shared/data", "data", **as_notepad_saves)
    assert region.boundary.files == (tmp_path / "data/spain/static/boundary.geojson",)
    monkeypatch.setenv("FIRE_OPS_TEST_DATA", "/elsewhere")
    assert str(load_region(SPAIN).boundary.files[0]) == "/elsewhere/spain/static/boundary.geojson"


@pytest.mark.parametrize(
    ("preset", "area"),
    [("sichuan", []), ("daxinganling", []), ("other", ["--box", -9.6, 36.9, -6.1, 42.2, "--utc-offset", 0])],
)
def test_init_writes_a_live_region_and_overwrites_nothing(tmp_path, monkeypatch, preset, area):
    use_home(monkeypatch, tmp_path, tmp_path / "region.toml")
    fire_ops("init", preset, *area)
    region = load_region()
    assert (region.weather.source, region.forecast.source, region.labels.satellites) == (
        "era5",
        "ecmwf",
        ("NOAA-20",),
    )
    assert region.downloads.layers == ("elevation", "land_cover", "roads", "settlements", "lines")
    assert "exists already" in fire_ops("init", preset, *area, ok=False)
    if preset == "sichuan":
        assert region.boundary.paths() == [tmp_path / "sichuan.geojson"]
        assert load_region(tmp_path / "region_study.toml").labels.satellites == ("Terra", "Aqua")


def test_a_bad_init_leaves_no_file(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path, tmp_path / "region.toml")
    assert "Give the area" in fire_ops("init", "other", ok=False)
    assert "bounding_box" in fire_ops("init", "other", "--box", 5, 40, 1, 42, "--utc-offset", 0, ok=False)
    assert "FIRE_OPS_CONFIG" in fire_ops("doctor", ok=False)


def keys_of(annotation):
    """Return the keys of every table that a field may be, with those of the tables within."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return set(fields).union(*(keys_of(field.annotation) for field in fields.values()))
    return set().union(*map(keys_of, get_args(annotation)))


def listed(heading):
    """Return the words in code type in the first column of the reference's section."""
    (section,) = (part for part in REFERENCE.read_text().split("\n## ") if part.startswith(heading))
    cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
    return set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", cells))))


def test_the_reference_has_every_key_in_its_table():
    shared = listed("Files")
    assert shared == {"files", *TableFormat.model_fields}
    top = listed("The region") - {"data_folder"}
    assert top <= Region.model_fields.keys()
    for table in Region.model_fields.keys() - top:
        # `downloads.layers` is derived from the word "download".
        keys = keys_of(Region.model_fields[table].annotation) - {"layers"}
        assert keys - shared <= listed(f"`[{table}]`") <= keys, table


def test_the_reference_has_every_environment_variable():
    code = "".join(path.read_text() for path in (ROOT / "fire_ops").rglob("*.py"))
    read = re.findall(r'environ\.get\("([A-Z_]+)"', code) + re.findall(r'"(FIRE_OPS_[A-Z_]+)"', code)
    assert set(read) <= listed("Environment")
