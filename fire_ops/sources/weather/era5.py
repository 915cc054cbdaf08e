"""ERA5's hourly weather as local days, from the Climate Data Store or from files."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import xarray as xr

from fire_ops.readers.extent import Bounds, area_name, snapped
from fire_ops.readers.grids.local_day import HOURLY, REQUIRED, hours_needed, to_local_days
from fire_ops.readers.grids.running_totals import hourly_amounts
from fire_ops.sources.origin import Origin, digest, require_days
from fire_ops.sources.weather.cds_archive import CdsArchive, Edition
from fire_ops.sources.weather.era5_intake import Intake, Reading
from fire_ops.sources.weather.month_files import MonthFiles


class _LocalDays:
    """Local days from the hours on disk."""

    required: ClassVar[tuple[str, ...]]
    utc_offset_h: float
    if TYPE_CHECKING:

        @property
        def months(self) -> MonthFiles: ...

    def origins(self, days: Iterable[date]) -> dict[date, Origin]:
        """Only the days that have every hour of every required variable."""
        days = sorted(days)
        if not days:
            return {}
        correction = self._reading().correction
        hours = hours_needed(days[0], days[-1], self.utc_offset_h)
        table = self.months.stamps(hours).reindex(hours, columns=HOURLY)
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
    required = HOURLY

    utc_offset_h: float

    @property
    def scope(self) -> str:
        return f"{super().scope}{self.utc_offset_h:+g}"

    def fetch(self, days: Iterable[date]) -> None:
        """Downloads what these local days lack, and the final version of any preliminary month."""
        self.download(sorted({d for day in days for d in hours_needed(day, day, self.utc_offset_h).date}))


@dataclass(frozen=True, kw_only=True)
class Era5Files(_LocalDays):
    """Hourly ERA5 or ERA5-Land files, divided in any way by time and variable."""

    required = REQUIRED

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
