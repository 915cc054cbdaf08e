"""ERA5's final months from the fast store. None is kept until the store agrees with a request to the CDS."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.readers.grids.ecmwf_files import DIMENSIONS
from fire_ops.readers.grids.ecmwf_values import QUANTITIES, in_ecmwf_units
from fire_ops.sources.origin import digest
from fire_ops.sources.progress import duration, progress
from fire_ops.sources.weather.arco import NAME
from fire_ops.sources.weather.month_files import MonthFiles

TOLERANCE = {
    "t2m": 0.01,
    "d2m": 0.01,
    "u10": 0.01,
    "v10": 0.01,
    "fg10": 0.01,
    "sp": 4,
    "tp": 5e-6,
    "ssr": 200,
}
"""A few steps of GRIB's 16-bit packing, in ECMWF's units."""
TELLING = 10
"""A sample whose values stay within this many tolerances of zero would pass in any unit."""
REPORT_EVERY_S = 30


class DisagreementError(FireOpsError):
    """The fast store's values are not those of the CDS."""


def require_agreement(stored: xr.DataArray, sample: xr.DataArray) -> None:
    """Refuse a field of the store unless it equals the CDS's at every point and hour of the sample."""
    name, stored = str(stored.name), stored.reindex(time=sample["time"]).transpose(*DIMENSIONS)
    if not all(stored.indexes[axis].equals(sample.indexes[axis]) for axis in DIMENSIONS[1:]):
        raise DisagreementError(f"{NAME} has other points than the CDS")
    if (wrong := np.argwhere(~(abs(stored.values - sample.values) <= TOLERANCE[name]))).size:
        at = tuple(wrong[0])
        raise DisagreementError(
            f"{NAME} gives {name} as {stored.values[at]:.6g} at {sample.indexes['time'][at[0]]:%Y-%m-%d %H} UTC, "
            f"where the CDS gives {sample.values[at]:.6g} {QUANTITIES[name].units}: its units or times differ"
        )


@dataclass(frozen=True)
class FastHistory:
    """Copies months of a region from the store into the month files."""

    store: xr.Dataset
    months: MonthFiles
    ask_cds: Callable[[list[date]], xr.Dataset]
    """Gives days from the CDS, in one request."""

    def copy(self, wanted: Sequence[date], welcome: Sequence[date], missing: Sequence[date]) -> None:
        """Copy the missing months among the wanted days, and among the welcome ones that arrive in the same chunks.

        The span does not depend on what is missing, so that a later try needs no new check and keeps its parts.
        """
        if not (months := self._months(wanted, welcome)):
            return
        span = self.store.sel(time=slice(months[0].start_time, months[-1].end_time))
        sample = self.ask_cds(_sample_days(span))
        sample = sample.sel(time=sample.indexes["time"].intersection(span.indexes["time"]))
        if not sample.sizes["time"]:
            raise FireOpsError(f"The CDS gave no hour by which to check {NAME}")
        months = list(pd.PeriodIndex(months).intersection(pd.PeriodIndex(missing, freq="M")).sort_values())
        if sample["preliminary"].any():  # the store does not say which of its hours are final
            months = [
                m for m in months if m.end_time < sample.indexes["time"][sample["preliminary"].values][0]
            ]
        names = [name for name in map(str, span) if abs(sample[name]).max() > TELLING * TOLERANCE[name]]
        staging = self.months.folder / "staging"
        try:
            bands = self._staged(span[names], sample, staging)
        except DisagreementError:
            shutil.rmtree(staging, ignore_errors=True)
            raise
        for number, month in enumerate(reversed(months)):
            if number % 12 == 0:
                progress.info("ERA5: saving %s, %d months to go", month, len(months) - number)
            self._keep(span, bands, span.indexes["time"].slice_indexer(month.start_time, month.end_time))
        shutil.rmtree(staging, ignore_errors=True)

    def _months(self, wanted: Sequence[date], welcome: Sequence[date]) -> list[pd.Period]:
        """Only months of which the store lists every hour."""
        chunks = self.store["time_chunk"].to_series()
        by_month = chunks.groupby(chunks.index.to_period("M")).agg(["min", "max", "size"])
        by_month = by_month[by_month["size"] == 24 * by_month.index.days_in_month]
        is_wanted, is_welcome = (
            by_month.index.isin(pd.PeriodIndex(days, freq="M")) for days in (wanted, welcome)
        )
        arrives = (by_month["min"] >= by_month["min"][is_wanted].min()) & (
            by_month["max"] <= by_month["max"][is_wanted].max()
        )
        return list(by_month.index[is_wanted | (is_welcome & arrives)])

    def _staged(self, span: xr.Dataset, sample: xr.Dataset, staging: Path) -> dict[str, list[np.ndarray]]:
        """Download and check each variable by bands of latitude. Bands stay on disk, so that a later try goes on."""
        folder = staging / digest(span["time"].values[[0, -1]].tobytes())
        for other in set(staging.glob("*")) - {folder}:
            shutil.rmtree(other)
        rows = (
            pd.Series(span["latitude_chunk"].values)
            .groupby(span["latitude_chunk"].values, sort=False)
            .indices
        )
        paths = {
            (str(name), band): folder / f"{name}_{band}.npy"
            for band in pd.unique(span["latitude_chunk"].values)
            for name in span
        }
        due = [piece for piece, path in paths.items() if not path.exists()]
        started = told = time.monotonic()
        progress.info("ERA5: reading %d parts from %s", len(due), NAME)
        for done, (name, band) in enumerate(due, 1):
            field = span[name].isel(latitude=rows[band]).load().transpose(*DIMENSIONS)
            require_agreement(field, sample[name].isel(latitude=rows[band]))
            with replacing(paths[name, band]) as draft:
                np.save(draft, field.values.astype("float32"))
            if (now := time.monotonic()) - told > REPORT_EVERY_S:
                left, told = len(due) - done, now
                progress.info("ERA5: %d parts to go, about %s", left, duration((now - started) / done * left))
        return {
            str(name): [np.load(path, mmap_mode="r") for (own, _), path in paths.items() if own == name]
            for name in span
        }

    def _keep(self, span: xr.Dataset, bands: dict[str, list[np.ndarray]], hours: slice) -> None:
        """A variable with a hole in this month is left to the CDS."""
        fields = xr.Dataset(
            {name: (DIMENSIONS, np.hstack([band[hours] for band in own])) for name, own in bands.items()},
            {"time": span["time"].values[hours], **{axis: span[axis].values for axis in DIMENSIONS[1:]}},
        )
        fields = in_ecmwf_units(fields, NAME)
        if whole := [name for name, field in fields.items() if not np.isnan(field.values).any()]:
            self.months.add(
                fields[whole].assign_coords(preliminary=("time", np.zeros(fields.sizes["time"], bool)))
            )


def _sample_days(span: xr.Dataset) -> list[date]:
    """Return two dates in every year: a wet one, which shows the rain's unit, and one in the span's last month.

    Neither is later in the year than that month, so the CDS has all of them.
    """
    times = span.indexes["time"]
    wettest = times[-1].replace(day=1)
    if "tp" in span:
        rain = span["tp"].isel({axis: span.sizes[axis] // 2 for axis in DIMENSIONS[1:]}).to_series()
        wettest = rain[(times.month <= times[-1].month) & (times.day <= 28)].fillna(0).idxmax()
    months = sorted({wettest.month, times[-1].month})
    return [date(year, month, wettest.day) for year in times.year.unique() for month in months]
