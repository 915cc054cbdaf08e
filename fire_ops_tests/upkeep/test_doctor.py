"""`doctor` and `promote` foresee what a night would do."""

import pytest

from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.training.rehearsal import Rehearsal
from fire_ops.upkeep import addresses
from fire_ops.upkeep.doctor import FAIL, NOTE, OK, Doctor
from fire_ops_tests.homes import TODAY, edit_region, fire_ops
from fire_ops_tests.standins.server import FAULTS, NOT_FOUND, Reply, Server


class Answering(Server):
    reply = NOT_FOUND

    def answer(self, method, path, headers, body):
        return self.reply


@pytest.fixture
def server():
    yield (server := Answering())
    server.close()


def findings(region):
    return {subject: (verdict, text) for subject, verdict, text in Doctor(region).examine()}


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


def test_doctor_tells_of_a_wrong_registry_stale_fires_and_missing_addresses(island, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/empty.db")
    found = findings(island)
    assert [found[subject][0] for subject in ("occurrence model", "lightning")] == [FAIL] * 2
    assert "its copy of demo_occurrence version 1" in found["occurrence model"][1]
    assert [found[subject][0] for subject in ("active fires", "alerts", "heartbeat")] == [NOTE] * 3
    assert found["lines"][0] == OK


@pytest.mark.parametrize(
    ("layer", "right"),
    [("elevation", b"II*\0"), ("land_cover", b"II+\0"), ("osm", b'{"type": "FeatureCollection"')],
)
def test_only_the_right_answer_is_ok(island, server, layer, right):
    trial = Rehearsal(
        edit_region("[dates]", f'[downloads]\n{layer}_url = "{server.url}"\ntries = 1\n[dates]')
    )
    for server.reply in (NOT_FOUND, Reply("No", 403), Reply(), *FAULTS.values()):
        with pytest.raises(FireOpsError, match=server.url):
            addresses.check_download(trial, layer)
    server.reply = Reply(right)
    assert "delivers" in addresses.check_download(trial, layer)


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
