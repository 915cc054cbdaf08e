"""Daily fire-risk rasters from the champion model."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fire_ops.errors import FireOpsError
from fire_ops.occurrence.model import Facts, OccurrenceModel
from fire_ops.products.base import Contents, Daily, Recipe
from fire_ops.products.features import FeatureGrid
from fire_ops.products.layers import RegionGrid, StaticLayers
from fire_ops.schema.classes import DANGER, Level
from fire_ops.store import Provenance, formats, geotiff
from fire_ops.threads import side_by_side

if TYPE_CHECKING:
    from fire_ops.registry import Version


class FireRisk(Daily):
    """The champion's chance of a fire in each cell, and its class."""

    region_grid: RegionGrid
    static_layers: StaticLayers
    feature_grid: FeatureGrid

    @cached_property
    def champion(self) -> "Version":
        """Looked up once, so that one run uses one model."""
        return self.context.registry.require_champion("occurrence")

    @cached_property
    def model(self) -> OccurrenceModel:
        model = self.context.registry.load(self.champion)
        model.require_setting(self.region_grid.grid, self.region.dates.reference_years)
        model.require_ground(self.feature_grid.cell_features.static, self.region.utc_offset_hours)
        return model

    def recipes(self, days: Sequence[date]) -> dict[date, Recipe]:
        inputs = self.champion.checksum, self.static_layers.digest()
        facts = self.feature_grid.facts_of(self.champion, Facts, lambda: self.model.facts)
        about: Provenance = {
            "model": self.champion.name,
            "model_version": self.champion.number,
            "label": facts.label,
        }
        return {
            day: self.recipe(
                (inputs, features.digest),
                **features.provenance,
                **about,
                in_training=int(facts.trained_on(day)),
            )
            for day, features in self.feature_grid.require(days).items()
        }

    def make(self, recipes: dict[date, Recipe]) -> Iterator[tuple[date, Contents]]:
        return side_by_side(lambda day: (day, self._files(day, recipes[day].provenance)), recipes)

    def _files(self, day: date, provenance: Provenance) -> Contents:
        grid, model = self.region_grid.grid, self.model
        if provenance.get("disbelieved"):
            probability = np.full(grid.size, np.nan, np.float32)
        else:
            probability = model.on_day(day, self.feature_grid.at_cells(day, names=model.facts.features))
            if np.isnan(probability).all():
                raise FireOpsError(f"No cell has all its features on {day}: check that day's weather.")
        description, classes = f"Daily chance of {model.facts.label}", model.classify(probability)
        return {
            "probability.tif": geotiff.write(grid, probability, description, provenance),
            "probability.qml": formats.qgis_style(DANGER, model.facts.class_breaks),
            "class.tif": geotiff.write(grid, classes, "Danger class", provenance, DANGER),
            "class.qml": formats.qgis_style(DANGER),
        }

    def classes(self, day: date) -> tuple[np.ndarray, dict[int, Level]]:
        return self.read(day)["danger_class"], DANGER

    def read(self, day: date) -> dict[str, np.ndarray]:
        """Return each cell's `probability` and `danger_class`."""
        return {
            name: geotiff.read(self.region_grid.grid, self.store.read(self.name, day, suffix))
            for name, suffix in (("probability", "probability.tif"), ("danger_class", "class.tif"))
        }
