"""ECMWF's copy of ERA5 in Zarr, which is chunked along time and has no queue."""

import asyncio
from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr
from zarr.core.buffer import Buffer, BufferPrototype, default_buffer_prototype
from zarr.storage import MemoryStore

from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.grids.ecmwf_files import DIMENSIONS, NAMES
from fire_ops.sources.web import PassingError, RequestLimits, Service

NAME = "ECMWF's fast store"


class _OverHttp(MemoryStore):
    """Gets each of Zarr's files through a service, with its deadline, retries, proxy and hidden key."""

    def __init__(self, url: str, service: Service) -> None:
        super().__init__(read_only=True)
        self._url, self._service = url.rstrip("/"), service

    async def get(
        self, key: str, prototype: BufferPrototype | None = None, byte_range: object = None
    ) -> Buffer | None:
        content = await asyncio.to_thread(self._service.call, lambda: self._content(key))
        return (prototype or default_buffer_prototype()).buffer.from_bytes(content) if content else None

    def _content(self, key: str) -> bytes | None:
        reply = self._service.session.get(f"{self._url}/{key}")
        # Zarr probes for its optional notes, and would fill a lost chunk with zeros.
        if reply.status_code in (403, 404) and key in (".zarray", ".zattrs"):
            return None
        reply.raise_for_status()
        if not reply.content or reply.content[:20].lstrip().lower().startswith(
            (b"<html", b"<!doc", b"<?xml")
        ):
            raise PassingError("a page in place of data")
        return reply.content


def open_region(
    url: str, key: str, bounds: Bounds, names: Iterable[str], limits: RequestLimits
) -> xr.Dataset:
    """Return those of the variables that the store has, in the form of `ecmwf_files`. Values are read on demand.

    The coordinates `time_chunk` and `latitude_chunk` tell which values arrive together.
    """
    service = Service(NAME, limits, key.strip())
    service.session.headers["Authorization"] = f"Bearer {key.strip()}"
    store = xr.open_zarr(
        _OverHttp(url, service), chunks=None, consolidated=True, zarr_format=2, decode_timedelta=False
    )
    known = {"valid_time": "time"} | NAMES
    store = store.rename({own: known[own] for own in map(str, store.variables) if known.get(own, own) != own})
    if not (held := [name for name in names if name in store and set(store[name].dims) == set(DIMENSIONS)]):
        raise FireOpsError(f"{NAME} has none of ERA5's variables by time, latitude and longitude")
    if not isinstance(store.indexes.get("time"), pd.DatetimeIndex):
        raise FireOpsError(f"The times of {NAME} are not dates")
    lengths = dict(zip(store[held[0]].dims, store[held[0]].encoding["chunks"], strict=True))
    store = store[held].reset_coords(drop=True)
    for axis in DIMENSIONS[:2]:
        store.coords[f"{axis}_chunk"] = axis, np.arange(store.sizes[axis]) // lengths[axis]
    store = store.assign_coords(
        latitude=store["latitude"].values.astype(float).round(4),
        longitude=((store["longitude"].values.astype(float) + 180) % 360 - 180).round(4),
    )
    west, south, east, north = bounds
    region = store.sortby(["latitude", "longitude"]).sel(
        latitude=slice(south, north), longitude=slice(west, east)
    )
    if not region.sizes["latitude"] * region.sizes["longitude"]:
        raise FireOpsError(f"{NAME} has no point within {bounds}")
    return region
