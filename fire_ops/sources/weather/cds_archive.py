"""A local copy of a Copernicus dataset, filled with as few requests as its cost limit allows."""

import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import ClassVar, NamedTuple

import pandas as pd

from fire_ops.readers.extent import Bounds, area_name, snapped
from fire_ops.readers.grids.ecmwf_files import open_parts
from fire_ops.schema.days import DAY, describe, utc_now
from fire_ops.sources.origin import Origin
from fire_ops.sources.weather.cds import Jobs, NoDataError, Request, TooLargeError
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

    url: str
    key: str = field(repr=False)
    folder: Path
    bounds: Bounds
    limits: RequestLimits = DEFAULT_LIMITS
    clock: Callable[[], datetime] = utc_now

    @property
    def months(self) -> MonthFiles:
        return MonthFiles(self.folder / f"{self.dataset}_{area_name(snapped(self.bounds))}")

    @property
    def scope(self) -> str:
        return self.months.folder.name

    @property
    def most_days(self) -> int:
        return COST_LIMIT // (COST_PER_FIELD * len(self.variables) * self.times_a_day)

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
        if not any(self.to_download(days, edition) for edition in self.editions):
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

    def check(self) -> date:
        """Raises unless the store would take a request, and returns its last day."""
        jobs = Jobs(self.url, self.key, self.dataset, self.months.folder, self.limits, self._keep)
        last_day = jobs.last_day()
        jobs.try_out(self._request([last_day - 365 * DAY], self.editions[0]))
        return last_day

    def _run_all(self, jobs: Jobs, days: set[date], edition: Edition) -> None:
        batches = plan(days, self.most_days)
        while batches:
            batch = batches.pop(0)
            log.info("%s: asking for %s, %d more to go", self.dataset, describe(batch), len(batches))
            try:
                jobs.run(self._request(batch, edition))
            except TooLargeError:
                if len(batch) == 1:
                    raise
                batches = plan(itertools.chain(batch, *batches), (len(batch) + 1) // 2)
                continue
            except NoDataError as error:
                if len(batch) > 31:  # some of its months may be there
                    batches[:0] = plan(batch, 31)
                    continue
                log.warning("%s is not available yet, and is asked for later: %s", describe(batch), error)
            asked = dict.fromkeys(map(str, batch), str(self.clock().date()))
            save_notes(self._asked_path(edition), load_notes(self._asked_path(edition)) | asked)

    def _request(self, batch: list[date], edition: Edition) -> Request:
        west, south, east, north = snapped(self.bounds)
        return edition.request | {
            "variable": list(self.variables.values()),
            "year": [str(batch[0].year)],
            "month": sorted({f"{day:%m}" for day in batch}),
            "day": sorted({f"{day:%d}" for day in batch}),
            "area": [north, west, south, east],
            "data_format": "netcdf",
        }

    def _keep(self, path: Path, request: Request) -> None:
        early = any(e.only_preliminary and e.request.items() <= request.items() for e in self.editions)
        for part in open_parts(path, snapped(self.bounds)):
            times = part.indexes["time"].floor(DAY / self.times_a_day)
            part = part.assign_coords(preliminary=part.preliminary | early).assign_coords(time=times)
            self.months.add(part[[name for name in self.variables if name in part]])

    def _downloaded(self) -> tuple[set[date], set[date]]:
        """The whole days on disk: the final ones and the preliminary ones."""
        stamps = self.months.stamps().reindex(columns=list(self.variables)).dropna()
        by_day = (stamps > 0).all(axis="columns").groupby(stamps.index.normalize())
        is_final = by_day.all()[by_day.size() == self.times_a_day]
        return set(is_final.index[is_final].date), set(is_final.index[~is_final].date)

    def _asked_path(self, edition: Edition) -> Path:
        return self.months.folder / f"asked_{edition.name}.json"
