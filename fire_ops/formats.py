"""Arrays and tables to the bytes of stored files, and back. The same content always gives the same bytes."""

import io
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import geopandas as gpd
import numpy as np
import xarray as xr
from rasterio.io import MemoryFile
from scipy.io import netcdf_file

from fire_ops.classes import UNKNOWN, Level
from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.store import Provenance

OUTSIDE = 255
"""The nodata value of class rasters: not Unknown, but no part of the region."""


def to_netcdf(dataset: xr.Dataset, provenance: Provenance) -> bytes:
    """Write classic NetCDF. For files as small as a day, SciPy is several times as fast as xarray's writer."""
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w", version=2) as file:
        for dimension, size in dataset.sizes.items():
            file.createDimension(dimension, size)
        for name, variable in dataset.variables.items():
            values, attributes = variable.values, variable.attrs
            if name == "time":
                values = values.astype("datetime64[D]").astype(np.int32)
                attributes = {"units": "days since 1970-01-01", "long_name": "local day"}
            stored = file.createVariable(name, values.dtype, variable.dims)
            stored[...] = values
            _set_attributes(stored, attributes)
        _set_attributes(file, {"Conventions": "CF-1.8", **dataset.attrs, **provenance})
        file.flush()
        return buffer.getvalue()


def _set_attributes(target: Any, attributes: Mapping[Any, Any]) -> None:
    for name, value in attributes.items():
        exact = np.float64(value) if isinstance(value, float) else value  # or SciPy stores 32 bits
        setattr(target, name, value.encode() if isinstance(value, str) else exact)


def from_netcdf(content: bytes) -> xr.Dataset:
    return xr.load_dataset(io.BytesIO(content), engine="scipy")


def arrays_from_netcdf(content: bytes) -> dict[str, np.ndarray]:
    """Read values alone, for loops over many days."""
    with netcdf_file(io.BytesIO(content)) as file:
        return {name: v.data.astype(v.data.dtype.newbyteorder("=")) for name, v in file.variables.items()}


def to_geoparquet(frame: gpd.GeoDataFrame, provenance: Provenance) -> bytes:
    buffer, tagged = io.BytesIO(), frame.reset_index(drop=True)
    tagged.attrs = dict(provenance)
    tagged.to_parquet(buffer, index=False)
    return buffer.getvalue()


def from_geoparquet(content: bytes) -> gpd.GeoDataFrame:
    return gpd.read_parquet(io.BytesIO(content))


def to_geotiff(
    grid: Grid,
    values: np.ndarray,
    description: str,
    provenance: Provenance,
    levels: Mapping[int, Level] | None = None,
) -> bytes:
    """Write a cloud-optimised GeoTIFF of cell values: classes with their colours if `levels` is given."""
    nodata = OUTSIDE if levels else np.nan
    image = grid.paint(values.astype(np.uint8 if levels else np.float32), nodata)
    profile = {"height": image.shape[0], "width": image.shape[1], "count": 1, "dtype": image.dtype}
    options = {"compress": "deflate", "level": 1, "blocksize": 256, "overview_resampling": "nearest"}
    with MemoryFile() as memory:
        with memory.open(
            driver="COG", crs=grid.gdal_crs, transform=grid.transform, nodata=nodata, **profile, **options
        ) as raster:
            raster.write(image, 1)
            raster.set_band_description(1, description)
            raster.update_tags(**provenance)
            if levels:
                raster.write_colormap(
                    1, {code: (*bytes.fromhex(v.colour[1:]), 255) for code, v in levels.items()}
                )
                raster.update_tags(1, **{f"class_{code}": level.name for code, level in levels.items()})
        return memory.read()


def from_geotiff(grid: Grid, content: bytes) -> np.ndarray:
    with MemoryFile(content) as memory, memory.open() as raster:
        if (raster.shape, raster.transform) != (grid.inside.shape, grid.transform):
            raise FireOpsError(
                "A stored map lies on an earlier grid: backfill its day. An outlook keeps its grid."
            )
        return raster.read(1)[grid.inside]


def qgis_style(levels: Mapping[int, Level], breaks: Sequence[float] = ()) -> bytes:
    """Write the style that QGIS loads with a raster of the same name: for codes, or for values by class breaks."""
    if breaks:
        known = [level for code, level in levels.items() if code != UNKNOWN]
        tops = reversed(list(zip([1.0, *breaks], known, strict=True)))
        items = "".join(
            f'<item value="{top!r}" label="{v.name}" color="{v.colour}" alpha="255"/>' for top, v in tops
        )
        shader = f'<rastershader><colorrampshader colorRampType="DISCRETE">{items}</colorrampshader></rastershader>'
        renderer = f'<rasterrenderer type="singlebandpseudocolor" band="1" opacity="1">{shader}'
    else:
        items = "".join(
            f'<paletteEntry value="{code}" label="{v.name}" color="{v.colour}" alpha="255"/>'
            for code, v in levels.items()
        )
        renderer = (
            f'<rasterrenderer type="paletted" band="1" opacity="1"><colorPalette>{items}</colorPalette>'
        )
    return f'<qgis version="3.22"><pipe>{renderer}</rasterrenderer></pipe></qgis>'.encode()


def on_day(day: date) -> np.ndarray:
    """Return the time axis of a day's file."""
    return np.array([day], dtype="datetime64[s]")
