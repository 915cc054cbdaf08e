"""The lightning model in a region: training, review, and daily rasters."""

import re
import subprocess
import sys
from dataclasses import replace
from datetime import date

import geopandas as gpd
import mlflow
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr

from fire_ops.config import region_path
from fire_ops.errors import FireOpsError
from fire_ops.lightning import baselines, recipes
from fire_ops.lightning.variables import PLACE
from fire_ops.products.catalog import Pipeline
from fire_ops.products.lightning import LAYERS, SIDE_CODES
from fire_ops.products.lightning_inputs import grid_weather
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY, between
from fire_ops.training import lightning as lightning_training
from fire_ops.training.lightning import unfinished_labels
from fire_ops_tests.homes import TODAY, edit_region, fire_ops

WINTER = date(2025, 1, 15)


@pytest.fixture
def brief_training(monkeypatch):
    brief = replace(
        recipes.QUICK, ordinary_days=3000, fire_like_days=500, paper=replace(recipes.QUICK.paper, epochs=2)
    )
    monkeypatch.setattr(lightning_training, "QUICK", brief)


def configure(*lines):
    return edit_region("[lightning]", "\n".join(["[lightning]", *lines]))


def rewrite_records(region, change):
    for path in region.lightning.paths():
        change(pd.read_csv(path, parse_dates=["date"])).to_csv(path, index=False)


def files_of(pipeline, day):
    return [pipeline.store.read("lightning_index", day, f"{name}.tif") for name in LAYERS]


def train_and_promote(region):
    version = lightning_training.train(Pipeline(region), 2024)["version"]
    fire_ops("promote", "lightning", version)
    return Pipeline(region).lightning_index


def test_a_summer_day_is_mapped_and_a_winter_day_is_masked(island):
    pipeline = Pipeline(island)
    index = pipeline.lightning_index
    index.update([WINTER])
    summer, winter = index.read(TODAY), index.read(WINTER)
    assert np.isnan(list(winter.values())).all()
    assert np.isfinite(list(summer.values())).mean() > 0.95
    np.testing.assert_array_equal(summer["side"] == 0, summer["mci"] >= 50)
    with rasterio.open(pipeline.store.path(index.name, TODAY, "mci.tif")) as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert "not how dangerous" in raster.descriptions[0]
        about = {"model": "demo_lightning", "in_training": "0", "fitted_on_weather_from": "grid"}
        assert about.items() <= raster.tags().items()


def test_the_rasters_hold_what_the_registered_pyfunc_gives_for_training_weather(island):
    pipeline = Pipeline(island)
    index = pipeline.lightning_index
    cells = pd.DataFrame(dict(zip(PLACE, pipeline.grid.centres_lon_lat, strict=True)))
    weather = grid_weather(index.inputs.daily_grid(between(TODAY - 60 * DAY, TODAY)))
    pyfunc = mlflow.pyfunc.load_model(f"models:/{index.champion.name}@champion")
    exact = pyfunc.predict(weather.at(cells.assign(date=pd.Timestamp(TODAY))))
    exact["side"] = exact["side"].map(SIDE_CODES)
    for name, values in index.read(TODAY).items():
        np.testing.assert_array_equal(np.isnan(values), exact[name].isna())
        # A patch is scored at one of its cells. The others have the same weather, a few kilometres away.
        assert np.nanmedian(abs(values - exact[name])) <= 0.1 * np.nanmean(abs(values))


def test_any_chunking_gives_the_same_bytes(island):
    pipeline, days = Pipeline(island), [TODAY - 9 * DAY, TODAY]
    in_a_month = [files_of(pipeline, day) for day in days]
    for day in days:
        assert pipeline.lightning_index.update([day], force=True) == [day]
    assert [files_of(pipeline, day) for day in days] == in_a_month
    assert pipeline.lightning_index.update(days) == []


def test_the_outlook_scores_forecast_days(island):
    ahead = Outlook(island, TODAY)
    ahead.issue_weather()
    ahead.issue(ahead.feature_grid)
    ahead.issue(ahead.lightning_index)
    last = TODAY + 7 * DAY
    assert ahead.lightning_index.require([last])[last].provenance["status"] == "forecast"
    assert np.isfinite(ahead.lightning_index.read(last)["mci"]).mean() > 0.95
    assert not Pipeline(island).lightning_index.records([last])


@pytest.mark.long
def test_later_fires_and_other_causes_leave_no_trace_and_a_worse_model_is_refused(island, brief_training):
    def with_others(fires):
        fires = fires[fires["date"] < "2025-07"].assign(cause=1)
        return pd.concat([fires, fires.assign(cause=4, date=fires["date"] - pd.Timedelta(days=100))])

    rewrite_records(island, with_others)
    assert "several causes (1, 4)" in fire_ops("train", "lightning", "--until", 2024, ok=False)
    pipeline = Pipeline(configure("causes = [1]"))
    assert "clearly worse" in fire_ops("train", "lightning", "--until", 2024, "--promote", ok=False)
    tags, version = pipeline.registry.tags("lightning"), pipeline.lightning_index.model
    assert tags[1]["data_fingerprint"] == tags[2]["data_fingerprint"]
    assert (tags[1]["objections"], pipeline.lightning_index.champion.number) == ("none", 1)
    assert (version.facts.train_until, version.model.card.last_year) == (2023, 2024)


def test_cells_outside_the_sectors_are_masked(island, brief_training):
    districts = region_path().with_name("districts.geojson")
    gpd.read_file(districts)[:-1].to_file(districts)
    index = train_and_promote(configure('sectors = "districts.geojson"'))
    assert index.update([TODAY]) == [TODAY]
    sectors = index.inputs.sectors_at(*index.region_grid.grid.centres_m)
    assert len(index.model.sectors) == 5
    assert 0.02 < pd.isna(sectors).mean() < 0.5
    np.testing.assert_array_equal(np.isnan(index.read(TODAY)["mci"]), pd.isna(sectors))


@pytest.mark.parametrize("source", ["stations", "records"])
def test_a_model_of_other_weather_scores_the_grid_only_when_told_to(island, brief_training, source):
    daily = Pipeline(island).lightning_index.inputs.daily_grid(between(date(2023, 1, 1), TODAY))
    if source == "records":
        rewrite_records(island, grid_weather(daily).at)
        region = configure("own_weather = true")
    else:
        days = daily.isel(latitude=4, longitude=6).to_dataframe().rename_axis("date").assign(station="a")
        days.to_csv(region_path().with_name("days.csv"))
        days[["station", *PLACE]][:1].to_csv(region_path().with_name("stations.csv"), index=False)
        region = configure('stations = "stations.csv"', 'station_weather = "days.csv"')
    lightning_training.train(Pipeline(region), 2024)
    refusal = fire_ops("promote", "lightning", 2, ok=False)
    assert re.search(f"fitted on weather from {source}.*apply_to_grid", refusal)
    index = Pipeline(configure("apply_to_grid = true")).lightning_index
    fire_ops("promote", "lightning", 2)
    with pytest.raises(FireOpsError, match="apply_to_grid"):
        Pipeline(region).lightning_index.update([TODAY])
    index.update([TODAY])
    assert index.records([TODAY])[TODAY].provenance["fitted_on_weather_from"] == source
    assert np.isfinite(index.read(TODAY)["mci"]).mean() > 0.95


@pytest.mark.parametrize(
    ("change", "setting", "message"),
    [
        (lambda fires: fires[:9], "", "training split .* has too few"),
        (lambda fires: fires[fires["date"].dt.year != 2024], "", "calibration split .* is empty"),
        (lambda fires: fires.assign(cause="arson"), "causes = ['rayo']", "no fire has the cause rayo.*arson"),
        (lambda fires: fires, "causes = [1]", "no cause column"),
        (lambda fires: fires.assign(longitude=-fires["longitude"]), "", "lack their minus sign"),
    ],
)
def test_bad_records_register_nothing(island, change, setting, message):
    rewrite_records(island, change)
    pipeline = Pipeline(configure(setting))
    with pytest.raises(FireOpsError, match=message):
        lightning_training.train(pipeline, 2024)
    assert list(pipeline.registry.tags("lightning")) == [1]


def test_labels_are_finished_to_the_end_of_the_records_period(island):
    assert unfinished_labels(Pipeline(island), [TODAY, TODAY + DAY]) == [TODAY + DAY]
    newest = pd.read_csv(island.lightning.paths()[-1], parse_dates=["date"])["date"].max().date()
    open_ended = island.model_copy(
        update={"lightning": island.lightning.model_copy(update={"last_day": None})}
    )
    assert unfinished_labels(Pipeline(open_ended), [newest, newest + DAY]) == [newest + DAY]


@pytest.mark.long
def test_the_study_uses_the_region(island, brief_training, tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "COMPONENTS", (1,))
    fire_ops("study", "lightning", "--out", tmp_path / "out")
    report = (tmp_path / "out" / "report.md").read_text()
    assert "Weather is from grid" in report
    assert all(f"| {part} |" in report for part in ("calibration | 2024-2024 | 120", "test | 2025-2025"))
    assert "give them all" in fire_ops("study", "lightning", "--out", tmp_path, "--sector", "x", ok=False)


def test_a_pipeline_does_not_import_torch():
    code = "import sys, fire_ops.products.catalog; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.long
@pytest.mark.timeout(2400)
def test_spain_has_lightning_rasters_in_july_and_none_in_january(spain, tmp_path):
    index = Pipeline(spain).lightning_index
    assert (index.model.facts.train_until, index.model.model.card.last_year) == (2017, 2019)
    assert np.isnan(list(index.read(date(2020, 1, 15)).values())).all()
    fire_ops("export", "lightning", "2020-07-01", "2020-07-31", path := tmp_path / "july.nc")
    july = xr.load_dataset(path)
    assert 0.6 < july["mci"].count() / (31 * index.region_grid.grid.size) < 0.95

    fires, grid = index.inputs.fires(date(2020, 7, 1), date(2020, 7, 31)), index.region_grid.grid
    cells = grid.cell_at(*grid.project(fires["longitude"], fires["latitude"]))
    lift = july["lift"].values[:, grid.inside][:, cells]
    on_the_day = lift[fires["date"].dt.day - 1, np.arange(len(fires))]
    assert np.nanmedian(on_the_day) > 2 * np.nanmedian(lift)
