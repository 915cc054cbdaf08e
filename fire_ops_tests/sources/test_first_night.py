"""With a tenth of all calls failing, a first night comes out as it does with none."""

import shutil
from dataclasses import replace
from datetime import date

import pytest

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY, between
from fire_ops.sources.fires.firms_api import FirmsApi
from fire_ops.sources.ground.tiles import fetch_land_cover
from fire_ops.sources.weather.forecast import Forecast
from fire_ops.sources.web import DEFAULT_LIMITS
from fire_ops_tests.homes import copy_home, edit_region, fire_ops
from fire_ops_tests.sources.test_live_region import FIRST_NIGHT, SMALL, live_region, night, on
from fire_ops_tests.standins import KEY
from fire_ops_tests.standins.server import NOT_FOUND
from fire_ops_tests.standins.world import World

FAILING_SHARE = 0.1


def fail_at_random(services, seed):
    for number, server in enumerate(services.servers):
        server.calls.clear()
        server.fail_at_random(FAILING_SHARE, 100 * seed + number)


@pytest.mark.long
def test_the_downloads_of_a_night_outlast_failing_calls(services, settings, world, tmp_path):
    def downloads(folder):
        own = settings | {"folder": folder, "limits": replace(DEFAULT_LIMITS, pause_s=0.001)}
        forecast = Forecast(urls=services.open_data.urls, utc_offset_h=8, **own)
        fires = FirmsApi(url=services.firms.url, key=KEY, utc_offset_h=8, **own)
        forecast.fetch(days := [date(2026, 8, 16)])  # which the portal has dropped
        fires.fetch(month := between(date(2026, 7, 20), date(2026, 8, 18)))
        cover = fetch_land_cover(world.bounds, folder, services.static.cover_url, own["limits"])
        return forecast.origins(days), forecast.read(days).to_dict(), fires.origins(month), cover.read_bytes()

    sound, calls = downloads(tmp_path / "sound"), len(services.open_data.calls)
    for seed in range(3):
        fail_at_random(services, seed)
        assert downloads(tmp_path / str(seed)) == sound
        assert any("aws" in call for call in services.open_data.calls)  # which is asked only after a failure
        assert len(services.open_data.calls) < 1.3 * calls


@pytest.mark.study
@pytest.mark.timeout(3600)
def test_twenty_first_nights_are_complete(tmp_path, monkeypatch):
    def outcome(folder):
        copy_home(history, folder)
        monkeypatch.setenv("FIRE_OPS_HOME", str(folder))
        output, _ = night(FIRST_NIGHT, services)
        pipeline, outlook = Pipeline(load_region()), Outlook(load_region(), FIRST_NIGHT)
        past, ahead = between(FIRST_NIGHT - 29 * DAY, FIRST_NIGHT), outlook.days
        published = [
            {day: record.digest for day, record in product.records(days).items()}
            for product, days in (
                (pipeline.line_risk, past),
                (outlook.line_risk, ahead),
                (pipeline.detections, past),
            )
        ]
        shutil.rmtree(folder)
        return published, [line for line in output.splitlines() if line.startswith("Warning")]

    with live_region(tmp_path / "history", monkeypatch, SMALL, World()) as services:
        history = home.home()
        edit_region("tries = 2", "")
        with on(FIRST_NIGHT - 2 * DAY, services):
            fire_ops("backfill", "2024-01-01", FIRST_NIGHT - 2 * DAY)
            fire_ops("train", "--until", 2025, "--promote")
        sound = outcome(tmp_path / "sound")
        assert [len(days) for days in sound[0][:2]] == [30, 8]
        assert sound[1] == []
        complete = []
        for seed in range(20):
            fail_at_random(services, seed)
            complete.append(outcome(tmp_path / str(seed)) == sound)
            print(seed, complete[-1], [len(server.calls) for server in services.servers])
        assert all(complete)

        for server in services.servers:
            server.mend()
        services.open_data.fail("/2026040[2-5]/", NOT_FOUND)
        published, warnings = outcome(tmp_path / "without four days of runs")
        assert [len(days) for days in published[:2]] == [30, 8]
        assert any("No source has delivered it" in warning for warning in warnings)
