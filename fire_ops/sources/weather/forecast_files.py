"""Forecasts that a site receives as files: one of daily weather for each day of issue."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import groupby
from pathlib import Path

import xarray as xr

from fire_ops.config.sources import ForecastFiles
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.grids.local_day import midnight_utc
from fire_ops.schema.days import DAY
from fire_ops.sources.origin import Origin
from fire_ops.sources.weather.daily_netcdf import DailyFiles

LONGEST_LEAD = 15 * DAY
MOST_REMEMBERED = 1000
DAY_OF_ISSUE = re.compile(r"20\d\d-?[01]\d-?[0-3]\d")

_known_revisions: dict[str, set[str]] = {}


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
        if self.issue_day in days and newest < self.issue_day - DAY * self._comes_late(newest):
            raise FireOpsError(f"The newest forecast was issued on {newest}: add today's.")

    def origins(self, days: Sequence[date]) -> dict[date, Origin]:
        return {
            day: Origin(
                f"forecast of {issued}", "forecast", self._issues[issued].origins([day])[day].revision
            )
            for day, issued in self._newest(days).items()
        }

    def read(self, days: Sequence[date]) -> xr.Dataset:
        newest = self._newest(days)
        parts = [self._issues[issued].read(list(own)) for issued, own in groupby(newest, newest.__getitem__)]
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
            if issued in self._faults or not self._issues[issued].origins([day]):
                return False
            self._refuse_copy(issued)
        except FireOpsError as fault:
            self._faults[issued] = fault
        return issued not in self._faults

    def _refuse_copy(self, issued: date) -> None:
        own = self._revisions(issued)
        for earlier in (each for each in reversed(self._issues) if issued - LONGEST_LEAD <= each < issued):
            if own and own <= self._revisions(earlier):
                raise FireOpsError(
                    f"{self._issues[issued].settings.files[0]} only repeats the forecast of {earlier}: "
                    "check what writes it."
                )

    def _revisions(self, issued: date) -> set[str]:
        """Every step of a night asks for these, so they are kept for as long as the files stay."""
        files = self._issues[issued]
        key = repr((files.settings, self.bounds, [path.stat().st_ctime_ns for path in files.settings.files]))
        if key not in _known_revisions:
            if len(_known_revisions) > MOST_REMEMBERED:
                _known_revisions.clear()
            try:
                _known_revisions[key] = files.revisions()
            except FireOpsError:  # it is told of if a day needs that file
                return set()
        return _known_revisions[key]

    def _comes_late(self, issued: date) -> bool:
        """Tell whether files come one a day, each after its own day's morning, so that a night has yesterday's."""
        written = [
            datetime.fromtimestamp(files.settings.files[0].stat().st_mtime, UTC)
            for day, files in self._issues.items()
            if issued - DAY <= day <= issued
        ]
        noon = midnight_utc(issued, self.utc_offset_h).tz_localize(UTC) + DAY / 2
        return (
            bool(written) and written[0] > noon and all(written[0] - each > DAY / 2 for each in written[1:])
        )

    @cached_property
    def _issues(self) -> dict[date, DailyFiles]:
        """The newest first."""
        paths: dict[date, list] = {}
        try:
            found = self.settings.paths()
        except FireOpsError as fault:
            found, self._faults[self.settings.files[0]] = [], fault
        for path in found:
            named = DAY_OF_ISSUE.search(path.name)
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
