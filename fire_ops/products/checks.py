"""The checks across days, by name. They warn, in Dagster and on a night's bulletin, and hold nothing back."""

import pkgutil
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from fire_ops.config import Region


class Finding(NamedTuple):
    """What a check measured, and what is wrong, if anything."""

    figures: dict[str, float | str]
    fault: str | None = None


class Check(NamedTuple):
    """A function of that name in `health.py`."""

    name: str
    product: str
    description: str

    @property
    def examine(self) -> Callable[[object, Sequence[date]], Finding | None]:
        """It takes a pipeline and days, and gives None if there is nothing to compare."""
        return pkgutil.resolve_name(f"fire_ops.products.health:{self.name}")


def checks_of(region: Region) -> list[Check]:
    """Return the checks that a region has."""
    forecasts = Check(
        "forecasts_came_true",
        "weather",
        "The errors of earlier outlooks, on the days whose own weather has arrived.",
    )
    return [
        Check(
            "newest_day_is_recent",
            "weather",
            "The newest day is today or yesterday, and observed weather is near.",
        ),
        Check(
            "fwi_agrees_with_cems",
            "feature_grid",
            "Our Fire Weather Index has the level and timing of CEMS's.",
        ),
        *([forecasts] if region.forecast else []),
    ]
