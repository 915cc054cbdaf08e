"""The stack at work: two workers, two regions, and the same maps as on one machine."""

import json
import shutil

import dagster as dg
import mlflow
import pytest
from playwright.sync_api import expect

from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops_tests.browser import open_page
from fire_ops_tests.homes import TODAY, copy_home, fire_ops, use_home
from fire_ops_tests.stack.conftest import KINDS, SECOND_TODAY
from fire_ops_tests.stack.stack import DAGSTER, MAPS, MLFLOW, holding, published

pytestmark = pytest.mark.stack

SENSORS = [f"demo_retrain_{kind}" for kind in KINDS]


def test_a_backfill_from_the_ui_spreads_over_both_workers(stack):
    runs = stack.instance.get_runs(dg.RunsFilter(job_name="demo_features"))
    assert len(runs) == 3
    assert all(run.is_success for run in runs)
    assert {stack.worker_of(run.run_id) for run in runs} == {"worker1", "worker2"}
    trainings = stack.instance.get_runs(dg.RunsFilter(tags={"dagster/sensor_name": SENSORS}))
    assert [run.tags["dagster-celery/queue"] for run in trainings] == ["training"] * len(KINDS)


def test_the_sensor_finds_the_new_maps_current(stack):
    assert stack.current.evaluation.passed


def test_the_outputs_equal_those_of_one_machine_byte_for_byte(stack, island_home, tmp_path, monkeypatch):
    on_stack = published(stack.demo.store)
    models = [stack.demo.registry.champion(kind).checksum for kind in KINDS]
    copy_home(island_home, tmp_path / "home")
    use_home(monkeypatch, tmp_path / "home")
    alone = Pipeline(load_region())
    for name in ("fire_risk", "line_risk", "lightning_index"):  # so that there too the night makes them
        shutil.rmtree(f"{alone.store.root}/{name}")
    fire_ops("nightly", "--date", TODAY)

    assert models == [alone.registry.champion(kind).checksum for kind in KINDS]
    assert {name.split("/")[0] for name in on_stack} >= {
        "fire_risk",
        "line_risk",
        "lightning_index",
        "replays",
    }
    assert {name: record.checksums for name, record in on_stack.items()} == {
        name: record.checksums for name, record in published(alone.store).items()
    }


def test_two_regions_run_side_by_side_and_an_officer_opens_each_bulletin(stack, tmp_path):
    first, second = (stack.instance.get_run_record_by_id(run.run_id) for run in stack.nights)
    assert max(first.start_time, second.start_time) < min(first.end_time, second.end_time)
    login = dict(zip(("username", "password"), stack.login("officer"), strict=True))
    with open_page(http_credentials=login, ignore_https_errors=True) as page:
        for region, day in (("demo", TODAY), ("south", SECOND_TODAY)):
            page.goto(f"{stack.url(MAPS)}/{region}/bulletin/index.html")
            page.locator(f"a[href$='{day}.html']").first.click()
            expect(page.locator("h1").first).to_contain_text("Ember Island")
            page.screenshot(path=tmp_path / f"{region}.png")


def test_a_region_that_was_copied_in_keeps_its_days_versions_and_review(stack, second_home, monkeypatch):
    south = stack.enter(monkeypatch, "south")
    champion = south.registry.champion("occurrence")
    assert (champion.number, list(south.registry.tags("occurrence"))) == (2, [2])
    assert b"Verdict" in south.registry.file_of(champion, "model_card.html")
    assert champion.run_id in south.registry.client.get_model_version(champion.name, "2").description
    assert mlflow.pyfunc.load_model("models:/south_occurrence@champion").metadata.signature

    days = between(SECOND_TODAY - 30 * DAY, SECOND_TODAY)
    for day, record in south.fire_risk.require(
        days
    ).items():  # the night on the stack made none of them again
        old = second_home / "data" / "south" / "fire_risk" / str(day.year) / f"{day}.json"
        assert vars(record) == json.loads(old.read_text())
    assert "Copied 0 stored files" in stack("fire-ops", "south", "copy-from", second_home)
    assert list(south.registry.tags("occurrence")) == [2]


def test_a_round_of_the_watch_gives_the_officer_a_live_page(stack):
    stack.succeed(stack.launch("demo_watch", {}))
    page = stack.request("GET", MAPS, "/demo/bulletin/live.html", auth=stack.login("officer"))
    assert "Ember Island" in page.text


def test_a_terminated_run_stays_terminated(stack):
    with holding(stack.demo.static_layers):
        stack.wait_until_past(run_id := stack.backfill([TODAY]), "region_grid")
        stack.graphql("mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=run_id)
        assert [run.status for run in stack.attempts(run_id)] == [dg.DagsterRunStatus.CANCELED]


@pytest.mark.parametrize(
    ("site", "method", "path"),
    [
        (DAGSTER, "GET", "/"),
        (DAGSTER, "GET", "/server_info"),
        (DAGSTER, "POST", "/graphql"),
        (DAGSTER, "POST", "/report_asset_materialization/demo/fire_risk"),
        (MLFLOW, "GET", "/"),
        (MLFLOW, "GET", "/health"),
        (MLFLOW, "GET", "/api/2.0/mlflow/registered-models/search"),
        (MLFLOW, "GET", "/api/2.0/mlflow-artifacts/artifacts"),
        (MLFLOW, "POST", "/ajax-api/2.0/mlflow/registered-models/alias"),
        (MAPS, "GET", "/demo/bulletin/latest.html"),
    ],
)
def test_nothing_answers_without_the_right_password(stack, site, method, path):
    for auth in (None, ("operator", ""), ("operator", stack.login("officer")[1])):
        assert stack.request(method, site, path, auth=auth).status_code == 401
    assert stack.request(method, site, path, auth=stack.login("officer")).status_code == (
        200 if site == MAPS else 401
    )
    assert (
        stack.request(method, site, path, headers={"Origin": "https://elsewhere.invalid"}).status_code == 403
    )
    assert method == "POST" or stack.request(method, site, path).ok


def test_the_live_log_needs_the_password_too_and_the_maps_are_read_only(stack):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Sec-WebSocket-Protocol": "graphql-ws"}
    for auth, status in ((None, 401), (stack.login(), 101)):
        with stack.request("GET", DAGSTER, "/graphql", headers=upgrade, auth=auth, stream=True) as answer:
            assert answer.status_code == status
    assert stack.request("PUT", MAPS, "/demo/bulletin/latest.html", data="x").status_code == 405


def test_all_listens_on_loopback_and_no_secret_is_in_a_command_line_or_a_log(stack):
    processes = [process.as_dict(["net_connections", "cmdline"]) for process in stack.processes()]
    sockets = [each for process in processes for each in process["net_connections"] or []]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"} == {
        "127.0.0.1"
    }
    shown = str([process["cmdline"] for process in processes])
    shown += "".join(log.read_text(errors="replace") for log in (stack.state / "logs").glob("*.log"))
    shown += "".join(stack.log(run.run_id) for run in stack.nights)
    secrets = [value for name, value in stack.settings.items() if name.endswith(("_PASSWORD", "_SECRET"))]
    assert len(secrets) >= 5
    assert not [secret for secret in secrets if secret in shown]
