"""The production stack without containers, as a test drives it: by `infra/stack`, and through the proxy."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import dagster as dg
import psutil
import pytest
import requests
import s3fs

from fire_ops.config import load_region
from fire_ops.orchestration.backfills import range_tags
from fire_ops.orchestration.nights import ISSUE_DAY_TAG
from fire_ops.orchestration.step import LOCATION, REPOSITORY
from fire_ops.orchestration.workers import WORKER_TAG
from fire_ops.products.catalog import Pipeline
from fire_ops.store import Record, checksum
from fire_ops_tests.browser import wait_for
from fire_ops_tests.conftest import ROOT

DAGSTER, MLFLOW, MAPS = range(3)
PORTS = 11
ENVIRONMENT = dict(os.environ)
"""As it was before any test entered a stack."""
SELECTOR = {"repositoryLocationName": LOCATION, "repositoryName": REPOSITORY}
INSTIGATORS = """query($selector: RepositorySelector!) { repositoryOrError(repositorySelector: $selector) {
    ... on Repository { sensors { name id } schedules { name id } } } }"""
LAUNCH = """mutation($params: ExecutionParams!) { launchRun(executionParams: $params) {
    ... on LaunchRunSuccess { run { runId } } ... on PythonError { message } } }"""


def free_ports():
    """Return the first of a row of free ports, below those that the system hands out."""
    for first in range(21000, 30000, 20):
        with suppress(OSError), ExitStack() as held:
            for port in range(first, first + PORTS):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first
    raise AssertionError("no free ports")


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    path = Path(os.environ.get("FIRE_OPS_PROGRAMS", ROOT / ".venv" / "programs"), "bin", name)
    require(path.exists(), f"{name} is not installed: run `make programs`")
    return path


@contextmanager
def small_disk(folder, size):
    """Mount a disk of its own at a folder, which a test can fill without harm."""
    folder.mkdir(exist_ok=True)
    mount = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True
    )
    try:
        yield mount.returncode == 0
    finally:
        subprocess.run(["umount", "--lazy", folder], capture_output=True)


@contextmanager
def filled(disk, spare_bytes=0):
    require(disk.is_mount(), "filling a disk needs the right to mount one")
    with (ballast := disk / "ballast").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - spare_bytes)
    try:
        yield
    finally:
        ballast.unlink()


def published(store, within=""):
    """Return the record of every published day and layer by its path, and require that each has its files whole.

    `within` is a part of the paths, such as a month. All the files of an object store take long to read.
    """
    files = store.fetch([path for path in store.files() if within in path])
    names = [path for path in files if path.endswith(".json") and b'"checksums"' in files[path]]
    records = {path.removesuffix(".json"): Record(**json.loads(files[path])) for path in names}
    for stem, record in records.items():
        assert {
            suffix: checksum(files[f"{stem}.{suffix}"]) for suffix in record.checksums
        } == record.checksums
    return {stem.removeprefix(f"{store.root}/"): record for stem, record in records.items()}


def holding(product, year="all"):
    """Take a product's turn, so that a run waits there for as long as the test needs. A layer has no year."""
    return product._lock(year)


def launch_parameters(job, tags):
    selector = SELECTOR | {"jobName": job}
    metadata = {"tags": [{"key": key, "value": value} for key, value in tags.items()]}
    return {"selector": selector, "executionMetadata": metadata}


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Stack:
    def __init__(self, state):
        self.state, self.port = state, free_ports()
        self.environment = ENVIRONMENT | {
            "FIRE_OPS_STATE": str(state),
            "FIRE_OPS_ENV_FILE": str(state / "secrets.env"),
            "FIRE_OPS_PORT": str(self.port),
        }

    def __call__(self, *arguments, ok=True):
        command = [ROOT / "infra" / "stack", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert ok in (None, done.returncode == 0), done.stdout
        return done.stdout

    @cached_property
    def settings(self):
        return dict(line.split("=", 1) for line in self("run", "env", "-0").split("\0") if line)

    def enter(self, monkeypatch, region="demo"):
        """Give this process the stack's settings, and return one region's products."""
        for name, value in self.settings.items():
            if not name.startswith("PYTEST"):
                monkeypatch.setenv(name, value)
        monkeypatch.setenv("FIRE_OPS_CONFIG", str(self.state / "regions" / region / "region.toml"))
        s3fs.S3FileSystem.clear_instance_cache()  # it remembers another stack's address
        return Pipeline(load_region())

    @cached_property
    def instance(self):
        return dg.DagsterInstance.from_config(self.settings["DAGSTER_HOME"])

    def url(self, site):
        return f"https://127.0.0.1:{self.port + site}"

    def login(self, user="operator"):
        return user, self.settings[f"{user.upper()}_PASSWORD"]

    def request(self, method, site, path, **options):
        authority = self.state / "proxy" / "caddy" / "pki" / "authorities" / "local" / "root.crt"
        options = {"auth": self.login(), "verify": str(authority), "timeout": 60} | options
        return requests.request(method, self.url(site) + path, **options)

    def graphql(self, query, **variables):
        answer = self.request(
            "POST", DAGSTER, "/graphql", json={"query": query, "variables": variables}
        ).json()
        assert "errors" not in answer, answer
        return answer["data"]

    def launch(self, job, tags):
        answer = self.graphql(LAUNCH, params=launch_parameters(job, tags))["launchRun"]
        assert "run" in answer, answer
        return answer["run"]["runId"]

    def backfill(self, days, **tags):
        return self.launch("demo_backfill", range_tags(days) | tags)

    def night(self, region, day):
        """Launch a replay."""
        return self.launch(f"{region}_nightly", {ISSUE_DAY_TAG: str(day)})

    def switch_off(self, kind, words=""):
        """Stop the "sensors" or the "schedules" whose names have some words in them."""
        mutation = {"sensors": "stopSensor", "schedules": "stopRunningSchedule"}[kind]
        for each in self.graphql(INSTIGATORS, selector=SELECTOR)["repositoryOrError"][kind]:
            if words in each["name"]:
                query = f"mutation($id: String!) {{ answer: {mutation}(id: $id) {{ __typename }} }}"
                assert "Error" not in self.graphql(query, id=each["id"])["answer"]["__typename"]

    def switch_on(self, sensor):
        query = "mutation($sensor: SensorSelector!) { startSensor(sensorSelector: $sensor) { __typename } }"
        answer = self.graphql(query, sensor=SELECTOR | {"sensorName": sensor})
        assert answer["startSensor"]["__typename"] == "Sensor"

    def worker_of(self, run_id):
        return self.instance.get_run_by_id(run_id).tags[WORKER_TAG].partition("@")[0]

    def materializations(self, run_id):
        events = self.instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
        return [event.asset_materialization for event in events]

    def wait_until_past(self, run_id, asset):
        """Wait until a run that is held further on has reported an asset."""

        def is_past():
            assert not self.instance.get_run_by_id(run_id).is_finished, self.log(run_id)[-6000:]
            return any(each.asset_key.path[-1] == asset for each in self.materializations(run_id))

        wait_for(is_past)

    def wait_until_logged(self, run_id, message):
        """Wait until a run that is held up says why."""

        def is_logged():
            ended, log = self.instance.get_run_by_id(run_id).is_finished, self.log(run_id)
            assert message in log or not ended, log[-6000:]
            return message in log

        wait_for(is_logged)

    def attempts(self, run_id):
        """Wait for a run and its automatic retries, and return them all."""

        def ended():
            run = self.instance.get_run_by_id(run_id)
            retrying = run.is_failure and run.tags.get("dagster/will_retry") != "false"
            return run.is_finished and (not retrying or "dagster/auto_retry_run_id" in run.tags) and run

        run = wait_for(ended)
        retry = run.tags.get("dagster/auto_retry_run_id")
        return [run, *(self.attempts(retry) if retry else [])]

    def succeed(self, run_id):
        runs = self.attempts(run_id)
        assert runs[-1].is_success, self.log(runs[-1].run_id)[-6000:]
        return runs

    def log(self, run_id):
        events = self.instance.all_logs(run_id)
        errors = [
            getattr(e.dagster_event and e.dagster_event.event_specific_data, "error", None) for e in events
        ]
        return "\n".join(
            [*(event.message for event in events), *(error.to_string() for error in errors if error)]
        )

    def processes(self, service=""):
        supervisor = psutil.Process(int((self.state / "logs" / "supervisord.pid").read_text()))
        top = (
            psutil.Process(int(self("status", service).split("pid ")[1].split(",")[0]))
            if service
            else supervisor
        )
        return [top, *top.children(recursive=True)]

    def kill(self, service):
        """End a service as a power cut would. The supervisor starts it again."""
        _signal(self.processes(service), signal.SIGKILL)

    @contextmanager
    def crashed(self, service):
        """Kill a service, and keep it down. It is frozen first, so that the supervisor cannot stop it cleanly."""
        processes = self.processes(service)
        _signal(processes, signal.SIGSTOP)
        with ThreadPoolExecutor() as pool:
            stopping = pool.submit(self, "stop", service)
            wait_for(lambda: stopping.done() or "STOPPING" in self("status", service, ok=None), pause_s=0.05)
            _signal(processes, signal.SIGKILL)
        try:
            yield
        finally:
            self("start", service)

    @contextmanager
    def store_full(self):
        """Leave the store no room. Garage's write-ahead log is cut first: a short run fits in its spare pages."""
        disk = self.state / "objects"
        with closing(sqlite3.connect(disk / "meta" / "db.sqlite")) as index:
            wait_for(lambda: index.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0))
        with filled(disk):
            yield

    @contextmanager
    def without(self, *services):
        self("stop", *services)
        try:
            yield
        finally:
            self("start", *services)


@contextmanager
def new_stack():
    program("garage")
    # Not under pytest's folder, which PostgreSQL's own user could not enter.
    with tempfile.TemporaryDirectory(prefix="stack-") as folder:
        (state := Path(folder)).chmod(0o755)
        stack = Stack(state)
        with small_disk(state / "objects", "2g"):
            try:
                yield stack
            finally:
                if (state / "secrets.env").exists():
                    stack("down")
