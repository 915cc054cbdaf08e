"""A local copy of a Copernicus dataset, filled with as few requests as its cost limit allows."""

import itertools
import json
import logging
import shutil
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import ClassVar, NamedTuple

import pandas as pd
import xarray as xr

from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import WEATHER_STEP_DEG, Bounds, area_name, snapped
from fire_ops.readers.grids.ecmwf_files import open_parts
from fire_ops.readers.grids.ecmwf_values import in_ecmwf_units
from fire_ops.schema.days import DAY, describe, utc_now
from fire_ops.sources.origin import Origin, digest
from fire_ops.sources.progress import progress, wait_for_requests
from fire_ops.sources.weather.cds import Jobs, NoDataError, Request, StillQueuedError, TooLargeError
from fire_ops.sources.weather.month_files import MonthFiles
from fire_ops.sources.web import DEFAULT_LIMITS, RequestLimits, load_notes, save_notes

log = logging.getLogger(__name__)

COST_LIMIT = 121_000
COST_PER_FIELD = 6  # the dearer of the two prices that users report
FINAL_AFTER = timedelta(days=62)  # from the month's end, at the earliest
FINAL_RECHECK = timedelta(days=7)


class Edition(NamedTuple):
    """One way to ask for a dataset's days."""

    name: str
    request: Request
    only_final: bool = False
    only_preliminary: bool = False


Lacking = Mapping[date, tuple[str, ...]]
"""The variables to ask for, by day."""


class Batch(NamedTuple):
    """What one request asks for."""

    days: list[date]
    names: tuple[str, ...]


def plan(days: Iterable[date], most_days: int) -> list[list[date]]:
    """Batches of days, the most recent first.

    A request is a product of years, months and days, so only whole months of one year share a batch.
    """
    batches: list[list[date]] = []
    joinable_year = None
    for (year, _), group in itertools.groupby(sorted(days, reverse=True), lambda day: (day.year, day.month)):
        month = list(group)
        whole = len(month) == pd.Timestamp(month[0]).days_in_month <= most_days
        if whole and year == joinable_year and len(batches[-1]) + len(month) <= most_days:
            batches[-1] += month
        else:
            batches += [month[start : start + most_days] for start in range(0, len(month), most_days)]
        joinable_year = year if whole else None
    return batches


@dataclass(frozen=True, kw_only=True)
class CdsArchive(ABC):
    """What ERA5 and CEMS share. Days here are the dataset's own."""

    dataset: ClassVar[str]
    variables: ClassVar[dict[str, str]]  # a file's name for each, and the request's
    editions: ClassVar[tuple[Edition, ...]]  # the best first
    times_a_day: ClassVar[int]
    lag: ClassVar[timedelta]

    url: str
    key: str = field(repr=False)
    folder: Path
    bounds: Bounds
    limits: RequestLimits = DEFAULT_LIMITS
    clock: Callable[[], datetime] = utc_now
    may_queue: bool = True
    """Without this, a fetch asks for nothing."""

    @property
    def names(self) -> tuple[str, ...]:
        """The variables that make a day whole."""
        return tuple(self.variables)

    @property
    def months(self) -> MonthFiles:
        return MonthFiles(self.folder / f"{self.dataset}_{area_name(snapped(self.bounds))}")

    @property
    def scope(self) -> str:
        return self.months.folder.name

    @property
    def points(self) -> int:
        west, south, east, north = snapped(self.bounds)
        return round(((east - west) / WEATHER_STEP_DEG + 1) * ((north - south) / WEATHER_STEP_DEG + 1))

    def batches(self, lacking: Lacking, most_days: int = 366) -> list[Batch]:
        """Return the requests for what is lacking, the most recent first."""
        by_names, batches = defaultdict(list), []
        for day, names in lacking.items():
            by_names[names].append(day)
        for names, days in by_names.items():
            # A request for several months pays for 31 days in each.
            months = COST_LIMIT // (COST_PER_FIELD * len(names) * self.times_a_day * 31)
            batches += [Batch(own, names) for own in plan(days, min(31 * months, most_days))]
        return sorted(batches, reverse=True)

    def fields_of(self, batches: Iterable[Batch]) -> list[int]:
        """Return the size of each request, by which its time goes."""
        return [len(days) * len(names) * self.times_a_day for days, names in batches]

    def foreseen(self, days: Iterable[date]) -> dict[date, tuple[str, ...]]:
        """Return what a download would ask for, if the dataset is as late as usual. This uses no network."""
        last_day = (self.clock() - self.lag).date()
        return self._lacking(day for day in self.to_download(days, self.editions[-1]) if day <= last_day)

    def to_download(self, days: Iterable[date], edition: Edition) -> set[date]:
        """The missing days of these days' months, and any preliminary day that may be final by now."""
        today = self.clock().date()
        asked = load_notes(self._asked_path(edition))
        final, preliminary = self._downloaded()

        def rested(day: date, rest: timedelta) -> bool:
            return date.fromisoformat(asked.get(str(day), "1900-01-01")) + rest <= today

        def may_be_final(day: date) -> bool:
            return pd.Period(day, "M").end_time.date() + FINAL_AFTER <= today

        months = {pd.Period(day, "M") for day in days}
        whole_months = {date(m.year, m.month, d + 1) for m in months for d in range(m.days_in_month)}
        wanted = {day for day in whole_months - final - preliminary if rested(day, DAY)}
        if edition.only_final:
            wanted = set(filter(may_be_final, wanted))
        if not edition.only_preliminary:
            wanted |= {day for day in preliminary if may_be_final(day) and rested(day, FINAL_RECHECK)}
        return wanted

    def download(self, days: list[date]) -> None:
        """Days that the store does not have yet are left out, and asked for again from tomorrow."""
        if not (self.may_queue and any(self.to_download(days, edition) for edition in self.editions)):
            return
        jobs = Jobs(self.url, self.key, self.dataset, self.months.folder, self.limits, self._keep)
        with jobs.service.alone_in(self.months.folder):
            jobs.resume()
            last_day = jobs.last_day()
            if days and last_day < max(days):
                log.info("%s ends on %s; later days are fetched when they appear", self.dataset, last_day)
            for edition in self.editions:
                self._run_all(
                    jobs, {day for day in self.to_download(days, edition) if day <= last_day}, edition
                )

    @abstractmethod
    def origins(self, days: Iterable[date]) -> dict[date, Origin]: ...

    def not_downloaded(self, days: Sequence[date]) -> set[date]:
        return set(days) - self.origins(days).keys()

    @property
    def sample_day(self) -> date:
        """A day that is long final. It stays the same all year, so that a sample left in the queue is collected."""
        return date(self.clock().year - 2, 7, 15)

    def sample(self) -> xr.Dataset | None:
        """Return one day as the real reader sees it, or None if it is still queued. A fault says what is amiss."""
        try:
            fields = self._ask_aside([self.sample_day], "sample", self.limits.deadline_s)
        except StillQueuedError:
            return None
        for kept in self.months.folder.glob("sample/*.data"):  # the next look must ask again
            kept.unlink()
        found = f"{self.dataset} gives"
        if absent := [name for name in self.names if name not in fields or fields[name].isnull().all()]:
            raise FireOpsError(
                f"{found} no {', '.join(absent)}, but {', '.join(map(str, fields)) or 'nothing'}"
            )
        if list(fields.indexes["time"].date) != [self.sample_day] * self.times_a_day:
            raise FireOpsError(
                f"{found} {fields.sizes['time']} times from {fields.indexes['time'][0]} for {self.sample_day}, "
                f"which should have {self.times_a_day}"
            )
        if (points := fields.sizes["latitude"] * fields.sizes["longitude"]) != self.points:
            raise FireOpsError(f"{found} {points} points in the region, where a 0.25° grid has {self.points}")
        in_ecmwf_units(fields.drop_attrs(), self.dataset)  # downloads are taken to be in ECMWF's units
        return fields

    def _ask_aside(self, days: list[date], purpose: str, deadline_s: float) -> xr.Dataset:
        """Return days that one request gives. The answer is kept apart from the month files, for a repeat."""
        folder, request = (
            self.months.folder / purpose,
            self._request(Batch(days, self.names), self.editions[0]),
        )

        def path_of(request: Request) -> Path:
            return folder / f"{digest(json.dumps(request, sort_keys=True).encode())}.data"

        def keep(download: Path, request: Request) -> None:
            for _ in open_parts(download):  # a file that cannot be read must not be kept
                pass
            with replacing(path_of(request)) as draft:
                shutil.copyfile(download, draft)

        jobs = Jobs(
            self.url, self.key, self.dataset, folder, replace(self.limits, deadline_s=deadline_s), keep
        )
        with jobs.service.alone_in(folder):
            jobs.resume()
            if not path_of(request).exists():
                jobs.run(request)
        parts = [part.load() for part in open_parts(path_of(request), snapped(self.bounds))]
        return xr.merge(parts, join="outer", compat="override")

    def _without_queue(self, jobs: Jobs, days: set[date], left: set[date]) -> bool:
        """Get what is left of these days in a faster way, and tell whether there was any."""
        return False

    def _run_all(self, jobs: Jobs, days: set[date], edition: Edition) -> None:
        batches = self.batches(self._lacking(days))
        while batches:
            if self._without_queue(jobs, days, left := {day for batch in batches for day in batch.days}):
                batches = self.batches(self._lacking(left))
            if not batches:
                return
            wait, batch = wait_for_requests(self.fields_of(batches)), batches.pop(0)
            asked_for = f"{self.dataset}: asking for {describe(batch.days)}"
            progress.info("%s, and %d more to go. That takes %s.", asked_for, len(batches), wait)
            try:
                jobs.run(self._request(batch, edition))
            except TooLargeError:
                if len(batch.days) == 1:
                    raise
                lacking = {day: names for days, names in (batch, *batches) for day in days}
                batches = self.batches(lacking, (len(batch.days) + 1) // 2)
                continue
            except NoDataError as error:
                if len(batch.days) > 31:  # some of its months may be there
                    batches[:0] = self.batches(dict.fromkeys(batch.days, batch.names), 31)
                    continue
                log.warning(
                    "%s is not available yet, and is asked for later: %s", describe(batch.days), error
                )
            asked = dict.fromkeys(map(str, batch.days), str(self.clock().date()))
            save_notes(self._asked_path(edition), load_notes(self._asked_path(edition)) | asked)

    def _request(self, batch: Batch, edition: Edition) -> Request:
        west, south, east, north = snapped(self.bounds)
        return edition.request | {
            "variable": [self.variables[name] for name in batch.names],
            "year": sorted({f"{day:%Y}" for day in batch.days}),
            "month": sorted({f"{day:%m}" for day in batch.days}),
            "day": sorted({f"{day:%d}" for day in batch.days}),
            "area": [north, west, south, east],
            "data_format": "netcdf",
        }

    def _keep(self, path: Path, request: Request) -> None:
        early = any(e.only_preliminary and e.request.items() <= request.items() for e in self.editions)
        for part in open_parts(path, snapped(self.bounds)):
            times = part.indexes["time"].floor(DAY / self.times_a_day)
            part = part.assign_coords(preliminary=part.preliminary | early).assign_coords(time=times)
            self.months.add(part[[name for name in self.variables if name in part]])

    def _lacking(self, days: Iterable[date]) -> dict[date, tuple[str, ...]]:
        """Return the days that are not final on disk, each with the variables that are not."""
        times = pd.DatetimeIndex(sorted(days))
        is_final = self.months.stamps(times).reindex(columns=self.names) > 0
        counts = is_final.groupby(is_final.index.normalize()).sum().reindex(times, fill_value=0)
        rows = zip(times.date, counts.to_numpy() < self.times_a_day, strict=True)
        return {day: tuple(itertools.compress(self.names, row)) for day, row in rows if row.any()}

    def _downloaded(self) -> tuple[set[date], set[date]]:
        """The whole days on disk: the final ones and the preliminary ones."""
        stamps = self.months.stamps().reindex(columns=self.names).dropna()
        by_day = (stamps > 0).all(axis="columns").groupby(stamps.index.normalize())
        is_final = by_day.all()[by_day.size() == self.times_a_day]
        return set(is_final.index[is_final].date), set(is_final.index[~is_final].date)

    def _asked_path(self, edition: Edition) -> Path:
        return self.months.folder / f"asked_{edition.name}.json"
