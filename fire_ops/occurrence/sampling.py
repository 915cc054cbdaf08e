"""The training table: every cell-day with a fire, and a uniform background from all days."""

import math
from collections.abc import Callable, Sequence
from datetime import date

import numpy as np
import pandas as pd

BOOKKEEPING = ("date", "cell", "x_m", "y_m", "fire", "weight")
MOST_OTHER_DAYS = 20
MIN_SHARE_WITH_VALUE = 0.9

Features = Callable[[date, np.ndarray], dict[str, np.ndarray]]
"""Gives a day's features in some cells."""


def sample(days: Sequence[date], fires: pd.DataFrame, cell_count: int, rows: int) -> pd.DataFrame:
    """Return `date`, `cell`, `fire`, and `weight`: how many cell-days the row stands for."""
    per_day = math.ceil(rows / len(days))
    burning = {pd.Timestamp(day).date(): np.unique(cells) for day, cells in fires.groupby("date")["cell"]}
    parts = []
    for day in days:
        on_fire = burning.get(day, np.empty(0, int))
        quiet = np.delete(np.arange(cell_count), on_fire)
        drawn = np.random.default_rng(day.toordinal()).choice(quiet, min(per_day, len(quiet)), replace=False)
        cells = np.concatenate([on_fire, drawn])
        fire = np.arange(len(cells)) < len(on_fire)
        weight = np.where(fire, 1.0, len(quiet) / max(len(drawn), 1))
        parts.append((np.full(len(cells), day, "datetime64[s]"), cells, fire, weight))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(("date", "cell", "fire", "weight"), columns, strict=True)))


def other_days(days: Sequence[date], fires: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Return about `rows` quiet days in cells and years that burned. They only measure skill, so their weight is 0."""
    rng, calendar = np.random.default_rng(0), pd.DatetimeIndex(days).as_unit("s")
    count = int(np.clip(rows // max(len(fires), 1), 1, MOST_OTHER_DAYS))
    cells, years = (np.repeat(column.to_numpy(), count) for column in (fires["cell"], fires["date"].dt.year))
    first, after = calendar.year.searchsorted(years), calendar.year.searchsorted(years + 1)
    drawn = pd.DataFrame({"date": calendar[rng.integers(first, after)], "cell": cells})
    burned = pd.MultiIndex.from_frame(drawn).isin(pd.MultiIndex.from_frame(fires[["date", "cell"]]))
    return drawn[~burned].assign(fire=False, weight=0.0)


def with_features(points: pd.DataFrame, features: Features) -> pd.DataFrame:
    """Add the features of each row's `date` and `cell`. One that a day lacks is NaN."""
    cells, columns = points["cell"].to_numpy(), dict[str, np.ndarray]()
    for day, rows in points.groupby("date").indices.items():
        for name, values in features(pd.Timestamp(day).date(), cells[rows]).items():
            if name not in columns:
                columns[name] = np.full(len(points), np.nan, np.float32)
            columns[name][rows] = values
    return pd.concat([points, pd.DataFrame(columns, points.index)], axis=1)


def usable_features(table: pd.DataFrame) -> list[str]:
    """Return the features that nearly all rows on land and with weather have."""
    candidates = table.drop(columns=list(BOOKKEEPING), errors="ignore")
    known = candidates.dropna(subset=["fwi", "elevation_m", "fuel_share"]).notna().mean()
    return [str(name) for name in known.index[known >= MIN_SHARE_WITH_VALUE]]
