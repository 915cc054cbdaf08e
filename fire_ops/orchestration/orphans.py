"""Tell the runs whose process is gone, as after `kill -9` or a power cut.

A run's process holds a lock in the home folder, which the system frees when it dies, on whichever worker it was.
Dagster's launchers cannot tell, and a few such runs would fill the queue so that no night would run again.
Other homes and other people's jobs may share the Dagster instance, and their runs are left alone.
"""

import atexit
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
from filelock import Timeout

from fire_ops import home

GONE = "The run's process is gone. Run it again: finished days are kept."
CLAIM_WITHIN_S = 600


@contextmanager
def claimed(run_id: str) -> Iterator[None]:
    """Mark a run as this process's for the length of the block."""
    with home.lock("runs", run_id) as lock:
        _note_of(run_id).write_bytes(bytes(home.home()))
        yield
        # After an error the file stays, since a full disk may have kept Dagster from recording the end.
        for path in (Path(lock.lock_file), _note_of(run_id)):
            path.unlink(missing_ok=True)


def claim_until_exit(run_id: str) -> None:
    """For a process that lives for one run. It does nothing if the run is claimed already."""
    if not Path(home.lock("runs", run_id).lock_file).exists():
        held = ExitStack()
        held.enter_context(claimed(run_id))
        atexit.register(held.close)


def is_claimed(run_id: str) -> bool | None:
    """Return None if the run has no claim, and False if the process that claimed it has died."""
    lock = home.lock("runs", run_id)
    if not Path(lock.lock_file).exists():
        return None
    try:
        with lock.acquire(timeout=0.1):  # another process may be looking too
            return False
    except Timeout:
        return True


def fail_orphans(instance: dg.DagsterInstance) -> list[str]:
    """Return the ids of the runs that were ended."""
    if instance.run_launcher.supports_check_run_worker_health:
        return []  # Dagster's run monitoring asks the launcher
    ended, running = [], [dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTED", "CANCELING")]
    for record in instance.get_run_records(dg.RunsFilter(statuses=running)):
        if _is_orphan(instance, record):
            run = record.dagster_run
            instance.report_run_failed(run, GONE)
            instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
            ended.append(run.run_id)
    return ended


def _is_orphan(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    run = record.dagster_run
    if (alive := is_claimed(run.run_id)) is not None:
        return not alive and not _came_with_a_copy(run.run_id)
    # The default launcher's runs claim in their first step. One that took a step did so in another home.
    code = run.job_code_origin.repository_origin.code_pointer if run.job_code_origin else None
    return (
        getattr(code, "module", "").startswith("fire_ops.")
        and time.time() - record.update_timestamp.timestamp() > CLAIM_WITHIN_S
        and not instance.all_logs(run.run_id, dg.DagsterEventType.STEP_START)
    )


def _came_with_a_copy(run_id: str) -> bool:
    """A copied home has the claims of its original, whose runs go on in an instance that was not copied."""
    if home.dagster_home().is_relative_to(home.home()) or not _note_of(run_id).exists():
        return False
    return _note_of(run_id).read_bytes() != bytes(home.home())


def _note_of(run_id: str) -> Path:
    """Return the file that says in which home a run was claimed."""
    return home.folder("locks", "runs") / f"{run_id}.home"


@dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def orphaned_runs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Fail the runs whose process is gone, so that they do not hold up the queue."""
    return dg.SkipReason(f"Ended {len(fail_orphans(context.instance))} runs.")
