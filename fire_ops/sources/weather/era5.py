"""ERA5's hourly weather as local days, from the Climate Data Store or from files."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.errors import FireOpsError, going_on
from fire_ops.readers.extent import Bounds, area_name, snapped
from fire_ops.readers.grids.local_day import HOURLY, REQUIRED, hours_needed, to_local_days
from fire_ops.readers.grids.running_totals import hourly_amounts
from fire_ops.schema.days import DAY, between, stretches
from fire_ops.sources.origin import Origin, digest, require_days
from fire_ops.sources.progress import progress
from fire_ops.sources.weather.cds import Jobs
from fire_ops.sources.weather.cds_archive import CdsArchive, Edition
from fire_ops.sources.weather.era5_intake import Intake, Reading
from fire_ops.sources.weather.month_files import MonthFiles
from fire_ops.sources.web import RefusedError, load_notes, save_notes

log = logging.getLogger(__name__)

SURELY_FINAL = timedelta(days=92)
"""From a month's end. Newer months come from the CDS, which marks its preliminary hours."""
WORTH_THE_STORE = 3
"""Fewer requests than this are no slower than the store and its check."""
DISTRUST = timedelta(days=7)
NOT_IN_STORE = ("ssr",)
"""As its users report. Only estimates rest on this."""


class _LocalDays:
    """Local days from the hours on disk."""

    utc_offset_h: float
    if TYPE_CHECKING:

        @property
        def names(self) -> tuple[str, ...]: ...

        @property
        def required(self) -> tuple[str, ...]: ...

        @property
        def months(self) -> MonthFiles: ...

    def origins(self, days: Iterable[date]) -> dict[date, Origin]:
        """Only the days that have every hour of every required variable."""
        days = sorted(days)
        if not days:
            return {}
        correction = self._reading().correction
        hours = hours_needed(days[0], days[-1], self.utc_offset_h)
        table = self.months.stamps(hours).filter(self.names).reindex(hours, columns=HOURLY)
        stamps = np.nan_to_num(table.to_numpy(float))
        whole = stamps[:, table.columns.isin(self.required)].all(axis=1)
        span = len(hours_needed(days[0], days[0], self.utc_offset_h))
        origins = {}
        for day in days:
            rows = slice(start := 24 * (day - days[0]).days, start + span)
            if whole[rows].all():
                early = (stamps[rows] < 0).any()
                revision = digest(np.append(stamps[rows], self.utc_offset_h).tobytes())
                origins[day] = Origin("ERA5", "preliminary" if early else "final", revision + correction)
        return origins

    def read(self, days: Iterable[date]) -> xr.Dataset:
        """The canonical daily weather. Only a month of hours is in memory at a time."""
        days = sorted(days)
        why = f"a day needs every hour of {', '.join(self.required)} from the noon before; fetch or add them"
        require_days("ERA5", days, self.origins(days), why)
        months, running = [], self._reading().running
        for _, group in itertools.groupby(days, lambda day: (day.year, day.month)):
            month = list(group)
            hourly = self.months.read(hours_needed(month[0], month[-1], self.utc_offset_h))
            hourly = hourly[[name for name in hourly if name in self.names]]
            amounts = {name: hourly_amounts(hourly[name]) for name in running if name in hourly}
            months.append(to_local_days(hourly.assign(amounts), month, self.utc_offset_h))
        return xr.concat(months, "time", join="outer", data_vars="all")

    def _reading(self) -> Reading:
        return Reading()


@dataclass(frozen=True, kw_only=True)
class Era5(_LocalDays, CdsArchive):
    """ERA5 from the Climate Data Store."""

    dataset = "reanalysis-era5-single-levels"
    variables: ClassVar = {
        "u10": "10m_u_component_of_wind",
        "v10": "10m_v_component_of_wind",
        "fg10": "10m_wind_gust_since_previous_post_processing",
        "t2m": "2m_temperature",
        "d2m": "2m_dewpoint_temperature",
        "tp": "total_precipitation",
        "sp": "surface_pressure",
        "ssr": "surface_net_solar_radiation",
    }
    editions = (
        Edition(
            "reanalysis",
            {
                "product_type": ["reanalysis"],
                "time": [f"{hour:02d}:00" for hour in range(24)],
                "download_format": "zip",
            },
        ),
    )
    times_a_day = 24
    lag = timedelta(days=5)

    utc_offset_h: float
    radiation: bool = True
    store_url: str = ""
    """That of the fast store, if it is to be tried."""
    record: Sequence[date] = ()
    """All of the region's local days. Those that come at no extra cost are kept along with the wanted ones."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.variables if self.radiation or name != "ssr")

    @property
    def required(self) -> tuple[str, ...]:
        return self.names

    @property
    def scope(self) -> str:
        return f"{super().scope}{self.utc_offset_h:+g}"

    def fetch(self, days: Iterable[date]) -> None:
        """Downloads what these local days lack, and the final version of any preliminary month."""
        self.download(self.utc_days(days))

    def utc_days(self, days: Iterable[date]) -> list[date]:
        """Return the UTC days to download for local days."""
        utc_days = set(self._touched(days))
        # A year's first day needs the evening before. That December comes with its quarter, and not alone.
        eves = [day for day in utc_days if (day.month, day.day) == (12, 31) and day - DAY not in utc_days]
        for eve in eves:
            utc_days |= set(between(date(eve.year, 10, 1), eve)).intersection(self.record)
        return sorted(utc_days)

    def from_store(self, days: Iterable[date]) -> list[date]:
        """Return those of the UTC days to download for which the fast store would be tried."""
        distrusted_on = date.fromisoformat(load_notes(self._distrust_path).get("day", "1900-01-01"))
        if not self.store_url or self.clock().date() < distrusted_on + DISTRUST:
            return []
        lacking = self._for_store(days)
        return sorted(lacking) if len(self.batches(lacking)) >= WORTH_THE_STORE else []

    def sample_store(self, sample: xr.Dataset | None) -> str:
        """Read the sample's day at one point of the fast store, and compare it with the CDS's if that has come."""
        from fire_ops.sources.weather import arco, fast_history

        store = arco.open_region(self.store_url, self.key, snapped(self.bounds), self.names, self.limits)
        hours = pd.date_range(self.sample_day, periods=self.times_a_day, freq="h")
        point = {axis: store[axis].values[[store.sizes[axis] // 2]] for axis in ("latitude", "longitude")}
        fields = store.sel(point).sel(time=slice(hours[0], hours[-1])).load().reindex(time=hours)
        if holed := [str(name) for name, field in fields.items() if field.isnull().any()]:
            raise FireOpsError(f"{arco.NAME} lacks hours of {', '.join(holed)} on {self.sample_day}")
        if sample is not None:
            for name, field in fields.items():
                fast_history.require_agreement(field, sample[name].sel(point))
        absent = ", ".join(name for name in self.names if name not in store)
        return (
            f"it has hours up to {store.indexes['time'][-1]:%Y-%m-%d}, "
            + ("and is not yet compared with the CDS" if sample is None else "and agrees with the CDS")
            + (f"; {absent} must come from the CDS" if absent else "")
        )

    @property
    def _distrust_path(self) -> Path:
        return self.months.folder / "distrusted_store.json"

    def _touched(self, days: Iterable[date]) -> list[date]:
        hours = (hours_needed(run[0], run[-1], self.utc_offset_h) for run in stretches(set(days)))
        return [day for own in hours for day in between(own[0].date(), own[-1].date())]

    def _surely_final(self, days: Iterable[date]) -> list[date]:
        first_new = (self.clock().date() - SURELY_FINAL + DAY).replace(day=1)
        return [day for day in days if day < first_new]

    def _for_store(self, days: Iterable[date]) -> dict[date, tuple[str, ...]]:
        """Return the surely final days of which nothing is final on disk."""
        lacking = self._lacking(self._surely_final(days))
        return {day: names for day, names in lacking.items() if names == self.names}

    def _without_queue(self, jobs: Jobs, days: set[date], left: set[date]) -> bool:
        """A store that is down is tried again before each request. One that is faulty is left alone for a week."""
        if not (wanted := self.from_store(left)):
            return False
        from fire_ops.sources.weather import arco, fast_history  # Zarr is slow to import

        def ask_cds(days: list[date]) -> xr.Dataset:
            progress.info("ERA5: asking the CDS for %d days by which to check %s", len(days), arco.NAME)
            return self._ask_aside(days, "check", jobs.service.seconds_left())

        with going_on(lambda cause: log.warning("ERA5 comes through the CDS's queue for now: %s", cause)):
            store = arco.open_region(self.store_url, self.key, snapped(self.bounds), self.names, self.limits)
            try:
                own, record = self._surely_final(days), self._surely_final(self._touched(self.record))
                missing = list(self._for_store({*own, *record}))
                fast_history.FastHistory(store, self.months, ask_cds).copy(own, record, missing)
                if self.from_store(wanted):
                    raise fast_history.DisagreementError(f"{arco.NAME} lacks months that the CDS has")
            except (fast_history.DisagreementError, RefusedError):
                save_notes(self._distrust_path, {"day": str(self.clock().date())})
                raise
        return len(self._for_store(wanted)) < len(wanted)


@dataclass(frozen=True, kw_only=True)
class Era5Files(_LocalDays):
    """Hourly ERA5 or ERA5-Land files, divided in any way by time and variable."""

    names, required = HOURLY, REQUIRED

    paths: Sequence[Path]
    folder: Path
    bounds: Bounds
    utc_offset_h: float

    @property
    def months(self) -> MonthFiles:
        return MonthFiles(self.folder / f"era5-files_{area_name(snapped(self.bounds))}")

    def fetch(self, days: Iterable[date]) -> None:
        """Takes in the files, whatever the days."""
        self._reading()

    def _reading(self) -> Reading:
        return Intake(self.months, snapped(self.bounds)).update(self.paths)
