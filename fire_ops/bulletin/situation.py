"""All that is known on the day of issue: what the bulletin and the alerts are written from."""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.config import Region
from fire_ops.features.grid import Grid
from fire_ops.features.plausibility import Doubt
from fire_ops.lines.drivers import Driver
from fire_ops.lines.ranking import assessed_m, rank_lines, span_chance_per_km, weighted_risk
from fire_ops.products.threats import Burning
from fire_ops.schema.classes import DANGER, FIRE_WEATHER, NOT_ASSESSED, UNKNOWN, Level
from fire_ops.schema.days import DAY, between
from fire_ops.store import Provenance

NO_MAPS = "risk_maps"
"""The notice of a night that could give only fire weather in spite of a champion, or not even that."""


@dataclass
class DayRisk:
    """One day's maps and spans."""

    day: date
    provenance: Provenance
    cells: dict[str, np.ndarray]
    """`danger_class`, and `line_class`, `wind_rule_class` and `lift` where there are any."""
    spans: pd.DataFrame | None
    drivers: dict[int, list[Driver]] = field(default_factory=dict)
    """By position in `spans`, for the worst spans of the top lines."""
    risk_drivers: dict[int, list[Driver]] = field(default_factory=dict)
    """The same for the learned risk of starting a fire."""
    steps: xr.Dataset | None = None
    """The forecast's gusts and humidity within the day."""

    @property
    def has_model(self) -> bool:
        """Without one, the danger classes are those of the Fire Weather Index, and no chance is known."""
        return "model" in self.provenance

    @property
    def has_learned_risk(self) -> bool:
        return "ignition_model" in self.provenance

    @property
    def classed_by(self) -> str:
        """What `line_class` comes from: `learned_risk` or `wind_rule`."""
        return str(self.provenance.get("line_class_by", "wind rule")).replace(" ", "_")

    @property
    def riskiest_lines(self) -> pd.DataFrame:
        """The lines with a known learned risk, the worst first."""
        return self.lines.dropna(subset="weighted_risk").sort_values("risk_order")

    def score(self, state: str) -> np.ndarray:
        """Return what puts the spans of a watched state in order. Higher is worse."""
        is_learned = state == "high" and self.classed_by == "learned_risk"
        return (weighted_risk if is_learned else span_chance_per_km)(self.spans)

    @cached_property
    def lines(self) -> pd.DataFrame:
        return rank_lines(self.spans, by_weather=not self.has_model)

    @cached_property
    def has_assessed_spans(self) -> bool:
        return self.spans is not None and bool((self.spans["line_class"] != NOT_ASSESSED).any())

    @property
    def unknown_spans(self) -> pd.DataFrame:
        """The spans in the region whose danger or risk of starting a fire is unknown."""
        assert self.spans is not None
        unknown = self.spans["danger_class"] == UNKNOWN
        if self.has_model:
            unknown |= self.spans["line_class"] == UNKNOWN
        if self.classed_by == "learned_risk":  # a span may be High in one cell, and unknown in the next
            unknown |= self.spans["line_risk_per_km"].isna()
        return self.spans[unknown & (assessed_m(self.spans) > 0)]


@dataclass
class Situation:
    """The days shown, the network, the fires, and what went wrong."""

    region: Region
    grid: Grid
    outline: gpd.GeoSeries
    issue_day: date
    issued_at: datetime
    is_replay: bool
    """Made after its day, as of `issued_at`. Nobody was given it then."""
    days: list[DayRisk]
    yesterday: DayRisk | None
    """The day before the first of `days`."""
    notices: dict[str, list[str]]
    doubts: dict[date, Doubt]
    """On the weather of the days shown, and of the month before."""
    days_with_holes: list[date]
    """The days just before those shown on which part of the region had no weather."""
    newest_observed_day: date | None
    unmapped: np.ndarray
    """Marks the cells that lack terrain, cover or weather on every day, as at sea."""
    unmapped_spans: np.ndarray
    """The positions of the spans that run through one."""
    spans: gpd.GeoDataFrame | None
    """In the grid's projection, with `longitude`, `latitude`, `district` and `nearest_town`."""
    assets: pd.DataFrame
    """The user's own columns, by span."""
    line_warnings: list[str]
    districts: gpd.GeoDataFrame
    cell_districts: np.ndarray
    towns: gpd.GeoDataFrame
    burning: Burning
    fires_since: date
    """Fires from this day on are shown, even those that are too old to count as burning."""
    vanished: pd.DataFrame
    """The spans that lately left the line files."""

    @property
    def today(self) -> DayRisk:
        return self.days[0]

    @property
    def fires(self) -> pd.DataFrame | None:
        """The detections of the incidents, or None if the source could not be asked."""
        return self.burning.detections if self.burning.is_known else None

    @property
    def fires_known_until(self) -> datetime | None:
        return self.burning.known_until

    @property
    def unsure_near_lines(self) -> int:
        return self.burning.unsure_near_lines

    @property
    def is_stale(self) -> bool:
        return self.today.day < self.issue_day

    @property
    def missing_days(self) -> list[date]:
        """The days ahead that the outlook should hold, and does not."""
        ahead = self.region.forecast.days_ahead if self.region.forecast else 0
        shown = {risk.day for risk in self.days}
        return [
            day for day in between(self.issue_day + DAY, self.issue_day + ahead * DAY) if day not in shown
        ]

    def lost_share(self, risk: DayRisk) -> float:
        """Return the share of the region that is unknown on that day, but not on every day."""
        return float(np.mean((risk.cells["danger_class"] == UNKNOWN) & ~self.unmapped))

    def lost_spans(self, risk: DayRisk) -> pd.DataFrame:
        """Return the spans that are unknown on that day, but not on every day."""
        if risk.spans is None:
            return pd.DataFrame()
        return risk.unknown_spans.drop(self.unmapped_spans, errors="ignore")

    @property
    def danger_scale(self) -> tuple[str, dict[int, Level]]:
        """The classes' section in the catalogues, and the classes."""
        return ("danger", DANGER) if self.today.has_model else ("fire_weather", FIRE_WEATHER)


def overdue_at(region: Region, issue_day: date) -> datetime:
    """Return the time by which a newer bulletin should have replaced that of `issue_day`."""
    return region.night_of(issue_day + DAY) + region.bulletin.overdue_after_hours / 24 * DAY
