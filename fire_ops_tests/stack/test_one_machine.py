"""Faults of a single server."""

import shutil
import subprocess
import sys
from contextlib import suppress

import dagster as dg
import psutil
import pytest
import requests

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.orchestration.backfills import range_tags
from fire_ops.orchestration.orphans import GONE
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops_tests.browser import serving, wait_for
from fire_ops_tests.homes import TODAY, fire_ops, use_home
from fire_ops_tests.stack.stack import LAUNCH, filled, holding, launch_parameters, published, small_disk

pytestmark = pytest.mark.stack

DAYS = between(TODAY - 29 * DAY, TODAY)


def without_risk(region):
    pipeline = Pipeline(region)
    expected = {name: record.checksums for name, record in published(pipeline.store).items()}
    for name in ("fire_risk", "line_risk"):
        shutil.rmtree(f"{pipeline.store.root}/{name}")
    return (
        pipeline,
        lambda: (
            all(record.checksums == expected[name] for name, record in published(pipeline.store).items())
            and len(pipeline.line_risk.records(DAYS))
        ),
    )


def test_a_full_disk_ends_in_one_line_and_loses_nothing(island, tmp_path, monkeypatch):
    with small_disk(disk := tmp_path / "disk", "1g"):
        shutil.copytree(home.home(), disk / "home")
        use_home(monkeypatch, disk / "home")
        pipeline, sound_days = without_risk(load_region())
        before = published(pipeline.store)
        for spare_bytes in (0, 1_500_000, 6_000_000):
            with filled(disk, spare_bytes):
                command = [sys.executable, "-m", "fire_ops", "backfill", str(DAYS[0]), str(TODAY)]
                failed = subprocess.run(command, capture_output=True, text=True)
            assert failed.returncode == 1
            assert "space" in failed.stderr.splitlines()[-1], failed.stderr
            assert "Traceback" not in failed.stderr, failed.stderr
            assert before.items() <= published(pipeline.store).items()
        fire_ops("backfill", DAYS[0], TODAY)
        assert sound_days() == len(DAYS)
        runs = dg.DagsterInstance.from_config(str(home.dagster_home())).get_runs()
        assert any(run.is_failure for run in runs), [run.status for run in runs]


def test_after_a_power_cut_serve_takes_up_the_run_that_it_lost(island):
    pipeline, sound_days = without_risk(island)
    instance, others = (
        dg.DagsterInstance.from_config(str(home.dagster_home())),
        psutil.Process().children(recursive=True),
    )
    with holding(pipeline.line_risk, TODAY.year), serving() as (url, _):
        variables = {"params": launch_parameters("demo_backfill", range_tags(DAYS))}
        answer = requests.post(f"{url}/graphql", json={"query": LAUNCH, "variables": variables}, timeout=60)
        run_id = answer.json()["data"]["launchRun"]["run"]["runId"]
        wait_for(lambda: pipeline.fire_risk.records(DAYS))
        for process in set(psutil.Process().children(recursive=True)) - set(others):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    with serving():
        retry = wait_for(lambda: instance.get_run_by_id(run_id).tags.get("dagster/auto_retry_run_id"))
        wait_for(lambda: instance.get_run_by_id(retry).is_finished)
    assert GONE in [event.message for event in instance.all_logs(run_id)]
    assert instance.get_run_by_id(retry).is_success
    assert sound_days() == len(DAYS)
