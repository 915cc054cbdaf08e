"""All that is known on the day of issue: what the bulletin and the alerts are written from."""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd

from fire_ops.classes import DANGER, FIRE_WEATHER, NOT_ASSESSED, Level
from fire_ops.config import Region
from fire_ops.days import DAY
from fire_ops.features.grid import Grid
from fire_ops.lines.drivers import Driver
from fire_ops.lines.fires import severity
from fire_ops.lines.ranking import rank_lines
from fire_ops.store import Provenance


@dataclass
class DayRisk:
    day: date
    provenance: Provenance
    cells: dict[str, np.ndarray]
    """`danger_class`, and `line_class` and `lift` where there are any."""
    spans: pd.DataFrame | None
    drivers: dict[int, list[Driver]] = field(default_factory=dict)
    """By position in `spans`, for the worst spans of the top lines."""

    @property
    def has_model(self) -> bool:
        """Without one, the danger classes are those of the Fire Weather Index, and no chance is known."""
        return "model" in self.provenance

    @cached_property
    def lines(self) -> pd.DataFrame:
        return rank_lines(self.spans, "corridor_probability" if self.has_model else "fwi")

    @cached_property
    def has_assessed_spans(self) -> bool:
        return self.spans is not None and bool((self.spans["line_class"] != NOT_ASSESSED).any())


@dataclass
class Situation:
    region: Region
    grid: Grid
    outline: gpd.GeoSeries
    issue_day: date
    issued_at: datetime
    days: list[DayRisk]
    yesterday: DayRisk | None
    """The day before the first of `days`."""
    notices: dict[str, list[str]]
    spans: gpd.GeoDataFrame | None
    """In the grid's projection, with `longitude`, `latitude`, `district` and `nearest_town`."""
    line_warnings: list[str]
    districts: gpd.GeoDataFrame
    cell_districts: np.ndarray
    towns: gpd.GeoDataFrame
    fires: pd.DataFrame | None
    """None if active fires are unknown."""
    near_lines: pd.DataFrame | None

    @property
    def today(self) -> DayRisk:
        return self.days[0]

    @property
    def threats(self) -> pd.DataFrame | None:
        """The rows of `near_lines` that are near enough for an alert, the gravest first."""
        if (near := self.near_lines) is None:
            return None
        near = near[near["distance_m"] <= self.region.alerts.fire_distance_m]
        return near.assign(severity=severity(near)).sort_values(
            ["severity", "distance_m"], ascending=[False, True]
        )

    @property
    def is_stale(self) -> bool:
        return self.today.day < self.issue_day

    @property
    def danger_scale(self) -> tuple[str, dict[int, Level]]:
        """The classes' section in the catalogues, and the classes."""
        return ("danger", DANGER) if self.today.has_model else ("fire_weather", FIRE_WEATHER)


def overdue_at(region: Region, issue_day: date) -> datetime:
    """Return the time by which a newer bulletin should have replaced that of `issue_day`."""
    next_run = datetime.combine(issue_day + DAY, region.nightly_time, region.timezone)
    return next_run + region.bulletin.overdue_after_hours / 24 * DAY


def fire_reach_m(region: Region) -> float:
    """Return how near a line a listed fire is. A fire that raises an alert is always listed."""
    return max(region.bulletin.fire_distance_m, region.alerts.fire_distance_m)
