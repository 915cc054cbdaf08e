"""Where a region's fires were seen in other years. Where they are frequent, one is soon followed by the next."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict
from scipy import ndimage

MARGIN_PIXELS = 5
DAYS_A_YEAR = 365


class Scale(NamedTuple):
    """How widely the past is averaged, and whether only fires of about the same season count."""

    km: int
    by_season: bool


SCALES = {
    "past_fires_here": Scale(1, False),
    "past_fires_near": Scale(3, True),
    "past_fires_wide": Scale(10, True),
}


class Past(BaseModel):
    """The days on which fire was seen in each square kilometre of the grid's projection."""

    model_config = ConfigDict(frozen=True)

    days: dict[int, int]
    """How many days of each year are covered."""
    seen: list[tuple[int, int, int, int]]
    """Year, day of the year, and km east and north."""

    @classmethod
    def of(cls, detections: pd.DataFrame, days: Sequence[date]) -> Self:
        """Take the `located` detections of some days."""
        dates = detections["date"].dt
        seen = np.c_[dates.year, dates.day_of_year, detections[["x_m", "y_m"]] // 1000].astype(int)
        return cls(days=Counter(day.year for day in days), seen=np.unique(seen, axis=0).tolist())

    def without(self, year: int) -> Self:
        return self.model_copy(update={"days": {each: n for each, n in self.days.items() if each != year}})

    def columns(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return the days of fire per km² and year around each `x_m` and `y_m`, without the year of its `date`."""
        seen = pd.DataFrame(self.seen, columns=["year", "day", "east", "north"])
        years, columns = rows["date"].dt.year, {name: np.zeros(len(rows)) for name in SCALES}
        for year, own in rows.groupby(years.where(years.isin(self.days), 0).to_numpy()).indices.items():
            days = self.without(int(year)).days
            for name, scale in SCALES.items():
                found = _density(seen[seen["year"].isin(days)], rows.iloc[own], scale)
                columns[name][own] = found * DAYS_A_YEAR / sum(days.values())
        return columns


def _density(seen: pd.DataFrame, rows: pd.DataFrame, scale: Scale) -> np.ndarray:
    """A fire's season weighs 1 + cos(the angle between the two days), which three maps give for any day."""
    seen = (seen // [1, 1, scale.km, scale.km]).drop_duplicates()
    pixels = seen[["east", "north"]].to_numpy()
    corner = pixels.min(axis=0) - MARGIN_PIXELS
    places = rows[["x_m", "y_m"]].to_numpy() / 1000 / scale.km - 0.5 - corner

    def around(weights: float | np.ndarray) -> np.ndarray:
        image = np.zeros(pixels.max(axis=0) - corner + MARGIN_PIXELS, np.float32)
        np.add.at(image, tuple((pixels - corner).T), weights / scale.km**2)
        return ndimage.map_coordinates(ndimage.gaussian_filter(image, 1, radius=3), places.T, order=1)

    then, now = (
        days.to_numpy() * 2 * np.pi / DAYS_A_YEAR for days in (seen["day"], rows["date"].dt.day_of_year)
    )
    waves = (np.cos, np.sin) if scale.by_season else ()
    return around(1.0) + sum(wave(now) * around(wave(then)) for wave in waves)
