"""The ignition and size models in use: a region's champions, or the built-in ones that stand in for them."""

import json
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fire_ops.config.duty import Thresholds
from fire_ops.errors import FireOpsError
from fire_ops.features.cells import Columns
from fire_ops.line_fires.model import Facts, IgnitionModel, LineFireModel, SizeModel
from fire_ops.line_fires.risk import RiskScale
from fire_ops.products.features import FeatureGrid
from fire_ops.products.line_reference import LineRiskReference
from fire_ops.store import Provenance, fingerprint

if TYPE_CHECKING:
    from fire_ops.registry import Version

BUILT_IN = "built-in"
KINDS: dict[str, type[LineFireModel]] = {"ignition": IgnitionModel, "size": SizeModel}


def with_risk(ignition_per_km: np.ndarray, large_fire_chance: np.ndarray) -> dict[str, np.ndarray]:
    """Return both models' values and their product, by their column names."""
    return {
        "line_ignition_per_km": ignition_per_km,
        "large_fire_chance": large_fire_chance,
        "line_risk_per_km": ignition_per_km * large_fire_chance,
    }


class LearnedRisk:
    """One pair of models, and the class breaks that follow from them."""

    def __init__(self, versions: "dict[str, Version | None]", models: "LineModels") -> None:
        self.versions, self._models = versions, models
        self._facts = {
            kind: models.feature_grid.facts_of(version, Facts, partial(self._own_facts, kind))
            if version
            else KINDS[kind].built_in().facts
            for kind, version in versions.items()
        }
        self.features = sorted({name for facts in self._facts.values() for name in facts.form.features})

    @cached_property
    def ignition(self) -> LineFireModel:
        return self._load("ignition")

    @cached_property
    def size(self) -> LineFireModel:
        return self._load("size")

    @cached_property
    def provenance(self) -> Provenance:
        about: Provenance = {
            f"{kind}_model": version.number if version else BUILT_IN
            for kind, version in self.versions.items()
        }
        about["size_from_ha"] = f"{self._facts['size'].least_area_ha:g}"
        factors = self._facts["ignition"].voltage_factors
        return about | ({"voltage_factors": json.dumps(sorted(factors.items()))} if factors else {})

    @property
    def checksums(self) -> list[str]:
        return [
            version.checksum if version else fingerprint(self._facts[kind].model_dump(exclude_none=True))
            for kind, version in self.versions.items()
        ]

    @cached_property
    def scale(self) -> RiskScale:
        km_days = self._models.reference.km_days(on_network=not self.ignition.is_built_in)
        return RiskScale.of(self.ignition, self.size, km_days)

    def values(self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex) -> dict[str, np.ndarray]:
        """Return the three numbers. Take a date for each cell, or one for all."""
        return with_risk(self.ignition(columns, cells, dates), self.size(columns, cells, dates))

    def classify(self, risk: np.ndarray, limits: Thresholds) -> np.ndarray:
        return self.scale.classify(risk, limits.line_low_share, limits.line_high_share)

    def explain(self, columns: Columns, cells: np.ndarray, dates: pd.DatetimeIndex) -> pd.DataFrame:
        """Return what each feature adds to both scores together."""
        parts = (model.explain(columns, cells, dates) for model in (self.ignition, self.size))
        return next(parts).add(next(parts), fill_value=0)

    def _load(self, kind: str) -> LineFireModel:
        return self._models.load(version) if (version := self.versions[kind]) else KINDS[kind].built_in()

    def _own_facts(self, kind: str) -> Facts:
        return getattr(self, kind).facts


class LineModels:
    """Finds and loads each pair once, so that one run uses one."""

    def __init__(self, feature_grid: FeatureGrid, reference: LineRiskReference) -> None:
        self.feature_grid, self.reference, self.context = feature_grid, reference, feature_grid.context
        self._earlier: dict[tuple[object, ...], LearnedRisk] = {}

    @cached_property
    def champions(self) -> LearnedRisk:
        """A region without a model's records uses the built-in one, whatever the registry holds."""
        records = {"ignition": self.context.region.line_network, "size": self.context.region.fire_sizes}
        return LearnedRisk({kind: self._champion(kind) if records[kind] else None for kind in KINDS}, self)

    def named_in(self, provenance: Provenance) -> LearnedRisk | None:
        """Return the pair that made a day, which after a promotion are not the champions, or None if none did."""
        named = tuple(provenance.get(f"{kind}_model") for kind in KINDS)
        if None in named:
            return None
        if named == tuple(self.champions.provenance[f"{kind}_model"] for kind in KINDS):
            return self.champions  # whose local copies outlast the registry's server
        if named not in self._earlier:
            versions = {
                kind: self.context.registry.version(kind, number) if isinstance(number, int) else None
                for kind, number in zip(KINDS, named, strict=True)
            }
            self._earlier[named] = LearnedRisk(versions, self)
        return self._earlier[named]

    def load(self, version: "Version") -> LineFireModel:
        """Load a version, and refuse it if it does not fit the region."""
        model, region, features = self.context.registry.load(version), self.context.region, self.feature_grid
        grid, static = features.region_grid.grid, features.cell_features.static
        model.require_region(grid, static, region.dates.reference_years, region.utc_offset_hours)
        return model

    def _champion(self, kind: str) -> "Version | None":
        try:
            return self.context.registry.champion(kind)
        except FireOpsError:
            if not self.context.registry.nightly:
                raise
            return None  # MLflow is away and no champion was ever kept, so the last night had none either
