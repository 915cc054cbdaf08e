"""Dagster's Celery run launcher and its worker, mended where they would lose track of a run."""

from contextlib import ExitStack
from typing import Any

import dagster as dg
from celery.signals import task_postrun, task_prerun
from dagster._core.launcher import CheckRunHealthResult, WorkerStatus
from dagster_celery import launcher
from dagster_celery.app import app

from fire_ops.garbage import collect_seldom
from fire_ops.orchestration.orphans import GONE, claimed, is_claimed

WORKER_TAG = "fire_ops/worker"

app.conf.update(
    # A fresh process for each run gives its memory back, and reads the region files anew.
    worker_max_tasks_per_child=1,
    # A busy worker must not hold on to a run that an idle one could start.
    worker_disable_prefetch=True,
    worker_prefetch_multiplier=1,
    broker_connection_max_retries=None,
)
_claim = ExitStack()


class CeleryRunLauncher(launcher.CeleryRunLauncher):
    """Sends runs to the workers, and knows by their claims which are alive."""

    def check_run_worker_health(self, run: dg.DagsterRun) -> CheckRunHealthResult:
        """Celery says for a day that a dead worker's task runs, and knows nothing of runs from the command line."""
        if is_claimed(run.run_id):
            return CheckRunHealthResult(WorkerStatus.RUNNING)
        return CheckRunHealthResult(WorkerStatus.NOT_FOUND, GONE)

    def terminate(self, run_id: str) -> bool:
        """Record the wish, or the run would count as crashed and be retried."""
        if (run := self._instance.get_run_by_id(run_id)) and not run.is_finished:
            self._instance.report_run_canceling(run)
        return super().terminate(run_id)


@task_prerun.connect
def _claim_the_run(task: Any, kwargs: dict[str, Any], **_: Any) -> None:
    collect_seldom()
    run_id = kwargs["execute_job_args_packed"]["pipeline_run_id"]
    _claim.enter_context(claimed(run_id))
    with dg.DagsterInstance.get() as instance:
        instance.add_run_tags(run_id, {WORKER_TAG: task.request.hostname})


@task_postrun.connect
def _release_the_run(**_: Any) -> None:
    _claim.close()
