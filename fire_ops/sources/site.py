"""What a source is told of the region and the run."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from fire_ops.config import Region
from fire_ops.readers.extent import WEATHER_STEP_DEG, Bounds, widened
from fire_ops.schema.days import utc_now
from fire_ops.sources.web import RequestLimits

FOREIGN_GRID_MARGIN_DEG = 2.0
"""For what is interpolated to the grid of local weather files, which may be coarse."""
GROUND_MARGIN_DEG = 0.2
"""A fire just outside the region can be the start of one inside, or threaten a line."""


@dataclass(frozen=True)
class Site:
    """The region, its bounds, the folder for downloads, and the night if the run is one."""

    region: Region
    bounds: Bounds
    folder: Path
    """For downloads, which regions share."""
    issue_day: date | None
    """That of a nightly run."""

    @property
    def ground_bounds(self) -> Bounds:
        return widened(self.bounds, GROUND_MARGIN_DEG)

    @property
    def era5_bounds(self) -> Bounds:
        return widened(self.bounds, WEATHER_STEP_DEG)

    @property
    def around_weather(self) -> Bounds:
        """Bounds that hold every point of the weather's grid."""
        on_era5_grid = self.region.weather.source == "era5"
        return self.era5_bounds if on_era5_grid else widened(self.bounds, FOREIGN_GRID_MARGIN_DEG)

    @property
    def limits(self) -> RequestLimits:
        limits = self.region.downloads
        deadline_s = limits.nightly_deadline_s if self.issue_day else limits.backfill_deadline_s
        return RequestLimits(deadline_s, limits.timeout_s, limits.tries, limits.pause_s)

    @property
    def may_queue(self) -> bool:
        return self.issue_day is None or self.region.downloads.queue_at_night

    def issue_time(self) -> datetime:
        """Return the present, or for a past night the time of its run, so that it sees no later forecast."""
        day, region = self.issue_day, self.region
        if day and day < region.today():
            return datetime.combine(day, region.nightly_time, region.timezone).astimezone(UTC)
        return utc_now()

    def live(self, bounds: Bounds) -> dict[str, Any]:
        """Return the arguments that every service's client takes."""
        return {"folder": self.folder, "bounds": bounds, "limits": self.limits, "clock": self.issue_time}
