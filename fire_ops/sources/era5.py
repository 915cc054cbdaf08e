"""ERA5's hourly weather as local days, from the Climate Data Store or from files."""

import itertools
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from filelock import FileLock

from fire_ops.errors import FireOpsError
from fire_ops.sources.cds_archive import CdsArchive, Edition
from fire_ops.sources.coverage import Bounds, area_name, digest, require_days, snapped
from fire_ops.sources.ecmwf_files import open_parts
from fire_ops.sources.local_day import ACCUMULATED, HOUR, HOURLY, REQUIRED, hours_needed, to_local_days
from fire_ops.sources.month_files import MonthFiles
from fire_ops.sources.origin import Origin
from fire_ops.sources.web import load_notes, save_notes

RUNNING = "_running"  # marks ERA5-Land's totals since 00 UTC, which are kept as such until they are read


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
        hours = hours_needed(days[0], days[-1], self.utc_offset_h)
        held = self.months.stamps(hours)
        table = held.reindex(hours, columns=HOURLY)
        running = held.reindex(hours, columns=[name + RUNNING for name in HOURLY])
        stamps = np.nan_to_num(np.where(table.isna(), running, table))
        whole = stamps[:, table.columns.isin(self.required)].all(axis=1)
        span = len(hours_needed(days[0], days[0], self.utc_offset_h))
        origins = {}
        for day in days:
            rows = slice(start := 24 * (day - days[0]).days, start + span)
            if whole[rows].all():
                early = (stamps[rows] < 0).any()
                revision = digest(np.append(stamps[rows], self.utc_offset_h).tobytes())
                origins[day] = Origin("ERA5", "preliminary" if early else "final", revision)
        return origins

    def read(self, days: Iterable[date]) -> xr.Dataset:
        """The canonical daily weather. Only a month of hours is in memory at a time."""
        days = sorted(days)
        why = f"a day needs every hour of {', '.join(self.required)} from the noon before; fetch or add them"
        require_days("ERA5", days, self.origins(days), why)
        months = []
        for _, group in itertools.groupby(days, lambda day: (day.year, day.month)):
            month = list(group)
            hourly = self.months.read(hours_needed(month[0], month[-1], self.utc_offset_h))
            months.append(to_local_days(_with_hourly_amounts(hourly), month, self.utc_offset_h))
        return xr.concat(months, "time", join="outer", data_vars="all")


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

    def origins(self, days: Iterable[date]) -> dict[date, Origin]:
        self.fetch(())
        return super().origins(days)

    def fetch(self, days: Iterable[date]) -> None:
        """Takes in the region's part of every new file, and starts afresh if an old one changed or went."""
        if lost := [path for path in self.paths if not path.is_file()]:
            raise FireOpsError(f"{lost[0]} does not exist: correct the path of the ERA5 files")
        versions = {str(path): [path.stat().st_size, path.stat().st_mtime_ns] for path in self.paths}
        notes_path = self.months.folder / "files.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.months.folder}.lock"):
            taken = load_notes(notes_path)
            # Where files overlap, the later name wins, whichever came first.
            if list(taken.items()) != list(versions.items())[: len(taken)]:
                notes_path.unlink()
                shutil.rmtree(self.months.folder)
                taken = {}
            for name, version in list(versions.items())[len(taken) :]:
                self._take(Path(name))
                save_notes(notes_path, taken := taken | {name: version})

    def _take(self, path: Path) -> None:
        parts = 0
        for part in open_parts(path, snapped(self.bounds)):
            if names := [name for name in HOURLY if name in part]:
                _require_hourly(part.indexes["time"], path)
                totals = [name for name in ACCUMULATED if name in part and _is_running_total(part[name])]
                self.months.add(part[names].rename({name: name + RUNNING for name in totals}))
                parts += 1
        if not parts:
            raise FireOpsError(f"{path} has none of {', '.join(HOURLY)}: leave it out of the ERA5 files")


def _require_hourly(times: pd.DatetimeIndex, path: Path) -> None:
    if len(times) > 1 and (step_h := (times[1:] - times[:-1]).min() / HOUR) > 1:
        raise FireOpsError(
            f"{path} has values {step_h:g} hours apart, which cannot give daily rain or extremes: "
            "download all 24 hours"
        )


def _is_running_total(field: xr.DataArray) -> bool:
    """ERA5-Land's totals fall only at 01 UTC, while ERA5's hourly amounts fall whenever rain or sun eases."""
    amounts = field.mean(["latitude", "longitude"]).to_series()
    changes = amounts.asfreq("h").diff()
    packing_noise = 1e-3 * amounts.max()
    return len(amounts) > 1 and not (changes[changes.index.hour != 1] < -packing_noise).any()


def _with_hourly_amounts(hourly: xr.Dataset) -> xr.Dataset:
    for name in ACCUMULATED:
        if (total := hourly.get(name + RUNNING)) is not None:
            starts_afresh = (total.time.dt.hour == 1) | (total <= 0)
            amount = total - total.shift(time=1).where(~starts_afresh, 0)
            hourly = hourly.assign({name: hourly.get(name, amount).fillna(amount)})
    return hourly
