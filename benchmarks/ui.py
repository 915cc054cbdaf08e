"""A backfill as an operator launches it: by the request that Dagster's page sends to `fire-ops serve`."""

import time
from collections.abc import Sequence
from datetime import date

import dagster as dg
import psutil
import requests
import yaml

from fire_ops import home
from fire_ops.orchestration.graph import Graph
from fire_ops_tests.browser import serving, wait_for

LAUNCH = """mutation($p: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $p) {
        __typename ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }"""
IDLE_CORES, IDLE_S = 0.15, 2


def seconds_for(graph: Graph, days: Sequence[date]) -> float:
    """Return the time from the request to the end of the run, on services that have finished starting."""
    _hold_back_sensor_runs()
    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
    location = {"repositoryLocationName": "fire_ops", "repositoryName": "__repository__"}
    selector = {
        "partitionSetName": f"{graph.named('backfill')}_partition_set",
        "repositorySelector": location,
    }
    assets = [{"path": list(key.path)} for key in graph.keys.values()]
    parameters = {"selector": selector, "partitionNames": list(map(str, days)), "assetSelection": assets}
    with serving() as (url, _):
        wait_for(_is_idle)
        started = time.time()
        answer = requests.post(
            f"{url}/graphql", json={"query": LAUNCH, "variables": {"p": parameters}}, timeout=600
        )
        assert "LaunchBackfillSuccess" in answer.text, answer.text
        own = dg.RunsFilter(
            tags={"dagster/backfill": answer.json()["data"]["launchPartitionBackfill"]["backfillId"]}
        )
        (run_id,) = wait_for(lambda: instance.get_run_ids(own))
        run = wait_for(lambda: (found := instance.get_run_record_by_id(run_id)).end_time and found, pause_s=2)
        assert run.dagster_run.is_success, run.dagster_run.status
        print(f"From the UI, the run started {run.start_time - started:.1f} s after the request.")
        return run.end_time - started


def _hold_back_sensor_runs() -> None:
    """Use the packaged settings, but keep in the queue the training that sensors ask for: it would take a core."""
    settings = yaml.safe_load((home.DAGSTER_FILES / "dagster.yaml").read_text())
    settings["concurrency"]["runs"]["tag_concurrency_limits"].append(
        {"key": "dagster/sensor_name", "limit": 0}
    )
    (home.dagster_home() / "dagster.yaml").write_text(yaml.safe_dump(settings))


def _is_idle() -> bool:
    services = psutil.Process().children(recursive=True)
    before_s = _cpu_s(services)
    time.sleep(IDLE_S)
    return _cpu_s(services) - before_s < IDLE_CORES * IDLE_S


def _cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes if each.is_running())
