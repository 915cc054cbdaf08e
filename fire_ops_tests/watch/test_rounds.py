import json
import re
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import Mock

import dagster as dg
import pytest

from fire_ops.bulletin import alerts, live
from fire_ops.bulletin.gathering import gather
from fire_ops.config import load_region
from fire_ops.errors import OutageError
from fire_ops.orchestration.runs import Runner
from fire_ops.products.catalog import Pipeline
from fire_ops.products.reach import Reach
from fire_ops.store import checksum
from fire_ops_tests.browser import open_page
from fire_ops_tests.homes import TODAY, fire_ops
from fire_ops_tests.standins import KEY
from fire_ops_tests.standins.server import Reply
from fire_ops_tests.watch.cases import HOUR, place

pytestmark = pytest.mark.usefixtures("clock", "firms")
POLL = timedelta(minutes=15)


def stored(name=""):
    return Path(Pipeline(load_region()).store.root, name)


def latest():
    return json.loads(stored("bulletin/latest.json").read_text())


def night():
    pipeline = Pipeline(load_region(), TODAY)
    alerts.announce(pipeline, gather(pipeline, TODAY))


def test_a_fire_alerts_once_and_again_when_it_is_graver(firms, inbox, clock):
    issued = {path: path.read_bytes() for path in stored("bulletin").rglob("*.html")}
    assert "fires: 0, lines threatened: 0.\nAlerts sent: 0" in fire_ops("watch")
    firms.world.light(*place(2.5))
    fire_ops("watch")
    (message,) = inbox.messages
    (text,) = inbox.take("fire near a line")
    assert re.search(r"– Trunk \(400 kV\): 2.7 km away.*\n– <b>Spur</b> \(66 kV\): 2.5 km away", text)
    (incident,) = latest()["incidents"]
    assert message["data"]["incidents"] == [incident]

    clock.shift(POLL)
    firms.calls.clear()
    assert "nothing new" in fire_ops("watch")
    assert latest()["fires"]["checked_at"].startswith(f"{TODAY}T06:15")
    assert "Checked Thu 14 Aug 2025 06:15" in (page := stored("bulletin/live.html").read_text())
    assert "&lt;b&gt;Spur" in page
    assert len(firms.calls) <= 8  # each of four products: what is available, and the fires

    firms.world.light(*place(2.5, 0.4))
    assert "fires: 1, lines threatened: 2" in fire_ops("watch")
    night()
    assert not inbox.take("fire near")

    clock.shift(HOUR)
    firms.world.light(*place(0.1))
    fire_ops("watch")
    assert "Trunk (400 kV): fire at the line" in inbox.take("fire near")[0]
    assert [each["incident_id"] for each in latest()["incidents"]] == [incident["incident_id"]]
    assert all(path.read_bytes() == content for path, content in issued.items())


def test_a_fire_outlasts_midnight_and_a_missed_night(firms, inbox, clock):
    firms.world.light(*place(1))
    fire_ops("watch")
    clock.shift(43 * HOUR)  # past two local midnights, so that the source is no longer asked for that day
    assert "fires: 1, lines threatened: 2" in fire_ops("watch")
    assert len(inbox.take()) == 1


def test_a_silent_source_is_told_after_an_hour_once_a_day_and_when_it_is_back(firms, inbox, clock):
    def titles_after(wait):
        clock.shift(wait)
        assert KEY not in fire_ops("watch")
        titles = [message["title"].partition(": ")[2] for message in inbox.messages]
        inbox.take()
        return titles

    assert titles_after(POLL) == []
    firms.fail("api", "503")
    assert titles_after(POLL) == []
    assert "has not answered since Thu 14 Aug 2025 06:15" in stored("bulletin/live.html").read_text()
    silent = ["the fire source is silent"]
    assert [titles_after(wait) for wait in (HOUR, POLL, 18 * HOUR, 5 * HOUR)] == [silent, [], [], silent]
    firms.mend()
    assert [titles_after(POLL), titles_after(POLL)] == [["the fire source is back"], []]
    firms.latency = 14 * HOUR  # it answers, with nothing of today
    assert titles_after(POLL) == silent


def test_the_night_does_not_repeat_that_the_source_is_silent(firms, inbox):
    firms.fail("api", Reply("Exceeding allowed transaction limit."))
    fire_ops("watch")
    assert "quota is used up" in inbox.take("silent")[0]
    night()
    assert "Active fires are unknown" not in "".join(inbox.take())


def test_without_a_model_the_distance_still_alerts(firms, inbox, monkeypatch):
    monkeypatch.setattr(Reach, "chances", Mock(side_effect=OutageError("MLflow does not answer.")))
    firms.world.light(*place(2))
    fire_ops("watch")
    fire, impaired = inbox.take()
    assert "2.0 km away; chance of being reached unknown" in fire
    assert "MLflow does not answer" in impaired
    assert "nothing new" not in fire_ops("watch")
    assert not inbox.take()


def test_a_round_that_fails_is_told_of_once_and_its_fire_too(firms, inbox, monkeypatch):
    firms.world.light(*place(2))
    monkeypatch.setattr(live, "write_page", Mock(side_effect=OutageError("The store failed.")))
    fire_ops("watch", ok=False)
    assert [each["title"].partition(": ")[2] for each in inbox.messages] == [
        "fire near a line",
        "the fire watch failed",
    ]
    (marker := stored("store.json")).unlink()
    marker.write_text("damaged")
    fire_ops("watch", ok=False)
    assert len(inbox.take()) == 2


def test_a_replay_sends_nothing_and_changes_nothing(firms, inbox, clock):
    firms.world.light(*place(2))  # at three, local time
    clock.shift(4 * HOUR)
    firms.world.light(*place(0.1))
    fire_ops("watch")
    inbox.take(), firms.calls.clear()
    before = {path: path.read_bytes() for path in stored().rglob("*") if path.is_file()}
    assert "fires: 0" in fire_ops("watch", "--at", "02:50")
    assert "(66 kV): 2.0 km away" in (output := fire_ops("watch", "--at", f"{TODAY}T05:00Z"))
    assert "A replay of Thu 14 Aug 2025 04:00" in Path(output.split("Page: ")[1].strip()).read_text()
    due = fire_ops("watch", "--at", "00:00", "--until", "now")
    assert re.findall(r"(\d\d:\d\d) UTC-01:00  .*fire near a line", due) == ["06:00", "10:00"]
    assert (inbox.messages, firms.calls) == ([], [])
    assert all(path.read_bytes() == content for path, content in before.items())
    assert "is in the future" in fire_ops("watch", "--at", "2031-01-01 10:00", ok=False)


def test_a_reported_fire_is_an_incident_until_it_is_closed_or_expires(inbox, clock):
    longitude, latitude = place(1.5, 0.3)
    said = [f"{latitude},", longitude, "--at", "05:40", "--note", "Smoke behind\nthe mill"]
    output = fire_ops("report-fire", *said)
    assert f"Report 1: {latitude:.5f}, {longitude:.5f}, seen {TODAY} 05:40" in output
    assert re.search(r"Exposed spans:\n.*\n *small/11 +1.5 ", output)
    assert "Report 1: “Smoke behind the mill”" in inbox.take("fire near")[0]
    assert "Report 1" in fire_ops("report-fire", *said)
    fire_ops("watch")
    assert len(latest()["incidents"]) == 1
    assert not inbox.take()

    assert "Open reports: 1" in fire_ops("report-fire", "--close", 7, ok=False)
    fire_ops("report-fire", "--close", 1)
    assert latest()["incidents"] == []
    assert "Report 1 is closed" in inbox.take("reported fire")[0]
    fire_ops("report-fire", *place(-1, 8)[::-1])
    assert fire_ops("report-fire").startswith("Report 2: ")
    clock.shift(49 * HOUR)
    assert "fires: 0" in fire_ops("watch")
    assert "No reported fire is open" in fire_ops("report-fire")
    inbox.take()
    output = fire_ops("report-fire", *place(1.5)[::-1], "--at", "2025-08-01 14:00")
    assert "Exposed spans" in output
    assert "nothing was sent" in output
    assert not inbox.take()


def test_the_sensor_alerts_without_a_run_and_the_job_takes_a_report(firms, inbox):
    runner = Runner(load_region(), print)
    sensor, runs = runner.definitions.resolve_sensor_def("demo_fire_watch"), runner.instance.get_runs_count()
    assert (sensor.minimum_interval_seconds, sensor.default_status) == (900, dg.DefaultSensorStatus.RUNNING)
    firms.world.light(*place(0.1, -8))
    assert "Alerts sent: 1" in sensor().skip_message
    assert runner.instance.get_runs_count() == runs
    config = {"position": "{1} {0}".format(*place(1, 8)), "at": "10 min ago"}
    runner.run("report_fire", "A report", config={"ops": {"demo_report": {"config": config}}})
    assert "Reported fire" in inbox.take("fire near")[1]


@pytest.mark.long
def test_the_live_page_fits_a_phone_and_says_when_it_is_stale(firms):
    firms.world.light(*place(2))
    fire_ops("watch")
    with open_page(offline=True, viewport={"width": 360, "height": 700}) as page:
        page.clock.install(time=datetime.now(load_region().timezone))
        page.goto(f"file://{stored('bulletin/live.html')}")
        assert page.inner_text("#lead").startswith("Fire 2.2 km from Trunk (400 kV)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.clock.fast_forward("30:00")
        assert page.is_hidden("#expired")
        page.clock.fast_forward("10:00")
        page.click("#languages [value=zh]")
        assert "页面已过时" in page.inner_text("#expired")


def test_a_report_prints_its_spans_although_its_alert_must_wait(inbox):
    inbox.fail("POST", "503")
    assert "Exposed spans" in fire_ops("report-fire", *place(1)[::-1], ok=False)
    inbox.mend()
    fire_ops("watch")
    assert len(inbox.take("fire near")) == 1


def test_without_a_key_an_unchanged_file_is_not_sent_again(firms, inbox, monkeypatch):
    def answer_with_etag(method, path, headers, body):
        reply = answer(method, path, headers, body)
        etag = checksum(reply.body.encode())
        statuses.append(304 if headers["If-None-Match"] == etag else 200)
        return Reply(reply.body if statuses[-1] == 200 else "", statuses[-1], {"ETag": etag})

    answer, statuses, firms.answer = firms.answer, [], answer_with_etag
    monkeypatch.setenv("FIRMS_MAP_KEY", "")
    firms.world.light(*place(2))
    fire_ops("watch")
    assert "nothing new.\nAlerts sent: 0" in fire_ops("watch")
    firms.world.light(*place(0.1))
    fire_ops("watch")
    assert statuses == [200] * 4 + [304] * 4 + [200] * 4
    assert len(inbox.take("fire near")) == 2


def test_each_report_is_news_once_adds_no_area_and_is_forgotten_when_closed(firms, inbox):
    fire_ops("report-fire", *place(0.1)[::-1])
    fire_ops("report-fire", "--close", 1)
    inbox.take()
    firms.world.light(*place(0.2))
    fire_ops("watch")
    assert "fire at the line" in inbox.take("fire near")[0]
    fire_ops("report-fire", *place(1.5)[::-1], "--note", "flames")
    (text,) = inbox.take()
    assert "Hot pixels cover 100 ha, 7 MW." in text
    assert "“flames”" in text
    fire_ops("report-fire", *place(9, 9)[::-1])
    assert "9.0 km away" in inbox.take("reported fire")[0]
    assert "Alerts sent: 0 (nothing is new" in fire_ops("watch")
    assert "Fires may be missing" in fire_ops("watch", "--at", "2025-03-01", "--until", "2025-03-02")
