"""`doctor` samples each service through the real readers, names what is not as assumed, and keeps secrets."""

import re
from urllib.parse import urlsplit

import pytest

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.first_history import estimate
from fire_ops.upkeep import samples
from fire_ops.upkeep.doctor import Doctor
from fire_ops.upkeep.findings import FAIL, Diagnosis, Note, report
from fire_ops_tests.homes import edit_region, fire_ops
from fire_ops_tests.sources.test_live_region import FIRST_NIGHT, SMALL, live_region, on
from fire_ops_tests.standins import KEY
from fire_ops_tests.standins.server import FAULTS, NOT_FOUND, Reply, Server
from fire_ops_tests.standins.world import World


@pytest.fixture
def services(tmp_path, monkeypatch):
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "no_keys"))
    with live_region(tmp_path, monkeypatch, SMALL, World()) as services, on(FIRST_NIGHT, services):
        yield services


@pytest.fixture
def trial(services):
    trial = Doctor(load_region()).trial
    trial.region_grid.update()
    return trial


def verdicts(output):
    return {subject: verdict for verdict, subject in re.findall(r"^(ok|note|FAIL) +([\w ]+):", output, re.M)}


@pytest.mark.long
def test_every_service_is_sampled_through_a_proxy(services, monkeypatch):
    class Proxy(Server):
        def answer(self, method, path, headers, body):
            url = urlsplit(path)
            return by_port[url.port].answer(method, url.path, headers, body)

    by_port, proxy = {urlsplit(server.url).port: server for server in services.servers}, Proxy()
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "" if name.lower() == "no_proxy" else proxy.url)
    output = fire_ops("doctor")
    proxy.close()
    sampled = "elevation", "land cover", "OpenStreetMap", "weather", "fast store", "CEMS", "forecast", "fires"
    assert [verdicts(output)[subject] for subject in sampled] == ["ok"] * len(sampled)
    assert "agrees with the CDS" in output
    assert output.endswith("Next: fire-ops start\n")
    assert {urlsplit(call.split()[1]).port for call in proxy.calls} == by_port.keys()
    assert not any(server.calls for server in services.servers)
    assert not (home.home() / "data").exists()


def test_all_faults_come_at_once_and_the_count_needs_no_key(services, monkeypatch, tmp_path):
    monkeypatch.setenv("CDSAPI_KEY", "")
    monkeypatch.setenv("FIRMS_MAP_KEY", "wr0ngkey")
    services.open_data.fail(".", "503")
    services.static.fail("dem", NOT_FOUND)
    output = fire_ops("doctor", "--report", tmp_path / "sent.txt", ok=False)
    assert "Mend elevation, weather, forecast, fires as said above" in output
    assert verdicts(output)["CEMS"] == "note"
    (pipeline := Pipeline(load_region())).region_grid.update()
    assert f"history: {estimate(pipeline)}" in output
    assert estimate(pipeline).queued_requests < estimate(pipeline).without_store
    assert "FIRMS rejected the key" in output
    sent = (tmp_path / "sent.txt").read_text()
    assert verdicts(sent) == verdicts(output)
    assert "Copernicus key not set, FIRMS key set" in sent
    assert "wr0ngkey" not in output + sent


def test_a_report_holds_no_secret(services, monkeypatch):
    monkeypatch.setenv("FIRE_OPS_ALERT_URLS", "tgram://hunter01/7 json://127.0.0.1/hunter02")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter03")
    edit_region("[dates]", 'store = "s3://me:hunter/04@bucket/a?token=hunter05"\n[dates]')
    region = edit_region(
        "[downloads]", '[alerts]\nbulletin_url = "https://example.org/hunter06/"\n[downloads]'
    )
    trace = (
        f"KeyError: {KEY} tgram://hunter01/7 hunter03\nMax retries exceeded with url: /hunter07?a=b (reset)"
    )
    text = report(
        region, [Diagnosis("fires", FAIL, "See http://me:hunter08@127.0.0.1:1/x?key=hunter09", trace)]
    )
    assert ("hunter" in text, KEY in text) == (False, False)
    assert "FAIL fires: See http://127.0.0.1:1\nKeyError" in text
    assert "bounding_box = [101.2, 27.2, 101.8, 27.8]" in text


@pytest.mark.parametrize(
    ("otherwise", "words"),
    [
        (lambda fields, _: {"2t": fields["2t"] - 273.15}, "t2m is an impossible"),
        (lambda _, hours: {"ssr": hours.ssr.values[-3:].sum(0)}, "should accumulate ssr"),
    ],
)
def test_a_forecast_that_is_not_as_assumed(services, trial, otherwise, words):
    services.open_data.otherwise = otherwise
    with pytest.raises(FireOpsError, match=words):
        samples.forecast(trial.weather.forecast)


def test_a_dead_mirror_is_a_note_and_no_archive_a_fault(services, trial):
    services.open_data.fail("aws", Reply("No", 403))
    found = samples.forecast(trial.weather.forecast)
    assert (type(found), "/aws did not deliver" in found) == (Note, True)
    services.open_data.fail("archive", NOT_FOUND)
    with pytest.raises(FireOpsError, match="add an archive"):
        samples.forecast(trial.weather.forecast)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("27.5,101.5,2020-01-01,N20", "of the UTC day 2026-04-07"),
        ("-40,101.5,2026-04-07,N20", "in the area"),
        ("27.5,101.5,2026-04-07,N21", "of its own satellites"),
    ],
)
def test_detections_that_are_not_as_assumed(services, trial, row, words):
    header = "latitude,longitude,acq_date,satellite,acq_time,confidence,version,frp"
    services.firms.fail("area", Reply(f"{header}\n{row},0600,n,2.0NRT,7\n"))
    with pytest.raises(FireOpsError, match=f"VIIRS_NOAA20_NRT should give only detections {words}"):
        trial.detections.source.products[0].sample()


def test_without_a_key_each_countrys_spelling_is_tried(services, monkeypatch):
    monkeypatch.setenv("FIRMS_MAP_KEY", "")
    trial = Doctor(edit_region("countries = []", 'countries = ["China", "Burma"]')).trial
    trial.region_grid.update()
    with pytest.raises(FireOpsError, match=r"_Burma\.csv: check the spelling"):
        samples.yearly_fires(trial.detections.source.products[0])


def test_only_the_right_ground_is_ok(services, trial):
    static, world = services.static, services.world
    for reply in (NOT_FOUND, Reply("No", 403), FAULTS["page"], Reply({"type": "FeatureCollection"})):
        static.fail(".", reply)
        for sample in (samples.elevation, samples.open_street_map):
            with pytest.raises(FireOpsError):
                sample(trial.region_grid)
        static.mend()
    true_heights, true_cover = world.elevation_m, world.land_cover
    world.land_cover = lambda x, y: true_cover(x, y) + 1
    with pytest.raises(FireOpsError, match="holds the codes"):
        samples.land_cover(trial.region_grid)
    world.elevation_m = lambda x, y: 10 * true_heights(x, y)
    with pytest.raises(FireOpsError, match="Heights should be in metres"):
        samples.elevation(trial.region_grid)
