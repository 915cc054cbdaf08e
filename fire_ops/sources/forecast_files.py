"""Forecasts that a site receives as files: one of daily weather for each day of issue."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

import xarray as xr

from fire_ops.config.sources import ForecastFiles
from fire_ops.days import DAY
from fire_ops.errors import FireOpsError
from fire_ops.sources.coverage import Bounds
from fire_ops.sources.daily_netcdf import DailyFiles
from fire_ops.sources.origin import Origin

LONGEST_LEAD = 15 * DAY


class LocalForecasts:
    """Each day comes from the newest file that has it, among those issued by `issue_day`."""

    def __init__(
        self, settings: ForecastFiles, bounds_lon_lat: Bounds, issue_day: date, utc_offset_h: float = 0
    ) -> None:
        self.utc_offset_h = utc_offset_h
        self.settings, self.bounds, self.issue_day = settings, bounds_lon_lat, issue_day
        self._faults: dict[Path | date, FireOpsError] = {}

    def fetch(self, days: Sequence[date]) -> None:
        """Raise what was wrong with a file that had to be passed over, or if the newest is old."""
        newest = max(self._newest(days).values(), default=self.issue_day)
        if self._faults:
            raise FireOpsError(" ".join(map(str, self._faults.values())))
        if self.issue_day in days and newest < self.issue_day - DAY:
            raise FireOpsError(f"The newest forecast was issued on {newest}: add today's.")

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
            if issued := next((issued for issued in reaching if self._has(issued, day)), None):
                newest[day] = issued
        return newest

    def _has(self, issued: date, day: date) -> bool:
        try:
            return issued not in self._faults and bool(self._issues[issued].origins([day]))
        except FireOpsError as fault:
            self._faults[issued] = fault
            return False

    @cached_property
    def _issues(self) -> dict[date, DailyFiles]:
        """The newest first."""
        paths: dict[date, list] = {}
        try:
            found = self.settings.paths()
        except FireOpsError as fault:
            found, self._faults[self.settings.files[0]] = [], fault
        for path in found:
            named = re.search(r"20\d\d-?[01]\d-?[0-3]\d", path.name)
            try:
                paths.setdefault(date.fromisoformat(named[0].replace("-", "") if named else ""), []).append(
                    path
                )
            except ValueError:
                self._faults[path] = FireOpsError(
                    f"{path} needs its day of issue in its name, such as 2027-01-31."
                )
        return {
            issued: DailyFiles(
                self.settings.model_copy(update={"files": tuple(paths[issued])}),
                self.bounds,
                self.utc_offset_h,
            )
            for issued in sorted(paths, reverse=True)
        }
