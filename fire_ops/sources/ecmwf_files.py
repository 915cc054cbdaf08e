"""ECMWF's files in any layout (NetCDF old and new, GRIB, zips of them), brought to one form.

That form has ECMWF's NetCDF names and units on `(time, latitude, longitude)`, all ascending, with times in
UTC, longitudes in -180..180, and a `preliminary` flag along time.
"""

import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.sources.coverage import Bounds

DIMENSIONS = ("time", "latitude", "longitude")
ZIP, GRIB, NETCDF = (b"PK",), (b"GRIB",), (b"CDF", b"\x89HDF")
PRELIMINARY_EXPVER = 5  # ERA5T
# The gust's name depends on the forecast step.
GUST_NAMES = ("10fg", "10fg3")
GRIB_NAMES = {"2t": "t2m", "2d": "d2m", "10u": "u10", "10v": "v10"} | dict.fromkeys(
    (*GUST_NAMES, "10fg6", "max_i10fg"), "fg10"
)


def is_ecmwf_file(start: bytes) -> bool:
    return start.startswith(ZIP + GRIB + NETCDF)


def open_parts(path: Path, bounds: Bounds | None = None) -> Iterator[xr.Dataset]:
    """Each dataset in a file, valid until the next. The content tells the format: zips come as `.nc`."""
    with path.open("rb") as file:
        start = file.read(4)
    if not is_ecmwf_file(start):
        raise FireOpsError(f"{path} is not NetCDF, GRIB or a zip of them: download it again")
    try:
        if start.startswith(ZIP):
            with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    if not member.is_dir():
                        yield from open_parts(Path(archive.extract(member, folder)), bounds)
        elif start.startswith(GRIB):
            yield from _grib_variables(path, bounds)
        else:
            with xr.open_dataset(path, engine="netcdf4", cache=False, decode_timedelta=False) as raw:
                yield _cropped(_along_time(raw, path), bounds, path)
    except (zipfile.BadZipFile, OSError) as error:
        raise FireOpsError(f"{path} cannot be read ({error}): download it again") from error


def _along_time(raw: xr.Dataset, path: Path) -> xr.Dataset:
    if "valid_time" in raw.coords:
        raw = raw.drop_vars("time", errors="ignore").rename(valid_time="time")
    if "time" in raw.coords and raw.time.ndim == 0:
        raw = raw.expand_dims("time")
    if set(raw.dims) - {"expver"} != set(DIMENSIONS):
        raise FireOpsError(
            f"{path} has the dimensions {', '.join(map(str, raw.dims))}, not time, latitude and longitude: "
            "download the reanalysis on a regular grid"
        )
    if "expver" in raw.dims:
        # Final values win. Summing the two versions would double the hours that are in both.
        final, early = (raw.reindex(expver=[v]).squeeze("expver", drop=True) for v in (1, PRELIMINARY_EXPVER))
        preliminary = (final.isnull() & early.notnull()).any(DIMENSIONS[1:]).to_dataarray().any("variable")
        raw = final.fillna(early)
    else:
        expver = raw.get("expver", xr.DataArray(1))
        preliminary = (expver.astype(int) == PRELIMINARY_EXPVER).broadcast_like(raw.time)
    return raw.reset_coords(drop=True).assign_coords(preliminary=("time", preliminary.values)).sortby("time")


def _cropped(fields: xr.Dataset, bounds: Bounds | None, path: Path) -> xr.Dataset:
    fields = fields.assign_coords(
        latitude=fields.latitude.astype(float).round(4),
        longitude=((fields.longitude.astype(float) + 180) % 360 - 180).round(4),
    ).sortby(["latitude", "longitude"])
    if bounds:
        west, south, east, north = bounds
        fields = fields.sel(latitude=slice(south, north), longitude=slice(west, east))
    if not fields.latitude.size * fields.longitude.size:
        raise FireOpsError(f"{path} has no point within {bounds}: use data that covers the region")
    return fields.transpose(*DIMENSIONS, missing_dims="ignore")


def _grib_variables(path: Path, bounds: Bounds | None) -> Iterator[xr.Dataset]:
    """Message by message, which copes with mixed editions and steps and holds only the region in memory."""
    import eccodes

    fields: dict[str, dict[pd.Timestamp, tuple[np.ndarray, bool]]] = defaultdict(dict)
    grid = None
    try:
        with eccodes.FileReader(str(path)) as messages:
            for message in messages:
                if grid is None:
                    grid = _grid_positions(message, bounds, path)
                message.set("missingValue", 1e30)
                values = message.data[grid.values]
                valid = pd.Timestamp(f"{message['validityDate']}T{message['validityTime']:04d}")
                name = GRIB_NAMES.get(message["shortName"], message["shortName"])
                fields[name][valid] = (
                    np.where(values == 1e30, np.nan, values).astype("float32"),
                    message.get("experimentVersionNumber") == f"{PRELIMINARY_EXPVER:04d}",
                )
    except eccodes.GribInternalError as error:
        raise OSError(error) from error
    for name, by_time in fields.items():
        assert grid is not None
        arrays, preliminary = zip(*by_time.values(), strict=True)
        coords = {**grid.coords, "time": list(by_time), "preliminary": ("time", list(preliminary))}
        yield xr.Dataset({name: (DIMENSIONS, np.stack(arrays))}, coords).sortby("time")


def _grid_positions(message: Any, bounds: Bounds | None, path: Path) -> xr.DataArray:
    """Where in a message's values each point of the region is."""
    if message["gridType"] != "regular_ll":
        raise FireOpsError(f"{path} is on a {message['gridType']} grid: download it on a regular grid")
    north, south, west, east = (
        message[f"{axis}Of{end}GridPointInDegrees"]
        for axis in ("latitude", "longitude")
        for end in ("First", "Last")
    )
    axes = {
        "latitude": np.linspace(north, south, message["Nj"]),
        "longitude": west + np.linspace(0, (east - west) % 360, message["Ni"]),
    }
    positions = np.arange(message["numberOfDataPoints"]).reshape(message["Nj"], message["Ni"])
    return _cropped(xr.Dataset({"position": (DIMENSIONS[1:], positions)}, axes), bounds, path).position
