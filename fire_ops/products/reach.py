"""The chance that the fires which burn at one time reach given places."""

import logging
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import MODELS, Pipeline
from fire_ops.products.features import FeatureGrid
from fire_ops.products.outlook import Outlook, issue_days
from fire_ops.schema.days import DAY, between
from fire_ops.sources.fires.active_fires import naive_utc
from fire_ops.spread.incidents import Fires
from fire_ops.spread.model import DAILY, GROUND, ReachModel
from fire_ops.spread.reach import NO_DELAY, RANGE_M, REACHED_M, measures

if TYPE_CHECKING:
    from fire_ops.registry import Version

BUILT_IN = "built-in"
OLDEST_FORECAST = 3 * DAY
APART_M = 10 * RANGE_M
"""Along a third axis, so that one search tree keeps the incidents apart."""


class Reach:
    """The region's reach champion, or the built-in model that stands in for it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.region = pipeline, pipeline.region

    @property
    def version(self) -> int | str:
        return self._in_use[0]

    @property
    def model(self) -> ReachModel:
        return self._in_use[1]

    def has_weather(self, at: datetime) -> bool:
        """Tell whether the weather of that local day is known. Without it, the chances are those of a severe day."""
        return bool(self._features_of([at.astimezone(self.region.timezone).date()]))

    def chances(self, fires: Fires, x_m: np.ndarray, y_m: np.ndarray) -> pd.DataFrame:
        """Return each point's `reach_chance`, the `incident` that threatens it most, and its `distance_m` from that."""
        points = pd.DataFrame({"x_m": x_m, "y_m": y_m, "time_utc": naive_utc(fires.at)})
        rows, table = fires.detections, self.table(fires.detections, points)
        numbers, ids = pd.factorize(rows["incident"])
        active = np.c_[rows[["x_m", "y_m"]], numbers * APART_M][rows["is_active"]]
        # A place that is already reached, or that the model has no chance for, goes with the nearest fire.
        _, nearest = KDTree(active[:, :2]).query(np.c_[x_m, y_m], distance_upper_bound=RANGE_M)
        number = pd.Series(np.r_[numbers[rows["is_active"]], -1][nearest])
        strongest = table["strongest"][table["nearest_m"] > REACHED_M]
        number[strongest.index] = numbers[strongest]
        distance_m, _ = KDTree(active).query(
            np.c_[x_m, y_m, number * APART_M], distance_upper_bound=2 * RANGE_M
        )
        return pd.DataFrame(
            {
                "reach_chance": self.scored(table).reindex(points.index, fill_value=0.0),
                "incident": pd.Series(ids).reindex(number).array,
                "distance_m": np.where(number < 0, np.nan, distance_m),
            }
        )

    def table(
        self, detections: pd.DataFrame, points: pd.DataFrame, delay: timedelta = NO_DELAY
    ) -> pd.DataFrame:
        """Add all that the model reads to the rows of `time_utc`, `x_m` and `y_m` that have an active fire in range.

        Training and every use come through here. What is unknown of a row's day or ground is NaN.
        """
        found = measures(detections, points, delay)
        table = points.loc[found.index].join(found)
        table["date"] = (table["time_utc"] + timedelta(hours=self.region.utc_offset_hours)).dt.normalize()
        table["cell"] = self.pipeline.grid.cell_at(table["x_m"].to_numpy(), table["y_m"].to_numpy())
        table[[*DAILY, *GROUND]] = np.nan
        inside = table.loc[table["cell"] >= 0, ["date", "cell"]]
        with suppress(FireOpsError):  # a new region may have fires before it has its ground
            ground = self.pipeline.static_layers.dataset
            for name in GROUND:
                table.loc[inside.index, name] = ground[name].values[self.pipeline.grid.inside][inside["cell"]]
        for features, days in self._features_of(sorted(set(inside["date"].dt.date))).items():
            rows = features.at_rows(inside[inside["date"].isin(pd.DatetimeIndex(days))])
            table.loc[rows.index, list(DAILY)] = rows[list(DAILY)].astype(float)
        return table

    def scored(self, table: pd.DataFrame) -> pd.Series:
        """Return the chances of the rows of a `table`. Without any row, no model is loaded."""
        return pd.Series(self.model(table) if len(table) else [], table.index, float)

    @property
    def setting(self) -> dict[str, str]:
        """What gives a model's inputs their meaning."""
        return {
            "grid.crs": self.pipeline.grid.crs.to_wkt(),
            "dates.reference_years": str(list(self.region.dates.reference_years)),
            "utc_offset_hours": f"{self.region.utc_offset_hours:g}",
        }

    def load(self, version: "Version") -> ReachModel:
        """Load a version, and refuse it if it does not fit the region."""
        model = self.pipeline.registry.load(version)
        if changed := [name for name, value in self.setting.items() if model.training.setting[name] != value]:
            raise FireOpsError(
                f"The region's {', '.join(changed)} changed since the reach model was trained: "
                "check the region file, or train and promote a new one."
            )
        return model

    @cached_property
    def _in_use(self) -> tuple[int | str, ReachModel]:
        """A champion that cannot be used must not leave a burning fire without chances."""
        try:
            if MODELS["reach"].when(self.region) and (champion := self.pipeline.registry.champion("reach")):
                return champion.number, self.load(champion)
        except FireOpsError as error:
            logging.getLogger(__name__).warning("The built-in reach model stands in. %s", error)
        return BUILT_IN, ReachModel.built_in()

    def _features_of(self, days: list[date]) -> dict[FeatureGrid, list[date]]:
        """Find the days' features: the published ones, or else the newest forecast that was issued by then."""
        found = {self.pipeline.feature_grid: _believed(self.pipeline.feature_grid, days)}
        for day in sorted(set(days).difference(*found.values())):
            for issue_day in issue_days(self.pipeline.store, between(day - OLDEST_FORECAST, day))[::-1]:
                if _believed(features := Outlook(self.region, issue_day).feature_grid, [day]):
                    found[features] = [day]
                    break
        return {features: own for features, own in found.items() if own}


def _believed(features: FeatureGrid, days: list[date]) -> list[date]:
    records = {
        day: record for day, record in features.records(days).items() if "doubt" not in record.provenance
    }
    return sorted(records.keys() - features.store.damaged(features.name, records))
