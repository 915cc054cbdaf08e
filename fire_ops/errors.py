"""The errors that reach a user as one line, which names the cause and the fix."""

import errno
import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SHOWN_FRAMES = 3
_PACKAGE = str(Path(__file__).parent)
_SQLITE_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
DISK_FULL = "The disk is full: free some space, then run again. Finished days are kept."


class FireOpsError(Exception):
    """A problem with the user's files, settings or sources."""


class OutageError(Exception):
    """Our own store or registry failed.

    This is no `FireOpsError`, since code that goes on without a missing thing must not take an outage for one.
    """


def is_disk_full(error: BaseException | None) -> bool:
    """Look through the wrappings of Dagster and SQLAlchemy, down to the system's or SQLite's own error."""
    if error is None:
        return False
    full = (
        getattr(error, "errno", None) == errno.ENOSPC
        or getattr(error, "sqlite_errorname", "") in _SQLITE_FULL
    )
    return full or is_disk_full(error.__cause__ or error.__context__)


def cause_of(error: BaseException) -> str:
    """Say what went wrong, fit for a page or an alert. Only our own messages are sure to hold no key."""
    if isinstance(error, FireOpsError | OutageError):
        return str(error)
    if is_disk_full(error):
        return DISK_FULL
    ours = [frame for frame in traceback.extract_tb(error.__traceback__) if _PACKAGE in frame.filename]
    place = f" in {Path(ours[-1].filename).name}, {ours[-1].name}" if ours else ""
    reason = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    return f"An unexpected {type(error).__name__}{reason} occurred{place}: see the run's log."


@contextmanager
def going_on(note: Callable[[str], object]) -> Iterator[None]:
    """End the block at any fault, foreseen or not, and `note` its cause. Only our own outage is raised."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OutageError) or is_disk_full(error):
            raise
        if not isinstance(error, FireOpsError):
            frames = "".join(traceback.format_tb(error.__traceback__, -SHOWN_FRAMES))
            logging.getLogger(__name__).warning("Went on after %s at\n%s", type(error).__name__, frames)
        note(cause_of(error))
