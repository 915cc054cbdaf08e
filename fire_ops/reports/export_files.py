"""Writers of arrays that take one day at a time, so that a long range needs no more memory."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from datetime import date, timedelta
from itertools import chain
from pathlib import Path

import netCDF4
import numpy as np
import rasterio
import xarray as xr
from affine import Affine

EPOCH = date(1970, 1, 1)
LINE_PROVENANCE = ("line_class_by", "ignition_model", "size_model", "size_from_ha")
DAILY_PROVENANCE = (
    "source",
    "status",
    "spin_up",
    "model_version",
    "in_training",
    "fires_as_of",
    *LINE_PROVENANCE,
)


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
    """Append each day along `time`."""
    written: set = set()
    with ExitStack() as opened:
        for index, day in enumerate(days):
            # A variable can first appear on a later day, as CEMS's do.
            if new := [name for name in day if name not in written]:
                opened.close()
                _declare(day[new].isel(time=slice(0)), path, first=not written)
                written.update(new)
                file = opened.enter_context(netCDF4.Dataset(path, "a"))
                for layer in (each for each in file.variables.values() if each.ndim > 1):
                    layer.set_var_chunk_cache(size=1)  # or each would keep up to 64 MB of written days
            for name, variable in day.variables.items():
                if "time" in variable.dims:
                    value = variable.values[0]
                    file[str(name)][index] = str(value) if isinstance(value, np.str_) else value


def _declare(empty: xr.Dataset, path: Path, first: bool) -> None:
    packing = {name: {"zlib": True, "complevel": 1} for name in empty if empty[name].ndim > 1}
    fresh = empty if first else empty.drop_vars(empty.coords)
    fresh.to_netcdf(path, "w" if first else "a", engine="netcdf4", unlimited_dims=["time"], encoding=packing)


def write_geotiff(days: Iterator[xr.Dataset], path: Path, variable: str, day_count: int) -> None:
    """Write one variable, with a band for each day."""
    first = next(days)
    mapping = first["crs"].attrs
    profile = {
        "height": first.sizes["y"],
        "width": first.sizes["x"],
        "crs": mapping["crs_wkt"],
        "transform": Affine.from_gdal(*map(float, mapping["GeoTransform"].split())),
    }
    options = {"compress": "deflate", "interleave": "band", "bigtiff": "if_safer"}
    with rasterio.open(
        path, "w", "GTiff", count=day_count, dtype="float32", nodata=np.nan, **profile, **options
    ) as raster:
        about = first[variable].attrs
        raster.update_tags(**first.attrs, variable=variable, long_name=about["long_name"])
        raster.units = [about["units"]] * day_count
        for band, maps in enumerate(chain([first], days), 1):
            raster.write(maps[variable].values[0], band)
            raster.set_band_description(band, str(EPOCH + timedelta(maps["time"].item())))
            raster.update_tags(band, **{name: maps[name].item() for name in DAILY_PROVENANCE if name in maps})
