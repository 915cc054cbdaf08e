"""How each place fared in other years, against the region as a whole."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage

from fire_ops.features.grid import Grid


class Neighbourhood(NamedTuple):
    """How far around a cell its record is taken."""

    scale_m: float
    """0 is the cell alone."""
    prior: float
    """Added to what was observed and to what was expected, so that a place with little record is ordinary."""


class Past:
    """Logarithms of observed over expected around each cell. They are 0 where nothing was on record.

    A year's own fires never count, so that a day in training looks like one after it.
    """

    def __init__(self, grid: Grid, totals: pd.DataFrame) -> None:
        """Take rows of `year`, `cell`, an `observed` amount, and the `exposure` in which it could arise."""
        self.grid = grid
        self.totals = totals.groupby(["year", "cell"], as_index=False)[["observed", "exposure"]].sum()
        self._layers: dict[tuple[int, Neighbourhood], np.ndarray] = {}

    def without(self, year: int) -> Self:
        return type(self)(self.grid, self.totals[self.totals["year"] != year])

    def columns(
        self, around: Mapping[str, Neighbourhood], cells: np.ndarray, years: Collection[int]
    ) -> dict[str, np.ndarray]:
        """Return a column for each neighbourhood. Take a year for each cell, or one for all."""
        distinct, position = np.unique(np.asarray(years), return_inverse=True)
        return {
            name: np.reshape([self._layer(year, own) for year in distinct], (-1, self.grid.size))[
                position, cells
            ]
            for name, own in around.items()
        }

    def _layer(self, year: int, around: Neighbourhood) -> np.ndarray:
        if (year, around) not in self._layers:
            others = self.totals[self.totals["year"] != year]
            observed, exposure = (
                np.bincount(others["cell"], others[name], self.grid.size) for name in ("observed", "exposure")
            )
            expected = exposure * observed.sum() / (exposure.sum() or 1)
            near = [
                self._sum_within(values, around.scale_m) + around.prior for values in (observed, expected)
            ]
            self._layers[year, around] = np.log(near[0] / near[1]).astype(np.float32)
        return self._layers[year, around]

    def _sum_within(self, values: np.ndarray, scale_m: float) -> np.ndarray:
        """Sum with Gaussian weights, in which the cell itself counts in full."""
        sigma = scale_m / self.grid.cell_size_m
        mean = ndimage.gaussian_filter(self.grid.paint(values.astype(float), 0), sigma, mode="constant")
        return mean[self.grid.inside] * max(2 * np.pi * sigma**2, 1)

    def save(self, folder: Path) -> None:
        """Write totals by cell and year, which hold no record's place or day."""
        self.totals.to_parquet(folder / "past.parquet", index=False)
        self.grid.to_dataset().to_netcdf(folder / "grid.nc", engine="scipy")

    @classmethod
    def load(cls, folder: Path) -> Self:
        grid = Grid.from_dataset(xr.load_dataset(folder / "grid.nc", engine="scipy"))
        return cls(grid, pd.read_parquet(folder / "past.parquet"))
