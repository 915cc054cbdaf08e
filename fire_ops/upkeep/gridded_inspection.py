"""What the readers make of a weather file or a raster, for a person to check."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from rasterio.warp import transform_bounds

from fire_ops.config.sources import RasterFiles, WeatherFiles
from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.grids import rasters, voids
from fire_ops.readers.grids.cover_codes import likely_products, shares_of
from fire_ops.readers.grids.ecmwf_files import NAMES, WEATHER_SUFFIXES, open_parts, step_h
from fire_ops.readers.grids.ecmwf_values import in_ecmwf_units
from fire_ops.readers.grids.local_day import HOURLY
from fire_ops.schema.table_format import TableFormat
from fire_ops.schema.variables import VARIABLES
from fire_ops.sources.weather import daily_netcdf

FEATURE_SUFFIXES = (".shp", ".gpkg", ".gdbtable", ".kml", ".geojson", ".csv", ".xlsx")
"""A raster that is zipped with one of these is only its backdrop."""
SAMPLE_PIXELS = 1000
MOST_CODES = 64


class RasterSample(NamedTuple):
    """Some pixels of a raster's first band, and what else its file says."""

    values: pd.Series
    bounds: Bounds
    bands: int
    summary: str


def gridded_kind(path: Path) -> str | None:
    """Tell whether a file is "weather" or a "raster", if either."""
    if not path.is_file():
        return None
    suffix = path.suffix.lower()
    if suffix == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            suffixes = {Path(name).suffix.lower() for name in archive.namelist()}
        if suffixes.intersection(WEATHER_SUFFIXES):
            return "weather"
        return "raster" if suffixes.isdisjoint(FEATURE_SUFFIXES) and rasters.zipped_rasters(path) else None
    with path.open("rb") as file:
        if rasters.is_raster(path.name, file.read(16)) or (suffix == ".nc" and _is_one_map(path)):
            return "raster"
    return "weather" if suffix in WEATHER_SUFFIXES else None


def sample_raster(path: Path, format: TableFormat) -> RasterSample:
    """Read an even sample of the pixels that have data."""
    with rasters.open_raster(RasterFiles(files=(path,), band=1, crs=format.crs), path) as (raster, crs):
        sample = raster.read(1, out_shape=tuple(np.minimum(raster.shape, SAMPLE_PIXELS)), masked=True)
        sentinels = voids.sentinels_in(iter([sample.compressed()]))
        void = voids.is_void(sample.data, sentinels, raster.scales[0], raster.offsets[0])
        sample = np.ma.masked_where(void | np.isnan(sample.data), sample)
        west, south, east, north = transform_bounds(crs, 4326, *raster.bounds)
        summary = (
            f"Raster: {raster.width:,} by {raster.height:,} pixels, {raster.count} band(s), "
            f"{np.ma.count_masked(sample) / sample.size:.0%} without data, "
            f"longitude {west:.2f} to {east:.2f}, latitude {south:.2f} to {north:.2f}"
        )
        values = pd.Series(sample.compressed(), name="value")
        return RasterSample(values, (west, south, east, north), raster.count, summary)


def describe_raster(path: Path, format: TableFormat) -> tuple[str, pd.DataFrame]:
    """Give the share of each code, or for measurements some percentiles, from a sample of the pixels."""
    values, _, _, summary = sample_raster(path, format)
    if values.nunique() <= MOST_CODES:
        if likely := likely_products(shares_of(values.to_numpy())):
            summary += f"; as land cover, its legend may be {' or '.join(likely)}"
        return summary, values.value_counts(normalize=True).sort_index().round(4).reset_index(name="share")
    return summary, values.quantile([0, 0.05, 0.5, 0.95, 1]).rename_axis("quantile").reset_index()


def describe_weather(path: Path, format: TableFormat) -> tuple[str, pd.DataFrame]:
    """Give each variable's period and range. `--column` maps daily variables as the region file does."""
    if not format.columns and is_ecmwf(path):
        summary, rows = _describe_ecmwf(path)
    else:
        if unknown := sorted(format.columns.keys() - VARIABLES.keys()):
            raise FireOpsError(
                f"There is no weather variable {unknown[0]}: choose from {', '.join(VARIABLES)}."
            )
        settings = WeatherFiles.model_validate(
            {"source": "files", "files": path, "variables": format.columns}
        )
        rows = [
            row for year in daily_netcdf.DailyFiles(settings, None).years_of(path) for row in _ranges(year)
        ]
        summary = (
            f'Daily weather, for source = "files": {len({row["variable"] for row in rows})} known variables'
        )
    return summary, pd.DataFrame(rows)


def _describe_ecmwf(path: Path) -> tuple[str, list[dict]]:
    rows, times = [], pd.DatetimeIndex([])
    for part in open_parts(path):
        rows += [row for name in part for row in _ranges(in_ecmwf_units(part[[name]], str(path)))]
        times = times.union(part.indexes["time"])
    if step_h(times) > 1:
        return (
            f"ECMWF weather with values {step_h(times):g} hours apart, which cannot give the rain or the extremes "
            "of a local day: download all 24 hours"
        ), rows
    lacking = [name for name in HOURLY if name not in {row["variable"] for row in rows}]
    return (
        f'ECMWF weather in UTC, for source = "era5_files"; it lacks {", ".join(lacking) or "nothing"}',
        rows,
    )


def _ranges(fields: xr.Dataset) -> list[dict]:
    times = fields.indexes["time"]
    extent = {
        f"{axis}_{end}": round(float(fields[axis][index]), 3)
        for axis in ("longitude", "latitude")
        for end, index in (("min", 0), ("max", -1))
    }
    return [
        {
            "variable": name,
            "units": field.attrs.get("units"),
            "first": times[0],
            "last": times[-1],
            "steps": len(times),
        }
        | {name: float(f"{float(getattr(field, name)()):.5g}") for name in ("min", "mean", "max")}
        | extent
        for name, field in fields.items()
    ]


def is_ecmwf(path: Path) -> bool:
    """Only plain NetCDF without ECMWF's names is daily weather."""
    try:
        with xr.open_dataset(path, engine="netcdf4", decode_cf=False) as dataset:
            names = {NAMES.get(str(name).lower(), name) for name in dataset.variables}
            is_daily = any(
                variable.short_name in names for variable in VARIABLES.values() if variable.required
            )
            return bool({*HOURLY, "expver"} & names) and not is_daily
    except (OSError, ValueError):
        return True


def _is_one_map(path: Path) -> bool:
    try:
        with xr.open_dataset(path, engine="netcdf4", decode_cf=False) as dataset:
            return len(dataset.sizes) == 2 and not any(
                "time" in str(name).lower() for name in dataset.variables
            )
    except (OSError, ValueError):
        return False
