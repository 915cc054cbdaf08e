"""Nights on which something has gone wrong."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
import xarray as xr

from fire_ops import at, home
from fire_ops.bulletin import alerts
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY
from fire_ops_tests.browser import free_port
from fire_ops_tests.bulletin.cases import SECRET
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, on_morning, words_of
from fire_ops_tests.standins.server import Reply

pytestmark = pytest.mark.long


@pytest.fixture
def inputs(island):
    """The island's input files, on the morning of its last day."""
    with on_morning():
        yield home.home() / "demo"


def change(path, how):
    how(xr.load_dataset(path)).to_netcdf(path)


def latest_page(region):
    return words_of(Path(Pipeline(region).store.root, "bulletin", "latest.html"))


def test_a_correction_on_the_same_day_is_a_new_edition(island, inputs):
    original = (inputs / "weather_2025.nc").read_bytes()
    winter = xr.load_dataset(inputs / "weather_2021.nc")[["pr", "hurs", "hursmin"]]
    downpour = winter.isel(time=int(winter.pr.mean(["lat", "lon"]).argmax("time")), drop=True)
    change(
        inputs / "weather_2025.nc",
        lambda weather: weather.assign(
            {
                name: weather[name].where(weather.time.dt.date != TODAY - DAY, wet)
                for name, wet in downpour.items()
            }
        ),
    )
    fire_ops("nightly")
    drenched = Outlook(island, TODAY)
    before = drenched.fire_risk.read(TODAY)["probability"]
    (inputs / "weather_2025.nc").write_bytes(original)
    fire_ops("nightly")
    corrected = Outlook(island, TODAY)
    assert corrected.store.folder == f"{drenched.store.folder}.2"
    assert np.nansum(corrected.fire_risk.read(TODAY)["probability"]) > 2 * np.nansum(before)
    np.testing.assert_array_equal(drenched.fire_risk.read(TODAY)["probability"], before)
    assert not corrected.superseded(["weather", "feature_grid", "fire_risk", "line_risk"])


def test_bad_forecast_and_fire_files_are_passed_over_and_named(island, inputs):
    change(inputs / "weather_2025.nc", lambda weather: weather.isel(time=slice(-1)))
    (inputs / f"forecasts/{TODAY}.nc").write_text("<html>")
    shutil.copy(inputs / f"forecasts/{TODAY - DAY}.nc", inputs / "forecasts/2025-02-30.nc")
    (inputs / "modis_2022.csv").write_text("<html>")
    output = fire_ops("nightly")
    assert all(
        name in output and name in latest_page(island)
        for name in (f"{TODAY}.nc", "2025-02-30.nc", "modis_2022.csv")
    )
    assert (
        Outlook(island, TODAY).fire_risk.records([TODAY])[TODAY].provenance["source"]
        == f"forecast of {TODAY - DAY}"
    )


def test_without_its_maps_a_night_gives_fire_weather_and_fails(island, inputs):
    Pipeline(island).store.withdraw("weather", TODAY - 40 * DAY)
    output = fire_ops("nightly", ok=False)
    assert f"weather is not published for {TODAY - 40 * DAY}" in output
    assert "Fire weather only" in latest_page(island)


def test_a_champion_refuses_other_ground_even_behind_a_mosaic(island, inputs):
    rasterio.shutil.copy(inputs / "land_cover.tif", inputs / "land_cover.vrt", driver="VRT")
    pipeline = Pipeline(edit_region("land_cover.tif", "land_cover.vrt"))
    pipeline.static_layers.update()
    with rasterio.open(inputs / "land_cover.tif", "r+") as raster:
        raster.write(np.maximum(raster.read(), 60))  # all fuel becomes bare ground
    assert "fuel_share" in fire_ops("backfill", TODAY, TODAY, ok=False)


def test_risk_on_outdated_features_is_not_exported(island, inputs, tmp_path):
    change(
        inputs / "weather_2025.nc",
        lambda weather: weather.assign(pr=weather.pr.where(weather.time.dt.month != 6, 1e-4)),
    )
    Pipeline(island).weather.update([TODAY.replace(month=6)])
    assert "feature_grid is out of date" in fire_ops(
        "export", "risk", TODAY, TODAY, tmp_path / "risk.nc", ok=False
    )


def test_a_corrected_file_stops_exports_and_answers_until_it_is_backfilled(island, inputs, tmp_path):
    change(
        inputs / "weather_2025.nc",
        lambda weather: weather.assign(
            tasmax=weather.tasmax.where(weather.time.dt.date != TODAY, weather.tasmax + 3).assign_attrs(
                weather.tasmax.attrs
            )
        ),
    )
    fire_ops("export", "risk", TODAY - DAY, TODAY - DAY, tmp_path / "risk.nc")
    refusal = fire_ops("export", "risk", TODAY - DAY, TODAY, tmp_path / "risk.nc", ok=False)
    assert f"out of date for {TODAY}, since an input has changed" in refusal
    longitude, latitude = (axis[300] for axis in Pipeline(island).grid.centres_lon_lat)
    points = pd.DataFrame(
        {"time": [str(TODAY - DAY), str(TODAY)], "longitude": longitude, "latitude": latitude}
    )
    assert at(points)["probability"].notna().tolist() == [True, False]

    edit_region('files = "lines.geojson"', 'files = "lines.geojson"\nmax_span_m = 500')
    assert "out of date" in fire_ops(
        "export", "lines", TODAY - DAY, TODAY - DAY, tmp_path / "lines.csv", ok=False
    )


def test_a_waiting_alert_follows_an_address_whose_token_was_mended(island, inbox, monkeypatch):
    inbox.fail(SECRET, Reply("expired", 401))
    with pytest.raises(FireOpsError, match="They are kept"):
        alerts.announce_failure(island, TODAY, "The disk is full.")
    monkeypatch.setenv(alerts.ALERT_URLS, inbox.address.replace(SECRET, "mended"))
    before_any_is_due = island.night_of(TODAY)
    assert [alerts.announce_if_overdue(Pipeline(island), before_any_is_due) for _ in range(2)] == [1, 0]
    assert "The disk is full." in inbox.take("failed")[0]


def test_without_mlflow_a_model_that_has_no_copy_costs_only_its_own_map(island, inputs, monkeypatch):
    (home.home() / "champions" / "demo_lightning.zip").unlink()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    output = fire_ops("nightly")
    assert "used its copy of demo_occurrence" in output
    assert "Fault in lightning_index: MLflow does not answer" in output
    assert "Fire weather only" not in latest_page(island)
