"""Where and in which season fires burned in other years."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fire_ops.features.grid import Grid
from fire_ops.features.static import smooth

SCALES_M = {"fire_density_5km": 5_000, "fire_density_15km": 15_000, "fire_density_50km": 50_000}
SEASON = "fire_density_season"
SEASON_SCALE_M = 30_000
SEASON_SCALE_MONTHS = 1.0
FEATURES = (*SCALES_M, SEASON)
FLOOR = 0.05
"""Added to densities before their logarithm: a place without past fires is unlikely, not impossible."""


class FireHistory:
    """Log densities of past fires, relative to the region's mean.

    A year's own fires never count, since they would only point at fires that already burn.
    """

    def __init__(self, grid: Grid, fires: pd.DataFrame) -> None:
        """Take one row of `date` and `cell` for each cell-day with a fire."""
        self.grid, self.fires = grid, fires
        self._years = set(fires["date"].dt.year)
        self._layers: dict[frozenset[int], dict[str, np.ndarray]] = {}

    def columns(
        self, cells: np.ndarray, dates: pd.DatetimeIndex, without_years: Collection[int] = ()
    ) -> dict[str, np.ndarray]:
        """Take a date for each cell, or one for all."""
        columns = {name: np.empty(len(cells), np.float32) for name in FEATURES}
        years, months = (np.broadcast_to(part, len(cells)) for part in (dates.year, dates.month))
        for year in dates.year.unique():
            rows = years == year
            for name, layer in self._without({year, *without_years}).items():
                columns[name][rows] = (
                    layer[months[rows] - 1, cells[rows]] if name == SEASON else layer[cells[rows]]
                )
        return columns

    def _without(self, years: set[int]) -> dict[str, np.ndarray]:
        left_out = frozenset(years & self._years)
        if left_out not in self._layers:
            fires = self.fires[~self.fires["date"].dt.year.isin(left_out)]
            counts = np.zeros((12, self.grid.size))
            np.add.at(
                counts, (fires["date"].dt.month - 1, fires["cell"]), self.grid.size / max(len(fires), 1)
            )
            months_apart = (np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6
            weights = np.exp(-0.5 * (months_apart / SEASON_SCALE_MONTHS) ** 2)
            layers = {name: smooth(self.grid, counts.sum(axis=0), scale) for name, scale in SCALES_M.items()}
            layers[SEASON] = smooth(self.grid, 12 * weights @ counts / weights[0].sum(), SEASON_SCALE_M)
            self._layers[left_out] = {
                name: np.log(v + FLOOR).astype(np.float32) for name, v in layers.items()
            }
        return self._layers[left_out]
