"""The lines, cut into spans."""

import io
import json
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from functools import cached_property
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from fire_ops.config.duty import LineFiles
from fire_ops.errors import FireOpsError
from fire_ops.lines.circuits import corridor_circuits
from fire_ops.lines.spans import Overlay, cut_into_spans, off_the_routes
from fire_ops.products.base import Contents, Layer
from fire_ops.products.files import file_inputs
from fire_ops.products.layers import RegionGrid, require_near
from fire_ops.readers.lines.assets import AssetTable
from fire_ops.readers.lines.network import read_network
from fire_ops.schema.days import DAY
from fire_ops.store import Provenance, checksum, formats

DEFAULTS = {"consequence": 1.0, "ignition_factor": 1.0, "corridor_circuits": np.nan}
"""For the columns that stored spans lack."""
MISSED_FOR = 7 * DAY
TRIVIAL_SHARE, TRIVIAL_M = 0.01, 10_000
"""A loss under both is a corrected route."""


@contextmanager
def _warnings_on(paths: Sequence[Path]) -> Iterator[list[str]]:
    """The readers log what they doubt or leave out, but a duty officer reads no log."""
    log, heard, warnings = logging.getLogger("fire_ops.readers"), BufferingHandler(sys.maxsize), list[str]()
    heard.setLevel(logging.WARNING)
    log.addHandler(heard)
    try:
        yield warnings
    finally:
        log.removeHandler(heard)
    warnings += [record.getMessage() for record in heard.buffer]
    for path in paths:
        warnings[:] = [warning.replace(str(path), path.name) for warning in warnings]


class LineSpans(Layer):
    """The spans, the user's own columns for them, and the cells that each runs through."""

    region_grid: RegionGrid
    method = 5

    @property
    def settings(self) -> LineFiles:
        if self.region.lines is None:
            raise FireOpsError("This region has no lines: add a [lines] table to the region file.")
        return self.region.lines

    def inputs(self) -> Any:
        return self.region_grid.digest(), file_inputs(self.settings)

    def make(self, provenance: Provenance) -> Contents:
        settings, grid = self.settings, self.region_grid.grid
        with _warnings_on(paths := settings.paths()) as warnings:
            lines = read_network(paths, settings, grid.bounds_lon_lat)
            require_near(lines.geometry, grid, settings)
            spans = cut_into_spans(lines, settings.max_span_m)
            assets = AssetTable(spans.pop("asset").tolist())
            if header := settings.consequence:
                spans["consequence"] = assets.weights("consequence", header)
            if header := settings.ignition_factor:
                spans["ignition_factor"] = assets.weights("ignition_factor", header, least_unknown=1)
            texts = assets.texts()
        spans["corridor_circuits"] = corridor_circuits(projected := spans.to_crs(grid.crs), assets.circuits)
        further = {} if texts.empty else {"assets.parquet": texts.to_parquet(index=False)}
        with suppress(FireOpsError):  # there may be no earlier spans, or damaged ones
            if len(gone := self._left_behind(projected.geometry)):
                further["vanished.parquet"] = formats.to_geoparquet(gone, provenance)
        overlay = Overlay.of(spans, grid, settings.corridor_width_m)
        variables = {}
        for name, matrix in (("crossed", overlay.crossed), ("corridor", overlay.corridor)):
            entries = matrix.tocoo()
            for part, values in (("span", entries.row), ("cell", entries.col)):
                variables[f"{name}_{part}"] = (f"{name}_entry", values.astype(np.int32))
            variables[f"{name}_weight"] = (f"{name}_entry", entries.data)
        return {
            "parquet": formats.to_geoparquet(spans, provenance),
            "cells.nc": formats.to_netcdf(xr.Dataset(variables, attrs={"spans": len(spans)}), provenance),
            "warnings.json": json.dumps(warnings).encode(),
        } | further

    def vanished(self, day: date) -> pd.DataFrame:
        """Return the spans that left the files in the week up to a day. A file may go missing with no error."""
        if not (self.record and "vanished.parquet" in self.record.checksums):
            return pd.DataFrame()
        gone = formats.from_geoparquet(self.read("vanished.parquet"))
        return gone[gone["gone_on"] > day - MISSED_FOR]

    def _left_behind(self, routes: gpd.GeoSeries) -> gpd.GeoDataFrame:
        """Return the stored spans that new routes lack, and those that vanished earlier and are not back."""
        today = self.region.today()
        stored = self.spans[["line_id", "length_m", "geometry"]].assign(gone_on=today)
        gone = off_the_routes(pd.concat([stored, self.vanished(today)], ignore_index=True), routes)
        trivial_m = min(TRIVIAL_SHARE * stored["length_m"].sum(), TRIVIAL_M)
        return gone if gone["length_m"].sum() > trivial_m else gone[:0]

    @cached_property
    def spans(self) -> gpd.GeoDataFrame:
        """The spans in WGS84, with `consequence`, `ignition_factor` and `corridor_circuits`."""
        spans = formats.from_geoparquet(self.read("parquet"))
        return spans.assign(**{name: spans.get(name, value) for name, value in DEFAULTS.items()})

    @cached_property
    def assets(self) -> pd.DataFrame:
        """The user's own columns as text, with a row for each span. They are kept apart, as any name may come."""
        if self.record and "assets.parquet" in self.record.checksums:
            return pd.read_parquet(io.BytesIO(self.read("assets.parquet")))
        return pd.DataFrame(index=self.spans.index)

    @cached_property
    def warnings(self) -> list[str]:
        """What the reader doubted or left out of the files."""
        return json.loads(self.read("warnings.json"))

    @cached_property
    def projected(self) -> gpd.GeoDataFrame:
        """The spans in the grid's projection."""
        return self.spans.to_crs(self.region_grid.grid.crs)

    @cached_property
    def layout(self) -> str:
        """A fingerprint of which span lies in which cells. Renaming a line leaves it as it is."""
        return checksum(self.read("cells.nc"))

    @cached_property
    def overlay(self) -> Overlay:
        cells = formats.from_netcdf(self.read("cells.nc"))
        arrays, shape = (
            {name: cells[name].values for name in cells},
            (cells.attrs["spans"], self.region_grid.grid.size),
        )
        return Overlay(
            *(
                sparse.csr_array(
                    (arrays[f"{name}_weight"], (arrays[f"{name}_span"], arrays[f"{name}_cell"])), shape
                )
                for name in ("crossed", "corridor")
            )
        )
