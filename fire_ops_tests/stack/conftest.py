import shutil
from datetime import date

import dagster as dg
import pytest
from dagster._core.execution.backfill import BulkActionStatus
from playwright.sync_api import expect

from fire_ops.demo.files import write_region
from fire_ops.orchestration.staleness import CURRENT
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops_tests.browser import open_page, wait_for
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, use_home
from fire_ops_tests.stack.stack import DAGSTER, MLFLOW, holding, new_stack

KINDS = ("occurrence", "lightning")
SECOND_TODAY = date(2024, 2, 10)
"""The second region's last day. It lies in the other hemisphere."""


@pytest.fixture(scope="session")
def second_home(tmp_path_factory):
    """Another region on one machine, without lines or lightning. Its champion is version 2, and 1 is deleted."""
    (home := tmp_path_factory.mktemp("second") / "home").joinpath("demo").mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        use_home(patch, home)
        text = write_region(home / "demo", SECOND_TODAY).read_text()
        edit_region(text[text.index("[lines]") : text.index("[bulletin]")], "")
        pipeline = Pipeline(edit_region('name = "demo"', 'name = "south"'))
        pipeline.region_grid.update()
        pipeline.static_layers.update()
        pipeline.weather.update(between(date(2020, 1, 1), SECOND_TODAY))
        pipeline.weather_normals.update()
        for product in (pipeline.detections, pipeline.fire_events, pipeline.feature_grid):
            product.update(between(date(2022, 1, 1), SECOND_TODAY))
        pipeline.registry.client.create_registered_model("south_occurrence")
        pipeline.registry.client.create_model_version("south_occurrence", str(home))
        pipeline.registry.client.delete_model_version("south_occurrence", "1")
        fire_ops("train", "--until", 2023)
        fire_ops("promote", "occurrence", 2)
        fire_ops("backfill", SECOND_TODAY - 30 * DAY, SECOND_TODAY)
    return home.rename(home.with_name("carried to the server"))


@pytest.fixture(scope="session")
def commissioned(island_home, second_home):
    """The runbook's start: one region is copied in, and the island is backfilled in the UI, trained and promoted."""
    with new_stack() as stack, pytest.MonkeyPatch.context() as patch:
        shutil.copytree(island_home / "demo", stack.state / "regions" / "demo")
        shutil.copytree(second_home / "demo", stack.state / "regions" / "south")
        stack("up")
        stack("fire-ops", "south", "copy-from", second_home)
        south = stack.enter(patch, "south")
        demo = stack.enter(patch)
        stack.switch_off("schedules")  # or the hour at which the tests run would matter
        stack.switch_off("sensors", "_fire_watch")  # or a round would write to the store in mid-test
        stack.switch_off("sensors", "_stale_days")  # or it would read the whole store after each change

        with holding(demo.region_grid):  # three runs at once are more than one worker takes
            backfill_in_the_ui(stack, "demo_features", date(2023, 1, 1), TODAY)
            started = dg.RunsFilter(job_name="demo_features", statuses=[dg.DagsterRunStatus.STARTED])
            wait_for(lambda: stack.instance.get_runs_count(started) == 3)
        (backfill,) = wait_for(
            lambda: [b for b in stack.instance.get_backfills() if b.status != BulkActionStatus.REQUESTED]
        )
        assert backfill.status == BulkActionStatus.COMPLETED_SUCCESS
        wait_for(lambda: all(map(demo.registry.tags, KINDS)))  # by the sensors
        stack.switch_off("sensors", "_retrain_")
        alias = {"name": "demo_occurrence", "alias": "champion", "version": "1"}
        stack.request(
            "POST", MLFLOW, "/ajax-api/2.0/mlflow/registered-models/alias", json=alias
        ).raise_for_status()
        stack("fire-ops", "demo", "promote", "lightning", 1)

        with holding(demo.static_layers), holding(south.static_layers):  # until both nights are under way
            nights = stack.night("demo", TODAY), stack.night("south", SECOND_TODAY)
            for night in nights:
                stack.wait_until_past(night, "region_grid")
        stack.nights = [stack.succeed(night)[0] for night in nights]
        stack.switch_on("demo_stale_days")
        current = dg.AssetCheckKey(dg.AssetKey(["demo", "fire_risk"]), CURRENT)
        stack.current = wait_for(lambda: stack.instance.get_latest_asset_check_evaluation_record(current))
        stack.switch_off("sensors", "_stale_days")
        patch.undo()
        yield stack


@pytest.fixture
def stack(commissioned, monkeypatch):
    """The shared stack, with the island as the region in use. A test leaves it in working order."""
    commissioned.demo = commissioned.enter(monkeypatch)
    return commissioned


def backfill_in_the_ui(stack, job, first, last):
    expect.set_options(timeout=90_000)
    login = dict(zip(("username", "password"), stack.login(), strict=True))
    with open_page(http_credentials=login, ignore_https_errors=True) as page:
        page.goto(f"{stack.url(DAGSTER)}/locations/fire_ops/jobs/{job}")
        page.get_by_role("button", name="Materialize all").click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("button", name="Show all partitions").click()
        selection = dialog.get_by_role("textbox").first
        selection.fill(f"[{first}...{last}]")
        selection.press("Enter")
        page.get_by_role("button", name="Launch backfill").click()
        wait_for(stack.instance.get_backfills)
