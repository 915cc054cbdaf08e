"""Faults on the stack. Each leaves the maps as an undisturbed run would, and shows in Dagster."""

from contextlib import ExitStack, contextmanager
from datetime import date

import dagster as dg
import pytest

from fire_ops.orchestration.checks import UNHINDERED
from fire_ops.orchestration.orphans import GONE
from fire_ops.schema.days import DAY, between
from fire_ops_tests.browser import wait_for
from fire_ops_tests.homes import TODAY
from fire_ops_tests.stack.stack import MAPS, holding, new_stack, published

pytestmark = pytest.mark.stack

DAYS = between(TODAY - 3 * DAY, TODAY)
PRODUCTS = ("feature_grid", "fire_risk", "line_risk", "lightning_index")


def checksums(pipeline):
    records = {
        (name, day): record for name in PRODUCTS for day, record in pipeline.store.records(name, DAYS).items()
    }
    assert all(pipeline.store.intact(*key, record) for key, record in records.items())
    return {key: record.checksums for key, record in records.items()}


@pytest.fixture
def undone(stack):
    """Leave a few days' maps to be made, and require in the end that they are as before."""
    expected = checksums(stack.demo)
    assert len(expected) == len(PRODUCTS) * len(DAYS)
    for name, day in expected:
        stack.demo.store.withdraw(name, day)
    yield
    if (found := checksums(stack.demo)) != expected:
        stack.attempts(stack.backfill(DAYS))  # for the tests that follow
    assert found == expected


@contextmanager
def under_way(stack):
    """Start a backfill, and hold it between its features and its maps."""
    with holding(stack.demo.fire_risk, TODAY.year):
        stack.wait_until_past(run_id := stack.backfill(DAYS), "feature_grid")
        yield run_id


def test_a_dead_workers_run_fails_visibly_and_is_retried_from_where_it_was(stack, undone):
    with under_way(stack) as run_id:
        stack.kill(stack.worker_of(run_id))
    finished = stack.demo.feature_grid.require(DAYS)

    first, _ = stack.succeed(run_id)
    assert GONE in stack.log(first.run_id)
    assert stack.demo.feature_grid.records(DAYS) == finished


def test_a_run_goes_on_after_postgresql_was_down(stack, undone):
    with ExitStack() as outage:
        with under_way(stack) as run_id:
            log = stack.state / "logs" / f"{stack.worker_of(run_id)}.log"
            outage.enter_context(stack.crashed("postgres"))
        wait_for(lambda: "too many retries for DB connection" in log.read_text())
    stack.succeed(run_id)


@pytest.mark.study
def test_redis_restarts_under_a_run_and_loses_none_that_waits(stack, undone):
    with under_way(stack) as run_id:
        stack.kill("redis")
    assert len(stack.succeed(run_id)) == 1
    with stack.without("worker1", "worker2"):
        waiting = stack.backfill(DAYS[-1:])
        stack.wait_until_logged(waiting, "forwarded to the broker")
        stack.kill("redis")
    assert len(stack.succeed(waiting)) == 1


@pytest.mark.parametrize(
    ("service", "message"),
    [
        ("objects", "The store failed"),
        pytest.param("mlflow", "MLflow does not answer", marks=pytest.mark.study),
    ],
)
def test_a_step_waits_out_an_outage(stack, undone, service, message):
    with ExitStack() as outage:
        with under_way(stack) as run_id:
            outage.enter_context(stack.crashed(service))
        stack.wait_until_logged(run_id, message)
    assert len(stack.succeed(run_id)) == 1


def test_a_full_disk_keeps_the_old_days_and_the_run_goes_on_once_there_is_room(stack, undone):
    old = stack.demo.weather.require(DAYS)
    with stack.store_full():
        run_id = stack.backfill(DAYS, **{"fire_ops/force": "true"})
        stack.wait_until_logged(run_id, "free space")
    stack.succeed(run_id)
    assert all(stack.demo.store.intact("weather", day, record) for day, record in old.items())


@pytest.mark.study
def test_a_damaged_file_is_refused_and_the_next_night_mends_it(stack):
    expected, store = checksums(stack.demo), stack.demo.store
    for name, suffix in (("weather", "nc"), ("fire_risk", "probability.tif"), ("line_risk", "json")):
        store.write(path := store.path(name, DAYS[1], suffix), store.fs.cat_file(path)[:-1] + b"\x01")
    assert "is out of date" in stack(
        "fire-ops", "demo", "export", "risk", DAYS[1], DAYS[1], stack.state / "risk.nc", ok=False
    )
    assert not (stack.state / "risk.nc").exists()
    stack.succeed(stack.night("demo", TODAY))
    assert checksums(stack.demo) == expected


def test_a_night_and_a_backfill_share_the_same_days(stack, undone):
    with holding(stack.demo.feature_grid, TODAY.year):
        _, night = run_ids = stack.backfill(DAYS), stack.night("demo", TODAY)
        for run_id in run_ids:
            stack.wait_until_past(run_id, "weather_normals")
    assert [len(stack.succeed(run_id)) for run_id in run_ids] == [1, 1]
    made = [
        (each.asset_key, each.partition)
        for run_id in run_ids
        for each in stack.materializations(run_id)
        if each.partition and each.metadata["recomputed"].value
    ]
    assert len(made) == len(set(made)) == len(PRODUCTS) * len(DAYS)
    events = stack.instance.all_logs(night, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [event.dagster_event.event_specific_data for event in events]
    assert {check.description for check in checks if check.check_name == UNHINDERED} == {None}


def warnings_of(stack, night):
    (bulletin,) = (each for each in stack.materializations(night) if each.asset_key.path[-1] == "bulletin")
    return " ".join(bulletin.metadata["warnings"].value)


@pytest.mark.study
def test_without_mlflow_a_night_uses_its_last_champion_and_says_so(stack, undone):
    with stack.without("mlflow"):
        (run,) = stack.succeed(stack.night("demo", TODAY))
    notice = "used its copy of demo_occurrence version 1"
    assert notice in warnings_of(stack, run.run_id)
    assert notice in stack.request("GET", MAPS, "/demo/bulletin/latest.html").text


@pytest.mark.study
def test_a_backup_restores_to_a_working_system_whose_passwords_can_change(stack, tmp_path, monkeypatch):
    before, runs = published(stack.demo.store), stack.instance.get_runs_count()
    stack("backup", backup := tmp_path / "backup")
    assert "exists" in stack("backup", backup, ok=False)
    assert "has been used" in stack("restore", backup, ok=False)
    with new_stack() as restored:
        dump = (backup / "mlflow.dump").read_bytes()
        (backup / "mlflow.dump").write_bytes(dump[:-1])
        assert "not a whole backup" in restored("restore", backup, ok=False)
        (backup / "mlflow.dump").write_bytes(dump)

        # That attempt has set up the databases and the store with the first passwords.
        secrets = restored.state / "secrets.env"
        old = dict(line.split("=") for line in secrets.read_text().split())
        secrets.write_text(restored("secrets"))
        assert "has changed" in restored("restart", "postgres", ok=False)
        restored("restore", backup)
        logins = ("officer", old["OFFICER_PASSWORD"]), restored.login("officer")
        assert [restored.request("GET", MAPS, "/", auth=each).status_code for each in logins] == [401, 200]

        demo = restored.enter(monkeypatch)
        assert (published(demo.store), restored.instance.get_runs_count()) == (before, runs)
        (restored.state / "home" / "champions" / "demo_occurrence.zip").unlink()
        (night,) = restored.succeed(restored.night("demo", earlier := date(2025, 8, 10)))
        assert demo.fire_risk.records([earlier - 29 * DAY])
        assert earlier in demo.store.days("bulletin")
        assert "copy of" not in warnings_of(restored, night.run_id)


def test_a_store_of_a_newer_format_is_refused_untouched(stack):
    store, marker = stack.demo.store, f"{stack.demo.store.root}/store.json"
    ours = store.fs.cat_file(marker)
    store.write(marker, b'{"format_version": 99}')
    try:
        before = store.fs.find(store.root, detail=True)
        (run,) = stack.attempts(stack.backfill(DAYS, **{"fire_ops/force": "true"}))
        assert run.is_failure
        assert "has format 99" in stack.log(run.run_id)
        assert store.fs.find(store.root, detail=True) == before
    finally:
        store.write(marker, ours)
