"""How far a daily series lies from its season's normal, and when it has jumped to another unit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

SEASON_SHARE, LEAST_SEASON_DAYS = 1 / 6, 45
PERSISTENCE = 0.65
"""The correlation of one day's anomaly with the next day's."""
COST_OF_RETURN, COST_OF_STAYING = 3.0, 0.4
"""Like the cost of a jump, these are negative logarithms of a chance."""
SPREAD_PER_DEVIATION = 1.4826


def middle_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the median and a standard deviation along the last axis that a few false days do not move."""
    middle = np.median(values, -1)
    return middle, SPREAD_PER_DEVIATION * np.median(abs(values - middle[..., None]), -1)


def anomalies(series: pd.Series, reference: pd.Series, least_spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each day's departure from the reference days that lie nearest in the calendar, and their spread."""
    if (reference := reference.dropna()).empty:
        return np.full(len(series), np.nan), np.ones(len(series))
    weeks = np.arange(4, 372, 7)[:, None]
    apart = abs((weeks - reference.index.day_of_year.to_numpy() + 183) % 366 - 183)
    count = max(int(SEASON_SHARE * len(reference)), LEAST_SEASON_DAYS)
    season = reference.to_numpy()[np.argsort(apart.astype(np.int16), kind="stable")[:, :count]]
    middle = np.median(season, 1)
    # A season of a few years is too short to tell its own spread.
    _, whole_year = middle_and_spread((season - middle[:, None]).ravel())
    spread = np.maximum(middle_and_spread(season)[1], max(float(whole_year), least_spread))
    week = (series.index.day_of_year.to_numpy() - 1) // 7
    return series.to_numpy() - middle[week], spread[week] * (
        1 + 20 / len(reference)
    )  # few days understate it


def shifted_by(anomaly: np.ndarray, spread: np.ndarray, shifts: Sequence[tuple[float, float]]) -> np.ndarray:
    """Return for each day the shift, or 0, that best explains the series up to that day (Viterbi's recursion).

    Each shift comes with the cost of jumping to it. Weather drifts, while a wrong unit comes at once and stays, so
    a windy day in the middle of a stretch in km/h is found too, and the first true day after it is not accused.
    """
    sizes, jumps = np.array([(0, COST_OF_RETURN), *shifts]).T
    moving = np.where(np.eye(len(sizes)), COST_OF_STAYING * (sizes != 0), jumps)
    known = np.flatnonzero(np.isfinite(anomaly))
    scores = (anomaly[known, None] - sizes) / spread[known, None]
    before = np.vstack([np.zeros(len(sizes)), scores[:-1]])
    kept = np.where(np.diff(known, prepend=-2) == 1, PERSISTENCE, 0)[:, None, None]
    steps = (scores[:, None] - kept * before[:, :, None]) ** 2 / (2 * (1 - kept**2)) + moving
    found, cost = np.zeros(len(anomaly)), np.where(sizes, np.inf, 0)
    for day, step in zip(known, steps, strict=True):
        cost = (cost[:, None] + step).min(0)
        found[day] = sizes[cost.argmin()]
    return found
