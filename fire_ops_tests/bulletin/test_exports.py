import io
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
import rasterio
import xarray as xr

import fire_ops as package
from fire_ops.bulletin.night import Night
from fire_ops.config import region_path
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.products.threats import burning_at
from fire_ops.reports import export_tables
from fire_ops.reports.exports import outlook_of
from fire_ops.reports.threat_marks import fire_time
from fire_ops.schema.days import DAY
from fire_ops_tests.bulletin.cases import NAMES, READERS
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, on_morning


@pytest.fixture
def export(shared, tmp_path):
    def run(what, suffix, *options, days=(TODAY - DAY, TODAY)):
        fire_ops("export", what, *days, path := tmp_path / f"{what}.{suffix}", *options)
        return path

    return run


@pytest.mark.parametrize("suffix", READERS)
def test_tables_hold_the_stored_spans(shared, export, suffix):
    table, stored = READERS[suffix](export("lines", suffix)), Pipeline(shared).line_risk.read(TODAY)
    assert len(table) == 2 * len(stored)
    today = table[pd.to_datetime(table["date"]).dt.date == TODAY]
    assert today["span_id"].tolist() == stored["span_id"].tolist()
    for column in ("corridor_probability", "wind_max_ms", "gust_max_ms", "wind_percentile", "length_m"):
        np.testing.assert_allclose(today[column], stored[column], rtol=1e-5)
    assert today.iloc[-1][["line_id", "line_class", "danger_class"]].tolist() == [
        "sea",
        *["Not assessed"] * 2,
    ]
    assert set(table["region"]) == {"Ember Island (simulated)"}
    # A CSV has no other way to keep a spreadsheet from computing a name.
    expected = {"'" + name if suffix == "csv" and name.startswith("=") else name for name in NAMES}
    assert set(table["name"].dropna().str.rpartition(" ")[0]) == expected


@pytest.mark.long
def test_every_table_marks_the_spans_that_a_fire_threatens(shared, export):
    days = (TODAY, TODAY)
    files = {suffix: export("lines", suffix, days=days) for suffix in READERS}
    tables = [READERS[suffix](path) for suffix, path in files.items()]
    tables.append(xr.load_dataset(export("lines", "nc", days=days)).isel(time=0).to_dataframe())
    near = burning_at(Pipeline(shared), datetime.now(UTC), replay=True).threatened_spans
    for table in tables:
        marked = table[table["threatened"] == 1].set_index("span_id")
        assert set(marked.index) == set(near["span_id"])
        assert marked["reach_chance"][near["span_id"]].tolist() == pytest.approx(
            near["reach_chance"].tolist(), rel=0.02
        )  # it ages with the clock
        assert table["fire_distance_m"][table["line_id"] == "sea"].min() == pytest.approx(1500, abs=20)
    lines = pd.read_excel(files["xlsx"], "Lines", engine="calamine").set_index("line_id")
    assert set(lines.index[lines["threatened"] == 1]) == set(near["line_id"])
    assert lines["threatened_km"].sum() == pytest.approx(near["length_m"].sum() / 1000)


def test_exports_have_the_threats_of_the_page_even_without_an_outlook(issued, tmp_path):
    shutil.rmtree(Path(Pipeline(issued).store.root, "outlook"))
    Night(issued, TODAY, replay=False).issue_bulletin()
    page = json.loads(Path(Pipeline(issued).store.root, "bulletin", "latest.json").read_text("utf-8"))
    threatened = {span["span_id"] for span in page["spans"] if span["threatened"]}
    assert threatened
    with on_morning(TODAY + DAY):
        for options in ((), ("--issued", TODAY)):
            for what in ("lines", "patrols"):
                fire_ops("export", what, TODAY, TODAY, tmp_path / f"{what}.csv", *options)
            lines, patrols = (pd.read_csv(tmp_path / f"{what}.csv") for what in ("lines", "patrols"))
            assert set(lines["span_id"][lines["threatened"] == 1]) == threatened
            assert lines["fires_as_of"][0][:16] == page["fires"]["checked_at"][:16]
            assert patrols["incident_id"].dropna().tolist() == [
                place["incident_id"] for place in page["places"] if place["incident_id"]
            ]
        arguments = ("lines", TODAY - DAY, TODAY, tmp_path / "more.csv", "--issued", TODAY)
        assert f"shows only {TODAY}" in fire_ops("export", *arguments, ok=False)


def test_an_issued_patrol_list_stays_as_it_was(issued, tmp_path):
    def export(suffix, *options):
        fire_ops("export", "patrols", TODAY, TODAY, path := tmp_path / f"list.{suffix}", *options)
        return path.read_text("utf-8")

    folder, table = Path(Pipeline(issued).store.root, "bulletin"), export("csv", "--issued", TODAY)
    spans = gpd.read_file(folder / "latest.gpkg", layer="spans")
    quiet = spans[spans["place_id"].isna() & (spans["line_id"] != "sea")].iloc[0]
    # It was seen before the night, and delivered after it.
    fires = pd.read_csv(path := region_path().with_name(f"modis_{TODAY.year}.csv"), dtype=str)
    late = fires.tail(1).assign(longitude=quiet.longitude, latitude=quiet.latitude, acq_time="2300")
    pd.concat([fires, late.assign(confidence=95)]).to_csv(path, index=False)
    assert quiet.span_id in burning_at(Pipeline(issued), issued.night_of(TODAY), True).spans["span_id"].array
    edit_region("[lines]", "[patrols]\nkm_per_day = 200\n[lines]")

    assert export("csv", "--issued", TODAY) == table
    for suffix in ("gpx", "kml"):
        assert export(suffix, "--issued", TODAY) == (folder / f"latest.patrols.{suffix}").read_text("utf-8")

    lines = gpd.read_file(path := issued.lines.paths()[0])
    lines[lines["id"] != "sea"].to_file(path)
    Pipeline(issued).line_spans.update()
    arguments = ("patrols", TODAY, TODAY, tmp_path / "more.csv", "--issued", TODAY)
    assert "have since left the line files" in fire_ops("export", *arguments, ok=False)


def test_a_bulletins_lost_record_is_not_made_up(issued, tmp_path):
    def export(what, *options, ok=True):
        return fire_ops("export", what, TODAY, TODAY, tmp_path / f"{what}.csv", *options, ok=ok)

    record = Path(Pipeline(issued).store.path("bulletin", TODAY, "data.json"))
    for damaged in (record.read_text("utf-8")[:5000], '{"a": 1}'):
        record.unlink()  # it is a hard link to the shared home's
        record.write_text(damaged, "utf-8")
        for what in ("patrols", "lines"):
            assert f"{record} is damaged" in export(what, "--issued", TODAY, ok=False)
    assert fire_time(Pipeline(issued, TODAY), TODAY) == issued.night_of(TODAY)
    record.unlink()
    assert "No patrol list is on record" in export("patrols", "--issued", TODAY, ok=False)


def test_an_export_says_which_weather_it_is_from(shared, tmp_path):
    def export(day, *options):
        printed = fire_ops("export", "lines", day, day, path := tmp_path / "lines.gpkg", *options)
        note = pyogrio.read_info(path)["layer_metadata"]["weather"]
        assert note in printed
        return note

    yesterday = export(TODAY - DAY)
    assert "from the final weather" in yesterday
    assert f"`--issued {TODAY - DAY}` gives its own" in yesterday
    assert "--issued" not in export(TODAY - 2 * DAY)
    assert f"the bulletin of {TODAY}, from its forecast" in export(TODAY, "--issued", TODAY)


def test_python_opens_the_maps(shared):
    pipeline, region = Pipeline(shared), package.open_region()
    risk = region.risk(str(TODAY - DAY), TODAY)
    stored = pipeline.fire_risk.read(TODAY)["probability"]
    np.testing.assert_array_equal(
        risk["probability"].sel(time=str(TODAY)).values[pipeline.grid.inside], stored
    )
    assert risk["probability"].dims == ("time", "y", "x")
    assert risk["crs"].attrs["crs_wkt"] == pipeline.grid.crs.to_wkt()
    assert region.risk(TODAY + DAY, issued=TODAY)["status"].item() == "forecast"
    assert list(region.lightning(TODAY)) == ["mci", "lift", "side"]
    for day, words in (("14/08/2025", "not a day"), (TODAY - 99 * DAY, "fire-ops backfill")):
        with pytest.raises(FireOpsError, match=words):
            region.risk(day)


def test_lightning_rasters_have_styles_and_a_preview(island):
    (index := Pipeline(island).lightning_index).update([TODAY], force=True)
    for name, values in index.read(TODAY).items():
        style = ElementTree.fromstring(index.store.read(index.name, TODAY, f"{name}.qml"))
        tops = [float(item.get("value")) for item in style.iter("item")]
        assert tops == sorted(tops)
        assert np.nanmax(values) <= tops[-1]
    (classes, levels), lift = index.classes(TODAY), index.read(TODAY)["lift"]
    np.testing.assert_array_equal(classes == 0, np.isnan(lift))
    names = pd.cut(
        lift, [0, 1, 2, 4, np.inf], right=False, labels=["Under 1", "1 to 2", "2 to 4", "4 or more"]
    )
    assert [levels[code].name for code in classes if code] == names.dropna().tolist()


@pytest.mark.long
def test_files_say_what_their_numbers_mean(shared, export):
    book = openpyxl.load_workbook(export("lines", "xlsx"))
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert [row[4] for row in book["Lines"].values][:3] == ["rank", 1, 2]
    for about in (
        dict(book["About"].values),
        json.loads(export("lines", "geojson").read_text("utf-8"))["metadata"],
        pyogrio.read_info(export("lines", "gpkg"))["layer_metadata"],
    ):
        assert about["label"] == shared.label_name
        assert about["wind_max_ms"].endswith("[m s-1]")
        assert "simulated" in about


def test_arrays_hold_the_stored_values(shared, export):
    pipeline = Pipeline(shared)
    probability = pipeline.grid.paint(pipeline.fire_risk.read(TODAY)["probability"], np.nan)
    with rasterio.open(export("risk", "tif")) as raster:
        assert raster.descriptions == (str(TODAY - DAY), str(TODAY))
        assert raster.transform == pipeline.grid.transform
        assert shared.label_name in raster.tags()["long_name"]
        np.testing.assert_array_equal(raster.read(2), probability)
    np.testing.assert_array_equal(xr.load_dataset(export("risk", "nc"))["probability"][1], probability)
    with rasterio.open(export("lightning", "tif")) as raster:
        np.testing.assert_array_equal(
            raster.read(2)[pipeline.grid.inside], pipeline.lightning_index.read(TODAY)["lift"]
        )
    spans, stored = xr.load_dataset(export("lines", "nc")), pipeline.line_risk.read(TODAY)
    np.testing.assert_array_equal(spans["wind_max_ms"].sel(time=str(TODAY)), stored["wind_max_ms"])
    assert spans["wind_max_ms"].attrs["units"] == "m s-1"
    assert spans["name"].values.tolist() == stored["name"].fillna("").tolist()


def test_an_outlook_exports_as_it_was_issued(shared, export):
    day = TODAY + 3 * DAY
    table = pd.read_csv(export("lines", "csv", "--issued", TODAY, days=(day, day)))
    foreseen = outlook_of(shared, TODAY).line_risk.read(day)
    np.testing.assert_allclose(table["fwi"], foreseen["fwi"], rtol=1e-6)
    assert set(table["status"]) == {"forecast"}


def test_a_replays_outlook_says_so_and_gives_way_to_an_issued_one(island, tmp_path):
    for replay in (True, False):
        outlook = Outlook(island, TODAY - DAY, replay=replay)
        outlook.issue_weather()
        for product in (outlook.feature_grid, outlook.fire_risk):
            outlook.issue(product)
        fire_ops("export", "risk", TODAY, TODAY, path := tmp_path / "risk.tif", "--issued", TODAY - DAY)
        with rasterio.open(path) as raster:
            assert ("replay" in raster.tags() | raster.tags(1)) == replay


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("lines", TODAY, TODAY, "a.shp"), "end the name in .gpkg"),
        (("lines", TODAY - DAY, TODAY, "a.xlsx"), "export fewer days"),
        (("risk", TODAY - 99 * DAY, TODAY, "a.tif"), "fire-ops backfill"),
        (("risk", TODAY - DAY, TODAY, "a.nc", "--issued", TODAY), f"holds fire_risk for {TODAY} to"),
        (("risk", TODAY, TODAY, "nowhere/a.nc"), "choose another place"),
    ],
)
def test_a_refused_export_leaves_nothing(shared, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(export_tables, "SHEET_ROWS", 1500)
    assert words in fire_ops("export", *arguments, ok=False)
    assert not list(tmp_path.iterdir())


def test_verify_scores_each_lead_for_any_thresholds(shared, tmp_path):
    everything = ["--moderate-wind-ms", 0, "--high-wind-ms", 99, "--distance-m", 99_000]
    printed = fire_ops("verify", TODAY - 20 * DAY, TODAY, *everything, "--out", tmp_path / "scores.csv")
    assert "(simulated)" in printed
    scores = pd.read_csv(io.StringIO((tmp_path / "scores.csv").read_text())).set_index(["rule", "lead"])
    always, never = scores.loc["wind rule Moderate or High"], scores.loc["wind rule High"]
    assert always["days"].to_dict() == {"published": 21, "0": 2, "1": 1}
    spans = Pipeline(shared).line_spans
    assert always["km_per_day"].tolist() == pytest.approx(
        [spans.spans["length_m"][spans.overlay.assessed].sum() / 1000] * 3
    )
    assert (always["alert_days_per_year"].min(), never["alert_days_per_year"].max()) == (365.25, 0)
    assert always["caught"]["published"] == never["missed"]["published"] > 0
    assert scores.loc["top 5% by chance", "span_day_share"].tolist() == pytest.approx([0.05] * 3, abs=0.01)


def test_verify_finds_no_threshold_on_stale_days(island):
    days = TODAY - 4 * DAY, TODAY
    current = fire_ops("verify", *days)
    Pipeline(island).registry.client.delete_registered_model_alias("demo_occurrence", "champion")
    withdrawn = fire_ops("verify", *days)

    assert ("threshold =" in current, "other models" in current) == (True, False)
    assert "5 of these days were made with other models" in withdrawn
    assert "threshold =" not in withdrawn


def test_verify_says_that_a_setting_has_changed_since(island):
    edit_region("[lines]", "[thresholds]\nhigh_wind_ms = 20\n[lines]")

    assert f"`fire-ops backfill {TODAY - DAY} {TODAY}` first" in fire_ops("verify", TODAY - DAY, TODAY)


def test_verify_refuses_what_it_cannot_score(shared):
    assert "must be above" in fire_ops("verify", TODAY, TODAY, "--high-wind-ms", 1, ok=False)
    assert "known fires" in fire_ops("verify", "2021-06-01", "2021-06-02", ok=False)
