"""Dagster's and MLflow's own pages, in a browser, under `fire-ops serve`."""

from datetime import date

import dagster as dg
import psutil
import pytest
from dagster._core.execution.backfill import BulkActionStatus
from playwright.sync_api import expect

from fire_ops import home
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops_tests.browser import open_page, serving, wait_for

DAYS = between(date(2025, 3, 1), date(2025, 3, 10))


@pytest.mark.long
def test_an_operator_forces_a_backfill_and_a_reviewer_finds_the_model(island, tmp_path):
    pipeline, instance = Pipeline(island), dg.DagsterInstance.from_config(str(home.dagster_home()))
    before = pipeline.feature_grid.records(DAYS)
    pipeline.store.withdraw("weather", date(2024, 6, 1))  # look-back that the operator does not select
    expect.set_options(timeout=90_000)
    with serving() as (dagster_url, mlflow_url), open_page() as page:
        ours = psutil.Process().children(recursive=True)
        listening = [
            c for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in {p.pid for p in ours}
        ]
        assert {connection.laddr.ip for connection in listening} - {"::1", "::ffff:127.0.0.1"} == {
            "127.0.0.1"
        }

        page.goto(f"{dagster_url}/asset-groups")
        for group in ("demo_static", "demo_sources", "demo_features", "demo_risk"):
            expect(page.get_by_text(group, exact=True).last).to_be_visible()
        page.screenshot(path=tmp_path / "graph.png")
        page.goto(f"{dagster_url}/locations/fire_ops/jobs/demo_backfill")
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
        page.screenshot(path=tmp_path / "dialog.png")
        page.get_by_role("button", name="Launch backfill").click()

        (backfill,) = wait_for(
            lambda: [b for b in instance.get_backfills() if b.status != BulkActionStatus.REQUESTED], 600
        )
        assert backfill.status == BulkActionStatus.COMPLETED_SUCCESS
        page.goto(f"{dagster_url}/assets/demo/fire_risk?view=partitions&partition={DAYS[-1]}")
        expect(page.get_by_text("share_in_highest_class")).to_be_visible()
        page.screenshot(path=tmp_path / "partitions.png")

        page.goto(f"{mlflow_url}/#/models/demo_occurrence")
        expect(page.get_by_text("champion").first).to_be_visible()
        page.screenshot(path=tmp_path / "registry.png")

    assert list(pipeline.line_risk.records(DAYS)) == DAYS
    for day, record in pipeline.feature_grid.records(DAYS).items():
        assert record.digest == before[day].digest
        assert record.published_utc > before[day].published_utc
    assert not psutil.wait_procs(ours, timeout=30)[1]
