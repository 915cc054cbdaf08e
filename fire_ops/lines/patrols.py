"""Which spans a budget lists, and how they fall into places and stretches."""

from collections.abc import Sequence
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import shapely
from scipy.spatial import KDTree

from fire_ops.lines.works import joins_previous

EARTH_RADIUS_M = 6_371_000
PLACE_RADIUS_M = 10_100
"""On the sphere, with enough to spare that places are 10 km apart on the ellipsoid too."""
SQUARES_PER_DEGREE = 20
"""A square of this size is too small to hold the pins of two places."""
SHARED_GROUND_M, SQUARE_M = 3000, 500


class Budget(NamedTuple):
    """The most kilometres that a day lists, and the score from which it lists them."""

    km: float = np.inf
    threshold: float = 0.0


def crowding(shapes: np.ndarray) -> np.ndarray:
    """Return how many lines share the ground within 3 km of each projected span: 1 for a line alone.

    Line counts less the farther away it is. It is summed by squares, so that short spans cost no more than long.
    """
    bounds = shapely.bounds(shapes)
    middles_m = (bounds[:, :2] + bounds[:, 2:]) / 2
    squares_m, square = np.unique(
        np.round(middles_m / SQUARE_M) @ [SQUARE_M, SQUARE_M * 1j], return_inverse=True
    )
    line_m = np.bincount(square, np.minimum(shapely.length(shapes), SHARED_GROUND_M))
    tree = KDTree(np.column_stack([squares_m.real, squares_m.imag]))
    pairs = tree.sparse_distance_matrix(tree, SHARED_GROUND_M, output_type="ndarray")
    nearby_m = np.bincount(pairs["i"], line_m[pairs["j"]] * (1 - pairs["v"] / SHARED_GROUND_M))
    return np.maximum(nearby_m[square] / SHARED_GROUND_M, 1)


def listed(score: np.ndarray, length_km: np.ndarray, budgets: Sequence[Budget]) -> list[np.ndarray]:
    """Mark for each budget the spans of highest score that fit in it.

    The worst span is listed by any budget above 0 km. One whose score is unknown or 0 never is.
    """
    order = worst_first(score)
    needed_km = np.empty(len(score))
    needed_km[order] = np.cumsum(length_km[order])
    needed_km[order[:1]] = np.finfo(float).tiny
    return [(needed_km <= budget.km) & (score >= budget.threshold) & (score > 0) for budget in budgets]


def worst_first(score: np.ndarray) -> np.ndarray:
    """Return the positions from the highest score down, with equal ones in their own order and unknown ones last."""
    return np.argsort(-score, kind="stable")


def into_places(longitude: np.ndarray, latitude: np.ndarray) -> list[np.ndarray]:
    """Group the first point with all within 10 km of it, then the first of the rest, and so on."""
    east, north = np.radians(longitude), np.radians(latitude)
    points_m = EARTH_RADIUS_M * np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )
    tree, free, places = KDTree(points_m), np.ones(len(points_m), bool), []
    for pin, point_m in enumerate(points_m):
        if free[pin]:
            near = np.array(tree.query_ball_point(point_m, PLACE_RADIUS_M, return_sorted=True))
            places.append(near[free[near]])
            free[near] = False
    return places


def place_id(longitude: float, latitude: float) -> str:
    """Name a place after the square that its pin lies in, which outlasts any change of the lines or the grid."""
    east, north = (
        round(degrees * SQUARES_PER_DEGREE) / SQUARES_PER_DEGREE for degrees in (longitude, latitude)
    )
    return f"{abs(north):.2f}{'NS'[north < 0]}-{abs(east):.2f}{'EW'[east < 0]}"


def into_stretches(spans: gpd.GeoDataFrame) -> list[np.ndarray]:
    """Return the rows of each unbroken run of one line, from its start. The run with the first row comes first.

    The index of `spans` is their position in the network.
    """
    rows = np.argsort(spans.index)
    joins = joins_previous(spans.iloc[rows])[1:] & (np.diff(spans.index[rows]) == 1)
    return sorted(np.split(rows, np.flatnonzero(~joins) + 1), key=np.min)
