"""Waiting out a service that is failing or busy."""

import logging
from collections.abc import Callable
from typing import TypeVar

import tenacity

from fire_ops.config.services import Downloads
from fire_ops.errors import FireOpsError
from fire_ops.sources.progress import duration
from fire_ops.sources.web import UnavailableError, one_deadline

T = TypeVar("T")
log = logging.getLogger(__name__)
LONGEST_PAUSE_S = 600
"""FIRMS's quota comes back within this."""


def patiently(limits: Downloads, fetch: Callable[[], T]) -> T:
    """Repeat a fetch, which goes on from what it has, until it succeeds or the backfill's deadline comes."""
    faults: list[BaseException | None] = []

    def tell(state: tenacity.RetryCallState) -> None:
        assert state.outcome
        faults.append(state.outcome.exception())
        left = duration(limits.backfill_deadline_s - (state.seconds_since_start or 0))
        cause = str(state.outcome.exception()).rpartition(": ")[0]  # without its advice to run again
        log.warning("%s. Trying again in %s, and for up to %s.", cause, duration(state.upcoming_sleep), left)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(UnavailableError),
        stop=tenacity.stop_before_delay(limits.backfill_deadline_s),
        wait=tenacity.wait_exponential(6 * limits.pause_s, max=min(60 * limits.pause_s, LONGEST_PAUSE_S)),
        before_sleep=tell,
        reraise=True,
    )
    with one_deadline(limits.backfill_deadline_s) as is_over:
        try:
            return retrying(fetch)
        except FireOpsError as error:
            # What used up the time says more than that it is up.
            raise (faults and is_over() and faults[-1]) or error from None
