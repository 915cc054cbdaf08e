"""What every step does around its work: claim the run, and turn errors into Dagster's."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from fire_ops.errors import DISK_FULL, FireOpsError, OutageError, is_disk_full
from fire_ops.garbage import collect_seldom
from fire_ops.orchestration.graph import Graph, RegionResource
from fire_ops.orchestration.orphans import claim_until_exit

COMMAND_TAG = "fire_ops/command"
"""Marks a run that a command made."""
OUTAGE_WAITS_S = (10, 30, 60, 120)
LOCATION, REPOSITORY = "fire_ops", "__repository__"
"""As `workspace.yaml` names them."""


@contextmanager
def step(context: dg.OpExecutionContext, graph: Graph) -> Iterator[RegionResource]:
    """A user's mistake fails the step in its own words, and an outage of the store or the registry is waited out."""
    from fire_ops.orchestration.event_log import kept_open  # SQLAlchemy would slow the loading of definitions

    run, instance = context.run, context.instance
    if run.job_code_origin:  # Dagster launched it, in a process of its own
        collect_seldom()
    claim_until_exit(run.run_id)
    if COMMAND_TAG in run.tags and not run.remote_job_origin:
        _place_in_workspace(run, instance)
    try:
        with kept_open(instance):
            yield getattr(context.resources, graph.resource_key)
    except Exception as raised:
        error = (
            OutageError(DISK_FULL) if is_disk_full(raised) and not isinstance(raised, OutageError) else raised
        )
        if not isinstance(error, FireOpsError | OutageError):
            raise
        if run.job_code_origin:  # Dagster launched it. Whoever typed a command would rather be told at once
            if isinstance(error, OutageError) and context.retry_number < len(OUTAGE_WAITS_S):
                context.log.warning(str(error))
                raise dg.RetryRequested(len(OUTAGE_WAITS_S), OUTAGE_WAITS_S[context.retry_number]) from error
            # The whole run would only fail again.
            instance.add_run_tags(run.run_id, {"dagster/retry_on_asset_or_op_failure": "false"})
        about = {"products": getattr(error, "products", [])}
        raise dg.Failure(str(error), about, allow_retries=False) from None


def _place_in_workspace(run: dg.DagsterRun, instance: dg.DagsterInstance) -> None:
    """The UI re-executes only a run that names its code location, and Dagster has no public way to name one."""
    from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin

    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), REPOSITORY)
    instance.run_storage.replace_job_origin(
        instance.get_run_by_id(run.run_id) or run, repository.get_job_origin(run.job_name)
    )
