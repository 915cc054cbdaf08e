"""The error for mistakes that a user can mend."""


class FireOpsError(Exception):
    """A problem with the user's files, settings or services. Its one line names the cause and the fix."""
