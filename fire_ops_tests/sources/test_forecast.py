from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import requests
from ecmwf.opendata import Client

from fire_ops.errors import FireOpsError
from fire_ops.readers.grids.local_day import hours_needed, to_local_days
from fire_ops.schema.days import between
from fire_ops.schema.variables import WEATHER
from fire_ops.sources.weather.forecast import Forecast
from fire_ops.sources.weather.open_data import STEP_PATH
from fire_ops.sources.web import UnavailableError
from fire_ops_tests.standins.server import NOT_FOUND, Reply

TODAY = date(2026, 8, 21)  # the world's clock stands at 02:00 in UTC+8


@pytest.fixture
def forecast(services, settings):
    return Forecast(urls=services.open_data.urls, utc_offset_h=8, **settings)


def runs(source, days):
    return [origin.revision[:13] for origin in source.origins(days).values()]


def truth_for(world, got, days, offset_h):
    hours = hours_needed(days[0], days[-1], offset_h)
    return to_local_days(world.weather(hours, got.latitude.values, got.longitude.values), days, offset_h)


@pytest.mark.long
def test_the_first_night_bridges_the_gap_and_looks_a_week_ahead(forecast, services, world):
    days = [TODAY - timedelta(days=5), *between(TODAY, TODAY + timedelta(days=7))]
    forecast.fetch(days)
    assert runs(forecast, days) == ["2026-08-15T00"] + ["2026-08-20T00"] * 8
    assert (
        "GET /archive/20260815/00z/ifs/0p25/oper/20260815000000-3h-oper-fc.index" in services.open_data.calls
    )
    got = forecast.read(days)
    truth = truth_for(world, got, days, 8)
    assert set(got) == set(WEATHER)
    assert got.notnull().all().to_dataarray().all()  # gusts too, whose name changes at 93 h
    assert {field.dtype for field in got.values()} == {np.dtype("float32")}
    np.testing.assert_allclose(got.noon_temperature_c, truth.noon_temperature_c, atol=2.5)
    np.testing.assert_allclose(got.rain_mm, truth.rain_mm, atol=0.6)
    assert truth.rain_mm.max() > 3
    np.testing.assert_allclose(got.net_solar_j_m2, truth.net_solar_j_m2, rtol=0.01)
    np.testing.assert_allclose(got.gust_max_ms, truth.gust_max_ms, rtol=0.1)
    assert (got.gust_max_ms > 0.999 * truth.gust_max_ms).all()
    gain = (got.wind_max_ms / truth.wind_max_ms).mean(["latitude", "longitude"])
    assert (
        1 < gain[1] <= 1.045 < gain[-1] <= 1.111
    )  # this world's wind is too smooth to lose much of its peak
    services.open_data.calls.clear()
    forecast.fetch(days)
    assert services.open_data.calls == []


@pytest.mark.parametrize(("offset_h", "bounds"), [(-8, (-121.5, 44, -121, 44.5)), (5.5, (-0.5, 30, 0.5, 31))])
def test_noon_is_interpolated_between_steps(forecast, world, offset_h, bounds):
    world.bounds = bounds
    source = replace(forecast, bounds=bounds, utc_offset_h=offset_h)
    source.fetch(days := [date(2025, 2, 28)])
    got = source.read(days)
    assert (got.longitude[0], got.longitude[-1]) == bounds[::2]
    np.testing.assert_allclose(
        got.noon_temperature_c, truth_for(world, got, days, offset_h).noon_temperature_c, atol=0.6
    )


def test_issue_time_and_valid_day_stay_apart(forecast, world):
    first_night, days = world.now, [TODAY + timedelta(days=1)]
    forecast.fetch(days)
    issued = forecast.read(days)
    world.now += timedelta(days=1)
    forecast.fetch(days)
    assert runs(forecast, days) == ["2026-08-21T00"]
    assert not forecast.read(days).equals(issued)
    as_issued = replace(forecast, clock=lambda: first_night)
    assert as_issued.read(days).equals(issued)
    forecast.discard_runs_before(TODAY)
    assert (runs(as_issued, days), runs(forecast, days)) == ([], ["2026-08-21T00"])


@pytest.mark.parametrize("hour", [0, 12])
def test_steps_lie_where_ecmwfs_own_client_looks(services, hour):
    run = pd.Timestamp(2026, 8, 19, hour)
    services.open_data.fail(".", NOT_FOUND)
    with pytest.raises(requests.HTTPError):
        Client(source=services.open_data.url).retrieve(date=run.to_pydatetime(), step=6, param="2t")
    assert services.open_data.calls == [
        "GET /" + STEP_PATH.format(run=run, step_h=6).replace("grib2", "index")
    ]


def test_a_run_that_is_late_gives_way_to_the_one_before(forecast, world):
    world.now = world.now.replace(hour=7, minute=10)
    forecast.fetch([TODAY])
    assert runs(forecast, [TODAY]) == ["2026-08-19T12"]


def test_a_mirror_that_says_slow_down_gives_way_to_the_next(forecast, services):
    services.open_data.fail("portal.*index", "503")
    forecast.fetch([TODAY])
    assert runs(forecast, [TODAY]) == ["2026-08-20T00"]
    assert sum("portal" in call for call in services.open_data.calls) == 1


@pytest.mark.parametrize(("parameter", "name"), [("2d", "d2m"), ("10fg", "fg10")])
def test_a_missing_parameter_is_an_error(forecast, services, parameter, name):
    services.open_data.withheld = frozenset([parameter])
    with pytest.raises(FireOpsError, match=f"lacks {name} at step 42 h: run again"):
        forecast.fetch([TODAY])
    with pytest.raises(FireOpsError, match="lacks 2026-08-21"):
        forecast.read([TODAY])


def test_a_day_with_no_run_does_not_stop_the_others(forecast, services):
    portal_only = replace(forecast, urls=services.open_data.urls[:1])
    days = [TODAY - timedelta(days=5), TODAY]
    with pytest.raises(FireOpsError, match=r"no forecast for 2026-08-16.*include an archive"):
        portal_only.fetch(days)
    assert list(portal_only.origins(days)) == [TODAY]


def test_a_failed_range_alone_is_asked_again_and_of_another_mirror(forecast, services, pauses):
    server = services.open_data
    for fault in ("503", "cut", "page"):
        server.fail("portal.*-42h.*grib2", fault, times=1)
    forecast.fetch([TODAY])
    calls = [call for call in server.calls if "-42h" in call]
    assert [sum(call.endswith(kind) for call in calls) for kind in ("index", "grib2")] in (
        [1, 8 + failed] for failed in (1, 2, 3)
    )
    assert (runs(forecast, [TODAY]), pauses) == (["2026-08-20T00"], [])


def test_a_mirror_that_forbids_gives_way_too(forecast, services):
    services.open_data.fail("portal|archive", Reply("Access denied", 403))
    forecast.fetch([TODAY])
    assert runs(forecast, [TODAY]) == ["2026-08-20T00"]


def test_mirrors_that_are_down_cost_two_steps_and_no_more(forecast, services):
    services.open_data.fail(".", "503")
    with pytest.raises(UnavailableError, match="keeps failing"):
        forecast.fetch(between(TODAY - timedelta(days=20), TODAY))
    assert len(services.open_data.calls) == 2 * len(forecast.urls) * forecast.limits.tries


def test_the_hours_are_those_of_the_run_that_a_revision_names(forecast, world):
    forecast.fetch([TODAY])
    revision = forecast.origins([TODAY])[TODAY].revision
    hours = forecast.hours(TODAY, revision)
    truth = world.weather(hours.indexes["time"], hours.latitude.values, hours.longitude.values)
    assert hours.indexes["time"].equals(hours_needed(TODAY, TODAY, 8))
    assert (hours.fg10 >= truth.fg10)[
        12:
    ].all()  # also as the wind falls, when a step's last hour is its calmest
    np.testing.assert_allclose(hours.t2m, truth.t2m, atol=1)
    assert [forecast.hours(TODAY, other) for other in ("2026-08-19T12Z/+8", "bridged")] == [None, None]


def test_runs_from_before_there_were_gusts_say_so(forecast):
    with pytest.raises(FireOpsError, match="no gusts before 2024-11-13"):
        forecast.fetch([date(2024, 6, 1)])
