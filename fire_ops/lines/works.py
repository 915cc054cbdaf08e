"""Choose the unbroken stretches of line on which some kilometres of work do most."""

import heapq

import geopandas as gpd
import numpy as np
import shapely

ROUNDING_KM = 1e-6


def joins_previous(spans: gpd.GeoDataFrame) -> np.ndarray:
    """Mark the spans that go on from the one before. A line may come in parts that lie apart."""
    starts, ends = (shapely.get_point(spans.geometry.to_numpy(), index) for index in (0, -1))
    line = spans["line_id"].to_numpy()
    return np.append(False, (line[1:] == line[:-1]) & shapely.equals_exact(starts[1:], ends[:-1], 1e-7))


def best_spans(
    per_km: np.ndarray, length_km: np.ndarray, joins: np.ndarray, budget_km: float, stretch_km: float
) -> np.ndarray:
    """Return the positions of the spans that a budget buys, in the order in which they are worth buying.

    Each step takes what holds most per km and still fits: a new stretch of `stretch_km`, or one more span at an
    end of a chosen one. A span whose value is unknown is never chosen, and ends a stretch.
    """
    known = ~np.isnan(per_km)
    joins = joins & known & np.roll(known, 1)
    along_km, along_value = (
        np.append(0, np.cumsum(each)) for each in (length_km, np.nan_to_num(per_km) * length_km)
    )
    first, end = _windows(along_km, joins, known, min(stretch_km, budget_km))
    density = (along_value[end] - along_value[first]) / (along_km[end] - along_km[first])
    offers = list(zip((-density).tolist(), first.tolist(), end.tolist(), strict=True))
    heapq.heapify(offers)
    taken, order, left_km = bytearray(len(per_km)), list[int](), budget_km + ROUNDING_KM
    while offers:
        _, start, stop = heapq.heappop(offers)
        if any(taken[start:stop]) or (cost_km := along_km[stop] - along_km[start]) > left_km:
            continue
        taken[start:stop], left_km = b"\1" * (stop - start), left_km - cost_km
        order += range(start, stop)
        for joint, neighbour in ((start, start - 1), (stop, stop)):
            if joint < len(joins) and joins[joint]:
                heapq.heappush(offers, (-float(per_km[neighbour]), neighbour, neighbour + 1))
    return np.array(order, int)


def stretch_numbers(chosen: np.ndarray, joins: np.ndarray) -> np.ndarray:
    """Number the unbroken runs among some positions in ascending order, from 0."""
    return np.cumsum(~joins[chosen] | (np.diff(chosen, prepend=-2) > 1)) - 1


def _windows(
    along_km: np.ndarray, joins: np.ndarray, known: np.ndarray, stretch_km: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the end of each longest run within `stretch_km`. A shorter piece of line is one whole."""
    first = np.arange(len(joins))
    piece = np.cumsum(~joins)
    piece_end = np.searchsorted(piece, piece, "right")
    end = np.searchsorted(along_km, along_km[:-1] + stretch_km + ROUNDING_KM, "right") - 1
    end = np.clip(end, first + 1, piece_end)
    longest = known & (~joins | (end > np.roll(end, 1)))
    return first[longest], end[longest]
