"""A region from `init` to its nights, with the real clients on the stand-ins."""

import re
import shutil
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from fire_ops import home
from fire_ops.config import load_region, region_path
from fire_ops.orchestration.definitions import definitions
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import edit_region, fire_ops, use_home, words_of
from fire_ops_tests.standins import KEY, StandIns
from fire_ops_tests.standins.first_day import make_awkward, on, point_at, queued_requests
from fire_ops_tests.standins.server import NOT_FOUND
from fire_ops_tests.standins.world import World, lattice

FIRST_NIGHT = date(2026, 4, 9)
SMALL = ("other", "--box", 101.2, 27.2, 101.8, 27.8, "--utc-offset", 8)


@contextmanager
def live_region(folder, monkeypatch, init, world, as_preset=False):
    """Run `init`, and change nothing but addresses and keys, and unless `as_preset` the dates and the tries."""
    use_home(monkeypatch, folder, folder / "region.toml")
    fire_ops("init", *init)
    with StandIns(world) as services:
        point_at(services)
        if not as_preset:
            text = re.sub(r"first_day = \S+", "first_day = 2022-01-01", region_path().read_text())
            text = re.sub(r"reference_years = \[.*\]", "reference_years = [2024, 2024]", text)
            region_path().write_text(text.replace("[downloads]", "[downloads]\ntries = 2") + "\n")
            services.arco.since = pd.Timestamp("2021-12-01")
        for name in ("CDSAPI_KEY", "FIRMS_MAP_KEY"):
            monkeypatch.setenv(name, KEY)
        yield services


def statuses(product, days):
    return [record.provenance["status"] for record in product.records(days).values()]


def night(day, services):
    with on(day, services):
        output = fire_ops("nightly")
    return output, words_of(Path(output.split("Bulletin: ")[1].strip()))


def check_the_first_day(services):
    """Go from the region file to a full bulletin with one command, while every service queues and fails."""
    with on(FIRST_NIGHT, services):
        foreseen = int(re.search(r"takes (\d+) queued requests", fire_ops("doctor"))[1])
        for store in (services.cds, services.ewds):
            store.jobs.clear()  # the doctor's samples
        make_awkward(services)
        services.open_data.fail("/202603", NOT_FOUND)  # an archive that starts in April
        output = fire_ops("start", "--until-bulletin")
    for server in services.servers:
        server.mend()
    requests, jobs = queued_requests(services)
    assert foreseen == requests <= jobs <= 8
    steps = ("Fire weather: ", f"takes {foreseen} queued requests", "version 1 is the champion", "Bulletin: ")
    assert sorted(steps, key=output.index) == list(steps)
    outlook = Outlook(load_region(), FIRST_NIGHT)
    assert outlook.issued(outlook.line_risk) == between(FIRST_NIGHT, FIRST_NIGHT + 7 * DAY)
    assert "Warning" not in output.partition("is the champion")[2]
    assert "fire weather alone" in output.partition("Making the years")[0]
    assert KEY not in output
    return output


def check_two_more_nights(services):
    region = load_region()
    services.ewds.suspended_after = pd.Timestamp("2026-01-25")
    services.cds.outcomes.clear()
    services.ewds.outcomes.clear()
    with on(FIRST_NIGHT, services):
        fire_ops("backfill", "2026-01-01", FIRST_NIGHT)

    for day in (FIRST_NIGHT + DAY, FIRST_NIGHT + 3 * DAY):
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
@pytest.mark.timeout(5400)
def test_sichuan_from_init_to_its_first_full_bulletin(tmp_path, monkeypatch):
    world = World((97.0, 26.0, 109.0, 34.5), fires_a_day=3)
    with live_region(tmp_path, monkeypatch, ["sichuan"], world, as_preset=True) as services:
        print(check_the_first_day(services), queued_requests(services))
    shutil.rmtree(tmp_path)


@pytest.mark.study
def test_the_job_in_the_ui_goes_on_to_the_past_maps_and_cems(small):
    region, day = load_region(), date(2024, 6, 1)
    small.open_data.fail("/202603", NOT_FOUND)
    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
    with on(FIRST_NIGHT, small):
        job = definitions().resolve_job_def(f"{region.name}_start")
        run_id = job.execute_in_process(instance=instance).run_id
    said = " ".join(entry.user_message for entry in instance.all_logs(run_id))
    assert re.search(
        "Fire weather: .* more to go.* The full bulletin is ready.* cems-fire.*: asking for", said
    )
    pipeline = Pipeline(region)
    assert "cems_fwi" in pipeline.feature_grid.fields(day)
    pipeline.line_risk.require_current([day])
    assert str(day) in instance.get_materialized_partitions(dg.AssetKey([region.name, "feature_grid"]))


@pytest.mark.long
def test_the_first_day_then_nights_outages_and_revisions(small):
    edit_region("tries = 2", "tries = 5")
    check_the_first_day(small)
    edit_region("tries = 5", "tries = 2")
    check_two_more_nights(small)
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
        re.search(r"\[weather\]\n(.+\n)+", region_path().read_text())[0],
        '[weather]\nsource = "era5_files"\nfiles = "era5_*.nc"\n',
    )
    write("era5_a.nc", 0)
    first = hottest()
    write("era5_b.nc", 3)
    assert hottest() == pytest.approx(first + 3)
    (tmp_path / "era5_b.nc").unlink()
    assert hottest() == first
