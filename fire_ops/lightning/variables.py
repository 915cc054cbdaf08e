"""The columns of a table of days: the paper's Table 1 and its context. Windows end on the day before."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError

PLACE = ["longitude", "latitude"]
SECTOR = "sector"
TEMPERATURES = [
    "temperature_mean_c",
    "temperature_max_c",
    "temperature_min_c",
    "temperature_prev10d_c",
    "temperature_prev30d_c",
]
RAIN_WINDOWS = ["rain_prev1d_mm", "rain_prev3d_mm", "rain_prev10d_mm", "rain_prev30d_mm"]
RAIN = ["rain_mm", *RAIN_WINDOWS]
DROUGHT = "kbdi_mm"
REQUIRED = [*TEMPERATURES, *RAIN]
"""Records that bring their own weather may lack the drought index."""

# Means over the surroundings, which only lift uses. Temperatures are departures from the last ten days.
NEARBY = [
    "nearby_log_rain",
    "nearby_log_rain_prev1d",
    "nearby_max_departure_c",
    "nearby_min_departure_c",
    "nearby_max_departure_prev1d_c",
    "nearby_min_departure_prev1d_c",
]
DAYS_A_YEAR = 365.25
EARTH_RADIUS_KM = 6371.0


def table_1_variables(days: pd.DataFrame) -> list[str]:
    """The paper's variables that `days` has: all 11, or all but the drought index."""
    require_columns(days, REQUIRED)
    return [*REQUIRED, DROUGHT] if DROUGHT in days else REQUIRED


def require_columns(days: pd.DataFrame, names: Sequence[str]) -> None:
    """Refuse days that lack a variable of the model."""
    if missing := [name for name in names if name not in days]:
        raise FireOpsError(f"The lightning model needs {', '.join(missing)}: give days with these columns.")


def same_day_weights(days: pd.DataFrame) -> np.ndarray:
    """One over the root of the number of records on the same date."""
    return days.groupby("date")["date"].transform("size").to_numpy() ** -0.5


def positions_km(places: pd.DataFrame) -> np.ndarray:
    """Points in space. Up to 500 km, the straight line between two is within 0.03% of the arc."""
    longitude, latitude = np.radians(places[PLACE].to_numpy(float)).T
    across = np.cos(latitude)
    return EARTH_RADIUS_KM * np.c_[across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
