"""The order in which a line passes its towers."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fire_ops.readers.numerals import ascii_forms

METRES_PER_DEGREE = 111_195
DOUBLING_BACK_DEG = 135
GENTLE_TURN_DEG = 75
JUMP_RATIO = 3  # of a span to the line's median span
MAX_SEARCHED_TOWERS = 5_000  # the searches take a time that grows with the square of a line's towers
_NOISE = re.compile(r"[#\s号]|(?<!\d)\d+ ?(kv|千伏)")
_DIGITS = re.compile(r"\d+")
_SERIES = re.compile(r"(\D*)(.*)", re.DOTALL)


class Label(NamedTuple):
    """A tower's label, as a sort key that puts `N2` before `N10`, and `12`, `12+1` and `12A` before `13`."""

    prefix: str
    number: str
    """From the first digit on. A gantry or a substation has none."""


def parse_label(tower: str) -> Label:
    """Marks, case and a voltage in the label make no difference."""
    prefix, number = _SERIES.findall(_NOISE.sub("", ascii_forms(tower).casefold()))[0]
    return Label(prefix, _DIGITS.sub(lambda digits: digits[0].zfill(20), number))


def to_plane(lon_lat: np.ndarray) -> np.ndarray:
    """Positions as complex numbers in metres, true enough along one line to compare routes."""
    longitude, latitude = lon_lat.T
    return (longitude * np.cos(np.radians(latitude[0])) + 1j * latitude) * METRES_PER_DEGREE


def route_order(labels: Sequence[Label], points: np.ndarray) -> np.ndarray:
    """The order of towers that are given as they are listed, with their points in the plane.

    Of the orders that the labels and the list suggest, it is the first that is plausible, or else the shortest.
    Positions alone decide only where that doubles back, and they form an evident route.
    """
    orders = []
    for order in _suggested_orders(labels, points):
        if _is_plausible(points[order], DOUBLING_BACK_DEG):
            return order
        orders.append(order)
    shortest = min(orders, key=lambda order: round(length_m(points[order])))
    if len(reversals(points[shortest])) and (walked := _walk(points)) is not None:
        place = np.argsort(shortest)
        return walked if place[walked[0]] < place[walked[-1]] else walked[::-1]
    return shortest


def length_m(points: np.ndarray) -> float:
    """The length of the route through points in the plane."""
    return float(np.abs(np.diff(points)).sum())


def reversals(points: np.ndarray, least_deg: float = DOUBLING_BACK_DEG) -> np.ndarray:
    """The places at which a route turns by more than some angle."""
    spans = np.diff(points)
    real = np.flatnonzero(spans)
    return real[1:][np.abs(np.angle(spans[real[1:]] / spans[real[:-1]], deg=True)) > least_deg]


def _is_plausible(points: np.ndarray, max_turn_deg: float) -> bool:
    spans_m = np.abs(np.diff(points))
    return not len(reversals(points, max_turn_deg)) and spans_m.max() <= JUMP_RATIO * np.median(spans_m)


def _suggested_orders(labels: Sequence[Label], points: np.ndarray) -> Iterator[np.ndarray]:
    listed = range(len(labels))
    by_label = sorted(listed, key=labels.__getitem__)
    numbered = [i for i in by_label if labels[i].number]
    others = [[i] for i in listed if not labels[i].number]
    series: dict[str, list[int]] = {}
    for i in numbered:
        series.setdefault(labels[i].prefix, []).append(i)
    yield np.array(by_label)
    if (others or len(series) > 1) and len(labels) <= MAX_SEARCHED_TOWERS:
        if numbered:
            yield _weave([sorted(numbered, key=lambda i: labels[i].number), *others], points)
        if len(series) > 1:
            yield _weave([*sorted(series.values(), key=len, reverse=True), *others], points)
    yield np.array(listed)


def _weave(runs: list[list[int]], points: np.ndarray) -> np.ndarray:
    """Put each run of towers into the first, either way round, where it adds the least length."""
    order = runs[0]
    for run in runs[1:]:
        route, ways = points[order], (run, run[::-1])
        added_m = np.array(
            [
                np.r_[0, np.abs(route - points[way[0]]) - np.r_[np.abs(np.diff(route)), 0]]
                + np.r_[np.abs(route - points[way[-1]]), 0]
                for way in ways
            ]
        )
        way, place = np.unravel_index(added_m.argmin(), added_m.shape)
        order = order[:place] + ways[way] + order[place:]
    return np.array(order)


def _walk(points: np.ndarray) -> np.ndarray | None:
    """From the outermost tower on to the nearest, if that is an even route with only gentle turns."""
    if len(points) > MAX_SEARCHED_TOWERS:
        return None
    order, passed = [np.abs(points - points.mean()).argmax()], np.zeros(len(points))
    while len(order) < len(points):
        passed[order[-1]] = np.inf
        order.append((np.abs(points - points[order[-1]]) + passed).argmin())
        if len(reversals(points[order[-3:]], GENTLE_TURN_DEG)):
            return None
    return np.array(order) if _is_plausible(points[order], GENTLE_TURN_DEG) else None
