"""The training table: every cell-day with a fire, and a uniform background from all days."""

import math
from collections.abc import Callable, Sequence
from datetime import date

import numpy as np
import pandas as pd

BACKGROUND_ROWS = 200_000
"""Enough to place the 99th percentile of all cell-days within 0.05 of a percentage point."""


def sample(
    days: Sequence[date],
    fires: pd.DataFrame,
    cell_count: int,
    features: Callable[[date, np.ndarray], dict[str, np.ndarray]],
) -> pd.DataFrame:
    """Return `date`, `cell`, `fire`, the features, and `weight`: how many cell-days the row stands for."""
    per_day = math.ceil(BACKGROUND_ROWS / len(days))
    burning = {pd.Timestamp(day).date(): cells.to_numpy() for day, cells in fires.groupby("date")["cell"]}
    tables = []
    for day in days:
        on_fire = burning.get(day, np.empty(0, int))
        quiet = np.delete(np.arange(cell_count), on_fire)
        drawn = np.random.default_rng(day.toordinal()).choice(quiet, min(per_day, len(quiet)), replace=False)
        cells = np.concatenate([on_fire, drawn])
        fire = np.arange(len(cells)) < len(on_fire)
        weight = np.where(fire, 1.0, len(quiet) / max(len(drawn), 1))
        dates = np.full(len(cells), day, "datetime64[s]")
        tables.append({"date": dates, "cell": cells, "fire": fire, "weight": weight, **features(day, cells)})
    names = dict.fromkeys(name for table in tables for name in table)
    return pd.DataFrame(
        {
            name: np.concatenate(
                [t[name] if name in t else np.full(len(t["cell"]), np.nan, "f4") for t in tables]
            )
            for name in names
        }
    )
