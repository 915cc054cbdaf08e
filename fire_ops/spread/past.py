"""Where a region's fires were seen in other years. Where they are frequent, one is soon followed by the next."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict
from scipy import ndimage

from fire_ops.spread.reach import sightings

PIXEL_M = 2000
SIGMAS_M = {"past_fires_near": 2000, "past_fires_wide": 8000}
MARGIN_PIXELS = 4 * max(SIGMAS_M.values()) // PIXEL_M


class Past(BaseModel):
    """The pixels of the grid's projection in which fire was seen, once for each day of it."""

    model_config = ConfigDict(frozen=True)

    days: dict[int, int]
    """How many days of each year are covered."""
    pixels: list[tuple[int, int, int]]
    """Year, east and north."""

    @classmethod
    def of(cls, detections: pd.DataFrame, days: Sequence[date]) -> Self:
        """Take the `located` detections of some days."""
        seen = sightings(detections)
        pixels = np.c_[seen["date"].dt.year, seen[["x_m", "y_m"]] // PIXEL_M].astype(int)
        return cls(days=Counter(day.year for day in days), pixels=pixels.tolist())

    def without(self, year: int) -> Self:
        return self.model_copy(update={"days": {each: n for each, n in self.days.items() if each != year}})

    def columns(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return the sightings per km² and year around each `x_m` and `y_m`, leaving out the year of its `date`."""
        years, pixels = np.hsplit(np.array(self.pixels), [1])
        corner = pixels.min(axis=0) - MARGIN_PIXELS
        places = rows[["x_m", "y_m"]].to_numpy() / PIXEL_M - 0.5 - corner
        columns = {name: np.zeros(len(rows)) for name in SIGMAS_M}
        own_years = rows["date"].dt.year
        for year, own in rows.groupby(
            own_years.where(own_years.isin(self.days), 0).to_numpy()
        ).indices.items():
            days = self.without(int(year)).days
            image = np.zeros(pixels.max(axis=0) - corner + MARGIN_PIXELS, np.float32)
            each = 365 / sum(days.values()) / (PIXEL_M / 1000) ** 2
            np.add.at(image, tuple((pixels - corner)[np.isin(years[:, 0], list(days))].T), each)
            for name, sigma_m in SIGMAS_M.items():
                smooth = ndimage.gaussian_filter(image, sigma_m / PIXEL_M, mode="constant")
                columns[name][own] = ndimage.map_coordinates(smooth, places[own].T, order=1)
        return columns
