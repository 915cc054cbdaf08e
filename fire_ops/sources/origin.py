"""What every daily source offers, and where a day's data comes from."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from typing import Literal, NamedTuple, Protocol, TypeVar

from fire_ops.errors import FireOpsError
from fire_ops.schema.days import describe

Status = Literal["forecast", "preliminary", "final"]
Data = TypeVar("Data", covariant=True)


class Origin(NamedTuple):
    """Where a day's data comes from, and whether it is final."""

    source: str
    status: Status
    revision: str
    """Changes whenever the day's data does."""


class Source(Protocol[Data]):
    """A provider of days: a service, or the user's files."""

    def fetch(self, days: Sequence[date]) -> None:
        """Download what the days need. Nothing else uses the network."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        """Tell which of the days are on disk, whole."""

    def read(self, days: Sequence[date]) -> Data: ...


class LiveArchive(Protocol):
    """What a service of past days offers besides, so that published days can outlast their downloads."""

    @property
    def scope(self) -> str:
        """Name the settings that decide a day's values: the dataset, the area and the local day."""

    def not_downloaded(self, days: Sequence[date]) -> set[date]:
        """Return the days that it would give, but has not downloaded. One that it distrusts is not among them."""


def digest(content: bytes) -> str:
    """Return a short hash, for a revision or the name of a download."""
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def require_days(source: str, days: Iterable[date], complete: Collection[date], remedy: str) -> None:
    """Refuse days that a source does not have whole."""
    if missing := set(days).difference(complete):
        raise FireOpsError(f"{source} lacks {describe(missing)}: {remedy}")
