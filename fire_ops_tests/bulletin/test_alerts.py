import logging
import shutil
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import dagster as dg
import pytest
import shapely
import time_machine

from fire_ops.bulletin import alerts
from fire_ops.bulletin.gathering import gather
from fire_ops.bulletin.situation import overdue_at
from fire_ops.config import load_region, region_path
from fire_ops.errors import FireOpsError, OutageError
from fire_ops.orchestration.definitions import definitions
from fire_ops.orchestration.nights import ISSUE_DAY_TAG
from fire_ops.orchestration.runs import Runner
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.classes import HIGH, LOW, UNKNOWN
from fire_ops.schema.days import DAY
from fire_ops.store import Store
from fire_ops_tests.bulletin.cases import NAMES, SECRET
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, on_morning
from fire_ops_tests.standins.server import Reply

pytestmark = pytest.mark.usefixtures("issued")


@pytest.fixture
def situation(issued):
    return gather(Pipeline(issued, TODAY), TODAY)


def announce(situation):
    alerts.announce(Pipeline(situation.region), situation)


@pytest.mark.long
def test_only_a_real_night_alerts_and_only_once(inbox, issued):
    Runner(issued, print).run("nightly", "A replay", {ISSUE_DAY_TAG: str(TODAY - DAY)})
    assert not inbox.calls

    fire_ops("nightly")
    assert all("(simulated)" in each["title"] and "Simulated" in each["message"] for each in inbox.messages)
    assert any("High risk" in each["title"] for each in inbox.messages)
    (text,) = inbox.take("fire near a line")
    assert "– Line sea: 1.5 km away" in text
    assert "Wed 13 Aug 2025 13:30" in text
    runner = Runner(issued, print)
    runner.run("nightly", "The bulletin alone", asset_selection=[runner.graph.key("bulletin")])
    assert not inbox.messages
    assert inbox.calls.count("GET /beat") == 2


def test_a_span_is_news_again_only_after_it_eased(inbox, situation):
    def night(code, first=0):
        for risk in situation.days:
            risk.spans["line_class"] = LOW
            risk.spans.loc[first : first + 1, "line_class"] = code
        announce(situation)
        return inbox.take("High risk")

    assert [len(night(code)) for code in (HIGH, HIGH, UNKNOWN, HIGH, LOW, HIGH)] == [1, 0, 0, 0, 0, 1]
    (spread,) = night(HIGH, first=1)
    assert f": {situation.spans['length_m'][1:3].sum() / 1000:.1f} km on Thu 14 Aug 2025" in spread


def test_kilometres_are_one_days(inbox, situation):
    for risk, rows in zip(situation.days, ([0, 1], [1, 2, 3]), strict=False):
        risk.spans["line_class"] = LOW
        risk.spans.loc[rows, "line_class"] = HIGH
    announce(situation)
    (text,), span_km = inbox.take("High risk"), situation.spans["length_m"][0] / 1000
    assert f": {2 * span_km:.1f} km on Thu 14 Aug" in text
    assert f": {3 * span_km:.1f} km on Fri 15 Aug" in text


def test_the_worst_high_span_leads_whatever_its_day_and_the_list_stays_short(inbox, situation):
    firsts = situation.spans.drop_duplicates("line_id").index[:12]
    situation.spans.loc[firsts, "geometry"] = shapely.points(range(0, 600_000, 50_000), 0)
    situation.spans.loc[firsts, "name"] = [f"Place {number}" for number in range(12)]
    for risk, rows in zip(situation.days, (firsts[:10], firsts[10:]), strict=False):
        risk.spans["line_class"] = LOW
        risk.spans.loc[rows, "line_class"] = HIGH
        risk.spans["line_risk_per_km"] = 1e-6 * (1 + risk.spans.index)
        risk.spans.loc[firsts[0], "consequence"] = 1e6
    announce(situation)
    (text,) = inbox.take("High risk")
    listed = [line.split(":")[0] for line in text.splitlines() if line.startswith("Place")]
    assert listed == [f"Place {number}" for number in (0, 11, 10, 9, 8, 7, 6, 5)]
    assert "And 4 more, on Place 4, " in text


def test_circuits_in_one_place_share_an_item(inbox, situation):
    firsts = situation.spans.drop_duplicates("line_id").index[:10]
    situation.spans.loc[firsts, "geometry"] = shapely.points([0] * 9 + [50_000], 0)
    situation.spans.loc[firsts[-1], "name"] = "Far away"
    for risk in situation.days:
        risk.spans["line_class"] = LOW
        risk.spans.loc[firsts, "line_class"] = HIGH
    announce(situation)
    (text,) = inbox.take("High risk")
    assert len(text.splitlines()[1:]) == 2
    assert "and 5 more." in text
    assert "\nFar away: " in text


def test_no_place_is_crowded_out(inbox, situation):
    firsts = situation.spans.drop_duplicates("line_id").index[:10]
    situation.spans.loc[firsts, "geometry"] = shapely.points(range(0, 500_000, 50_000), 0)
    situation.spans.loc[firsts, "name"] = [f"Place {number}" for number in range(10)]
    for risk in situation.days:
        risk.spans["line_class"] = LOW
        risk.spans.loc[firsts, "line_class"] = HIGH
    announce(situation)
    (text,) = inbox.take("High risk")
    assert text.count("\nPlace ") == 8
    assert "And 2 more, on Place " in text
    assert all(f"Place {number}" in text for number in range(10))


def test_a_damaged_memory_sends_everything_again(inbox, situation):
    announce(situation)
    (path,), first = Path(Pipeline(situation.region).store.root, "alerts").iterdir(), inbox.take()
    for damage in (b"", b"\xff{", b"[]", b'{"fire": 3}', b'{"fire": ["sea/1", "7"]}'):
        path.write_bytes(damage)
        announce(situation)
        assert inbox.take() == first != []
    announce(situation)
    assert not inbox.take()


def test_names_stay_text(inbox, situation, monkeypatch):
    situation.today.spans["line_class"] = HIGH
    for name in NAMES:
        situation.spans["name"] = name
        monkeypatch.setenv(alerts.ALERT_URLS, f"{inbox.address}/{NAMES.index(name)}")
        announce(situation)
        assert f"\n{name}: " in inbox.take("High risk")[0]
    situation.spans["name"] = NAMES[0]
    monkeypatch.setenv(alerts.ALERT_URLS, f"{inbox.address}?format=html")
    announce(situation)
    (page,) = inbox.take("High risk")
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_an_address_that_was_down_catches_up_and_stays_secret(inbox, situation, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv(alerts.ALERT_URLS, f"{inbox.address}/up {inbox.address}/down nonsense://{SECRET}")
    inbox.fail("down|beat", Reply("no", 500))
    with pytest.raises(FireOpsError, match="address 2, 3 of") as refusal:
        announce(situation)
    monkeypatch.setenv(alerts.HEARTBEAT_URL, f"{inbox.url}/beat/{SECRET}")
    with pytest.raises(FireOpsError, match="heartbeat") as silence:
        alerts.ping_heartbeat(situation.region)
    first = inbox.take()
    inbox.mend()
    with pytest.raises(FireOpsError, match="address 3 of"):
        announce(situation)
    assert inbox.take() == first != []
    kept = "".join(
        path.read_text() for path in Path(Pipeline(situation.region).store.root, "alerts").iterdir()
    )
    assert SECRET not in f"{refusal.value}{silence.value}{caplog.text}{kept}"


def test_a_regions_own_addresses_replace_the_common_ones(inbox, situation, monkeypatch):
    monkeypatch.setenv(alerts.ALERT_URLS, "nonsense://")
    monkeypatch.setenv(f"{alerts.ALERT_URLS}_{situation.region.name.upper()}", inbox.address)
    announce(situation)
    assert inbox.take()


def test_a_failure_is_told_even_if_it_is_the_stores(inbox, situation, monkeypatch):
    monkeypatch.setattr(Store, "_check_format", Mock(side_effect=OutageError))
    alerts.announce_failure(situation.region, situation.region.today(), "The store failed.")
    assert "The store failed." in inbox.take("failed")[0]


def test_a_region_that_does_not_load_is_told_of(inbox, tmp_path, monkeypatch):
    (tmp_path / "north").mkdir()
    (tmp_path / "north" / "region.toml").write_text("name = ")
    monkeypatch.setenv("FIRE_OPS_CONFIG", str(tmp_path))
    with pytest.raises(FireOpsError):
        definitions().resolve_sensor_def("regions_that_do_not_load")()
    assert "is not TOML" in inbox.take("no night will run")[0]


@pytest.mark.long
def test_a_failed_night_alerts_once_and_does_not_beat(inbox, monkeypatch):
    edit_region('files = "lines.geojson"', 'files = "gone.geojson"')
    fire_ops("nightly", ok=False)
    assert "gone.geojson" in inbox.take("failed")[0]

    monkeypatch.setenv(alerts.ALERT_URLS, f"{inbox.address} {inbox.address}/not-yet-told")
    runner = Runner(load_region(), print)
    (run,) = runner.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
    (failure,) = runner.instance.all_logs(run.run_id, dg.DagsterEventType.RUN_FAILURE)
    context = dg.build_run_status_sensor_context("failed", failure.dagster_event, runner.instance, run)
    for _ in range(2):
        runner.definitions.resolve_sensor_def("demo_nightly_failed")(context.for_run_failure())
    (text,) = inbox.take("failed")
    assert "gone.geojson" in text
    assert "GET /beat" not in inbox.calls


def test_bulletins_that_stop_alert_once(inbox, issued):
    due = overdue_at(issued, TODAY)
    assert due.isoformat() == f"{TODAY + DAY}T08:00:00-01:00"
    assert alerts.announce_if_overdue(Pipeline(issued), due - timedelta(minutes=1)) == 0
    sensor = Runner(issued, print).definitions.resolve_sensor_def("demo_bulletin_overdue")
    for days_later in (2, 3):
        with on_morning(TODAY + days_later * DAY):
            assert [sensor().skip_message for _ in range(2)] == ["Alerts sent: 1", "Alerts sent: 0"]
        assert "Thu 14 Aug 2025" in inbox.take("overdue")[0]


def test_an_alert_outlasts_the_receivers_outage_and_the_fire(inbox, situation):
    inbox.fail(SECRET, Reply("no", 500))
    with pytest.raises(FireOpsError, match="They are kept"):
        announce(situation)
    inbox.mend()
    situation.burning, situation.issue_day = situation.burning.foremost(0), TODAY + DAY
    with on_morning(TODAY + DAY):
        assert alerts.announce_if_overdue(
            Pipeline(situation.region), overdue_at(situation.region, TODAY - DAY)
        )
        (text,) = inbox.take("fire near")
        announce(situation)
    assert text.startswith("Delayed: this could not be delivered on Thu 14 Aug 2025.")
    assert "Line sea: 1.5 km away" in text
    assert not inbox.take("fire near")


def test_a_fault_is_news_when_it_changes_and_a_grave_one_each_night(inbox, situation):
    def night(unknown_share):
        situation.today.cells["danger_class"][: round(unknown_share * situation.grid.size)] = UNKNOWN
        announce(situation)
        return "".join(inbox.take("incomplete"))

    situation.line_warnings = ["lines.csv: row 7 was left out."]
    assert "row 7" in night(0)
    assert "9%" in night(0.09)
    assert not night(0.09)
    assert "59%" in night(0.59)
    situation.issue_day += DAY
    assert "59%" in (text := night(0.59))
    assert "row 7" not in text


@pytest.mark.long
def test_a_fire_is_told_even_if_the_page_cannot_be_written(inbox, issued):
    shutil.rmtree(folder := Path(Pipeline(issued).store.root, "bulletin"))
    folder.touch()
    fire_ops("nightly", ok=False)
    titles = " ".join(message["title"] for message in inbox.messages)
    assert "fire near a line" in titles
    assert "run failed" in titles


def test_a_home_that_cannot_be_written_is_told_of(inbox, monkeypatch, tmp_path):
    (tmp_path / "file").touch()  # no right keeps root from writing, but a file in a folder's place does
    monkeypatch.setenv("FIRE_OPS_HOME", str(tmp_path / "file" / "home"))
    fire_ops("nightly", ok=False)
    assert "Cannot make" in inbox.take("run failed")[0]
    region_path().write_text("name = ")
    fire_ops("nightly", ok=False)
    assert "is not TOML" in inbox.take("no night will run")[0]


@pytest.mark.long
def test_a_night_that_crosses_midnight_still_alerts(inbox, issued):
    runner = Runner(issued, print)
    with time_machine.travel(issued.night_of(TODAY + DAY) - timedelta(hours=4)):
        page = Path(runner.nightly(TODAY, tonight=True))
    assert inbox.take("fire near a line")
    assert "GET /beat" in inbox.calls
    assert page.name == f"{TODAY}.html"
