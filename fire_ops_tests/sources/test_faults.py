"""Every client against every fault of the wire, and the key's secrecy throughout."""

import logging
import traceback
from dataclasses import replace
from datetime import date

import pytest
import shapely

from fire_ops.errors import FireOpsError
from fire_ops.sources.fires.firms_api import FirmsApi
from fire_ops.sources.ground.osm import fetch_osm
from fire_ops.sources.ground.tiles import fetch_elevation
from fire_ops.sources.weather.cems import Cems
from fire_ops.sources.weather.forecast import Forecast
from fire_ops.sources.web import RequestLimits, Service
from fire_ops_tests.browser import wait_for
from fire_ops_tests.standins import KEY
from fire_ops_tests.standins.server import Reply

DAYS = [date(2025, 2, 10)]
CALLS = {
    "ewds": ["POST .*execution", "GET .*jobs/0$", "GET .*results", "GET .*files"],
    "firms": ["availability", "area"],
    "open_data": ["index", "grib2"],
}
CAUSES = {"429": "429", "503": "503", "cut": "cut", "page": "a page in place of|not the GRIB"}


def daily_source(name, services, settings):
    if name == "ewds":
        return Cems(url=services.ewds.url, key=KEY, **settings)
    if name == "firms":
        return FirmsApi(url=services.firms.url, key=KEY, utc_offset_h=0, **settings)
    return Forecast(urls=services.open_data.urls[1:], utc_offset_h=0, **settings)


def whole_story(error):
    """The error with all that is chained to it, as an orchestrator would record it."""
    return "".join(traceback.format_exception(error)) + whole_story(error.__context__) if error else ""


@pytest.mark.parametrize(("name", "call"), [(name, call) for name, calls in CALLS.items() for call in calls])
def test_lasting_faults_are_named_and_passing_ones_retried(services, settings, tmp_path, caplog, name, call):
    caplog.set_level(logging.DEBUG)
    source, server = daily_source(name, services, settings), getattr(services, name)
    for fault, cause in CAUSES.items():
        server.fail(call, fault)
        with pytest.raises(FireOpsError, match=f"keeps failing .*({cause}).*run again") as raised:
            source.fetch(DAYS)
        assert "\n" not in str(raised.value)
        assert KEY not in whole_story(raised.value)
        assert source.origins(DAYS) == {}
        server.mend()
    server.fail(call, "503", times=1)
    server.fail(call, "cut", times=1)
    source.fetch(DAYS)
    assert list(source.origins(DAYS)) == DAYS
    assert KEY not in caplog.text + repr(source) + repr(source.origins(DAYS))
    assert not any(KEY in f"{p}{p.read_bytes()}" for p in tmp_path.rglob("*") if p.is_file())


@pytest.mark.filterwarnings("ignore:.*Read timed out")  # ECMWF's client only warns if its news do not come
@pytest.mark.parametrize("name", CALLS)
def test_silence_ends_at_the_deadline(services, settings, pauses, name):
    (server := getattr(services, name)).fail(".", "silence")
    source = daily_source(name, services, settings | {"limits": RequestLimits(deadline_s=0.4)})
    with pytest.raises(FireOpsError, match=r"timed out.*timeout=0\.4"):
        source.fetch(DAYS)
    calls = wait_for(lambda: server.calls)
    assert len(set(calls)) == len(calls)  # a second try would end after the deadline
    assert pauses == []


def test_a_server_that_is_down_does_not_reveal_the_key(services, settings, caplog):
    source = daily_source("firms", services, settings)
    services.firms.close()
    with pytest.raises(FireOpsError, match="csv/<key>/ALL") as raised:
        source.fetch(DAYS)
    assert KEY not in whole_story(raised.value) + caplog.text


def test_retry_after_is_obeyed_but_not_past_the_deadline(services, settings, pauses):
    source = daily_source("firms", services, settings)
    services.firms.fail("area", Reply("Later", 429, {"Retry-After": "1"}), times=1)
    services.firms.fail("area", Reply("Much later", 429, {"Retry-After": "600"}))
    with pytest.raises(FireOpsError, match="429 Much later"):
        source.fetch(DAYS)
    assert pauses == [1]
    assert sum("area" in call for call in services.firms.calls) == 2


def test_two_runs_do_not_fetch_into_one_folder(services, settings, pauses):
    source = daily_source("ewds", services, settings)
    with (
        Service("first", source.limits).alone_in(source.months.folder),
        pytest.raises(FireOpsError, match="Another run is still fetching"),
    ):
        replace(source, limits=RequestLimits(deadline_s=0.4)).fetch(DAYS)


@pytest.mark.parametrize("fault", CAUSES)
def test_static_layers_are_whole_or_absent(services, settings, world, tmp_path, fault):
    static, limits = services.static, settings["limits"]
    fetches = [
        lambda: fetch_elevation(world.bounds, tmp_path, static.dem_url, limits),
        lambda: fetch_osm("roads", shapely.box(*world.bounds), tmp_path, static.osm_url, limits),
    ]
    static.fail("GET .*(tif|pbf)", fault)
    for fetch in fetches:
        with pytest.raises(FireOpsError, match="keeps failing"):
            fetch()
    assert [path.name for path in tmp_path.iterdir()] == ["geofabrik"]
    static.mend()
    assert all(fetch().exists() for fetch in fetches)
