"""Backfills and nights on the island, through the command and real Dagster runs."""

import json
import shutil
from datetime import date
from pathlib import Path

import dagster as dg
import geopandas as gpd
import numpy as np
import pytest
import rasterio
import xarray as xr
from dagster._core.events import AssetMaterializationPlannedData

from fire_ops import home
from fire_ops.orchestration.runs import Runner
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, on_morning

DAILY = ("weather", "detections", "fire_events", "feature_grid", "fire_risk", "line_risk")
WEEK = between(TODAY - 6 * DAY, TODAY)


def records(region, days):
    return {name: Pipeline(region).store.records(name, days) for name in DAILY}


def digests(region, days):
    return {
        (name, day): record.digest
        for name, each in records(region, days).items()
        for day, record in each.items()
    }


def written(region):
    return {path: path.stat().st_mtime_ns for path in Path(Pipeline(region).store.root).rglob("*.*")}


def change_weather(year, change):
    path = home.home() / "demo" / f"weather_{year}.nc"
    change(xr.load_dataset(path)).to_netcdf(path)


@pytest.mark.long
def test_shuffled_chunks_give_the_same_files_as_one_run(island):
    days = between(date(2024, 12, 20), date(2025, 1, 12))
    fire_ops("backfill", days[0], days[-1])
    in_order = digests(island, days)
    assert len(in_order) == len(DAILY) * len(days)
    for name, day in in_order:
        Pipeline(island).store.withdraw(name, day)
    for first, last in ((17, 23), (0, 4), (12, 12), (5, 11), (13, 16)):
        fire_ops("backfill", days[first], days[last])
    assert digests(island, days) == in_order


@pytest.mark.long
def test_a_second_run_writes_nothing_unless_forced(island):
    before, content = written(island), digests(island, WEEK)
    assert f"{WEEK[0]} to {TODAY}: up to date" in fire_ops("backfill", WEEK[0], TODAY)
    assert written(island) == before
    assert "fire_risk 7" in fire_ops("backfill", WEEK[0], TODAY, "--force")
    assert written(island) != before
    assert digests(island, WEEK) == content


def test_current_days_need_a_run_only_while_dagster_shows_them_otherwise(island):
    fire_ops("backfill", WEEK[0], TODAY)
    runner = Runner(island, (said := []).append)
    instance, key = runner.instance, runner.graph.keys["fire_risk"]

    def runs_for_a_backfill():
        before = instance.get_runs_count()
        runner.backfill(WEEK[0], TODAY)
        assert "up to date" in said[-1]
        return instance.get_runs_count() - before

    def fail_a_day():
        planned = dg.DagsterEvent(
            "ASSET_MATERIALIZATION_PLANNED",
            "job",
            event_specific_data=AssetMaterializationPlannedData(key, str(WEEK[2])),
        )
        instance.report_dagster_event(planned, instance.get_runs(limit=1)[0].run_id)

    def report(asset, partition=None):
        tags = {"dagster/data_version": "other"}
        instance.report_runless_asset_event(dg.AssetMaterialization(asset, partition=partition, tags=tags))

    assert runs_for_a_backfill() == 0
    for mislead in (
        fail_a_day,
        lambda: report(key, str(WEEK[1])),
        lambda: report(runner.graph.key("occurrence_champion")),
    ):
        mislead()
        assert [runs_for_a_backfill(), runs_for_a_backfill()] == [1, 0]


def test_a_changed_day_reaches_later_days_and_no_earlier_one(island):
    def downpour(weather):
        weather["pr"].loc[str(WEEK[3])] = 40 / 86_400
        return weather

    before = digests(island, WEEK)
    change_weather(TODAY.year, downpour)
    fire_ops("backfill", WEEK[0], TODAY)
    changed = {key for key, digest in digests(island, WEEK).items() if digest != before[key]}
    later = {(name, day) for name in ("feature_grid", "fire_risk", "line_risk") for day in WEEK[3:]}
    assert changed == {("weather", WEEK[3]), *later}


@pytest.mark.long
def test_a_new_champion_brings_risk_up_to_date(island):
    fire_ops("train", "occurrence", "--until", TODAY.year)
    assert "fire_risk" not in fire_ops("backfill", TODAY, TODAY)
    for version in (2, 1):
        fire_ops("promote", "occurrence", version)
        assert f"{TODAY}: fire_risk 1, line_risk 1 " in fire_ops("backfill", TODAY, TODAY)
        provenance = records(island, [TODAY])["line_risk"][TODAY].provenance
        assert (provenance["model_version"], provenance["in_training"]) == (version, version == 2)


def test_a_damaged_or_deleted_file_is_made_again(island):
    store, content = Pipeline(island).store, digests(island, WEEK)
    Path(store.path("fire_risk", WEEK[0], "class.tif")).unlink()
    store.write(store.path("feature_grid", TODAY, "nc"), b"damaged")
    assert "feature_grid 1, fire_risk 1 " in fire_ops("backfill", WEEK[0], TODAY)
    assert digests(island, WEEK) == content


def test_stored_files_open_directly_and_say_that_they_are_simulated(island):
    store = Pipeline(island).store
    features = xr.load_dataset(store.path("feature_grid", TODAY, "nc"))
    assert (features.time.dt.date.item(), features.rain_30d_mm.units, features.status) == (
        TODAY,
        "mm",
        "final",
    )
    assert "simulated" in features.simulated
    assert gpd.read_parquet(store.path("fire_events", TODAY, "parquet")).crs == "EPSG:4326"
    with rasterio.open(store.path("fire_risk", TODAY, "class.tif")) as raster:
        assert (raster.nodata, raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (255, "COG")
        assert raster.colormap(1)[1] != raster.colormap(1)[5] != raster.colormap(1)[0]
        assert "simulated" in raster.tags()
        outside = raster.read(1) == 255
    with rasterio.open(store.path("fire_risk", TODAY, "probability.tif")) as raster:
        np.testing.assert_array_equal(raster.read_masks(1) == 0, outside)


def test_days_beyond_the_labels_get_risk_but_no_events(island):
    region = edit_region(f"last_day = {TODAY}", f"last_day = {WEEK[2]}")
    fire_ops("backfill", WEEK[0], TODAY)
    published = records(region, WEEK)
    assert (list(published["fire_events"]), list(published["fire_risk"])) == (WEEK[:3], WEEK)


def test_a_hole_in_the_weather_is_unknown_not_low(island):
    change_weather(
        TODAY.year, lambda weather: weather.where((weather.time.dt.date != TODAY) | (weather.lon < -19.9))
    )
    fire_ops("backfill", TODAY, TODAY)
    pipeline = Pipeline(island)
    risk, (longitude, _) = pipeline.fire_risk.read(TODAY), pipeline.grid.centres_lon_lat
    assert (
        set(risk["danger_class"][longitude > -19.9])
        == set(pipeline.line_risk.read_cells(TODAY)[longitude > -19.9])
        == {0}
    )
    assert np.isfinite(risk["probability"][longitude < -20.1]).all()


def crop_land_cover():
    with rasterio.open(path := home.home() / "demo" / "land_cover.tif") as raster:
        west_half, profile = raster.read()[..., :110], raster.profile | {"width": 110}
    with rasterio.open(path, "w", **profile) as raster:
        raster.write(west_half)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            lambda: change_weather(2025, lambda weather: weather.drop_sel(time="2025-03-03")),
            "no complete weather for 2025-03-03",
        ),
        (
            lambda: change_weather(2025, lambda w: w.assign(tasmax=w.tasmax.assign_attrs(units="degC"))),
            "gives an impossible",
        ),
        (crop_land_cover, "% of the region without data"),
    ],
)
def test_bad_input_is_one_clear_error_and_publishes_nothing(island, fault, message):
    fault()
    before = written(island)
    assert message in fire_ops("backfill", "2025-03-01", "2025-03-05", ok=False)
    assert written(island) == before


def test_without_a_champion_there_is_no_risk_map(island, tmp_path):
    shutil.rmtree(home.home() / "mlflow")
    before = written(island)
    assert "no champion yet" in fire_ops("backfill", "2025-03-01", "2025-03-05")
    assert "no champion: run `fire-ops train" in fire_ops(
        "export", "risk", TODAY, TODAY, tmp_path / "risk.nc", ok=False
    )
    assert written(island) == before
    assert not (tmp_path / "risk.nc").exists()


@pytest.mark.long
def test_a_champion_for_other_normals_does_not_hold_up_the_features(island):
    region = edit_region("[2022, 2024]", "[2023, 2024]")
    assert "reference_years changed" in fire_ops("backfill", "2024-12-31", "2025-01-01", ok=False)
    assert Pipeline(region).feature_grid.outdated([date(2024, 12, 31), date(2025, 1, 1)]) == []


@pytest.mark.long
def test_the_outlook_reaches_a_week_ahead_and_is_never_rewritten(island):
    with on_morning():
        fire_ops("nightly")
    outlook = Outlook(island, TODAY)
    assert outlook.issued(outlook.line_risk) == between(TODAY, TODAY + 7 * DAY)
    provenance = json.loads(Path(outlook.store.path("fire_risk", TODAY + DAY, "json")).read_text())[
        "provenance"
    ]
    assert (provenance["status"], provenance["source"]) == ("forecast", f"forecast of {TODAY}")
    assert Pipeline(island).fire_risk.records([TODAY + DAY]) == {}

    issued = {path: time for path, time in written(island).items() if "/outlook/" in str(path)}
    shutil.copy(home.home() / f"demo/forecasts/{TODAY - DAY}.nc", home.home() / f"demo/forecasts/{TODAY}.nc")
    fire_ops("nightly", "--date", TODAY)
    assert issued.items() <= written(island).items()


def test_a_check_with_nothing_to_check_does_not_pass(island):
    edit_region(f"last_day = {TODAY}\n\n[static]", "last_day = 2024-12-31\n\n[static]")
    shutil.rmtree(f"{Pipeline(island).store.root}/detections/2025")
    fire_ops("backfill", TODAY, TODAY)
    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))

    def last(asset, name):
        return instance.get_latest_asset_check_evaluation_record(
            dg.AssetCheckKey(dg.AssetKey(["demo", asset]), name)
        )

    assert last("feature_grid", "fwi_agrees_with_cems").status.name == "PLANNED"  # which shows as skipped
    assert last("firms_detections", "days_are_intact").status.name != "SUCCEEDED"
    assert last("fire_risk", "days_are_intact").status.name == "SUCCEEDED"


@pytest.mark.parametrize(("word", "forced"), [("no", False), ("Yes", True)])
def test_the_force_tag_means_what_it_says(island, word, forced):
    runner = Runner(island, (said := []).append)
    runner.run("backfill", "", {"fire_ops/force": word}, asset_selection=[runner.graph.keys["region_grid"]])
    assert ("region_grid" in said[0]) == forced


@pytest.mark.long
def test_a_perfect_forecast_gives_the_days_own_risk(island):
    issue_day = WEEK[0]
    shutil.copy(home.home() / "demo/weather_2025.nc", home.home() / f"demo/forecasts/{issue_day}.nc")
    fire_ops("nightly", "--date", issue_day)
    foreseen, actual = (
        pipeline.fire_risk.read(TODAY)
        for pipeline in (Outlook(island, issue_day, replay=True), Pipeline(island))
    )
    np.testing.assert_array_equal(foreseen["probability"], actual["probability"])


def test_doctor_passes_a_working_region_and_names_a_missing_file(island):
    edit_region("[dates]", f"[dates]\nlast_day = {TODAY}")
    report = fire_ops("doctor")
    assert "demo_occurrence version 1 is the champion" in report
    assert "Next: fire-ops serve" in report
    (home.home() / "demo" / "roads.geojson").unlink()
    assert "FAIL static layers: No file matches" in fire_ops("doctor", ok=False)
