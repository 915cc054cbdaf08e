"""Fail the runs whose process is gone, as after `kill -9` or a power cut.

Dagster's default launcher cannot tell. Two such runs would fill the queue, and no night would run again.
"""

import socket

import dagster as dg
import psutil

PROCESS_TAG = "fire_ops/process"


def _identity(pid: int) -> str:
    # Ids are reused. The age at boot tells two processes apart, and does not move when the clock is set.
    return f"{socket.gethostname()}:{pid}:{psutil.Process(pid).create_time() - psutil.boot_time():.0f}"


def claim(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    instance.add_run_tags(run.run_id, {PROCESS_TAG: _identity(psutil.Process().pid)})


def fail_orphans(instance: dg.DagsterInstance) -> list[str]:
    """Return the ids of the runs that were ended. Those of other machines are left alone."""
    ended = []
    for run in instance.get_runs(
        dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING])
    ):
        host, pid, born_s = run.tags.get(PROCESS_TAG, "::").rsplit(":", 2)
        if host == socket.gethostname() and not _alive(int(pid), float(born_s)):
            instance.report_run_failed(
                run, "The run's process is gone. Run it again: finished days are kept."
            )
            instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
            ended.append(run.run_id)
    return ended


def _alive(pid: int, born_s: float) -> bool:
    try:
        same = abs(float(_identity(pid).rpartition(":")[2]) - born_s) <= 2
        return same and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@dg.sensor(minimum_interval_seconds=120, default_status=dg.DefaultSensorStatus.RUNNING)
def orphaned_runs(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Fail the runs whose process is gone, so that they do not hold up the queue."""
    return dg.SkipReason(f"Ended {len(fail_orphans(context.instance))} runs.")
