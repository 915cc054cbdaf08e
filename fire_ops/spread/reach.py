"""What it means that a fire reaches a place, and how the fires around a place are measured.

No measure counts detections. Power is summed within a pass, which gives the same for one large pixel as for the
small ones that make it up, and of several passes the strongest counts, so a further satellite adds no power.
"""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.spread.incidents import ACTIVE_FOR, LOOK_BACK, MODIS_PIXEL_M, pass_times, pixel_widths_m

REACHED_M = 1000
HORIZON = timedelta(hours=48)
RANGE_M = 20_000
"""Farther than this from every active detection, the chance is zero."""
UNSTATED_MW = 70
"""The power of a recorded or reported fire: about that of the mean MODIS pixel in Spain."""
NEAREST_KM = 0.5
TO_EDGE = 2 / np.pi
"""How far a square reaches from its middle towards a distant place, on average, in widths."""
ONE_FIRE_KM = 5
NIGHT_HOURS = (19, 7)
"""By the sun. A fire that burns through the night has outrun the crews."""
SQUARE_M, NEIGHBOURHOOD_M = 5000, 60_000
PAIRS_AT_ONCE = 1_000_000
NO_DELAY = timedelta(0)
HOUR = np.timedelta64(1, "h")
MEASURES = (
    *("nearest_m", "distance_km", "burnt_distance_km", "fresh_distance_km"),
    *("heat", "close_heat", "night_heat", "power_mw", "east", "north", "strongest"),
)


def measures(detections: pd.DataFrame, points: pd.DataFrame, delay: timedelta = NO_DELAY) -> pd.DataFrame:
    """Measure the `located` detections of the `LOOK_BACK` before each point's `time_utc`, from its `x_m` and `y_m`.

    Leaves out the points with no active detection in range. `strongest` is the position of the one that threatens
    a point most, and `east` and `north` give the mean direction in which the heat would travel to it.
    In a replay, a detection is known only after the `delay`.
    """
    passes = pd.DataFrame(
        {"start": pass_times(detections, np.zeros(len(detections))), "by": detections["satellite"]}
    )
    number = passes.groupby(["start", "by"], dropna=False).ngroup().to_numpy()
    sun_hour = _sun_hour(detections["time_utc"], detections["longitude"].to_numpy())
    # A small pixel at the fire's edge lies nearer than the middle of the large one that would hold it.
    smaller_m = (MODIS_PIXEL_M - pixel_widths_m(detections)) * detections["satellite"].notna()
    seen = detections[["time_utc", "x_m", "y_m"]].assign(
        position=np.arange(len(detections)),
        number=number,
        mw=detections["frp_mw"].fillna(UNSTATED_MW).clip(lower=0.01),
        at_night=(sun_hour >= NIGHT_HOURS[0]) | (sun_hour < NIGHT_HOURS[1]),
        setback_km=smaller_m * TO_EDGE / 1000,
    )
    seen = seen.iloc[np.argsort(number, kind="stable")]
    columns = {name: seen[name].to_numpy() for name in seen.columns}
    found = np.full((len(points), len(MEASURES)), np.nan)
    for point, row, *apart in _pairs(seen, points, RANGE_M, delay):
        own = {name: columns[name][row] for name in ("position", "number", "mw", "at_night", "setback_km")}
        found[np.unique(point)] = _measured(point, own, *apart)
    table = pd.DataFrame(found, points.index, MEASURES)
    table = table[np.isfinite(table["nearest_m"])].astype({"strongest": int})
    points, longitude = points.loc[table.index], detections["longitude"].to_numpy()[table["strongest"]]
    # The same fire has more ahead of it at dawn than at dusk.
    morning = np.sin(_sun_hour(points["time_utc"], longitude) / 24 * 2 * np.pi)
    return table.assign(morning=morning, fires_around=_fires_around(detections, points, delay))


def runs(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count from each start up to its end. Return the run that each number belongs to, and the numbers."""
    lengths = ends - starts
    run = np.repeat(np.arange(len(starts)), lengths)
    return run, np.arange(len(run)) + (ends - lengths.cumsum())[run]


def _sun_hour(times_utc: pd.Series, longitude: np.ndarray) -> pd.Series:
    return ((times_utc - times_utc.dt.normalize()) / HOUR + longitude / 15) % 24


def _measured(
    point: np.ndarray,
    own: dict[str, np.ndarray],
    east_km: np.ndarray,
    north_km: np.ndarray,
    age_h: np.ndarray,
) -> np.ndarray:
    """Take pairs in the order of their points and passes, and return a row of `MEASURES` for each point."""
    is_first = np.diff(point, prepend=-1) > 0
    firsts, of_point = np.flatnonzero(is_first), is_first.cumsum() - 1
    passes = np.flatnonzero(is_first | (np.diff(own["number"], prepend=-1) != 0))

    def least(values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, firsts)

    def strongest_pass(values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(np.add.reduceat(values, passes), np.flatnonzero(is_first[passes]))

    square_km2, is_active = east_km**2 + north_km**2, age_h < ACTIVE_FOR / timedelta(hours=1)
    apart_km = np.sqrt(square_km2)
    km = (apart_km + own["setback_km"]).clip(NEAREST_KM)
    of_day = np.exp(-age_h / 24)  # what is left of a detection's weight
    of_hours = (of_day**2) ** 2
    heat, close_heat = own["mw"] / (square_km2 + 1), own["mw"] / (square_km2 + 4) ** 2

    threat = np.where(is_active, close_heat * of_day**2, 0)
    best = np.flatnonzero(threat == np.maximum.reduceat(threat, firsts)[of_point])
    best = best[np.diff(of_point[best], prepend=-1) > 0]
    beside_km2 = (east_km - east_km[best][of_point]) ** 2 + (north_km - north_km[best][of_point]) ** 2
    weight = heat * of_day**2
    weight /= np.add.reduceat(weight, firsts)[of_point] * apart_km.clip(NEAREST_KM)
    return np.column_stack(
        [
            least(np.where(is_active, apart_km, np.inf)) * 1000,
            least(np.where(is_active, km, np.inf)),
            least(km),
            least(km / of_day),
            strongest_pass(heat * of_hours),
            strongest_pass(close_heat * of_day),
            strongest_pass(heat * of_day * own["at_night"]),
            strongest_pass(own["mw"] * np.exp(-beside_km2 / ONE_FIRE_KM**2) * of_hours),
            np.add.reduceat(weight * east_km, firsts),
            np.add.reduceat(weight * north_km, firsts),
            own["position"][best],
        ]
    )


def _fires_around(detections: pd.DataFrame, points: pd.DataFrame, delay: timedelta) -> np.ndarray:
    """Count the squares with fire on each recent day, around each point's square: fires come on the same days."""
    keys = (detections[["x_m", "y_m"]] // SQUARE_M).assign(day=detections["time_utc"].dt.normalize())
    middles = (points[["x_m", "y_m"]] // SQUARE_M + 0.5) * SQUARE_M
    middles["time_utc"] = points["time_utc"]
    square, squares = (
        middles.groupby(list(middles), sort=False).ngroup().to_numpy(),
        middles.drop_duplicates(),
    )
    counts = np.zeros(len(squares))
    for point, _, _, _, age_h in _pairs(detections[~keys.duplicated()], squares, NEIGHBOURHOOD_M, delay):
        np.add.at(counts, point, np.exp(-age_h / 24) * (age_h < ACTIVE_FOR / timedelta(hours=1)))
    return counts[square]


def _pairs(
    detections: pd.DataFrame, points: pd.DataFrame, within_m: float, delay: timedelta
) -> Iterator[tuple[np.ndarray, ...]]:
    """Pair the points with the detections that they may know of, a tile at a time, keeping the order of both.

    Yields the positions of the point and of the detection, the km east and north to the point, and the age in hours.
    """
    seen_m, asked_m = (rows[["x_m", "y_m"]].to_numpy(float) for rows in (detections, points))
    seen_at, asked_at = (rows["time_utc"].to_numpy("datetime64[us]") for rows in (detections, points))
    tree, look_back = KDTree(seen_m), np.timedelta64(LOOK_BACK)
    for tile, inside in pd.DataFrame(asked_m // within_m).groupby([0, 1]).indices.items():
        middle_m = (np.array(tile) + 0.5) * within_m
        near = np.array(tree.query_ball_point(middle_m, 1.5 * within_m, np.inf, return_sorted=True), int)
        # Passes overlap, so the times are only nearly in order.
        starts = np.maximum.accumulate(seen_at[near]).searchsorted(asked_at[inside] - look_back, "right")
        ends = np.minimum.accumulate(seen_at[near][::-1])[::-1].searchsorted(asked_at[inside], "right")
        batches = np.flatnonzero(np.diff((ends - starts).cumsum() // PAIRS_AT_ONCE)) + 1
        for batch in np.split(np.arange(len(inside)), batches):
            run, number = runs(starts[batch], ends[batch])
            point, row = inside[batch][run], near[number]
            east_km, north_km = ((asked_m[:, axis][point] - seen_m[:, axis][row]) / 1000 for axis in (0, 1))
            age = asked_at[point] - seen_at[row]
            known = (
                (east_km**2 + north_km**2 <= (within_m / 1000) ** 2)
                & (age >= np.timedelta64(delay))
                & (age < look_back)
            )
            if known.any():
                yield point[known], row[known], east_km[known], north_km[known], age[known] / HOUR
