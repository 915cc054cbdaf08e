"""Detections, agency records and phoned-in fires, gathered into incidents whose ids last."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from fire_ops.features.grid import Grid

LOOK_BACK = timedelta(days=5)
ACTIVE_FOR = timedelta(hours=48)
SAME_FIRE_M = 3000
"""Detections this close, also through others, are one fire. A MODIS pixel is 1 to 5 km wide."""
FIRESTORM_MW, PLUME_M = 10_000, 10_000
"""The plume of a fire this strong hides the ground between its body and its heads, as far as this."""
LONGEST_PAUSE = timedelta(hours=72)
"""Cloud and smoke can hide a fire for days. After a longer pause, a fire in the same place is a new one."""
SQUARE_M = 500
"""Detections are linked by the squares that they lie in, so that a dense fire costs no more than its area."""
SAME_PASS = timedelta(minutes=12)
MODIS = ("Terra", "Aqua")
MODIS_PIXEL_M, VIIRS_PIXEL_M = 1000, 375
POINT_M = 4
"""The width of a fire that no satellite saw: it has a place, and adds no area."""
M2_PER_HA = 10_000


class Fires(NamedTuple):
    """What is known of the fires at one time. Times in the tables are naive UTC."""

    at: datetime
    detections: pd.DataFrame
    """Those of the `LOOK_BACK`, oldest first, with `x_m`, `y_m`, `incident`, `pass_utc` and `is_active`."""
    incidents: gpd.GeoDataFrame
    """By id, oldest first. One that is not `is_active` is listed so that it keeps its id if it flares up again."""


def track(
    detections: pd.DataFrame, grid: Grid, at: datetime, earlier: gpd.GeoDataFrame | None = None
) -> Fires:
    """Gather rows of `longitude`, `latitude` and `time_utc`, with any `satellite` and `frp_mw`, into incidents.

    An id names the day and place of the first detection. The `earlier` incidents, of the last round, hand on
    their ids, first sights and footprints. Where fires merge, the oldest id lasts and `merged` lists the others.
    """
    rows = sighted(located(detections, grid), at)
    if earlier is None:
        earlier = _incidents(rows[:0].assign(incident="", pass_utc=rows["time_utc"][:0]), grid)
    fire, earlier_fire = fire_numbers(rows, earlier)
    earlier = earlier.assign(fire=earlier_fire)[np.isin(earlier_fire, fire)]
    firsts = rows.assign(fire=fire).drop_duplicates("fire")
    ids = dict(zip(firsts["fire"], _ids(firsts), strict=True))
    oldest = earlier.sort_values(["first_seen", "incident"]).drop_duplicates("fire")
    ids |= dict(zip(oldest["fire"], oldest.index, strict=True))
    rows["incident"] = pd.Series(fire).map(ids).astype("str")
    rows["pass_utc"] = pass_times(rows, fire)
    incidents = _continued(_incidents(rows, grid), earlier.assign(heir=earlier["fire"].map(ids)))
    incidents["is_active"] = incidents.index.isin(rows["incident"][rows["is_active"]])
    return Fires(at, rows, incidents.sort_values(["first_seen", "incident"]))


def located(detections: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Return the rows in one order whatever theirs was, with `x_m` and `y_m`, and NaN for what a source lacks."""
    rows = detections.reindex(columns=detections.columns.union(["satellite", "frp_mw"], sort=False))
    rows = rows.astype({"satellite": "str", "frp_mw": float, "time_utc": "datetime64[us]"})
    x_m, y_m = grid.project(rows["longitude"].to_numpy(), rows["latitude"].to_numpy())
    rows = rows.assign(x_m=x_m, y_m=y_m)[np.isfinite(x_m + y_m)]
    return rows.sort_values(["time_utc", "longitude", "latitude", "frp_mw"], ignore_index=True)


def sighted(rows: pd.DataFrame, at: datetime) -> pd.DataFrame:
    """Return the `located` rows of the `LOOK_BACK` up to `at`, with `is_active`."""
    now = at.astimezone(UTC).replace(tzinfo=None)
    rows = rows[(rows["time_utc"] > now - LOOK_BACK) & (rows["time_utc"] <= now)]
    return rows.assign(is_active=rows["time_utc"] > now - ACTIVE_FOR).reset_index(drop=True)


def fire_numbers(
    rows: pd.DataFrame, earlier: gpd.GeoDataFrame | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Number the fires of `located` rows, and give each earlier incident the number of the fire that continues it."""
    squares = np.floor(rows[["x_m", "y_m"]].to_numpy() / SQUARE_M)
    order = np.lexsort(squares.T)  # stable, so each square's rows stay in the order of time
    squares, times = squares[order], rows["time_utc"].to_numpy()[order]
    # A spell is one square's detections without a long pause.
    begins = np.ones(len(rows), bool)
    begins[1:] = (squares[1:] != squares[:-1]).any(axis=1) | (np.diff(times) > LONGEST_PAUSE)
    middles_m, first, last = (squares[begins] + 0.5) * SQUARE_M, times[begins], times[np.roll(begins, -1)]
    one, other = KDTree(middles_m).query_pairs(SAME_FIRE_M, output_type="ndarray").T
    if earlier is not None:
        incident, spell = shapely.STRtree(shapely.points(middles_m)).query(
            earlier.geometry.to_numpy(), "dwithin", SQUARE_M
        )
        one, other = np.r_[one, spell], np.r_[other, incident + len(middles_m)]
        first, last = np.r_[first, earlier["first_seen"]], np.r_[last, earlier["last_seen"]]
    linked = np.maximum(first[one] - last[other], first[other] - last[one]) <= LONGEST_PAUSE
    links, spell_of = np.array([one[linked], other[linked]]), np.empty(len(rows), int)
    spell_of[order] = begins.cumsum() - 1
    heads = _heads(rows, _components(links, len(first))[spell_of])
    numbers = _components(np.c_[links, spell_of[heads]], len(first))
    return numbers[spell_of], numbers[len(middles_m) :]


def pass_times(rows: pd.DataFrame, fire: np.ndarray) -> pd.Series:
    """Return when the pass began in which each of the `located` rows was seen. Each satellite makes its own."""
    times = rows["time_utc"]
    seen_by = [pd.Series(fire, rows.index), rows["satellite"].fillna("")]
    begins = ~(times.groupby(seen_by).diff() <= SAME_PASS)
    return times.where(begins).groupby(seen_by).ffill()


def pixel_widths_m(rows: pd.DataFrame) -> np.ndarray:
    """Return the width of each row's pixel at nadir. A fire that no satellite saw counts as the smallest."""
    return np.where(rows["satellite"].isin(MODIS), MODIS_PIXEL_M, VIIRS_PIXEL_M)


def _components(links: np.ndarray, count: int) -> np.ndarray:
    graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return connected_components(graph, directed=False)[1]


def _heads(rows: pd.DataFrame, fire: np.ndarray) -> np.ndarray:
    """Pair the rows around a firestorm with its nearest one in that pass. Return two rows of positions."""
    power_mw = (
        rows["frp_mw"]
        .groupby([pd.Series(fire, rows.index), pass_times(rows, fire), rows["satellite"]])
        .transform("sum")
    )
    storm = np.flatnonzero(power_mw >= FIRESTORM_MW)
    # Along a third axis, an hour is as far as the plume is long.
    hours = (rows["time_utc"] - rows["time_utc"].min()) / timedelta(hours=1)
    places = np.c_[rows[["x_m", "y_m"]], hours * PLUME_M]
    distance_m, nearest = KDTree(places[storm]).query(places, distance_upper_bound=PLUME_M)
    near = np.flatnonzero(np.isfinite(distance_m))
    return np.array([near, storm[nearest[near]]])


def _ids(firsts: pd.DataFrame) -> list[str]:
    return [
        f"{time:%Y%m%d}-{abs(north):.2f}{'NS'[north < 0]}-{abs(east):.2f}{'EW'[east < 0]}"
        for time, east, north in zip(firsts["time_utc"], firsts["longitude"], firsts["latitude"], strict=True)
    ]


def _incidents(rows: pd.DataFrame, grid: Grid) -> gpd.GeoDataFrame:
    """A report from the ground says nothing of power or size, so the satellites' last pass outranks it."""
    half_m = np.where(rows["satellite"].notna(), pixel_widths_m(rows), POINT_M) / 2
    x_m, y_m = rows["x_m"], rows["y_m"]
    rows = rows.assign(pixel=shapely.box(x_m - half_m, y_m - half_m, x_m + half_m, y_m + half_m))
    own, is_pixel = rows.groupby("incident"), rows["satellite"].notna()
    passes = rows["pass_utc"].where(is_pixel | ~is_pixel.groupby(rows["incident"]).transform("any"))
    is_last = passes == passes.groupby(rows["incident"]).transform("max")
    last = rows[is_last]
    off_m = last[["x_m", "y_m"]] - last.groupby("incident")[["x_m", "y_m"]].transform("mean")
    middle = last.loc[(off_m**2).sum(axis=1).groupby(last["incident"]).idxmin()].set_index("incident")
    powers_mw = rows.groupby(["incident", "pass_utc", "satellite"])["frp_mw"].sum(min_count=1)
    before = _footprints(rows[~is_last & is_pixel], middle.index)
    footprints = shapely.union(before, _footprints(last, middle.index))
    area_ha = pd.Series(shapely.area(footprints) / M2_PER_HA, middle.index).where(middle["satellite"].notna())
    columns = {
        "merged": pd.Series([[] for _ in middle.index], middle.index, object),
        "first_seen": own["time_utc"].min(),
        "last_seen": own["time_utc"].max(),
        "longitude": middle["longitude"],
        "latitude": middle["latitude"],
        "detections": own.size(),
        "power_mw": powers_mw.groupby(["incident", "pass_utc"]).max().groupby("incident").last(),
        "peak_power_mw": powers_mw.groupby("incident").max(),
        "area_ha": area_ha,
        "growth_ha": (area_ha - shapely.area(before) / M2_PER_HA).clip(0).where(~shapely.is_empty(before)),
    }
    return gpd.GeoDataFrame(pd.DataFrame(columns, middle.index), geometry=footprints, crs=grid.crs)


def _footprints(rows: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    pixels, of = rows["pixel"].to_numpy(), rows.groupby("incident").indices
    return np.array([shapely.union_all(pixels[of.get(each, [])]) for each in ids], object)


def _continued(incidents: gpd.GeoDataFrame, earlier: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Add what the window has lost: `earlier` names each one's `heir` among the incidents."""
    past, now = earlier.groupby("heir"), incidents.index
    footprints = shapely.union(
        incidents.geometry.to_numpy(),
        _footprints(
            pd.DataFrame({"incident": earlier["heir"].array, "pixel": earlier.geometry.to_numpy()}), now
        ),
    )
    merged = {each: set[str]() for each in now}
    for own, heir, absorbed in zip(earlier.index, earlier["heir"], earlier["merged"], strict=True):
        merged[heir] |= {own, *absorbed} - {heir}
    has_area = incidents["area_ha"].notna() | past["area_ha"].max().reindex(now).notna()
    return incidents.assign(
        merged=pd.Series([sorted(ids) for ids in merged.values()], now, object),
        first_seen=np.fmin(incidents["first_seen"], past["first_seen"].min().reindex(now)),
        peak_power_mw=np.fmax(incidents["peak_power_mw"], past["peak_power_mw"].max().reindex(now)),
        area_ha=pd.Series(shapely.area(footprints) / M2_PER_HA, now).where(has_area),
        geometry=gpd.GeoSeries(footprints, now, incidents.crs),
    )
