from datetime import date

import dagster as dg
import pytest
import requests

from fire_ops import home
from fire_ops.config import load_region, region_path
from fire_ops.demo.files import write_region
from fire_ops.orchestration import retraining
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.graph import Graph
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops_tests.browser import open_page, serving, wait_for
from fire_ops_tests.homes import TODAY, edit_region, fire_ops

NAME, NEW_YEARS_EVE = "demo_occurrence", date(2025, 12, 31)


def publish_rest_of_year(*products):
    pipeline = Pipeline(load_region())
    for product in products:
        getattr(pipeline, product).update(between(date(2025, 8, 1), NEW_YEARS_EVE))


def write_rest_of_year():
    return load_region(write_region(region_path().parent, NEW_YEARS_EVE))


def tick(region, instance):
    sensor = build_definitions(Graph(region)).resolve_sensor_def("demo_retrain_occurrence")
    return sensor(dg.build_sensor_context(instance=instance))


@pytest.mark.long
def test_the_sensor_says_what_it_waits_for_and_retries_a_failure_a_few_times(island, monkeypatch):
    instance, rest = dg.DagsterInstance.ephemeral(), "2025-08-15 to 2025-12-31"
    assert (
        tick(island, instance).skip_message
        == f"2025 waits for final weather for {rest} and final labels for {rest}."
    )
    region = write_rest_of_year()
    publish_rest_of_year("weather", "feature_grid")
    assert tick(region, instance).skip_message == f"2025 waits for final labels for {rest}."
    publish_rest_of_year("detections", "fire_events")

    job = build_definitions(Graph(region)).resolve_job_def("demo_train")
    for attempt in (1, 2, 3):
        request = tick(region, instance)
        assert (request.run_key, request.partition_key) == (f"2025-{attempt}", "2025")
        assert request.asset_selection == [dg.AssetKey(["demo", "occurrence_model"])]
        run = instance.create_run_for_job(job, tags={"dagster/partition": "2025"})
        assert "under way" in tick(region, instance).skip_message
        instance.report_run_failed(run)
        monkeypatch.setattr(retraining, "RETRY_AFTER_S", 3600)
        assert f"failed in run {run.run_id}" in tick(region, instance).skip_message
        monkeypatch.setattr(retraining, "RETRY_AFTER_S", 0)
    assert tick(region, instance).skip_message.endswith("re-execute it.")


@pytest.mark.long
def test_a_first_start_trains_only_the_newest_complete_year_and_not_during_a_backfill(island):
    instance, region = dg.DagsterInstance.ephemeral(), write_rest_of_year()
    Pipeline(region).registry.client.delete_registered_model(NAME)
    assert tick(region, instance).partition_key == "2024"
    publish_rest_of_year("weather", "feature_grid", "detections", "fire_events")
    assert tick(region, instance).partition_key == "2025"
    instance.create_run_for_job(build_definitions(Graph(region)).resolve_job_def("demo_backfill"))
    assert "Waiting for a backfill" in tick(region, instance).skip_message


@pytest.mark.long
def test_a_year_is_retrained_once_reviewed_in_a_browser_promoted_and_rolled_back(island, tmp_path):
    write_rest_of_year()
    region = edit_region("[dates]", "[dates]\nlast_day = 2026-06-30")  # so that no night is scheduled
    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))

    def ticks():
        states = [
            s for s in instance.all_instigator_state() if s.instigator_name == "demo_retrain_occurrence"
        ]
        return [
            t.skip_reason or ""
            for s in states
            for t in instance.get_ticks(s.instigator_origin_id, s.selector_id)
        ]

    def trainings():
        runs = instance.get_runs(dg.RunsFilter(job_name="demo_train", tags={"dagster/partition": "2025"}))
        return [run for run in runs if dg.AssetKey(["demo", "occurrence_model"]) in run.asset_selection]

    def version_of_night():
        fire_ops("nightly", "--date", TODAY)
        return Pipeline(region).fire_risk.records([TODAY])[TODAY].provenance["model_version"]

    with serving() as (_, mlflow_url), open_page() as page:
        wait_for(lambda: any("2025 waits for final weather" in reason for reason in ticks()))
        publish_rest_of_year("weather", "feature_grid", "detections", "fire_events")
        wait_for(lambda: trainings() and trainings()[0].is_finished)
        assert trainings()[0].is_success
        assert version_of_night() == 1

        page.goto(f"{mlflow_url}/#/models/{NAME}/versions/2")
        page.get_by_text("Against the champion (version 1)").wait_for()
        page.get_by_text("challenger").first.wait_for()
        page.screenshot(path=tmp_path / "version.png")
        page.goto(f"{mlflow_url}/" + page.get_by_role("link", name="Model card").get_attribute("href"))
        page.frame_locator("iframe").get_by_role("heading", name="Skill beside the baselines").wait_for()
        page.screenshot(path=tmp_path / "card.png")

        for number in (2, 1):  # as MLflow's UI does
            move = {"name": NAME, "alias": "champion", "version": str(number)}
            requests.post(
                f"{mlflow_url}/api/2.0/mlflow/registered-models/alias", json=move
            ).raise_for_status()
            assert version_of_night() == number

    before = len(ticks())
    with serving():
        wait_for(lambda: len(ticks()) > before and "2026 waits" in ticks()[0])
    assert len(trainings()) == 1
