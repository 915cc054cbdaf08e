"""The daily risk of each span."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import geopandas as gpd
import numpy as np
import xarray as xr

from fire_ops.config.duty import Thresholds
from fire_ops.lines.risk import PEAKS, WindRule, span_risk
from fire_ops.products.base import Contents, Daily, Recipe
from fire_ops.products.features import FeatureGrid
from fire_ops.products.layers import RegionGrid
from fire_ops.products.risk import FireRisk
from fire_ops.products.spans import LineSpans
from fire_ops.products.wind import WindClimate
from fire_ops.schema.classes import DANGER, DANGER_BY_NUMERAL, LINE, NOT_ASSESSED, Level
from fire_ops.store import Provenance, fingerprint, formats
from fire_ops.threads import side_by_side

CELL_CLASSES = {code: level for code, level in LINE.items() if code != NOT_ASSESSED}


def flags(levels: dict[int, Level]) -> dict[str, Any]:
    """Return the CF attributes of a variable of classes."""
    meanings = " ".join(level.name.replace(" ", "_") for level in levels.values())
    return {"flag_values": np.array(list(levels), np.int8), "flag_meanings": meanings}


SPAN_ATTRIBUTES = {
    "line_class": {"long_name": "risk of the line starting a fire", **flags(LINE)},
    "danger_class": {"long_name": "worst fire danger along the span", **flags(DANGER)},
    "corridor_probability": {"long_name": "chance of a fire in the span's corridor", "units": "1"},
    "wind_max_ms": {"long_name": "the day's highest wind along the span", "units": "m s-1"},
    "gust_max_ms": {"long_name": "the day's highest gust along the span", "units": "m s-1"},
    "wind_percentile": {"long_name": "that wind among the place's days in the reference years", "units": "%"},
    "fwi": {"long_name": "highest Fire Weather Index along the span", "units": "1"},
}


def wind_rule(limits: Thresholds) -> WindRule:
    danger_class = DANGER_BY_NUMERAL[limits.line_danger_class]
    return WindRule(danger_class, limits.moderate_wind_ms, limits.high_wind_ms, limits.high_wind_percentile)


class LineRisk(Daily):
    """Each span's classes and chance for the day."""

    region_grid: RegionGrid
    line_spans: LineSpans
    wind_climate: WindClimate
    feature_grid: FeatureGrid
    fire_risk: FireRisk
    method = 2

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        climate = self.wind_climate.digest()
        features = self.feature_grid.require(days)
        return {
            day: self.recipe(
                (climate, risk.digest, features[day].digest), **risk.provenance, spans_and_rule=self._setting
            )
            for day, risk in self.fire_risk.require(days).items()
        }

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        return side_by_side(lambda day: (day, self._files(day, recipes[day].provenance)), recipes)

    def _files(self, day: date, provenance: Provenance) -> Contents:
        grid, cells = self.region_grid.grid, self.cells(day, self.region.thresholds)
        variables = {
            name: (("time", "span"), values[None], SPAN_ATTRIBUTES[name])
            for name, values in span_risk(self.line_spans.overlay, cells).items()
        }
        return {
            "spans.nc": formats.to_netcdf(xr.Dataset(variables, {"time": formats.on_day(day)}), provenance),
            "class.tif": formats.to_geotiff(
                grid, cells["line_class"], "Line class", provenance, CELL_CLASSES
            ),
            "class.qml": formats.qgis_style(CELL_CLASSES),
        }

    def cells(self, day: date, limits: Thresholds) -> dict[str, np.ndarray]:
        """Return what spans take from the cells, for any thresholds, from the day's risk and features."""
        features = self.feature_grid
        stored = features.fields(day)
        fields = {name: stored[name][0] for name in PEAKS if name in stored}
        fields["wind_percentile"] = self.wind_climate.percentile(fields["wind_max_ms"])
        cells = features.cell_features.regrid(fields) | self.fire_risk.read(day)
        return cells | {"line_class": wind_rule(limits)(cells)}

    def read(self, day: date) -> gpd.GeoDataFrame:
        """Return the present spans with the day's values."""
        if self._fits(day):
            arrays = formats.arrays_from_netcdf(self.store.read(self.name, day, "spans.nc"))
            values = {name: arrays[name][0] for name in SPAN_ATTRIBUTES}
        else:
            values = span_risk(self.line_spans.overlay, self.cells(day, self.region.thresholds))
        return self.line_spans.spans.assign(**values)

    def classes(self, day: date) -> tuple[np.ndarray, dict[int, Level]]:
        return self.read_cells(day), LINE

    def read_cells(self, day: date) -> np.ndarray:
        if self._fits(day):
            return formats.from_geotiff(self.region_grid.grid, self.store.read(self.name, day, "class.tif"))
        return self.cells(day, self.region.thresholds)["line_class"]

    @property
    def _setting(self) -> str:
        return fingerprint(self.line_spans.layout, wind_rule(self.region.thresholds))

    def _fits(self, day: date) -> bool:
        """An outlook is never rewritten, so it may be for other lines or thresholds. Its cells still hold."""
        return self.require([day])[day].provenance.get("spans_and_rule") == self._setting
