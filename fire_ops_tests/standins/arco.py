"""ECMWF's copy of ERA5 in Zarr 2, chunked along time."""

import functools
import threading

import numcodecs
import numpy as np
import pandas as pd

from fire_ops_tests.standins.copernicus import era5, era5_end
from fire_ops_tests.standins.server import NOT_FOUND, Reply, Server

FIRST_HOUR = pd.Timestamp("1940-01-01")
AXES = {"latitude": np.linspace(-90, 90, 721), "longitude": np.arange(-180, 180, 0.25)}
CODEC = numcodecs.Blosc("lz4")
UNITS = {"t2m": "K", "d2m": "K", "sp": "Pa", "tp": "m"} | dict.fromkeys(("u10", "v10", "fg10"), "m s**-1")


class Arco(Server):
    """It has no radiation, and does not mark its preliminary hours.

    Set `factors` (by variable), `late_h`, `holes` (variable and hour) or `units` (the variables) to make it misbehave.
    """

    def __init__(self, world, key):
        super().__init__()
        self.world, self.key = world, key
        self.url += "/geoChunked.zarr"
        self.chunks, self.units, self.factors, self.late_h, self.holes = (
            (67_584, 4, 4),
            dict(UNITS),
            {},
            0,
            [],
        )
        self.since = pd.Timestamp("2000-01-01")  # earlier hours are NaN, which saves making them
        self._block, self._one_at_a_time = functools.lru_cache(64)(self._block), threading.Lock()

    @property
    def hours(self):
        return (era5_end(self.world) - FIRST_HOUR) // pd.Timedelta(hours=1) + 1

    def answer(self, method, path, headers, body):
        if headers.get("Authorization") != f"Bearer {self.key}":
            return Reply("Unauthorized", 401)
        match path.removeprefix("/geoChunked.zarr/").split("/"):
            case [".zmetadata"]:
                return Reply({"zarr_consolidated_format": 1, "metadata": self._metadata()})
            case [".zgroup"]:
                return Reply({"zarr_format": 2})
            case ["time", "0"]:
                return Reply(CODEC.encode(np.arange(self.hours)))
            case [axis, "0"] if axis in AXES:
                return Reply(CODEC.encode(AXES[axis]))
            case [name, index] if name in self.units:
                return Reply(CODEC.encode(self._chunk(name, *map(int, index.split(".")))))
        return NOT_FOUND

    def _metadata(self):
        sizes = {"time": self.hours} | {axis: len(values) for axis, values in AXES.items()}
        arrays = {"time": (["time"], [self.hours], "<i8", f"hours since {FIRST_HOUR}")}
        arrays |= {axis: ([axis], [sizes[axis]], "<f8", "degrees") for axis in AXES}
        arrays |= {name: (list(sizes), self.chunks, "<f4", units) for name, units in self.units.items()}
        metadata = {".zgroup": {"zarr_format": 2}, ".zattrs": {}}
        for name, (axes, chunks, dtype, units) in arrays.items():
            metadata[f"{name}/.zattrs"] = {"_ARRAY_DIMENSIONS": axes, "units": units}
            metadata[f"{name}/.zarray"] = {
                "zarr_format": 2,
                "shape": [sizes[axis] for axis in axes],
                "chunks": chunks,
                "dtype": dtype,
                "compressor": CODEC.get_config(),
                "fill_value": None,
                "filters": None,
                "order": "C",
            }
        return metadata

    def _chunk(self, name, *index):
        with self._one_at_a_time:
            rows, times, weather = self._block(index, self.hours, self.late_h)
        values = np.full(self.chunks, np.nan, "float32")
        values[rows] = weather[name].values * self.factors.get(name, 1)
        values[rows[times.isin([pd.Timestamp(hour) for own, hour in self.holes if own == name])]] = np.nan
        return values

    def _block(self, index, hours, late_h):
        numbers, *places = (np.arange(size) + size * at for size, at in zip(self.chunks, index, strict=True))
        times = FIRST_HOUR + pd.to_timedelta(numbers, "h")
        rows = np.flatnonzero((numbers < hours) & (times >= self.since))
        axes = (values[own] for values, own in zip(AXES.values(), places, strict=True))
        return rows, times[rows], era5(self.world, times[rows] - pd.Timedelta(hours=late_h), *axes)
