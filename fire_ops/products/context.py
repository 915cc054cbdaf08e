"""What all products of a run share."""

from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from fire_ops import home
from fire_ops.config import Region
from fire_ops.store import Store

if TYPE_CHECKING:
    from fire_ops.registry import Registry


def store_url(region: Region) -> str:
    """Return where a region is stored, with any credentials."""
    return f"{region.store or home.store_url()}/{region.name}"


class Context:
    """A region, its store and its registry, and for a night its day."""

    def __init__(self, region: Region, issue_day: date | None = None, store: Store | None = None) -> None:
        self.region, self.issue_day, self.store = region, issue_day, store or Store(store_url(region))

    @cached_property
    def registry(self) -> "Registry":
        from fire_ops.registry import Registry  # MLflow takes seconds to import

        return Registry(self.region.name, nightly=self.issue_day is not None)
