"""The seasons and the area that the records support. Elsewhere a score would be an extrapolation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d
from scipy.spatial import KDTree

from fire_ops.lightning.variables import PLACE, positions_km

SEASON_DAYS = 15
LEAST_SHARE_OF_DATES = 0.02
REACH_KM = 50
LEAST_NEIGHBOURS = 3


def blurred(fires: pd.DataFrame) -> pd.DataFrame:
    """Return records with their places to a tenth of a degree, for whatever is shared. Exact ones may be private."""
    return fires.round(dict.fromkeys(PLACE, 1))


@dataclass(frozen=True)
class Support:
    """A day needs 2% of the fire dates, and three, within 15 days. A place needs three records within 50 km."""

    days_of_year: list[int]
    places_km: list[list[float]]

    @classmethod
    def of(cls, fires: pd.DataFrame) -> "Support":
        dates = fires["date"].drop_duplicates()
        counts = np.bincount(dates.dt.day_of_year - 1, minlength=366)
        around = convolve1d(counts, np.ones(2 * SEASON_DAYS + 1), mode="wrap")
        supported = around >= max(LEAST_NEIGHBOURS, LEAST_SHARE_OF_DATES * len(dates))
        places = blurred(fires)[PLACE].sort_values(PLACE)  # their order would give away their dates
        return cls((np.flatnonzero(supported) + 1).tolist(), positions_km(places).round().tolist())

    def in_season(self, dates: pd.Series) -> np.ndarray:
        return dates.dt.day_of_year.isin(self.days_of_year).to_numpy()

    def in_area(self, places: pd.DataFrame) -> np.ndarray:
        distance_km, _ = KDTree(self.places_km).query(
            positions_km(places), [LEAST_NEIGHBOURS], 0, 2, REACH_KM
        )
        return np.isfinite(distance_km[:, 0])
