"""Where and in which season fires burned in other years."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fire_ops.features.grid import Grid
from fire_ops.features.static import smooth
from fire_ops.occurrence.blind_areas import NONE, blind_areas
from fire_ops.occurrence.outbreaks import outbreaks

FLOOR = 0.05
"""Added to densities before their logarithm: a place without past fires is unlikely, not impossible."""


class Density(NamedTuple):
    """How one layer of past fires is smoothed."""

    of_events: bool
    """Or else of all detections. Faint ones make poor labels, but being many they map fire use in finer detail."""
    scale_m: float
    scale_months: float | None = None
    floor: float = FLOOR


LABEL_DENSITIES = {
    "fire_density_5km": Density(True, 5_000),
    "fire_density_15km": Density(True, 15_000),
    "fire_density_50km": Density(True, 50_000),
    "fire_density_season": Density(True, 30_000, 1.0),
    "detection_density": Density(False, 2_500),
    "detection_season_near": Density(False, 12_000, 1.0, floor=0.2),
    "detection_season_wide": Density(False, 80_000, 0.6),
}
LIST_DENSITIES = {
    "fire_density_listed": Density(False, 2_500),
    "fire_density_listed_season": Density(False, 5_000, 1.5, floor=0.2),
}
"""Of an agency's complete list of fires, most of which are too small or brief for a satellite."""
DENSITIES = LABEL_DENSITIES | LIST_DENSITIES
FEWEST_LISTED_YEARS = 3
"""In cross-validation a row may use neither its own year nor the one left out, and one must remain."""
MOST_LISTED_YEARS = 10
"""The newest. Each year costs a set of layers whenever the model is loaded."""


class FireHistory:
    """Log densities of past fires, relative to the region's mean.

    A year's own fires never count, since they would only point at fires that already burn.
    """

    def __init__(
        self,
        grid: Grid,
        fires: pd.DataFrame,
        by_day: bool = True,
        blind: pd.DataFrame = NONE,
        densities: Mapping[str, Density] = LABEL_DENSITIES,
        listed: "FireHistory | None" = None,
    ) -> None:
        """Take rows of `date`, `cell`, `weight`, and `event`: whether it is a label or only a detection.

        Seasonal densities glide `by_day` from the middle of one month to that of the next, or else hold for a month.
        `blind` has each `year` and `cell` that the fires' source did not cover. `listed` is a second history,
        with its own years and gaps, whose densities come with these.
        """
        self.grid, self.fires, self.by_day, self.blind = grid, fires, by_day, blind
        self.densities, self.listed = densities, listed
        self._years = frozenset(fires["date"].dt.year)
        self._layers: dict[frozenset[int], dict[str, np.ndarray]] = {}
        self._means: dict[frozenset[int], dict[str, np.ndarray]] = {}

    @classmethod
    def of(
        cls,
        grid: Grid,
        events: pd.DataFrame,
        detections: pd.DataFrame,
        fuel_share: np.ndarray,
        has_gaps: bool = False,
        annual_rain_mm: np.ndarray | float = np.nan,
        listed: pd.DataFrame | None = None,
    ) -> Self:
        """An outbreak counts once, and a detection as far as its cell has fuel.

        An agency's records may have gaps, areas that they leave out. Satellites see everywhere.
        `listed` are the fires of an agency's complete list, if the region has one beside its label.
        """

        def weighed(fires: pd.DataFrame, event: bool) -> pd.DataFrame:
            fires = fires[["date", "cell"]].drop_duplicates().sort_values(["date", "cell"])
            credit = 1 if event else np.nan_to_num(fuel_share)[fires["cell"]]
            return fires.assign(weight=outbreaks(grid, fires)[1] * credit, event=event)

        fires = pd.concat([weighed(events, True), weighed(detections, False)], ignore_index=True)
        blind = blind_areas(grid, fires[~fires["event"]], fuel_share, annual_rain_mm) if has_gaps else NONE
        listed = fires[:0] if listed is None else weighed(listed, False).query("weight > 0")
        years = np.unique(listed["date"].dt.year)[-MOST_LISTED_YEARS:]
        if len(years) < FEWEST_LISTED_YEARS:
            return cls(grid, fires, blind=blind)
        listed = listed[listed["date"].dt.year.isin(years)]
        gaps = blind_areas(grid, listed, fuel_share, annual_rain_mm)
        return cls(grid, fires, blind=blind, listed=cls(grid, listed, blind=gaps, densities=LIST_DENSITIES))

    def save(self, folder: Path) -> None:
        """Write the fires and the gaps, but not the grid."""
        folder.mkdir(exist_ok=True)
        self.fires.to_parquet(folder / "fires.parquet", index=False)
        if len(self.blind):
            self.blind.to_parquet(folder / "blind.parquet", index=False)
        if self.listed:
            self.listed.save(folder / "listed")

    @classmethod
    def load(
        cls, folder: Path, grid: Grid, by_day: bool, densities: Mapping[str, Density] = LABEL_DENSITIES
    ) -> Self:
        """Read what `save` wrote."""
        blind = pd.read_parquet(path) if (path := folder / "blind.parquet").exists() else NONE
        listed = (
            cls.load(path, grid, by_day, LIST_DENSITIES) if (path := folder / "listed").exists() else None
        )
        return cls(grid, pd.read_parquet(folder / "fires.parquet"), by_day, blind, densities, listed)

    @property
    def new_fire_share(self) -> float:
        """The share of the events that were new fires. The others followed one nearby."""
        return float(outbreaks(self.grid, self.fires[self.fires["event"]])[0].mean())

    def covered(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `date` and `cell` where a fire would have been recorded."""
        places = pd.MultiIndex.from_arrays([rows["date"].dt.year, rows["cell"]])
        return rows[~places.isin(pd.MultiIndex.from_frame(self.blind))]

    def columns(
        self, cells: np.ndarray, dates: pd.DatetimeIndex, without_years: Collection[int] = ()
    ) -> dict[str, np.ndarray]:
        """Take a date for each cell, or one for all."""
        columns = {name: np.empty(len(cells), np.float32) for name in self.densities}
        position = _months_since_january(dates) if self.by_day else dates.month.to_numpy() - 1
        month, share = np.floor(position).astype(int), (position % 1).astype(np.float32)
        known = self._years.difference(without_years)
        for year in dates.year.unique():
            rows = slice(None) if len(dates) == 1 else np.flatnonzero(dates.year == year)
            when = 0 if len(dates) == 1 else rows  # a scalar month is much quicker to index with
            for name, layer in self._layers_for(year, known).items():
                values = layer[month[when], cells[rows]]
                if self.by_day and self.densities[name].scale_months:
                    values += share[when] * (layer[(month[when] + 1) % 12, cells[rows]] - values)
                columns[name][rows] = values
        return columns | (self.listed.columns(cells, dates, without_years) if self.listed else {})

    def _layers_for(self, year: int, known: frozenset[int]) -> dict[str, np.ndarray]:
        """A new year gets the mean of what the known years got in training.

        A density from all of them would rest on one year more, and so be higher in its logarithm: on Spain, the
        model then expects a tenth more fires.
        """
        if year in known or len(known) < 2:
            return self._layers_of(known - {year})
        if known not in self._means:
            each = [self._layers_of(known - {other}) for other in sorted(known)]
            self._means[known] = {
                name: np.mean([own[name] for own in each], axis=0) for name in self.densities
            }
        return self._means[known]

    def _layers_of(self, years: frozenset[int]) -> dict[str, np.ndarray]:
        if years not in self._layers:
            fires = self.fires[self.fires["date"].dt.year.isin(years)]
            missed = np.bincount(self.blind["cell"][self.blind["year"].isin(years)], minlength=self.grid.size)
            seen = 1 - missed / max(len(years), 1)
            self._layers[years] = {
                name: self._by_month(fires, kind, seen) for name, kind in self.densities.items()
            }
        return self._layers[years]

    def _by_month(self, fires: pd.DataFrame, density: Density, seen: np.ndarray) -> np.ndarray:
        """`seen` is the share of the years in which each cell was covered. One that never was counts as typical."""
        fires = fires[fires["event"] == density.of_events]
        counts = np.zeros((12, self.grid.size))
        np.add.at(counts, (fires["date"].dt.month - 1, fires["cell"]), fires["weight"])
        counts /= np.where(seen > 0, seen, np.nan)
        weights = np.ones((1, 12))
        if density.scale_months:
            months_apart = (np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6
            weights = np.exp(-0.5 * (months_apart / density.scale_months) ** 2)
        relative = weights @ counts / weights[0].sum() / (np.nanmean(counts) or 1)
        layer = np.log(smooth(self.grid, relative, density.scale_m) + density.floor)
        layer[:, seen == 0] = layer[:, seen > 0].mean(axis=1, keepdims=True)
        return np.broadcast_to(layer.astype(np.float32), counts.shape)


def _months_since_january(dates: pd.DatetimeIndex) -> np.ndarray:
    """Count from the middle of January, so that its first days are negative."""
    month, day, days_in_month = (part.to_numpy() for part in (dates.month, dates.day, dates.days_in_month))
    return month - 1.5 + (day - 0.5) / days_in_month
