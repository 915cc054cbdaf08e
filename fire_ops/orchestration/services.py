"""What Dagster's webserver and daemon do first under `fire-ops serve`, so that a backfill starts at once."""

from dagster._daemon import controller

from fire_ops.orchestration.event_log import batch_planned_events

BACKFILL_POLL_S = 2


def prepare() -> None:
    """Create runs quickly, and look for new backfills often: Dagster has no setting for its half minute."""
    batch_planned_events()
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = BACKFILL_POLL_S
