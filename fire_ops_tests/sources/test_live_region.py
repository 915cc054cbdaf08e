"""A region from `init` to its nights, with the real clients on the stand-ins."""

import json
import re
import shutil
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import urlsplit

import dagster as dg
import pandas as pd
import pytest
import time_machine

from fire_ops import home
from fire_ops.config import load_region, region_path
from fire_ops.presets import URLS
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import edit_region, fire_ops, use_home, words_of
from fire_ops_tests.standins import KEY, StandIns
from fire_ops_tests.standins.server import NOT_FOUND, Server
from fire_ops_tests.standins.world import World, lattice

FIRST_NIGHT = date(2026, 4, 9)
SMALL = ("other", "--box", 101.2, 27.2, 101.8, 27.8, "--utc-offset", 8)


@contextmanager
def live_region(folder, monkeypatch, init, world):
    """Run `init`, and change nothing but addresses, dates and keys."""
    use_home(monkeypatch, folder, folder / "region.toml")
    fire_ops("init", *init)
    with StandIns(world) as services:
        static, text = services.static, region_path().read_text()
        local = {"era5": services.cds.url, "cems": services.ewds.url, "firms": services.firms.url}
        local |= {"elevation": static.dem_url, "land_cover": static.cover_url, "osm": static.osm_url}
        for name, url in local.items():
            text = text.replace(URLS[name], url)
        text = re.sub(r"urls = .*", f"urls = {json.dumps(services.open_data.urls)}", text)
        text = re.sub(r"first_day = \S+", "first_day = 2022-01-01", text)
        text = re.sub(r"reference_years = \[.*\]", "reference_years = [2024, 2024]", text)
        assert "https://" not in text
        region_path().write_text(text + "\n")
        edit_region("[downloads]", "[downloads]\npause_s = 0.01\ntries = 2")
        for name in ("CDSAPI_KEY", "FIRMS_MAP_KEY"):
            monkeypatch.setenv(name, KEY)
        yield services


@contextmanager
def on(day, services):
    """Set every clock to five in the morning in China."""
    services.world.now = datetime(day.year, day.month, day.day, 21, tzinfo=UTC) - DAY
    with time_machine.travel(services.world.now, tick=True):
        yield


def statuses(product, days):
    return [record.provenance["status"] for record in product.records(days).values()]


def night(day, services):
    with on(day, services):
        output = fire_ops("nightly")
    return output, words_of(Path(output.split("Bulletin: ")[1].strip()))


def check_three_nights(services):
    region = load_region()
    services.ewds.suspended_after = pd.Timestamp("2026-01-25")
    with on(FIRST_NIGHT, services):
        step = fire_ops("doctor").split("Next: fire-ops ")[1]
        assert step.split() == ["backfill", "2024-01-01", str(FIRST_NIGHT)]
        fire_ops(*step.split())
        assert "Warning: There is no complete weather" in fire_ops("backfill", FIRST_NIGHT - DAY, FIRST_NIGHT)
        fire_ops("train", "--until", 2025, "--promote")
    assert services.cds.requests[1]["year"] == ["2026"]  # recent years first, after the doctor's trial

    for day in (FIRST_NIGHT, FIRST_NIGHT + DAY, FIRST_NIGHT + 3 * DAY):
        output, _ = night(day, services)
        assert "no complete weather" not in output
        pipeline, outlook = Pipeline(region), Outlook(region, day)
        assert statuses(pipeline.line_risk, between(day - 7 * DAY, day)) == 2 * ["preliminary"] + 6 * [
            "forecast"
        ]
        assert outlook.issued(outlook.line_risk) == between(day, day + 7 * DAY)
        assert "Active fires are unknown" not in output
    assert "cems_fwi" in pipeline.feature_grid.fields(date(2026, 1, 25))
    assert "cems_fwi" not in pipeline.feature_grid.fields(date(2026, 1, 26))
    assert not [name for name in pipeline.fire_risk.model.facts.features if name.startswith("cems")]


@pytest.fixture
def small(tmp_path, monkeypatch):
    with live_region(tmp_path, monkeypatch, SMALL, World()) as services:
        yield services


@pytest.mark.study
def test_sichuan_from_init_to_its_third_night(tmp_path, monkeypatch):
    with live_region(
        tmp_path, monkeypatch, ["sichuan"], World((97.0, 26.0, 109.0, 34.5), fires_a_day=3)
    ) as services:
        check_three_nights(services)
    shutil.rmtree(tmp_path)


@pytest.mark.long
def test_nights_outages_and_revisions(small):
    check_three_nights(small)
    region, day = load_region(), FIRST_NIGHT + 4 * DAY
    issued = {path: path.read_bytes() for path in home.home().glob("data/*/outlook/**/*.*")}

    for server in (small.cds, small.ewds, small.firms):
        server.fail(".", "503")
    output, page = night(day, small)
    outlook = Outlook(region, day)
    assert len(outlook.issued(outlook.line_risk)) == 8
    assert "FIRMS keeps failing" in output
    assert "FIRMS keeps failing" in page
    assert "Active fires are unknown" in page
    assert Pipeline(region).fire_events.records([day - 2 * DAY]) == {}

    # By the 20th, January's ERA5 is final and CEMS is back.
    for server in (small.cds, small.ewds, small.firms):
        server.mend()
    small.ewds.suspended_after = pd.Timestamp.max
    pipeline, january, march = Pipeline(region), [date(2026, 1, 15)], date(2026, 3, 1)
    assert statuses(pipeline.feature_grid, january) == ["preliminary"]
    drought_before = pipeline.feature_grid.fields(march)["dc"]
    output, page = night(date(2026, 4, 20), small)
    assert "keeps failing" not in output + page
    assert statuses(pipeline.feature_grid, january) == ["final"]
    assert (pipeline.feature_grid.fields(march)["dc"] < drought_before).all()  # the early data was too warm
    assert "cems_fwi" in pipeline.feature_grid.fields(date(2026, 1, 26))
    assert all(path.read_bytes() == content for path, content in issued.items())

    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
    key = dg.AssetCheckKey(dg.AssetKey([region.name, "era5_weather"]), "forecasts_came_true")
    checks = instance.event_log_storage.get_asset_check_execution_history(key, limit=2)
    assert any("temperature_max_c_mean_error_lead_3" in check.evaluation.metadata for check in checks)
    assert not [
        path for path in home.home().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]

    check_a_night_without_downloads_or_services(date(2026, 4, 21), small)


def check_a_night_without_downloads_or_services(day, services):
    pipeline, days = Pipeline(load_region()), between(day - 60 * DAY, day - DAY)
    names = "weather", "cems_fire_indices", "detections", "fire_events", "fire_risk", "line_risk"
    before = [getattr(pipeline, name).records(days) for name in names]
    assert all(before)
    shutil.rmtree(home.home() / "downloads")
    for server in (services.cds, services.ewds, services.firms, services.open_data, services.static):
        server.fail(".", "503")
    with on(day, services):
        assert "The bulletin shows what could be done" in fire_ops("nightly", ok=False)
    assert [getattr(pipeline, name).records(days) for name in names] == before
    page = words_of(Path(pipeline.store.path("bulletin", day, "html")))
    assert f"Stale: the newest data is that of {day - DAY:%a %d %b %Y}" in page


@pytest.mark.long
def test_the_very_first_night_gives_fire_weather_while_era5_queues(small):
    small.cds.outcomes = ["rejected"] * 9
    small.open_data.fail("/202603", NOT_FOUND)  # an archive that starts in April
    output, page = night(FIRST_NIGHT, small)
    assert "fire weather alone" in output
    assert "keeps failing" in page
    outlook = Outlook(load_region(), FIRST_NIGHT)
    assert list(outlook.fire_weather()) == between(FIRST_NIGHT, FIRST_NIGHT + 7 * DAY)
    assert outlook.store.days("fire_risk") == []
    assert not [
        path for path in home.home().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]


def test_doctor_names_each_fault_and_never_the_key(small, monkeypatch):
    with on(FIRST_NIGHT, small):
        report = fire_ops("doctor")
        assert re.search(r"ok +weather: .* takes 18 requests", report)
        assert "needs your records" in report
        small.cds.licensed = False
        small.open_data.fail(".", "503")
        monkeypatch.setenv("FIRMS_MAP_KEY", "wr0ngkey")
        report = fire_ops("doctor", ok=False)
    assert "FAIL weather: The licence" in report
    assert "FAIL forecast" in report
    assert "FAIL fires: FIRMS rejected the key" in report
    assert "wr0ngkey" not in report
    assert not (home.home() / "data").exists()


def test_doctor_goes_through_a_proxy(small, monkeypatch):
    class Proxy(Server):
        def answer(self, method, path, headers, body):
            url = urlsplit(path)
            return by_port[url.port].answer(method, url.path, headers, body)

    servers = small.cds, small.ewds, small.firms, small.open_data, small.static
    by_port, proxy = {urlsplit(server.url).port: server for server in servers}, Proxy()
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "" if name.lower() == "no_proxy" else proxy.url)
    with on(FIRST_NIGHT, small):
        fire_ops("doctor")
    proxy.close()
    assert {urlsplit(call.split()[1]).port for call in proxy.calls} == by_port.keys()
    assert not any(server.calls for server in servers)


def test_era5_files_follow_corrections_and_deletions(small, tmp_path):
    def write(name, warming_k):
        hours = pd.date_range("2024-01-01", "2024-01-05", freq="h")
        weather = small.world.weather(hours, lattice(28.25, 26.75), lattice(100.75, 102.25))
        weather.assign(t2m=weather.t2m + warming_k).to_netcdf(tmp_path / name)

    def hottest():
        pipeline, day = Pipeline(load_region()), date(2024, 1, 3)
        pipeline.region_grid.update()
        pipeline.weather.update([day])
        return pipeline.weather.fields(day)["temperature_max_c"].max()

    edit_region(
        re.search(r'source = "era5".*\n.*', region_path().read_text())[0],
        'source = "era5_files"\nfiles = "era5_*.nc"',
    )
    write("era5_a.nc", 0)
    first = hottest()
    write("era5_b.nc", 3)
    assert hottest() == pytest.approx(first + 3)
    (tmp_path / "era5_b.nc").unlink()
    assert hottest() == first
