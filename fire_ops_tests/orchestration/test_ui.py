"""Dagster's and MLflow's own pages, in a browser, under `fire-ops serve`. The tests share one server, in order."""

from datetime import date
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import psutil
import pytest
import requests
from playwright.sync_api import expect

from fire_ops import home
from fire_ops.bulletin import alerts
from fire_ops.config import load_region
from fire_ops.orchestration.backfills import range_tags
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops_tests.browser import open_page, serving, wait_for
from fire_ops_tests.bulletin.cases import Inbox
from fire_ops_tests.homes import TODAY, copy_home, fire_ops, use_home

pytestmark = pytest.mark.long

DAYS = between(date(2025, 3, 1), date(2025, 3, 10))
REPOSITORY = {"repositoryLocationName": "fire_ops", "repositoryName": "__repository__"}


@pytest.fixture(scope="module")
def ui(island_home, tmp_path_factory):
    copy_home(island_home, folder := tmp_path_factory.mktemp("ui") / "home")
    expect.set_options(timeout=120_000)
    with pytest.MonkeyPatch.context() as patch:
        use_home(patch, folder)
        patch.setenv(alerts.ALERT_URLS, (inbox := Inbox()).address)
        instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
        with serving() as (url, mlflow_url), open_page() as page:
            ours = psutil.Process().children(recursive=True)
            yield SimpleNamespace(
                url=url, mlflow_url=mlflow_url, page=page, instance=instance, inbox=inbox, ours=ours
            )
        inbox.close()
    assert not psutil.wait_procs(ours, timeout=120)[1]


def graphql(ui, query, **variables):
    answer = requests.post(f"{ui.url}/graphql", json={"query": query, "variables": variables}, timeout=120)
    assert answer.ok, answer.text
    (result,) = answer.json()["data"].values()
    return result


def launch(ui, job, tags):
    metadata = {"tags": [{"key": key, "value": value} for key, value in tags.items()]}
    query = """mutation($p: ExecutionParams!) {
        launchRun(executionParams: $p) { ... on LaunchRunSuccess { run { id } } } }"""
    return graphql(ui, query, p={"selector": REPOSITORY | {"jobName": job}, "executionMetadata": metadata})[
        "run"
    ]["id"]


def ended(ui, run_id):
    return wait_for(lambda: (run := ui.instance.get_run_by_id(run_id)).is_finished and run, 600)


def run_started_by(ui, click):
    before = set(ui.instance.get_run_ids())
    click()
    # The page's requests go on only while Playwright is called.
    (run_id,) = wait_for(lambda: ui.page.wait_for_timeout(500) or set(ui.instance.get_run_ids()) - before)
    return ended(ui, run_id)


def shown(ui, asset, days):
    """Return how many days the UI shows as materialized and as failed, and the sync statuses of some."""
    query = """query($key: AssetKeyInput!, $days: [String!]) { assetNodeOrError(assetKey: $key) { ... on AssetNode {
        partitionStats { numMaterialized numFailed } staleStatusByPartition(partitions: $days) } } }"""
    node = graphql(ui, query, key={"path": ["demo", asset]}, days=list(map(str, days)))
    return *node["partitionStats"].values(), set(node["staleStatusByPartition"])


def screenshot(ui, name):
    ui.page.screenshot(path=home.home().parent / f"{name}.png")


def test_all_listens_on_loopback_and_mlflow_opens_on_the_models(ui):
    pids = {process.pid for process in ui.ours}
    listening = {c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in pids}
    assert listening - {"::1", "::ffff:127.0.0.1"} == {"127.0.0.1"}
    ui.page.goto(f"{ui.mlflow_url}/#/models")
    expect(ui.page.get_by_text("demo_occurrence").first).to_be_visible()


def test_an_operator_forces_a_backfill_whose_days_are_then_in_sync(ui):
    page, pipeline = ui.page, Pipeline(load_region())
    before = pipeline.feature_grid.records(DAYS)
    pipeline.store.withdraw("weather", date(2024, 6, 1))  # look-back that the operator does not select
    page.goto(f"{ui.url}/locations/fire_ops/jobs/demo_backfill")
    page.get_by_role("button", name="Materialize all").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Show all partitions").click()
    selection = dialog.get_by_role("textbox").first
    selection.fill(f"[{DAYS[0]}...{DAYS[-1]}]")
    selection.press("Enter")
    dialog.get_by_text("Tags", exact=True).click()
    page.get_by_role("button", name="Add tags").click()
    page.get_by_placeholder("Tag Key").fill("fire_ops/force")
    page.get_by_placeholder("Tag Value").fill("true")
    page.get_by_role("button", name="Apply").click()
    assert run_started_by(ui, page.get_by_role("button", name="Launch backfill").click).is_success
    (backfill,) = wait_for(
        lambda: [each for each in ui.instance.get_backfills() if each.status.name != "REQUESTED"]
    )
    assert backfill.status.name == "COMPLETED_SUCCESS"

    for day, record in pipeline.feature_grid.records(DAYS).items():
        assert record.digest == before[day].digest
        assert record.published_utc > before[day].published_utc
    assert shown(ui, "line_risk", DAYS) == (len(pipeline.store.days("line_risk")), 0, {"FRESH"})
    assert {shown(ui, asset, DAYS)[2].pop() for asset in ("local_weather", "feature_grid", "fire_risk")} == {
        "FRESH"
    }
    page.goto(f"{ui.url}/assets/demo/fire_risk?view=partitions&partition={DAYS[-1]}")
    expect(page.get_by_text("share_in_highest_class")).to_be_visible()
    screenshot(ui, "partitions")
    page.goto(
        f"{ui.url}/asset-groups?expanded="
        + ",".join(f"__repository__@fire_ops:demo_{group}" for group in ("models", "risk"))
    )
    expect(page.get_by_text("demo_risk", exact=True).last).to_be_visible()
    screenshot(ui, "graph")


def test_a_new_champion_shows_its_maps_as_stale_until_they_are_refreshed(ui):
    fire_ops("train", "occurrence", "--until", 2025)
    assert shown(ui, "fire_risk", DAYS)[2] == {"FRESH"}  # a challenger changes nothing
    fire_ops("promote", "occurrence", 2)
    wait_for(lambda: shown(ui, "fire_risk", DAYS)[2] == {"STALE"})
    check = dg.AssetCheckKey(dg.AssetKey(["demo", "line_risk"]), "days_are_current")
    wait_for(
        lambda: (
            (last := ui.instance.get_latest_asset_check_evaluation_record(check))
            and last.status.name == "FAILED"
        )
    )
    ui.page.goto(f"{ui.url}/assets/demo/line_risk?view=checks&checkDetail=days_are_current")
    expect(ui.page.get_by_text(f"Stale: {DAYS[0]} to {DAYS[-1]}").first).to_be_visible()
    screenshot(ui, "stale")

    assert ended(ui, launch(ui, "demo_refresh", {})).is_success
    assert shown(ui, "fire_risk", DAYS)[2] == shown(ui, "line_risk", DAYS)[2] == {"FRESH"}
    assert ui.instance.get_latest_asset_check_evaluation_record(check).status.name == "SUCCEEDED"


def test_one_button_runs_a_real_night_and_a_commands_replay_runs_again(ui):
    page, region = ui.page, load_region()
    page.goto(f"{ui.url}/locations/fire_ops/jobs/demo_nightly")
    assert run_started_by(ui, page.get_by_role("button", name="Materialize all").click).is_success
    assert "Stale: the newest data" in ui.inbox.take("incomplete")[0]
    latest = Path(Pipeline(region).store.root, "bulletin", "latest.html")
    issued = latest.read_bytes()

    fire_ops("nightly", "--date", TODAY)
    page.goto(f"{ui.url}/runs/{ui.instance.get_runs(limit=1)[0].run_id}")
    assert run_started_by(ui, page.get_by_role("button", name="Re-execute all").click).is_success
    assert latest.read_bytes() == issued


def test_the_schedules_preview_launches(ui):
    ui.page.goto(f"{ui.url}/locations/fire_ops/schedules/demo_every_night")
    ui.page.get_by_role("button", name="Preview tick result").click()
    ui.page.get_by_role("dialog").get_by_text("UTC").click()
    ui.page.get_by_role("menuitem").last.click()  # a tick to come, which is tonight's
    ui.page.get_by_role("button", name="Continue").click()
    assert run_started_by(ui, ui.page.get_by_role("button", name="Launch all").click).is_success


def test_a_cancelled_range_shows_what_it_published(ui):
    store, days = Pipeline(load_region()).store, between(date(2024, 12, 1), date(2024, 12, 31))
    with home.lock("demo", "line_risk-2024"):  # the run waits here, with its fire risk published
        run_id = launch(ui, "demo_backfill", range_tags(days))
        wait_for(lambda: store.records("fire_risk", days[-1:]))
        graphql(ui, "mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=run_id)
        assert ended(ui, run_id).status == dg.DagsterRunStatus.CANCELED
    for name in ("fire_risk", "line_risk"):
        wait_for(lambda name=name: shown(ui, name, days)[:2] == (len(store.days(name)), 0))
