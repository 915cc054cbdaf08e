"""The incidents that burn at one time, and the spans that they threaten."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from functools import cached_property
from typing import TYPE_CHECKING, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops import home
from fire_ops.config import Region
from fire_ops.errors import OutageError, cause_of, going_on
from fire_ops.lines.threats import (
    FRESH_H,
    THREATENED,
    by_importance,
    by_line,
    exposed_spans,
    severity,
    unknown_chances,
    unseen_h,
)
from fire_ops.products.catalog import Pipeline
from fire_ops.products.places import Places
from fire_ops.products.sightings import Sightings, sightings_at
from fire_ops.sources.fires.active_fires import naive_utc
from fire_ops.spread.incidents import Fires, fire_numbers, located, sighted, track
from fire_ops.store import formats

if TYPE_CHECKING:
    from fire_ops.products.reach import Reach

INCIDENTS = "incidents"
LARGE_MW = 1000
"""A fire of this power is large before it has had the time to cover much ground."""
SPAN_COLUMNS = {
    **dict.fromkeys(("span_id", "line_id", "name", "from_tower", "to_tower"), "str"),
    **dict.fromkeys(("voltage_kv", "start_m", "length_m", "corridor_circuits", "consequence"), "float64"),
}


@dataclass(frozen=True)
class Burning:
    """What burns at one time, and what it threatens. Shapes are in the grid's projection."""

    region: Region
    at: datetime
    is_known: bool
    """Whether the source could be asked. If not, empty tables do not mean that nothing burns."""
    known_until: datetime | None
    source_fault: str | None
    """Why there may be fires beyond those that satellites always miss."""
    threat_fault: str | None
    """Why lines may be threatened that are not listed."""
    model: str | None
    """The version of the reach model, or `built-in`, if it gave any chance."""
    has_weather: bool
    """Without the day's weather, the chances are those of a severe day."""
    detections: pd.DataFrame
    """Those of the incidents, with the local time at which each was `seen`."""
    incidents: gpd.GeoDataFrame
    """The most important first, each with its footprint."""
    spans: gpd.GeoDataFrame
    """For each incident, the spans that it threatens, and the nearest of each line that is merely near."""
    assets: pd.DataFrame
    """The user's own columns for those spans, by `span`."""
    unsure_near_lines: int
    """The places near a line with a detection too unsure to count as a fire."""
    ended_reports: frozenset[int] = frozenset()
    """The numbers of the reports that are closed or have expired."""

    @property
    def fault(self) -> str | None:
        return " ".join(filter(None, (self.source_fault, self.threat_fault))) or None

    @cached_property
    def lines(self) -> gpd.GeoDataFrame:
        """A row for each incident and line, in the incidents' order, and in each the most important first."""
        lines = by_line(self.spans)
        rank = pd.Index(self.incidents["incident"]).get_indexer(lines["incident"])
        return lines.iloc[np.argsort(rank, kind="stable")].reset_index(drop=True)

    def lines_of(self, incident: str) -> gpd.GeoDataFrame:
        return self.lines[self.lines["incident"] == incident]

    @property
    def leading(self) -> gpd.GeoDataFrame:
        """The incidents that threaten a line, are large or were reported."""
        return self.incidents.query("threatened_lines > 0 or is_large or is_reported")

    def foremost(self, most: int) -> Self:
        """Return only the first of the named incidents, for a reader who cannot take in thousands."""
        incidents = self.incidents[self.incidents["is_named"]].head(most)
        return replace(
            self, incidents=incidents, spans=self.spans[self.spans["incident"].isin(incidents["incident"])]
        )

    @cached_property
    def threats(self) -> gpd.GeoDataFrame:
        """The rows of `lines` that raise an alert."""
        return self.lines[self.lines["threatened"]]

    @cached_property
    def threatened_spans(self) -> gpd.GeoDataFrame:
        """Each threatened span once, by its position among the region's, the gravest first."""
        spans = by_importance(self.spans[self.spans["threatened"]]).drop_duplicates("span")
        return spans.set_axis(spans["span"].to_numpy())


def burning_at(
    pipeline: Pipeline,
    at: datetime,
    replay: bool = False,
    since: date | None = None,
    sightings: Sightings | None = None,
    places: Places | None = None,
    reach: "Reach | None" = None,
) -> Burning:
    """Assess the fires on disk. Unless this is a `replay`, the incidents are kept, so that their ids last.

    Fires seen from the day `since` on still count as burning. `sightings`, `places` and `reach` spare reading those
    again.
    """
    region, seen = pipeline.region, sightings or sightings_at(pipeline, at, replay)
    fires = _tracked(pipeline, seen, at, keep=seen.is_known and not replay)
    if since:
        fires = _active_since(fires, naive_utc(datetime.combine(since, time(), region.timezone)))
    active, threats = fires.detections[fires.detections["is_active"]], _Threats(pipeline, reach)
    unsure = sighted(located(seen.unsure, pipeline.grid), at).query("is_active")
    spans = threats.network(is_needed=not (active.empty and unsure.empty))
    if places is None:
        places = Places(pipeline.grid)
        with going_on(logging.getLogger(__name__).warning):  # coordinates say it too
            places = Places.of(region, pipeline.grid) if len(active) else places
    exposed = threats.exposed(fires, spans)
    exposed = exposed.join(places.locate(exposed).set_axis(exposed.index))
    incidents = _incidents(region, fires, exposed, places)
    exposed["is_large"] = exposed["incident"].isin(incidents["incident"][incidents["is_large"]])
    return Burning(
        region=region,
        at=at,
        is_known=seen.is_known,
        known_until=seen.known_until,
        source_fault=seen.fault,
        threat_fault=" ".join(threats.faults) or None,
        model=threats.model,
        has_weather=threats.has_weather,
        detections=active.assign(seen=active["time_utc"] + pd.Timedelta(hours=region.utc_offset_hours)),
        incidents=incidents,
        spans=exposed,
        assets=threats.assets.reindex(exposed["span"].unique()),
        ended_reports=seen.ended_reports,
        unsure_near_lines=_places_near(unsure, spans, listed_within_m(region)),
    )


def listed_within_m(region: Region) -> float:
    """Return how near a line a listed fire is. A fire that raises an alert is always listed."""
    return max(region.bulletin.fire_distance_m, region.alerts.fire_distance_m)


class _Threats:
    """Holds fires against the lines. Where the lines or the model fail, `faults` says so."""

    def __init__(self, pipeline: Pipeline, reach: "Reach | None") -> None:
        self.pipeline, self.reach, self.faults, self.has_weather = pipeline, reach, list[str](), True
        self.model: str | None = None
        self.assets = pd.DataFrame()

    def network(self, is_needed: bool) -> gpd.GeoDataFrame:
        """Return the projected spans, which take seconds to read."""
        if self.pipeline.region.lines and is_needed:
            with going_on(lambda cause: self.faults.append(f"The lines cannot be read: {cause}")):
                self.assets = self.pipeline.line_spans.assets
                return self.pipeline.line_spans.projected[[*SPAN_COLUMNS, "geometry"]]
        empty = pd.DataFrame(columns=list(SPAN_COLUMNS)).astype(SPAN_COLUMNS)
        return gpd.GeoDataFrame(empty, geometry=[], crs=self.pipeline.grid.crs)

    def exposed(self, fires: Fires, spans: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
        region = self.pipeline.region
        rows = exposed_spans(fires, spans, self._chances, region.alerts.fire_distance_m)
        rows["severity"] = severity(rows, region.alerts.reach_chance, region.alerts.fire_distance_m)
        rows["threatened"] = rows["severity"] >= THREATENED
        rows = rows[rows["threatened"] | (rows["distance_m"] <= listed_within_m(region))]
        rows = spans.iloc[rows["span"]].set_axis(rows.index).join(rows).sort_values(["distance_m", "span"])
        is_nearest = ~rows.duplicated(["incident", "line_id"])
        return rows[rows["threatened"] | is_nearest].reset_index(drop=True)

    def _chances(self, fires: Fires, x_m: np.ndarray, y_m: np.ndarray) -> pd.DataFrame:
        from fire_ops.products.reach import Reach  # slow to import, and most rounds need no chance

        try:
            reach = self.reach or Reach(self.pipeline)
            chances = reach.chances(fires, x_m, y_m)
            self.model, self.has_weather = str(reach.version), reach.has_weather(fires.at)
        except Exception as error:  # not even an outage of the registry may hide a fire at a line
            self.faults.append(f"The chances are unknown, so only distances count: {cause_of(error)}")
            return unknown_chances(fires, x_m, y_m)
        return chances


def _tracked(pipeline: Pipeline, seen: Sightings, at: datetime, keep: bool) -> Fires:
    """A fire that is stamped ahead of the clock is on file, so it burns now."""
    rows, store = seen.fires.assign(time_utc=seen.fires["time_utc"].clip(upper=naive_utc(at))), pipeline.store
    if not keep:
        return track(rows, pipeline.grid, at)
    with home.lock(pipeline.region.name, INCIDENTS):
        path, earlier = store.path(INCIDENTS, None, "parquet"), None
        with suppress(KeyError, ValueError, OSError):  # without them, an id follows from the first detection
            earlier = formats.from_geoparquet(store.fetch([path])[path]).set_index("incident")
        fires = track(rows, pipeline.grid, at, None if earlier is None else earlier.to_crs(pipeline.grid.crs))
        with suppress(OutageError):  # a full disk must not cost the alert
            store.write(path, formats.to_geoparquet(fires.incidents.reset_index(), {}))
    return fires


def _active_since(fires: Fires, start_utc: datetime) -> Fires:
    rows = fires.detections
    rows = rows.assign(is_active=rows["is_active"] | (rows["time_utc"] >= start_utc))
    is_active = fires.incidents.index.isin(rows["incident"][rows["is_active"]])
    return Fires(fires.at, rows, fires.incidents.assign(is_active=is_active))


def _incidents(region: Region, fires: Fires, exposed: pd.DataFrame, places: Places) -> gpd.GeoDataFrame:
    """Describe the active incidents: the leading ones, fresh before old, and then those near a line."""
    found = fires.incidents[fires.incidents["is_active"]].drop(columns="is_active")
    reports = fires.detections.dropna(subset="report").groupby("incident")
    lines = by_line(exposed)
    threats = lines[lines["threatened"]]
    found = found.rename(columns={"power_mw": "frp_mw"}).assign(
        **{
            name: found[name].dt.tz_localize("UTC").dt.tz_convert(region.timezone)
            for name in ("first_seen", "last_seen")
        },
        has_time=fires.detections.groupby("incident")["has_time"].last().reindex(found.index),
        is_large=(found["area_ha"] >= region.watch.large_fire_ha) | (found["peak_power_mw"] >= LARGE_MW),
        is_fresh=unseen_h(fires).reindex(found.index) <= FRESH_H,
        is_reported=found.index.isin(list(reports.groups)),
        reports=reports["report"].agg(_joined).reindex(found.index).astype("str"),
        note=reports["note"].agg(_joined).reindex(found.index).astype("str").replace("", None),
        threatened_lines=threats["incident"].value_counts().reindex(found.index, fill_value=0),
    )
    found["is_named"] = found.index.isin(lines["incident"]) | found["is_large"] | found["is_reported"]
    leading = [
        *threats["incident"],
        *found.index[found["is_reported"]],
        *found[found["is_large"]].sort_values("area_ha", ascending=False).index,
    ]
    fresh = set(found.index[found["is_fresh"]])
    order = [
        *sorted(leading, key=lambda incident: incident not in fresh),
        *lines.sort_values("distance_m")["incident"],
        *found.index,
    ]
    found = found.loc[list(dict.fromkeys(order))].reset_index()
    points = shapely.points(np.column_stack(places.grid.project(found["longitude"], found["latitude"])))
    return found.drop(columns=["longitude", "latitude"]).join(places.describe(points))


def _joined(values: pd.Series) -> str:
    return ", ".join(str(value) for value in values if value)


def _places_near(detections: pd.DataFrame, spans: gpd.GeoDataFrame, within_m: float) -> int:
    if detections.empty:
        return 0
    points = shapely.points(detections[["x_m", "y_m"]].to_numpy())
    near, _ = spans.sindex.nearest(points, max_distance=within_m)
    return len(set(fire_numbers(detections)[0][near]))
