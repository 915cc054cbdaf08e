"""Days of many variables as compressed NetCDF-4. The same content always gives the same bytes.

h5py reads and writes them three times as fast as the NetCDF library, whose older index would also double their size.
"""

import io
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import deflate
import h5py
import numpy as np
import xarray as xr

SIGNATURE = b"\x89HDF"
HDF5_FORMAT = "v110", "v110"
"""The oldest that stores a variable of one chunk without an index."""
LEVEL = 1


def declare(
    dataset: xr.Dataset, attributes: Mapping[Any, Any]
) -> Callable[[Mapping[Any, np.ndarray]], bytes]:
    """Declare a file of floating-point fields once, and return a function that writes it with all its values."""
    with h5py.File(blank := io.BytesIO(), "w", libver=HDF5_FORMAT) as file:
        for name, axis in dataset.coords.items():
            file.create_dataset(name, axis.shape, axis.dtype, chunks=axis.shape, compression=LEVEL)
            file[name].make_scale(name)
        for name, field in dataset.items():
            empty = field.dtype.type(np.nan)  # or GDAL shows NaN as zero
            file.create_dataset(
                name, field.shape, field.dtype, chunks=field.shape, compression=LEVEL, fillvalue=empty
            ).attrs["_FillValue"] = [empty]
            for dimension, axis_name in zip(file[name].dims, field.dims, strict=True):
                dimension.attach_scale(file[axis_name])
        for name, own in {"/": attributes, **{n: v.attrs for n, v in dataset.variables.items()}}.items():
            for key, value in own.items():
                file[name].attrs[key] = np.bytes_(value.encode()) if isinstance(value, str) else value

    def write(arrays: Mapping[Any, np.ndarray]) -> bytes:
        with h5py.File(buffer := io.BytesIO(blank.getvalue()), "r+", libver=HDF5_FORMAT) as file:
            for name, like in dataset.variables.items():
                chunk = deflate.zlib_compress(np.ascontiguousarray(arrays[name], like.dtype), LEVEL)
                h5py.h5d.open(file.id, str(name).encode()).write_direct_chunk((0,) * like.ndim, chunk)
        return buffer.getvalue()

    return write


def arrays(content: bytes, names: Collection[str] | None = None) -> dict[str, np.ndarray]:
    """Return a file's variables, or those of `names` that it has. Each takes time to unpack."""
    file, found = h5py.h5f.open_file_image(content), {}
    for name in file if names is None else filter(file.links.exists, map(str.encode, names)):
        variable = h5py.h5d.open(file, name)
        _, chunk = variable.read_direct_chunk((0,) * len(shape := variable.shape))
        values = deflate.zlib_decompress(chunk, math.prod(shape) * (kind := variable.dtype).itemsize)
        found[name.decode()] = np.frombuffer(values, kind).reshape(shape)
    return found
