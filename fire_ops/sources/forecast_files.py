"""Forecasts that a site receives as files: one of daily weather for each day of issue."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property

import xarray as xr

from fire_ops.config.sources import ForecastFiles
from fire_ops.days import DAY
from fire_ops.errors import FireOpsError
from fire_ops.sources.daily_netcdf import DailyFiles
from fire_ops.sources.origin import Origin

LONGEST_LEAD = 15 * DAY


class LocalForecasts:
    """Each day comes from the newest file that has it, among those issued by `issue_day`."""

    def __init__(
        self, settings: ForecastFiles, bounds_lon_lat: tuple[float, float, float, float], issue_day: date
    ) -> None:
        self.settings, self.bounds, self.issue_day = settings, bounds_lon_lat, issue_day

    def fetch(self, days: Sequence[date]) -> None:
        """Local files need no fetching."""

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        return {
            day: Origin(
                f"forecast of {issued}", "forecast", self._issues[issued].origins([day])[day].revision
            )
            for day, issued in self._newest(days).items()
        }

    def read(self, days: Sequence[date]) -> xr.Dataset:
        parts = [self._issues[issued].read([day]) for day, issued in self._newest(days).items()]
        return xr.concat(parts, "time", join="exact")

    def _newest(self, days: Sequence[date]) -> dict[date, date]:
        newest = {}
        for day in days:
            reaching = (issued for issued in self._issues if day - LONGEST_LEAD <= issued <= self.issue_day)
            if issued := next((issued for issued in reaching if self._issues[issued].origins([day])), None):
                newest[day] = issued
        return newest

    @cached_property
    def _issues(self) -> dict[date, DailyFiles]:
        """The newest first."""
        paths: dict[date, list] = {}
        for path in self.settings.paths():
            if not (named := re.search(r"20\d\d-?(0[1-9]|1[012])-?[0-3]\d", path.name)):
                raise FireOpsError(
                    f"{path} does not say when it was issued: put a day such as 2027-01-31 in its name."
                )
            paths.setdefault(date.fromisoformat(named[0].replace("-", "")), []).append(path)
        return {
            issued: DailyFiles(self.settings.model_copy(update={"files": tuple(paths[issued])}), self.bounds)
            for issued in sorted(paths, reverse=True)
        }
