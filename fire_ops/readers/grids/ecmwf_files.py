"""ECMWF's files in any layout (NetCDF old and new, GRIB, zips of them), brought to one form.

That form has ECMWF's NetCDF names on `(time, latitude, longitude)`, all ascending, with times in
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
from scipy.io import netcdf_file

from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds

DIMENSIONS = ("time", "latitude", "longitude")
ZIP, GRIB, NETCDF = (b"PK",), (b"GRIB",), (b"CDF", b"\x89HDF")
CLASSIC = (b"CDF\x01", b"CDF\x02")
WEATHER_SUFFIXES = (".nc", ".nc4", ".grib", ".grib2", ".grb", ".grb2")
PRELIMINARY_EXPVER = 5  # ERA5T
# The gust's name depends on the forecast step.
GUST_NAMES = ("10fg", "10fg3")
# In GRIB and CDO's conversions of it, in NCAR's copy, and in requests and the copies in Zarr.
OTHER_NAMES = {
    "latitude": ("lat",),
    "longitude": ("lon",),
    "t2m": ("2t", "var_2t", "2m_temperature"),
    "d2m": ("2d", "var_2d", "2m_dewpoint_temperature"),
    "u10": ("10u", "var_10u", "10m_u_component_of_wind"),
    "v10": ("10v", "var_10v", "10m_v_component_of_wind"),
    "fg10": (*GUST_NAMES, "10fg6", "max_i10fg", "var_10fg", "10m_wind_gust_since_previous_post_processing"),
    "tp": ("total_precipitation",),
    "sp": ("surface_pressure",),
    "ssr": ("surface_net_solar_radiation",),
}
NAMES = {other: name for name, others in OTHER_NAMES.items() for other in (name, *others)}


def is_ecmwf_file(start: bytes) -> bool:
    """Tell whether a file begins as ZIP, GRIB or NetCDF does."""
    return start.startswith(ZIP + GRIB + NETCDF)


def step_h(times: pd.DatetimeIndex) -> float:
    """The shortest step between ascending times, or 0 for a single one."""
    return (times[1:] - times[:-1]).min() / pd.Timedelta(hours=1) if len(times) > 1 else 0


def open_parts(path: Path, bounds: Bounds | None = None, where: str | None = None) -> Iterator[xr.Dataset]:
    """Each dataset in a file, valid until the next. The content tells the format: zips come as `.nc`."""
    where = where or str(path)
    if not is_ecmwf_file(start := _start(path)):
        raise FireOpsError(f"{where} is not NetCDF, GRIB or a zip of them: download it again")
    try:
        if start.startswith(ZIP):
            yield from _members(path, bounds, where)
        elif start.startswith(GRIB):
            yield from _grib_variables(path, bounds, where)
        else:
            if start in CLASSIC:  # the NetCDF library would read the missing end of a cut file as zeros
                netcdf_file(path).close()
            with xr.open_dataset(path, engine="netcdf4", cache=False, decode_timedelta=False) as raw:
                yield _along_time(_cropped(_on_grid(raw, where), bounds, where), where)
    except (zipfile.BadZipFile, OSError, ValueError, IndexError) as error:
        raise FireOpsError(f"{where} cannot be read ({error}): download it again") from error


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _members(path: Path, bounds: Bounds | None, where: str) -> Iterator[xr.Dataset]:
    """Notes, licences and what macOS adds to a zip are no weather."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
        found = False
        for name in archive.namelist():
            if not name.endswith("/") and not Path(name).name.startswith("._"):
                member = Path(archive.extract(name, folder))
                if name.endswith((*WEATHER_SUFFIXES, ".zip")) or _start(member).startswith(GRIB + NETCDF):
                    yield from open_parts(member, bounds, f"{name} in {where}")
                    found = True
                member.unlink()
    if not found:
        raise FireOpsError(f"{where} is a zip without NetCDF or GRIB: download it again")


def _on_grid(raw: xr.Dataset, where: str) -> xr.Dataset:
    """Keep the variables that are maps, under ECMWF's names."""
    names = {NAMES.get(str(name).lower()): name for name in raw.variables}
    raw = raw.rename({own: name for name, own in names.items() if name and name not in raw.variables})
    maps = [name for name, field in raw.items() if {"latitude", "longitude"} <= set(field.dims)]
    if not maps or not {"latitude", "longitude"} <= raw.indexes.keys():
        raise _wrong_dimensions(raw, where)
    return raw.set_coords([name for name in ("valid_time", "expver") if name in raw])[maps]


def _wrong_dimensions(raw: xr.Dataset, where: str) -> FireOpsError:
    return FireOpsError(
        f"{where} has the dimensions {', '.join(map(str, raw.dims))}, not time, latitude and longitude: "
        "download the reanalysis on single levels and a regular grid"
    )


def _by_valid_time(raw: xr.Dataset) -> xr.Dataset:
    """cfgrib lays forecast fields out by their start and step, and pads them with empty ones."""
    if "step" in raw.coords and "time" in raw.coords and "valid_time" not in raw.coords:
        step = xr.decode_cf(raw[["step"]], decode_timedelta=True)["step"]
        raw = raw.assign_coords(valid_time=raw["time"] + step.variable)
    if "valid_time" not in raw.coords:
        return raw
    if not (axes := raw["valid_time"].dims):
        return raw.drop_vars("time", errors="ignore").rename(valid_time="time")
    if len(axes) > 1:
        raw = raw.stack(field=axes, create_index=False).dropna("field", how="all")
    raw = raw.swap_dims({raw["valid_time"].dims[0]: "valid_time"})
    # Of a day's last step and the next day's step 0, the first holds the rain.
    return raw.drop_vars("time", errors="ignore").rename(valid_time="time").drop_duplicates("time")


def _along_time(raw: xr.Dataset, where: str) -> xr.Dataset:
    raw = _by_valid_time(raw)
    if "time" in raw.coords and raw.time.ndim == 0:
        raw = raw.expand_dims("time")
    raw = raw.squeeze([axis for axis, size in raw.sizes.items() if size == 1 and axis not in DIMENSIONS])
    if set(raw.dims) - {"expver"} != set(DIMENSIONS):
        raise _wrong_dimensions(raw, where)
    if not isinstance(raw.indexes.get("time"), pd.DatetimeIndex):
        raise FireOpsError(f"{where}: its times are not dates of the standard calendar. Give them CF units")
    raw = raw.drop_duplicates("time", keep="last")
    if "expver" in raw.dims:
        # Final values win. Summing the two versions would double the hours that are in both.
        raw = raw.assign_coords(expver=raw["expver"].astype(int))
        final, early = (raw.reindex(expver=[v]).squeeze("expver", drop=True) for v in (1, PRELIMINARY_EXPVER))
        preliminary = (final.isnull() & early.notnull()).any(DIMENSIONS[1:]).to_dataarray().any("variable")
        raw = final.fillna(early)
    else:
        expver = raw.get("expver", xr.DataArray(1))
        preliminary = (expver.astype(int) == PRELIMINARY_EXPVER).broadcast_like(raw.time)
    raw = raw.reset_coords(drop=True).assign_coords(preliminary=("time", preliminary.values))
    return raw.sortby("time").transpose(*DIMENSIONS, missing_dims="ignore")


def _cropped(fields: xr.Dataset, bounds: Bounds | None, where: str) -> xr.Dataset:
    fields = fields.assign_coords(
        latitude=fields.latitude.astype(float).round(4),
        longitude=((fields.longitude.astype(float) + 180) % 360 - 180).round(4),
    ).sortby(["latitude", "longitude"])
    if bounds:
        west, south, east, north = bounds
        fields = fields.sel(latitude=slice(south, north), longitude=slice(west, east))
    if not fields.latitude.size * fields.longitude.size:
        raise FireOpsError(f"{where} has no point within {bounds}: use data that covers the region")
    return fields


def _grib_variables(path: Path, bounds: Bounds | None, where: str) -> Iterator[xr.Dataset]:
    """Message by message, which copes with mixed editions and steps and holds only the region in memory."""
    import eccodes

    fields: dict[str, dict[pd.Timestamp, tuple[np.ndarray, bool]]] = defaultdict(dict)
    grid, units = None, {}
    try:
        with eccodes.FileReader(str(path)) as messages:
            for message in messages:
                if grid is None:
                    grid = _grid_positions(message, bounds, where)
                message.set("missingValue", 1e30)
                values = message.data[grid.values]
                valid = pd.Timestamp(f"{message['validityDate']}T{message['validityTime']:04d}")
                name = NAMES.get(message["shortName"], message["shortName"])
                units[name] = message["units"]
                fields[name][valid] = (
                    np.where(values == 1e30, np.nan, values).astype("float32"),
                    message.get("experimentVersionNumber") == f"{PRELIMINARY_EXPVER:04d}",
                )
    except eccodes.GribInternalError as error:
        raise OSError(error) from error
    for name, by_time in fields.items():
        assert grid is not None
        times = sorted(by_time)
        arrays, preliminary = zip(*map(by_time.__getitem__, times), strict=True)
        coords = {"time": times, "preliminary": ("time", list(preliminary))}
        field = (DIMENSIONS, np.stack(arrays), {"units": units[name]})
        yield xr.Dataset({name: field}, {**{axis: grid[axis].values for axis in DIMENSIONS[1:]}, **coords})


def _grid_positions(message: Any, bounds: Bounds | None, where: str) -> xr.DataArray:
    """Where in a message's values each point of the region is."""
    if message["gridType"] != "regular_ll":
        raise FireOpsError(f"{where} is on a {message['gridType']} grid: download it on a regular grid")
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
    return _cropped(xr.Dataset({"position": (DIMENSIONS[1:], positions)}, axes), bounds, where).position
