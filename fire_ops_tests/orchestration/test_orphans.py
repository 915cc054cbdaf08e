"""Clearing orphans in a Dagster instance that others use too."""

import shutil
import sys
import time

import dagster as dg
import pytest
import time_machine
from dagster._core.code_pointer import ModuleCodePointer
from dagster._core.origin import JobPythonOrigin, RepositoryPythonOrigin

from fire_ops import home
from fire_ops.orchestration.orphans import CLAIM_WITHIN_S, claimed, fail_orphans
from fire_ops_tests.homes import use_home

OURS = "fire_ops.orchestration.definitions"


@pytest.fixture
def shared(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path / "home")
    (folder := tmp_path / "shared").mkdir()
    (folder / "dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.setenv("DAGSTER_HOME", str(folder))
    return dg.DagsterInstance.from_config(str(folder))


def start(instance, module=None, takes_a_step=False):
    """Start a run from a command line, or as Dagster launches one from a module."""
    code = module and RepositoryPythonOrigin(sys.executable, ModuleCodePointer(module, "definitions", None))
    origin = code and JobPythonOrigin("job", code)
    run = instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, job_code_origin=origin))
    if takes_a_step:
        instance.report_dagster_event(dg.DagsterEvent("STEP_START", "job", step_key="step"), run.run_id)
    return run.run_id


def die(run_id):
    with pytest.raises(SystemExit), claimed(run_id):
        sys.exit()


def test_only_this_homes_dead_runs_are_ended(shared):
    died, never_began, alive = start(shared), start(shared, OURS), start(shared)
    of_others = [start(shared), start(shared, "billing.jobs"), start(shared, OURS, takes_a_step=True)]
    die(died)
    with claimed(alive):
        assert fail_orphans(shared) == [died]
        with time_machine.travel(time.time() + 2 * CLAIM_WITHIN_S):
            assert fail_orphans(shared) == [never_began]
    assert not any(shared.get_run_by_id(run_id).is_finished for run_id in (alive, *of_others))


def test_a_copied_home_leaves_the_runs_of_its_original(shared, tmp_path, monkeypatch):
    with claimed(start(shared)), monkeypatch.context() as patch:
        patch.setenv("FIRE_OPS_HOME", str(shutil.copytree(home.home(), tmp_path / "copy")))
        assert fail_orphans(shared) == []


def test_a_moved_home_ends_the_dead_runs_of_its_own_instance(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path / "old")
    die(run_id := start(dg.DagsterInstance.from_config(str(home.dagster_home()))))
    use_home(monkeypatch, shutil.copytree(home.home(), tmp_path / "new"))
    assert fail_orphans(dg.DagsterInstance.from_config(str(home.dagster_home()))) == [run_id]
