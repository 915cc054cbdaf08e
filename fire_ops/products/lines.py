"""The spans of the transmission lines, and their daily risk."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from fire_ops import formats
from fire_ops.classes import DANGER, DANGER_BY_NUMERAL, LINE, NOT_ASSESSED, Level
from fire_ops.config.duty import LineFiles
from fire_ops.errors import FireOpsError
from fire_ops.lines.risk import span_risk, wind_rule
from fire_ops.lines.spans import Overlay, cut_into_spans
from fire_ops.products.base import Contents, Daily, Layer, Recipe, file_inputs
from fire_ops.products.layers import require_near
from fire_ops.sources.vectors import read_lines
from fire_ops.store import Provenance

CELL_CLASSES = {code: level for code, level in LINE.items() if code != NOT_ASSESSED}


def flags(levels: dict[int, Level]) -> dict[str, Any]:
    """Return the CF attributes of a variable of classes."""
    meanings = " ".join(level.name.replace(" ", "_") for level in levels.values())
    return {"flag_values": np.array(list(levels), np.int8), "flag_meanings": meanings}


SPAN_ATTRIBUTES = {
    "line_class": {"long_name": "risk of the line starting a fire", **flags(LINE)},
    "danger_class": {"long_name": "worst fire danger along the span", **flags(DANGER)},
    "wind_max_ms": {"long_name": "the day's highest wind along the span", "units": "m s-1"},
    "corridor_probability": {"long_name": "chance of a fire in the span's corridor", "units": "1"},
}


class LineSpans(Layer):
    name = "line_spans"

    @property
    def settings(self) -> LineFiles:
        if self.region.lines is None:
            raise FireOpsError("This region has no lines: add a [lines] table to the region file.")
        return self.region.lines

    def inputs(self) -> Any:
        return self.pipeline.region_grid.digest(), file_inputs(self.settings)

    def make(self, provenance: Provenance) -> Contents:
        settings, grid = self.settings, self.pipeline.grid
        lines = pd.concat(
            [read_lines(path, settings).to_crs(4326) for path in settings.paths()], ignore_index=True
        )
        require_near(lines.geometry, grid, settings)
        spans = cut_into_spans(lines, settings.max_span_m)
        overlay = Overlay.of(spans, grid, settings.corridor_width_m)
        variables = {}
        for name, matrix in vars(overlay).items():
            entries = matrix.tocoo()
            for part, values in (("span", entries.row), ("cell", entries.col)):
                variables[f"{name}_{part}"] = (f"{name}_entry", values.astype(np.int32))
            variables[f"{name}_weight"] = (f"{name}_entry", entries.data)
        return {
            "parquet": formats.to_geoparquet(spans, provenance),
            "cells.nc": formats.to_netcdf(xr.Dataset(variables), provenance),
        }

    @cached_property
    def spans(self) -> gpd.GeoDataFrame:
        return formats.from_geoparquet(self.read("parquet"))

    @cached_property
    def overlay(self) -> Overlay:
        arrays, shape = (
            formats.arrays_from_netcdf(self.read("cells.nc")),
            (len(self.spans), self.pipeline.grid.size),
        )
        return Overlay(
            *(
                sparse.csr_array(
                    (arrays[f"{name}_weight"], (arrays[f"{name}_span"], arrays[f"{name}_cell"])), shape
                )
                for name in ("crossed", "corridor")
            )
        )


class LineRisk(Daily):
    name = "line_risk"

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        inputs = (
            self.pipeline.line_spans.digest(),
            self.region.thresholds.model_dump(exclude={"class_percentiles"}),
        )
        features = self.pipeline.feature_grid.require(days)
        return {
            day: self.recipe((inputs, risk.digest, features[day].digest), **risk.provenance)
            for day, risk in self.pipeline.fire_risk.require(days).items()
        }

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        pipeline, limits = self.pipeline, self.region.thresholds
        rule = DANGER_BY_NUMERAL[limits.line_danger_class], limits.moderate_wind_ms, limits.high_wind_ms
        for day, (_, provenance) in recipes.items():
            risk = pipeline.fire_risk.read(day)
            wind_ms = pipeline.feature_grid.at_cells(day, names=["wind_max_ms"])["wind_max_ms"]
            classes = wind_rule(risk["danger_class"], wind_ms, *rule)
            spans = span_risk(pipeline.line_spans.overlay, **risk, wind_max_ms=wind_ms, line_class=classes)
            variables = {
                name: (("time", "span"), v[None], SPAN_ATTRIBUTES[name]) for name, v in spans.items()
            }
            yield (
                day,
                {
                    "spans.nc": formats.to_netcdf(
                        xr.Dataset(variables, {"time": formats.on_day(day)}), provenance
                    ),
                    "class.tif": formats.to_geotiff(
                        pipeline.grid, classes, "Line class", provenance, CELL_CLASSES
                    ),
                    "class.qml": formats.qgis_style(CELL_CLASSES),
                },
            )

    def read(self, day: date) -> gpd.GeoDataFrame:
        """Return the spans with the day's values."""
        arrays = formats.arrays_from_netcdf(self.store.read(self.name, day, "spans.nc"))
        return self.pipeline.line_spans.spans.assign(**{name: arrays[name][0] for name in SPAN_ATTRIBUTES})

    def read_cells(self, day: date) -> np.ndarray:
        return formats.from_geotiff(self.pipeline.grid, self.store.read(self.name, day, "class.tif"))
