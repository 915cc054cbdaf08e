"""The errors that reach a user as one line, which names the cause and the fix."""

import errno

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
