"""ECMWF's forecast as local days: the outlook, and the days since ERA5's last."""

import bisect
import itertools
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds, area_name, snapped
from fire_ops.readers.grids.local_day import ACCUMULATED, HOUR, hours_needed, to_local_days
from fire_ops.schema.days import DAY, utc_now
from fire_ops.sources.origin import Origin, require_days
from fire_ops.sources.weather.open_data import STEPS_H, OpenData
from fire_ops.sources.web import DEFAULT_LIMITS, RequestLimits

RUN_INTERVAL = 12 * HOUR
PUBLISHING_DELAY = 7 * HOUR  # at the least
RUNS_TRIED = 4
RUNS_KEPT = 60 * DAY  # twice as long as a forecast can stand in for ERA5
RUN_FORMAT = "%Y%m%d%H"
# In hourly ERA5 for Portugal and California, the daily peak of wind is 4% above that of every third
# hour, and 11 to 14% above that of every sixth.
PEAK_GAIN_PER_SKIPPED_HOUR = 0.022
LAST_HOURLY_STEP_H = 90
"""The model writes every hour up to here, so a step's gust is that of its last hour alone."""
REVISION_FORMAT = "%Y-%m-%dT%HZ"


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Each day comes whole from one run: the newest that starts before the noon that precedes it.

    `clock` is the time of issue. Runs published after it are neither fetched nor read.
    """

    folder: Path
    bounds: Bounds
    utc_offset_h: float
    urls: Sequence[str]
    limits: RequestLimits = DEFAULT_LIMITS
    clock: Callable[[], datetime] = utc_now

    def origins(self, days: Iterable[date]) -> dict[date, Origin]:
        """The revision is the start of the run."""
        return {
            day: Origin("IFS", "forecast", f"{run:{REVISION_FORMAT}}/{self.utc_offset_h:+g}")
            for day, run in self._runs_on_disk(days).items()
        }

    def fetch(self, days: Sequence[date]) -> None:
        """Tries every day, the newest first, then raises the first failure. Finished days are kept either way."""
        portal = OpenData(self.urls, snapped(self.bounds), self.limits)
        failures = []
        with portal.service.alone_in(self._runs_folder):
            for day in sorted(days, reverse=True):
                try:
                    self._fetch_day(portal, day)
                except FireOpsError as error:
                    failures.append(error)
            self.discard_runs_before(min([self.clock().date(), *days]) - RUNS_KEPT)
        if failures:
            raise failures[0]

    def read(self, days: Iterable[date]) -> xr.Dataset:
        """The canonical daily weather."""
        days = sorted(days)
        runs = self._runs_on_disk(days)
        require_days("The forecast", days, runs, "fetch them, or wait for the next run")
        return xr.concat([self._read_day(day, runs[day]) for day in days], "time", join="exact")

    def hours(self, day: date, revision: str) -> xr.Dataset | None:
        """A day's hourly fields in UTC, from the run that an origin's revision names, if that is on disk.

        `fg10` is the highest gust of the step that holds the hour.
        """
        run = pd.to_datetime(revision.partition("/")[0], format=REVISION_FORMAT, errors="coerce")
        return self._hours(day, run) if pd.notna(run) and self._is_on_disk(day, run) else None

    def discard_runs_before(self, day: date) -> None:
        for run in self._runs():
            if run.date() < day:
                shutil.rmtree(self._runs_folder / run.strftime(RUN_FORMAT))

    def _fetch_day(self, portal: OpenData, day: date) -> None:
        newest = self._newest_run_for(day)
        for run in (newest - age * RUN_INTERVAL for age in range(RUNS_TRIED)):
            # The last step first: it is the one that a run still being published lacks.
            steps_h = self._steps_h(day, run)[::-1]
            if steps_h and all(self._fetch_step(portal, run, step_h) for step_h in steps_h):
                return
        raise portal.last_failure or FireOpsError(
            f"ECMWF has no forecast for {day} in the {RUNS_TRIED} runs up to {newest:%Y-%m-%d %H} UTC: "
            "run again later, and check that the mirrors include an archive"
        )

    def _fetch_step(self, portal: OpenData, run: pd.Timestamp, step_h: int) -> bool:
        path = self._path(run, step_h)
        if not path.exists() and (fields := portal.step(run, step_h)) is not None:
            with replacing(path) as draft:
                fields.to_netcdf(draft, engine="netcdf4")
        return path.exists()

    def _read_day(self, day: date, run: pd.Timestamp) -> xr.Dataset:
        hourly = self._hours(day, run)
        daily = to_local_days(hourly, [day], self.utc_offset_h)
        midnight = hourly.indexes["time"][12]
        widths_h = [
            b - a for a, b in itertools.pairwise(self._steps_h(day, run)) if run + b * HOUR > midnight
        ]
        daily["wind_max_ms"] *= _peak_gain(sum(widths_h) / len(widths_h))
        return daily

    def _hours(self, day: date, run: pd.Timestamp) -> xr.Dataset:
        steps_h = self._steps_h(day, run)
        steps = xr.concat([xr.load_dataset(self._path(run, h), engine="netcdf4") for h in steps_h], "time")
        hours = hours_needed(day, day, self.utc_offset_h)
        hourly = steps.interp(time=hours.as_unit(steps.indexes["time"].unit))
        hourly["fg10"] = _highest_gusts(steps.fg10, steps_h).reindex(time=hourly.time, method="backfill")
        for name in ACCUMULATED:  # since the start of the run
            hourly[name] = hourly[name] - hourly[name].shift(time=1)
        return hourly

    def _is_on_disk(self, day: date, run: pd.Timestamp) -> bool:
        steps_h = self._steps_h(day, run)
        return bool(steps_h) and all(self._path(run, step_h).exists() for step_h in steps_h)

    def _runs_on_disk(self, days: Iterable[date]) -> dict[date, pd.Timestamp]:
        runs = self._runs()
        best = {}
        for day in days:
            for run in reversed(runs[: bisect.bisect_right(runs, self._newest_run_for(day))]):
                if not self._steps_h(day, run):
                    break
                if self._is_on_disk(day, run):
                    best[day] = run
                    break
        return best

    def _newest_run_for(self, day: date) -> pd.Timestamp:
        published = pd.Timestamp(self.clock()).tz_convert(None) - PUBLISHING_DELAY
        return min(published, hours_needed(day, day, self.utc_offset_h)[0]).floor(RUN_INTERVAL)

    def _steps_h(self, day: date, run: pd.Timestamp) -> tuple[int, ...]:
        """The steps around the day's hours, or none if the run ends too early."""
        first_h, last_h = (hours_needed(day, day, self.utc_offset_h)[[0, -1]] - run) / HOUR
        if last_h > STEPS_H[-1]:
            return ()
        return STEPS_H[bisect.bisect_right(STEPS_H, first_h) - 1 : bisect.bisect_left(STEPS_H, last_h) + 1]

    def _runs(self) -> list[pd.Timestamp]:
        return sorted(pd.to_datetime([p.name for p in self._runs_folder.glob("[0-9]*")], format=RUN_FORMAT))

    def _path(self, run: pd.Timestamp, step_h: int) -> Path:
        return self._runs_folder / run.strftime(RUN_FORMAT) / f"{step_h:03d}.nc"

    @property
    def _runs_folder(self) -> Path:
        return self.folder / f"ifs_{area_name(snapped(self.bounds))}"


def _peak_gain(step_h: float) -> float:
    """Return how far the peak of all hours lies above that of the hours at the steps."""
    return 1 + PEAK_GAIN_PER_SKIPPED_HOUR * (step_h - 1)


def _highest_gusts(gusts: xr.DataArray, steps_h: Sequence[int]) -> xr.DataArray:
    """Return each whole step's highest gust. Unreported hours get the higher of their neighbours', and the gain."""
    is_of_last_hour = xr.DataArray(np.array(steps_h) <= LAST_HOURLY_STEP_H, dims="time")
    estimated = np.fmax(gusts, gusts.shift(time=1)) * _peak_gain(STEPS_H[1])
    return gusts.where(~is_of_last_hour, estimated)
