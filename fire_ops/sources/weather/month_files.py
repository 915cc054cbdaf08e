"""Downloaded fields, kept in one NetCDF file for each UTC month."""

import functools
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError


@dataclass(frozen=True)
class MonthFiles:
    """Holds datasets in the form of `ecmwf_files`, and says what it has without reading the values."""

    folder: Path

    def add(self, part: xr.Dataset) -> None:
        """Merges new values over old ones, except that preliminary ones never replace final ones."""
        months = part.indexes["time"].to_period("M")
        for month in months.unique():
            new = part.isel(time=months == month).drop_encoding().astype("float32").load()
            new = new.drop_vars("preliminary").assign(
                {f"{name}_stamp": _stamp(field, new.preliminary) for name, field in new.items()}
            )
            path = self.folder / f"{month}.nc"
            if path.exists():
                new = _merged(xr.load_dataset(path, engine="netcdf4"), new)
            with replacing(path) as draft:
                packing = {name: {"zlib": True, "complevel": 1} for name in new}
                new.drop_encoding().to_netcdf(draft, engine="netcdf4", encoding=packing)

    def stamps(self, times: pd.DatetimeIndex | None = None) -> pd.DataFrame:
        """Checksums by time and variable, in whole months: negative if preliminary, NaN if absent."""
        tables = [_stamps_in(path, path.stat().st_mtime_ns) for path in self._paths(times)]
        return pd.concat(tables) if tables else pd.DataFrame(index=pd.DatetimeIndex([]), dtype=float)

    def read(self, times: pd.DatetimeIndex, only: str | None = None) -> xr.Dataset:
        """The fields, or `only` one, at exactly these times, NaN where absent."""
        months = []
        for path in self._paths(times):
            with xr.open_dataset(path, engine="netcdf4") as month:
                names = [name for name in _names(month) if only in (None, name)]
                if names:
                    months.append(month[names].sel(time=slice(times[0], times[-1])).load())
        return xr.concat(months, "time", join="outer", data_vars="all").reindex(time=times)

    def _paths(self, times: pd.DatetimeIndex | None) -> Iterable[Path]:
        if times is None:
            return sorted(self.folder.glob("????-??.nc"))
        return filter(Path.exists, (self.folder / f"{month}.nc" for month in times.to_period("M").unique()))


def _names(month: xr.Dataset) -> list[str]:
    return [str(name) for name in month if f"{name}_stamp" in month]


def _stamp(field: xr.DataArray, preliminary: xr.DataArray) -> tuple[str, np.ndarray]:
    checksums = [np.nan if np.isnan(at).all() else 1.0 + zlib.crc32(at.tobytes()) for at in field.values]
    return "time", np.where(preliminary, -1, 1) * checksums


def _merged(old: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    if not (old.latitude.equals(new.latitude) and old.longitude.equals(new.longitude)):
        raise FireOpsError("The weather files are on different grids: use one product and one area for all")
    old, new = xr.align(old, new, join="outer")
    for name in set(_names(old)) & set(_names(new)):
        stamp = f"{name}_stamp"
        keep_old = new[stamp].isnull() | ((old[stamp] > 0) & (new[stamp] < 0))
        new = new.assign(old[[name, stamp]].where(keep_old, new[[name, stamp]]))
    return old.assign(new)


@functools.lru_cache(maxsize=1200)
def _stamps_in(path: Path, _modified_ns: int) -> pd.DataFrame:
    with xr.open_dataset(path, engine="netcdf4") as month:
        stamps = {name: month[f"{name}_stamp"].values for name in _names(month)}
        return pd.DataFrame(stamps, index=month.indexes["time"])
