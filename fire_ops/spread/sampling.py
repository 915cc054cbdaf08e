"""The places and times that the reach model learns from, and what happened there.

Places are drawn around detections, and one is kept only if no other detection is nearer than its own. So the
ground that it stands for is known exactly, however many pixels lie on a fire.
"""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import count

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fire_ops.schema.days import DAY, stretches
from fire_ops.spread.incidents import ACTIVE_FOR
from fire_ops.spread.reach import HORIZON, RANGE_M, REACHED_M, runs

REACHED_DRAWS, OTHER_DRAWS = 2, 3
"""For each detection and time."""
STEP_H = 7
"""Between the times, which so come round to every hour of the day."""
MOST_SEEDS = 100_000
"""Of active detections over all times. With more, the times lie further apart."""


def sample(detections: pd.DataFrame, days: Sequence[date], utc_offset_hours: float) -> pd.DataFrame:
    """Draw places between `REACHED_M` and `RANGE_M` from the active ones of some `located` detections.

    Gives `time_utc`, the local `date`, `x_m`, `y_m`, `fire` (it was reached), and `exposure`: the ground that the
    row stands for, in reached rows. The times are those whose active fires and outcome lie within `days`.
    """
    rng, times = np.random.default_rng(0), _times(days, len(detections), utc_offset_hours)
    active, coming = _Seen(detections, times - ACTIVE_FOR, times), _Seen(detections, times, times + HORIZON)
    places, _ = coming.around(REACHED_M * np.sqrt(rng.random((REACHED_DRAWS, coming.size))), rng)
    reached = places[~active.has_within(places, REACHED_M) & active.has_within(places, RANGE_M)]
    # Each doubling of the distance gets as many draws, since the near ground is where fires go.
    steps_m = REACHED_M * (RANGE_M / REACHED_M) ** rng.random((OTHER_DRAWS, active.size))
    places, distance_m = active.around(steps_m, rng)
    spared = ~coming.has_within(places, REACHED_M)
    x_m, y_m, layer = np.r_[reached, places[spared]].T
    time_utc = times[np.rint(layer / _Seen.LAYER_M).astype(int)]
    return pd.DataFrame(
        {
            "time_utc": time_utc,
            "date": (time_utc + timedelta(hours=utc_offset_hours)).normalize(),
            "x_m": x_m,
            "y_m": y_m,
            "fire": np.arange(len(x_m)) < len(reached),
            "exposure": np.r_[np.ones(len(reached)), rarity(distance_m[spared])],
        }
    )


def rarity(distance_m: np.ndarray) -> np.ndarray:
    """Return how many times more rarely spared ground is drawn than reached ground, this far from a detection."""
    return 2 * np.log(RANGE_M / REACHED_M) * (distance_m / REACHED_M) ** 2 * REACHED_DRAWS / OTHER_DRAWS


def _times(days: Sequence[date], detections: int, utc_offset_hours: float) -> pd.DatetimeIndex:
    step_h = max(STEP_H, math.ceil(detections * ACTIVE_FOR / timedelta(hours=MOST_SEEDS)))
    step_h = next(hours for hours in count(step_h) if math.gcd(hours, 24) == 1)
    local = [
        time
        for run in stretches(days)
        for time in pd.date_range(
            run[0] + ACTIVE_FOR, run[-1] + DAY - HORIZON, freq=f"{step_h}h", inclusive="left"
        )
    ]
    return pd.DatetimeIndex(local, dtype="datetime64[us]") - timedelta(hours=utc_offset_hours)


class _Seen:
    """The detections of many periods, each in a layer of its own, so that one search serves all."""

    LAYER_M = 10 * RANGE_M

    def __init__(self, detections: pd.DataFrame, after: pd.DatetimeIndex, until: pd.DatetimeIndex) -> None:
        period, row = runs(*(detections["time_utc"].searchsorted(each, "right") for each in (after, until)))
        self.places = np.c_[detections[["x_m", "y_m"]].to_numpy()[row], period * self.LAYER_M]
        self.size, self.tree = len(row), KDTree(self.places)

    def around(self, distance_m: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Step from each detection by its column of distances. Return the places still nearest to it, and theirs."""
        turn = rng.uniform(0, 2 * np.pi, distance_m.shape)
        places = self.places + np.stack([np.cos(turn), np.sin(turn), 0 * turn], -1) * distance_m[..., None]
        is_own = self.tree.query(places, distance_upper_bound=RANGE_M)[1] == np.arange(self.size)
        return places[is_own], distance_m[is_own]

    def has_within(self, places: np.ndarray, distance_m: float) -> np.ndarray:
        return np.isfinite(self.tree.query(places, distance_upper_bound=distance_m)[0])
