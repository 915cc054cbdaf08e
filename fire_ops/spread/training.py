"""Whether a region's fires can teach a reach model, and how it does in years that it did not see."""

import numpy as np
import pandas as pd

from fire_ops.spread.incidents import fire_numbers
from fire_ops.spread.model import ReachModel, Training

MIN_FIRES, MIN_YEARS = 50, 3
SPREAD_M = 2000
"""A fire has spread if it was seen this far from its first detection, an hour or more later."""
MODEL, BUILT_IN, DISTANCE = "model", "built_in", "distance"


def shortfall(detections: pd.DataFrame) -> str | None:
    """Say why some `located` detections hold too few fires that spread, if they do."""
    fires: list[int] = []
    for _, rows in detections.groupby(detections["time_utc"].dt.year):
        fire = fire_numbers(rows)[0]
        own = rows[["x_m", "y_m", "time_utc"]]
        since = own - own.groupby(fire).transform("first")
        has_spread = (np.hypot(since["x_m"], since["y_m"]) >= SPREAD_M) & (
            since["time_utc"] >= pd.Timedelta(hours=1)
        )
        fires.append(len(set(fire[has_spread])))
    if sum(fires) >= MIN_FIRES and np.count_nonzero(fires) >= MIN_YEARS:
        return None
    return (
        f"Learning reach_chance needs {MIN_FIRES} fires that spread {SPREAD_M / 1000:g} km, over {MIN_YEARS} years "
        f"or more, and found {sum(fires)} in {np.count_nonzero(fires)}: add years of detections, or keep the "
        "built-in model."
    )


def held_out(table: pd.DataFrame, training: Training) -> dict[str, np.ndarray]:
    """Score the rows of training by each method. The model's are from one that saw nothing of their year."""
    years, unseen = table["date"].dt.year.to_numpy(), np.empty(len(table))
    for year in np.unique(years).tolist():
        others = training.model_copy(update={"past": training.past.without(year)})
        unseen[years == year] = ReachModel.fitted(table[years != year], "", others)(table[years == year])
    return {MODEL: unseen, BUILT_IN: ReachModel.built_in()(table), DISTANCE: -table["nearest_m"].to_numpy()}
