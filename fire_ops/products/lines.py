"""The daily risk of each span."""

import json
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd

from fire_ops.config.duty import Thresholds
from fire_ops.line_fires.voltage import factor_at
from fire_ops.lines.risk import (
    PEAKS,
    WindRule,
    span_class,
    span_classes,
    span_numbers,
    span_risk,
    worst_cells,
)
from fire_ops.products.base import Contents, Daily, Recipe
from fire_ops.products.features import FeatureGrid
from fire_ops.products.layers import RegionGrid
from fire_ops.products.line_files import Arrays, LineFiles
from fire_ops.products.line_fire_inputs import LineFireInputs
from fire_ops.products.line_models import LearnedRisk, LineModels
from fire_ops.products.line_reference import LineRiskReference
from fire_ops.products.risk import FireRisk
from fire_ops.products.spans import LineSpans
from fire_ops.products.wind import WindClimate
from fire_ops.schema.classes import DANGER, DANGER_BY_NUMERAL, LINE, NOT_ASSESSED, Level
from fire_ops.store import Provenance, Record, checksum, fingerprint, formats, geotiff
from fire_ops.threads import side_by_side

if TYPE_CHECKING:
    from fire_ops.registry import Version

CLASS_BY = {"learned": "learned risk", "wind_rule": "wind rule"}
RASTERS = {"line_class": ("class", "Line class"), "wind_rule_class": ("wind_rule", "The paper's wind rule")}
CELL_CLASSES = {code: level for code, level in LINE.items() if code != NOT_ASSESSED}


def flags(levels: dict[int, Level]) -> dict[str, Any]:
    """Return the CF attributes of a variable of classes."""
    meanings = " ".join(level.name.replace(" ", "_") for level in levels.values())
    return {"flag_values": np.array(list(levels), np.int8), "flag_meanings": meanings}


SPAN_ATTRIBUTES = {
    "line_class": {"long_name": "risk of the line starting a fire", **flags(LINE)},
    "wind_rule_class": {"long_name": "that risk by the paper's wind rule", **flags(LINE)},
    "line_ignition_per_km": {"long_name": "expected ignitions per km of line and day", "units": "km-1"},
    "large_fire_chance": {
        "long_name": "chance that a fire of the records' least size reaches 100 ha",
        "units": "1",
    },
    "line_risk_per_km": {
        "long_name": "ignitions times the chance of a large fire: a ranking",
        "units": "km-1",
    },
    "danger_class": {"long_name": "worst fire danger along the span", **flags(DANGER)},
    "corridor_probability": {"long_name": "chance of a fire in the span's corridor", "units": "1"},
    "wind_max_ms": {"long_name": "the day's highest wind along the span", "units": "m s-1"},
    "gust_max_ms": {"long_name": "the day's highest gust along the span", "units": "m s-1"},
    "wind_percentile": {"long_name": "that wind among the place's days in the reference years", "units": "%"},
    "fwi": {"long_name": "highest Fire Weather Index along the span", "units": "1"},
}


def wind_rule(limits: Thresholds) -> WindRule:
    """Return the paper's rule with a region's thresholds."""
    danger_class = DANGER_BY_NUMERAL[limits.line_danger_class]
    return WindRule(danger_class, limits.moderate_wind_ms, limits.high_wind_ms, limits.high_wind_percentile)


class LineRisk(Daily):
    """Each span's classes and chances for the day.

    A day from before the learned risk has the wind rule's class alone. It reads and exports until a run remakes it.
    """

    region_grid: RegionGrid
    line_spans: LineSpans
    wind_climate: WindClimate
    feature_grid: FeatureGrid
    line_risk_reference: LineRiskReference
    fire_risk: FireRisk
    method = 2

    @cached_property
    def models(self) -> LineModels:
        return LineModels(self.feature_grid, self.line_risk_reference)

    @cached_property
    def fire_records(self) -> LineFireInputs:
        """What its models learn from and are tested against. No map reads them."""
        return LineFireInputs(self.region, self.region_grid.grid)

    def try_out(self, version: "Version", days: Sequence[date]) -> None:
        """Raise whatever a night would raise with this version as a champion."""
        model = self.models.load(version)
        for day in days:
            model.on_day(day, self.feature_grid.at_cells(day))

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        learned = self.models.champions
        about = {"line_class_by": CLASS_BY[self.region.thresholds.line_class], **learned.provenance}
        about["classes_and_factors"] = self._learned_setting(about)
        inputs = self.line_risk_reference.digest(), learned.checksums
        span_ids = fingerprint(self.line_spans.spans["span_id"].tolist())
        return {
            day: Recipe((rule.inputs, inputs, span_ids), rule.provenance | about)
            for day, rule in self._wind_rule_recipes(days).items()
        }

    def require_current(self, days: Sequence[date]) -> None:
        early = {
            day: record for day, record in self.require(days).items() if not _is_learned(record.provenance)
        }
        self.fire_risk.require_current(list(early))
        recipes = self._wind_rule_recipes(list(early))
        sound = {day for day, record in early.items() if record.recipe == self._fingerprint(recipes[day])}
        if others := [day for day in days if day not in sound]:
            super().require_current(others)

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        files, factors = LineFiles(self.line_spans), self._factors(self.models.champions.provenance)
        return side_by_side(
            lambda day: (day, self._files(day, recipes[day].provenance, files, factors)), recipes
        )

    def cells(
        self, day: date, limits: Thresholds, learned: LearnedRisk | None = None
    ) -> dict[str, np.ndarray]:
        """Return what spans take from the cells, for any thresholds. Without `learned`, by the wind rule alone."""
        features, names = self.feature_grid, {*PEAKS, *(learned.features if learned else ())}
        fields = {name: values[0] for name, values in features.fields(day, names).items()}
        fields["wind_percentile"] = self.wind_climate.percentile(fields["wind_max_ms"])
        columns = features.cell_features.on_day(day, fields)
        cells = {name: columns[name] for name in PEAKS if name in columns} | self.fire_risk.read(day)
        cells |= dict.fromkeys(RASTERS, wind_rule(limits)(cells))
        if learned:
            cells |= learned.values(columns, np.arange(self.region_grid.grid.size), pd.DatetimeIndex([day]))
            if limits.line_class == "learned":
                cells["line_class"] = learned.classify(cells["line_risk_per_km"], limits)
        return cells

    def on_spans(
        self, cells: dict[str, np.ndarray], limits: Thresholds, learned: LearnedRisk | None
    ) -> dict[str, np.ndarray]:
        """Carry `cells` onto the spans, where voltage and the user's own factors count too."""
        overlay = self.line_spans.overlay
        if not learned:
            return span_risk(overlay, cells)
        factors = self._factors(learned.provenance)
        return self._classes(cells, limits, learned, factors) | _weighed(
            span_numbers(overlay, cells), factors
        )

    def read(self, day: date) -> gpd.GeoDataFrame:
        """Return the present spans with the day's values."""
        ((_, values),) = self.read_days([day])
        return self.line_spans.spans.assign(**values)

    def read_days(
        self, days: Sequence[date], names: Collection[str] = SPAN_ATTRIBUTES
    ) -> Iterator[tuple[date, Arrays]]:
        """Yield each day's named values for the present spans, without their table, for loops over years."""
        records, limits, overlay = self.require(days), self.region.thresholds, self.line_spans.overlay
        # Years of days share a few settings.
        by_setting = {_setting_of(record.provenance): record.provenance for record in records.values()}
        factors = {key: self._factors(each) for key, each in by_setting.items() if self._fits(each)}
        fitting = {
            day: record for day, record in records.items() if _setting_of(record.provenance) in factors
        }
        stored = LineFiles(self.line_spans).read(self.store, self.name, fitting, names)
        for day, record in records.items():
            if day in fitting:
                values, cells = next(stored)
                numbers = span_numbers(overlay, cells, set(names).difference(values))
                values |= _weighed(numbers, factors[_setting_of(record.provenance)])
            else:
                learned = self.models.named_in(record.provenance)
                values = self.on_spans(self.cells(day, limits, learned), limits, learned)
            yield day, {name: values[name] for name in names}

    def classes(self, day: date) -> tuple[np.ndarray, dict[int, Level]]:
        return self.read_cells(day), LINE

    def read_cells(self, day: date, name: str = "line_class") -> np.ndarray:
        """Return each cell's `line_class` or `wind_rule_class`."""
        if not self._fits(provenance := self._provenance(day)):
            return self.cells(day, self.region.thresholds, self.models.named_in(provenance))[name]
        suffix = RASTERS[name if _is_learned(provenance) else "line_class"][0]
        return geotiff.read(self.region_grid.grid, self.store.read(self.name, day, f"{suffix}.tif"))

    def made_by(self, day: date) -> Provenance:
        """Return `line_class_by` and, if the day has a learned risk, its models and `size_from_ha`."""
        if not _is_learned(provenance := self._provenance(day)):
            return {"line_class_by": CLASS_BY["wind_rule"]}
        models = {key: provenance[key] for key in ("ignition_model", "size_model", "size_from_ha")}
        return {"line_class_by": CLASS_BY[self.region.thresholds.line_class], **models}

    def worst_cells(self, day: date) -> np.ndarray:
        """Return each span's cell of highest learned risk, or -1 if it has no cells."""
        if self._fits(provenance := self._provenance(day)):
            files = LineFiles(self.line_spans)
            ((_, cells),) = files.read(self.store, self.name, self.require([day]), ["line_risk_per_km"])
        else:
            cells = self.cells(day, self.region.thresholds, self.models.named_in(provenance))
        unknown = np.full(self.region_grid.grid.size, np.nan)
        return worst_cells(self.line_spans.overlay, cells.get("line_risk_per_km", unknown))

    def explain(self, day: date, cells: np.ndarray) -> pd.DataFrame:
        """Return what each feature adds to the logarithm of the risk, by the models that made the day."""
        if not (learned := self.models.named_in(self._provenance(day))):
            return pd.DataFrame(index=range(len(cells)))
        return learned.explain(self.feature_grid.at_cells(day, cells), cells, pd.DatetimeIndex([day]))

    def _wind_rule_recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        climate, features, setting = (
            self.wind_climate.digest(),
            self.feature_grid.require(days),
            self._setting,
        )
        return {
            day: self.recipe(
                (climate, risk.digest, features[day].digest), **risk.provenance, spans_and_rule=setting
            )
            for day, risk in self.fire_risk.require(days).items()
        }

    def _is_made_by(self, record: Record, recipe: Recipe) -> bool:
        """A day from before the files carried span ids is current whatever the ids are."""
        without_ids = recipe._replace(inputs=recipe.inputs[:-1])
        return super()._is_made_by(record, recipe) or super()._is_made_by(record, without_ids)

    def _files(self, day: date, provenance: Provenance, files: LineFiles, factors: np.ndarray) -> Contents:
        grid, limits, learned = self.region_grid.grid, self.region.thresholds, self.models.champions
        cells = self.cells(day, limits, learned)
        contents = files.write(self._classes(cells, limits, learned, factors), cells, provenance)
        for name, (suffix, description) in RASTERS.items():
            contents[f"{suffix}.tif"] = geotiff.write(
                grid, cells[name], description, provenance, CELL_CLASSES
            )
        return contents | {"class.qml": formats.qgis_style(CELL_CLASSES)}

    def _classes(
        self, cells: Arrays, limits: Thresholds, learned: LearnedRisk, factors: np.ndarray
    ) -> Arrays:
        classes = span_classes(overlay := self.line_spans.overlay, cells)
        if limits.line_class == "learned":
            classes["line_class"] = span_class(
                overlay, cells["line_risk_per_km"], lambda risk: learned.classify(risk * factors, limits)
            )
        return classes

    def _factors(self, provenance: Provenance) -> np.ndarray:
        """The user's own voltage factors come before those that the ignition model learned."""
        spans, learned = self.line_spans.spans, json.loads(str(provenance.get("voltage_factors", "[]")))
        by_kv = self.line_spans.settings.voltage_factors or dict(learned)
        return (
            factor_at(spans["voltage_kv"].to_numpy(float), by_kv) * spans["ignition_factor"].to_numpy()
        ).astype(np.float32)

    def _provenance(self, day: date) -> Provenance:
        return self.require([day])[day].provenance

    @property
    def _setting(self) -> str:
        return fingerprint(self.line_spans.layout, wind_rule(self.region.thresholds))

    def _learned_setting(self, provenance: Provenance) -> str:
        limits, factors = self.region.thresholds, checksum(self._factors(provenance).tobytes())
        return fingerprint(limits.line_class, limits.line_low_share, limits.line_high_share, factors)

    def _fits(self, provenance: Provenance) -> bool:
        """An outlook is never rewritten, so it may be for other lines or thresholds. Its cells still hold."""
        return provenance.get("spans_and_rule") == self._setting and (
            not _is_learned(provenance)
            or provenance["classes_and_factors"] == self._learned_setting(provenance)
        )


def _is_learned(provenance: Provenance) -> bool:
    return "line_class_by" in provenance


def _setting_of(provenance: Provenance) -> tuple[object, ...]:
    return tuple(map(provenance.get, ("spans_and_rule", "classes_and_factors", "voltage_factors")))


def _weighed(spans: dict[str, np.ndarray], factors: np.ndarray) -> dict[str, np.ndarray]:
    per_km = spans.keys() & {"line_ignition_per_km", "line_risk_per_km"}
    return spans | {name: spans[name] * factors for name in per_km}
