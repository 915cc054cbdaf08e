"""Writers that take one day at a time, so that a long range needs no more memory than a short one."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date
from pathlib import Path

import geopandas as gpd
import netCDF4
import numpy as np
import xarray as xr

EPOCH = date(1970, 1, 1)
DAILY_PROVENANCE = ("source", "status", "spin_up", "model_version", "in_training")


def dated(
    maps: xr.Dataset, day: date, provenance: Mapping[str, str | int], constant: Collection[str] = ()
) -> xr.Dataset:
    """Give a day's maps a time axis. Provenance that can differ between days goes along it."""
    layers = {name: maps[name].expand_dims("time") for name in maps if name != "crs" and name not in constant}
    daily = {name: ("time", [provenance[name]]) for name in DAILY_PROVENANCE if name in provenance}
    time = ("time", [(day - EPOCH).days], {"units": f"days since {EPOCH}", "long_name": "local day"})
    fixed = {name: value for name, value in provenance.items() if name not in daily}
    return (
        maps.assign(layers).assign_coords({"time": time, **daily}).assign_attrs(Conventions="CF-1.8", **fixed)
    )


def write_netcdf(days: Iterator[xr.Dataset], path: Path) -> None:
    written: set = set()
    for index, day in enumerate(days):
        # A variable can first appear on a later day, as CEMS's do.
        if new := [name for name in day if name not in written]:
            _declare(day[new].isel(time=slice(0)), path, first=not written)
            written.update(new)
        with netCDF4.Dataset(path, "a") as file:
            for name, variable in day.variables.items():
                if "time" in variable.dims:
                    value = variable.values[0]
                    file[str(name)][index] = str(value) if isinstance(value, np.str_) else value


def _declare(empty: xr.Dataset, path: Path, first: bool) -> None:
    packing = {name: {"zlib": True, "complevel": 1} for name in empty if empty[name].ndim > 1}
    fresh = empty if first else empty.drop_vars(empty.coords)
    fresh.to_netcdf(path, "w" if first else "a", engine="netcdf4", unlimited_dims=["time"], encoding=packing)


def write_geopackage(days: Iterator[gpd.GeoDataFrame], path: Path) -> None:
    for spans in days:
        spans.to_file(path, layer="line_risk", append=path.exists())
