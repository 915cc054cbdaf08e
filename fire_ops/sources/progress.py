"""Telling whoever waits for a download what is left, and how long it should take."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

progress = logging.getLogger("fire_ops.progress")
progress.setLevel(logging.INFO)

# As the Climate Data Store's users report them.
SECONDS_PER_FIELD = 150 / 2200
LONGEST_QUEUE_S = 4.5 * 3600


class Wait(NamedTuple):
    """How long something takes with empty queues, and with long ones."""

    least_s: float
    most_s: float

    def __str__(self) -> str:
        return f"{duration(self.least_s)} with empty queues, and {duration(self.most_s)} with long ones"


def wait_for_requests(fields: Sequence[int], other_work_s: float = 0) -> Wait:
    """Return the wait for requests of so many fields each, one after another."""
    work_s = other_work_s + SECONDS_PER_FIELD * sum(fields)
    return Wait(work_s, work_s + LONGEST_QUEUE_S * len(fields))


def duration(seconds: float) -> str:
    """Word a length of time as roughly as an estimate deserves."""
    if seconds < 100 * 60:
        return f"{max(round(seconds / 60), 1)} min"
    return f"{seconds / 3600:.1f} hours" if seconds < 48 * 3600 else f"{seconds / 86_400:.0f} days"
