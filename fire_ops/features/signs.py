"""The few numbers that tell whether a day's weather is real, for each variable. No later day enters them."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr

from fire_ops.schema.variables import AXES, WEATHER
from fire_ops.threads import side_by_side

WINDS = ("wind_max_ms", "wind_mean_ms", "gust_max_ms", "noon_wind_ms")
TEMPERATURES = ("temperature_max_c", "temperature_min_c", "temperature_mean_c", "noon_temperature_c")
HUMIDITIES = ("humidity_min_pct", "humidity_mean_pct", "noon_humidity_pct")
RAINS = ("rain_mm", "noon_rain_mm")
CORE = {"temperature_max_c": 0.1, "humidity_min_pct": 1.0, "wind_max_ms": 1.0}
"""The weights that make 1 °C count like a tenth more humidity or wind."""
ORDERED = [
    ("humidity_min_pct", "humidity_mean_pct", 3),
    ("humidity_min_pct", "noon_humidity_pct", 3),
    ("temperature_min_c", "temperature_max_c", 1),
    ("temperature_min_c", "temperature_mean_c", 1),
    ("temperature_mean_c", "temperature_max_c", 1),
    ("noon_temperature_c", "temperature_max_c", 1),
    ("wind_mean_ms", "wind_max_ms", 1),
    ("noon_wind_ms", "wind_max_ms", 1),
    ("wind_max_ms", "gust_max_ms", 1),
]
"""A variable, one that it cannot exceed, and the slack for interpolation and rounding."""
DISTINCT = [
    ("humidity_min_pct", "humidity_mean_pct"),
    ("temperature_max_c", "temperature_mean_c"),
    ("temperature_max_c", "temperature_min_c"),
    ("temperature_min_c", "temperature_mean_c"),
]
"""Variables that are never equal over a whole region. The first matters more to fire."""
SAME, SATURATED_PCT = 0.06, 95
"""The gap that packing or one decimal leaves between copies, and the humidity that a day of fog may keep."""
WET_MM = 1.0
DRIEST_PCT, WETTEST_PCT = 20, 80
"""Beyond these, sources clip humidity."""
LEAST = dict.fromkeys(WINDS, 0.1) | dict.fromkeys(HUMIDITIES, 0.1) | {"net_solar_j_m2": 1e3}
"""The variables that a wrong unit multiplies, and so are taken as logarithms, from these values up."""
POINTS_COMPARED = 64
LEAST_SHARE = 0.25
"""Of the points, for two days to be compared."""
LEAST_BENDS = 40
DAYS_AT_ONCE = 32
"""Few enough for their bends to stay in the processor's cache."""


def climate(years: Callable[[], Iterator[xr.Dataset]]) -> xr.Dataset:
    """Return each variable's `usual` map and the signs of all days, from two passes through some years.

    Years on another grid than the first are left out.
    """
    means, grid = defaultdict(list), xr.Dataset()
    with _allowing_holes():
        for year in years():
            grid = grid if grid.coords else xr.Dataset(coords={axis: year[axis].values for axis in AXES[1:]})
            for name in _names(year) if same_grid(grid, year) else ():
                means[name].append(np.nanmean(_scaled(year, name), 0))
        maps = [np.nanmedian(each, 0) for each in means.values()]
    usual = xr.DataArray(maps, {"variable": list(means), **grid.coords}, ("variable", *AXES[1:]))
    parts = [signs(year, usual) for year in years() if same_grid(grid, year)]
    return xr.concat(parts, "time", join="outer").assign(usual=usual)


def same_grid(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> bool:
    """Tell whether two sets of fields have the same latitudes and longitudes."""
    return all(np.array_equal(one[axis], other[axis]) for axis in AXES[1:])


def signs(weather: xr.Dataset, usual: xr.DataArray) -> xr.Dataset:
    """Return these signs by day and variable. They are NaN where they do not apply.

    `level`: the mean over the region, which holes do not shift.
    `change`: the root-mean-square difference from the day before.
    `novelty`: the same from the earlier day that is most alike.
    `joint_novelty`, by day alone: the same for heat, humidity and wind together.
    `still`: the share of points that have not changed since the day before, beyond chance.
    `flat`: the share of squares of four points that hold one value, beyond chance.
    `terrain`: how well the map follows the usual one, as a correlation.
    `turned`: the same for the usual map flipped or transposed, whichever fits best.
    `known`: the number of points with a value.
    `contradicted`, by day and pair of `ORDERED`: the share of points at which the first exceeds the second.
    `copied`, by day and pair of `DISTINCT`: the share of points at which the two are equal.
    """
    rows, joint = {}, np.zeros((weather.sizes["time"],) * 2, np.float32)
    names = [name for name in _names(weather) if name in usual["variable"]]
    with _allowing_holes():
        found = side_by_side(lambda name: _signs_of(weather, name, usual.sel(variable=name).values), names)
        for name, (rows[name], distances) in zip(names, found, strict=True):
            if name in CORE:
                joint += (CORE[name] * distances) ** 2
        contradicted = np.column_stack([_share_above(weather, *pair) for pair in ORDERED])
        copied = np.column_stack([_share_equal(weather, *pair) for pair in DISTINCT])
    tables = {
        sign: (("time", "variable"), np.column_stack([row[sign] for row in rows.values()]).astype(float))
        for sign in rows["wind_max_ms"]
    }
    pairs = {"contradicted": (("time", "pair"), contradicted), "copied": (("time", "distinct"), copied)}
    nearest = np.sqrt(np.fmin.reduce(joint, 1), dtype=float)
    return xr.Dataset(
        {**tables, **pairs, "joint_novelty": ("time", nearest)},
        {"time": weather["time"].values, "variable": list(rows)},
    )


def _signs_of(weather: xr.Dataset, name: str, usual: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return one variable's signs, and the distances between all its days."""
    values = _scaled(weather, name)
    land, known = np.isfinite(usual), np.isfinite(values).sum((1, 2))
    telling = np.where(_is_telling(weather, name), _values(weather, name), np.nan)
    anomalies = values[:, land] - usual[land]
    distances = _distances(anomalies)
    says_little = np.isfinite(telling).sum((1, 2)) < LEAST_SHARE * known
    terrain, *turned = _correlations(values, [usual, *_turned(usual)])
    return {
        "known": known,
        "level": np.nanmean(anomalies, 1) + np.nanmean(usual),
        "change": np.where(says_little, np.nan, np.r_[np.nan, distances.diagonal(-1)]),
        "novelty": np.where(says_little, np.nan, np.fmin.reduce(distances, 1)),
        "still": _still_points(telling) / known,
        "flat": _flat_squares(telling) / known,
        "terrain": terrain,
        "turned": np.fmax.reduce(turned),
    }, distances


def _share_above(weather: xr.Dataset, low: str, high: str, slack: float) -> np.ndarray:
    if low not in weather or high not in weather:
        return np.zeros(weather.sizes["time"])
    gap = _values(weather, high) - _values(weather, low)
    return (gap < -slack).sum((1, 2)) / np.isfinite(gap).sum((1, 2))


def _share_equal(weather: xr.Dataset, one: str, other: str) -> np.ndarray:
    if one not in weather or other not in weather:
        return np.full(weather.sizes["time"], np.nan)
    values = _values(weather, one)
    gap = np.where(values < SATURATED_PCT, abs(values - _values(weather, other)), np.nan)
    return (gap < SAME).sum((1, 2)) / np.isfinite(gap).sum((1, 2))


def _values(weather: xr.Dataset, name: str) -> np.ndarray:
    return weather[name].transpose(*AXES).values


def _names(weather: xr.Dataset) -> list[str]:
    return [name for name in WEATHER if name in weather]


def _scaled(weather: xr.Dataset, name: str) -> np.ndarray:
    values = _values(weather, name)
    return np.log(np.maximum(values, LEAST[name])) if name in LEAST else values


def _is_telling(weather: xr.Dataset, name: str) -> np.ndarray:
    """Mark the values that real weather would not give twice: all but no rain, and air at its wettest or driest."""
    values = _values(weather, name)
    if name in RAINS:
        return values > WET_MM
    if name in HUMIDITIES:
        lowest, wet = _values(weather, "humidity_min_pct"), _is_telling(weather, "rain_mm")
        return (values == 0) | ((lowest >= DRIEST_PCT) & ~(wet & (lowest >= WETTEST_PCT)))
    return np.isfinite(values)


def _distances(anomalies: np.ndarray) -> np.ndarray:
    """Return the root-mean-square difference of each day from each earlier one, at a sample of the points."""
    sample = anomalies[:, :: max(anomalies.shape[1] // POINTS_COMPARED, 1)].astype(float)
    known, sample = np.isfinite(sample).astype(np.float32), np.nan_to_num(sample)
    # The sum of (a - b)² over the points that both days have, for all pairs of days in one product.
    squares = np.hstack([sample**2, known, -2 * sample]) @ np.hstack([known, sample**2, sample]).T
    shared = known @ known.T
    shared[~np.tri(len(sample), k=-1, dtype=bool) | (shared < LEAST_SHARE * sample.shape[1])] = np.nan
    return np.sqrt(squares.astype(np.float32).clip(0) / shared)


def _still_points(values: np.ndarray) -> np.ndarray:
    """Rounding makes a point tie with its neighbour at least as often as with its past, so those ties are taken off."""
    return np.r_[0, (values[1:] == values[:-1]).sum((1, 2))] - (values[:, 1:] == values[:, :-1]).sum((1, 2))


def _flat_squares(values: np.ndarray) -> np.ndarray:
    """A fill is one value, while rounding leaves terraces of many. Those count against the commonest."""
    corners, alike = values[:, 1:, 1:], values[:, :, 1:] == values[:, :, :-1]
    flat, excess = alike[:, 1:] & alike[:, :-1] & (corners == values[:, :-1, 1:]), np.zeros(len(values))
    for day in np.flatnonzero(flat.any((1, 2))):
        heights, counts = np.unique(corners[day][flat[day]], return_counts=True)
        surplus = counts.max() - 4 * (counts.sum() - counts.max())
        if surplus > 0 and not _is_terrace(values[day], heights[counts.argmax()]):
            excess[day] = surplus
    return excess


def _is_terrace(field: np.ndarray, height: float) -> bool:
    """Tell whether the points of one value border on little but the next values, as after rounding."""
    edges = np.hstack(
        [abs(np.diff(field, axis=axis))[np.diff(field == height, axis=axis)] for axis in (0, 1)]
    )
    steps = np.diff(np.unique(field[np.isfinite(field)]))
    return len(steps) > 1 and np.nanmean(edges) < 2 * steps.min()


def _turned(usual: np.ndarray) -> list[np.ndarray]:
    swapped = [usual.T.reshape(usual.shape), usual.reshape(usual.shape[::-1]).T]
    return [usual[::-1], usual[:, ::-1], usual[::-1, ::-1], *swapped]


def _correlations(values: np.ndarray, maps: list[np.ndarray]) -> np.ndarray:
    """Correlate each day with each map in their bends, which terrain has and the passing weather hardly."""
    (others, has_other), parts = _bends(np.array(maps)), []
    for start in range(0, len(values), DAYS_AT_ONCE):
        days, has_day = _bends(values[start : start + DAYS_AT_ONCE])
        correlations = others @ days.T / np.sqrt((has_other @ (days**2).T) * (others**2 @ has_day.T))
        parts.append(np.where(has_other @ has_day.T >= LEAST_BENDS, correlations, np.nan))
    return np.hstack(parts)


def _bends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each map's second differences, with zeros for the unknown ones, and ones where they are known."""
    bends = np.hstack([np.diff(values, 2, axis).reshape(len(values), -1) for axis in (1, 2)])
    known = np.isfinite(bends)
    return np.where(known, bends, 0), known.astype(np.float32)


@contextmanager
def _allowing_holes() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield
