"""Where a day's data comes from."""

from typing import Literal, NamedTuple

Status = Literal["forecast", "preliminary", "final"]


class Origin(NamedTuple):
    source: str
    status: Status
    revision: str
    """Changes whenever the day's data does."""
