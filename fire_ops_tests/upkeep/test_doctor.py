"""`doctor` and `promote` foresee what a night would do."""

import re

import pytest

from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.upkeep import addresses
from fire_ops.upkeep.doctor import Doctor
from fire_ops.upkeep.findings import FAIL, NOTE, OK
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, on_morning
from fire_ops_tests.standins.server import NOT_FOUND, Server


class Answering(Server):
    def answer(self, method, path, headers, body):
        return NOT_FOUND


@pytest.fixture
def server():
    yield (server := Answering())
    server.close()


def findings(region):
    return {each.subject: (each.verdict, each.text) for each in Doctor(region).examine()}


@pytest.mark.parametrize(
    ("kind", "old", "new", "words"),
    [
        ("occurrence", "utc_offset_hours = -1", "utc_offset_hours = 2", "utc_offset_hours changed"),
        ("occurrence", 'roads = "roads.geojson"', "", "trained with road_distance_m"),
        ("occurrence", "[dates]", "[grid]\ncell_size_m = 6000\n[dates]", "boundary or grid changed"),
        ("lightning", "[2022, 2024]", "[2022, 2023]", "reference_years"),
    ],
)
def test_a_champion_that_a_night_would_refuse(island, kind, old, new, words):
    before = Pipeline(island).static_layers.digest()
    region = edit_region(old, new)
    assert words in fire_ops("promote", kind, 1, ok=False)
    verdict, text = next(found for subject, found in findings(region).items() if subject.startswith(kind))
    assert (verdict, words in text) == (FAIL, True)
    assert Pipeline(island).static_layers.digest() == before


def test_a_damaged_day_does_not_stop_a_rollback(island):
    store = Pipeline(island).store
    store.write(store.path("feature_grid", TODAY, "nc"), b"damaged")
    assert "version 1 is the champion" in fire_ops("promote", "occurrence", 1)


@pytest.mark.long
def test_doctor_tells_of_a_wrong_registry_stale_fires_and_missing_addresses(island, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/empty.db")
    found = findings(island)
    assert [found[subject][0] for subject in ("occurrence model", "lightning")] == [FAIL] * 2
    assert "its copy of demo_occurrence version 1" in found["occurrence model"][1]
    assert [found[subject][0] for subject in ("active fires", "alerts", "heartbeat")] == [NOTE] * 3
    assert found["lines"][0] == OK


@pytest.mark.long
def test_every_faulty_file_is_named_at_once(island):
    edit_region('elevation = "elevation.tif"', 'elevation = "heights.tif"')
    edit_region('legend = "worldcover"', 'legend = "igbp"')
    edit_region('"roads.geojson"', '"rodes.geojson"')
    with on_morning():
        found = findings(edit_region('"districts.geojson"', '"towns.geojson"'))
    faults = {subject: text for subject, (verdict, text) in found.items() if verdict == FAIL}
    assert "heights.tif" in faults["static layers"]
    assert faults["elevation"] == "as for static layers"
    assert 'probably "worldcover"' in faults["land cover"]
    assert "rodes.geojson" in faults["roads"]
    assert "must hold named polygons" in faults["places"]
    assert [found[subject][0] for subject in ("settlements", "weather", "fires")] == [OK] * 3

    found = findings(edit_region('"boundary.geojson"', '"border.geojson"'))
    assert re.findall(r"([\w.]+) \(", found["files"][1]) == ["boundary", "static.elevation", "static.roads"]
    assert found["alerts"][0] == NOTE


def test_lines_are_counted_in_the_region(island):
    west, south, east, north = Pipeline(island).grid.bounds_lon_lat
    half = f"bounding_box = {[float(edge) for edge in (west, south, (west + east) / 2, north)]}"
    text = next(
        each.text
        for each in Doctor(edit_region('boundary = "boundary.geojson"', half)).examine()
        if each.subject == "lines"
    )
    own_km, all_km = map(int, re.findall(r"(\d+) km", text))
    assert 0.2 * all_km < own_km < 0.8 * all_km


def test_addresses_are_read_but_neither_called_nor_shown(server, monkeypatch):
    monkeypatch.setenv("FIRE_OPS_ALERT_URLS", good := server.url.replace("http", "json"))
    monkeypatch.setenv("FIRE_OPS_HEARTBEAT_URL", server.url)
    assert (addresses.count_alert_addresses("demo"), addresses.has_heartbeat("demo")) == (1, True)
    for wrong in ("hunter2", "jsn://127.0.0.1/hunter2", "http://"):
        monkeypatch.setenv("FIRE_OPS_ALERT_URLS_DEMO", f"{good} {wrong}")
        monkeypatch.setenv("FIRE_OPS_HEARTBEAT_URL", wrong)
        with pytest.raises(FireOpsError, match=r"^Address 2 of \w+ is none that Apprise knows: correct it.$"):
            addresses.count_alert_addresses("demo")
        with pytest.raises(
            FireOpsError, match=r"^\w+ is no web address: give one that begins with https://.$"
        ):
            addresses.has_heartbeat("demo")
    assert server.calls == []
