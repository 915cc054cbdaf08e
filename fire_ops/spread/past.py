"""Where a region's fires were seen in other years. Where they are frequent, one is soon followed by the next."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import cached_property, partial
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
        years, columns = rows["date"].dt.year, {name: np.zeros(len(rows)) for name in SCALES}
        for year, own in rows.groupby(years.where(years.isin(self.days), 0).to_numpy()).indices.items():
            days = self.without(int(year)).days
            for name, density in self._densities(frozenset(days)).items():
                columns[name][own] = density.at(rows.iloc[own]) * DAYS_A_YEAR / sum(days.values())
        return columns

    def _densities(self, years: frozenset[int]) -> dict[str, "_Density"]:
        """The last are kept, since an export asks for the same years on each of its days."""
        if (found := self._kept.get(years)) is None:
            seen = pd.DataFrame(self.seen, columns=["year", "day", "east", "north"])
            found = {name: _Density(seen[seen["year"].isin(years)], scale) for name, scale in SCALES.items()}
            self._kept.clear()
            self._kept[years] = found
        return found

    @cached_property
    def _kept(self) -> dict[frozenset[int], dict[str, "_Density"]]:
        return {}


class _Density:
    """A fire's season weighs 1 + cos(the angle between the two days), which three maps give for any day."""

    def __init__(self, seen: pd.DataFrame, scale: Scale) -> None:
        seen = (seen // [1, 1, scale.km, scale.km]).drop_duplicates()
        pixels = seen[["east", "north"]].to_numpy()
        self.km, self.corner = scale.km, pixels.min(axis=0) - MARGIN_PIXELS

        def smoothed(weights: float | np.ndarray) -> np.ndarray:
            image = np.zeros(pixels.max(axis=0) - self.corner + MARGIN_PIXELS, np.float32)
            np.add.at(image, tuple((pixels - self.corner).T), weights / scale.km**2)
            return ndimage.gaussian_filter(image, 1, radius=3)

        waves = (np.cos, np.sin) if scale.by_season else ()
        self.level, self.waves = smoothed(1.0), {wave: smoothed(wave(_angle(seen["day"]))) for wave in waves}

    def at(self, rows: pd.DataFrame) -> np.ndarray:
        places = rows[["x_m", "y_m"]].to_numpy() / 1000 / self.km - 0.5 - self.corner
        around = partial(ndimage.map_coordinates, coordinates=places.T, order=1)
        now = _angle(rows["date"].dt.day_of_year)
        return around(self.level) + sum(wave(now) * around(image) for wave, image in self.waves.items())


def _angle(days_of_year: pd.Series) -> np.ndarray:
    return days_of_year.to_numpy() * 2 * np.pi / DAYS_A_YEAR
