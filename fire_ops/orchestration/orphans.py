"""Tell the runs whose process is gone, as after `kill -9` or a power cut.

A run's process holds a lock in the home folder, which the system frees when it dies, on whichever worker it was.
Dagster's launchers cannot tell, and a few such runs would fill the queue so that no night would run again.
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
    with home.lock("runs", run_id) as lock:
        yield
        # After an error the file stays, since a full disk may have kept Dagster from recording the end.
        Path(lock.lock_file).unlink(missing_ok=True)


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
        run, alive = record.dagster_run, is_claimed(record.dagster_run.run_id)
        if alive is None:  # the default launcher's runs claim in their first step
            alive = time.time() - record.update_timestamp.timestamp() < CLAIM_WITHIN_S
        if not alive:
            instance.report_run_failed(run, GONE)
            instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
            ended.append(run.run_id)
    return ended


@dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def orphaned_runs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Fail the runs whose process is gone, so that they do not hold up the queue."""
    return dg.SkipReason(f"Ended {len(fail_orphans(context.instance))} runs.")
