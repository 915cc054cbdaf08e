"""Bootstrap intervals that resample whole dates, since the fires of one storm share their weather."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

RESAMPLES = 1000


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def clustered(statistic: Callable[[np.ndarray], np.ndarray], dates: pd.Series) -> Estimate:
    """`statistic` takes a sample's row numbers and gives a value a seed. Every call draws the same samples."""
    clusters = list(dates.groupby(dates).indices.values())
    picks = np.random.default_rng(0).integers(len(clusters), size=(RESAMPLES, len(clusters)))
    resampled = [statistic(np.concatenate([clusters[each] for each in pick])).mean() for pick in picks]
    return Estimate(
        float(statistic(np.arange(len(dates))).mean()), *np.quantile(resampled, [0.025, 0.975]).tolist()
    )


def auc(
    fire_scores: np.ndarray, ordinary_scores: np.ndarray, fires: pd.DataFrame, ordinary: pd.DataFrame
) -> Estimate:
    """The chance that a fire day outscores an ordinary one. Scores are `(seeds, rows)` or `(rows,)`.

    A resampled fire brings its own ordinary days along. Ties count half, and seeds are averaged.
    """
    stands_for = ordinary["fire"].to_numpy()
    ranked = []
    for of_fires, of_days in zip(np.atleast_2d(fire_scores), np.atleast_2d(ordinary_scores), strict=True):
        order = of_days.argsort()
        below, up_to = (np.searchsorted(of_days[order], of_fires, side) for side in ("left", "right"))
        ranked.append((stands_for[order], below, up_to))

    def share_outscored(rows: np.ndarray) -> np.ndarray:
        copies = np.bincount(rows, minlength=len(fires))
        shares = []
        for owner, below, up_to in ranked:
            beneath = np.r_[0, copies[owner].cumsum()]
            shares.append((beneath[below] + beneath[up_to])[rows].mean() / (2 * beneath[-1]))
        return np.array(shares)

    return clustered(share_outscored, fires["date"])
