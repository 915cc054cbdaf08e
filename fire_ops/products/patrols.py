"""The rule that lists a day's spans for patrol. The bulletin, `verify` and the plan all apply this one."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd

from fire_ops.config.patrols import PatrolSettings
from fire_ops.lines.patrols import Budget, crowding, listed
from fire_ops.lines.risk import chance_per_km
from fire_ops.products.catalog import Pipeline

DEFAULT_SHARE = 0.01

SpanValues: TypeAlias = Mapping[str, Any] | pd.DataFrame
"""A day's `corridor_probability`, `line_risk_per_km` or `fwi` for each span, whichever the rule ranks by."""


class PatrolRule:
    """A region's budget on its network. It ranks by `new_fire`, `line_fire` or `fire_weather`."""

    def __init__(
        self,
        settings: PatrolSettings,
        spans: gpd.GeoDataFrame,
        assessed: np.ndarray,
        rank_by: str | None = None,
    ) -> None:
        """Take projected spans. Another `rank_by` than the region's drops its threshold, which has other units."""
        self.spans, self.rank_by = spans, rank_by or settings.rank_by
        self.discounts_crowding = settings.discount_crowding and self.rank_by == "new_fire"
        self.length_km = spans["length_m"].to_numpy() / 1000
        self.network_km = float(self.length_km[assessed].sum())
        self.budget = (
            Budget(threshold=settings.threshold)
            if settings.threshold and self.rank_by == settings.rank_by
            else Budget(settings.km_per_day or (settings.network_share or DEFAULT_SHARE) * self.network_km)
        )

    @classmethod
    def of(cls, pipeline: Pipeline, settings: PatrolSettings | None = None) -> Self:
        lines = pipeline.line_spans
        return cls(settings or pipeline.region.patrols, lines.projected, lines.overlay.assessed)

    def risks(self, values: SpanValues) -> np.ndarray:
        """Return what puts the listed spans in order. Higher is worse, and NaN is unknown."""
        match self.rank_by:
            case "new_fire":
                return chance_per_km(np.asarray(values["corridor_probability"]), 1000 * self.length_km)
            case "line_fire":
                return np.asarray(values["line_risk_per_km"]) * self.spans["consequence"].to_numpy()
        return np.asarray(values["fwi"])

    def scores(self, values: SpanValues) -> np.ndarray:
        """Return what the budget is spent by: the risks, discounted for crowding if the region asks for that."""
        return self.risks(values) / self._crowding if self.discounts_crowding else self.risks(values)

    def listed(self, values: SpanValues, budgets: Sequence[Budget] = ()) -> list[np.ndarray]:
        """Mark the day's listed spans for each budget, or for the region's alone."""
        return listed(self.scores(values), self.length_km, budgets or [self.budget])

    @cached_property
    def _crowding(self) -> np.ndarray:
        return crowding(self.spans.geometry.to_numpy())
