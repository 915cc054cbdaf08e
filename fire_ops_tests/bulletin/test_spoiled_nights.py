"""Spoil one input of a night at a time: the bulletin is never absent, and never calmer without a warning."""

import os
import random
import shutil
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from fire_ops import home
from fire_ops.bulletin.gathering import gather
from fire_ops.config import load_region
from fire_ops.errors import FireOpsError
from fire_ops.lines.risk import SEVERITY
from fire_ops.orchestration.runs import Runner
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.classes import UNKNOWN
from fire_ops.schema.days import DAY
from fire_ops.sources.fires.fire_files import LocalFires
from fire_ops_tests.bulletin.cases import SECRET
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, words_of

SEEDS = range(int(os.environ.get("FIRE_OPS_TEST_SEEDS", "1")))
WEEK = slice(str(TODAY - 7 * DAY), None)
WRONG_UNITS = {
    "tasmax": ["degF"],
    "sfcWindmax": ["km h-1", "knot", "mile h-1"],
    "sfcWind": ["km h-1", "knot"],
    "hursmin": ["1"],
}


def spoil_weather(path, how, draw):
    weather = xr.load_dataset(path)
    recent = weather.sel(time=WEEK)["time"]
    latitude, longitude = weather["tasmax"].dims[1:]
    match how:
        case "wrong unit":
            name = draw.choice(list(WRONG_UNITS))
            weather[name].attrs["units"] = draw.choice(WRONG_UNITS[name])
        case "frozen":
            for values in weather.values():
                values.loc[{"time": recent}] = values.sel(time=recent[0]).values
        case "half blank":
            axis = draw.choice([latitude, longitude])
            weather = weather.where((weather[axis] > weather[axis].median()) | (weather["time"] < recent[0]))
        case "axes swapped":
            weather = weather.assign_coords({latitude: weather[latitude].values[::-1]})
    weather.to_netcdf(path, engine="scipy")


def spoil_fires(path, how, draw):
    fires = pd.read_csv(path)
    match how:
        case "wrong unit":
            fires[["latitude", "longitude"]] = np.radians(fires[["latitude", "longitude"]])
        case "frozen":
            fires = fires[fires["acq_date"] < WEEK.start]
        case "half blank":
            fires.loc[len(fires) // 2 :, draw.choice(["latitude", "acq_date"])] = None
        case "axes swapped":
            fires = fires.rename(columns={"latitude": "longitude", "longitude": "latitude"})
    fires.to_csv(path, index=False)
    if how == "frozen":
        os.utime(path, (written_s := pd.Timestamp(WEEK.start).timestamp(), written_s))


def spoil_lines(path, how, _):
    lines = gpd.read_file(path)
    moved = {"wrong unit": np.radians, "axes swapped": np.fliplr}.get(how)
    half = lines.index >= len(lines) // 2
    lines.loc[half, "geometry"] = shapely.transform(lines.geometry[half], moved) if moved else None
    lines.to_file(path)


INPUTS = {
    f"weather_{TODAY.year}.nc": spoil_weather,
    f"forecasts/{TODAY}.nc": spoil_weather,
    f"modis_{TODAY.year}.csv": spoil_fires,
    "lines.geojson": spoil_lines,
}
WAYS = ("wrong unit", "frozen", "half blank", "axes swapped", "truncated", "deleted")


def shown():
    return gather(Pipeline(load_region(), TODAY), TODAY)


def is_calmer(spoiled, clean):
    """Tell whether anything at all gives less cause for worry. Unknown does too, until it is explained."""
    if len(spoiled.days) < len(clean.days) or not spoiled.today.has_model or not spoiled.burning.is_known:
        return True
    for risk, truth in zip(spoiled.days, clean.days, strict=True):
        classes, true_classes = risk.cells["danger_class"], truth.cells["danger_class"]
        if ((classes > true_classes) | (classes == UNKNOWN) & (true_classes != UNKNOWN)).any():
            return True
        by_span, true_by_span = (each.spans.set_index("span_id")["line_class"] for each in (risk, truth))
        if (SEVERITY[by_span.reindex(true_by_span.index, fill_value=4)] > SEVERITY[true_by_span]).any():
            return True
    return len(spoiled.burning.threats) < len(clean.burning.threats)


def forget_tonight(region):
    root = Path(Pipeline(region).store.root)
    shutil.rmtree(root / "bulletin")
    shutil.rmtree(root / "outlook" / "2025" / str(TODAY))
    return root / "bulletin" / "latest.html"


@pytest.mark.long
def test_a_clean_night_does_not_warn(issued, inbox):
    page = forget_tonight(issued)
    assert "Warning" not in fire_ops("nightly")
    assert "alarm fault" not in words_of(page)
    assert "Fire data: up to " in words_of(page)
    assert not inbox.take("incomplete")
    assert "GET /beat" in inbox.calls


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("name", "how"),
    [  # CI spoils each input in two ways, and so in each way at least once
        pytest.param(name, how, marks=pytest.mark.study if (row - column) % 3 else pytest.mark.long)
        for row, name in enumerate(INPUTS)
        for column, how in enumerate(WAYS)
        if (name, how) != ("lines.geojson", "frozen")
    ],
)
def test_a_spoiled_input_never_calms_in_silence(issued, inbox, name, how, seed):
    clean, page = shown(), forget_tonight(issued)
    path, draw = home.home() / "demo" / name, random.Random(f"{name} {how} {seed}")
    if how == "deleted":
        path.unlink()
    elif how == "truncated":
        os.truncate(path, int(path.stat().st_size * draw.uniform(0.2, 0.95)))
    else:
        INPUTS[name](path, how, draw)
    try:
        Runner(issued, print).nightly(TODAY, tonight=True)
    except FireOpsError as error:
        print(error)
    assert page.exists()
    if is_calmer(shown(), clean):
        assert "alarm fault" in words_of(page)
        assert inbox.take("incomplete")


@pytest.mark.long
def test_any_error_in_an_optional_source_leaves_the_bulletin(issued, inbox, monkeypatch):
    def crash(*_):
        raise KeyError(SECRET)

    monkeypatch.setattr(LocalFires, "origins", crash)
    page = forget_tonight(issued)
    output = fire_ops("nightly")
    assert "An unexpected KeyError" in words_of(page)
    assert SECRET not in output + words_of(page)
    assert inbox.take("fire near a line")


@pytest.mark.long
def test_without_any_weather_a_fire_is_still_told(issued, inbox):
    page = forget_tonight(issued)
    for path in (home.home() / "demo").rglob("*.nc"):
        path.unlink()
    shutil.rmtree(Path(Pipeline(issued).store.root, "weather"))
    fire_ops("nightly", ok=False)
    assert "The fire danger is unknown" in words_of(page)
    assert inbox.take("fire near a line")
    assert "GET /beat" not in inbox.calls


@pytest.mark.parametrize("change", ["cell size", "boundary"])
@pytest.mark.long
def test_another_grid_gives_fire_weather_and_fire_alerts(issued, inbox, change):
    if change == "cell size":
        edit_region("[dates]", "[grid]\ncell_size_m = 4000\n[dates]")
    else:
        outline = gpd.read_file(path := issued.boundary.paths()[0])
        west, south, east, north = outline.total_bounds
        outline.clip((west + 0.35 * (east - west), south, east, north)).to_file(path)
    assert "The bulletin shows what could be done" in fire_ops("nightly", ok=False)
    assert "Fire weather only" in words_of(Path(Pipeline(issued).store.root, "bulletin", "latest.html"))
    assert shown().lost_share(shown().today) == 0
    assert inbox.take("fire near a line")
