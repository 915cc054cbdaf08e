"""Which spans the fires that burn now threaten, and how gravely."""

from collections.abc import Callable

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from fire_ops.spread.incidents import Fires
from fire_ops.spread.reach import RANGE_M

NEAR, THREATENED, LIKELY, AT_THE_LINE = range(4)
LIKELY_CHANCE = 0.25
AT_THE_LINE_M = 500
"""Nearer than this, a detection's position cannot tell on which side of the line it lies."""
CLOSING_M = 500
"""A smaller step is only the scatter of the pixels."""
STEP_M = 200
"""Between the points of a span from which its nearest detection is sought."""
APART_M = 1e9
"""Along a third axis, so that one search tree keeps the incidents apart."""
RECENT_H, FRESH_H = 12, 24
"""A fire that has gone unseen for longer has been missed by two passes, or by all of a day's."""
IMPORTANCE = ["is_fresh", "severity", "is_recent", "consequence", "voltage_kv", "reach_chance"]
"""What puts lines in order, the highest first."""
OF_LINE = ["severity", "consequence", "voltage_kv", "reach_chance"]
"""A line has the highest of its spans."""

Chances = Callable[[Fires, np.ndarray, np.ndarray], pd.DataFrame]
"""Gives the `reach_chance` of projected points, and the `incident` that threatens each most."""


def exposed_spans(fires: Fires, spans: gpd.GeoDataFrame, chances: Chances, within_m: float) -> pd.DataFrame:
    """Pair each projected span with the active incident that threatens it most, and with any other `within_m`.

    Gives `incident`, `span` (a position in `spans`), `distance_m`, `closer_m` (than before the last pass), `trend`,
    the span's `reach_chance`, `is_main`, the nearest detection's `fire_longitude` and `fire_latitude`, and the
    incident's `unseen_h`.
    """
    detections, shapes = fires.detections, spans.geometry.to_numpy()
    active = detections[detections["is_active"]]
    near = _around(shapes, active, max(RANGE_M, within_m))
    nearest = _points(active)[_nearest(shapes[near], active)]
    x_m, y_m = shapely.get_coordinates(shapely.shortest_line(shapes[near], nearest))[::2].T
    main = pd.DataFrame({"incident": pd.array([], "str"), "reach_chance": []})
    main = (chances(fires, x_m, y_m)[main.columns] if len(near) else main).assign(span=near)

    numbers, ids = pd.factorize(active["incident"], sort=True)
    order = np.argsort(numbers, kind="stable")
    clusters = shapely.multipoints(_points(active)[order], indices=numbers[order]) if len(ids) else shapes[:0]
    cluster, span = shapely.STRtree(shapes[near]).query(clusters, "dwithin", within_m)
    others = pd.DataFrame({"incident": ids[cluster], "span": near[span], "is_main": False})
    pairs = pd.concat([main[["incident", "span"]].dropna().assign(is_main=True), others])
    pairs = pairs.drop_duplicates(["incident", "span"]).merge(main[["span", "reach_chance"]], on="span")

    own = shapes[pairs["span"]]
    fire = active.iloc[_nearest(own, active, pairs["incident"])]
    distance_m = shapely.distance(own, _points(fire))
    closer_m = (_distance_before_m(own, detections, pairs["incident"]) - distance_m).clip(0)
    return pairs.assign(
        unseen_h=unseen_h(fires).reindex(pairs["incident"]).to_numpy(),
        distance_m=distance_m,
        closer_m=closer_m,
        trend=pd.array(
            np.select([np.isnan(closer_m), closer_m >= CLOSING_M], ["new", "closing"], "steady"), "str"
        ),
        fire_longitude=fire["longitude"].to_numpy(),
        fire_latitude=fire["latitude"].to_numpy(),
    )


def unseen_h(fires: Fires) -> pd.Series:
    """Return the hours since each incident was last seen."""
    now = pd.Timestamp(fires.at).tz_convert(None)
    return (now - fires.incidents["last_seen"]) / pd.Timedelta(hours=1)


def unknown_chances(fires: Fires, x_m: np.ndarray, y_m: np.ndarray) -> pd.DataFrame:
    """Stand in for a model that failed: give no chance, and the nearest incident."""
    active = fires.detections[fires.detections["is_active"]]
    _, nearest = KDTree(active[["x_m", "y_m"]]).query(np.c_[x_m, y_m])
    return pd.DataFrame({"incident": active["incident"].array[nearest], "reach_chance": np.nan})


def severity(exposed: pd.DataFrame, least_chance: float, within_m: float) -> np.ndarray:
    """Grade the rows of `exposed_spans`. From `THREATENED` up, they alert."""
    chance, distance_m = exposed["reach_chance"].where(exposed["is_main"]), exposed["distance_m"]
    alerts = (chance >= least_chance) | (distance_m <= within_m)
    return np.select(
        [~alerts, distance_m < AT_THE_LINE_M, chance >= LIKELY_CHANCE],
        [NEAR, AT_THE_LINE, LIKELY],
        THREATENED,
    )


def by_importance(threats: pd.DataFrame) -> pd.DataFrame:
    """Put fires that still burn first, then the gravest lines, and on each line its nearest threatened span."""
    rows = threats.reset_index(drop=True)
    keys = rows.groupby(["incident", "line_id"])[OF_LINE].transform("max")
    keys = keys.assign(
        is_fresh=rows["unseen_h"] <= FRESH_H,
        is_recent=rows["unseen_h"] <= RECENT_H,
        threatened=rows["threatened"],
        nearness=-rows["distance_m"],
    )
    return threats.iloc[keys.sort_values([*IMPORTANCE, "threatened", "nearness"], ascending=False).index]


def by_line(exposed: pd.DataFrame) -> pd.DataFrame:
    """Return the first span of each incident and line, in order, with the line's highest grade and chance."""
    rows = by_importance(exposed.assign(threatened_km=exposed["length_m"] / 1000 * exposed["threatened"]))
    line = rows.groupby(["incident", "line_id"])
    worst = {name: line[name].transform("max") for name in ("severity", "threatened", "reach_chance")}
    rows = rows.assign(**worst, threatened_km=line["threatened_km"].transform("sum"))
    return rows.drop_duplicates(["incident", "line_id"])


def _points(detections: pd.DataFrame) -> np.ndarray:
    return shapely.points(detections[["x_m", "y_m"]].to_numpy())


def _around(shapes: np.ndarray, detections: pd.DataFrame, within_m: float) -> np.ndarray:
    """Return the positions of the shapes that may lie within a distance of a detection."""
    low, high = np.hsplit(shapely.bounds(shapes), 2)
    reach_m, tree = within_m + np.linalg.norm(high - low, axis=1) / 2, KDTree(detections[["x_m", "y_m"]])
    distance_m, _ = tree.query((low + high) / 2, distance_upper_bound=reach_m.max(initial=0) + 1)
    return np.flatnonzero(distance_m <= reach_m)


def _nearest(shapes: np.ndarray, detections: pd.DataFrame, incidents: pd.Series | None = None) -> np.ndarray:
    """Return the position of each shape's nearest detection, among those of its own incident if that is given."""
    steps, shape = shapely.get_coordinates(shapely.segmentize(shapes, STEP_M), return_index=True)
    places = detections[["x_m", "y_m"]].to_numpy()
    if incidents is not None:
        numbers, ids = pd.factorize(detections["incident"])
        places, steps = (
            np.c_[places, APART_M * numbers],
            np.c_[steps, APART_M * ids.get_indexer(incidents)[shape]],
        )
    distance_m, nearest = KDTree(places).query(steps)
    return nearest[pd.Series(distance_m).groupby(shape).idxmin().to_numpy(int)]


def _distance_before_m(shapes: np.ndarray, detections: pd.DataFrame, incidents: pd.Series) -> np.ndarray:
    """Return each shape's distance from its incident before the last pass, or NaN if that was the first."""
    before = detections[detections["pass_utc"] < detections.groupby("incident")["pass_utc"].transform("max")]
    distance_m, seen = np.full(len(shapes), np.nan), incidents.isin(before["incident"]).to_numpy()
    nearest = _points(before)[_nearest(shapes[seen], before, incidents[seen])]
    distance_m[seen] = shapely.distance(shapes[seen], nearest)
    return distance_m
