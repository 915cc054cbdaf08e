"""Arrays and tables to the bytes of stored files, and back. The same content always gives the same bytes."""

import io
import json
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date
from typing import Any

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr
from scipy.io import netcdf_file

from fire_ops.schema.classes import UNKNOWN, Level
from fire_ops.store import Provenance, compressed

COMPRESSED_FROM_BYTES = 100_000
_TIME = np.dtype(np.int32), {"units": "days since 1970-01-01", "long_name": "local day"}
_LAYOUTS = deque[tuple[bytes, np.dtype]](maxlen=16)
"""The headers of recent NetCDF files, and what follows each. Most days share one, and parsing it is slow."""


def to_netcdf(dataset: xr.Dataset, provenance: Provenance) -> bytes:
    """Write classic NetCDF. For files as small as a day, SciPy is several times as fast as xarray's writer."""
    return netcdf_like(dataset, provenance)({name: each.values for name, each in dataset.variables.items()})


def netcdf_like(dataset: xr.Dataset, provenance: Provenance) -> Callable[[Mapping[Any, np.ndarray]], bytes]:
    """Declare a file once, and return a function that writes it with all its values, for loops over many days."""
    file = netcdf_file(buffer := io.BytesIO(), "w", version=2)
    for dimension, size in dataset.sizes.items():
        file.createDimension(dimension, size)
    for name, variable in dataset.variables.items():
        kind, attributes = _TIME if name == "time" else (variable.dtype, variable.attrs)
        _set_attributes(file.createVariable(name, kind, variable.dims), attributes)
    _set_attributes(file, _attributes(dataset, provenance))

    def write(arrays: Mapping[Any, np.ndarray]) -> bytes:
        for name, stored in file.variables.items():
            stored[...] = arrays[name].astype("datetime64[D]") if name == "time" else arrays[name]
        file.flush()
        return buffer.getvalue()

    return write


def compressed_netcdf_like(
    dataset: xr.Dataset, provenance: Provenance
) -> Callable[[Mapping[Any, np.ndarray]], bytes]:
    """Like `netcdf_like`, as compressed NetCDF-4 if the file is large enough to gain by that."""
    if dataset.nbytes < COMPRESSED_FROM_BYTES:
        return netcdf_like(dataset, provenance)
    kind, about = _TIME
    numbered = dataset.assign_coords(time=("time", np.zeros(dataset.sizes["time"], kind), about))
    write = compressed.declare(numbered, _attributes(dataset, provenance))
    return lambda arrays: write({**arrays, "time": arrays["time"].astype("datetime64[D]")})


def _attributes(dataset: xr.Dataset, provenance: Provenance) -> dict[Any, Any]:
    return {"Conventions": "CF-1.8", **dataset.attrs, **provenance}


def _set_attributes(target: Any, attributes: Mapping[Any, Any]) -> None:
    for name, value in attributes.items():
        exact = np.float64(value) if isinstance(value, float) else value  # or SciPy stores 32 bits
        setattr(target, name, value.encode() if isinstance(value, str) else exact)


def from_netcdf(content: bytes) -> xr.Dataset:
    """Read a stored classic NetCDF file with its coordinates and attributes."""
    return xr.load_dataset(io.BytesIO(content), engine="scipy")


def arrays_from_netcdf(content: bytes, names: Collection[str] | None = None) -> dict[str, np.ndarray]:
    """Read values alone, for loops over many days: all, or those of `names` that the file has."""
    if content.startswith(compressed.SIGNATURE):
        return compressed.arrays(content, names)
    return {
        name: view.astype(view.dtype.newbyteorder("="))
        for name, view in _views(content).items()
        if names is None or name in names
    }


def _views(content: bytes) -> dict[str, np.ndarray]:
    """Return the variables of a file from `to_netcdf`. They follow its header in order, each padded to 4 bytes."""
    layout = next((layout for header, layout in tuple(_LAYOUTS) if content.startswith(header)), None)
    if layout is None:
        with netcdf_file(io.BytesIO(content)) as file:
            arrays = {name: variable.data for name, variable in file.variables.items()}
        starts = len(content) - np.cumsum([-(-each.nbytes // 4) * 4 for each in arrays.values()][::-1])[::-1]
        kinds = [(each.dtype, each.shape) for each in arrays.values()]
        layout = np.dtype({"names": list(arrays), "formats": kinds, "offsets": starts.tolist()})
        _LAYOUTS.appendleft((content[: starts[0]], layout))
    record = np.frombuffer(content, layout, count=1).reshape(())
    return {name: record[name] for name in layout.names or ()}


def to_parquet(columns: Mapping[str, Any], provenance: Provenance) -> bytes:
    """Write columns of text and numbers that carry their provenance, each kind in the encoding that suits it."""
    table = pa.table(columns, metadata={"PANDAS_ATTRS": json.dumps(provenance)})
    codes = [field.name for field in table.schema if field.type == pa.int8()]
    encodings = {field.name: _encoding(field.type) for field in table.schema if field.name not in codes}
    options = {"use_dictionary": codes, "column_encoding": encodings, "write_statistics": False}
    pq.write_table(table, buffer := io.BytesIO(), compression="zstd", **options)
    return buffer.getvalue()


def _encoding(kind: pa.DataType) -> str:
    if pa.types.is_floating(kind):
        return "BYTE_STREAM_SPLIT"
    return "DELTA_BINARY_PACKED" if pa.types.is_integer(kind) else "DELTA_BYTE_ARRAY"


def arrays_from_parquet(content: bytes, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Read those of some columns that a file has. An empty number is NaN."""
    table = pq.ParquetFile(pa.BufferReader(content)).read(names, use_threads=False)
    return {name: table[name].to_numpy().copy() for name in table.column_names}


def to_geoparquet(frame: gpd.GeoDataFrame, provenance: Provenance) -> bytes:
    """Write a table as GeoParquet that carries its provenance."""
    buffer, tagged = io.BytesIO(), frame.reset_index(drop=True)
    tagged.attrs = dict(provenance)
    tagged.to_parquet(buffer, index=False)
    return buffer.getvalue()


def geoparquet_of_rows(frame: gpd.GeoDataFrame) -> Callable[[Sequence[int], Provenance], bytes]:
    """Convert a table once, and return a function that writes some of its rows, for loops over many days."""
    table = pq.ParquetFile(io.BytesIO(to_geoparquet(frame, {}))).read()
    about = json.loads(table.schema.metadata[b"geo"])
    # Nothing may tell of the other rows.
    about["columns"]["geometry"].pop("bbox", None)
    about["columns"]["geometry"]["geometry_types"] = []
    shared = {**table.schema.metadata, b"geo": json.dumps(about)}

    def write(rows: Sequence[int], provenance: Provenance) -> bytes:
        buffer, tags = io.BytesIO(), {**shared, b"PANDAS_ATTRS": json.dumps(provenance)}
        pq.write_table(table.take(pa.array(rows, pa.int64())).replace_schema_metadata(tags), buffer)
        return buffer.getvalue()

    return write


def from_geoparquet(content: bytes) -> gpd.GeoDataFrame:
    """Read a stored GeoParquet file."""
    return gpd.read_parquet(io.BytesIO(content))


def qgis_style(levels: Mapping[int, Level], breaks: Sequence[float] = (), highest: float = 1.0) -> bytes:
    """Write the style that QGIS loads with a raster of the same name: for codes, or for values by class breaks."""
    if breaks:
        known = [level for code, level in levels.items() if code != UNKNOWN]
        tops = reversed(list(zip([highest, *breaks], known, strict=True)))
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
